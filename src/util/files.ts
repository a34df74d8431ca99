import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import stubbornFs from 'stubborn-fs';
import { getErrorCode } from './errors';
import { encodeNames } from './file-names';
import { decodeText } from './text';

/** Windows refuses a rename while a reader or a virus scanner has the file open. */
const RENAME_TIMEOUT_MS = process.platform === 'win32' ? 2000 : 0;
const NOT_FOUND_CODES = new Set(['ENOENT', 'ENOTDIR', 'EISDIR']);

function readIfExists<T>(read: () => T): T | null {
  try {
    return read();
  } catch (error) {
    if (NOT_FOUND_CODES.has(getErrorCode(error) ?? '')) return null;
    throw error;
  }
}

export function readBytes(file: string): Buffer | null {
  return readIfExists(() => fs.readFileSync(encodeNames(file)));
}

/** The text of `file` with LF line endings, or null if it does not exist. */
export function readText(file: string): string | null {
  const bytes = readBytes(file);
  return bytes && decodeText(bytes);
}

/** A JSON file's value, or null where it is absent or not JSON. */
export function readJson(file: string): unknown {
  try {
    return JSON.parse(readText(file) ?? 'null');
  } catch (error) {
    if (error instanceof SyntaxError) return null;
    throw error;
  }
}

export function tryLstat(file: string): fs.Stats | null {
  return readIfExists(() => fs.lstatSync(encodeNames(file)));
}

/** Differs once the file is written or replaced. */
export const formatFileStamp = ({ ino, size, ctimeMs }: fs.Stats): string => `${ino}:${size}:${ctimeMs}`;

export function listDirectory(directory: string): string[] {
  return readIfExists(() => fs.readdirSync(directory)) ?? [];
}

/** Writes a temporary sibling file and renames it, so that `file` is never seen partly written, even after a crash. */
export function writeFileAtomic(file: string, content: string | Buffer, mode?: number): void {
  fs.mkdirSync(path.dirname(file), { recursive: true });
  const temporaryFile = `${file}.${process.pid}.tmp`;
  try {
    fs.writeFileSync(temporaryFile, content, { mode });
    stubbornFs.retry.renameSync({ timeout: RENAME_TIMEOUT_MS })(temporaryFile, file);
  } catch (error) {
    fs.rmSync(temporaryFile, { force: true });
    throw error;
  }
}

export function toPosix(file: string): string {
  return file.split(path.sep).join('/');
}

/** Whether `file` is `directory` or is under it. */
export function isInside(directory: string, file: string): boolean {
  const relative = path.relative(directory, file);
  return relative.split(path.sep)[0] !== '..' && !path.isAbsolute(relative);
}

/** Resolves symlinks in `file`, which need not exist yet. */
export function toRealPath(file: string): string {
  if (fs.existsSync(file)) return fs.realpathSync.native(file);
  return path.dirname(file) === file ? file : path.join(toRealPath(path.dirname(file)), path.basename(file));
}

export function expandHome(file: string): string {
  return /^~($|[\\/])/.test(file) ? path.join(os.homedir(), file.slice(1)) : file;
}
