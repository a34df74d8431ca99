// What an assertion claims about its subject, and how strongly, independent of the assertion library.
import { type Chain, isLink, type Node, parseCallChain } from '../syntax/tree';
import { getOperator, isConstant, parseNumber } from '../syntax/values';

export const STRENGTH = { exists: 0, bound: 1, part: 2, exact: 3 };

export interface Claim {
  matcher: string;
  subject: Node | undefined;
  expected: Node[];
  strength: number;
  /** The assertion expects an error, and `strength` is how precisely it specifies that error. */
  throws: boolean;
  /** How far off a number may be. */
  tolerance: number;
  /** For a bound: its side, and its number, signed so that more is looser. */
  bound?: { side: 'over' | 'under'; slack: number };
  /** Each `or` makes it easier to meet, and each `and` harder. */
  ors: number;
  ands: number;
}

/** The matcher for each operator, and for its negation. */
const OPERATORS: [RegExp, string, string][] = [
  [/^(===?|is)$/, 'equal', 'not.equal'],
  [/^(!==?|is not)$/, 'not.equal', 'equal'],
  [/^>=?$/, 'greater', 'less'],
  [/^<=?$/, 'less', 'greater'],
  [/^(in|=~)$/, 'contain', 'not.contain'],
  [/^not in$/, 'not.contain', 'contain'],
  [/^instanceof$/, 'instance', 'instance'],
];
const TRUE = /(^|\.)(assert|ok|(assert_?|Is|is|Be|toBe|be_)?(true|truthy)|That)$/i;
const FALSE = /(^|\.)(refute|notOk|(assert_?|Is|is|Be|toBe|be_)?(false|falsy|falsey))$/i;
const EXISTS =
  /(?<!un)defined|(not|refute)[._a-z]*(none|null|nil|undefined|empty|zero)|exist|instance|kind_?of|be[._]an?$|(Is|Of)Type|typeof|is_?(some|ok|array)|present|(?<!not.*)called$|not[._a-z]*(throw|raise)|nothing_raised|NoErr/i;
const OVER = /greater|above|least|positive|\.gte?$/i;
const UNDER = /less|below|(?<!al)most|negative|\.lte?$/i;
const NOT_EQUAL = /(not|refute)[._a-z]*(equals?(to)?|be|eql?|same)$|_ne$/i;
const PART =
  /[cC]ontain(?!sExactly|_exactly)|[iI]nclud|[mM]atch(es|Object)?$|[rR]egex|([sS]tarts?|[eE]nds?)_?[wW]ith|Prefix|Suffix|In$|Property$|Length$|Len$|Size$|[sS]ubset|[kK]eys?$|Called(Times|Once)$|called_once$/;
export const SIZE = /^len\(|\.(length|size|Count|Length|len|count)(\(\))?$/;
const THROWS = /throw|raise|reject|panic/i;
const ANY_ERROR = /^(\w+\.)*(Error|Exception|BaseException|StandardError|Throwable)(\.class)?$/;
const EMPTY_VALUE = /^(null|None|nil|undefined|""|\[\])$/;

/** The matcher and its operands, wherever the library puts them. */
function extractMatcher({ node, name, calls }: Chain): [string, Node[]] {
  let operands = calls.flat().filter(({ text }) => !/^(t|s\.T\(\))$/.test(text));
  const should = /\.(should|must_|wont_|assert_(not_|any_|has_)?(call|await))/i;
  if (should.test(name)) {
    let receiver = node;
    while (isLink(receiver) && should.test(parseCallChain(receiver).name)) receiver = receiver.children[0]!;
    operands = [receiver, ...operands.filter((operand) => !receiver.contains(operand))];
  }
  const [subject, matcher] = operands;
  if (!subject || !matcher || !/(to|to_not|should(_?not)?|that)$/i.test(name) || isConstant(matcher))
    return [name, operands];
  if (getOperator(matcher))
    return [
      `${name}.${OPERATORS.find(([sign]) => sign.test(getOperator(matcher)))?.[1]}`,
      [subject, matcher.children[1]!],
    ];
  const inner = parseCallChain(matcher);
  return [`${name}.${inner.name}`, [subject, ...inner.calls.flat()]];
}

function getTolerance(matcher: string, operands: Node[], code: string): number {
  const named =
    /\b(places|decimal|precision|delta|abs|rel|[ar]tol|\w+_tol|epsilon|tolerance|[wW]ithin|offset|be_within)\s*[=:(]\s*([\d.]+(?:e-?\d+)?)/.exec(
      code,
    );
  const third = parseNumber(operands[2]);
  const inDigits = named
    ? /places|decimal|precision/.test(named[1]!)
    : /toBeCloseTo|AlmostEqual|^Assert\.Equal$/.test(matcher);
  const amount = named
    ? Number(named[2])
    : /close|almost|delta|epsilon|approx|equals?$/i.test(matcher)
      ? third
      : undefined;
  if (amount !== undefined) return inDigits && Number.isInteger(amount) ? 10 ** -amount / 2 : amount;
  return matcher.endsWith('toBeCloseTo') ? 0.005 : /almost|approx|close/i.test(code) ? 1e-7 : 0;
}

function getStrength(matcher: string, subject: Node | undefined, expected: Node[]): number {
  const expectedCode = expected[0]?.code ?? '';
  if (
    matcher === 'truthy' ||
    EXISTS.test(matcher) ||
    /^(typeof\b|type\(|bool\(|Boolean\(|!!)/.test(subject?.code ?? '')
  )
    return STRENGTH.exists;
  if (
    /^(expect\.any|(mock\.)?ANY$|anything)/.test(expectedCode) ||
    (NOT_EQUAL.test(matcher) && EMPTY_VALUE.test(expectedCode))
  )
    return STRENGTH.exists;
  if (OVER.test(matcher) || UNDER.test(matcher) || NOT_EQUAL.test(matcher)) return STRENGTH.bound;
  const isSize = SIZE.test(subject?.code ?? '');
  const hasWildcard = expected.some(({ code }) => /expect\.(any|\w+Containing|stringMatching)|\bANY\b/.test(code));
  return PART.test(matcher) || matcher === 'holds' || isSize || hasWildcard ? STRENGTH.part : STRENGTH.exact;
}

function buildClaim(matcher: string, operands: Node[], whole: Node): Claim {
  // Libraries differ on operand order. The subject is the operand that is not a constant.
  const [first, second] = operands;
  const swapped = first !== undefined && second !== undefined && isConstant(first) && !isConstant(second);
  const subject = swapped ? second : first;
  const expected = swapped ? [first] : operands.slice(1, /With$|_with$/.test(matcher) ? undefined : 2);
  const throws = THROWS.test(matcher) && !EXISTS.test(matcher);
  const details = operands.filter(
    (operand, index) =>
      operand.role !== 'function' &&
      operand.field !== 'block' &&
      !ANY_ERROR.test(operand.code) &&
      !(index === 0 && operand.role === 'call'),
  );
  const limit = parseNumber(expected[0]);
  const side = OVER.test(matcher) !== swapped ? 'over' : 'under';
  const isBound = limit !== undefined && (OVER.test(matcher) || UNDER.test(matcher));
  return {
    matcher,
    subject,
    expected,
    strength: throws ? Math.min(1 + details.length, STRENGTH.exact) : getStrength(matcher, subject, expected),
    throws,
    tolerance: getTolerance(matcher, operands, whole.code),
    bound: isBound ? { side, slack: side === 'over' ? -limit : limit } : undefined,
    ors: 0,
    ands: 0,
  };
}

/** The claim that `condition` is true, or false if `isTrue` is false. */
export function parseConditionClaim(condition: Node, isTrue: boolean): Claim {
  const operator = getOperator(condition);
  const [first, second] = condition.children;
  if (first && /^(!|not)$/.test(operator)) return parseConditionClaim(first, !isTrue);
  if (first && second && /^(\|\||or|&&|and)$/.test(operator)) {
    const [left, right] = [parseConditionClaim(first, isTrue), parseConditionClaim(second, isTrue)];
    const isOr = /\||or/.test(operator) === isTrue;
    const leading = left.strength < right.strength === isOr ? left : right;
    return { ...leading, ors: left.ors + right.ors + Number(isOr), ands: left.ands + right.ands + Number(!isOr) };
  }
  const matchers = OPERATORS.find(([sign]) => sign.test(operator));
  if (matchers) return buildClaim(matchers[isTrue ? 1 : 2], condition.children, condition);
  if (condition.role !== 'call') return buildClaim(isTrue ? 'truthy' : 'equal', [condition], condition);
  const { name, calls } = parseCallChain(condition);
  const predicate = name.replace(/^[^]*\./, '');
  const isKnown = /equal/i.test(predicate) || EXISTS.test(predicate);
  return buildClaim(
    isKnown ? predicate : 'holds',
    isKnown && calls.at(-1)?.length === 2 ? calls.at(-1)! : [condition],
    condition,
  );
}

export function parseAssertionClaim(chain: Chain): Claim {
  const [name, operands] = extractMatcher(chain);
  // The prefix before the assertion's name is its receiver.
  const matcher = name.replace(/^.*?(?=assert|expect|should|must_|wont_)/i, '');
  const [first, second] = operands;
  const expectsTrue = /^true$/i.test(second?.code ?? '') && !/not/i.test(matcher);
  if (first && (TRUE.test(matcher) || (expectsTrue && (getOperator(first) || first.role === 'call'))))
    return parseConditionClaim(first, true);
  return first && FALSE.test(matcher) ? parseConditionClaim(first, false) : buildClaim(matcher, operands, chain.node);
}
