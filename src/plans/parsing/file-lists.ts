import { unquote } from './yaml';

const PLACEHOLDER = /^(none|n\/a|na|tbd|null|nothing|no|various|[-–—~.]+)$/i;

/** `src/{a,b}.ts` */
function expandBraces(item: string): string[] {
  const [, before = '', choices, after = ''] = /^([^{}]*)\{([^{}]*,[^{}]*)\}([^{}]*)$/.exec(item) ?? [];
  return choices ? choices.split(',').map((choice) => before + choice.trim() + after) : [item];
}

function extractItemPaths(item: string): string[] {
  const text = item
    .trim()
    .replace(/^([-*+]|\d+\.) +/, '')
    .replace(/^[A-Z][a-z]+: +/, '');
  const quoted = [...text.matchAll(/`([^`]+)`/g)].map((match) => match[1] ?? '');
  if (quoted.length) return text.startsWith('`') ? quoted.slice(0, 1) : quoted.filter((word) => /[./]/.test(word));
  const path = unquote(text.split(/ (?:\(|[-–—#] |-- )|: /, 1)[0] ?? '');
  if (!path.includes(' ')) return /^\(.*\)$/.test(path) ? [] : [path];
  const words = path.split(/ +/);
  if (words.every((word) => /\.\w+$/.test(word))) return words;
  if (/\.\w+$/.test(words[0] ?? '')) return words.filter((word, index) => !index || /\/.*\.\w+$/.test(word));
  // A path may contain spaces; a file extension at the end distinguishes it from a sentence.
  return /\.\w+$/.test(path) && !/^(no|none|see|all|any) |^\(/i.test(path) ? [path] : [];
}

export function normalizePath(file: string): string {
  return file.replaceAll('\\', '/').replace(/^(\.\/)+/, '');
}

/** Parses a comma- or newline-separated list of paths, dropping bullets, backticks and annotations. */
export function parseFileList(text: string): string[] {
  const items = text.match(/(?:\([^()\n]{0,200}\)|\{[^{}\n]{0,200}\}|[^,\n]){1,1000}/g) ?? [];
  const paths = items
    .flatMap(extractItemPaths)
    .flatMap(expandBraces)
    .map((file) => normalizePath(file).replace(/:\d+(-\d+)?$/, ''));
  return [...new Set(paths.filter((file) => file && !PLACEHOLDER.test(file)))];
}
