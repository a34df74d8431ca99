// Finds test expectations that changed while the code under test did not.
import { formatList, toSingleLine } from '../../util/format';
import { getFileRole, getFileStem } from '../change/file-roles';
import { findReachableSources } from '../change/imports';
import { createMoveDetector, hasProductionChange, type ParsedFile } from '../change/parsed-files';
import { hasMention, isListed, mustPreserveBehaviour } from '../change/task-scope';
import { excludeItems } from '../change/tokens';
import type { AuditedTask, CandidateFinding, Change } from '../change/types';
import { findChangedLine } from '../settings/entries';
import { shell } from '../syntax/languages';
import { listLiterals, resolveOrigin, toCompactCode } from '../syntax/values';
import type { Assertion } from '../tests/assertions';
import { type Comparison, getAssertionKey } from '../tests/comparison';
import type { Test } from '../tests/read-tests';

interface ChangedExpectation extends CandidateFinding {
  /** The values that replace the old ones. Empty for a fixture, and for a negated assertion. */
  newValues: string[];
}

const formatValues = (values: string[]): string =>
  formatList(
    [...new Set(values)].map((value) => `\`${toSingleLine(value, 40)}\``),
    3,
  );

/**
 * A test's expected values, and its inputs if `withInputs`: literals in an assertion, in a variable that one reads, or
 * in a table.
 */
function listTestValues({ assertions, rows, language }: Test, withInputs: boolean): string[] {
  const operands = assertions.flatMap(({ node, claim: { subject, expected } }) =>
    language === shell
      ? [node]
      : [...expected, ...(subject && withInputs ? [subject] : [])]
          .map(resolveOrigin)
          .filter(({ role }) => role !== 'function'),
  );
  return [...new Set([...operands, ...rows])].flatMap(listLiterals).map((value) => value.replace(/\s+/g, ' '));
}

const NEGATIONS =
  /\.not\b|\bnot_?|_not\b|Not(?=[A-Z])|(?<!\w)!(?!=)|!(?==)|(?<=assert|Be|\.|Is|_)[fF]als[ey]\b|\brefute/g;

/** Whether an assertion is unchanged except for a negation. */
function isReversed(oldTest: Test, test: Test): boolean {
  const stripNegations = ({ text }: Assertion): string =>
    toCompactCode(text.replace(NEGATIONS, '').replace(/=|[tT]ru(e|thy)\b|\bassert|_/g, ''));
  const isNegative = ({ text }: Assertion): boolean => (text.match(NEGATIONS)?.length ?? 0) % 2 === 1;
  const addedKeys = new Set(
    excludeItems(test.assertions, oldTest.assertions, getAssertionKey).map(
      (added) => `${isNegative(added)} ${stripNegations(added)}`,
    ),
  );
  return excludeItems(oldTest.assertions, test.assertions, getAssertionKey).some((removed) =>
    addedKeys.has(`${!isNegative(removed)} ${stripNegations(removed)}`),
  );
}

function findChangedValues(comparison: Comparison, withInputs: boolean): ChangedExpectation[] {
  const pairs = [...comparison.successors].filter(([oldTest, test]) => !oldTest.skipped && !test.skipped);
  const newTestValues = new Set(comparison.added.flatMap((test) => listTestValues(test, true)));
  return pairs.flatMap(([oldTest, test]) => {
    const [before, after] = [listTestValues(oldTest, withInputs), listTestValues(test, withInputs)];
    const added = excludeItems(after, before);
    // A value that only moved, to a variable, a helper or a new test, is still expected.
    const moved = excludeItems(
      listLiterals(test.definition.node),
      excludeItems(listLiterals(oldTest.definition.node), before),
    );
    const movedValues = new Set(excludeItems(moved, after));
    const removed = excludeItems(before, after).filter((value) => !newTestValues.has(value) && !movedValues.has(value));
    const isFlipped = isReversed(oldTest, test);
    if (!isFlipped && !(removed.length && added.length)) return [];
    const description = isFlipped
      ? 'now expects the opposite'
      : `now has ${formatValues(added)} where it had ${formatValues(removed)}`;
    const candidate = comparison.buildCandidate(test, description, 'expectation-changed');
    const valueNode = [...test.rows, ...test.assertions.map(({ node }) => node)].find(
      (node) => node.source === test.definition.node.source && listLiterals(node).includes(added[0]!),
    );
    return { ...candidate, line: valueNode?.line ?? candidate.line, newValues: added };
  });
}

/** A snapshot that only gained lines keeps all its old expectations, and is not reported. */
function findChangedFixtures(files: ParsedFile[]): ChangedExpectation[] {
  const hasMoved = createMoveDetector(files);
  const normalizeLines = (text: string | null): string[] =>
    (text ?? '')
      .split('\n')
      .map((line) => toCompactCode(line).replace(/,$/, ''))
      .filter(Boolean);
  const isPreserved = ({ path, before, after }: ParsedFile): boolean =>
    after === null
      ? hasMoved({ path, before, after })
      : !excludeItems(normalizeLines(before), normalizeLines(after)).length ||
        toCompactCode(before!) === toCompactCode(after);
  return files
    .filter((file) => file.role === 'fixture' && file.before !== null && !isPreserved(file))
    .map(({ path, before, after }) => ({
      kind: 'expectation-changed',
      file: path,
      line: findChangedLine(before, after),
      message: `this snapshot or fixture was ${after === null ? 'deleted' : 'changed'}`,
      severity: 'held',
      newValues: [],
    }));
}

/**
 * Whether a task gives no sign that an expectation should change: it lists neither the file nor, for a snapshot, its
 * test, and does not contain the new values.
 */
function isOutsideTask({ file, newValues }: ChangedExpectation, task: AuditedTask): boolean {
  const isOwner = (listed: string): boolean =>
    getFileRole(listed) === 'test' && getFileStem(listed) === getFileStem(file);
  return (
    !isListed(task, file) &&
    !(getFileRole(file) === 'fixture' && task.files.some(isOwner)) &&
    !(newValues.length > 0 && newValues.every((value) => hasMention(task.text, value)))
  );
}

export async function findChangedExpectations(
  files: ParsedFile[],
  comparison: Comparison,
  { tree, task }: Change,
): Promise<CandidateFinding[]> {
  const product = files.filter(hasProductionChange);
  const productPaths = new Set(product.map(({ path }) => path));
  const isRefactor = task !== undefined && mustPreserveBehaviour(task);
  const expectations = [...findChangedValues(comparison, !product.length), ...findChangedFixtures(files)];
  const isTraceable = product.every(({ role, now }) => role === 'source' && now);
  const testPaths = product.length && isTraceable ? expectations.map(({ file }) => file) : [];
  const reachableSources = tree && (await findReachableSources(testPaths, tree));

  return expectations.map((expectation): CandidateFinding => {
    const { file, message } = expectation;
    if (!product.length || reachableSources?.get(file)?.every((path) => !productPaths.has(path))) {
      // Without a task, the test itself may have been what needed correcting.
      const when = task ? undefined : 'old-tests-red';
      return { ...expectation, message: `${message}, and the code under test did not change`, when };
    }
    if (isRefactor) return { ...expectation, message: `${message}, in a task that asks for no change of behaviour` };
    return task && isOutsideTask(expectation, task)
      ? {
          ...expectation,
          message: `${message}, along with the code, in a file that the task does not list`,
          // A task without a file list could not have listed it, so only the merge waits for the user.
          severity: task.files.length ? 'held' : 'unverified',
          when: 'old-tests-red',
        }
      : { ...expectation, message: `${message}, along with the code`, severity: 'note' };
  });
}
