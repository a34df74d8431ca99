import { applyShellState, SETS_OPTIONS, SETS_STATE } from '../../../../shell/shell-state';
import { getNodeText, parseLines } from '../../../../shell/syntax';
import { findFences, findSectionEnd, parseHeading, stripFences } from '../../../parsing/markdown';

/** A section, a table, the validation fence, or one entry in any of those. */
interface Block {
  /** Equal for the same block in two versions of the file. */
  key: string;
  /** The blank lines before it. */
  gap: string[];
  lines: string[];
  children: Block[];
  closing: string[];
}

const VALIDATION_HEADING = /^validation commands/i;
const BULLET = /^([-*+]|\d+\.) /;
const TABLE_SEPARATOR = /^\|[-:| ]+$/;

/** Omits the iteration suffix, because two plans record the same learning in different iterations. */
function buildEntryKey(lines: string[]): string {
  const text = lines.join(' ').replace(/\s+/g, ' ').trim();
  return text
    .replace(BULLET, '')
    .replace(/ ?\| ?/g, '|')
    .replace(/ ?[([]iteration \d+[)\]]$/i, '');
}

function createBlock(
  lines: string[],
  key = buildEntryKey(lines),
  children: Block[] = [],
  closing: string[] = [],
): Block {
  return { key, gap: [], lines, children, closing };
}

/**
 * Splits `lines` into blocks, each with the blank lines before it. `readBlock` returns a block and the index after it.
 */
function readBlocks(lines: string[], readBlock: (start: number) => [Block, number]): Block[] {
  const blocks: Block[] = [];
  for (let index = 0, gap = 0; index < lines.length;) {
    if (!lines[index]?.trim()) {
      index++;
      continue;
    }
    const [parsedBlock, end] = readBlock(index);
    blocks.push({ ...parsedBlock, gap: lines.slice(gap, index) });
    index = gap = end;
  }
  return blocks;
}

function readLineBlocks(lines: string[]): Block[] {
  return readBlocks(lines, (start) => [createBlock(lines.slice(start, start + 1)), start + 1]);
}

function readEntries(lines: string[], isValidation: boolean): Block[] {
  const fenceEnds = new Map(findFences(lines).map(({ open, close }) => [open, close]));
  const findRunEnd = (start: number, isContinuation: (index: number) => boolean): number => {
    let end = start + 1;
    while (end < lines.length && isContinuation(end)) end++;
    return end;
  };
  let fenceCount = 0;
  return readBlocks(lines, (start) => {
    const first = lines[start] ?? '';
    const close = fenceEnds.get(start);
    if (close !== undefined && isValidation) {
      const commands = readLineBlocks(lines.slice(start + 1, close));
      return [createBlock([first], `fence ${fenceCount++}`, commands, lines.slice(close, close + 1)), close + 1];
    }
    if (first.startsWith('|') && TABLE_SEPARATOR.test(lines[start + 1] ?? '')) {
      const end = findRunEnd(start, (index) => lines[index]?.startsWith('|') ?? false);
      return [
        createBlock(lines.slice(start, start + 2), buildEntryKey([first]), readLineBlocks(lines.slice(start + 2, end))),
        end,
      ];
    }
    const isContinuation = first.startsWith('<!--')
      ? (index: number) => !lines[index - 1]?.includes('-->')
      : (index: number) => /^\s+\S/.test(lines[index] ?? '') && !fenceEnds.has(index);
    const end = close === undefined ? findRunEnd(start, isContinuation) : close + 1;
    return [createBlock(lines.slice(start, end)), end];
  });
}

/** Entries up to the first heading, then a block for each section with its subsections inside. */
function readSections(lines: string[], prose: string[], isValidation = false): Block[] {
  return readBlocks(lines, (start) => {
    const heading = parseHeading(prose[start] ?? '');
    const next = heading ? findSectionEnd(prose, start) : prose.findIndex((line) => parseHeading(line));
    let end = next < 0 ? lines.length : next;
    while (!lines[end - 1]?.trim()) end--;
    if (!heading) return [createBlock([], 'entries', readEntries(lines.slice(start, end), isValidation)), end];
    const validation = isValidation || VALIDATION_HEADING.test(heading.title);
    const children = readSections(lines.slice(start + 1, end), prose.slice(start + 1, end), validation);
    return [createBlock(lines.slice(start, start + 1), `# ${heading.title.toLowerCase()}`, children), end];
  });
}

function parseBlocks(text: string): Block[] {
  const lines = text.split('\n');
  return readSections(lines, stripFences(lines));
}

function mapByKey(blocks: Block[]): Map<string, Block> {
  return new Map(blocks.toReversed().map((item) => [item.key, item]));
}

/** Merges duplicate headings and tables, so that nothing under the second one is lost. */
function joinDuplicateBlocks(blocks: Block[]): Block[] {
  const joined = new Map<string, Block>();
  for (const item of blocks) {
    const first = joined.get(item.key);
    joined.set(item.key, first ? { ...first, children: [...first.children, ...item.children] } : item);
  }
  return [...joined.values()];
}

/**
 * Keeps the order of `ours`. A block that is only in `theirs` goes after its predecessor there, and after the additions
 * of `ours`.
 */
function mergeBlockOrder(ours: Block[], theirs: Block[]): Block[] {
  const [ourKeys, theirKeys] = [mapByKey(ours), mapByKey(theirs)];
  const following = new Map<string | null, Block[]>([[null, []]]);
  let anchor: string | null = null;
  for (const item of theirs) {
    if (ourKeys.has(item.key)) following.set((anchor = item.key), []);
    else following.get(anchor)?.push(item);
  }
  const result: Block[] = [];
  let pending = following.get(null) ?? [];
  for (const item of ours) {
    if (theirKeys.has(item.key)) {
      result.push(...pending);
      pending = following.get(item.key) ?? [];
    }
    result.push(item);
  }
  const ordered = [...result, ...pending];
  // A section's own entries must stay above its subsections.
  return [...ordered.filter(({ key }) => key === 'entries'), ...ordered.filter(({ key }) => key !== 'entries')];
}

function mergeBlocks(...versions: [base: Block[], ours: Block[], theirs: Block[]]): Block[] {
  const [base = [], ours = [], theirs = []] = versions.map(joinDuplicateBlocks);
  const sides = [base, ours, theirs].map(mapByKey);
  const merged = mergeBlockOrder(ours, theirs).flatMap((item) => {
    const [baseBlock, ourBlock, theirBlock] = sides.map((side) => side.get(item.key));
    const children = mergeBlocks(baseBlock?.children ?? [], ourBlock?.children ?? [], theirBlock?.children ?? []);
    const removed = baseBlock && !(ourBlock && theirBlock);
    return removed && !children.length ? [] : [{ ...item, children }];
  });
  // The first bullet from `theirs` is appended to the list in `ours` without its leading blank line.
  const isBullet = (item?: Block): boolean => BULLET.test(item?.lines[0] ?? '');
  return merged.map((item, index) =>
    isBullet(item) && isBullet(merged[index - 1]) && !sides[1]?.has(item.key) ? { ...item, gap: [] } : item,
  );
}

function serializeBlocks(blocks: Block[]): string[] {
  return blocks.flatMap(({ gap, lines, children, closing }) => [
    ...gap,
    ...lines,
    ...serializeBlocks(children),
    ...closing,
  ]);
}

/** A three-way merge of LEARNINGS.md (LF text), entry by entry under each heading. It never conflicts. */
export function mergeLearnings(base: string, ours: string, theirs: string): string {
  if (theirs === base || theirs === ours) return ours;
  if (ours === base) return theirs;
  return `${serializeBlocks(mergeBlocks(parseBlocks(base), parseBlocks(ours), parseBlocks(theirs))).join('\n')}\n`;
}

function extractFenceCommands(fence: string[]): string[] {
  const lines = fence
    .map((line) => line.trim())
    .join('\n')
    .replace(/ ?\\\n/g, ' ')
    .split('\n')
    .filter((line) => line && !/^(#|\[\w.*\]$|<.*>$|\{.*\S\}$)/.test(line));
  const script = lines.join('\n');
  // `bare` has no comment or here-document. If the script does not parse, each line is a statement, so a bad line fails
  // alone.
  const statements =
    parseLines(script)?.map((line, index, scriptLines) => ({
      text: script.slice(line.pos, scriptLines[index + 1]?.pos).trim(),
      bare: getNodeText(script, line),
    })) ?? lines.map((text) => ({ text, bare: text }));
  const stateStatements: string[] = [];
  return statements.flatMap(({ text, bare }) => {
    if (!SETS_STATE.test(bare)) return SETS_OPTIONS.test(bare) ? [] : applyShellState(stateStatements, text);
    stateStatements.push(bare);
    return [];
  });
}

/** The commands in the fence under "Validation Commands", without its comments and placeholders. */
export function parseLearnedValidationCommands(text: string): string[] {
  const lines = text.replace(/<!--(?:(?!<!--)[^])*?-->/g, '').split('\n');
  const prose = stripFences(lines);
  const start = prose.findIndex((line) => VALIDATION_HEADING.test(parseHeading(line)?.title ?? ''));
  if (start < 0) return [];
  const section = lines.slice(start, findSectionEnd(prose, start));
  return [
    ...new Set(findFences(section).flatMap(({ open, close }) => extractFenceCommands(section.slice(open + 1, close)))),
  ];
}
