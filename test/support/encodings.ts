export const ENCODINGS = ['utf8', 'utf8-bom', 'utf16le', 'utf16be'];

/** Encodes `text` with `encoding` and `lineEnd`. Every encoding but `utf8` gets a byte order mark. */
export function encodeText({ text, encoding, lineEnd }) {
  const raw = (encoding === 'utf8' ? '' : '\uFEFF') + text.replaceAll('\n', lineEnd);
  const bytes = Buffer.from(raw, encoding.startsWith('utf8') ? 'utf8' : 'utf16le');
  return encoding === 'utf16be' ? bytes.swap16() : bytes;
}
