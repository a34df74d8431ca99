// Finds code that never runs, or whose failures are swallowed.
import { memoize } from '../../util/memoize';
import { type Node, parseCallChain } from './tree';
import { countOccurrences, findFunctionName, listStatements } from './values';

const FALSE = /^([fF]alse|0|nil|None|(!|not )[tT]rue)$|^[fF]alse\s*(&&|and\b)|(&&|\band) [fF]alse$/;
export const CLEAN_EXIT =
  /^((process\.(reallyE|e)xit|(std::)?process::exit|sys\.exit|os\._exit|os\.Exit|System\.exit|Environment\.Exit|exit!?|quit)\((0|true)?\)|exit!?( 0)?$|raise SystemExit(\(0?\))?$)/;
const PLAIN_RETURN = /^(return|next)( None| Ok\(\(\)\)| done\(\))?;?$/;
const CATCHES_ASSERTIONS =
  /^catch\s*(\(\w+(: \w+)?\))?\s*\{|^except\s*:|\b(Throwable|Error|Assert\w*|BaseException|ExpectationNotMetError|XunitException)\b/;
const HANDLES = /throw|raise|assert|expect|fail|flunk|done|reject|exit|\+\+|=|\.(push|add|append)\(|\bt\./i;

function isFailureSwallowed(handler: Node): boolean {
  const body = handler.children.findLast(({ role }) => role === 'block');
  const head = handler.code.slice(0, body && body.start - handler.start + 1);
  // Only in Java is a failed assertion not an Exception.
  const isJava = handler.children[0]?.type === 'catch_formal_parameter';
  const catches = CATCHES_ASSERTIONS.test(head) || (!isJava && /\bException\b/.test(head));
  return catches && !HANDLES.test(body?.code ?? '');
}

function isBlockTerminator(statement: Node): boolean {
  const { code, role, source, end } = statement;
  if (code === 'set +e') return !/\$\?|set -e/.test(source.code.slice(end));
  return role === 'return' || CLEAN_EXIT.test(code);
}

function isNeverCalled(node: Node): boolean {
  const name = node.role === 'function' && node.parent?.role !== 'pair' ? findFunctionName(node) : undefined;
  if (name?.type !== 'identifier' || /decorated|class/.test(`${node.parent?.type} ${node.parent?.parent?.type}`))
    return false;
  const outer = node.parent!.getAncestry().find(({ role }) => role === 'function');
  return outer !== undefined && !/method/.test(node.type) && countOccurrences(outer, name.text) === 1;
}

/** The children of `node` that do not run, or whose failures are swallowed. */
function listDeadChildren(node: Node): Node[] {
  const { children, role, type } = node;
  if (!children.length) return [];
  const { code } = node;
  const condition = node.findChild('condition') ?? (/^false\s*&&/.test(code) ? node.findChild('left') : undefined);
  if (condition && FALSE.test(condition.code) && !/^(unless|until|do_)/.test(type)) {
    return children.filter((child) => child !== condition && child.field !== 'alternative');
  }
  if (role === 'loop' && /^(\[\]|\(\)|range\(0\))$/.test(node.findChild('right', 'value')?.code ?? '')) return children;
  if (type === 'with_statement' && /^with [\w.]*suppress\((AssertionError|\w*Exception)\)/.test(code)) return children;
  if (type === 'list' && /\|\|\s*(true|:|exit 0|echo[^;&\n]*)$/.test(code)) return children;
  if (role === 'call' && /\.catch\(\(?\w*\)? ?=> ?(\{\s*\}|null|undefined)\)$/.test(code.slice(-40)))
    return [node, ...children];
  if (role === 'call' && code.startsWith('[]') && /\.(forEach|each)$/.test(parseCallChain(node).name)) return children;
  if (isNeverCalled(node)) return children;
  const handler = children.findIndex((child) => child.role === 'catch');
  if (children.some((child) => child.role === 'catch' && isFailureSwallowed(child))) return children.slice(0, handler);
  const exit = role === 'block' || !node.parent ? children.findIndex(isBlockTerminator) : -1;
  // A declared function is hoisted above a return.
  return exit < 0
    ? []
    : children.slice(exit + 1).filter((child) => !/function_(declaration|statement)/.test(child.type));
}

export function findDeadCode(root: Node): Set<Node> {
  const dead = new Set<Node>();
  for (const node of root.findAll()) {
    for (const child of dead.has(node) ? node.children : listDeadChildren(node)) dead.add(child);
  }
  return dead;
}

/** The first `return` without a value that is directly in `body`, or is the first statement of an `if` there. */
export const findEarlyReturn = memoize((body: Node): { node: Node; conditional: boolean } | undefined => {
  const node = body.children.find((statement) => {
    const [first] = statement.role === 'if' ? listStatements(statement.findChild('consequence', 'body')) : [statement];
    return first?.role === 'return' && PLAIN_RETURN.test(first.code);
  });
  return node && { node, conditional: node.role === 'if' };
});

/** The nearest `if`, `case` or `catch` that decides whether a node runs, within its function. */
export function findGuard(node: Node): Node | undefined {
  const guard = node
    .getAncestry()
    .find(({ role }) => role === 'if' || role === 'case' || role === 'catch' || role === 'function');
  return guard?.role === 'function' || guard?.findChild('condition')?.contains(node) ? undefined : guard;
}
