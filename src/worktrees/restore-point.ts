// Rolls back a checkout that git left partially written: a filter failed, the disk filled, a hook refused, or git was
// killed.
import fs from 'node:fs';
import path from 'node:path';
import { runGit, splitNulSeparated } from '../git/git';
import { resolveInGitDirectory } from '../git/git-directory';
import { listChangedFiles, listStagedFiles, resetPaths, useTemporaryIndex } from '../git/objects';
import { resolveRevision } from '../git/repository';
import { encodeNames } from '../util/file-names';
import { listDirectory, readJson, tryLstat, writeFileAtomic } from '../util/files';

interface RestorePoint {
  from: string;
  to: string;
  /**
   * The files that the move touches. `stamp` is empty if the file did not exist; otherwise its copy is named by its
   * index.
   */
  files: { gitPath: string; stamp: string; isDeleted?: boolean }[];
}

const getRestoreDirectory = (checkout: string): string => resolveInGitDirectory(checkout, 'ralph-restore');
const getManifestPath = (checkout: string): string => path.join(getRestoreDirectory(checkout), 'point.json');

function computeStamp(file: string): string {
  const stat = tryLstat(file);
  return stat && !stat.isDirectory() ? `${stat.ino} ${stat.size} ${stat.mtimeMs} ${stat.mode}` : '';
}

function copyEntry(from: string, to: string): void {
  fs.mkdirSync(encodeNames(path.dirname(to)), { recursive: true });
  if (tryLstat(from)?.isSymbolicLink()) fs.symlinkSync(fs.readlinkSync(encodeNames(from), 'buffer'), encodeNames(to));
  else fs.copyFileSync(encodeNames(from), encodeNames(to), fs.constants.COPYFILE_FICLONE);
}

/** Also removes parent directories that become empty, as git does. */
function removeWithEmptyParents(file: string): void {
  fs.unlinkSync(encodeNames(file));
  for (
    let directory = path.dirname(file);
    fs.existsSync(directory) && !listDirectory(directory).length;
    directory = path.dirname(directory)
  )
    fs.rmdirSync(directory);
}

export function dropRestorePoint(checkout: string): void {
  fs.rmSync(getRestoreDirectory(checkout), { recursive: true, force: true });
}

/** Copies are kept, since a filter that has just failed cannot make the files again. */
export async function createRestorePoint(checkout: string, from: string, to: string): Promise<void> {
  dropRestorePoint(checkout);
  const files = (await listChangedFiles(checkout, from, to)).map(({ path: gitPath, status }, position) => {
    const stamp = computeStamp(path.join(checkout, gitPath));
    if (stamp) copyEntry(path.join(checkout, gitPath), path.join(getRestoreDirectory(checkout), String(position)));
    return { gitPath, stamp, isDeleted: status === 'deleted' };
  });
  writeFileAtomic(getManifestPath(checkout), JSON.stringify({ from, to, files } satisfies RestorePoint));
}

/** Lists the files that a completed move should have deleted. Git only warns if it cannot unlink one. */
export function listUndeletedFiles(checkout: string): string[] {
  const point = readJson(getManifestPath(checkout)) as RestorePoint | null;
  return (point?.files ?? []).flatMap(({ gitPath, stamp, isDeleted }) =>
    isDeleted && stamp && computeStamp(path.join(checkout, gitPath)) === stamp ? gitPath : [],
  );
}

/** The files on disk that differ from a commit's. */
function listDifferingFiles(checkout: string, commit: string): Promise<string[]> {
  return useTemporaryIndex(async (index) => {
    await runGit(checkout, ['read-tree', commit], { index });
    return splitNulSeparated(
      await runGit(checkout, ['diff', '--name-only', '-z', '--no-renames', '--diff-filter=d'], { index }),
    );
  });
}

/**
 * Restores the files that a move wrote, unless the branch was moved too. With `afterCrash`, the user may have edited
 * files since, so only those that are still as the move wrote them are restored.
 */
export async function returnToRestorePoint(checkout: string, { afterCrash = false } = {}): Promise<void> {
  const point = readJson(getManifestPath(checkout)) as RestorePoint | null;
  if (!point || (await resolveRevision(checkout, 'HEAD')) !== point.from) return dropRestorePoint(checkout);
  const edited = new Set(afterCrash ? await listDifferingFiles(checkout, point.to) : []);
  const written = point.files
    .map((entry, position) => ({ ...entry, position, file: path.join(checkout, entry.gitPath) }))
    .filter(({ gitPath, file, stamp }) => computeStamp(file) !== stamp && !edited.has(gitPath));
  for (const { file } of written) if (computeStamp(file)) removeWithEmptyParents(file);
  for (const { file, stamp, position } of written)
    if (stamp) copyEntry(path.join(getRestoreDirectory(checkout), String(position)), file);
  const staged = new Set(
    written.length ? (await listStagedFiles(checkout, point.from)).map((change) => change.path) : [],
  );
  const stagedPaths = written.map(({ gitPath }) => gitPath).filter((gitPath) => staged.has(gitPath));
  await resetPaths(checkout, stagedPaths);
  dropRestorePoint(checkout);
}
