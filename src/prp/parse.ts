import type { Token } from 'markdown-it';
import { readFrontmatter } from '../plans/parsing/frontmatter';
import { toSingleLine } from '../util/format';
import { type ArtifactRef, createArtifactRef, getArtifactSlug } from './paths';
import { flattenSections, readSections, type Section, toPlainText } from './sections';
import { readValidation, type ValidationLevel } from './validation';

export interface Artifact extends ArtifactRef {
  title: string;
  text: string;
  /** The text without its frontmatter. */
  body: string;
  /** The summary, problem statement or root cause: a paragraph or so of Markdown. */
  summary: string;
  /** A plan's tasks or an investigation's steps. Lines count from 1, in `text`. */
  tasks: { name: string; line: number }[];
  /** The files to change, or those affected. */
  files: string[];
  validation: ValidationLevel[];
  /** A review's verdict, in lower case: usually `approve`, `request-changes` or `block`. */
  recommendation: string | null;
  /** Whether a report states that the work could not be finished. */
  blocked: boolean;
}

const KIND_PREFIX = /^(?:feature|plan|investigation|implementation (?:plan|report)|(?:pr )?review|prd)\s*:\s*/i;
const SUMMARY_HEADINGS = [
  /^(?:executive )?summary\b/i,
  /^problem\b/i,
  /^outcome$/i,
  /^root cause\b/i,
  /^(?:ready to merge|needs fixes|review incomplete)$/i,
  /^(?:overview|goal|findings)/i,
];
const SUMMARY_LENGTH = 1200;
const FILES_HEADING =
  /^(?:affected files|files?(?: to)? (?:changed?|modify|modified|created?|update|affected|reviewed)\b|files$)/i;

export function parseArtifact(path: string, source: string): Artifact {
  const text = source.replace(/^\uFEFF/, '').replace(/\r\n?/g, '\n');
  const { data, body, bodyLine } = readFrontmatter(text);
  const ref = createArtifactRef(path);
  const document = readSections(body);
  const sections = flattenSections(document);
  const hasTasks = ref.kind === 'plan' || ref.kind === 'investigation';
  const heading = sections.find((section) => section.depth === 1)?.title.replace(KIND_PREFIX, '');
  return {
    ...ref,
    title: toSingleLine(heading || toText(data.title) || getArtifactSlug(path)),
    text,
    body,
    summary: readSummary(sections, body.split('\n')),
    tasks: hasTasks ? readTasks(sections, bodyLine) : [],
    files: readFiles(sections),
    validation: hasTasks ? readValidation(document) : [],
    recommendation:
      ref.kind === 'review'
        ? readRecommendation(toText(data.recommendation) || parseCommentVerdict(body), sections)
        : null,
    blocked: ref.kind === 'report' && /^[*_ -]*status[*_:` ]+blocked\b/im.test(body),
  };
}

function toText(value: unknown): string {
  return typeof value === 'string' ? value : '';
}

function readSummary(sections: Section[], lines: string[]): string {
  const subsections = sections.filter((section) => section.depth > 1);
  const named = SUMMARY_HEADINGS.flatMap((heading) => subsections.filter(({ title }) => heading.test(title)));
  const opening = sections.filter((section) => section.depth <= 1);
  return [...named, ...opening].map((section) => extractOpeningProse(section, lines)).find(Boolean) ?? '';
}

/** As many of a section's paragraphs and lists as fit. */
function extractOpeningProse(section: Section, lines: string[]): string {
  let prose = '';
  for (const { type, level, map } of section.tokens) {
    if (level > 0 || !map || !/^(?:paragraph|heading|blockquote|\w+_list)_open$/.test(type)) continue;
    const end = type === 'heading_open' ? map[1] - 1 : map[1];
    const block = lines.slice(map[0], end).join('\n').trim();
    if (prose.length + block.length > SUMMARY_LENGTH) return prose || toSingleLine(block, SUMMARY_LENGTH);
    prose = `${prose}\n\n${block}`.trim();
  }
  return prose;
}

/** `Task 3: …`, perhaps after a marker such as `[x]`. Where there are none, `Step 3: …`, or `3. …` under Implementation. */
function readTasks(sections: Section[], firstLine: number): Artifact['tasks'] {
  const findTasksByHeading = (candidates: Section[], label: RegExp): Artifact['tasks'] =>
    candidates
      .filter(({ title }) => label.test(title))
      .map(({ title, line }) => ({ name: title.replace(label, '') || title, line: line + firstLine }));
  const buildLabelPattern = (word: string): RegExp =>
    new RegExp(`^(?:\\[\\w* ?\\]\\s*)?${word} \\d[\\w.]*\\s*[:–—-]?\\s*`, 'i');
  const outcomes = sections.find(({ title }) => /^implementation$/i.test(title))?.children ?? [];
  const forms = [
    findTasksByHeading(sections, buildLabelPattern('Task')),
    findTasksByHeading(sections, buildLabelPattern('Step')),
    findTasksByHeading(outcomes, /^\d+[.)]\s+/),
  ];
  return forms.find((tasks) => tasks.length > 0) ?? [];
}

function readFiles(sections: Section[]): string[] {
  const listed = sections.filter(({ title }) => FILES_HEADING.test(title)).flatMap(flattenSections);
  const blocks = [...listed.map(({ tokens }) => tokens), ...sections.map(({ tokens }) => findTaskFileList(tokens))];
  return [...new Set(blocks.flatMap(findFileCells).flatMap(extractFileNames))];
}

/** Finds the list under a task's bold "Files and integration points". */
function findTaskFileList(tokens: Token[]): Token[] {
  const label = tokens.findIndex(({ content }) => /^\*\*files and integration points:?\*\*:?$/i.test(content));
  const after = label < 0 ? [] : tokens.slice(label + 2);
  return after.slice(0, after.findIndex(({ level, nesting }) => level === 0 && nesting < 0) + 1);
}

/** The cells of each table's file column, and the first line of each outer list item. */
function findFileCells(tokens: Token[]): Token[] {
  const cells: Token[] = [];
  let [column, fileColumn] = [0, -1];
  tokens.forEach((token, index) => {
    const inline = tokens[index + (token.type === 'list_item_open' ? 2 : 1)];
    if (token.type === 'table_open') fileColumn = -1;
    if (token.type === 'tr_open') column = 0;
    if (token.type === 'th_close' || token.type === 'td_close') column++;
    if (!inline) return;
    if (token.type === 'th_open' && fileColumn < 0 && /file|path/i.test(inline.content)) fileColumn = column;
    if (token.type === 'td_open' && column === Math.max(fileColumn, 0)) cells.push(inline);
    if (token.type === 'list_item_open' && token.level === 1) cells.push(inline);
  });
  return cells;
}

/** Extracts the names in backticks before any annotation, or else a first word that looks like a path. */
function extractFileNames(cell: Token): string[] {
  const quoted = /`[^`]+`(?:(?:,|,? and) `[^`]+`)*/.exec(cell.content)?.[0].match(/`[^`]+`/g);
  const bare = (toPlainText(cell).split(/\s/, 1)[0] ?? '').replace(/[:,.]$/, '');
  const isPath = /[./]\w/.test(bare) && !/^n\/a$/i.test(bare);
  const names = isPath && !cell.content.includes(`\`${bare}`) ? [bare] : quoted?.map((name) => name.slice(1, -1));
  return (names ?? []).map((name) => name.replace(/:\d[\d,-]*$/, '').replace(/^\.\//, ''));
}

/** Parses the `verdict` of a leading HTML comment, mapped to the vocabulary of older reviews. */
function parseCommentVerdict(body: string): string {
  const comment = /^\s*<!--([^]*?)-->/.exec(body)?.[1] ?? '';
  const verdict = /^\s*verdict:(.+)/im.exec(comment)?.[1] ?? '';
  return verdict.replace(/ready to merge/i, 'approve').replace(/needs fixes/i, 'request-changes');
}

function readRecommendation(declared: string, sections: Section[]): string | null {
  const stated = sections.flatMap(({ title, tokens }) => {
    const lines = [title, ...tokens.flatMap((token) => toPlainText(token).split('\n'))].filter(Boolean);
    if (/^(?:recommendation|decision|verdict)$/i.test(title)) return lines.slice(1, 2);
    return lines.flatMap((line) => /^(?:recommendation|decision|verdict)\s*:(.+)/i.exec(line)?.[1] ?? []);
  });
  const verdict = (declared || stated[0] || '').trim().toLowerCase();
  const standardVerdict = /^\W*(approve|request[ _-]changes|block)/.exec(verdict)?.[1];
  return standardVerdict?.replace(/[ _]/, '-') ?? (toSingleLine(verdict, 80) || null);
}
