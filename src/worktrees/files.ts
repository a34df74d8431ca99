import fs from 'node:fs';
import path from 'node:path';
import { globSync } from 'tinyglobby';
import { decodeNames, encodeNames } from '../util/file-names';
import { tryLstat, writeFileAtomic } from '../util/files';

/** Lists every file under `directory`, with "/" separators, excluding `.git`. */
export function listFilesRecursively(directory: string, ignoreGlobs: string[] = []): string[] {
  return fs.existsSync(directory)
    ? globSync('**', { cwd: directory, dot: true, ignore: ['**/.git', '**/.git/**', ...ignoreGlobs] })
    : [];
}

/**
 * Yields `relativePath` and, if it is a directory, everything under it, parents first. Follows no symbolic link, and
 * skips the contents of a directory for which `shouldEnter` is false.
 */
export async function* walkPaths(
  root: string,
  relativePath: string,
  shouldEnter: (directory: string) => boolean = () => true,
): AsyncGenerator<{ relativePath: string; stats: fs.Stats }> {
  const absolutePath = path.join(root, relativePath);
  const stats = tryLstat(absolutePath);
  if (!stats) return;
  yield { relativePath, stats };
  if (!stats.isDirectory() || !shouldEnter(relativePath)) return;
  for (const name of await fs.promises.readdir(encodeNames(absolutePath), 'buffer'))
    yield* walkPaths(root, path.posix.join(relativePath, decodeNames(name)), shouldEnter);
}

/** Does nothing where `from` is not a file. */
export function copyFile(from: string, to: string): void {
  if (!fs.statSync(from, { throwIfNoEntry: false })?.isFile()) return;
  fs.mkdirSync(path.dirname(to), { recursive: true });
  fs.copyFileSync(from, to, fs.constants.COPYFILE_FICLONE);
}

/** Null removes the file. */
export function putFile(file: string, content: Buffer | string | null): void {
  if (content === null) fs.rmSync(file, { force: true });
  else writeFileAtomic(file, content);
}

export function isSameContent(a: Buffer | null, b: Buffer | null): boolean {
  return a && b ? a.equals(b) : a === b;
}
