// Finds a file's assertions, and distinguishes those that can fail from those that cannot.
import { toSingleLine } from '../../util/format';
import { tokenizeCode } from '../change/tokens';
import { findGuard } from '../syntax/control-flow';
import { elixir, type Language, shell, TEST_RUNNER } from '../syntax/languages';
import { type Chain, listCallChains, type Node } from '../syntax/tree';
import { countOccurrences, getScope, isConstant, isName, resolveOrigin, toCompactCode } from '../syntax/values';
import { type Claim, parseAssertionClaim, parseConditionClaim, SIZE } from './claims';

export interface Assertion {
  node: Node;
  /** The source text. For a failure under an `if`, the condition. */
  text: string;
  /** The text without formatting, for comparison. */
  key: string;
  words: string[];
  claim: Claim;
  /** The condition of an enclosing `if` with no `else`. The assertion runs only if it is true. */
  guard: Node | undefined;
  /** Why it cannot fail, if it cannot. */
  flaw: 'tautology' | 'dead' | undefined;
}

export const quoteAssertion = ({ text }: Assertion): string => `\`${toSingleLine(text, 80)}\``;

const SCRIPT_FAILURE = /^(throw\b|raise\b|(process\.|sys\.)?exit\((?!0?\))|process\.exitCode\s*=(?!\s*0))/;
const EXPECTS_ERROR = /\bexpected\w*\s*=\s*\{?\w+\.class|\bExpectedException\b|\bshould_panic\b/;
/** Named like an assertion, but only prints and never fails. */
const ONLY_REPORTS = /^console\.assert$/;
const OR_TRUE = /(\|\||\bor)\s*[tT]rue\)*$|^[tT]rue\s*(\|\||or\b)/;

/** Resolves a variable that is assigned once and read only here to its value. */
function resolveValue(operand: Node): Node {
  const scope = getScope(operand);
  const isPrivate =
    isName(operand) && scope.contains(resolveOrigin(operand)) && countOccurrences(scope, operand.text) === 2;
  return isPrivate ? resolveOrigin(operand) : operand;
}

function isTautology({ node, name, calls }: Chain, { subject, expected, matcher, bound }: Claim): boolean {
  if (name === 'expect' || name === 't.pass' || (/^expect(\.\w+)*\.to[A-Z]\w+$/.test(name) && node.role === 'member'))
    return true;
  if (!subject || /fail|flunk|throw|raise|called|_select|_response|_template|_text|Logs|Warns|Queries/i.test(name))
    return false;
  // `mock.assert_any_call(1)` and `page.assertTitle("a")` are about their receiver.
  if (/^(?!(self|this|t|\w*Assert\w*|assert|expect|require|Expect)\b)\w+\./.test(name) && !/\.should/i.test(name))
    return false;
  if (/^false$/i.test(subject.text) && matcher === 'truthy') return false;
  const [actual, expectedValue] = [subject, ...expected].map(resolveValue) as [Node, Node?];
  // A project's own `assertRejected("input")` does more than compare what it is given.
  const isPlain = expectedValue
    ? /equal|\.to|\.is|\.be|_eq|_ne|same|greater|less|contain/i.test(matcher)
    : /^(truthy|equal)$|^(expect|assertThat|should)\.|nil|null|none/i.test(matcher);
  return (
    (isPlain &&
      isConstant(actual) &&
      (!expectedValue || isConstant(expectedValue)) &&
      !calls.flat().some(({ role }) => role === 'function')) ||
    (expectedValue !== undefined &&
      [actual.text, subject.text].some((text) => toCompactCode(text) === toCompactCode(expectedValue.text)) &&
      !actual.findAll('call').length &&
      !/not|_ne/i.test(matcher)) ||
    (bound?.side === 'over' &&
      bound.slack >= 0 &&
      SIZE.test(subject.code) &&
      />=|OrEqual|GreaterEqual|least/.test(node.code)) ||
    calls.flat().some(({ code }) => OR_TRUE.test(code))
  );
}

function buildAssertion(
  node: Node,
  claim: Claim,
  flaw: Assertion['flaw'],
  text = node.text,
  guarded = node,
): Assertion {
  const guard = guarded.parent && findGuard(guarded.parent);
  const isOptional =
    guard?.role === 'if' &&
    !guard.findChild('alternative') &&
    guard.field !== 'alternative' &&
    guard.parent?.field !== 'alternative';
  return {
    node,
    text,
    key: toCompactCode(text),
    words: tokenizeCode(text),
    claim,
    flaw,
    guard: isOptional ? guard.findChild('condition') : undefined,
  };
}

/** An explicit failure asserts that its guard condition is false. */
function buildFailureAssertion(node: Node, isDead: boolean): Assertion {
  const guard = findGuard(node);
  const condition = guard?.findChild('condition');
  const flaw = isDead ? 'dead' : undefined;
  if (!guard) return buildAssertion(node, parseAssertionClaim({ node, name: 'fail', calls: [] }), flaw);
  const end = condition?.end ?? guard.children.find((child) => child.contains(node))!.start;
  const claim = condition
    ? parseConditionClaim(condition, guard.type.startsWith('unless'))
    : parseAssertionClaim({ node, name: 'fail', calls: [] });
  return buildAssertion(node, claim, flaw, guard.text.slice(0, end - guard.start), guard);
}

/** A nested assertion, as in `assert.throws(() => ...)`, counts as well. */
export function findAssertions(root: Node, language: Language, dead: Set<Node>, isScript: boolean): Assertion[] {
  const isCheck = ({ node, name, calls }: Chain): boolean =>
    (language.assertion.test(name) && (calls.length > 0 || name.includes('.should'))) ||
    (language === shell && TEST_RUNNER.test(node.code) && !/^(echo|printf)$/.test(name));
  const direct = [
    ...listCallChains(root).filter(isCheck),
    ...root.findAll('assert').map((node) => ({ node, name: 'assert', calls: [node.children.slice(0, 1)] })),
    ...root
      .findAll('mark')
      .flatMap((node) => (EXPECTS_ERROR.test(node.code) ? { node, name: 'throws', calls: [] } : [])),
  ].map((chain) => {
    const isUnparsed = language === shell || language === elixir;
    const claim = parseAssertionClaim(
      isUnparsed && chain.node.role === 'call' ? { ...chain, name: 'equal', calls: [] } : chain,
    );
    const isVacuous = !isUnparsed && isTautology(chain, claim);
    return buildAssertion(
      chain.node,
      claim,
      dead.has(chain.node) || ONLY_REPORTS.test(chain.name) ? 'dead' : isVacuous ? 'tautology' : undefined,
    );
  });
  const failures = root.findAll('call', 'throw', 'assignment').filter((node) => {
    if (language.failure?.test(node.code) || (isScript && SCRIPT_FAILURE.test(node.code))) return true;
    return node.role === 'throw' && !language.failure && findGuard(node)?.role === 'if';
  });
  return [...direct, ...failures.map((node) => buildFailureAssertion(node, dead.has(node)))].sort(
    (left, right) => left.node.start - right.node.start,
  );
}
