// Deleting installed packages takes seconds, so a directory is renamed into the trash and deleted later. Anything in
// the trash may be deleted at any time.
import { randomBytes } from 'node:crypto';
import fs from 'node:fs';
import path from 'node:path';
import { encodeNames } from '../util/file-names';
import { listDirectory, tryLstat } from '../util/files';
import { walkPaths } from './files';

/** Go's module cache and Bazel's output have read-only directories, whose entries cannot be unlinked. */
async function makeDirectoriesWritable(file: string): Promise<void> {
  for await (const { relativePath, stats } of walkPaths(file, '.'))
    if (stats.isDirectory()) fs.chmodSync(encodeNames(path.join(file, relativePath)), stats.mode | 0o700);
}

export async function removePath(file: string): Promise<void> {
  const remove = (): Promise<void> =>
    fs.promises.rm(encodeNames(file), { recursive: true, force: true, maxRetries: 5 });
  await remove().catch(() => makeDirectoriesWritable(file).then(remove));
}

/** Resolves once the path `file` is free. A link is removed, and never followed. */
export async function moveToTrash(trash: string, file: string): Promise<void> {
  if (!tryLstat(file)?.isDirectory()) return removePath(file);
  try {
    fs.mkdirSync(trash, { recursive: true });
    fs.renameSync(encodeNames(file), path.join(trash, randomBytes(4).toString('hex')));
  } catch {
    // It is on another volume, or Windows has a file in it open.
    await removePath(file);
  }
}

/**
 * Empties a trash directory in the background. The next collector retries whatever a crash or an error leaves there.
 */
export class TrashCollector {
  private readonly queued = new Set<string>();
  private lastRemoval: Promise<void> = Promise.resolve();
  /** The number of queued removals that have not ended. */
  pendingCount = 0;

  /** `onEnd` is called whenever `pendingCount` returns to 0. */
  constructor(
    private readonly trash: string,
    private readonly onEnd: () => void,
  ) {}

  collect(): void {
    for (const name of listDirectory(this.trash).filter((entry) => !this.queued.has(entry))) {
      this.queued.add(name);
      this.pendingCount++;
      this.lastRemoval = this.lastRemoval.then(async () => {
        await removePath(path.join(this.trash, name)).catch(console.error);
        if (--this.pendingCount === 0) this.onEnd();
      });
    }
  }
}
