import { createHash } from 'node:crypto';
import { stripVTControlCharacters } from 'node:util';
import { diffArrays } from 'diff';

/** Follows the YAML specification: a byte order mark, or else the zero byte of an ASCII first character. */
function detectEncoding([first, second]: Buffer): string {
  if (first === 0xff || (first && second === 0)) return 'utf-16le';
  return first === 0xfe || (first === 0 && second) ? 'utf-16be' : 'utf-8';
}

// Legacy encodings are not detected, since a detector can silently misread a short file.
const decode = (bytes: Buffer): string => new TextDecoder(detectEncoding(bytes), { ignoreBOM: true }).decode(bytes);
const normalizeLineEndings = (text: string): string => text.replace(/\r\n?/g, '\n');

/** Decodes UTF-8 or UTF-16 to text with LF line endings. */
export function decodeText(bytes: Buffer): string {
  return normalizeLineEndings(decode(bytes).replace(/^\uFEFF+/, ''));
}

/**
 * Splits into line endings, ASCII runs and non-ASCII runs. Text and its bytes give the same segments, even if the bytes
 * are invalid.
 */
const splitSegments = (text: string): string[] => text.match(/\r\n?|\n|[\x80-\uffff]+|[^\r\n\x80-\uffff]+/g) ?? [];

/**
 * Applies `edit` to a file's text. Unchanged text keeps its bytes; added text uses the file's encoding and first line
 * ending.
 */
export function editText(bytes: Buffer, edit: (text: string) => string): Buffer {
  const raw = decode(bytes);
  const encoding = detectEncoding(bytes);
  const lineEnd = /\r\n?|\n/.exec(raw)?.[0] ?? '\n';
  const encode = (text: string): Buffer => {
    const encoded = Buffer.from(text.replaceAll('\n', lineEnd), encoding === 'utf-8' ? 'utf8' : 'utf16le');
    return encoding === 'utf-16be' ? encoded.swap16() : encoded;
  };
  const [units, width] = encoding === 'utf-8' ? [bytes.toString('latin1'), 1] : [raw, 2];
  let offset = 0;
  const originalSegments = splitSegments(units).map(({ length }) => bytes.subarray(offset, (offset += length * width)));
  const edited = (/^\uFEFF+/.exec(raw)?.[0] ?? '') + edit(decodeText(bytes));
  const changes = diffArrays(splitSegments(normalizeLineEndings(raw)), splitSegments(edited));
  return Buffer.concat(
    changes.flatMap(({ added, removed, value }) => {
      if (added) return encode(value.join(''));
      const segments = originalSegments.splice(0, value.length);
      return removed ? [] : segments;
    }),
  );
}

/** A short fingerprint of some content. */
export function computeDigest(content: string | Buffer): string {
  return createHash('sha256').update(content).digest('hex').slice(0, 12);
}

/**
 * Matches control characters and bidirectional overrides, which a terminal would interpret. Much of the output comes
 * from plans and agents.
 */
export const CONTROL_CHARACTERS = /[^\P{Cc}\n\t]|[\u202a-\u202e\u2066-\u2069]/gu;

export const stripControlCharacters = (text: string): string =>
  stripVTControlCharacters(text).replace(CONTROL_CHARACTERS, '');
