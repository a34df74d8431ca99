// Copies the user's uncommitted planning files and other local files into a worktree.
import fs from 'node:fs';
import path from 'node:path';
import { globSync } from 'tinyglobby';
import { shouldCommitDocs } from '../../config/gsd-config';
import { tryGit } from '../../git/git';
import { readStatus } from '../../git/status';
import { isGsdPath } from '../../plans/formats/gsd/paths';
import { PLAN_DIRECTORIES } from '../../plans/formats/registry';
import { readBytes, readText, tryLstat } from '../../util/files';
import { copyFile, isSameContent, listFilesRecursively, putFile } from '../../worktrees/files';
import { GENERATED, isPlanning, listOverlaySpecFiles, type Overlay, PLANNING } from '../../worktrees/overlay-paths';
import {
  computeFingerprint,
  toAbsolutePath,
  toProjectPath,
  toRepositoryPath,
  type Workspace,
} from '../../worktrees/workspace';
import { findLocalFiles } from './local-files';

export const listPlanningPathspecs = (subdirectory: string): string[] =>
  PLAN_DIRECTORIES.map((directory) => `:(literal)${toRepositoryPath({ subfolder: subdirectory }, directory)}`);

/** Finds the uncommitted and ignored files in `checkout` that its worktrees need. `settingsDir` has GSD's config. */
export async function findOverlay(
  checkout: string,
  subdirectory: string,
  copyGlobs: string[],
  settingsDir = path.join(checkout, subdirectory),
): Promise<Overlay> {
  const projectDir = path.join(checkout, subdirectory);
  const planning = path.join(projectDir, PLANNING);
  const [localFiles, ignored, status] = await Promise.all([
    findLocalFiles(checkout, subdirectory),
    tryGit(projectDir, ['check-ignore', '--quiet', '--no-index', `${PLANNING}/`]),
    readStatus(checkout, ['--ignored', '--', ...listPlanningPathspecs(subdirectory)]),
  ]);
  const isSeparateRepository =
    tryLstat(planning)?.isSymbolicLink() === true || fs.existsSync(path.join(planning, '.git'));
  const allPlanning = ignored.exitCode === 0 || isSeparateRepository || !shouldCommitDocs(settingsDir);
  const uncommitted = [...status.entries.map((entry) => entry.path), ...status.ignored]
    .map((file) => toProjectPath({ subfolder: subdirectory }, file))
    .filter((file) => (isGsdPath(file) ? !allPlanning : isPlanning(file)));
  const present = uncommitted.filter((file) => tryLstat(path.join(projectDir, file)));
  const copies = [
    ...localFiles.map((file) => toProjectPath({ subfolder: subdirectory }, file)),
    ...(await findCopies(projectDir, copyGlobs)),
  ];
  return { allPlanning, files: [...new Set([...present, ...copies])] };
}

/** Tracked files are in every worktree already, and making them overlay would hide an agent's work on them. */
async function findCopies(projectDir: string, globs: string[]): Promise<string[]> {
  if (!globs.length) return [];
  const matches = globSync(globs, { cwd: projectDir, dot: true, ignore: ['**/.git/**', '**/.git'] });
  if (!matches.length) return [];
  const tracked = new Set((await tryGit(projectDir, ['ls-files', '-z'])).stdout.toString().split('\0'));
  return matches.filter((file) => !tracked.has(file) && !file.startsWith('../'));
}

/** Lists the overlay's planning files for `projectDir`. */
export function listPlanningFiles(overlay: Overlay, projectDir: string): string[] {
  const listFilesAt = (root: string): string[] =>
    tryLstat(path.join(projectDir, root))?.isFile()
      ? [root]
      : listFilesRecursively(path.join(projectDir, root)).map((file) => `${root}/${file}`);
  const files = overlay.allPlanning
    ? [...listFilesAt(PLANNING), ...listOverlaySpecFiles(overlay)]
    : [...new Set([...overlay.files.filter(isPlanning), ...(overlay.links ?? []).flatMap(listFilesAt)])];
  return files.filter((file) => !GENERATED.includes(file));
}

/** Returns the path of an overlay planning file as the run received it: the base of a three-way merge. */
export function getBaseCopyPath(workspace: Workspace, file: string): string {
  return path.join(workspace.storage, 'overlay', file.replaceAll('../', '%up/'));
}

/**
 * Returns the path of an overlay planning file as the run's accepted work changed it. This copy survives cleaning or
 * removing the worktree.
 */
export const getSavedCopyPath = (workspace: Workspace, file: string): string =>
  getBaseCopyPath(workspace, `%kept/${file}`);

/** A repeated call updates stale files, but preserves those that the run has changed. */
export function copyPlanningFiles(workspace: Workspace, sourceDir: string, files: string[]): void {
  for (const file of files) {
    const [base, current] = [readBytes(getBaseCopyPath(workspace, file)), readBytes(toAbsolutePath(workspace, file))];
    if (base && current && !isSameContent(base, current)) continue;
    if (base && isSameContent(current, readBytes(path.join(sourceDir, file)))) continue;
    copyFile(path.join(sourceDir, file), toAbsolutePath(workspace, file));
    copyFile(path.join(sourceDir, file), getBaseCopyPath(workspace, file));
  }
}

/** Copies the whole overlay from `sourceDir`. */
export function copyOverlay(workspace: Workspace, sourceDir: string): void {
  copyPlanningFiles(workspace, sourceDir, listPlanningFiles(workspace.overlay, sourceDir));
  copyMissingFiles(workspace, sourceDir, workspace.overlay.files);
}

/** Copies the non-planning entries of `files` that are missing from the worktree. */
export function copyMissingFiles(workspace: Workspace, sourceDir: string, files: string[]): void {
  for (const file of files) {
    if (isPlanning(file) || tryLstat(toAbsolutePath(workspace, file))) continue;
    copyFile(path.join(sourceDir, file), toAbsolutePath(workspace, file));
    // A copy may hold secrets, so only its fingerprint is kept.
    putFile(getBaseCopyPath(workspace, `${file}.laid`), computeFingerprint(toAbsolutePath(workspace, file)));
  }
}

/** Whether `file` was copied into the worktree and is unmodified since. */
export function isUneditedCopy(workspace: Workspace, file: string): boolean {
  return readText(getBaseCopyPath(workspace, `${file}.laid`)) === computeFingerprint(toAbsolutePath(workspace, file));
}
