import matter from 'gray-matter';
import { MAX_FRONTMATTER_LENGTH, MAX_FRONTMATTER_LINES } from '../model/limits';
import type { Problem } from '../model/types';
import { isRecord, KEY_LINE, parseYaml, readKeyByKey, YamlParseError } from './yaml';

interface Frontmatter {
  /** Every scalar is a string. */
  data: Record<string, unknown>;
  body: string;
  /** The one-based line number on which `body` starts. */
  bodyLine: number;
  problems: Problem[];
}

const BODY_TAG = /^<(objective|execution_context|context|tasks?|feature|verification)[\s>]/i;
const isClosingDelimiter = (line: string): boolean => line.trimEnd() === '---';

/** A `#` line is a YAML comment, unless it follows a blank line and no key follows it. */
function isHeading(lines: string[], index: number): boolean {
  if (!/^#{1,6} /.test(lines[index] ?? '') || lines[index - 1]?.trim()) return false;
  const next = lines.slice(index + 1, index + 50).find((line) => line.trim() && !line.startsWith('#')) ?? '';
  return !isClosingDelimiter(next) && !/^(\s|[a-z_-]+:)/.test(next);
}

/** Finds where the frontmatter ends: at `---`, or else where the body begins. */
function findFrontmatterEnd(lines: string[], first: number): { end: number; closed: boolean } {
  let proseStart: number | undefined;
  for (let index = first; index < lines.length; index++) {
    const line = lines[index] ?? '';
    if (isClosingDelimiter(line)) return { end: index, closed: true };
    if (BODY_TAG.test(line) || isHeading(lines, index)) return { end: proseStart ?? index, closed: false };
    if (!KEY_LINE.test(line) && !/^($|[\s#\]-]|<\/)/.test(line)) proseStart ??= index;
  }
  return { end: proseStart ?? lines.length, closed: false };
}

/** Text pasted from a web page has no-break spaces for its indentation, or for all its spaces. */
function normalizeSpaces(line: string): string {
  if (!line.includes('\u00a0')) return line;
  return line.replace(line.trim().includes(' ') ? /^\s*(- *|[\w-]+:)?\s*/ : /\u00a0+/g, (spaces) =>
    spaces.replaceAll('\u00a0', ' '),
  );
}

function rejectJavaScript(): never {
  throw new YamlParseError('code is never evaluated', 0);
}

function readKeys(lines: string[], firstLine: number): Pick<Frontmatter, 'data' | 'problems'> {
  const yaml = lines.join('\n');
  if (lines.length > MAX_FRONTMATTER_LINES || yaml.length > MAX_FRONTMATTER_LENGTH) {
    const limit = `${MAX_FRONTMATTER_LINES} lines or ${MAX_FRONTMATTER_LENGTH / 1024} KB`;
    const message = `The frontmatter is over the limit of ${limit}. Move its text into the body.`;
    return { data: {}, problems: [{ line: firstLine, severity: 'error', message }] };
  }
  try {
    const engines = { yaml: (source: string) => parseYaml(source.slice(1)) as object, javascript: rejectJavaScript };
    const data: unknown = matter(`---\n${yaml}\n---\n`, { engines }).data ?? {};
    if (!isRecord(data)) throw new YamlParseError('it holds no keys', 0);
    return { data, problems: [] };
  } catch (error) {
    const yamlError = error instanceof YamlParseError ? error : new YamlParseError('it cannot be parsed', 0);
    const message = `The frontmatter is not valid YAML (${yamlError.message}), so its keys were read one by one. Correct this line; quoting the value usually does it.`;
    const line = firstLine + Math.min(yamlError.lineIndex, lines.length - 1);
    return { data: readKeyByKey(lines), problems: [{ line, severity: 'warning', message }] };
  }
}

/** Finds the frontmatter's bounds in `lines`, without parsing it. */
export function locateFrontmatter(
  lines: string[],
): { first: number; end: number; closed: boolean; language: string } | null {
  const start = lines.findIndex((line) => line.trim());
  const opener = /^--- ?([a-z]*)$/i.exec(lines[start]?.trimEnd() ?? '');
  return opener && { first: start + 1, ...findFrontmatterEnd(lines, start + 1), language: opener[1] ?? '' };
}

/** Never throws and never evaluates code. Invalid YAML is parsed key by key, with a warning. */
export function readFrontmatter(text: string): Frontmatter {
  const lines = text
    .replace(/^\uFEFF/, '')
    .split(/\r?\n/)
    .map(normalizeSpaces);
  const bounds = locateFrontmatter(lines);
  if (!bounds) return { data: {}, body: lines.join('\n'), bodyLine: 1, problems: [] };

  const { data, problems } = readKeys(lines.slice(bounds.first, bounds.end), bounds.first + 1);
  const addWarning = (message: string): number =>
    problems.unshift({ line: bounds.first, severity: 'warning', message });
  if (!bounds.closed) addWarning(`The frontmatter is never closed. Add a "---" line after line ${bounds.end}.`);
  if (!/^(ya?ml)?$/i.test(bounds.language))
    addWarning('Frontmatter is only ever read as YAML. Start it with a plain "---".');
  const bodyStart = bounds.closed ? bounds.end + 1 : bounds.end;
  return { data, body: lines.slice(bodyStart).join('\n'), bodyLine: bodyStart + 1, problems };
}
