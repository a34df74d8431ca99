// Replaces the values of secret variables, and the secrets that secretlint recognises, in text and in streams.
import { listSecretValues } from './secret-variables';
import { findRecognisedSecrets, type Range } from './secretlint';

const REPLACEMENT = '[REDACTED]';
/** The longest secret that a rule matches is shorter. */
const MAX_SECRET_LENGTH = 16 * 2 ** 10;
/** Only a longer line is emitted in parts. */
const MAX_PENDING_LENGTH = 8 * MAX_SECRET_LENGTH;
/** A private key that has begun and not ended. No other secret spans lines. */
const OPEN_PRIVATE_KEY = /-----BEGIN[A-Z ]*PRIVATE KEY[A-Z ]*-----[A-Za-z\d+/=\s\\]*$/;

/** The bytes of `value` in Latin-1, which maps each byte to one character and back. */
const toLatin1 = (value: string): string => Buffer.from(value).toString('latin1');

/** Sorted by start, and without overlaps. */
function findSecrets(text: string, values: string[]): Range[] {
  // A rule such as the one for `_authToken=` also matches an earlier replacement.
  const ranges = findRecognisedSecrets(text).filter((range) => text.slice(...range) !== REPLACEMENT);
  for (const value of values) {
    for (let index = text.indexOf(value); index >= 0; index = text.indexOf(value, index + value.length))
      ranges.push([index, index + value.length]);
  }
  const merged: Range[] = [];
  for (const range of ranges.sort(([a], [b]) => a - b)) {
    const previous = merged.at(-1);
    if (previous && range[0] < previous[1]) previous[1] = Math.max(previous[1], range[1]);
    else merged.push(range);
  }
  return merged;
}

type Replacer = (secret: string) => string;

function replaceRanges(text: string, ranges: Range[], replace: Replacer = () => REPLACEMENT): string {
  const parts = ranges.map(
    ([start, end], index) => text.slice(ranges[index - 1]?.[1] ?? 0, start) + replace(text.slice(start, end)),
  );
  return parts.join('') + text.slice(ranges.at(-1)?.[1] ?? 0);
}

export function redactText(text: string, values = listSecretValues(), replace?: Replacer): string {
  return replaceRanges(text, findSecrets(text, values), replace);
}

/** For content in any encoding that extends ASCII. */
export function redactBytes(content: Buffer): Buffer {
  return Buffer.from(redactText(content.toString('latin1'), listSecretValues().map(toLatin1)), 'latin1');
}

/** Redacts a byte stream. Complete lines pass at once, since a line may be a request that waits for its answer. */
export class StreamRedactor {
  /** In Latin-1. */
  private pending = '';
  private readonly values: string[];

  constructor(
    private readonly emit: (chunk: Buffer) => void,
    values = listSecretValues(),
  ) {
    this.values = values.map(toLatin1);
  }

  write(chunk: Buffer): void {
    const text = (this.pending += chunk.toString('latin1'));
    const isLongLine = text.length > MAX_PENDING_LENGTH;
    if (!isLongLine && !chunk.includes('\n')) return;
    let end = text.lastIndexOf('\n') + 1;
    const searchStart = Math.max(0, end - MAX_SECRET_LENGTH);
    const openKeyIndex = text.slice(searchStart, end).search(OPEN_PRIVATE_KEY);
    if (openKeyIndex >= 0) end = text.lastIndexOf('\n', searchStart + openKeyIndex) + 1;
    if (text.length - end > MAX_PENDING_LENGTH) this.emitUpTo(text.length - MAX_SECRET_LENGTH, text.length);
    else this.emitUpTo(end, end);
  }

  flush(): void {
    this.emitUpTo(this.pending.length, this.pending.length);
  }

  /** Scans `pending` up to `scanEnd`. A secret that starts before `end` is consumed whole. */
  private emitUpTo(end: number, scanEnd: number): void {
    if (end === 0) return;
    const ranges = findSecrets(this.pending.slice(0, scanEnd), this.values).filter(([start]) => start < end);
    const length = Math.max(end, ranges.at(-1)?.[1] ?? 0);
    const redacted = replaceRanges(this.pending.slice(0, length), ranges);
    this.pending = this.pending.slice(length);
    this.emit(Buffer.from(redacted, 'latin1'));
  }
}
