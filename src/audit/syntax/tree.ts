// One syntax tree type for every language. Each grammar has its own node types, which are mapped to common roles.
import { memoize } from '../../util/memoize';

const TYPES = {
  call: 'call call_expression method_invocation invocation_expression macro_invocation command',
  member: `member_expression subscript_expression attribute selector_expression field_expression field_access
    member_access_expression scoped_identifier scope_resolution generic_name generic_function`,
  function: `function_declaration generator_function_declaration function_expression arrow_function method_definition
    function_definition lambda method_declaration func_literal function_item closure_expression lambda_expression
    local_function_statement method singleton_method do_block`,
  class: 'class_declaration class_definition class mod_item',
  block: 'statement_block block body_statement block_body compound_statement then',
  if: `if_statement if_expression elif_clause if if_modifier unless unless_modifier ternary_expression
    conditional_expression conditional`,
  case: `expression_case default_case type_case communication_case switch_case switch_default match_arm case_item
    switch_section switch_rule switch_block_statement_group switch_expression_arm case_clause when`,
  loop: `for_statement for_in_statement for_expression enhanced_for_statement foreach_statement for_in_clause for
    while_statement while_expression`,
  catch: 'catch_clause except_clause rescue',
  return: 'return_statement return_expression return next',
  throw: 'throw_statement throw_expression raise_statement',
  assert: 'assert_statement test_command',
  assignment: `assignment assignment_expression assignment_statement variable_declarator short_var_declaration
    let_declaration var_spec const_spec const_item`,
  string: `string template_string regex interpreted_string_literal raw_string_literal string_literal char_literal
    rune_literal character_literal verbatim_string_literal raw_string heredoc_body`,
  list: 'array list tuple literal_value element_value_array_initializer array_expression',
  pair: 'pair keyword_argument keyed_element',
  mark: 'decorator attribute_item annotation marker_annotation attribute_list',
};

type Role = keyof typeof TYPES;
const ROLES = new Map(
  Object.entries(TYPES).flatMap(([role, types]) => types.split(/\s+/).map((type) => [type, role as Role])),
);

export interface Span {
  start: number;
  end: number;
}

/** A file in three views of one length, so that an offset means the same in each. */
export interface Source {
  content: string;
  /** Without comments. */
  text: string;
  /** Without comments, and with only the quotes of strings. */
  code: string;
  comments: Span[];
  /** In the order in which they start. */
  nodes: Node[];
}

/** Binary search: the number of leading `items` for which `isBefore` is true. It must be false for all the others. */
export function countLeading<T>(items: T[], isBefore: (item: T) => boolean): number {
  let [low, high] = [0, items.length];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (isBefore(items[middle]!)) low = middle + 1;
    else high = middle;
  }
  return low;
}

/** The `items` inside `outer`. They must be sorted by the start of their spans. */
export function listWithin<T>(items: T[], outer: Span, getSpan: (item: T) => Span): T[] {
  const [from, to] = [outer.start, outer.end + 1].map((offset) =>
    countLeading(items, (item) => getSpan(item).start < offset),
  );
  return items.slice(from, to).filter((item) => getSpan(item).end <= outer.end);
}

const listNewlineOffsets = memoize(({ content }: Source) => [...content.matchAll(/\n/g)].map(({ index }) => index));

export const getLineNumber = (source: Source, offset: number): number =>
  countLeading(listNewlineOffsets(source), (newline) => newline < offset) + 1;

export class Node {
  readonly children: Node[] = [];
  readonly role: Role | undefined;
  private readonly index: number;

  constructor(
    readonly source: Source,
    readonly parent: Node | undefined,
    readonly type: string,
    /** Its field in its parent: `name`, `body`, `condition`. */
    readonly field: string | null,
    readonly start: number,
    readonly end: number,
  ) {
    this.role = ROLES.get(type);
    this.index = source.nodes.push(this) - 1;
    parent?.children.push(this);
  }

  get text(): string {
    return this.source.text.slice(this.start, this.end);
  }

  get code(): string {
    return this.source.code.slice(this.start, this.end);
  }

  get line(): number {
    return getLineNumber(this.source, this.start);
  }

  findChild(...fields: string[]): Node | undefined {
    return this.children.find(({ field }) => field !== null && fields.includes(field));
  }

  /** This node and its descendants; if `roles` is not empty, only those with one of these roles. */
  findAll(...roles: Role[]): Node[] {
    let last: Node | undefined = this.children.at(-1);
    while (last?.children.length) last = last.children.at(-1);
    const nodes = this.source.nodes.slice(this.index, (last ?? this).index + 1);
    return roles.length ? nodes.filter(({ role }) => role && roles.includes(role)) : nodes;
  }

  /** This node and its ancestors, innermost first. */
  getAncestry(): Node[] {
    const nodes: Node[] = [this];
    for (const { parent } of nodes) if (parent) nodes.push(parent);
    return nodes;
  }

  contains(other: Span): boolean {
    return this.start <= other.start && other.end <= this.end;
  }
}

export const unquoteString = (text: string): string =>
  text.replace(/^(['"`])([^]*)\1$/, '$2').replace(/\\(['"`])/g, '$1');

/** `expect(a).not.toBe(1)` has the name `expect.not.toBe`, and the arguments `[[a], [1]]`. */
export interface Chain {
  node: Node;
  name: string;
  calls: Node[][];
}

export const isLink = (node?: Node): boolean => node?.role === 'call' || node?.role === 'member';

export function parseCallChain(node: Node): Chain {
  const [names, calls]: [string[], Node[][]] = [[], []];
  const parts = [node];
  for (let part; (part = parts.pop());) {
    if (part.field === 'arguments' && part.role !== 'string') calls.push(part.children);
    else if (/^(arguments?|block)$/.test(part.field ?? '')) calls.push([...(calls.pop() ?? []), part]);
    else if (isLink(part)) parts.push(...part.children.toReversed());
    else if (part.role === 'string' || !part.children.length) names.push(unquoteString(part.text));
  }
  // A module that is used where it is required is treated as its name: `require('node:assert').ok(a)` is
  // `assert.ok(a)`.
  const required =
    names[0] === 'require' && calls.length > 1 && /^require\((['"])(?:node:)?([\w/]+)\1\)/.exec(node.text);
  if (!required) return { node, name: names.join('.'), calls };
  return { node, name: [...(required[2] ?? '').split('/'), ...names.slice(1)].join('.'), calls: calls.slice(1) };
}

/** Every whole chain of calls and members under a node. */
export function listCallChains(node: Node): Chain[] {
  return node
    .findAll('call', 'member')
    .filter(({ parent }) => !isLink(parent))
    .map(parseCallChain);
}
