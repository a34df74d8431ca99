// Parses a settings file of any format into a flat list of entries.
import { XMLParser } from 'fast-xml-parser';
import { parse as parseIni } from 'ini';
import { parse as parseJsonc } from 'jsonc-parser';
import { parseDocument } from 'yaml';
import { parseToml } from '../../util/toml';
import { javascript, type Language } from '../syntax/languages';
import { parse } from '../syntax/parse';
import { type Node, unquoteString } from '../syntax/tree';

/** Each item of a list is an entry under the list's key. */
export interface Entry {
  /** The dotted path from the root: `compilerOptions.strict`. */
  key: string;
  value: string;
}

const SCRIPT = /\.[cm]?[jt]s$/;
const JSONC_FILE = /\.jsonc?$|(^|\/)\.(eslint|stylelint|c8|nyc|mocha)rc$/;
const INI_FILE = /(^|\/)\.(npmrc|editorconfig)$/;
const CARGO_LINT_FIELD = /^((?:workspace\.)?lints\.[^.]+\.[^.]+)\.(level|priority)$/;

/** The language that a settings file is parsed as, if it needs a grammar. */
export const getSettingsLanguage = (path: string): Language | undefined => (SCRIPT.test(path) ? javascript : undefined);

function flattenData(data: unknown, key = ''): Entry[] {
  if (typeof data === 'bigint') return [{ key, value: String(data) }];
  if (typeof data !== 'object') return [{ key, value: typeof data === 'string' ? data : JSON.stringify(data ?? '') }];
  if (Array.isArray(data)) return data.flatMap((item) => flattenData(item, key));
  return Object.entries(data ?? {}).flatMap(([name, value]) => flattenData(value, key ? `${key}.${name}` : name));
}

function parseScriptEntries(content: string): Entry[] {
  const getKey = (pair: Node): string => unquoteString(pair.children[0]?.text ?? '');
  const flattenValues = (node: Node): Node[] => (node.role === 'list' ? node.children.flatMap(flattenValues) : [node]);
  const root = parse(content, javascript);
  return root.findAll('pair').flatMap((pair) => {
    const key = pair
      .getAncestry()
      .filter(({ role }) => role === 'pair')
      .map(getKey)
      .reverse()
      .join('.');
    const values = flattenValues(pair.children.at(-1)!).filter(
      ({ type }) => type !== 'object' && type !== 'spread_element',
    );
    return values.map(({ text }) => ({ key, value: unquoteString(text) }));
  });
}

/** Backslashes stay escaped, as in a script's entries, so that a pattern compares equal in both formats. */
function listJsoncEntries(content: string): Entry[] {
  const entries = flattenData(parseJsonc(content, [], { allowTrailingComma: true }) ?? null);
  return entries.map(({ key, value }) => ({ key, value: value.replaceAll('\\', '\\\\') }));
}

/** Cargo's `lint = { level = "deny", priority = 1 }` gives the same entry as `lint = "deny"`. */
function listTomlEntries(content: string): Entry[] {
  return flattenData(parseToml(content)).flatMap(({ key, value }) => {
    const [, lintKey = key, field] = CARGO_LINT_FIELD.exec(key) ?? [];
    return field === 'priority' ? [] : { key: lintKey, value };
  });
}

/** The dialect of Python's configparser. The `ini` package reads neither its `key: value` nor its continuation lines. */
function parseSectionEntries(content: string): Entry[] {
  let section = '';
  const lines = content
    .replace(/(?<!\S)[#;].*/g, '')
    .matchAll(/^\[+([^\]\n]*)\]+[ \t]*$|^([^\s=:[][^=:\n]*)[=:](.*(?:\n+[ \t\]].*)*)/gm);
  return [...lines].flatMap(([, header, name, text]) => {
    section = header ?? section;
    const values = text?.match(/"(?:\\.|[^"\n])*"|'[^'\n]*'|[^\s,[\]{}]+/g) ?? [];
    return values.map((value) => ({
      key: `${section}.${unquoteString(name!.trim())}`.replace(/^\./, ''),
      value: unquoteString(value),
    }));
  });
}

/** A file that does not parse has no entries: it fails its checks by itself. */
export function parseStructuredData(path: string, content: string): unknown {
  try {
    if (/\.ya?ml$/.test(path)) return parseDocument(content, { merge: true }).toJS();
    return new XMLParser({ ignoreAttributes: false, attributeNamePrefix: '', processEntities: false }).parse(content);
  } catch {
    return null;
  }
}

export function parseSettingsEntries(path: string, content: string | null): Entry[] {
  if (!content) return [];
  if (SCRIPT.test(path)) return parseScriptEntries(content);
  if (JSONC_FILE.test(path)) return listJsoncEntries(content);
  if (path.endsWith('.toml')) return listTomlEntries(content);
  if (INI_FILE.test(path)) return flattenData(parseIni(content));
  if (/\.(ya?ml|xml|csproj|props|runsettings)$/.test(path)) return flattenData(parseStructuredData(path, content));
  if (!path.endsWith('ignore')) return parseSectionEntries(content);
  return (content.match(/^[^#!\s].*/gm) ?? []).map((value) => ({ key: 'ignore', value: value.trim() }));
}

/**
 * Returns a function that finds the line that a finding about a setting points to: the first changed line that contains
 * one of `words`, or else the first changed line. A file may have a finding for each line, so it is compared only once.
 */
export function createChangedLineFinder(before: string | null, after: string | null): (words?: string[]) => number {
  const [oldLines, newLines] = [before?.split('\n') ?? [], after?.split('\n') ?? []];
  const oldLineSet = new Set(oldLines);
  const lineByEndOffset = new Map<number, number>();
  let changedText = '';
  for (const [index, line] of newLines.entries()) {
    if (!line || oldLineSet.has(line)) continue;
    changedText += `${line}\0`;
    lineByEndOffset.set(changedText.length - 1, index + 1);
  }
  const firstRemovedLine = oldLines.findIndex((line, index) => line !== newLines[index]) + 1 || 1;
  return (words = []) => {
    const offsets = words.map((word) => changedText.indexOf(word)).filter((offset) => offset >= 0);
    const firstOffset = offsets.reduce((min, offset) => Math.min(min, offset), offsets[0] ?? 0);
    return lineByEndOffset.get(changedText.indexOf('\0', firstOffset)) ?? firstRemovedLine;
  };
}

export const findChangedLine = (before: string | null, after: string | null): number =>
  createChangedLineFinder(before, after)();
