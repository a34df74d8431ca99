// The user may archive, rename or delete a directory of untracked planning files while a run works on it. As in a git
// merge, the run's edits follow the directory, and do not recreate it.
import fs from 'node:fs';
import path from 'node:path';
import { readBytes } from '../../util/files';
import { isSameContent, listFilesRecursively, putFile } from '../../worktrees/files';
import { PLANNING } from '../../worktrees/overlay-paths';
import type { Workspace } from '../../worktrees/workspace';
import { getBaseCopyPath } from './copy-overlay';
import type { FileEdit } from './edits';

/** Returns the only directory that has one of the files of `directory`, by content or else under the same directory name. */
function findNewDirectory(workspace: Workspace, checkoutDirectory: string, directory: string): string | undefined {
  const baseDirectory = getBaseCopyPath(workspace, directory);
  const names = listFilesRecursively(baseDirectory);
  const candidates = listFilesRecursively(path.join(checkoutDirectory, PLANNING))
    .map((file) => path.posix.parse(`${PLANNING}/${file}`))
    .filter(({ base }) => names.includes(base) && !base.startsWith('.'));
  const unchanged = candidates.filter(({ dir, base }) =>
    isSameContent(readBytes(path.join(checkoutDirectory, dir, base)), readBytes(path.join(baseDirectory, base))),
  );
  const sameName = candidates.filter(({ dir }) => path.posix.basename(dir) === path.posix.basename(directory));
  return [unchanged, sameName]
    .map((matches) => [...new Set(matches.map(({ dir }) => dir))])
    .find((directories) => directories.length === 1)?.[0];
}

/**
 * Redirects the `edits` in directories that the run received and `checkoutDirectory` no longer has. A file of a deleted
 * directory is saved in the run's storage directory instead, with a message.
 */
export function followMovedDirectories(
  workspace: Workspace,
  checkoutDirectory: string,
  edits: FileEdit[],
): { edits: FileEdit[]; messages: string[] } {
  // If everything is missing, it is stashed rather than deleted.
  if (!fs.existsSync(path.join(checkoutDirectory, PLANNING))) return { edits, messages: [] };
  const messages: string[] = [];
  const redirectedEdits = edits.flatMap((edit) => {
    const { dir: directory, base: name } = path.posix.parse(edit.file);
    const wasReceived = workspace.overlay.allPlanning && fs.existsSync(getBaseCopyPath(workspace, directory));
    if (!wasReceived || fs.existsSync(path.join(checkoutDirectory, directory))) return edit;
    const newDirectory = findNewDirectory(workspace, checkoutDirectory, directory);
    if (newDirectory) return { ...edit, file: `${newDirectory}/${name}` };
    const backupPath = path.join(workspace.storage, 'unmerged', edit.file);
    putFile(backupPath, edit.after);
    messages.push(`${directory} was deleted, so the run's ${name} is saved as ${backupPath}. Copy it to restore it.`);
    return [];
  });
  return { edits: redirectedEdits, messages };
}
