// A file name is a byte string, and need not be UTF-8. Invalid bytes are stored in a string as lone surrogates, so they
// round-trip.
import { isUtf8 } from 'node:buffer';

const SURROGATE_BASE = 0xdc00;
const ESCAPED = /([\udc80-\udcff])/u;

/** NUL-separated names, as git prints them. */
export function decodeNames(bytes: Buffer): string {
  if (isUtf8(bytes)) return bytes.toString();
  return bytes.toString('latin1').replace(/[^\0/]+/g, (part) => {
    const raw = Buffer.from(part, 'latin1');
    if (isUtf8(raw)) return raw.toString();
    return part.replace(/[\x80-\xff]/g, (byte) => String.fromCharCode(SURROGATE_BASE + byte.charCodeAt(0)));
  });
}

/** For git's input, or for the file system. */
export function encodeNames(text: string): string | Buffer {
  if (!ESCAPED.test(text)) return text;
  const parts = text.split(ESCAPED);
  return Buffer.concat(
    parts.map((part, index) => (index % 2 ? Buffer.of(part.charCodeAt(0) - SURROGATE_BASE) : Buffer.from(part))),
  );
}
