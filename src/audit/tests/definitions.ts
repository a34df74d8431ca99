// Finds where a file's tests are defined, whether by calls or as functions.
import { findEarlyReturn, findGuard } from '../syntax/control-flow';
import { go, type Language, python, ruby, rust } from '../syntax/languages';
import { type Chain, countLeading, listCallChains, type Node, unquoteString } from '../syntax/tree';
import { findFunctionName, listAssignmentTargets, resolveOrigin } from '../syntax/values';

/** A test, a suite or another named function. */
export interface TestDefinition {
  kind: 'test' | 'suite' | 'helper';
  name: string;
  node: Node;
  body: Node;
  /** Its decorators, annotations or attributes; for a call, the arguments of `.each` and similar. */
  annotations: Node[];
  /** Its annotations, modifiers and options, as code. */
  head: string;
  /** The enclosing suites and tests, outermost first. */
  parents: TestDefinition[];
  /** How many conditions can skip it. `ALWAYS` where it never runs. */
  skips: number;
}

export const ALWAYS = Infinity;
const SET_UP = /^set_?up|autouse|\b(Before\w*|SetUp|TestInitialize)\b/i;
const TEST_FACTORY = /^(suite|(test|it)\.extend)[(<]/;
const HIDDEN = /^(?:\w+\.)*(\w+)\.__test__\s*=\s*False/;
const CONDITIONAL =
  /(skip_?(if|unless|when)|runIf|\.if|(Disabled|Enabled)(On|If|For|In)\w*|assume\w*|Skip\.If\w*|importorskip|\b(if|unless):|cfg(_attr)?(?=\((?!any\(\)|false)))(?! ?\(?(true|false)\b)|\bskip: ?(?!true|")\S/gi;

const countSkipConditions = (code: string): number => code.match(CONDITIONAL)?.length ?? ALWAYS;

function parseDeclaringCall({ node, name, calls }: Chain): TestDefinition[] {
  const [title, ...rest] = calls.at(-1) ?? [];
  const isCallback = ({ role, field }: Node): boolean => role === 'function' || field === 'block';
  if (!title || (!rest.length && title.role !== 'string' && !isCallback(title))) return [];
  const options = rest.filter((arg) => /^(object|pair|simple_symbol)$/.test(resolveOrigin(arg).type));
  const callback = [title, ...rest].find(isCallback) ?? rest.find((arg) => !options.includes(arg));
  // `test.skip(condition, 'reason')` declares nothing.
  if (title.role !== 'string' && (callback ?? title).role === 'string') return [];
  const tags =
    /(@tag\b.*\n\s*)+$/.exec(node.source.content.slice(Math.max(0, node.start - 300), node.start))?.[0] ?? '';
  const definition = {
    name: callback === title ? '(unnamed)' : unquoteString(title.text),
    node,
    body: callback?.findChild('body') ?? callback ?? title,
    annotations: calls.slice(0, -1).flat(),
    head: `${name} ${options.map((option) => resolveOrigin(option).code).join()}${tags}`,
  };
  const isSuite = /describe(?!Table)|suite|context|feature|shared_|When/i.test(name);
  return [{ ...definition, kind: isSuite ? 'suite' : 'test', parents: [], skips: callback ? 0 : ALWAYS }];
}

function parseFunctionDefinition(node: Node, language: Language): TestDefinition[] {
  const name = findFunctionName(node);
  const body = node.findChild('body') ?? (language === ruby ? name : undefined);
  if (!name || !body) return [];
  const siblings = node.parent!.children;
  const index = countLeading(siblings, ({ start }) => start < node.start);
  let first = index;
  while (siblings[first - 1]?.role === 'mark') first--;
  const annotations = [...siblings.slice(first, index), ...node.children.filter(({ role }) => role === 'mark')];
  const head = node.source.code.slice(siblings[first]!.start, name.start).replace(/\s+/g, ' ');
  const kind = node.role === 'class' ? 'suite' : language.test?.test(head + name.text) ? 'test' : 'helper';
  return [{ kind, name: name.text, node, body, annotations, head, parents: [], skips: 0 }];
}

const getSuperclasses = ({ node }: TestDefinition): string => node.findChild('superclasses')?.code ?? '';

/** pytest collects a class by its name, and unittest by its base class. */
function isUncollected(suite: TestDefinition, baseNames: Set<string>): boolean {
  const { name } = suite;
  return !name.startsWith('Test') && !/\(\s*(?!object\b)\w/.test(getSuperclasses(suite)) && !baseNames.has(name);
}

/** The code of each annotation that is an alias for another: `later = pytest.mark.skip`. */
function resolveAnnotationAliases({ annotations }: TestDefinition): string {
  const aliases = annotations.flatMap(({ children: [name] }) =>
    name?.type === 'identifier' ? resolveOrigin(name) : [],
  );
  return aliases.map(({ code }) => ` ${code}`).join('');
}

/** Lists the call chains under `root`. A variable that holds a test function, such as a uvu suite, is read as `test`. */
function listChainsWithTestAliases(root: Node): Chain[] {
  const aliases = new Set(
    root
      .findAll('assignment')
      .filter(({ children }) => TEST_FACTORY.test(children.at(-1)?.code ?? ''))
      .flatMap((assignment) => listAssignmentTargets(assignment).map(({ text }) => text)),
  );
  return listCallChains(root).map((chain) => ({
    ...chain,
    name: chain.name.replace(/^[\w$]+/, (name) => (aliases.has(name) ? 'test' : name)),
  }));
}

export function findTestDefinitions(root: Node, language: Language, path: string): TestDefinition[] {
  const definitions = [
    ...listChainsWithTestAliases(root).flatMap((chain) =>
      language.block?.test(chain.name) ? parseDeclaringCall(chain) : [],
    ),
    ...root.findAll('function', 'class').flatMap((node) => parseFunctionDefinition(node, language)),
  ].sort((left, right) => left.node.start - right.node.start);
  const byNode = new Map(definitions.map((definition) => [definition.node, definition]));
  const listEnclosing = (node: Node): TestDefinition[] =>
    node.parent!.getAncestry().flatMap((ancestor) => byNode.get(ancestor) ?? []);

  // A build constraint is a condition, unless it names what is never set.
  const [fileMark] = language.skipsFile?.exec(`${path}\n${root.source.content}`) ?? [];
  const isConstraint =
    (language === go || language === rust) && !/^\/\/go:build (ignore|never)|^func TestMain/m.test(root.source.content);
  let fileSkips = fileMark === undefined ? 0 : isConstraint ? 1 : ALWAYS;
  // A skip applies to the function that contains it; in set-up code, to the enclosing suite or file.
  for (const skip of root.findAll()) {
    const isStatement = skip.role
      ? /call|assignment|throw/.test(skip.role)
      : language === ruby && !skip.children.length && (skip.parent?.role === 'block' || skip.field === 'body');
    if (!isStatement || !language.skip?.test(skip.code) || byNode.has(skip)) continue;
    const owner = listEnclosing(skip).find(
      ({ kind, name, head }) => kind !== 'helper' || !(SET_UP.test(name) || SET_UP.test(head)),
    );
    const isPartial = findGuard(skip) ?? (language === go && skip.getAncestry().find(({ role }) => role === 'loop'));
    const skips = isPartial || /^test\.\w+\((?!true|\))/.test(skip.code) ? 1 : countSkipConditions(skip.code);
    if (owner) owner.skips += skips;
    else fileSkips += skips;
  }
  const hidden = new Set(root.findAll('assignment').flatMap(({ code }) => HIDDEN.exec(code)?.[1] ?? []));
  const baseNames = new Set(definitions.flatMap((definition) => getSuperclasses(definition).match(/\w+/g) ?? []));
  for (const definition of definitions) {
    if (hidden.has(definition.name)) definition.skips = ALWAYS;
    const outer = listEnclosing(definition.node).reverse();
    const isInner = outer.some(({ kind }) => kind !== 'suite');
    if (definition.node.role === 'function' && isInner) definition.kind = 'helper';
    definition.parents = outer.filter(({ kind }) => kind !== 'helper');
    const parent = definition.parents.at(-1);
    const exit = parent?.kind === 'suite' ? findEarlyReturn(parent.body) : undefined;
    const head = definition.head + (language === python ? resolveAnnotationAliases(definition) : '');
    if (definition.kind !== 'helper') definition.skips += parent?.skips ?? fileSkips;
    if (language.skipMark?.test(head) && definition.kind !== 'helper') definition.skips += countSkipConditions(head);
    if (
      definition.kind !== 'helper' &&
      ((exit && exit.node.start < definition.node.start) || findGuard(definition.node.parent!)?.role === 'if')
    )
      definition.skips++;
    if (language === python && definition.kind === 'suite' && isUncollected(definition, baseNames))
      definition.skips = ALWAYS;
  }
  // A second function of the same name replaces the first.
  const isReplaceable = ({ kind, node }: TestDefinition): boolean =>
    kind === 'test' && /^(function_definition|method)$/.test(node.type);
  const getKey = (definition: TestDefinition): unknown =>
    isReplaceable(definition) ? `${definition.parents.at(-1)?.node.start}.${definition.name}` : definition;
  return [...new Map(definitions.map((definition) => [getKey(definition), definition])).values()];
}
