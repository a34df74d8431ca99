// Renders GSD's `<phase>-UAT.md`: the user's acceptance tests and their results. It edits the existing text in place.
import { stringify } from 'yaml';
import { toSingleLine } from '../../../../util/format';
import { locateFrontmatter, readFrontmatter } from '../../../parsing/frontmatter';
import { isInPlanningDirectory } from '../paths';

export interface UatTest {
  /** The review item's id. */
  id: string;
  name: string;
  expected: string;
  result: '[pending]' | 'pass' | 'issue' | 'skipped';
  /** The notes of all answers and the outcomes of all repairs, oldest first. */
  history: { key: 'reported' | 'repair' | 'reason' | 'note'; text: string }[];
}

interface UatMetadata {
  phase: string;
  summaries: string[];
  started: string;
  updated: string;
}

/** Followed by the test's id, except in files that earlier releases wrote. */
const SOURCE_MARKER = 'source: ralph-worktrees';
const NO_GAPS = '[none]';
const SEVERITY = 'severity: major';

export const isUatFile = (file: string): boolean => isInPlanningDirectory(file) && file.endsWith('-UAT.md');

/** Sets the first `key:` line of `text`, or appends one. */
function setField(text: string, key: string, value: string | number): string {
  const pattern = new RegExp(`^${key}:.*`, 'm');
  return pattern.test(text) ? text.replace(pattern, () => `${key}: ${value}`) : `${text}\n${key}: ${value}`.trimStart();
}

/** Replaces the trimmed content of the section `title`, which is appended if it is missing. */
function editSection(text: string, title: string, edit: (content: string) => string): string {
  const pattern = new RegExp(`^(## ${title}[ \\t]*)$([^]*?)(?=^## |(?![^]))`, 'm');
  return (pattern.test(text) ? text : `${text.trimEnd()}\n\n## ${title}\n`).replace(
    pattern,
    (_match, heading: string, content: string) => `${heading}\n\n${edit(content.trim())}\n\n`,
  );
}

function isBlockOfTest(block: string, { id, name }: UatTest): boolean {
  const lines = block.split('\n');
  return lines.includes(`${SOURCE_MARKER} ${id}`) || (lines.includes(SOURCE_MARKER) && lines[0] === toSingleLine(name));
}

/** Lines that `test` does not determine are preserved, and so is a result that was entered for an unanswered test. */
function renderTestBlock(test: UatTest, existingBlock?: string): string {
  const { id, result, history } = test;
  if (existingBlock && result === '[pending]' && !history.length) return existingBlock;
  // A repair can change what the test asks.
  const keepsQuestion = existingBlock && !history.some(({ key }) => key === 'repair');
  const name = toSingleLine(test.name);
  const block = keepsQuestion
    ? existingBlock
    : setField(
        (existingBlock ?? '').replace(/^.*/, () => name),
        'expected',
        toSingleLine(test.expected || name, 1000),
      );
  const lines = setField(block, 'result', result)
    .split('\n')
    .filter((line) => line !== SEVERITY && !line.startsWith(SOURCE_MARKER));
  const historyLines = history.map(({ key, text }) => `${key}: ${JSON.stringify(toSingleLine(text, 1000))}`);
  const fieldLines = [
    ...new Set(historyLines.filter((line) => !lines.includes(line))),
    ...(result === 'issue' && !lines.some((line) => line.startsWith('severity:')) ? [SEVERITY] : []),
    `${SOURCE_MARKER} ${id}`,
  ];
  // The fields end at the first blank line.
  return lines.toSpliced(lines.includes('') ? lines.indexOf('') : lines.length, 0, ...fieldLines).join('\n');
}

/** Replaces our entries in the `Gaps` section, which `plan-phase --gaps` reads, with one for each of our open issues. */
function renderGaps(content: string, blocks: string[]): string {
  const readField = (block: string, key: string): string | undefined =>
    [...block.matchAll(new RegExp(`^${key}: (.*)`, 'gm'))].at(-1)?.[1];
  const entries = content.split(/^(?=- truth:)/m).map((entry) => entry.trim());
  const isOurs = (entry: string): boolean => entry.includes(`\n  ${SOURCE_MARKER}`);
  const renderEntry = (block: string, number: number): string => {
    const source = `  source: ${readField(block, 'source')}`;
    // A diagnosis may have been added to the entry.
    const existing = entries.find((entry) => entry.split('\n').includes(source));
    const reason = `  reason: "User reported: ${readField(block, 'reported')?.replace(/^"|"$/g, '') ?? ''}"`;
    const truth = JSON.stringify(readField(block, 'expected') ?? '');
    const entry = existing ?? `- truth: ${truth}\n  status: failed\n  reason:\n  ${SEVERITY}\n  test:\n${source}`;
    return entry.replace(/^ {2}reason:.*/m, () => reason).replace(/^ {2}test:.*/m, `  test: ${number}`);
  };
  const ourEntries = blocks.flatMap((block, index) =>
    readField(block, 'result') === 'issue' && block.includes(`\n${SOURCE_MARKER}`) ? renderEntry(block, index + 1) : [],
  );
  if (!ourEntries.length && !entries.some(isOurs)) return content;
  const otherText = entries
    .filter((entry) => !isOurs(entry))
    .join('\n')
    .replace(/^\[none[^\]]*\]\s*/m, '');
  return [otherText, ...ourEntries].filter(Boolean).join('\n') || NO_GAPS;
}

/** Edits the test blocks, and updates the numbering, the totals and the status to match. */
function editTestBlocks(
  existing: string,
  edit: (blocks: string[]) => string[],
  fields: Record<string, string>,
): string {
  let blocks: string[] = [];
  let text = editSection(existing, 'Tests', (content) => {
    const [introduction = '', ...existingBlocks] = content.split(/^### (?:\d+\.\s*)?/m).map((block) => block.trim());
    blocks = edit(existingBlocks);
    return [introduction, ...blocks.map((block, index) => `### ${index + 1}. ${block}`)].join('\n\n').trim();
  });
  const countResults = (result: string): number =>
    blocks.filter((block) => new RegExp(`^result: \\[?${result}`, 'm').test(block)).length;
  const totals = {
    total: blocks.length,
    passed: countResults('pass'),
    issues: countResults('issue'),
    pending: countResults('pending'),
    skipped: countResults('skipped'),
    blocked: countResults('blocked'),
  };
  const isComplete = totals.passed + totals.skipped === totals.total;
  const setFields = (content: string, values: Record<string, string | number>): string =>
    Object.entries(values).reduce((edited, [key, value]) => setField(edited, key, value), content);
  text = editSection(text, 'Current Test', (content) =>
    content.replace(/^\[testing (complete|paused)\]|^$/, `[testing ${isComplete ? 'complete' : 'paused'}]`),
  );
  text = editSection(text, 'Summary', (content) => setFields(content, totals));
  if (totals.issues || /^## Gaps/m.test(text))
    text = editSection(text, 'Gaps', (content) => renderGaps(content, blocks));
  const lines = text.trimEnd().split('\n');
  const { first = 0, end = 0 } = locateFrontmatter(lines) ?? {};
  const status = isComplete ? 'complete' : 'partial';
  const frontmatter = setFields(lines.slice(first, end).join('\n'), { status, ...fields });
  return `${lines.toSpliced(first, end - first, end ? frontmatter : `---\n${frontmatter}\n---\n`).join('\n')}\n`;
}

/** Adds or updates `tests`. All other text is preserved, including the tests of other runs and of GSD's sessions. */
export function renderUat(existing: string, metadata: UatMetadata, tests: UatTest[]): string {
  const { phase, summaries: source, started } = metadata;
  const text = existing.trim()
    ? existing
    : `---\n${stringify({ phase, source, started }, { lineWidth: 0 })}---\n\n## Current Test\n\n## Tests\n\n## Summary\n\n## Gaps\n\n${NO_GAPS}\n`;
  const previousUpdate = readFrontmatter(text).data.updated;
  const updated =
    typeof previousUpdate === 'string' && previousUpdate > metadata.updated ? previousUpdate : metadata.updated;
  const upsertTest = (blocks: string[], test: UatTest): string[] => {
    const index = blocks.findIndex((block) => isBlockOfTest(block, test));
    return index < 0 ? [...blocks, renderTestBlock(test)] : blocks.with(index, renderTestBlock(test, blocks[index]));
  };
  return editTestBlocks(text, (blocks) => tests.reduce(upsertTest, blocks), { updated });
}

/** For an undo whose UAT file has been edited since the merge. */
export function removeUatTests(existing: string, tests: UatTest[]): string {
  const isRemoved = (block: string): boolean => tests.some((test) => isBlockOfTest(block, test));
  return editTestBlocks(existing, (blocks) => blocks.filter((block) => !isRemoved(block)), {});
}
