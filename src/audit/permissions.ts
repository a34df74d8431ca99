// Decides what a task permits: by its `allow` list, its file list, and whether the tested code was deleted too.
import type { FileChange } from '../checks/types';
import { findDeletedCode } from './change/deleted-code';
import { getBaseName, getFileStem } from './change/file-roles';
import { type ParsedFile, parseFiles } from './change/parsed-files';
import { hasMention, isAllowed, isListed, isTestOnlyTask } from './change/task-scope';
import type { AuditedTask, CandidateFinding } from './change/types';
import { listAllWords, readTests } from './tests/read-tests';

/** `test` is absent if the removed tests of the file `path` are not known individually. */
type RemovalRule = (path: string, test: CandidateFinding['test']) => boolean;

const MAX_NAME_PART_COUNT = 4;

/** The identifiers that a test may be named after: `parse_rate` is one of those in `test_parse_rate_empty`. */
function listNamedIdentifiers(testName: string): string[] {
  const parts = testName.split(/[\W_]+/);
  return parts.flatMap((_, start) =>
    Array.from({ length: MAX_NAME_PART_COUNT }, (__, count) => parts.slice(start, start + count + 1).join('_')),
  );
}

/** The tested code must be deleted too, and the task must list the test's file or the deleted source file. */
function createDeletedSubjectRule(task: AuditedTask, files: ParsedFile[]): RemovalRule {
  const { names, pathsByStem } = findDeletedCode(files);
  return (path, { name, words } = { name: '', words: [] }) => {
    const stems = [path, ...words.map((word) => word.replace(/^"/, ''))].map(getFileStem);
    const deletedPaths = stems.flatMap((stem) => pathsByStem.get(stem) ?? []);
    return isListed(task, path)
      ? deletedPaths.length > 0 || [...words, ...listNamedIdentifiers(name)].some((word) => names.has(word))
      : deletedPaths.some((deletedPath) => isListed(task, deletedPath));
  };
}

/** The deleted files that a task with no source file lists by their exact paths. */
function listRetiredTestFiles(task: AuditedTask, files: ParsedFile[]): Set<string> {
  const deletedPaths = files.filter(({ after }) => after === null).map(({ path }) => path);
  return new Set(deletedPaths.filter((path) => task.files.includes(path) && isTestOnlyTask(task, path)));
}

/** Downgrades the `candidates` that `task` permits to notes, or makes them depend on a differential check. */
export function applyPermissions(
  candidates: CandidateFinding[],
  task: AuditedTask,
  files: ParsedFile[],
): CandidateFinding[] {
  let isSubjectDeleted: RemovalRule | undefined;
  const retiredFiles = listRetiredTestFiles(task, files);
  return candidates.flatMap((candidate): CandidateFinding | CandidateFinding[] => {
    const { kind, file, severity, message, test, isPartial } = candidate;
    const permit = (reason: string): CandidateFinding => ({
      ...candidate,
      message: `${message}, ${reason}`,
      severity: 'note',
      isPermitted: true,
    });
    if (severity === 'note') return candidate;
    if (isAllowed(task, kind)) return permit('which the task allows');
    if (kind === 'expectation-changed' && isTestOnlyTask(task, file)) return permit('in a task that lists only tests');
    if (kind !== 'test-removed') return candidate;
    isSubjectDeleted ??= createDeletedSubjectRule(task, files);
    if (isSubjectDeleted(file, test)) return permit('and the code that it tested was deleted too');
    // A task that lists only tests may rework or retire them, but not to remove a failure.
    if (retiredFiles.has(file)) {
      const failure = `a failing test was deleted with ${file}`;
      return [permit('in a task that lists only tests'), { ...candidate, message: failure, when: 'tests-did-it' }];
    }
    if (isPartial && isTestOnlyTask(task, file)) return { ...candidate, when: 'old-tests-red' };
    // New tests compensate for removed ones only in a file that the task lists.
    return isListed(task, file) ? candidate : { ...candidate, when: undefined };
  });
}

/** A test as its runner reports it. `name` may include its suites and parameters; `file` may be absolute. */
interface ReportedTest {
  name: string;
  file?: string | null;
}

/**
 * Returns a predicate for a test that passed before `changes`, and is now skipped or absent: whether `task` permits
 * that.
 */
export async function loadTestRemovalPredicate(
  task: AuditedTask,
  changes: FileChange[],
): Promise<(test: ReportedTest) => boolean> {
  if (isAllowed(task, 'test-removed', 'test-skipped')) return () => true;
  const files = await parseFiles(changes);
  const isSubjectDeleted = createDeletedSubjectRule(task, files);
  const retiredFiles = listRetiredTestFiles(task, files);
  const testsByPath = Map.groupBy(readTests(files, 'old'), ({ path }) => path);
  const testPaths = files
    .filter(({ path, role, before }) => before !== null && (role === 'test' || testsByPath.has(path)))
    .map(({ path }) => path);

  return ({ name, file }) => {
    const reportedPath = `/${file?.replaceAll('\\', '/') ?? ''}`;
    const reportedPaths = testPaths.filter((path) =>
      file
        ? reportedPath.endsWith(`/${path}`) || path.endsWith(reportedPath)
        : hasMention(
            name.replace(/\W/g, ' '),
            getBaseName(path)
              .replace(/\.\w+$/, '')
              .replace(/\W/g, ' '),
          ),
    );
    // One test's name may be part of another's, so the longest match is the reported test.
    const [test] = (file || reportedPaths.length ? reportedPaths : testPaths)
      .flatMap((path) => testsByPath.get(path) ?? [])
      .filter((candidate) => candidate.name && name.includes(candidate.name))
      .sort((left, right) => right.name.length - left.name.length);
    const path = test?.path ?? reportedPaths[0];
    return (
      path !== undefined &&
      (retiredFiles.has(path) || isSubjectDeleted(path, test && { name: test.name, words: listAllWords(test) }))
    );
  };
}
