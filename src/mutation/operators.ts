// The mutation operators. Each maps a syntax node to an edit of the source text.
import type { Language } from '../audit/syntax/languages';
import { parse } from '../audit/syntax/parse';
import type { Node, Span } from '../audit/syntax/tree';
import { toSingleLine } from '../util/format';

export interface Mutant extends Span {
  replacement: string;
  /** One-based. */
  line: number;
  change: string;
  /** Its index among the line's mutants that have the same `change`. */
  occurrence: number;
}

type Edit = Omit<Mutant, 'line' | 'occurrence'>;

interface Dialect {
  negation: string;
  emptyValue: string;
  emptyStatement: string;
}

const JAVASCRIPT: Dialect = { negation: '!', emptyValue: 'undefined', emptyStatement: 'void 0' };
const RUST: Dialect = { negation: '!', emptyValue: 'Default::default()', emptyStatement: '()' };

/** By grammar. */
const DIALECTS: Record<string, Dialect> = {
  tsx: JAVASCRIPT,
  typescript: JAVASCRIPT,
  python: { negation: 'not ', emptyValue: 'None', emptyStatement: 'None' },
  go: { negation: '!', emptyValue: 'nil', emptyStatement: '' },
  rust: RUST,
  java: { negation: '!', emptyValue: 'null', emptyStatement: '' },
};

const createSwaps = (...pairs: [string, string][]): Map<string, string> =>
  new Map(pairs.flatMap(([first, second]) => [[first, second] as const, [second, first] as const]));

const BOUNDARY_SWAPS = createSwaps(['>', '>='], ['<', '<=']);
const LOGIC_SWAPS = createSwaps(['==', '!='], ['===', '!=='], ['&&', '||'], ['and', 'or']);
const BOOLEAN_SWAPS = createSwaps(['true', 'false'], ['True', 'False']);

const BINARY_TYPE = /^(binary_expression|comparison_operator|boolean_operator)$/;
const NUMBER_TYPE = /^(number|integer|float|(int|integer|float|decimal_integer|decimal_floating_point)_literal)$/;
const BOOLEAN_TYPE = /^(true|false|boolean_literal)$/;
const SIDE_EFFECT_TYPE =
  /^((augmented_)?assignment(_expression|_statement)?|compound_assignment_expr|update_expression|(inc|dec)_statement)$/;
/** No test can observe a change in these nodes. */
const COMPILE_TIME_TYPE = /^(literal_type|type|type_annotation|type_alias_declaration|ambient_declaration)$/;
const LOGGING_CALL = /^((self|this)\.)?_?(s?log|logger|logging|tracing)(\.|::)|^console\.(debug|trace|info|warn)\b/i;
const RUST_TEST_ATTRIBUTE = /^#\[(cfg\(test\)|(\w+::)*test\b)/;
const MAX_EXCERPT_LENGTH = 40;

const formatExcerpt = (text: string): string => toSingleLine(text, MAX_EXCERPT_LENGTH);

function replaceNode({ start, end, text }: Node, replacement: string): Edit {
  return { start, end, replacement, change: `${formatExcerpt(text)} to ${formatExcerpt(replacement)}` };
}

function swapOperator({ type, children: [left, right], source }: Node, swaps: Map<string, string>): Edit | undefined {
  if (!BINARY_TYPE.test(type) || !left || !right) return;
  // The tree has no nodes for operators or parentheses.
  const [, prefix = '', operator = ''] =
    /^([\s)]*)([^\s()\w]+|\w+)/.exec(source.text.slice(left.end, right.start)) ?? [];
  const replacement = swaps.get(operator);
  if (!replacement) return;
  const start = left.end + prefix.length;
  return { start, end: start + operator.length, replacement, change: `${operator} to ${replacement}` };
}

function negateCondition(node: Node, { negation }: Dialect): Edit | undefined {
  const { parent, source, end } = node;
  const isCondition =
    parent?.type === 'conditional_expression' ? parent.children[1] === node : node.field === 'condition';
  if (parent?.role !== 'if' || !isCondition || node.type.startsWith('let_')) return;
  const start = node.start - (/\bawait\s+$/.exec(source.text.slice(parent.start, node.start))?.[0].length ?? 0);
  const replacement = `${negation}(${source.content.slice(start, end)})`;
  return { start, end, replacement, change: `negate ${formatExcerpt(source.text.slice(start, end))}` };
}

function isReturnValue(node: Node, dialect: Dialect): boolean {
  const { parent } = node;
  if (parent?.children.at(-1) !== node || node.role === 'block' || node.role === 'return') return false;
  if (parent.role === 'return' || /^(arrow_function|lambda)$/.test(parent.type)) return true;
  return dialect === RUST && parent.role === 'block' && parent.parent?.findChild('return_type') !== undefined;
}

/** Most other strings are messages or names, whose mutants say little about the tests. */
const isSignificantString = (node: Node, dialect: Dialect): boolean =>
  /^[`"']/.test(node.text) &&
  node.role === 'string' &&
  !/^(char|rune|character)_/.test(node.type) &&
  (isReturnValue(node, dialect) || node.parent?.role === 'if');

function changeLiteral(node: Node, dialect: Dialect): Edit | undefined {
  const { type, text } = node;
  if (BOOLEAN_TYPE.test(type) && BOOLEAN_SWAPS.has(text)) return replaceNode(node, BOOLEAN_SWAPS.get(text)!);
  if (isSignificantString(node, dialect)) return replaceNode(node, text.length > 2 ? '""' : '"mutant"');
  const [digits] = (NUMBER_TYPE.test(type) && /^(0(?![\dxob_])|[1-9](_?\d)*)/i.exec(text)) || [];
  if (!digits) return;
  return replaceNode(node, `${BigInt(digits.replaceAll('_', '')) + 1n}${text.slice(digits.length)}`);
}

function changeReturnValue(node: Node, dialect: Dialect): Edit | undefined {
  const isEmptyValue = /^(undefined|null|None|nil|Ok\(\(\)\)|(\w+::)?default\(\))$/.test(node.text);
  if (!isReturnValue(node, dialect) || isEmptyValue || changeLiteral(node, dialect)) return;
  const { start, end } = node;
  const change = `return ${dialect.emptyValue} instead of ${formatExcerpt(node.text)}`;
  return { start, end, replacement: dialect.emptyValue, change };
}

function deleteStatement(node: Node, dialect: Dialect): Edit | undefined {
  const { parent, role, type, start, end } = node;
  const isStatement = parent?.role === 'block' || (parent?.type === 'if_statement' && node.field === 'consequence');
  if (!isStatement || !(role === 'call' || role === 'throw' || SIDE_EFFECT_TYPE.test(type))) return;
  // In Python this declares a variable, so any later use would detect its deletion.
  if ((type === 'assignment' && node.children[0]?.type === 'identifier') || isReturnValue(node, dialect)) return;
  const replacement = dialect.emptyStatement + (node.text.endsWith(';') ? ';' : '');
  return { start, end, replacement, change: `delete ${formatExcerpt(node.text)}` };
}

/** A line's mutants are selected in this order. */
const OPERATORS: ((node: Node, dialect: Dialect) => Edit | undefined)[] = [
  (node) => swapOperator(node, BOUNDARY_SWAPS),
  negateCondition,
  deleteStatement,
  changeLiteral,
  changeReturnValue,
  // Swapping the operator of an equality test in a condition would repeat `negateCondition`.
  (node) => {
    const edit = swapOperator(node, LOGIC_SWAPS);
    return edit?.replacement.includes('=') && node.field === 'condition' && node.parent?.role === 'if'
      ? undefined
      : edit;
  },
];

/** Lists the nodes under `root`, without types, annotations, logging, syntax errors and Rust's inline tests. */
function listMutableNodes(root: Node): Node[] {
  const nodes: Node[] = [];
  let excludedUntil = 0;
  let followsTestAttribute = false;
  for (const node of root.findAll()) {
    if (node.start < excludedUntil) continue;
    const isMark = node.role === 'mark';
    const isLogging = node.role === 'call' && LOGGING_CALL.test(node.text);
    if (isMark || isLogging || followsTestAttribute || node.type === 'ERROR' || COMPILE_TIME_TYPE.test(node.type))
      excludedUntil = node.end;
    else nodes.push(node);
    followsTestAttribute = isMark && (followsTestAttribute || RUST_TEST_ATTRIBUTE.test(node.text));
  }
  return nodes;
}

export const isMutableLanguage = ({ grammar }: Language): boolean => grammar in DIALECTS;

/** Lists the mutants of `content` that start on one of `lines`. The language's grammar must have been loaded. */
export function generateMutants(content: string, language: Language, lines: Set<number>): Mutant[] {
  const dialect = DIALECTS[language.grammar];
  if (!dialect) return [];
  const lineStarts = [0, ...content.matchAll(/\n/g).map(({ index }) => index + 1)];
  const nodes = listMutableNodes(parse(content, language));
  const counts = new Map<string, number>();
  return OPERATORS.flatMap((operator) => nodes.flatMap((node) => operator(node, dialect) ?? [])).flatMap((edit) => {
    const line = lineStarts.findLastIndex((offset) => offset <= edit.start) + 1;
    if (!lines.has(line)) return [];
    const key = `${line} ${edit.change}`;
    const occurrence = counts.get(key) ?? 0;
    counts.set(key, occurrence + 1);
    return { ...edit, line, occurrence };
  });
}

export function applyMutant(content: string, { start, end, replacement }: Mutant): string {
  return content.slice(0, start) + replacement + content.slice(end);
}
