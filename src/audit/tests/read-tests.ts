// Parses one side of a change into tests, each with the assertions that it reaches.
import { listInlineTests, mayContainTests, type ParsedFile } from '../change/parsed-files';
import { excludeItems, tokenizeCode } from '../change/tokens';
import { findDeadCode, findEarlyReturn } from '../syntax/control-flow';
import { javascript, type Language, python } from '../syntax/languages';
import { countLeading, listWithin, type Node } from '../syntax/tree';
import { getCalledName } from '../syntax/values';
import { type Assertion, findAssertions } from './assertions';
import { ALWAYS, findTestDefinitions, type TestDefinition } from './definitions';
import { listRows } from './tables';

const LOOP =
  /\.(?:forEach|each)\b|\bfor(each)?\b|\bparametri[sz]e|@Parameterized|\[(?:test_case|rstest|Theory|TestCase|DataRow)/;
const FOCUS =
  /^(RSpec\.)?f(it|test|describe|context|specify)|^F[A-Z]\w+ |^\S*\.only\b|[{,]\s*only\s*(:(?!\s*false\b)|[,}])|:focus\b|\bfocus: true/;
const MAX_HELPER_DEPTH = 3;
/** Every repeating test of a file gets a copy of the data around it, up to this many distinct tokens. */
const MAX_SHARED_WORD_COUNT = 500;

export interface Test {
  path: string;
  language: Language;
  definition: TestDefinition;
  /** Empty for a script with no test blocks, which is read as one test. */
  name: string;
  suite: string;
  /** How many conditions can skip it. */
  skips: number;
  /** It never runs. */
  skipped: boolean;
  returnsEarly: boolean;
  focused: boolean;
  /** Whether its file has a name that test runners collect. */
  collected: boolean;
  /** For a script: it asserts only in functions, for other files to call. */
  isSupport: boolean;
  rows: Node[];
  /** It runs over a table or in a loop. */
  repeats: boolean;
  /** The assertions that can fail, including those in its helpers. */
  assertions: Assertion[];
  /** Its direct assertions that cannot fail. */
  vacuousAssertions: Assertion[];
  /** The tokens of its body and table. */
  words: string[];
  /** The tokens of the helpers that it calls and, if it repeats, of the data around it. */
  indirectWords: string[];
  calls: string[];
}

export const listAllWords = (test: Test): string[] => [...test.words, ...test.indirectWords];

interface TestFile {
  path: string;
  language: Language;
  root: Node;
  tests: TestDefinition[];
  helpers: Map<string, TestDefinition[]>;
  assertions: Assertion[];
  dead: Set<Node>;
}

function buildTestFile({ path, role }: ParsedFile, language: Language, root: Node): TestFile {
  // In a file with inline tests, an `assert!` in production code belongs to no test.
  const definitions = findTestDefinitions(root, language, path);
  const tests = definitions.filter(({ kind }) => kind === 'test');
  const parts = new Set([...(role === 'test' ? [root] : listInlineTests(root)), ...tests.map(({ node }) => node)]);
  const isInTests = ({ node }: { node: Node }): boolean => node.getAncestry().some((ancestor) => parts.has(ancestor));
  const helpers = Map.groupBy(
    definitions.filter((item) => item.kind === 'helper' && isInTests(item)),
    ({ name }) => name,
  );
  const dead = findDeadCode(root);
  const assertions = findAssertions(root, language, dead, !tests.length).filter(isInTests);
  return { path, language, root, tests, helpers, assertions, dead };
}

const listCalledNames = (body: Node): string[] => body.findAll('call').map(getCalledName);
const listAssertionsWithin = (file: TestFile, span: Node): Assertion[] =>
  listWithin(file.assertions, span, ({ node }) => node);

/** The first file that defines each helper: among all files, and among those that have no tests. */
type HelperIndex = Record<'all' | 'support', Map<string, TestFile>>;

/** The helpers that a body calls, once for each call. They may be in another of the changed files. */
function findCalledHelpers(
  file: TestFile,
  body: Node,
  index: HelperIndex,
  depth = 0,
): { helperFile: TestFile; helper: TestDefinition }[] {
  if (depth === MAX_HELPER_DEPTH) return [];
  // In languages with explicit imports, a function in another test file is private to that file.
  const isPrivate = file.language.block === javascript.block || file.language === python;
  const shared = isPrivate ? index.support : index.all;
  const names = body.children.length ? listCalledNames(body) : [body.text];
  return (depth ? [...new Set(names)] : names).flatMap((name) => {
    const helperFile = file.helpers.has(name) ? file : shared.get(name);
    const sameNameHelpers = helperFile?.helpers.get(name) ?? [];
    const helper =
      sameNameHelpers[countLeading(sameNameHelpers, ({ node }) => node.start < body.end) - 1] ?? sameNameHelpers[0];
    if (!helperFile || !helper || (helperFile === file && body.contains(helper.body))) return [];
    return [{ helperFile, helper }, ...findCalledHelpers(helperFile, helper.body, index, depth + 1)];
  });
}

function hasEarlyReturn(body: Node, directAssertions: Assertion[]): boolean {
  const exit = findEarlyReturn(body);
  // After an assertion, a return under an `if` only narrows a type or ends a case.
  const cutOff = exit?.conditional ? directAssertions[0] : directAssertions.at(-1);
  return exit !== undefined && cutOff !== undefined && cutOff.node.start > exit.node.start;
}

function buildTests(file: TestFile, index: HelperIndex): Test[] {
  const { path, language, root, tests } = file;
  const script: TestDefinition = {
    kind: 'test',
    name: '',
    node: root,
    body: root,
    annotations: [],
    head: '',
    parents: [],
    skips: 0,
  };
  const getFullText = ({ node, annotations }: TestDefinition): string =>
    root.text.slice(Math.min(node.start, annotations[0]?.start ?? Infinity), node.end);
  const helpers = [...file.helpers.values()].flat();
  // Tables are kept outside the tests, and outside the helpers that check.
  const taken = [...tests, ...helpers.filter(({ body }) => listAssertionsWithin(file, body).length)];
  const data = [...new Set(excludeItems(tokenizeCode(root.text), taken.map(getFullText).flatMap(tokenizeCode)))];
  const listTableWords = (rows: Node[]): string[] =>
    data.length <= MAX_SHARED_WORD_COUNT ? data : rows.flatMap(({ text }) => tokenizeCode(text));
  const helperBodies = new Set(helpers.map(({ body }) => body));
  const canFail = ({ flaw }: Assertion): boolean => !flaw;

  return (tests.length ? tests : file.assertions.some(canFail) ? [script] : []).map((definition) => {
    const { node, body, head, parents, annotations } = definition;
    const directAssertions = [...new Set([...annotations, node].flatMap((part) => listAssertionsWithin(file, part)))];
    const called = definition === script ? [] : findCalledHelpers(file, body, index);
    const rows =
      definition === script
        ? []
        : listRows(
            definition,
            directAssertions.map((item) => item.node),
          );
    const repeats =
      rows.length > 0 || LOOP.test(head + node.code) || node.getAncestry().some(({ role }) => role === 'loop');
    // Failure messages are reworded freely, so they do not identify a test.
    const messages = directAssertions
      .filter((item) => language.failure?.test(item.node.code))
      .flatMap((item) => tokenizeCode(item.node.text));
    const skips = file.dead.has(node)
      ? ALWAYS
      : called.reduce((sum, { helper }) => sum + helper.skips, definition.skips);
    return {
      path,
      language,
      definition,
      name: definition.name,
      suite: parents.map(({ name }) => name).join(' > '),
      skips,
      skipped: skips === ALWAYS,
      returnsEarly: definition !== script && hasEarlyReturn(body, directAssertions),
      focused: [definition, ...parents].some((item) => item.node.role === 'call' && FOCUS.test(item.head)),
      collected: language.collected.test(path),
      isSupport:
        definition === script &&
        directAssertions.every((item) => item.node.getAncestry().some((ancestor) => helperBodies.has(ancestor))),
      rows,
      repeats,
      assertions: [
        ...directAssertions,
        ...called.flatMap(({ helperFile, helper }) => listAssertionsWithin(helperFile, helper.body)),
      ].filter(canFail),
      vacuousAssertions: directAssertions.filter(({ flaw }) => flaw),
      words: excludeItems(tokenizeCode(repeats ? getFullText(definition) : body.text), messages),
      indirectWords: [
        ...[...new Set(called.map(({ helper }) => helper))].flatMap((helper) => tokenizeCode(helper.body.text)),
        ...(repeats ? listTableWords(rows) : []),
      ],
      calls: tokenizeCode(listCalledNames(body).join(' ')),
    };
  });
}

export function readTests(files: ParsedFile[], side: 'old' | 'now'): Test[] {
  const read = files
    .filter(mayContainTests)
    .flatMap((file) => (file[side] ? buildTestFile(file, file.language!, file[side]) : []));
  const indexHelpers = (testFiles: TestFile[]): Map<string, TestFile> =>
    new Map(testFiles.toReversed().flatMap((file) => [...file.helpers.keys()].map((name) => [name, file] as const)));
  const index = { all: indexHelpers(read), support: indexHelpers(read.filter(({ tests }) => !tests.length)) };
  return read.flatMap((file) => buildTests(file, index));
}
