import { parseDocument } from 'yaml';
import { getErrorMessage, tryOrNull } from '../../util/errors';
import { toSingleLine } from '../../util/format';

export const KEY_LINE = /^([A-Za-z_][\w-]*) ?:/;

const MAX_LINE_LENGTH = 4000;

export class YamlParseError extends Error {
  constructor(
    message: string,
    readonly lineIndex: number,
  ) {
    super(toSingleLine(message, 80));
  }
}

export function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

/**
 * Every scalar stays a string, so that `01` is not 1. Aliases are rejected: they can be circular or expand
 * exponentially.
 */
export function parseYaml(source: string): unknown {
  // The parser creates an Error for each problem, which takes seconds on a long invalid line.
  const longLine = source.split('\n').findIndex((line) => line.length > MAX_LINE_LENGTH);
  if (longLine >= 0) throw new YamlParseError(`a line has over ${MAX_LINE_LENGTH} characters`, longLine);
  if (/[[{]{50}/.test(source)) throw new YamlParseError('it is nested too deeply', 0);
  const document = parseDocument(source, { schema: 'failsafe', prettyErrors: false, logLevel: 'silent' });
  const [error] = document.errors;
  if (error) throw new YamlParseError(error.message, source.slice(0, error.pos[0]).split('\n').length - 1);
  try {
    return document.toJS({ maxAliasCount: 0 });
  } catch (cause) {
    const aliasLine = source.split('\n').findIndex((line) => /[\s[]\*/.test(line));
    throw new YamlParseError(getErrorMessage(cause), Math.max(0, aliasLine));
  }
}

function tryParseYaml(source: string): Record<string, unknown> | null {
  const value = tryOrNull(() => parseYaml(source));
  return isRecord(value) ? value : null;
}

export function unquote(text: string): string {
  return text.trim().replace(/^(["'])(.*)\1$/, '$2');
}

/** Returns the probable intended value of text that is invalid YAML. */
function parseLenientValue(value: string): string | string[] {
  const items = /^\[(.*)\]$/.exec(value)?.[1] ?? (/^"[^"]*"(, ?"[^"]*")+$/.test(value) ? value : null);
  if (items !== null) return (items.match(/ ?(?:"[^"]*"|[^,]+)/g) ?? []).map(unquote).filter(Boolean);
  return /^"[^"]*"$/.test(value) ? unquote(value) : value;
}

/** Quotes the values that are invalid YAML, and drops duplicate keys within a list item. */
function repairYaml(lines: string[]): string {
  let keysOfItem = new Set<string>();
  const repaired = lines.map((line) => {
    const [prefix = '', dash, key] = /^\s*(- +)?([A-Za-z_][\w-]*:(?: +|$))?/.exec(line) ?? [];
    if (dash) keysOfItem = new Set();
    if (key && keysOfItem.has(prefix.replace('-', ' '))) return '';
    if (key && (dash || keysOfItem.size)) keysOfItem.add(prefix.replace('-', ' '));
    const value = line.slice(prefix.length).trim();
    const isValid = !(dash ?? key) || value === '[' || tryParseYaml(`value: ${value}`);
    return isValid ? line : prefix + JSON.stringify(parseLenientValue(value));
  });
  return repaired.join('\n');
}

/** The last resort for a key: its list items, or its text. */
function readRawValue([first = '', ...rest]: string[]): string | string[] {
  const items = rest.map((line) => line.trim()).filter((line) => line.startsWith('- '));
  if (items.length) return items.map((item) => unquote(item.slice(2)));
  return parseLenientValue([first.replace(KEY_LINE, ''), ...rest].map((line) => line.trim()).join(''));
}

/** Reads invalid YAML one top-level key at a time, so that an error under one key does not affect the others. */
export function readKeyByKey(lines: string[]): Record<string, unknown> {
  const blocks = new Map<string, string[]>();
  let block: string[] = [];
  for (const line of lines) {
    const key = KEY_LINE.exec(line)?.[1];
    if (key) blocks.set(key, (block = [line.replace(KEY_LINE, `${key}: `)]));
    else if (/^[\s\]-]/.test(line) && !line.trimStart().startsWith('</')) {
      block.push(line.replace(/^\t+/, (tabs) => '  '.repeat(tabs.length)));
    }
  }
  return Object.fromEntries(
    [...blocks].map(([key, blockLines]) => [
      key,
      (tryParseYaml(blockLines.join('\n')) ?? tryParseYaml(repairYaml(blockLines)))?.[key] ?? readRawValue(blockLines),
    ]),
  );
}

/** Converts a parsed value to text. YAML parses `- D-1: on` as a map, although its author wrote a sentence. */
export function toYamlText(value: unknown): string {
  if (typeof value === 'string') return value.trim();
  if (Array.isArray(value)) return value.map(toYamlText).join(', ');
  if (!isRecord(value)) return '';
  return Object.entries(value)
    .map(([key, child]) => `${key}: ${toYamlText(child)}`)
    .join(', ');
}

/** A list's items, or a lone scalar as a list of one. */
export function toYamlTextList(value: unknown): string[] {
  return (Array.isArray(value) ? value : [value]).map(toYamlText).filter(Boolean);
}
