// Literals, comparisons and variables, independent of the language.
import { memoize } from '../../util/memoize';
import { countLeading, type Node, parseCallChain, unquoteString } from './tree';

const VARIABLE = /identifier|^(constant|this|self|word|token_tree)$|variable|expansion|substitution/;
const NUMBER = /^-?\.?\d[\d_.]*(e-?\d+)?[a-z]?$/i;
const KEYWORD = /^(true|false|null|none|nil|undefined)$/i;

/** Code without its layout, and with one kind of quote. */
export const toCompactCode = (text: string): string => text.replace(/['`]/g, '"').replace(/\s+|,(?=\s*[)\]}])|;$/g, '');

export const isName = (node: Node): boolean => node.type === 'identifier' && !KEYWORD.test(node.text);

export function isConstant(node: Node): boolean {
  return !node.findAll().some(({ type, text, field }) => VARIABLE.test(type) && field !== 'key' && !KEYWORD.test(text));
}

export function parseNumber(node: Node | undefined): number | undefined {
  return node && NUMBER.test(node.code) ? parseFloat(node.code.replaceAll('_', '')) : undefined;
}

/** The values of the strings, numbers and keywords under `node`. */
export function listLiterals(node: Node): string[] {
  const number = parseNumber(node);
  if (number !== undefined) return [String(number)];
  if (node.role === 'string') return [unquoteString(node.text.replace(/^[a-z@]{1,2}(?=["'])/i, ''))];
  return KEYWORD.test(node.code) ? [node.code.toLowerCase()] : node.children.flatMap(listLiterals);
}

/** The operator between the first two operands of `a <= b`, or before the operand of `not a`. */
export function getOperator({ type, children: [first, second], source, start }: Node): string {
  if (!first || !/binary|comparison|boolean_operator|unary|not_operator/.test(type)) return '';
  const between = second ? source.code.slice(first.end, second.start) : source.code.slice(start, first.start);
  return between.replace(/[()\\\s]+/g, ' ').trim();
}

export const listAssignmentTargets = (assignment: Node): Node[] =>
  assignment.children.filter(({ field }) => field === 'left' || field === 'name' || field === 'pattern');

export const getScope = (node: Node): Node =>
  node.getAncestry().find(({ role, parent }) => role === 'function' || !parent)!;

/**
 * The assignments of a function, including nested functions, by variable and in the order in which they end. For a
 * file, only those outside its functions.
 */
const indexAssignments = memoize((scope: Node) =>
  Map.groupBy(
    scope
      .findAll('assignment')
      .filter((assignment) => scope.parent ?? getScope(assignment) === scope)
      .sort((left, right) => left.end - right.end)
      .flatMap((assignment) => listAssignmentTargets(assignment).map(({ text }) => ({ text, assignment }))),
    ({ text }) => text,
  ),
);

const indexLeaves = memoize((scope: Node) =>
  Map.groupBy(
    scope.findAll().filter(({ children }) => !children.length),
    ({ text }) => text,
  ),
);

/** How many times the identifier `name` occurs in `scope`. */
export const countOccurrences = (scope: Node, name: string): number => indexLeaves(scope).get(name)?.length ?? 0;

/**
 * The value last assigned to a variable, in its function or at the top level of its file. Any other node resolves to
 * itself.
 */
export function resolveOrigin(node: Node): Node {
  if (!isName(node) && node.type !== 'constant') return node;
  const scope = getScope(node);
  const locals = indexAssignments(scope).get(node.text) ?? [];
  const local = locals[countLeading(locals, ({ assignment }) => assignment.end <= node.start) - 1];
  const parameters = scope.parent && scope.findChild('parameters');
  const isParameter = parameters?.findAll().some(({ text }) => text === node.text);
  const origin = local ?? (isParameter ? undefined : indexAssignments(node.source.nodes[0]!).get(node.text)?.[0]);
  return origin?.assignment.children.at(-1) ?? node;
}

/** `total` for `cart.total(a)`. */
export const getCalledName = (call: Node): string => parseCallChain(call).name.replace(/^[^]*\./, '');

/** The name that a function is declared under, or assigned to. */
export function findFunctionName(node: Node): Node | undefined {
  const { parent } = node;
  const isValue = (parent?.role === 'assignment' || parent?.role === 'pair') && parent.children[0] !== node;
  return node.findChild('name') ?? (isValue ? parent.children[0] : undefined);
}

/** The statements of a function or a branch. */
export function listStatements(body: Node | undefined): Node[] {
  if (!body) return [];
  return body.role === 'block' || body.type === 'arrow_expression_clause' ? body.children : [body];
}
