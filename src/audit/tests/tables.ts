// The cases of a test that runs over a table.
import { type Node, parseCallChain } from '../syntax/tree';
import { resolveOrigin } from '../syntax/values';
import type { TestDefinition } from './definitions';

const ROW_ANNOTATION = /^#?\[(case|test_case|InlineData|TestCase|DataRow)\b/;

/** Resolves `list` to its literal, which may be at the top level of the file. */
function resolveListLiteral(list: Node): Node {
  const value = resolveOrigin(list);
  if (value.type === 'as_expression') return value.children[0]!;
  return value.type === 'composite_literal' ? value.children.at(-1)! : value;
}

/** What a loop iterates over. */
function findIterable(node: Node): Node | undefined {
  if (node.role === 'loop')
    return (node.children.find(({ type }) => type === 'range_clause') ?? node).findChild('right', 'value');
  const isForEach = node.role === 'call' && /\.(forEach|each)$/.test(parseCallChain(node).name);
  return isForEach ? (node.findChild('receiver') ?? node.children[0]?.children[0]) : undefined;
}

/** The table from which `annotation` gives a test its cases. */
function findAnnotationTable(annotation: Node): Node | undefined {
  if (annotation.role !== 'mark') return annotation;
  if (/^@[\w.]*parametrize\(/.test(annotation.code)) return parseCallChain(annotation.children[0]!).calls[0]?.[1];
  return /^@(Csv|Value)Source/.test(annotation.code) ? annotation.findAll('list')[0] : undefined;
}

const listAnnotations = (definition: TestDefinition): Node[] =>
  [definition, ...definition.parents].flatMap(({ annotations }) => annotations);

/** What a test, or one of its assertions, is repeated over. */
export function findTables(definition: TestDefinition, assertions: Node[]): Node[] {
  const ancestors = new Set([definition.node, ...assertions].flatMap((node) => node.getAncestry()));
  return [...listAnnotations(definition).map(findAnnotationTable), ...[...ancestors].map(findIterable)].filter(
    (table) => table !== undefined,
  );
}

/** The rows of those tables that are literals. */
export function listRows(definition: TestDefinition, assertions: Node[]): Node[] {
  const lists = new Set(findTables(definition, assertions).map(resolveListLiteral));
  return [
    ...listAnnotations(definition).filter(({ code }) => ROW_ANNOTATION.test(code)),
    ...[...lists].flatMap(({ role, children }) => (role === 'list' ? children : [])),
  ];
}
