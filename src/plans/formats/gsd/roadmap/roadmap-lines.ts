// Parses the lines of a ROADMAP.md that mention a phase. Shared by milestone runs and progress file updates.
import { PHASE_NUMBER_PATTERN } from '../../../model/names';
import { findSectionEnd, parseHeading, stripFences, stripHtmlComments } from '../../../parsing/markdown';
import { listTableRows, splitCells } from '../../../parsing/table';

/** A phase's heading, checkbox or table row. */
export interface PhaseMention {
  form: 'heading' | 'box' | 'row';
  /** As written. */
  number: string;
  name: string;
  lineIndex: number;
  done: boolean;
  /** It is under a milestone that has shipped. */
  shipped: boolean;
  /** For a row, the column titles of its table. */
  columns: string[];
}

export const CHECKBOX_PATTERN = String.raw`^\s*[-*+]\s+\[[ xX]\]\s+[*\x60[]{0,3}`;
export const COMPLETE = /^\W*(complete|done|shipped)/i;

const PHASE = String.raw`(${PHASE_NUMBER_PATTERN}(?:-\d\d)?)(?!\w|\.\d|-\d)[\s*]*[:.—–-]*\s*(.*)`;
const HEADING = new RegExp(String.raw`^ {0,3}#{2,5}\s[^\w]{0,6}Phase\s+${PHASE}`, 'i');
const PHASE_CHECKBOX = new RegExp(String.raw`${CHECKBOX_PATTERN}Phase\s+${PHASE}`, 'i');
const CELL = new RegExp(String.raw`^[ *]*(?:Phase )?${PHASE}`, 'i');
const MONTH = String.raw`(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.? \d`;
/** What follows a word that is a status, and does not follow it in a name such as "Archived orders". */
const AS_STATUS = String.raw`(?=\s*(?:$|[^\w\s-]|-+\s|[vq]?\d|${MONTH}|(?:on|in|as|at|by|to|via|with|milestones?|phases?|versions?|releases?)(?![\w-])))`;
const DONE_HEADING = new RegExp(String.raw`✅|✓|[([]\s*(?:completed?|done|shipped)\b${AS_STATUS}`, 'i');
/** At the start of a title the word is a status whatever follows, as a milestone's name comes after its version. */
const SHIPPED = new RegExp(
  String.raw`✅|(?:^#+|<summary>)\W{0,9}(?:shipped|archived)\b|\b(?:shipped|archived)\b${AS_STATUS}`,
  'i',
);
const NOT_SHIPPED =
  /✅ *=|\b(?:not|nothing|never|be|being|get|until|once|when|partly|partially)\b[\w ]{0,12} (?:shipped|archived)/gi;
const STATUS_COLUMN = /^(status|state|progress)/i;
const CHECKED_ITEM = /^\s*\S\s+\[[xX]\]/;
/** GSD numbers backlog items under 999. */
export const BACKLOG = /^999(\.|$)/;

/** Reduces a name to lowercase letters and digits, for comparison. */
export const normalizeName = (text: string): string => text.toLowerCase().replace(/[^\p{L}\p{N}]/gu, '');

export function isMarkedShipped(line: string): boolean {
  const text = line.replace(NOT_SHIPPED, '');
  return (SHIPPED.test(text) || text.includes('SHIPPED')) && !line.includes('🚧');
}

export const isPhaseHeading = (line: string): boolean => HEADING.test(line);

/** Whether the mention is a row of a table with a status column. */
export const hasStatus = ({ columns }: PhaseMention): boolean => columns.some((title) => STATUS_COLUMN.test(title));

const parseMentionName = (rest: string): string => rest.replace(/\*\*.*|\s[-–—]+\s.*|\s*[(|✅✓].*|\].*/u, '').trim();

/** Splits the roadmap into lines, with no-break spaces normalized and with comments and code fences blanked. */
export function toProseLines(text: string): string[] {
  return stripFences(stripHtmlComments(text).replaceAll('\u00a0', ' ').split('\n'));
}

type ParsedLine = Pick<PhaseMention, 'form' | 'done'> & { match: RegExpExecArray | null | undefined };

/** Whether the table counts plans, or its columns only identify a phase and its status. */
export function isProgressTable(columns: string[]): boolean {
  return (
    columns.some((title) => /^(plans|completed)/i.test(title)) ||
    columns.every((title) => /^(|#|phase|name|milestone|goal|status|progress|requirements)$/i.test(title))
  );
}

/** Outside a progress table, a row belongs to a phase only if its first cell names the phase. */
function readRow(line: string, columns: string[]): ParsedLine {
  const cells = splitCells(line);
  const getCellsUnder = (title: RegExp): string[] => cells.filter((_cell, index) => title.test(columns[index] ?? ''));
  const nameCells = isProgressTable(columns) ? getCellsUnder(/^(phase|#$)/i) : cells.slice(1, 2);
  // A requirement may be met long before its phase is complete.
  const isPhaseTable = getCellsUnder(/^phase/i).length && !getCellsUnder(/^req(uirement)?([ -]id)?$/i).length;
  const match = isPhaseTable ? nameCells.map((cell) => CELL.exec(cell)).find(Boolean) : null;
  return { form: 'row', match, done: getCellsUnder(STATUS_COLUMN).some((cell) => COMPLETE.test(cell)) };
}

function readLine(line: string, columns: string[] | undefined): ParsedLine {
  if (columns) return readRow(line, columns);
  if (isPhaseHeading(line)) return { form: 'heading', match: HEADING.exec(line), done: DONE_HEADING.test(line) };
  return { form: 'box', match: PHASE_CHECKBOX.exec(line), done: CHECKED_ITEM.test(line) };
}

/** Returns, for each line, whether it is under a milestone that has shipped. */
export function markShippedLines(prose: string[]): boolean[] {
  let [shippedUntil, inShippedDetails] = [0, false];
  return prose.map((line, lineIndex) => {
    const summary = line.split(/<\/details/i).at(-1) ?? '';
    if (/<summary|<\/details/i.test(line)) inShippedDetails = /<summary/i.test(summary) && isMarkedShipped(summary);
    if ((parseHeading(line)?.level ?? 0) > 1 && !isPhaseHeading(line) && isMarkedShipped(line))
      shippedUntil = Math.max(shippedUntil, findSectionEnd(prose, lineIndex));
    return inShippedDetails || lineIndex < shippedUntil;
  });
}

/** Finds the phase mentions in line order, excluding backlog items. */
export function findPhaseMentions(prose: string[]): PhaseMention[] {
  const tables = new Map(listTableRows(prose).map(({ index, columns }) => [index, columns]));
  const mentions = markShippedLines(prose).flatMap((shipped, lineIndex) => {
    const columns = tables.get(lineIndex);
    const { form, match, done } = readLine(prose[lineIndex] ?? '', columns);
    const [, number, rest = ''] = match ?? [];
    if (!number || BACKLOG.test(number)) return [];
    return {
      form,
      number,
      name: parseMentionName(rest),
      lineIndex,
      shipped,
      done: shipped || done,
      columns: columns ?? [],
    };
  });
  // A table may have a row for each part of a phase.
  const buildRowKey = ({ columns, number, name }: PhaseMention): string => [...columns, number, name].join('|');
  const openRowKeys = new Set(mentions.filter(({ form, done }) => form === 'row' && !done).map(buildRowKey));
  return mentions.map((mention) =>
    !mention.shipped && openRowKeys.has(buildRowKey(mention)) ? { ...mention, done: false } : mention,
  );
}

/** Returns the index after a phase's last line. A section ends where the next phase begins; a checkbox is one line. */
export function findPhaseEnd(prose: string[], { form, lineIndex }: PhaseMention): number {
  if (form !== 'heading') return lineIndex + 1;
  const sectionLines = prose.slice(lineIndex + 1, findSectionEnd(prose, lineIndex));
  const next = sectionLines.findIndex(isPhaseHeading);
  return lineIndex + 1 + (next < 0 ? sectionLines.length : next);
}
