// Linux makes a path read-only by mounting it, which is impossible for a missing path or a symlink. So a missing path
// gets a placeholder before the process starts, and one that cannot have a placeholder is restored after it ends.
// The runtime's own placeholders are unsuitable: they are always files, and it removes them.
import fs from 'node:fs';
import path from 'node:path';
import { getErrorMessage, tryOrNull } from '../util/errors';
import { listDirectory, tryLstat } from '../util/files';

const IS_LINUX = process.platform === 'linux';

/**
 * Returns the paths of `names` in `directory`, and on Linux creates each missing one, empty. A name that ends with `/`
 * is a directory. A placeholder is never removed, since that would unmount it in every running sandbox.
 */
export function createPlaceholders(directory: string, names: string[]): string[] {
  return names.map((name) => {
    const file = path.resolve(directory, name);
    const content = name.endsWith('.json') ? '{}\n' : '';
    const createPath = (): void =>
      name.endsWith('/') ? fs.mkdirSync(file) : fs.writeFileSync(file, content, { flag: 'wx', mode: 0o600 });
    // It fails if `file` exists, or if a sandboxed process could not create it either.
    if (IS_LINUX) tryOrNull(createPath);
    return file;
  });
}

export interface Baseline {
  file: string;
  /** Null if the path was missing. */
  linkTarget: string | null;
}

/** Concurrent processes share a baseline, so that none takes another's change for the user's. */
const trackedPaths = new Map<string, { baseline: Baseline; processCount: number }>();

const readLinkTarget = (file: string): string | null => tryOrNull(() => fs.readlinkSync(file));

/** Returns a message if `file` had changed. Its new content is kept, since the user may have written it. */
export function restorePath({ file, linkTarget }: Baseline): string | null {
  const subject = `The protected path ${file} changed after a sandboxed process started`;
  let backupNote = '';
  try {
    const exists = tryLstat(file) !== null;
    if (linkTarget === null ? !exists : readLinkTarget(file) === linkTarget) return null;
    if (exists) {
      const backupPath = `${file}.rejected-${Date.now()}`;
      fs.renameSync(file, backupPath);
      backupNote = ` The new version is kept as ${backupPath}.`;
    }
    if (linkTarget !== null) fs.symlinkSync(linkTarget, file);
    return `${subject}, and was restored.${backupNote}`;
  } catch (error) {
    return `${subject}, and could not be restored: ${getErrorMessage(error)}.${backupNote}`;
  }
}

/** Returns the baselines of those of `files` that cannot be mounted. Call `release` once the process has ended. */
export function trackUnmountablePaths(files: string[]): { baselines: Baseline[]; release: () => void } {
  const entries = (IS_LINUX ? files : []).flatMap((file) => {
    if (!trackedPaths.has(file) && tryLstat(file)?.isSymbolicLink() === false) return [];
    const entry = trackedPaths.get(file) ?? { baseline: { file, linkTarget: readLinkTarget(file) }, processCount: 0 };
    trackedPaths.set(file, entry);
    entry.processCount++;
    return entry;
  });
  return {
    baselines: entries.map(({ baseline }) => baseline),
    release: () => {
      for (const entry of entries) if (--entry.processCount === 0) trackedPaths.delete(entry.baseline.file);
    },
  };
}

/** Git would follow a symlink at a path such as COMMIT_EDITMSG or a reflog, and so write any file of the user's. */
export function removeSymlinks(files: string[]): void {
  for (const file of files) {
    const stats = tryLstat(file);
    if (stats?.isSymbolicLink()) fs.rmSync(file, { force: true });
    else if (stats?.isDirectory()) removeSymlinks(listDirectory(file).map((name) => path.join(file, name)));
  }
}
