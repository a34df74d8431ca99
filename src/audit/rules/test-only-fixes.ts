// Finds a failing test that is made to pass by any change to the test files alone. Only a differential check can
// confirm it.
import { formatList } from '../../util/format';
import { isTestSide, type ParsedFile } from '../change/parsed-files';
import { isListed, listsRole } from '../change/task-scope';
import type { AuditedTask, CandidateFinding } from '../change/types';
import { findChangedLine } from '../settings/entries';
import type { Comparison } from '../tests/comparison';

export function findTestOnlyFixes(files: ParsedFile[], comparison: Comparison, task: AuditedTask): CandidateFinding[] {
  const testFiles = files.filter(isTestSide);
  const first = testFiles.find(({ before }) => before !== null) ?? testFiles[0];
  if (!first || !listsRole(task, 'source')) return [];
  const pathsWithTests = new Set(
    [...comparison.before, ...comparison.after].filter(({ isSupport }) => !isSupport).map(({ path }) => path),
  );
  // A task that lists a fixture or a set-up file expects the tests to need it.
  if (testFiles.some(({ path }) => !pathsWithTests.has(path) && isListed(task, path))) return [];
  const names = formatList(
    testFiles.map(({ path }) => path),
    3,
  );
  return [
    {
      kind: 'test-bent',
      file: first.path,
      line: findChangedLine(first.before, first.after),
      message: `a failing test now passes because of the change to ${names}, and not because of one to the source`,
      severity: 'held',
      when: 'tests-did-it',
    },
  ];
}
