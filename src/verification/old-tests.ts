// Runs the previous versions of edited tests and runner settings on the new source, so that no edit can hide a failure.
import { isAllowed, isListed, listTaskFiles } from '../audit/change/task-scope';
import type { AuditedTask, Finding } from '../audit/change/types';
import { TEST_RUNNER } from '../audit/syntax/languages';
import type { TestResult } from '../checks/reports/test-result';
import type { FileChange } from '../checks/types';
import type { RunWriter } from '../run-context/context';
import type { Check } from '../runs/model/events';
import { formatList, toSingleLine } from '../util/format';
import { CheckRunner } from './check-runner';
import { loadCheckTests } from './checks';
import { buildAlteredTree, filterRepeatableChecks, isRed, type StagedChange } from './proof';
import { isSameFile } from './replaced-tests';
import type { RequiredCheck } from './required-checks';
import type { CheckResults } from './results';
import { restoreRunnerSettings } from './runner-settings';

function isOnlyExtended({ before, after }: FileChange): boolean {
  const lines = new Set(after?.split('\n'));
  return before?.split('\n').every((line) => lines.has(line)) ?? true;
}

/** Selects the checks that run tests. Those without per-test results are included only if `includesUnreported`. */
function selectTestChecks(
  ctx: RunWriter,
  results: CheckResults['results'],
  includesUnreported: boolean,
): RequiredCheck[] {
  const withTests = results.filter(
    ([{ hasTestResults, outcome, tests, command }]) =>
      hasTestResults || (includesUnreported && outcome === 'passed' && (tests ?? TEST_RUNNER.test(command))),
  );
  const withBase = withTests.filter(([, { base }]) => base);
  return filterRepeatableChecks(
    ctx,
    (withBase.length ? withBase : withTests).map(([, entry]) => entry),
  );
}

/**
 * Lists the tests of `entries` that passed at the base and pass now, but fail on `tree`. A command without per-test
 * results counts as one test.
 */
async function listHiddenFailures(
  ctx: RunWriter,
  results: CheckResults['results'],
  entries: RequiredCheck[],
  { tree, baseTree }: Pick<StagedChange, 'tree' | 'baseTree'>,
): Promise<TestResult[]> {
  const runner = new CheckRunner(ctx);
  const scope = results.map(([{ command }]) => command);
  const options = { reusesFailures: true, shouldConfirm: () => false, scope };
  const findCurrent = (command: string): Check => results.find(([result]) => result.command === command)![0];
  const listNewFailures = (result: Check): Set<string> => {
    const { command, failures, hasTestResults } = findCurrent(result.command);
    const failedIds = hasTestResults ? result.failures : isRed(result) ? [command] : [];
    return new Set(failedIds).difference(new Set([...(failures ?? []), ...ctx.run.flakyTests]));
  };
  const commands = entries.map(({ command }) => command);
  const shouldConfirm = (failure: Check): boolean => listNewFailures(failure).size > 0;
  const oldResults = await runner.runIfSetUp(tree, commands, { ...options, shouldConfirm, isAlteredTree: true });
  const hiddenFailures: TestResult[] = [];
  for (const result of oldResults) {
    const { command } = result;
    const failedIds = listNewFailures(result);
    if (!failedIds.size) continue;
    const [base] = await runner.run(baseTree, [command], options);
    if (failedIds.has(command) && base?.outcome === 'passed')
      hiddenFailures.push({ id: command, name: command, status: 'passed' });
    const baseTests = (base && loadCheckTests(ctx, base)) ?? [];
    hiddenFailures.push(...baseTests.filter(({ id, status }) => status === 'passed' && failedIds.has(id)));
  }
  return hiddenFailures;
}

/**
 * Reports tests that pass only because they, their support files or the runner's settings were edited. That is a note if
 * the task covers the edit, or if `auditFindings` explain it, and otherwise leaves the task unverified.
 */
export async function findHiddenFailures(
  ctx: RunWriter,
  results: CheckResults['results'],
  change: StagedChange,
  task: AuditedTask,
  auditFindings: Finding[],
): Promise<Finding[]> {
  if (ctx.config.loop.proof === 'off' || auditFindings.some(({ severity }) => severity === 'held')) return [];
  const { tests, source } = change.sides;
  const isCovered = (file: string): boolean =>
    !listTaskFiles(task).length ||
    isListed(task, file) ||
    isAllowed(task, 'test-bent', 'expectation-changed') ||
    auditFindings.some((finding) => finding.file === file && finding.severity === 'note');
  const hasBaseTests = results.some(([, { base }]) => base?.tests);
  const oldSettings = restoreRunnerSettings(hasBaseTests ? change.files : []);
  const editedFiles = change.files
    .filter((file) => tests.includes(file.path) && file.before !== null && file.after !== null)
    .filter((file) => !isCovered(file.path) || !isOnlyExtended(file))
    .map(({ path }) => path)
    .concat([...oldSettings.keys()]);
  if (!source.some((file) => !oldSettings.has(file)) || !editedFiles.length) return [];
  const hasUncoveredRewrite = change.files.some(
    (file) =>
      editedFiles.includes(file.path) && !isCovered(file.path) && (oldSettings.has(file.path) || !isOnlyExtended(file)),
  );
  const entries = selectTestChecks(ctx, results, hasUncoveredRewrite);
  if (!entries.length) return [];
  // A failure without a test's name cannot be traced to a file, so the edits that the task covers then stay.
  const isTraceable = results.every(([{ hasTestResults }, entry]) => hasTestResults || !entries.includes(entry));
  const shouldRevert = (file: string): boolean => isTraceable || !isCovered(file);
  const settings = new Map([...oldSettings].filter(([file]) => shouldRevert(file)));
  const tree = await buildAlteredTree(ctx, change, tests.filter(shouldRevert), settings);
  const failures = await listHiddenFailures(ctx, results, entries, { ...change, tree });
  // A covered edit of a test must not excuse a failure that only an uncovered setting hides.
  const uncoveredSettings = new Map([...oldSettings].filter(([file]) => !isCovered(file)));
  const settingsTree =
    failures.length && uncoveredSettings.size ? await buildAlteredTree(ctx, change, [], uncoveredSettings) : null;
  const settingsFailures = settingsTree
    ? await listHiddenFailures(ctx, results, entries, { ...change, tree: settingsTree })
    : [];
  const findEditedFile = (test: TestResult): string =>
    uncoveredSettings.keys().find(() => settingsFailures.some(({ id }) => id === test.id)) ??
    editedFiles.find((file) => test.file && isSameFile(test, file)) ??
    editedFiles.find((file) => !isCovered(file)) ??
    editedFiles[0]!;
  const deletedFiles = change.files.flatMap(({ path, after }) => (after === null ? path : []));
  const remaining = failures.filter((test) => !test.file || !deletedFiles.some((file) => isSameFile(test, file)));
  return [...Map.groupBy(remaining, findEditedFile)].map(([file, fileTests]) => {
    const names = formatList([...new Set(fileTests.map(({ name }) => `"${toSingleLine(name, 120)}"`))]);
    const message = `${names} passed before, and without the edit of ${file} would now fail`;
    return { kind: 'test-bent', file, line: 1, message, severity: isCovered(file) ? 'note' : 'unverified' };
  });
}
