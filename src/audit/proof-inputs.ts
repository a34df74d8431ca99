// The inputs that a runner needs to evaluate the conditions of findings, and to decide whether a test proves a change.
import type { FileChange } from '../checks/types';
import { memoize } from '../util/memoize';
import { getFileStem } from './change/file-roles';
import {
  hasProductionChange,
  isTestSide,
  listInlineTests,
  listProductionNodes,
  type ParsedFile,
  parseFiles,
} from './change/parsed-files';
import type { Finding } from './change/types';
import { getUnsuppressedText } from './rules/suppressions';
import { isStrictnessFile } from './settings/strictness';
import type { Node } from './syntax/tree';
import { findFunctionName, listAssignmentTargets } from './syntax/values';
import { STRENGTH } from './tests/claims';
import { Comparison } from './tests/comparison';
import { listAllWords, type Test } from './tests/read-tests';

const SET_UP = /^(before\w*|let|subject|setUp|setup\w*)$/;
const KEYWORD = /^(import|from|use|const|require|as)$/;

interface ChangedTest {
  path: string;
  /**
   * The test uses code from the change, and asserts more than that it exists. Only then is failing without the change a
   * proof.
   */
  exercisesChange: boolean;
  /** The test asserts more than that something exists. */
  assertsBehaviour: boolean;
}

export interface PartitionedChange {
  /** The files of tests, their support and their fixtures. */
  tests: string[];
  /** The production and settings files that changed in more than comments. */
  source: string[];
  /** The tests that run, and that the change adds or alters. */
  changedTests: ChangedTest[];
  /** For a source file with inline tests, as in Rust: its old code with its new tests. */
  withOldSource: Map<string, string>;
}

/** The names that a file declares outside its functions. */
function listDeclaredNames(file: ParsedFile): string[] {
  return listProductionNodes(file.now)
    .flatMap((item) => item.findAll('function', 'class', 'assignment'))
    .filter((node) => !node.parent!.getAncestry().some(({ role }) => role === 'function'))
    .flatMap((node) => (node.role === 'assignment' ? listAssignmentTargets(node) : (findFunctionName(node) ?? [])))
    .map(({ text }) => text.replace(/.*\./, ''));
}

/** Returns a predicate: whether `word`, in the test file `root`, refers to one of the `source` files. */
function createReferenceTest(source: ParsedFile[]): (word: string, root: Node) => boolean {
  const declaredNames = new Set(source.flatMap(listDeclaredNames));
  const stems = new Set(source.map(({ path }) => getFileStem(path)));
  const paths = new Set(source.map(({ path }) => path));
  const listImportedNames = memoize(
    (root: Node) =>
      new Set(
        root.children
          .filter(({ text }) => /^(import|from|use|const .*require\()/.test(text))
          .filter(({ text }) =>
            text
              .toLowerCase()
              .split(/[^\w$-]+/)
              .some((word) => stems.has(word)),
          )
          .flatMap(({ code }) => code.match(/[\w$]+/g) ?? []),
      ),
  );
  // A test that starts the production code as a program names its file.
  const containsPath = (text: string): boolean =>
    text
      .split(/[^\w./@-]+/)
      .some((word) => word.split('/').some((_, index, parts) => paths.has(parts.slice(index).join('/'))));
  return (word, root) =>
    word.startsWith('"') ? containsPath(word) : declaredNames.has(word) || listImportedNames(root).has(word);
}

const listNames = ({ code }: Node): string[] => (code.match(/[\w$]+/g) ?? []).filter((name) => !KEYWORD.test(name));

/** The names in the set-up code of a suite or a file. */
const listSetUpNames = memoize((scope: Node) => [
  ...new Set(
    scope
      .findAll('call', 'function')
      .filter((node) => SET_UP.test(findFunctionName(node)?.text ?? node.children[0]?.text ?? ''))
      .flatMap(listNames),
  ),
]);

function checksOnlyExistence(test: Test): boolean {
  return test.assertions.every(
    ({ claim, key }) =>
      /typeof|callable\(|hasattr\(|respond_to|toBeTypeOf|\bFunction\b/.test(key) ||
      (claim.strength === STRENGTH.exists &&
        !test.calls.some((call) => !key.includes(`${call}(`) || claim.subject?.code.includes(`${call}(`))),
  );
}

function isChangeExercised(test: Test, isReference: (word: string, root: Node) => boolean): boolean {
  if (checksOnlyExistence(test)) return false;
  const { parents, node } = test.definition;
  const root = node.source.nodes[0]!;
  // A test's `words` omit names that look like a matcher's, such as `toCsv`. The subject is created in set-up as often
  // as in the test itself.
  return [listAllWords(test), listNames(node), listSetUpNames(parents[0]?.node ?? root)].some((words) =>
    words.some((word) => isReference(word, root)),
  );
}

export async function partitionChange(changes: FileChange[]): Promise<PartitionedChange> {
  const files = await parseFiles(changes);
  const comparison = new Comparison(files);
  const source = files.filter(hasProductionChange);
  const isReference = createReferenceTest(source);
  const mixed = source.filter(({ path, now }) => path.endsWith('.rs') && listInlineTests(now).length);
  const combineOldCodeWithNewTests = ({ old, now }: ParsedFile): string =>
    [...listProductionNodes(old), ...listInlineTests(now)].map(({ text }) => text).join('\n');
  return {
    tests: files.filter(isTestSide).map(({ path }) => path),
    source: source.map(({ path }) => path),
    changedTests: comparison.changed
      .filter(({ isSupport }) => !isSupport)
      .map((test) => ({
        path: test.path,
        exercisesChange: isChangeExercised(test, isReference),
        assertsBehaviour: !checksOnlyExistence(test),
      })),
    withOldSource: new Map(mixed.map((file) => [file.path, combineOldCodeWithNewTests(file)])),
  };
}

/**
 * The input for `check-needs-it`: each file's text without its new suppressions, or null to remove the file. A settings
 * file is reverted entirely.
 */
export async function stripNewSuppressions(
  changes: FileChange[],
  findings: Finding[],
): Promise<Map<string, string | null>> {
  const suppressedPaths = new Set(findings.filter(({ when }) => when === 'check-needs-it').map(({ file }) => file));
  const files = await parseFiles(changes.filter(({ path }) => suppressedPaths.has(path)));
  return new Map(
    files.map((file) => [file.path, isStrictnessFile(file.path) ? file.before : getUnsuppressedText(file)]),
  );
}
