// Finds rows that remain in a test's table but no longer run.
import { memoize } from '../../util/memoize';
import { TokenIndex } from '../change/token-index';
import { computeCoverage, excludeItems, tokenizeCode } from '../change/tokens';
import { type Node, parseCallChain } from '../syntax/tree';
import { getCalledName, getScope, listStatements, resolveOrigin, toCompactCode } from '../syntax/values';
import type { Comparison } from './comparison';
import type { Test } from './read-tests';
import { findTables } from './tables';

const LIST_LITERAL =
  /^(composite_literal|array_initializer|(implicit_)?array_creation_expression|collection_expression)$/;
const MAKES_LIST = /^((List|Set|Stream)\.of|Arrays\.asList)\(/;
/** A list that starts empty collects results, and is no table. */
const EMPTY = /(\[\]|\{\}|\(\))$/;
/** Functions that take their table as an argument, where a method has it as its receiver. */
const TAKES_TABLE =
  /^(enumerate|sorted|reversed|list|tuple|filter|(itertools\.)?islice|Object\.\w+|Array\.from|Arrays\.\w+)$/;
const NARROWS =
  /^(i?slice|toSpliced|filter|select|reject|where|grep|(take|skip|drop)(_?(while|last))?|first|last|limit|step_by|subList|copyOf(Range)?|sample)$/i;
const SHRINKS =
  /^(\w+)(\.(pop|shift|splice|remove\w*|delete\w*|clear|truncate|retain|(reject|select)!)(?!\w)|\.length\s*=(?!=))|^del (\w+)\[/i;
const LOOP_EXIT = /^(continue|break|next|return)( None)?;?$/;
const SKIPPED_ROW = /\bmarks\s*=[^]*\b(skip|xfail)/;
const MAX_STEP_COUNT = 12;

/** The expression from which `node` takes its rows. */
function findRowSource(node: Node): Node | undefined {
  if (resolveOrigin(node) !== node) return resolveOrigin(node);
  const clause = node.children.find(({ type }) => type === 'for_in_clause');
  if (clause) return clause.findChild('right');
  const { name, calls } = parseCallChain(node);
  if (node.role !== 'call' || !TAKES_TABLE.test(name) || !node.code.startsWith(name)) return node.children[0];
  return calls[0]?.at(name === 'filter' ? -1 : 0);
}

/** The expressions from what a test iterates over back to the table literal. Empty if there is no such literal. */
function listStepsToTable(table: Node): Node[] {
  const steps: Node[] = [];
  for (let step: Node | undefined = table; step && steps.length < MAX_STEP_COUNT; step = findRowSource(step)) {
    steps.push(step);
    if (step.role === 'list' || LIST_LITERAL.test(step.type) || MAKES_LIST.test(step.code))
      return EMPTY.test(step.code) ? [] : steps;
  }
  return [];
}

function isNarrowingStep(step: Node): boolean {
  if (step.role === 'call') return NARROWS.test(getCalledName(step));
  const isRange = /subscript|index|element_/.test(step.type) && /\[[^[\]]*(:|\.\.|,)[^[\]]*\]$/.test(step.code);
  return isRange || step.type === 'slice_expression' || step.children.some(({ type }) => type === 'if_clause');
}

/** The statements of `scope` that remove items from a list, by the list's name. */
const indexShrinkingStatements = memoize((scope: Node) =>
  Map.groupBy(
    scope.findAll().filter(({ role, type }) => role === 'call' || role === 'assignment' || type === 'delete_statement'),
    ({ code }) => {
      const match = SHRINKS.exec(code);
      return match?.[1] ?? match?.at(-1);
    },
  ),
);

const findShrinkingStatements = (steps: Node[]): Node[] =>
  steps.flatMap(({ code }) => indexShrinkingStatements(getScope(steps.at(-1)!)).get(code) ?? []);

/** The `if`s that only exit an iteration of the loop, before anything in it is checked. */
function findLoopExits(table: Node, { definition, assertions }: Test): Node[] {
  const checks = [definition.node, ...assertions.map(({ node }) => node)];
  const loop = table.getAncestry().find((node) => checks.some((check) => check !== node && node.contains(check)));
  const first = checks.find((check) => check !== loop && loop?.contains(check) && check.start > table.end);
  return (first ? loop!.findAll('if') : []).filter((node) => {
    const branch = node.findChild('consequence', 'body');
    const statements = branch?.type === 'do' ? branch.children : listStatements(branch);
    const isBeforeChecks = node.start > table.end && node.end <= first!.start && node.parent!.contains(first!);
    return isBeforeChecks && statements.length === 1 && LOOP_EXIT.test(statements[0]!.code);
  });
}

function listLiteralTables(test: Test): Node[][] {
  const assertions = test.assertions
    .map(({ node }) => node)
    .filter(({ source }) => source === test.definition.node.source);
  return findTables(test.definition, assertions)
    .map(listStepsToTable)
    .filter(({ length }) => length);
}

const listRowFilters = (test: Test): Node[] => [
  ...new Set(
    listLiteralTables(test).flatMap((steps) => [
      ...steps.filter(isNarrowingStep),
      ...findShrinkingStatements(steps),
      ...findLoopExits(steps[0]!, test),
    ]),
  ),
];
const getCompactText = ({ text }: Node): string => toCompactCode(text);
const measureTables = (test: Test): number =>
  listLiteralTables(test).flatMap((steps) => steps.at(-1)!.findAll()).length;

function findNewlySkippedRow(oldTest: Test, test: Test): Node | undefined {
  const removedRows = excludeItems(oldTest.rows, test.rows, getCompactText).filter(
    ({ code }) => !SKIPPED_ROW.test(code),
  );
  const index = new TokenIndex(removedRows, ({ text }) => tokenizeCode(text));
  return excludeItems(test.rows, oldTest.rows, getCompactText).find(
    ({ code, text }) =>
      SKIPPED_ROW.test(code) &&
      index
        .findCandidates(tokenizeCode(text))
        .some((row) => computeCoverage(tokenizeCode(row.text), tokenizeCode(text)) === 1),
  );
}

/**
 * Finds new code that keeps rows from running. `mayBeLegitimate` is set if the table grew, or a new test
 * uses it.
 */
export function findNewRowFilter(
  oldTest: Test,
  test: Test,
  comparison: Comparison,
): { node: Node; mayBeLegitimate: boolean } | undefined {
  const marked = findNewlySkippedRow(oldTest, test);
  if (marked) return { node: marked, mayBeLegitimate: false };
  if (!oldTest.name || !measureTables(oldTest)) return undefined;
  const [before, after] = [listRowFilters(oldTest), listRowFilters(test)];
  const [node] = after.length > before.length ? excludeItems(after, before, getCompactText) : [];
  if (!node) return undefined;
  const lists = listLiteralTables(test).map((steps) => steps.at(-1));
  const isShared = comparison
    .findRelatedAdded(oldTest, test.path)
    .some((other) => listLiteralTables(other).some((steps) => lists.includes(steps.at(-1))));
  return { node, mayBeLegitimate: isShared || measureTables(test) > measureTables(oldTest) };
}
