import fs from 'node:fs';
import { StringDecoder } from 'node:string_decoder';

export const MAX_REPORT_BYTES = 64 * 2 ** 20;
const CHUNK_BYTES = 32 * 2 ** 10;

/** Reads a UTF-8 file in constant memory. Throws if it exceeds `maxBytes`. */
export function* readChunks(file: string, maxBytes = MAX_REPORT_BYTES): Generator<string> {
  const stats = fs.statSync(file);
  if (!stats.isFile() || stats.size > maxBytes)
    throw new Error(`${file} is not a regular file of at most ${maxBytes} bytes`);
  const descriptor = fs.openSync(file, 'r');
  try {
    const buffer = Buffer.allocUnsafe(CHUNK_BYTES);
    const decoder = new StringDecoder('utf8');
    for (let size; (size = fs.readSync(descriptor, buffer)) > 0;) yield decoder.write(buffer.subarray(0, size));
  } finally {
    fs.closeSync(descriptor);
  }
}

/** A file's lines, without terminators. */
export function* readLines(file: string, maxBytes?: number): Generator<string> {
  let partialLine = '';
  for (const chunk of readChunks(file, maxBytes)) {
    const lines = chunk.split('\n');
    lines[0] = partialLine + lines[0]!;
    partialLine = lines.pop()!;
    for (const line of lines) yield line.endsWith('\r') ? line.slice(0, -1) : line;
  }
  if (partialLine) yield partialLine;
}
