import fs from 'node:fs';
import path from 'node:path';
import { tryOrNull } from '../util/errors';
import { isInside, toRealPath } from '../util/files';

/**
 * Reads `file`, an absolute path that came from untrusted text. Returns the reason instead if it is not a regular file
 * of at most `maxBytes` inside `worktree`, after symbolic links are resolved.
 */
export function readContainedFile(worktree: string, file: string, maxBytes: number): Buffer | { error: string } {
  const realPath = tryOrNull(() => fs.realpathSync.native(file));
  if (!realPath) return { error: 'it does not exist' };
  if (!isInside(toRealPath(worktree), realPath)) return { error: 'it is outside the worktree' };
  if (/^\.(env(\.|$)|git$)/.test(path.basename(realPath))) return { error: 'it may contain secrets' };
  const stats = fs.statSync(realPath);
  if (!stats.isFile()) return { error: 'it is not a regular file' };
  if (stats.size > maxBytes) return { error: `it is larger than ${maxBytes / 2 ** 20} MB` };
  return tryOrNull(() => fs.readFileSync(realPath)) ?? { error: 'it is not readable' };
}
