// Temporarily backs up or hides some of a worktree's files.
import fs from 'node:fs';
import path from 'node:path';
import { listDirectory } from '../util/files';
import { copyFile, listFilesRecursively } from './files';
import { GENERATED, LEARNINGS } from './overlay-paths';
import { hasBlankLearnings, toRepositoryPath, type Workspace } from './workspace';

let backupCount = 0;

const getBackupRoot = (workspace: Workspace): string => path.join(workspace.storage, 'aside');

function restoreBackup(workspace: Workspace, backupDirectory: string): void {
  for (const file of listFilesRecursively(backupDirectory))
    copyFile(path.join(backupDirectory, file), path.join(workspace.root, file));
  fs.rmSync(backupDirectory, { recursive: true, force: true });
}

/** Restores backups left by a crash. */
export function restoreFileBackups(workspace: Workspace): void {
  for (const name of listDirectory(getBackupRoot(workspace)))
    restoreBackup(workspace, path.join(getBackupRoot(workspace), name));
}

/**
 * Runs `task`, then restores `gitPaths` (relative to the repository root) to their current content. With `hide`, they
 * are removed while it runs.
 */
export async function runWithFileBackup<T>(
  workspace: Workspace,
  gitPaths: string[],
  { hide }: { hide: boolean },
  task: () => Promise<T>,
): Promise<T> {
  const files = gitPaths.filter((file) =>
    fs.lstatSync(path.join(workspace.root, file), { throwIfNoEntry: false })?.isFile(),
  );
  if (!files.length) return task();
  const stagingDirectory = path.join(workspace.storage, 'aside-draft');
  const backupDirectory = path.join(getBackupRoot(workspace), `${process.pid}-${++backupCount}`);
  fs.rmSync(stagingDirectory, { recursive: true, force: true });
  for (const file of files) copyFile(path.join(workspace.root, file), path.join(stagingDirectory, file));
  fs.mkdirSync(getBackupRoot(workspace), { recursive: true });
  // Rename atomically, so that only a complete backup can be restored.
  fs.renameSync(stagingDirectory, backupDirectory);
  try {
    if (hide) for (const file of files) fs.rmSync(path.join(workspace.root, file));
    return await task();
  } finally {
    restoreBackup(workspace, backupDirectory);
  }
}

/**
 * A formatter or linter that scans the whole tree may reject the generated files. If so, retries `task` with them
 * hidden.
 */
export async function retryWithoutGeneratedFiles<T>(
  workspace: Workspace,
  task: () => Promise<T>,
  getErrorOutput: (result: T) => string,
): Promise<T> {
  const result = await task();
  const errorOutput = getErrorOutput(result).replaceAll('\\', '/');
  if (!errorOutput) return result;
  const generatedFiles = hasBlankLearnings(workspace) ? [...GENERATED, LEARNINGS] : GENERATED;
  if (!generatedFiles.some((file) => errorOutput.includes(file))) return result;
  return runWithFileBackup(
    workspace,
    generatedFiles.map((file) => toRepositoryPath(workspace, file)),
    { hide: true },
    task,
  );
}
