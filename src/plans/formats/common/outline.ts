// Reads the structure of a Markdown checklist: its fences, headings and checkboxes.
import type { Problem } from '../../model/types';
import { findFences, parseHeading } from '../../parsing/markdown';

export interface Heading {
  /** The zero-based line index. */
  index: number;
  level: number;
  title: string;
}

export interface Checkbox {
  /** The zero-based line index. */
  index: number;
  indent: number;
  /** The character between the brackets; empty for an open box. */
  mark: string;
  /** The text after the box. */
  text: string;
  /** The box is followed by `*`. */
  hasAsterisk: boolean;
}

export interface Outline {
  lines: string[];
  /** `lines`, with those of code fences, HTML comments and frontmatter replaced by empty strings. */
  prose: string[];
  headings: Heading[];
  /** The checkboxes in `prose`. */
  checkboxes: Checkbox[];
  problems: Problem[];
}

/** The level of a line that is entirely bold, which authors use in place of a heading. */
export const BOLD_LEVEL = 7;

const CHECKBOX = /^(\s*)(?:[-*+]|\d{1,9}[.)])\s*\[(?:\s*([^\]\s])\s*\](?![([])|\s+\]|\](?![([]))(\\?\*(?=\s))?\s*(.*)/u;
/** Resembles a checkbox, but is not a list item or has other brackets. */
const MALFORMED_CHECKBOX =
  /^\s*(?:(?:#{1,6}|[>|•–—])[\s>*-]*|[-*+]\s*)?(?:\*\*)?(?:\\?\[\s\\?\]|\[[xX]{2}\]|[［【]\s[］】]|[☐□⬜])\s*\S/u;
const TABLE_CHECKBOX = /\|\s*\[[ xX]\]\s*\|/;
const FENCE_MARKER = /^\s*(?:[-*+] +)?(`{3,}(?!.*`)|~{3,})\s*(\S*)/;

export function parseCheckbox(line: string, index: number): Checkbox | null {
  const [, indentation, mark = '', asterisk, text = ''] = CHECKBOX.exec(line) ?? [];
  if (indentation === undefined) return null;
  return { index, indent: indentation.replaceAll('\t', '    ').length, mark, text, hasAsterisk: Boolean(asterisk) };
}

const isMalformedCheckbox = (line: string): boolean =>
  !CHECKBOX.test(line) && (MALFORMED_CHECKBOX.test(line) || TABLE_CHECKBOX.test(line));

export const isChecked = ({ mark }: Checkbox): boolean => mark.toLowerCase() === 'x';

/**
 * Finds the fences as CommonMark does. If `allowsNesting`, a Markdown fence may contain fences of its own length.
 * `unclosedIndex` is the line index of a fence that never ends.
 */
function scanFences(
  lines: string[],
  allowsNesting: boolean,
): { fences: { open: number; close: number }[]; unclosedIndex?: number } {
  const fences: { open: number; close: number }[] = [];
  const stack: { index: number; marker: string; language: string }[] = [];
  for (const [index, line] of lines.entries()) {
    const [, marker, language = ''] = FENCE_MARKER.exec(line) ?? [];
    const outer = stack.at(-1);
    if (!marker || (outer && !marker.startsWith(outer.marker))) continue;
    if (!outer || (language && allowsNesting && /^(markdown|md)$/i.test(outer.language))) {
      stack.push({ index, marker, language });
    } else if (!language) {
      stack.pop();
      if (!stack.length) fences.push({ open: outer.index, close: index });
    }
  }
  return { fences, unclosedIndex: stack[0]?.index };
}

function maskNonProse(lines: string[], problems: Problem[]): string[] {
  // Word processors replace spaces with no-break spaces.
  const prose = lines.map((line) => line.replaceAll('\u00a0', ' '));
  const nested = scanFences(lines, true);
  const { fences, unclosedIndex } = nested.unclosedIndex === undefined ? nested : scanFences(lines, false);
  for (const { open, close } of unclosedIndex === undefined ? fences : findFences(lines))
    prose.fill('', open, close + 1);
  if (unclosedIndex !== undefined) {
    const message = 'A code fence at or above this line is not closed, so code may be read as tasks. Close it.';
    problems.push({ line: unclosedIndex + 1, severity: 'warning', message });
  }
  const hasFrontmatter = lines[0] === '---' && /^[\w-]+:/.test(lines[1] ?? '');
  if (hasFrontmatter) prose.fill('', 0, lines.indexOf('---', 1) + 1);
  let commentStart: number | null = null;
  for (const [index, line] of prose.entries()) {
    commentStart ??= /^\s*<!--/.test(line) ? index : null;
    if (commentStart === null || !line.includes('-->')) continue;
    prose.fill('', commentStart, index + 1);
    commentStart = null;
  }
  return prose;
}

function parseHeadingLine(line: string, index: number, nextLine = ''): Heading | null {
  const heading = parseHeading(line);
  if (heading) return { index, ...heading };
  if (/^[^\s*+>|-]/.test(line) && /^(={3,}|-{4,})\s*$/.test(nextLine) && !parseCheckbox(line, index))
    return { index, level: nextLine.startsWith('=') ? 1 : 2, title: line.trim() };
  const title = /^\*\*([^*]+)\*\*\s*$/.exec(line)?.[1];
  return title ? { index, level: BOLD_LEVEL, title } : null;
}

export function readOutline(text: string): Outline {
  const lines = text.split('\n');
  const problems: Problem[] = [];
  const prose = maskNonProse(lines, problems);
  const checkboxes: Checkbox[] = [];
  for (const [index, line] of prose.entries()) {
    const checkbox = parseCheckbox(line, index);
    // A letter or a digit in brackets is a label, as in `- [P] marks parallel work`.
    if (checkbox && (isChecked(checkbox) || !/[a-z\d]/i.test(checkbox.mark))) checkboxes.push(checkbox);
    if (isMalformedCheckbox(line) && !isMalformedCheckbox(prose[index - 1] ?? '')) {
      const message = 'This is not a Markdown checkbox, so it is not tracked. Start the line with "- [ ] ".';
      problems.push({ line: index + 1, severity: 'warning', message });
    }
    if (line.startsWith('<<<<<<< '))
      problems.push({ line: index + 1, severity: 'error', message: 'The plan has a merge conflict. Resolve it.' });
  }
  const headings = prose.flatMap((line, index) => parseHeadingLine(line, index, prose[index + 1]) ?? []);
  return { lines, prose, headings, checkboxes, problems };
}

/** Counts the `entries` above the line `index`, by binary search. They must be in line order. */
function countAbove(entries: { index: number }[], index: number): number {
  let [low, high] = [0, entries.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (entries[middle]!.index < index) low = middle + 1;
    else high = middle;
  }
  return low;
}

/** Lists the `entries` from the line `start` up to, but excluding, the line `end`. They must be in line order. */
export function sliceByLine<T extends { index: number }>(entries: T[], start: number, end: number): T[] {
  return entries.slice(countAbove(entries, start), countAbove(entries, end));
}

/** Returns the index of the first heading after `index` whose level is at most `level`, or the line count. */
export function findNextHeadingIndex({ headings, lines }: Outline, index: number, level: number): number {
  let position = countAbove(headings, index + 1);
  while ((headings[position]?.level ?? 0) > level) position++;
  return headings[position]?.index ?? lines.length;
}

/** Returns the last of `headings` above the line `index`. */
export function findPreviousHeading(headings: Heading[], index: number): Heading | undefined {
  return headings[countAbove(headings, index) - 1];
}
