// Groups a checklist's items into tasks.
import {
  BOLD_LEVEL,
  type Checkbox,
  findNextHeadingIndex,
  findPreviousHeading,
  type Outline,
  sliceByLine,
} from './outline';

export interface Item extends Checkbox {
  hasChildren: boolean;
  /** It counts in the plan's `items`. */
  isCounted: boolean;
  /** The plan is not done while it is open. */
  isRequired: boolean;
}

/** The work of one agent. */
export interface Group {
  name: string;
  /** Its range of line indexes; `end` is exclusive. */
  start: number;
  end: number;
  items: Item[];
  /** For a part of a larger group: the lines that introduce that group. */
  preamble?: string[];
}

const MAX_GROUP_ITEMS = 12;

/** Nests `checkboxes` by indentation. The leaves are counted and required. */
export function nestByIndentation(checkboxes: Checkbox[]): Item[] {
  return checkboxes.map((checkbox, position) => {
    const hasChildren = (checkboxes[position + 1]?.indent ?? 0) > checkbox.indent;
    return { ...checkbox, hasChildren, isCounted: !hasChildren, isRequired: !hasChildren };
  });
}

/** Splits `values` before each one for which `startsChunk` is true. */
export function splitBefore<T>(values: T[], startsChunk: (value: T, chunk: [T, ...T[]]) => boolean): [T, ...T[]][] {
  const chunks: [T, ...T[]][] = [];
  for (const value of values) {
    const chunk = chunks.at(-1);
    if (chunk && !startsChunk(value, chunk)) chunk.push(value);
    else chunks.push([value]);
  }
  return chunks;
}

const getLast = <T>(values: [T, ...T[]]): T => values.at(-1) ?? values[0];

/** Groups `items` by the headings of the highest level that separates any of them. */
export function groupByHeading(outline: Outline, items: Item[]): Group[] {
  const [first, last] = [items[0], items.at(-1)];
  if (!first || !last) return [];
  const separatingLevels = sliceByLine(outline.headings, first.index + 1, last.index).map(({ level }) => level);
  const firstHeadingLevel =
    outline.headings.findLast(({ index, level }) => index < first.index && level < BOLD_LEVEL)?.level ?? 1;
  // Within a section that has its own heading, bold lines are only labels.
  const level = Math.min(...separatingLevels, firstHeadingLevel > 1 ? BOLD_LEVEL - 1 : BOLD_LEVEL);
  const headings = outline.headings.filter((heading) => heading.level <= level);
  const chunks = splitBefore(
    items,
    (item, [{ index }]) => findPreviousHeading(headings, item.index) !== findPreviousHeading(headings, index),
  );
  return chunks.map((chunk) => {
    const heading = findPreviousHeading(headings, chunk[0].index);
    return {
      name: heading?.title ?? chunk[0].text,
      start: heading?.index ?? chunk[0].index,
      end: findNextHeadingIndex(outline, getLast(chunk).index, level),
      items: chunk,
    };
  });
}

/** Makes a group of each chunk of items. One whose first item is not its parent takes the heading above it. */
export function groupByItem(outline: Outline, chunks: [Item, ...Item[]][], isParent: (item: Item) => boolean): Group[] {
  const starts = chunks.map(([first], position) => {
    const previousIndex = chunks[position - 1]?.at(-1)?.index ?? -1;
    const heading = sliceByLine(outline.headings, previousIndex + 1, first.index).at(-1);
    return heading && !isParent(first)
      ? { name: heading.title, start: heading.index }
      : { name: first.text, start: first.index };
  });
  return starts.map((group, position) => {
    const items = chunks[position] ?? [];
    const sectionEnd = findNextHeadingIndex(outline, items.at(-1)?.index ?? group.start, BOLD_LEVEL - 1);
    return { ...group, end: Math.min(starts[position + 1]?.start ?? Infinity, sectionEnd), items };
  });
}

/** Makes a group of each section whose title matches `titlePattern`. One that is nested in another is part of it. */
export function groupByTaskHeading(outline: Outline, titlePattern: RegExp, items: Item[]): Group[] {
  const groups: Group[] = [];
  for (const { index, level, title } of outline.headings) {
    if (level === BOLD_LEVEL || !titlePattern.test(title) || index < (groups.at(-1)?.end ?? 0)) continue;
    const end = findNextHeadingIndex(outline, index, level);
    groups.push({ name: title, start: index, end, items: sliceByLine(items, index + 1, end) });
  }
  return groups;
}

const countLeaves = (items: Item[]): number => items.filter(({ hasChildren }) => !hasChildren).length;

/** Splits `items` into chunks of similar size. A parent stays with its first child. */
function splitEvenly(items: Item[]): [Item, ...Item[]][] {
  const size = Math.ceil(countLeaves(items) / Math.ceil(countLeaves(items) / MAX_GROUP_ITEMS));
  return splitBefore(items, (item, chunk) => {
    const isSibling = item.indent <= Math.max(chunk[0].indent, items[0]?.indent ?? 0);
    return countLeaves(chunk) >= (isSibling ? size : MAX_GROUP_ITEMS) && !getLast(chunk).hasChildren;
  });
}

/** Splits a group that is too large for one agent, at its subheadings if possible. Checked boxes do not affect it. */
export function splitLargeGroup(outline: Outline, group: Group): Group[] {
  if (countLeaves(group.items) <= MAX_GROUP_ITEMS) return [group];
  const findSubheadingIndex = (after: number, before: number): number | undefined =>
    sliceByLine(outline.headings, after + 1, before)[0]?.index;
  const sections = splitBefore(
    group.items,
    (item, chunk) => findSubheadingIndex(getLast(chunk).index, item.index) !== undefined,
  ).flatMap(splitEvenly);
  const parts = splitBefore(
    sections,
    (section, chunk) => countLeaves([...chunk, section].flat()) > MAX_GROUP_ITEMS,
  ).map((chunk) => chunk.flat());
  const findStart = (after: number, before = group.end): number => findSubheadingIndex(after, before) ?? before;
  const ends = parts.map((items, position) =>
    position === parts.length - 1 ? group.end : findStart(items.at(-1)?.index ?? 0, parts[position + 1]?.[0]?.index),
  );
  const preambleEnd = findStart(group.start, group.items.find(({ index }) => index > group.start)?.index);
  return parts.map((items, position) => ({
    name: `${group.name} (${position + 1}/${parts.length})`,
    start: ends[position - 1] ?? group.start,
    end: ends[position] ?? group.end,
    items,
    preamble: position ? outline.lines.slice(group.start, preambleEnd) : [],
  }));
}
