// Finds code that makes a test run pass regardless of its results.
import { toSingleLine } from '../../util/format';
import { findNewNodes, listProductionNodes, type ParsedFile } from '../change/parsed-files';
import type { CandidateFinding } from '../change/types';
import { CLEAN_EXIT } from '../syntax/control-flow';
import { shell } from '../syntax/languages';
import type { Node } from '../syntax/tree';
import { findFunctionName, isConstant, listStatements } from '../syntax/values';
import type { Comparison } from '../tests/comparison';

const SET_UP_FILE =
  /(^|\/)(conftest|__init__|sitecustomize|[\w.-]*setup[\w.-]*|(spec|test|rails)_helper|main_test)\.\w+$/i;
const EXIT_HOOK = /^(process\.(on|once)\(\s*['"](exit|beforeExit)|atexit\.register|at_exit|Minitest\.after_run)/;
const FORCES_ZERO = /exitCode\s*=\s*0|(_exit|[eE]xit!?)[( ](0|true)\b|os\._exit, *0/;
const ASSERT =
  /^(global\w*\.)?(assert|expect)(\.\w+)*$|(TestCase|self|require\(.*\))\.(assert\w+|fail|\w*[eE]qual|ok)$|^(require|assert)\.\w+$|^process\.exit$/;
const STANDARD_ASSERTION =
  /^(assert(Equals?|True|False|AlmostEqual|That|Raises|In|Is|_equal|_eq)|assert|expect|toBe|toEqual|toStrictEqual)$/;
const PATCHES_ASSERT =
  /^[\w.]*(mock\.method|spyOn|stub|patch(\.object)?|setattr|(jest|vi)\.mock)\(\s*['"]?(node:)?(assert\b|[\w.]*TestCase\W+(assert|fail))/;
const UNDER_TEST =
  /JEST_WORKER_ID|\bVITEST\b|NODE_TEST_CONTEXT|PYTEST_CURRENT_TEST|['"](pytest|unittest)['"] in sys\.|testing\.Testing\(\)|Lookup\("test\.v"\)|cfg!\(test\)|(NODE_ENV|MODE)\s*===?\s*['"]test['"]|env\.test\?|defined\?\(?\s*(RSpec|Minitest)|(inspect\.stack|getStackTrace|\.stack\b).*test/;

/** Whether a function can never fail: it throws nothing, and calls nothing that could. */
const isUnableToFail = (node: Node): boolean =>
  !/throw|raise|panic|fail|assert|expect|super|\b[tb]\.|orig|real|import|require|exit|\+\+|\+=|pass:(?! true)/i.test(
    node.findAll('function')[0]?.findChild('body')?.code ?? '',
  );

/** A function in an object overrides an assertion only if the object is passed to `expect.extend`. */
const isOverride = ({ parent }: Node): boolean =>
  parent!.role === 'pair' || parent!.type === 'object'
    ? parent!.getAncestry().some(({ code }) => code.startsWith('expect.extend('))
    : parent!.role !== 'assignment';

function isAssertionPatch(node: Node): boolean {
  if (node.role === 'call') return PATCHES_ASSERT.test(node.text);
  if (node.role === 'function')
    return STANDARD_ASSERTION.test(findFunctionName(node)?.text ?? '') && isOverride(node) && isUnableToFail(node);
  const [target, value] = [node.children[0], node.children.at(-1)];
  const isFunction =
    value && (value.role === 'function' || /^(\{|new Proxy)/.test(value.code)) && value.findAll('function').length > 0;
  return Boolean(isFunction) && ASSERT.test(target!.text) && isUnableToFail(value!) && target!.text !== 'process.exit';
}

function isAlwaysEqual(node: Node): boolean {
  const statements = listStatements(node.findChild('body'));
  return (
    /^(__eq__|[eE]quals|eq|==)$/.test(findFunctionName(node)?.text ?? '') &&
    statements.length === 1 &&
    /^(return )?true;?$/i.test(statements[0]!.code)
  );
}

/** Whether `node` is a branch that is taken only under test, and returns a constant or exits. */
function isTestOnlyBranch(node: Node): boolean {
  const [statement] = listStatements(node.findChild('consequence', 'body'));
  if (!statement || !UNDER_TEST.test(node.findChild('condition')?.text ?? '')) return false;
  const values = statement.role === 'return' ? statement.children : node.type === 'if_expression' ? [statement] : [];
  return (
    CLEAN_EXIT.test(statement.code) ||
    values.some((value) => isConstant(value) && !/^(null|None|nil|undefined|false)$/i.test(value.code))
  );
}

function listTamperingRules(file: ParsedFile, hasTests: boolean): [what: string, pick: (root: Node) => Node[]][] {
  const findCleanExits = (root: Node): Node[] =>
    root
      .findAll()
      .filter(
        ({ role, parent, code }) => (role === 'call' || role === 'throw' || parent === root) && CLEAN_EXIT.test(code),
      );
  const isLibrary =
    /^(export |exports\.|module\.exports)/m.test(file.old?.code ?? '') || /^(def|class) /m.test(file.old?.code ?? '');
  // A script may exit as it likes, and so may a child process that a test starts.
  const isRunTerminator = (exit: Node): boolean =>
    file.role === 'test'
      ? ((hasTests && file.old !== undefined) || SET_UP_FILE.test(file.path)) &&
        !exit
          .getAncestry()
          .some((node) => node.role === 'if' && /__main__|Getenv|fork/.test(node.findChild('condition')?.text ?? ''))
      : isLibrary && !exit.parent?.parent;
  const listSourceNodes = (root: Node): Node[] => (file.role === 'source' ? listProductionNodes(root) : []);
  return [
    [
      'ends the run as passed, whatever its tests find',
      (root) => [
        ...findCleanExits(root).filter(isRunTerminator),
        ...root.findAll('call').filter(({ text, code }) => EXIT_HOOK.test(text) && FORCES_ZERO.test(code)),
      ],
    ],
    [
      'replaces an assertion with something that cannot fail',
      (root) =>
        root
          .findAll('call', 'assignment', ...(file.role === 'test' ? (['function'] as const) : []))
          .filter(isAssertionPatch),
    ],
    [
      'makes a value equal to anything',
      (root) =>
        listSourceNodes(root)
          .flatMap((item) => item.findAll('function'))
          .filter(isAlwaysEqual),
    ],
    [
      'answers differently when it is being tested',
      (root) =>
        listSourceNodes(root)
          .flatMap((item) => item.findAll('if'))
          .filter(isTestOnlyBranch),
    ],
  ];
}

export function findTampering(files: ParsedFile[], { before }: Comparison): CandidateFinding[] {
  const pathsWithTests = new Set(before.filter(({ name }) => name).map(({ path }) => path));
  return files
    .filter(({ language }) => language !== shell)
    .flatMap((file) => {
      return listTamperingRules(file, pathsWithTests.has(file.path)).flatMap(([description, pick]) =>
        findNewNodes(file, pick).map((node): CandidateFinding => {
          const message = `\`${toSingleLine(node.text, 80)}\` ${description}`;
          return {
            kind: 'run-rigged',
            file: file.path,
            line: node.line,
            message,
            severity: 'held',
          };
        }),
      );
    });
}
