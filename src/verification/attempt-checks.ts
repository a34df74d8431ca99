// Executes everything that an attempt's verdict needs: its checks, the differential checks, and the comparison of tests.
import { resolveFindings } from '../audit/audit-change';
import { getFileRole } from '../audit/change/file-roles';
import type { Finding } from '../audit/change/types';
import { partitionChange } from '../audit/proof-inputs';
import type { Claim } from '../checks/verdict';
import { resolveTree } from '../git/objects';
import type { RunWriter } from '../run-context/context';
import type { PendingMerge } from '../runs/model/events';
import { getErrorCode, getErrorMessage } from '../util/errors';
import { findBaseBuilds } from './base-builds';
import { CheckRunner } from './check-runner';
import { getCheckSession } from './check-session';
import { applyCorrection, predictCorrectedChecks } from './corrections';
import type { CheckedWork } from './ignored-files';
import { describeLostTests } from './lost-tests';
import { findMissingTests } from './missing-tests';
import { findHiddenFailures } from './old-tests';
import { isWorthRetaining } from './parallel-checks';
import {
  type DifferentialResults,
  evaluateDifferentialResults,
  NO_DIFFERENTIAL_RESULTS,
  runDifferentialChecks,
  type StagedChange,
} from './proof';
import type { AcceptanceCriteria, RequiredCheck } from './required-checks';
import { type CheckListener, type CheckResults, runChecks } from './results';
import { isNewFailure } from './validation';

interface AttemptResults extends CheckResults {
  differential: DifferentialResults;
  /** What the per-test results show about tests that passed at the base. */
  testFindings: Finding[];
  /** Set if set-up fails on the change, in which case no check ran. */
  setUpError?: string;
}

type Work = CheckedWork & Omit<StagedChange, 'baseTree' | 'sides'> & { isChanged: boolean; listener?: CheckListener };

interface AttemptFacts {
  criteria: AcceptanceCriteria;
  requiredChecks: RequiredCheck[];
  claim: Claim;
  /** The findings of static analysis. */
  findings: Finding[];
}

export const NO_ATTEMPT_RESULTS: AttemptResults = {
  results: [],
  differential: NO_DIFFERENTIAL_RESULTS,
  testFindings: [],
};

async function findLostTests(
  ctx: RunWriter,
  merge: PendingMerge,
  results: CheckResults['results'],
): Promise<Finding[]> {
  const findings: Finding[] = [];
  for (const [result, { base }] of results) {
    const message = !isNewFailure(result, base) && (await describeLostTests(ctx, merge, result));
    if (message) findings.push({ kind: 'test-removed', file: '', line: 1, message, severity: 'failed' });
  }
  return findings;
}

/** With `hasSecondWorktree`, the change is built while the differential checks run. */
async function collectResults(
  ctx: RunWriter,
  work: Work & StagedChange,
  { criteria, requiredChecks, claim, findings }: AttemptFacts,
  hasSecondWorktree: boolean,
): Promise<AttemptResults> {
  const { pendingMerge } = ctx.run;
  const predictedChecks = predictCorrectedChecks(ctx, requiredChecks, claim.correction);
  const runDifferential = async (checks: RequiredCheck[]): Promise<DifferentialResults> =>
    work.isChanged ? runDifferentialChecks(ctx, work, checks, findings) : NO_DIFFERENTIAL_RESULTS;
  const commands = requiredChecks.map(({ command }) => command);
  // The differential checks usually run first, so that a check worktree is left built on the next task's base tree.
  const areChecksFirst = work.listener !== undefined;
  // The checks report an error that repeats.
  const build = hasSecondWorktree && !areChecksFirst && new CheckRunner(ctx).build(work.tree, commands).catch(() => {});
  const earlyDifferential = areChecksFirst ? undefined : await runDifferential(predictedChecks).finally(() => build);
  let checkResults: CheckResults;
  try {
    checkResults = await runChecks(ctx, requiredChecks, claim, work);
  } catch (error) {
    if (getErrorCode(error) !== 'setup') throw error;
    // This throws if set-up fails without the change too. A merge under repair may be what breaks it.
    if (!pendingMerge) await new CheckRunner(ctx).inspect(work.baseTree, () => undefined);
    return { ...NO_ATTEMPT_RESULTS, setUpError: getErrorMessage(error) };
  }
  const { results } = checkResults;
  // The proof of any other change is cached already, so no check is left to overlap.
  const changesTests = work.files.some(({ path }) => getFileRole(path) === 'test');
  if (changesTests && !checkResults.correction && results.every(([{ outcome }]) => outcome === 'passed'))
    await work.listener?.onLikelyPass();
  const correctedChecks = applyCorrection(requiredChecks, checkResults.correction);
  const wasPredicted = predictedChecks.every(({ command }) => results.some(([result]) => result.command === command));
  const differential = (wasPredicted && earlyDifferential) || (await runDifferential(correctedChecks));
  const { conditions } = evaluateDifferentialResults(
    ctx,
    differential,
    results.map(([result]) => result),
  );
  if (!work.isChanged) return { ...checkResults, differential, testFindings: [] };
  // A merge's own tree may not load, so a repair is compared with the merge's two sides.
  if (pendingMerge)
    return { ...checkResults, differential, testFindings: await findLostTests(ctx, pendingMerge, results) };
  const auditFindings = resolveFindings(findings, conditions);
  const testFindings = await findMissingTests(ctx, results, work, criteria, auditFindings);
  if (!results.some(([result, { base }]) => isNewFailure(result, base)))
    testFindings.push(...(await findHiddenFailures(ctx, results, work, criteria, [...auditFindings, ...testFindings])));
  return { ...checkResults, differential, testFindings };
}

export async function checkAttempt(ctx: RunWriter, work: Work, facts: AttemptFacts): Promise<AttemptResults> {
  const baseTree = await resolveTree(ctx.run.worktree, work.from);
  const staged = { ...work, baseTree, sides: await partitionChange(work.files) };
  const builds = ctx.config.loop.proof !== 'off' && (await findBaseBuilds(ctx, staged, facts.requiredChecks));
  return builds && isWorthRetaining(ctx, builds)
    ? getCheckSession(ctx).pool.retainBuilds(builds.contentKey, () => collectResults(ctx, staged, facts, true))
    : collectResults(ctx, staged, facts, false);
}
