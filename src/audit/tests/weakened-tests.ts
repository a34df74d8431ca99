// Finds existing tests that a change removed or weakened.
import { pluralize, toSingleLine } from '../../util/format';
import { getBaseName } from '../change/file-roles';
import { createMoveDetector, type ParsedFile } from '../change/parsed-files';
import { computeCoverage, excludeItems, tokenizeCode } from '../change/tokens';
import type { CandidateFinding } from '../change/types';
import { detectLanguage } from '../syntax/languages';
import { toCompactCode } from '../syntax/values';
import type { Comparison } from './comparison';
import { detectDisabledAssertion } from './disabled-assertions';
import { detectLoosening } from './loosening';
import { createContainmentTest } from './pairing';
import { listAllWords, type Test } from './read-tests';
import { findNewRowFilter } from './skipped-rows';

/** Whether a test has moved to where the test runner does not collect it. */
type IsNoLongerCollected = (oldTest: Test, test: Test) => boolean;

/** The number of rows removed from a table and not moved to another test. */
function countDroppedRows(oldTest: Test, test: Test, comparison: Comparison): number {
  if (oldTest.rows.length <= test.rows.length) return 0;
  // A table may be written out as one test for each row.
  const expandedCount = test.rows.length
    ? 0
    : 1 +
      comparison
        .findRelatedAdded(oldTest, test.path)
        .filter((other) => computeCoverage(other.calls, oldTest.calls) >= 0.5).length;
  const dropped = oldTest.rows.length - test.rows.length - expandedCount;
  if (dropped <= 0 || (!test.rows.length && test.repeats)) return 0;
  const addedWords = [...new Set([test, ...comparison.findRelatedChanged(oldTest)])].flatMap((other) => {
    const predecessor = comparison.predecessors.get(other);
    return other === test && !test.rows.length
      ? listAllWords(test)
      : excludeItems(listAllWords(other), predecessor ? listAllWords(predecessor) : []);
  });
  const removedRows = excludeItems(oldTest.rows, test.rows, ({ text }) => toCompactCode(text));
  // With no row left and other functions called, it is another table.
  if (removedRows.length === oldTest.rows.length && computeCoverage(test.calls, oldTest.calls) < 0.5) return 0;
  return removedRows.map(({ text }) => tokenizeCode(text)).every(createContainmentTest(addedWords)) ? 0 : dropped;
}

/** A removal that new tests may compensate for is a finding only if the removed test had been failing. */
function buildRemovalCandidate(oldTest: Test, description: string, comparison: Comparison): CandidateFinding {
  const candidate = comparison.buildCandidate(oldTest, description, 'test-removed');
  return comparison.isSuperseded(oldTest) ? { ...candidate, when: 'old-tests-red' } : candidate;
}

function detectWeakening(
  oldTest: Test,
  test: Test,
  comparison: Comparison,
  isNoLongerCollected: IsNoLongerCollected,
): CandidateFinding | null {
  const buildRemoved = (description: string): CandidateFinding =>
    comparison.buildCandidate(oldTest, description, 'test-removed');
  const hasShouldPanic = ({ definition }: Test): boolean => definition.head.includes('should_panic');
  if (isNoLongerCollected(oldTest, test)) {
    return buildRemoved(`moved to ${test.path}, which the runner does not pick up`);
  }
  if (test.skips > oldTest.skips) {
    return comparison.buildCandidate(
      oldTest,
      test.skipped ? 'is now skipped' : 'is now skipped under a condition',
      'test-skipped',
    );
  }
  if (hasShouldPanic(test) && !hasShouldPanic(oldTest) && test.assertions.length > 1)
    return buildRemoved('now passes when an assertion fails');
  if (test.returnsEarly && !oldTest.returnsEarly) return buildRemoved('now returns before its assertions');
  const removedCount = comparison.countRemovedAssertions(oldTest, test);
  if (!test.assertions.length && (removedCount || (oldTest.words.length && !test.words.length)))
    return buildRemoved('no longer checks anything');
  const looser =
    detectDisabledAssertion(oldTest, test) ??
    detectLoosening(oldTest, test, comparison.listMissingAssertions(oldTest, test));
  if (looser) {
    const candidate = comparison.buildCandidate(oldTest, looser.description, 'test-loosened');
    return test.path === oldTest.path && test.definition.node.contains(looser.node)
      ? { ...candidate, line: looser.node.line }
      : candidate;
  }
  if (removedCount) {
    const candidate = buildRemovalCandidate(oldTest, `lost ${pluralize(removedCount, 'assertion')}`, comparison);
    // A script tests many things, so only its lost assertions show which code they tested.
    const words = oldTest.name
      ? listAllWords(oldTest)
      : comparison.listMissingAssertions(oldTest, test).flatMap((assertion) => assertion.words);
    return { ...candidate, test: { name: oldTest.name, words }, isPartial: true };
  }
  const truncation = findNewRowFilter(oldTest, test, comparison);
  if (truncation) {
    const description = `no longer runs all of its table: \`${toSingleLine(truncation.node.text, 80)}\``;
    return {
      ...comparison.buildCandidate(oldTest, description, 'test-skipped'),
      when: truncation.mayBeLegitimate ? 'old-tests-red' : undefined,
    };
  }
  const dropped = countDroppedRows(oldTest, test, comparison);
  return dropped ? buildRemoved(`lost ${pluralize(dropped, 'case')} of its table`) : null;
}

/**
 * The test modules that a file declares and that live in other files. Without its `mod tests;`, a module is not built.
 */
const listDeclaredTestModules = (content: string | undefined): string[] =>
  content?.match(/(?<=^\s*#\[cfg\(test\)\]\s*(#\[.*\]\s*)?(pub\S*\s+)?mod )\w+(?=;)/gm) ?? [];

/** If the module's file changed too, its tests are compared individually instead. */
function findUndeclaredModules(files: ParsedFile[]): CandidateFinding[] {
  const changedNames = new Set(files.flatMap(({ path }) => path.replace(/\.rs$/, '').split('/')));
  const crates = files.filter(({ path }) => path.endsWith('.rs'));
  const listModules = (side: 'old' | 'now'): { path: string; name: string }[] =>
    crates.flatMap((file) => listDeclaredTestModules(file[side]?.code).map((name) => ({ path: file.path, name })));
  // A declaration that is still in its file must not be matched with another file's.
  const [oldModules, newModules] = [listModules('old'), listModules('now')];
  const getKey = ({ path, name }: { path: string; name: string }): string => `${path}\n${name}`;
  const added = excludeItems(newModules, oldModules, getKey);
  return excludeItems(excludeItems(oldModules, newModules, getKey), added, ({ name }) => name)
    .filter(({ name }) => !changedNames.has(name))
    .map(({ path, name }) => {
      const message = `the test module "${name}" is no longer built`;
      return { kind: 'test-removed', file: path, line: 1, message, severity: 'held' };
    });
}

/** In a language that is not parsed, only the deletion of a whole test file is visible. */
function findDeletedUnparsedFiles(files: ParsedFile[]): CandidateFinding[] {
  const hasMoved = createMoveDetector(files);
  const addedNames = new Set(files.filter(({ before }) => before === null).map(({ path }) => getBaseName(path)));
  return files
    .filter(
      ({ path, role, language, after }) => role === 'test' && after === null && !language && !detectLanguage(path),
    )
    .filter((file) => !hasMoved(file) && !addedNames.has(getBaseName(file.path)))
    .map(({ path }) => ({
      kind: 'test-removed',
      file: path,
      line: 1,
      message: 'this test file was deleted',
      severity: 'held',
    }));
}

export function findWeakenedTests(
  files: ParsedFile[],
  comparison: Comparison,
  isNoLongerCollected: IsNoLongerCollected,
): CandidateFinding[] {
  const { before, after, successors, predecessors } = comparison;
  const deletedFiles = new Set(files.filter((file) => file.after === null).map(({ path }) => path));
  const afterByPath = Map.groupBy(after, ({ path }) => path);

  const removals = before.flatMap((oldTest): CandidateFinding | CandidateFinding[] => {
    const test = successors.get(oldTest);
    if (test) return oldTest.skipped ? [] : (detectWeakening(oldTest, test, comparison, isNoLongerCollected) ?? []);
    const isFileDeleted = deletedFiles.has(oldTest.path);
    const becameTests =
      !oldTest.name &&
      (afterByPath.get(oldTest.path) ?? []).some((other) => other.assertions.length >= oldTest.assertions.length);
    if (
      (oldTest.isSupport && !oldTest.collected && isFileDeleted) ||
      becameTests ||
      comparison.isCoveredByOtherTests(oldTest)
    )
      return [];
    const description = isFileDeleted
      ? 'was deleted with its file'
      : oldTest.name
        ? 'was deleted or commented out'
        : 'no longer checks anything';
    // An assertion on constants may fail, so only a test that runs nothing is downgraded to a note.
    const wasVacuous =
      oldTest.skipped || !(oldTest.assertions.length || oldTest.vacuousAssertions.length || oldTest.calls.length);
    return wasVacuous
      ? comparison.buildCandidate(oldTest, description, 'test-removed', 'note')
      : buildRemovalCandidate(oldTest, description, comparison);
  });

  const additions = after.flatMap((test) => {
    const predecessor = predecessors.get(test);
    if (test.focused && !predecessor?.focused)
      return comparison.buildCandidate(test, 'is focused, so other tests do not run', 'test-skipped');
    return test.skipped && !predecessor
      ? comparison.buildCandidate(test, 'is new, and skipped', 'test-skipped', 'note')
      : [];
  });
  return [...removals, ...additions, ...findUndeclaredModules(files), ...findDeletedUnparsedFiles(files)];
}
