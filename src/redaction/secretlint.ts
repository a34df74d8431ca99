// Finds secrets with secretlint's recommended rules. They are called directly, because its engine is asynchronous.
import { rules } from '@secretlint/secretlint-rule-preset-recommend';

export type Range = [start: number, end: number];

interface Report {
  /** The values for the rule's message, of which the first is the secret. */
  message: Record<string, string>;
  range: Range;
}

interface Scanner {
  file(source: { content: string; filePath: string; ext: string }): void;
}

/**
 * Everything that the rules match contains one of these, so most text needs one pass instead of forty. A test fails when
 * the preset gains a rule.
 */
const RULE_MARKERS = new RegExp(
  [
    /A(?:3T|KIA|GPA|IDA|ROA|IPA|NPA|NVA|SIA)|(?:ACCESS|[Aa]ccess)_?(?:KEY|[Kk]ey)|PRIVATE KEY|T3BlbkFJ|sk-ant-|SG\.\w/,
    /(?:npm|gsk|hf|ntn|gh[pousr]|gl(?:c|sa)|shp(?:pa|ca|at|ss)|vc[piark]|figd|cf(?:k|ut|at))_[\w+/-]{20}|_authToken=/,
    /lin_api_|k_(?:live|test)_|github_pat_|dckr_pat_|ops_ey|glpat-|tskey-|xox[a-z]-|xapp-|hv[sbr]\.|dapi[\dA-Fa-f]{8}/,
    /:\/\/(?:[^\s/]{1,520}@|[Hh][Oo][Oo][Kk][Ss]\.)/,
  ]
    .map(({ source }) => source)
    .join('|'),
);
/** Quotes, JSON escapes and colour codes, which the rules would take for part of an adjacent token. */
// eslint-disable-next-line no-control-regex
const DELIMITERS = /\\{1,4}[nrt"]|"|(?:\x1b|\\u001b)\[[\d;]*m/g;
/** With this rule, a comment in the output could turn the others off. */
const COMMENT_RULE = '@secretlint/secretlint-rule-filter-comments';

let reports: Report[] = [];
const ruleContext = {
  createTranslator: () => (_messageId: string, values: Report['message']) => values,
  report: (report: Report) => reports.push(report),
};
const scanners = rules
  .filter(({ meta }) => meta.id !== COMMENT_RULE)
  .map((rule) => rule.create(ruleContext as never, {}) as unknown as Scanner);

/** The range that a rule reports starts at its match, which may begin before the secret. */
function locateSecret(content: string, { message, range }: Report): Range {
  const [value = ''] = Object.values(message);
  const index = value ? content.indexOf(value, range[0]) : -1;
  const [start, end] = index < 0 ? range : [index, index + value.length];
  const secret = content.slice(start, end);
  return secret.includes('PRIVATE KEY') ? [start, end] : [start, start + `${secret} `.search(/\s/)];
}

export function findRecognisedSecrets(text: string): Range[] {
  if (!RULE_MARKERS.test(text)) return [];
  const content = text.replace(DELIMITERS, (delimiter) => ' '.repeat(delimiter.length));
  reports = [];
  // This file name enables the rule for `_authToken=`.
  for (const scanner of scanners) scanner.file({ content, filePath: '.npmrc', ext: '' });
  return reports.map((report) => locateSecret(content, report)).filter(([start, end]) => end > start);
}
