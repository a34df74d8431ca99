import { toSingleLine } from '../util/format';

function buildBacktickDelimiter(text: string, minLength: number): string {
  const maxRunLength = (text.match(/`+/g) ?? []).reduce((max, run) => Math.max(max, run.length), 0);
  return '`'.repeat(Math.max(minLength, maxRunLength + 1));
}

/** Wraps `text` in a fence that is longer than any backtick run inside it. */
export function formatCodeBlock(text: string, language = ''): string {
  const fence = buildBacktickDelimiter(text, 3);
  return `${fence}${language}\n${text}\n${fence}`;
}

export function formatInlineCode(text: string): string {
  const delimiter = buildBacktickDelimiter(text, 1);
  return delimiter.length > 1 ? `${delimiter} ${text} ${delimiter}` : delimiter + text + delimiter;
}

export function formatBulletList(items: readonly string[], emptyText = ''): string {
  return items.map((item) => `- ${item.replaceAll('\n', '\n  ')}`).join('\n') || emptyText;
}

export function formatTableRow(cells: (string | number)[]): string {
  return `| ${cells.map((cell) => toSingleLine(String(cell)).replaceAll('|', '\\|')).join(' | ')} |`;
}

/** Escapes untrusted text as one line for GitHub, so that it cannot become markup, mention a user or close an issue. */
export function escapeForGitHub(text: string, limit = 2000): string {
  return toSingleLine(text, limit)
    .replace(/[\\`*_[\]<>&|~$]/g, '\\$&')
    .replace(/[@#](?=\w)|\bGH-(?=\d)|\/issues\/(?=\d)/gi, '$&&#8203;');
}
