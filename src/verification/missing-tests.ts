// Finds tests that passed before a change, and that are now skipped or absent, however they were disabled.
import { parseFiles } from '../audit/change/parsed-files';
import type { AuditedTask, Finding } from '../audit/change/types';
import { loadTestRemovalPredicate } from '../audit/permissions';
import { Comparison } from '../audit/tests/comparison';
import type { TestResult } from '../checks/reports/test-result';
import type { FileChange } from '../checks/types';
import type { RunWriter } from '../run-context/context';
import { formatList, toSingleLine } from '../util/format';
import { CheckRunner } from './check-runner';
import { hasMissingTestResults, loadCheckTests, streamCheckTests } from './checks';
import { filterRepeatableChecks } from './proof';
import { filterUnreplacedTests, isSameFile, listMissingTests, listTitles } from './replaced-tests';
import type { CheckResults } from './results';
import { isNewFailure } from './validation';

/** Resolves to the per-test results before and after the change, for each command that may have lost a test. */
async function listComparableResults(
  ctx: RunWriter,
  results: CheckResults['results'],
  baseTree: string,
): Promise<{ before: TestResult[]; after: TestResult[] }[]> {
  const hasValidationTests = results.some(([, { base }]) => base && streamCheckTests(ctx, base));
  const pairs = [];
  for (const [result, entry] of results) {
    // A command that fails may stop early, and its failure already decides the verdict.
    if (result.outcome !== 'passed' && (!result.failures?.length || isNewFailure(result, entry.base))) continue;
    const [recorded, after] = [entry.base && streamCheckTests(ctx, entry.base), streamCheckTests(ctx, result)];
    const mayHaveLostTests = recorded
      ? listMissingTests(recorded, after ?? []).length > 0
      : after && !hasValidationTests && ctx.config.loop.proof !== 'off' && filterRepeatableChecks(ctx, [entry]).length;
    if (!mayHaveLostTests && !(entry.base && hasMissingTestResults(ctx, entry.base))) continue;
    // The recorded baseline may precede a commit that removed tests.
    const options = { reusesFailures: true, shouldConfirm: () => false };
    const [base] = await new CheckRunner(ctx).run(baseTree, [result.command], options);
    pairs.push({ before: (base && loadCheckTests(ctx, base)) ?? [], after: loadCheckTests(ctx, result) ?? [] });
  }
  return pairs;
}

/** Returns one finding for each file with such tests, except those that `auditFindings` already cover. */
export async function findMissingTests(
  ctx: RunWriter,
  results: CheckResults['results'],
  change: { baseTree: string; files: FileChange[] },
  task: AuditedTask,
  auditFindings: Finding[],
): Promise<Finding[]> {
  const pairs = await listComparableResults(ctx, results, change.baseTree);
  if (!pairs.some(({ before, after }) => listMissingTests(before, after).length)) return [];
  const comparison = new Comparison(await parseFiles(change.files));
  const isPermitted = await loadTestRemovalPredicate(task, change.files);
  const findingsByFile = Map.groupBy(
    auditFindings.filter(({ kind }) => /^test-(removed|skipped)$/.test(kind)),
    ({ file }) => file,
  );
  // A static finding that is only a note names a test whose removal the task permits.
  const isReported = (test: TestResult): boolean =>
    [...findingsByFile].some(
      ([file, findings]) =>
        isSameFile(test, file) &&
        findings.some(
          ({ severity, message }) =>
            severity === 'held' || listTitles(test).some((title) => message.includes(`${title}"`)),
        ),
    );
  const tests = pairs
    .flatMap(({ before, after }) => filterUnreplacedTests(before, after, comparison))
    .filter((test) => !isReported(test) && !isPermitted(test));
  return [...Map.groupBy(tests, ({ file }) => file ?? '')].map(([file, fileTests]) => {
    const names = [...new Set(fileTests.map(({ name }) => `"${toSingleLine(name, 120)}"`))];
    const message = `${names.length > 1 ? 'tests' : 'test'} ${formatList(names)} passed before, and no longer ${names.length > 1 ? 'run' : 'runs'}`;
    return { kind: 'test-removed', file, line: 1, message, severity: 'held' };
  });
}
