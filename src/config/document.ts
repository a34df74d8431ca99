// Parses the config file as YAML, before schema validation.
import fs from 'node:fs';
import path from 'node:path';
import { type Document, isMap, isNode, isScalar, isSeq, parseDocument, visit } from 'yaml';
import { getErrorMessage, RalphError } from '../util/errors';
import { CONFIG_FILE } from './schema';

const REMEDIATIONS: Record<string, string> = {
  MULTIPLE_DOCS: 'Remove the "---" line.',
  BAD_DQ_ESCAPE: 'Put a value with backslashes in single quotes.',
};
const DEFAULT_REMEDIATION = 'Check the indentation, and put a value with special characters in quotes.';

export function resolveConfigPath(projectRoot: string): string {
  const file = path.resolve(projectRoot, CONFIG_FILE);
  const misnamed = file.replace(/yaml$/, 'yml');
  if (!fs.existsSync(file) && fs.existsSync(misnamed)) {
    throw new RalphError('config', `${path.basename(misnamed)} is not read. Rename it to ${CONFIG_FILE}.`);
  }
  return file;
}

export const MAX_ERRORS_SHOWN = 20;
const MAX_CONFIG_LENGTH = 2 * 2 ** 20;

/** Builds one error that lists the first of `totalCount` problems, one per line, in file order. */
export function createConfigError(
  text: string,
  problems: { offset: number; message: string }[],
  totalCount = problems.length,
): RalphError {
  const shown = problems.toSorted((a, b) => a.offset - b.offset).slice(0, MAX_ERRORS_SHOWN);
  const lines = shown.map(
    ({ offset, message }) => `${CONFIG_FILE}:${text.slice(0, offset).split('\n').length}: ${message}`,
  );
  const overflowLines =
    totalCount > shown.length ? [`${CONFIG_FILE}: and ${totalCount - shown.length} more errors.`] : [];
  return new RalphError('config', [...new Set(lines), ...overflowLines].join('\n'));
}

/** Copy-paste and typing errors for which the YAML parser gives a misleading message, often on another line. */
const COMMON_SYNTAX_ERRORS: [RegExp, string][] = [
  [/^ *\t\s*[^\s#]/m, 'this line is indented with a tab. Indent with spaces.'],
  [/^ *(?:\w+:|-)?\u00a0/m, 'this line has a no-break space. Type a plain space in its place.'],
  [/^```/m, 'this is a Markdown fence. Remove it, and the one that closes it.'],
];

function findCommonSyntaxErrors(text: string): { offset: number; message: string }[] {
  return COMMON_SYNTAX_ERRORS.map(([pattern, message]) => ({ offset: text.search(pattern), message })).filter(
    ({ offset }) => offset >= 0,
  );
}

export function parseConfig(text: string): Document {
  if (text.includes('\0'))
    throw createConfigError(text, [{ offset: 0, message: 'this is not text. Save it as UTF-8.' }]);
  if (text.length > MAX_CONFIG_LENGTH)
    throw createConfigError(text, [
      { offset: 0, message: 'this file is over the limit of 2 MB. Keep only settings in it.' },
    ]);
  // `uniqueKeys` is off because the parser's duplicate key check is quadratic.
  const document = parseDocument(text, { prettyErrors: false, merge: true, uniqueKeys: false, logLevel: 'error' });
  const problems: { offset: number; message: string }[] = [];
  visit(document, {
    Map(_, { items }) {
      const seenKeys = new Set<unknown>();
      for (const { value, range } of items.map(({ key }) => key).filter(isScalar)) {
        const message = 'this is not valid YAML (Map keys must be unique). Keep one of the two.';
        if (seenKeys.has(value)) problems.push({ offset: range?.[0] ?? 0, message });
        seenKeys.add(value);
      }
    },
    // YAML parses the "!" of `- ! grep TODO` as a tag and drops it, which would invert the check.
    Scalar(_, { tag, range }) {
      if (tag?.startsWith('!'))
        problems.push({ offset: range?.[0] ?? 0, message: 'YAML drops a leading "!". Put the value in quotes.' });
    },
  });
  const end = text.trimEnd().length;
  const errors = document.errors.map(({ pos, code, message }) => ({
    offset: Math.min(pos[0], end),
    message: `this is not valid YAML (${message.split(';')[0]}). ${REMEDIATIONS[code] ?? DEFAULT_REMEDIATION}`,
  }));
  if (errors.length && findCommonSyntaxErrors(text).length) throw createConfigError(text, findCommonSyntaxErrors(text));
  if (errors.length || problems.length) throw createConfigError(text, [...errors, ...problems]);
  return document;
}

export function toConfigValue(document: Document, text: string): unknown {
  try {
    return document.toJS();
  } catch (error) {
    const offset = Math.max(0, text.search(/(?<=[-:[,] *)\*/));
    throw createConfigError(text, [
      { offset, message: `this is not valid YAML (${getErrorMessage(error)}). ${DEFAULT_REMEDIATION}` },
    ]);
  }
}

/** Returns the offset of the key or item at `keys`, or else of its nearest ancestor. */
export function getKeyOffset(document: Document, keys: PropertyKey[]): number {
  if (!keys.length) return document.contents?.range?.[0] ?? 0;
  const parent = document.getIn(keys.slice(0, -1), true);
  const last = keys.at(-1);
  const node = isMap(parent)
    ? parent.items.find(({ key }) => isScalar(key) && String(key.value) === last)?.key
    : isSeq(parent) && parent.items[Number(last)];
  return isNode(node) && node.range ? node.range[0] : getKeyOffset(document, keys.slice(0, -1));
}
