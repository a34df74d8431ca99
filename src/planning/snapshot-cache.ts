// Materializes planning snapshots as directories, for the readers that take a path.
import fs from 'node:fs';
import path from 'node:path';
import type { TreeEntry } from '../git/import-tree';
import { listDirectory, tryLstat } from '../util/files';

/** A directory that this process has not used is deleted after this time. Another process may use it until then. */
const RETENTION_MS = 60 * 60_000;
const usedDirectories = new Set<string>();

function writeEntry(file: string, entry: TreeEntry): void {
  fs.mkdirSync(path.dirname(file), { recursive: true });
  if (Buffer.isBuffer(entry)) return fs.writeFileSync(file, entry);
  try {
    fs.symlinkSync(entry.linkTarget, file);
  } catch {
    // Windows may forbid links. An empty plan is reported as invalid too.
    fs.writeFileSync(file, '');
  }
}

function deleteExpiredDirectories(cacheDirectory: string): void {
  for (const directory of listDirectory(cacheDirectory).map((name) => path.join(cacheDirectory, name))) {
    const isExpired = (tryLstat(directory)?.mtimeMs ?? Infinity) < Date.now() - RETENTION_MS;
    if (!isExpired || usedDirectories.has(directory)) continue;
    // Renamed first, so that a crash leaves no incomplete directory under the id of a tree.
    const expiredDirectory = `${directory}.expired`;
    fs.renameSync(directory, expiredDirectory);
    fs.rmSync(expiredDirectory, { recursive: true, force: true });
  }
}

/** Returns the directory that has the `entries` of `tree`. It is complete if it exists, and is never modified. */
export function materializeTree(cacheDirectory: string, tree: string, entries: Map<string, TreeEntry>): string {
  const directory = path.join(cacheDirectory, tree);
  usedDirectories.add(directory);
  if (fs.existsSync(directory)) {
    fs.utimesSync(directory, new Date(), new Date());
    return directory;
  }
  fs.mkdirSync(cacheDirectory, { recursive: true });
  deleteExpiredDirectories(cacheDirectory);
  const temporaryDirectory = fs.mkdtempSync(`${directory}.`);
  try {
    for (const [file, entry] of entries) writeEntry(path.join(temporaryDirectory, file), entry);
    fs.renameSync(temporaryDirectory, directory);
  } catch (error) {
    fs.rmSync(temporaryDirectory, { recursive: true, force: true });
    // Another process may have written the same tree.
    if (!fs.existsSync(directory)) throw error;
  }
  return directory;
}
