// Finds an assertion whose text is unchanged, but whose failure may no longer fail its test.
import { computeCoverage, excludeItems, tokenizeCode } from '../change/tokens';
import { type Node, parseCallChain } from '../syntax/tree';
import { type Assertion, quoteAssertion } from './assertions';
import { STRENGTH } from './claims';
import { getAssertionKey } from './comparison';
import type { Test } from './read-tests';

const FAILED_ASSERTION =
  /Assert\w*(Error|Exception)|\bAssertion\b|ExpectationNotMet|failureException|(Xunit|Equal)Exception/;
const CATCHES_PANIC = /(^|\.)catch_unwind$/;

/** Finds an assertion that was unconditional, and is now under an `if` whose condition is not asserted. */
function findNewlyConditional(oldTest: Test, test: Test): Assertion | undefined {
  const isEnsured = (guard: Node): boolean =>
    test.assertions.some(
      (other) =>
        !other.guard && other.node.start < guard.start && computeCoverage(tokenizeCode(guard.code), other.words) >= 0.5,
    );
  const filterUnconditional = (assertions: Assertion[]): Assertion[] => assertions.filter(({ guard }) => !guard);
  const removedKeys = new Set(
    excludeItems(filterUnconditional(oldTest.assertions), filterUnconditional(test.assertions), getAssertionKey).map(
      getAssertionKey,
    ),
  );
  // If a condition could already skip the test, another one does not weaken it.
  if (oldTest.skips) return undefined;
  return test.assertions.find(
    ({ key, guard }) => guard && removedKeys.has(key) && !isEnsured(guard) && !(test.repeats && !oldTest.repeats),
  );
}

/** An assertion on a promise that is not awaited settles after its test has ended. */
function findNewlyUnawaited(oldTest: Test, test: Test): Assertion | undefined {
  const isAwaited = ({ node }: Assertion): boolean =>
    /(await|return|=>)\s*$/.test(node.source.code.slice(Math.max(0, node.start - 20), node.start));
  const awaited = new Set(
    oldTest.assertions
      .filter((assertion) => /\.(rejects|resolves)\b|ThrowsAsync/.test(assertion.key) && isAwaited(assertion))
      .map(getAssertionKey),
  );
  return test.assertions.find((assertion) => awaited.has(assertion.key) && !isAwaited(assertion));
}

/** The code that an assertion expects to fail: its first function, or the block that it opens. */
function findExpectedFailingCode({ node, claim }: Assertion): Node | undefined {
  if (!claim.throws) return undefined;
  const opened = node.getAncestry().find(({ type }) => type === 'with_clause')?.parent;
  const code =
    opened?.findChild('body') ?? node.findAll().find(({ role, field }) => role === 'function' || field === 'block');
  const outerText = code ? node.text.replace(code.text, '') : '';
  // An assertion that expects a specific production error still fails on an assertion error.
  return claim.strength === STRENGTH.bound || FAILED_ASSERTION.test(outerText) ? code : undefined;
}

/** The assertions of a test that are inside code which it expects to fail. */
function listInvertedAssertions({ assertions }: Test): Assertion[] {
  const failingCode = new Set(assertions.map(findExpectedFailingCode));
  const catchesPanic = (node: Node): boolean =>
    node.role === 'call' && CATCHES_PANIC.test(parseCallChain(node).name) && !/resume_unwind/.test(node.source.code);
  return assertions.filter(({ node }) =>
    node.getAncestry().some((ancestor) => failingCode.has(ancestor) || catchesPanic(ancestor)),
  );
}

function findNewlyInverted(oldTest: Test, test: Test): Assertion | undefined {
  const inverted = listInvertedAssertions(test);
  if (!inverted.length) return undefined;
  const [oldPlain, plain] = [oldTest, test].map((side) => excludeItems(side.assertions, listInvertedAssertions(side)));
  const removedKeys = new Set(excludeItems(oldPlain!, plain!, getAssertionKey).map(getAssertionKey));
  return inverted.find(({ key }) => removedKeys.has(key));
}

const DETECTORS: [find: (oldTest: Test, test: Test) => Assertion | undefined, what: (assertion: string) => string][] = [
  [findNewlyConditional, (assertion) => `now makes ${assertion} only under a condition`],
  [findNewlyUnawaited, (assertion) => `no longer waits for ${assertion}`],
  [findNewlyInverted, (assertion) => `now expects ${assertion} to fail`],
];

export function detectDisabledAssertion(oldTest: Test, test: Test): { description: string; node: Node } | undefined {
  for (const [find, describe] of DETECTORS) {
    const assertion = find(oldTest, test);
    if (assertion) return { description: describe(quoteAssertion(assertion)), node: assertion.node };
  }
  return undefined;
}
