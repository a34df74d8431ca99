import { toSingleLine } from '../util/format';

/** Ordered from most to least informative. */
const ERROR_LINE_PATTERNS = [
  /\b\w*(Error|Exception)\b(?: \[\w+\])?: \S|\berror(\[\w+\]| TS\d+)?: (?!\|-?$)\S|^E {2,}\S|panicked at/,
  /^\s*(not ok\b|FAIL|--- FAIL|[✖✗×●])/,
  /\b(error|fail(ed|ure)?|cannot|not found|no such|unknown|unrecognized|invalid|expected)\b/i,
];

/** How far below an error line its values may be. Node.js prints them after the stack trace. */
const MAX_VALUE_DISTANCE = 30;
const MAX_VALUE_LINE_COUNT = 4;
/** The legend of a diff, in Node.js, Mocha, Jest and Vitest. */
const DIFF_LEGEND = /^[+-] (actual|expected|received)\b( [+-] (actual|expected)| +[+-] \d+)?$/i;
const DIFF_LINE = /^[+-] *[^\s+-]/;
/** A labelled value, as most runners print it, or the message of a Go test. */
const VALUE_LINE = /^(expected|actual|received|got|want|but was|left|right)( [a-z]+)? *: +\S|^\w+_test\.go:\d+: \S/i;

/** Lists the lines that show an assertion's expected and actual values. `lines` are trimmed. */
function listValueLines(lines: string[]): string[] {
  const start = lines.findIndex((line) => DIFF_LEGEND.test(line) || VALUE_LINE.test(line));
  const [firstLine = '', ...rest] = start < 0 ? [] : lines.slice(start);
  if (!firstLine) return [];
  const valueLines = DIFF_LEGEND.test(firstLine)
    ? rest.filter((line) => DIFF_LINE.test(line)).slice(0, MAX_VALUE_LINE_COUNT)
    : rest.slice(0, 1).filter((line) => VALUE_LINE.test(line));
  return [firstLine, ...valueLines].map((line) => toSingleLine(line.replace(/,$/, ''), 80));
}

/**
 * The one line of a failed command's output that best says what went wrong, followed by the values of a failed
 * assertion. Empty if it printed nothing.
 */
export function extractErrorLine(output: string): string {
  const lines = output
    .split('\n')
    .flatMap((line) => (line.trim() && !/^npm (ERR!|error) /.test(line) ? line.trim() : []));
  const pattern = ERROR_LINE_PATTERNS.find((candidate) => lines.some((line) => candidate.test(line)));
  if (!pattern) return toSingleLine(lines.at(-1) ?? '');
  const index = lines.findIndex((line) => pattern.test(line));
  const details = lines.slice(index + 1, index + 1 + MAX_VALUE_DISTANCE);
  // Jest prints a test's title below the name of its file, and both match.
  const nextErrorIndex = details.findIndex((line, distance) => distance > 0 && pattern.test(line));
  const values = listValueLines(nextErrorIndex < 0 ? details : details.slice(0, nextErrorIndex));
  return `${toSingleLine(lines[index] ?? '')} ${values.join(', ')}`.trimEnd();
}
