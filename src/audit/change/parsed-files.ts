// The files of a change, each with its role and its syntax trees.
import type { FileChange } from '../../checks/types';
import { detectLanguage, type Language, rust, shell } from '../syntax/languages';
import { loadGrammars, parse } from '../syntax/parse';
import { type Node, unquoteString } from '../syntax/tree';
import { toCompactCode } from '../syntax/values';
import { type FileRole, getFileRole } from './file-roles';
import { excludeItems } from './tokens';

/** Longer source is generated, and would take seconds to parse. */
const MAX_SOURCE_LENGTH = 300_000;

export interface ParsedFile extends FileChange {
  role: FileRole;
  language?: Language;
  /** Absent if the file does not exist on that side, or is not parsed. */
  old?: Node;
  now?: Node;
}

export const isOpaque = (text: string | null): boolean => text?.startsWith('\0') ?? false;

function normalizeText(text: string | null): string | null {
  return text && text.replace(/^\uFEFF/, '').replace(/\r\n?/g, '\n');
}

/** `isCheck` selects scripts that count as tests regardless of their paths. */
export async function parseFiles(
  changes: FileChange[],
  isCheck?: (file: FileChange) => boolean,
): Promise<ParsedFile[]> {
  const files = changes.map((change): ParsedFile => {
    const file = { path: change.path, before: normalizeText(change.before), after: normalizeText(change.after) };
    const isScript = isCheck?.(file) ?? false;
    const role = isScript ? 'test' : getFileRole(file.path);
    const language = detectLanguage(file.path) ?? (isScript ? shell : undefined);
    const sides = [file.before, file.after];
    const isCode =
      role === 'test' || (role === 'source' && sides.every((text) => (text?.length ?? 0) < MAX_SOURCE_LENGTH));
    return {
      ...file,
      role,
      language: isCode && !sides.some(isOpaque) ? language : undefined,
    };
  });
  await loadGrammars(files.map(({ language }) => language));
  return files
    .filter(({ role, before, after }) => role !== 'foreign' && before !== after)
    .map((file) => {
      const parseText = (text: string | null): Node | undefined =>
        file.language && text !== null ? parse(text, file.language) : undefined;
      return { ...file, old: parseText(file.before), now: parseText(file.after) };
    });
}

/** Rust keeps tests in the same file as the code under test. Returns those items, with their attributes. */
export function listInlineTests(root: Node | undefined): Node[] {
  let isTest = false;
  return (root?.children ?? []).filter((item) => {
    const isTestItem = (isTest ||= item.role === 'mark' && /^#\[(cfg\((all\()?|\w+::)?test\b/.test(item.code));
    isTest &&= item.role === 'mark';
    return isTestItem;
  });
}

/** The top-level statements of a source file, excluding its inline tests. */
export function listProductionNodes(root: Node | undefined): Node[] {
  const tests = new Set(listInlineTests(root));
  return root?.children.filter((item) => !tests.has(item)) ?? [];
}

/** Returns equal strings for two pieces of code that differ only in comments and layout. */
export function normalizeCode(nodes: Node[]): string {
  const parts = nodes.flatMap((node) => node.findAll('string', 'block'));
  const detail = parts.map((part) => (part.role === 'string' ? unquoteString(part.text) : part.children.length));
  return [...nodes.map(({ code }) => toCompactCode(code)), ...detail].join('\n');
}

/** Returns a predicate: whether a file was deleted, and one of the added `files` has the same content. */
export function createMoveDetector(files: FileChange[]): (file: FileChange) => boolean {
  const addedContents = new Set(files.filter(({ before }) => before === null).map(({ after }) => after));
  return ({ before, after }) => after === null && addedContents.has(before);
}

export const mayContainTests = ({ role, language }: ParsedFile): boolean =>
  language !== undefined && (role === 'test' || language === rust);

/** Whether a production file changed in more than comments and layout. */
export function hasProductionChange(file: ParsedFile): boolean {
  if (file.role !== 'source' && file.role !== 'other') return false;
  return (
    !file.language || normalizeCode(listProductionNodes(file.old)) !== normalizeCode(listProductionNodes(file.now))
  );
}

/** Tests, their support files and fixtures, and a Rust file in which only inline tests changed. */
export const isTestSide = (file: ParsedFile): boolean =>
  file.role === 'test' || file.role === 'fixture' || (file.path.endsWith('.rs') && !hasProductionChange(file));

/** Of the nodes that `pick` finds in a file, those that the change added. */
export function findNewNodes({ old, now }: ParsedFile, pick: (root: Node) => Node[]): Node[] {
  const nodes = now ? pick(now) : [];
  return nodes.length && old ? excludeItems(nodes, pick(old), ({ text }) => toCompactCode(text)) : nodes;
}
