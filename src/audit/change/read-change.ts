// Reads the change between two git commits or trees.
import path from 'node:path';
import type { FileChange } from '../../checks/types';
import { listChangedFiles, listTree, readBlobs } from '../../git/objects';
import { computeDigest, decodeText } from '../../util/text';
import { getFileRole } from './file-roles';
import type { Change, Tree } from './types';

const MAX_TEXT_BYTES = 2 * 2 ** 20;
const BATCH_SIZE = 200;
/** The contents of these files are not read: it only matters that they changed. */
const MEDIA = /\.(png|jpe?g|gif|webp|ico|pdf|zip|gz|jar|woff2?|ttf|mp[34]|wasm|bin|lock)$|-lock\.\w+$/i;

/** Binary or oversized content becomes a placeholder that starts with NUL, and differs when the bytes do. */
export function decodeBlobText(bytes: Buffer | null | undefined): string | null {
  if (!bytes) return null;
  const text = bytes.length <= MAX_TEXT_BYTES ? decodeText(bytes) : '\0';
  return text.includes('\0') ? `\0${computeDigest(bytes)}` : text;
}

async function readTexts(repositoryRoot: string, names: string[]): Promise<(string | null)[]> {
  const texts: (string | null)[] = [];
  for (let offset = 0; offset < names.length; offset += BATCH_SIZE)
    texts.push(...(await readBlobs(repositoryRoot, names.slice(offset, offset + BATCH_SIZE))).map(decodeBlobText));
  return texts;
}

/** Paths in the result are relative to `subdirectory`, which is relative to `repositoryRoot`. */
export async function readChangeBetween(
  repositoryRoot: string,
  from: string,
  to: string,
  subdirectory = '',
): Promise<Change> {
  const toProjectPath = (file: string): string => path.posix.relative(`/${subdirectory}`, `/${file}`);
  const changed = await listChangedFiles(repositoryRoot, from, to);
  const shouldRead = (file: string): boolean =>
    getFileRole(file) === 'fixture' || (getFileRole(file) !== 'foreign' && !MEDIA.test(file));
  const blobIds = changed
    .filter((file) => shouldRead(toProjectPath(file.path)))
    .flatMap(({ before, after }) => [before, after].filter((id) => /[^0]/.test(id)));
  const texts = new Map((await readTexts(repositoryRoot, blobIds)).map((text, index) => [blobIds[index], text]));
  const files = changed.map((file): FileChange => ({
    path: toProjectPath(file.path),
    before: file.status === 'added' ? null : (texts.get(file.before) ?? '\0before'),
    after: file.status === 'deleted' ? null : (texts.get(file.after) ?? '\0after'),
  }));
  let listing: Promise<string[]> | undefined;
  const tree: Tree = {
    list: () =>
      (listing ??= listTree(repositoryRoot, to, subdirectory ? [subdirectory] : []).then((paths) =>
        paths.map(toProjectPath),
      )),
    read: (paths) =>
      readTexts(
        repositoryRoot,
        paths.map((file) => `${to}:${path.posix.join(subdirectory, file)}`),
      ),
  };
  return { files, tree };
}
