// Acceptance tests are written before the implementation. They may fail until it is verified, and must not be edited.
import type { TestResult } from '../checks/reports/test-result';
import type { RunReader } from '../run-context/context';
import type { Criterion } from '../runs/model/criteria';
import type { Check } from '../runs/model/events';
import type { Run } from '../runs/model/model';
import { listAcceptedIterations } from '../runs/model/queries';
import { formatList, toSingleLine } from '../util/format';

/** The criterion for failing tests that name no other. */
export const ACCEPTANCE_CRITERION = 'The acceptance tests pass';
const CRITERION_NUMBER = /criterion[\W_]*(\d+)/i;

export const listAcceptanceFiles = (run: Run): string[] =>
  listAcceptedIterations(run).flatMap(({ stage, judgement }) =>
    stage === 'acceptance' ? (judgement?.files ?? []) : [],
  );

/** A test's `file` is relative to its component. Some runners report none, and the test's name then identifies it. */
export function isAcceptanceTest({ file, name }: TestResult, files: string[]): boolean {
  if (!file) return files.length > 0 && CRITERION_NUMBER.test(name);
  return files.some((candidate) => `/${candidate}`.endsWith(`/${file}`));
}

/** Lists the acceptance files of the run's spec or phase, until that is verified. */
function listPendingFiles({ run, services }: RunReader): string[] {
  const isPending = (owner: Run): boolean =>
    owner.kind === 'plan' ? !owner.summarised : owner.kind === 'phase' && !owner.verification;
  return [run, ...(run.parent ? [services.getRun(run.parent)] : [])].filter(isPending).flatMap(listAcceptanceFiles);
}

/** Returns `check` as passed if its only failures are pending acceptance tests. `loadTests` gives its per-test results. */
export function excusePendingTests(ctx: RunReader, check: Check, loadTests: () => TestResult[] | null): Check {
  const files = check.outcome === 'failed' ? listPendingFiles(ctx) : [];
  const failures = files.length ? (loadTests() ?? []).filter(({ status }) => status === 'failed') : [];
  if (!failures.length || !failures.every((test) => isAcceptanceTest(test, files))) return check;
  const detail = 'only acceptance tests fail';
  return { ...check, outcome: 'passed', weight: 'pass', detail, failures: [], hasPendingTests: true };
}

/**
 * Overrides the verifier's `criteria` with the results of the acceptance tests in `files`. A failure that names no
 * criterion is added as an unmet one.
 */
export function applyAcceptanceResults(
  criteria: Criterion[],
  files: string[],
  { checks, tests }: { checks: Check[]; tests: TestResult[] },
): Criterion[] {
  if (!files.length) return criteria;
  const findCriterionIndex = (name: string): number => {
    const index = Number(CRITERION_NUMBER.exec(name)?.[1]) - 1;
    if (criteria[index]) return index;
    return criteria.length === 1
      ? 0
      : criteria.findIndex(({ text }) => name.toLowerCase().includes(text.toLowerCase()));
  };
  const reported = tests.filter((test) => isAcceptanceTest(test, files));
  const unreportedFailures = (reported.length ? [] : checks)
    .filter(({ role, outcome }) => role === 'validation' && outcome !== 'passed')
    .map(({ command }) => ({ name: command, status: 'failed' }));
  const results = [...reported, ...unreportedFailures];
  const listNames = (index: number, isPassed: boolean): string[] => [
    ...new Set(
      results
        .filter(({ name, status }) => findCriterionIndex(name) === index && (status === 'passed') === isPassed)
        .map(({ name }) => toSingleLine(name)),
    ),
  ];
  const buildUnmet = (text: string, names: string[]): Criterion => ({
    text,
    status: 'unmet',
    evidence: `Acceptance tests that do not pass: ${formatList(names)}.`,
    tests: [],
  });
  const assessed = criteria.map((criterion, index): Criterion => {
    const [failed, passed] = [listNames(index, false), listNames(index, true)];
    if (failed.length) return buildUnmet(criterion.text, failed);
    if (!passed.length || criterion.status !== 'unchecked') return criterion;
    return { ...criterion, status: 'met', evidence: `Passing acceptance tests: ${formatList(passed)}.`, tests: passed };
  });
  const unassigned = listNames(-1, false);
  return unassigned.length ? [...assessed, buildUnmet(ACCEPTANCE_CRITERION, unassigned)] : assessed;
}
