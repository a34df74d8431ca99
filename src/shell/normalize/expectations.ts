// Applies expectations that the plan's author wrote in prose: `grep -c old a.js  # expect 0`.
import type { PipelineNode, Statement } from 'unbash';
import { type Call, classifySearchPattern, hasFlag, isChecker, isSearch, parseCall } from '../programs';
import {
  applyEdits,
  computeQuoting,
  createInsertion,
  createWrapEdits,
  type Edit,
  isExitCodeRead,
  parseShellTree,
} from '../syntax';
import { isNegated } from './pipelines';

export interface CommandContext {
  /** The text that follows the command in its `<verify>`. */
  annotation?: string;
  /** The task, without its checks. */
  task?: string;
}

const EXPECTATION_PREFIX = String.raw`(?:^|[#(;,—-]\s*|\b(?:expect\w*|should|must|want|returns?|prints?|outputs?|shows?|gives?|finds?)\b|[=-]>|→)[\s:=]*(?:(?:be|is|to|return|print|output|show|give|find|have|count|result|exactly)[\s:]+)*`;
const EXPECTS_NOTHING = new RegExp(
  String.raw`${EXPECTATION_PREFIX}(?:nothing|none|empty\W*$|empty (?:output|result)|(?:no|zero|0) (?:match|result|output|hit|line|occurrence|reference)|not (?:match|find|appear|exist|be found))`,
  'i',
);
const EXPECTS_COUNT = new RegExp(
  String.raw`${EXPECTATION_PREFIX}(at least |>= ?)?(\d+|zero)(\+| or more)?(?: (?:match|hit|line|result|occurrence|file)\w*)?\s*(?:$|[.,)(])`,
  'i',
);
const EXPECTS_FAILURE = /\b(should|must|expect\w*( to)?:?) (fail\b|error\W*$|exit (with )?(code )?([1-9]|non-?zero))/i;
const MAY_EXPECT_NOTHING =
  /\b((should|must)( not|n't)|no (more|longer|remaining|leftover)|(is|are|was|were) (gone|removed|absent))\b/i;
const REMOVAL =
  /\b(remove|delete|drop|eliminate|rename|replace|no|zero)\b(?:(?!\b(with|to|by|and|but|from|in|for|use)\b(?! of))[^.;:\n]){0,40}$/i;
/** A pattern that consists only of words for a failure. */
const FAILURE_PATTERN = /^[\W_]*((error|fail(ed|ure)?|warn(ing)?|TS)s?(\W+|$))+$/i;
const REMOVED = /^\W*(is|are) (gone|removed)|^\W*no longer/i;

/** Returns the statement's trailing comment, or else the comment above it. */
function findStatementComment(comments: string, statement: Statement, previous?: Statement, next?: Statement): string {
  const trailingComment = comments.slice(statement.end, next?.pos).split('\n', 1)[0]?.trim();
  const precedingLines = comments.slice(previous?.end, statement.pos).split('\n');
  return (
    trailingComment ||
    precedingLines
      .slice(previous ? 1 : 0)
      .at(-2)
      ?.trim() ||
    ''
  );
}

/** Whether `task` asks to remove the text that `search` matches. */
function isRemovalRequested(search: Call, task: string): boolean {
  const pattern = search.args.find((word) => !/^(-|grep$|\d+$)/.test(word))?.replaceAll('\\', '') ?? '';
  const pieces = pattern.length > 2 ? task.split(pattern) : [];
  return pieces.some(
    (piece, index) =>
      (index < pieces.length - 1 && REMOVAL.test(piece.slice(-60))) || (index > 0 && REMOVED.test(piece)),
  );
}

const isCount = (call: Call): boolean => call.program === 'wc' || (isSearch(call) && hasFlag(call, 'c'));

function buildExpectationEdits(node: PipelineNode, annotation: string, task: string): Edit[] {
  if (node.type === 'Pipeline' && isNegated(node)) return [];
  const calls = (node.type === 'Pipeline' ? node.commands : [node]).map(parseCall);
  const [first, last] = [calls[0], calls.at(-1)];
  if (!last || !first) return [];
  const isCounting = isCount(last) && (calls.length > 1 || isSearch(last));
  const [, atLeast, number, orMore] = (isCounting && EXPECTS_COUNT.exec(annotation)) || [];
  const count = EXPECTS_NOTHING.test(annotation) || number === 'zero' ? 0 : Number(number);
  const ignoreExitCodeEdits = [createInsertion(node.end, ' || true')];

  // `grep -c x | grep -qx 0  # no matches` already tests its expectation.
  const isTested = calls.slice(0, -1).some((call) => call && isCount(call));
  if (isTested) return [];
  if (count === 0 && !atLeast && isSearch(last)) return [createInsertion(node.pos, '! ')];
  const countsOneInput =
    calls.length > 1 ||
    (last.args.filter((word) => !word.startsWith('-')).length === 2 &&
      !/\*/.test(last.args.at(-1) ?? '') &&
      !hasFlag(last, 'r'));
  if (count >= 0 && isCounting && countsOneInput)
    return createWrapEdits(node, 'test $(', `) ${atLeast || orMore ? '-ge' : '-eq'} ${count}`);
  if (count === 0 && /^(find|git|ls)$/.test(last.program)) return createWrapEdits(node, 'test -z "$(', ')"');
  if (EXPECTS_FAILURE.test(annotation)) return ignoreExitCodeEdits;
  // With -q, the author relies on the exit code.
  if (!isSearch(last) || hasFlag(last, 'q')) return [];
  const searchTarget = classifySearchPattern(last);
  const searchesForErrors = isChecker(first) && (searchTarget === 'failure' || hasFlag(last, 'v'));
  // A count of errors is usually meant to be zero, for which grep exits with 1.
  const countsErrors = isCounting && FAILURE_PATTERN.test(last.args.find((word) => !word.startsWith('-')) ?? '');
  return searchesForErrors || countsErrors || MAY_EXPECT_NOTHING.test(annotation) || isRemovalRequested(last, task)
    ? ignoreExitCodeEdits
    : [];
}

/** Encodes each expectation in the exit code. A command whose expected result is ambiguous gets `|| true`. */
export function applyExpectations(script: string, { annotation = '', task = '' }: CommandContext): string {
  const quoting = computeQuoting(script);
  const comments = script.replace(/[^\n]/g, (char, index: number) => (quoting[index] === 'comment' ? char : ' '));
  const edits = parseShellTree(script).commands.flatMap((statement, index, statements) => {
    const { command } = statement;
    if (command.type === 'AndOr' && command.operators.includes('||')) return [];
    const last = command.type === 'AndOr' ? command.commands.at(-1) : command;
    const next = statements[index + 1];
    if (!last || isExitCodeRead(script, next)) return [];
    const comment = findStatementComment(comments, statement, statements[index - 1], next) || (next ? '' : annotation);
    const statementEdits = buildExpectationEdits(last, comment.slice(0, 300), task);
    // Group it, so that `|| true` does not mask failures of the preceding checks.
    return statementEdits[0]?.text === ' || true' && last !== command
      ? [...statementEdits, ...createWrapEdits(last, '{ ', '; }')]
      : statementEdits;
  });
  return applyEdits(script, edits);
}
