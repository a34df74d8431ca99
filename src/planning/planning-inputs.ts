// Selects the files of a project that a planning snapshot contains.
import fs from 'node:fs';
import path from 'node:path';
import { CONFIG_FILE } from '../config/schema';
import { isGsdDocument, isGsdPath } from '../plans/formats/gsd/paths';
import { getPlanFormat, PLAN_DIRECTORIES } from '../plans/formats/registry';
import { tryOrNull } from '../util/errors';
import { isInside } from '../util/files';
import { isPlanning } from '../worktrees/overlay-paths';

export const TEMPLATES = '.ralph/templates';
/** The config loader reports a misnamed `.yml` file, so that is an input too. */
const SINGLE_FILES = [CONFIG_FILE, CONFIG_FILE.replace(/yaml$/, 'yml'), '.ralph/CONVENTIONS.md'];
const SKIPPED_DIRECTORIES = ['.git', 'node_modules'];

/** `file` is relative to the project root. This is an allowlist, so that secrets never reach git's object store. */
export function isPlanningInput(file: string): boolean {
  const name = path.posix.basename(file);
  if (/^\.env\b|\.env$/i.test(name)) return false;
  return (
    SINGLE_FILES.includes(file) ||
    file.startsWith(`${TEMPLATES}/`) ||
    (isGsdPath(file) ? isGsdDocument(file) : isPlanning(file))
  );
}

export function tryRealPath(file: string): string | null {
  return tryOrNull(() => fs.realpathSync.native(file));
}

function listDirectoryInputs(projectDirectory: string, root: string): string[] {
  const realRoot = tryRealPath(path.join(projectDirectory, root));
  if (!realRoot) return [];
  const files: string[] = [];
  const visitDirectory = (directory: string, linkTargets: string[]): void => {
    let entries: fs.Dirent[];
    try {
      entries = fs.readdirSync(path.join(projectDirectory, directory), { withFileTypes: true });
    } catch {
      if (directory !== root) files.push(directory);
      return;
    }
    for (const entry of entries.filter(({ name }) => !SKIPPED_DIRECTORIES.includes(name))) {
      const file = `${directory}/${entry.name}`;
      const target = entry.isSymbolicLink() ? tryRealPath(path.join(projectDirectory, file)) : null;
      const isDirectory = target ? fs.statSync(target).isDirectory() : entry.isDirectory();
      if (!isDirectory || getPlanFormat(file).isPlanPath(file)) {
        if (isPlanningInput(file)) files.push(file);
      } else if (!target) visitDirectory(file, linkTargets);
      // A link into a directory that is being listed, or to an ancestor of one, would list the same files again.
      else if (!linkTargets.some((other) => isInside(other, target) || isInside(target, other)))
        visitDirectory(file, [...linkTargets, target]);
    }
  };
  visitDirectory(root, [realRoot]);
  return files;
}

/** Lists the inputs on disk, following symbolic links. An unreadable directory is listed in place of its files. */
export function listPlanningInputs(projectDirectory: string): string[] {
  return [
    ...SINGLE_FILES.filter((file) => fs.existsSync(path.join(projectDirectory, file))),
    ...[...PLAN_DIRECTORIES, TEMPLATES].flatMap((root) => listDirectoryInputs(projectDirectory, root)),
  ];
}
