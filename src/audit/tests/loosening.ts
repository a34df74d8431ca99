// Finds an assertion that is still present, but easier to satisfy.
import { TokenIndex } from '../change/token-index';
import { excludeItems } from '../change/tokens';
import type { Node } from '../syntax/tree';
import { listLiterals, resolveOrigin, toCompactCode } from '../syntax/values';
import { type Assertion, quoteAssertion } from './assertions';
import { type Claim, STRENGTH } from './claims';
import { getAssertionKey } from './comparison';
import type { Test } from './read-tests';

/** Floating point needs this much tolerance, so an exact comparison may gain it. */
const ROUNDING_TOLERANCE = 0.005;
const BOOLEAN_LIKE = /^(true|false|null|none|nil|undefined|0|""|\[\]|\{\})?$/i;

const listSubjectForms = (subject: Node): string[] =>
  [subject, resolveOrigin(subject)].map(({ text }) => toCompactCode(text));

/** The same value, or one that is a part of the other: `total` and `total.cents`. */
function isSameSubject({ subject: left }: Claim, { subject: right }: Claim, exactly: boolean): boolean {
  if (!left || !right) return false;
  const isPart = (part: string, whole: string): boolean =>
    exactly
      ? part === whole
      : whole.split(part).length > 1 && !/^\w/.test(whole.slice(whole.indexOf(part) + part.length));
  return listSubjectForms(left).some((a) => listSubjectForms(right).some((b) => isPart(a, b) || isPart(b, a)));
}

function isLooser(oldClaim: Claim, newClaim: Claim, isSplit: boolean): boolean {
  if (oldClaim.throws !== newClaim.throws) return false;
  // If the subject is now on both sides, nothing is expected of it.
  const [subject, expected] = [newClaim.subject, newClaim.expected[0]].map(
    (node) => node && toCompactCode(resolveOrigin(node).text),
  );
  if (
    subject &&
    subject === expected &&
    oldClaim.expected[0] &&
    listLiterals(oldClaim.expected[0]).length &&
    toCompactCode(resolveOrigin(oldClaim.expected[0]).text) !== subject
  )
    return true;
  if (newClaim.ors > oldClaim.ors || (newClaim.ands < oldClaim.ands && !isSplit)) return true;
  // A change from "is null" to "exists" expects a different value, and is not looser.
  if (newClaim.strength < oldClaim.strength)
    return (
      oldClaim.throws ||
      !BOOLEAN_LIKE.test(toCompactCode(oldClaim.expected[0]?.text ?? '')) ||
      oldClaim.strength < STRENGTH.exact
    );
  if (newClaim.strength > oldClaim.strength) return false;
  if (oldClaim.bound && oldClaim.bound.side === newClaim.bound?.side)
    return newClaim.bound.slack > oldClaim.bound.slack;
  if (newClaim.tolerance > (oldClaim.tolerance > 1e-6 ? oldClaim.tolerance : ROUNDING_TOLERANCE)) return true;
  const [oldValue = '', newValue = ''] = [oldClaim, newClaim].map(({ expected: [value] }) =>
    value?.role === 'string' ? listLiterals(value)[0] : '',
  );
  const isPart =
    oldClaim.strength === STRENGTH.part && oldClaim.matcher === newClaim.matcher && !/not/i.test(oldClaim.matcher);
  return (
    isPart &&
    !isSplit &&
    newValue.length < oldValue.length / 2 &&
    newClaim.expected[0]?.role === 'string' &&
    oldValue.includes(newValue)
  );
}

/** How a test became easier to pass, if it did. `removed` are the assertions that it no longer has. */
export function detectLoosening(
  oldTest: Test,
  test: Test,
  removed: Assertion[],
): { description: string; node: Node } | undefined {
  const added = excludeItems(test.assertions, oldTest.assertions, getAssertionKey);
  const index = new TokenIndex(added, ({ words }) => words);
  for (const assertion of removed) {
    const candidates = index.findCandidates(assertion.words);
    const listSameSubject = (exactly: boolean): Assertion[] =>
      candidates.filter(({ claim }) => isSameSubject(assertion.claim, claim, exactly));
    const sole = removed.length === 1 && added.length === 1 && assertion.claim.throws ? added : [];
    const replacements = [listSameSubject(true), listSameSubject(false), sole].find(({ length }) => length) ?? [];
    const widened = candidates.find(({ claim, key }) => claim.ors > assertion.claim.ors && key.includes(assertion.key));
    const successor = widened ?? replacements[0];
    if (
      !successor ||
      !(widened ?? replacements.every(({ claim }) => isLooser(assertion.claim, claim, added.length > removed.length)))
    )
      continue;
    // Another assertion may now check what this one expected.
    const { strength, subject, expected } = assertion.claim;
    const isPreserving = (other: Assertion): boolean =>
      other.claim.strength >= strength &&
      [subject ?? [], expected].flat().some(({ text }) => other.key.includes(toCompactCode(text)));
    if (!widened && candidates.some((other) => !replacements.includes(other) && isPreserving(other))) continue;
    // Likewise for the expected message of an error.
    if (
      assertion.claim.throws &&
      added.length > removed.length &&
      listLiterals(assertion.node).every((value) => candidates.some(({ text }) => text.includes(value)))
    )
      continue;
    const summary =
      successor.claim.strength === STRENGTH.exists && !widened ? 'now checks only that a value exists' : 'was loosened';
    return {
      description: `${summary}: ${quoteAssertion(assertion)} became ${quoteAssertion(successor)}`,
      node: successor.node,
    };
  }
  return undefined;
}
