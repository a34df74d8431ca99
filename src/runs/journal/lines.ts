import fs from 'node:fs';
import { tryOrNull } from '../../util/errors';
import { tryLstat } from '../../util/files';

/** Reads the complete lines of a growing `file` after byte `offset`. A partial last line is left for the next call. */
export function readLines(file: string, offset: number): { lines: string[]; offset: number } {
  const size = tryLstat(file)?.size ?? 0;
  if (size <= offset) return { lines: [], offset };
  const bytes = Buffer.alloc(size - offset);
  const descriptor = fs.openSync(file, 'r');
  try {
    const end = bytes.subarray(0, fs.readSync(descriptor, bytes, 0, bytes.length, offset)).lastIndexOf('\n');
    return { lines: end < 0 ? [] : bytes.toString('utf8', 0, end).split('\n'), offset: offset + end + 1 };
  } finally {
    fs.closeSync(descriptor);
  }
}

export const parseLine = (line: string): unknown => tryOrNull((): unknown => JSON.parse(line));
