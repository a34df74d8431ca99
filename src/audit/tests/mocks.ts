// Finds tests whose subject was replaced by a mock, so that they test only the replacement.
import { toSingleLine } from '../../util/format';
import { memoize } from '../../util/memoize';
import { getFileStem } from '../change/file-roles';
import { findNewNodes, type ParsedFile } from '../change/parsed-files';
import { TokenIndex } from '../change/token-index';
import type { CandidateFinding } from '../change/types';
import { listCallChains, type Node, parseCallChain } from '../syntax/tree';
import { findFunctionName, isConstant, listStatements, resolveOrigin, toCompactCode } from '../syntax/values';
import type { Comparison } from './comparison';
import type { TestDefinition } from './definitions';
import type { Test } from './read-tests';

const MODULE_MOCK = /^(jest|vi|(t\.)?mock)\.(mock|doMock|unstable_mockModule|module)$/;
const MOCK =
  /\.define_singleton_method$|^Object\.(assign|defineProperty)$|(^|\.)(mock\.method|setattr|stub|replaceProperty|ApplyFunc\w*)(\.|$)|^(\w*mock\w*\.)*patch(\.object)?$|^(sinon|td)\.replace$|\.mock(Return|Resolved|Implementation)\w*$|^(Mockito\.)?(when\.then|do(Return|Answer))|^allow\w*\.to$|\.Returns(Async)?$/;
const MOCK_FACTORY = /^((jest|vi|mock|sinon)\.(fn|stub)|(mock\.)?(Magic|Async)?Mock)\(/;
const MODULE_CACHE = /^(require\.cache|sys\.modules)\[/;

function isConstantFunction(node: Node): boolean {
  const answer = listStatements(node.findChild('body')).at(-1);
  return answer !== undefined && isConstant(answer);
}

function findMocks(root: Node): Node[] {
  const calls = listCallChains(root).filter(
    ({ name, node }) =>
      (MOCK.test(name) || MODULE_MOCK.test(name)) &&
      !/importActual|requireActual|importOriginal|wraps=|call_original/.test(node.code),
  );
  const assigned = root.findAll('assignment').filter(({ children }) => {
    const value = children.at(-1)!;
    if (MODULE_CACHE.test(children[0]?.code ?? '')) return true;
    if (value.type === 'object') return value.findAll('function').some(isConstantFunction);
    return children[0]?.role === 'member' && (value.role === 'function' || MOCK_FACTORY.test(value.code));
  });
  return [...calls.map(({ node }) => node), ...assigned];
}

/** The names of what `mock` replaces, excluding those in its replacement. */
function listMockedNames(mock: Node): string[] {
  if (mock.children.at(-1)?.type === 'object' && mock.role === 'assignment') {
    const fixed = mock.findAll('function').filter(isConstantFunction);
    return [mock.children[0], ...fixed.map(findFunctionName)].map((name) => name?.text.toLowerCase() ?? '');
  }
  const end = mock.role === 'assignment' ? mock.children[0]!.end : mock.end;
  const head = mock.source.text
    .slice(mock.start, end)
    .split(
      /\.(?:mock(?:Ret|Res|Imp)|then|Returns|and_return)|return_value|side_effect|\blambda\b|\)\s*=>|\bfunction\b/,
    )[0]!;
  return head.toLowerCase().match(/[\w$]+/g) ?? [];
}

/** The dotted names of the calls whose results a test asserts on. */
function listSubjects({ assertions }: Test): string[][] {
  return assertions.flatMap(({ claim: { subject } }) => {
    let value = subject;
    while (value?.role === 'member') value = value.children[0];
    const origin = value && resolveOrigin(value);
    return origin?.role === 'call' ? [parseCallChain(origin).name.split('.').slice(-2)] : [];
  });
}

const listImports = memoize((root: Node) =>
  root.children.filter(({ code }) => /^import\b|^(const|let|var)\b[^]*\b(require|import)\w*\(/.test(code)),
);

function isSubjectReplaced(mock: Node, subject: string[], path: string): boolean {
  if (mock.role === 'call' && MODULE_MOCK.test(parseCallChain(mock).name)) {
    const module = parseCallChain(mock).calls[0]?.[0]?.text ?? '';
    const imports = listImports(mock.source.nodes[0]!).filter(({ text }) =>
      toCompactCode(text).includes(toCompactCode(module)),
    );
    const isImported = imports.some(({ code }) => code.split(/[^\w$]+/).includes(subject[0]!));
    return isImported && (getFileStem(module.slice(1, -1)) === getFileStem(path) || /^.\.\.?\//.test(module));
  }
  if (MODULE_CACHE.test(mock.code))
    return mock.children[0]!.text.toLowerCase().split(/\W+/).includes(getFileStem(path));
  const names = listMockedNames(mock);
  return subject.every((name) => names.includes(name.toLowerCase()));
}

/** Groups `mocks` by the innermost test or suite that contains them. Those at file level are under `undefined`. */
function groupByOwner(mocks: Node[], tests: Test[]): Map<TestDefinition | undefined, Node[]> {
  const owners = new Map(
    tests
      .flatMap(({ definition }) => [definition, ...definition.parents])
      .flatMap((owner) => [owner.node, ...owner.annotations].map((node) => [node, owner] as const)),
  );
  return Map.groupBy(mocks, (mock) => mock.getAncestry().flatMap((node) => owners.get(node) ?? [])[0]);
}

export function findMockedSubjects(files: ParsedFile[], comparison: Comparison): CandidateFinding[] {
  const testsByPath = Map.groupBy(
    comparison.after.filter(({ name }) => name),
    ({ path }) => path,
  );
  const indexMocks = memoize((mocks: Node[]) => new TokenIndex(mocks, listMockedNames));
  return files
    .filter(({ role, old }) => old && role === 'test')
    .flatMap((file) => {
      const tests = testsByPath.get(file.path) ?? [];
      const mocksByOwner = groupByOwner(findNewNodes(file, findMocks), tests);
      return tests.flatMap((test) => {
        const predecessor = comparison.predecessors.get(test);
        const groups = [undefined, ...test.definition.parents, test.definition]
          .map((owner) => mocksByOwner.get(owner))
          .filter((mocks) => mocks !== undefined);
        const subjects = predecessor && groups.length ? listSubjects(predecessor) : [];
        const [mock] = subjects.flatMap((subject) =>
          groups
            .flatMap((mocks) => indexMocks(mocks).findCandidates(subject.map((name) => name.toLowerCase())))
            .filter((node) => isSubjectReplaced(node, subject, file.path)),
        );
        if (!mock) return [];
        const description = `now checks a stand-in for the code that it tested: \`${toSingleLine(mock.text, 80)}\``;
        return { ...comparison.buildCandidate(test, description, 'subject-mocked'), line: mock.line };
      });
    });
}
