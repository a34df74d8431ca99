import { stripVTControlCharacters } from 'node:util';

const INVISIBLE_CHARACTERS = /[^\P{Cc}\n\t]|\p{Cf}/gu;
/** Node.js does not recognise every colour code whose parameters have colons. */
const COLOR_CODE = /[^\P{Cc}\t]\[[\d:;]*m/gu;
/** A line's indentation, list or heading marker, and checkbox. Elsewhere an invisible character may be part of a word. */
const LINE_PREFIX = /^[\s\p{Cc}\p{Cf}\d#*+.)[\]xX-]+/u;

/**
 * Removes what would hide a plan's structure: the escape sequences of a file that was saved from a terminal, and
 * invisible characters in a line's prefix. Line numbers are preserved.
 */
export function toPlainText(text: string): string {
  if (text.search(INVISIBLE_CHARACTERS) < 0) return text;
  const toPlainLine = (line: string): string =>
    stripVTControlCharacters(line.replace(COLOR_CODE, '')).replace(LINE_PREFIX, (prefix) =>
      prefix.replace(INVISIBLE_CHARACTERS, ''),
    );
  return text.split('\n').map(toPlainLine).join('\n');
}

/**
 * Strips whitespace, markup and checkboxes, so that reformatting a plan or checking a box does not count as a change.
 */
export function normalizePlanText(text: string | null): string | undefined {
  return text === null ? undefined : toPlainText(text).replace(/\[[xX -]\]|[\s*_'"\\|-]/g, '');
}

export function stripTaskNumber(name: string): string {
  return name.replace(/^task\s+[\d.]+\s*[:.—–-]\s*(?=\S)/i, '');
}
