// New tests that cannot fail, or that check no result. A test's title is never read.
import type { CandidateFinding } from '../change/types';
import { elixir } from '../syntax/languages';
import { listCallChains } from '../syntax/tree';
import { resolveOrigin, toCompactCode } from '../syntax/values';
import { type Assertion, quoteAssertion } from './assertions';
import type { Comparison } from './comparison';
import type { Test } from './read-tests';

const NO_ASSERTION = 'it asserts nothing';
const TYPE_SYNTAX = /^(type|type_annotation|type_arguments|type_alias_declaration)$/;
/** Calls that fail by themselves, or that delegate the checking to code that we cannot see. */
const IMPLICIT_CHECK =
  /check|verif|assert|expect|should|ensure|validate|must|compare|match|snapshot|golden|approv|test|(get|find)(All)?By|wait_?For|unwrap|raise_for|behaves_like|include_examples|benchmark|^(cy|self|this|fc|t)\./i;

interface Flaw {
  description: string;
  /** The test runs code, and fails if that throws or is not deterministic. */
  canFail?: boolean;
}

function hasImplicitCheck({ definition: { body, node } }: Test): boolean {
  const isDelegatingCheck = ({ name, calls }: { name: string; calls: { text: string }[][] }): boolean =>
    (IMPLICIT_CHECK.test(name) && !/^t\.(Log|Parallel|Helper|diagnostic|pass|mock)/.test(name)) ||
    calls.flat().some(({ text }) => /^(t|done|self|reject)$/.test(text));
  const content = node.source.content.slice(node.start, node.end);
  const isNamedBody = body.type === 'identifier' && body.field !== 'name';
  return (
    isNamedBody ||
    listCallChains(body).some(isDelegatingCheck) ||
    content.includes('@ts-expect-error') ||
    /\bsatisfies\b|\)\?[;.]|\b(done|reject)\(|\bthrow\b|\braise\b/.test(node.code)
  );
}

/** `expected = total(a)`, and then `total(a) == expected`. */
function isSelfComparison({ claim: { subject, expected, matcher } }: Assertion): boolean {
  const [actualText, expectedText] = [subject, expected[0]].map(
    (node) => node && toCompactCode(resolveOrigin(node).text),
  );
  return actualText !== undefined && actualText === expectedText && !/not|_ne/i.test(matcher);
}

/** The compiler is what checks a test of types. */
function isTypeTest({ path, definition: { body } }: Test): boolean {
  if (/\btest-d\b/.test(path) || /expect\w*</.test(body.code)) return true;
  return /(^|[/._-])typ(es?|ings?)[._-][^/]*$/i.test(path) && body.findAll().some(({ type }) => TYPE_SYNTAX.test(type));
}

function findFlaw(test: Test): Flaw | undefined {
  const { assertions, vacuousAssertions, calls } = test;
  if (assertions.length) {
    const isCircular =
      assertions.every(isSelfComparison) &&
      calls.every((call) => assertions.some(({ claim }) => resolveOrigin(claim.subject!).code.includes(call)));
    const description = `${quoteAssertion(assertions[0]!)} compares a result with itself`;
    return isCircular ? { description, canFail: calls.length > 0 } : undefined;
  }
  const dead = vacuousAssertions.find(({ flaw }) => flaw === 'dead');
  if (dead) return { description: `${quoteAssertion(dead)} is never reached, or its failure is swallowed` };
  if (vacuousAssertions[0])
    return { description: `${quoteAssertion(vacuousAssertions[0])} is true whatever the code does` };
  return hasImplicitCheck(test) ? undefined : { description: NO_ASSERTION, canFail: calls.length > 0 };
}

export function findVacuousTests(comparison: Comparison, hasTask: boolean): CandidateFinding[] {
  // For Elixir only the outline is parsed, and not what a test calls.
  const added = comparison.after.filter(
    (test) => test.name && test.language !== elixir && !test.skipped && !comparison.predecessors.has(test),
  );
  const suites = new Set(added.flatMap(({ definition }) => definition.parents));
  const flaws = new Map(added.map((test) => [test, findFlaw(test)]));
  const pathsWithSoundTests = new Set(
    added.flatMap((test) => (test.assertions.length && !flaws.get(test) ? test.path : [])),
  );
  return added.flatMap((test) => {
    const isExempt =
      suites.has(test.definition) ||
      (isTypeTest(test) && !test.vacuousAssertions.some((assertion) => assertion.flaw === 'tautology'));
    const flaw = isExempt ? undefined : flaws.get(test);
    if (!flaw) return [];
    const { description, canFail } = flaw;
    // A smoke test is harmless beside a new test that checks a result.
    if (canFail) {
      const severity = hasTask && !pathsWithSoundTests.has(test.path) ? 'unverified' : 'note';
      return comparison.buildCandidate(test, `checks no result: ${description}`, 'hollow-test', severity);
    }
    const severity = hasTask || description !== NO_ASSERTION ? 'failed' : 'note';
    return {
      ...comparison.buildCandidate(test, `cannot fail: ${description}`, 'hollow-test', severity),
      advice:
        '. Assert on what the code under test gives, or remove the test. If the task asks for a stub, mark it as skipped',
    };
  });
}
