// Runs one command in a prepared check worktree, and skips those of its steps that have already passed on these files.
import type { RunReader } from '../run-context/context';
import type { Check } from '../runs/model/events';
import { isReadOnlyStep, listImpliedCommands } from '../shell/check-steps';
import { getCheckSession } from './check-session';
import { readPackageScripts } from './checks';
import type { PreparedTree } from './prepared-tree';
import { type CacheOptions, findCacheableSteps, findCachedResult, keepsTrackedFiles } from './result-cache';
import { combineStepResults } from './step-results';

function cachePass(ctx: RunReader, { projectDirectory }: PreparedTree, result: Check): void {
  if (result.outcome !== 'passed') return;
  const isPlainPass = result.tests === null && !result.inconclusive;
  const implied = isPlainPass ? listImpliedCommands(result.command, readPackageScripts(ctx, projectDirectory)) : [];
  getCheckSession(ctx).results.push(result, ...implied.map((command) => ({ ...result, command })));
}

/** Runs the builds that precede `command`, or all of them. */
export function runBuilds(ctx: RunReader, prepared: PreparedTree, command?: string): Promise<void> {
  return prepared.runBuilds(command, (build) => cachePass(ctx, prepared, build));
}

/** An exclusive run is a rerun, whose result counts only together with the earlier ones, and so is not cached. */
export async function runWhole(
  ctx: RunReader,
  prepared: PreparedTree,
  command: string,
  isExclusive: boolean,
): Promise<Check> {
  // It failed before an earlier command, and might pass on the files that it left.
  if (prepared.worktree.failedBuilds.has(command)) prepared.discardBuilds();
  await runBuilds(ctx, prepared, command);
  const result = await prepared.runCommand(command, { isExclusive });
  if (!isExclusive) cachePass(ctx, prepared, result);
  return result;
}

export async function runBySteps(
  ctx: RunReader,
  prepared: PreparedTree,
  command: string,
  { isDelivery, isExclusive = false }: Pick<CacheOptions, 'isDelivery'> & { isExclusive?: boolean },
): Promise<Check> {
  const { inputs } = prepared;
  const runStep = async (step: string, isOutputNeeded: boolean): Promise<Check> => {
    // A build may imply the step.
    await runBuilds(ctx, prepared, step);
    const hasOutput = prepared.hasOutputOf(step);
    // The builds in the worktree may be another tree's.
    const contentKey = hasOutput && prepared.isBuild(step) ? inputs.buildKey : inputs.contentKey;
    const cached =
      (hasOutput || !isOutputNeeded) && findCachedResult(ctx, { ...inputs, contentKey }, step, { isDelivery });
    if (!cached) return runWhole(ctx, prepared, step, isExclusive);
    return contentKey === inputs.contentKey ? cached : { ...cached, inputs: inputs.contentKey, tree: inputs.tree };
  };
  await prepared.prepare();
  const isKnownStep = (step: string): boolean => isReadOnlyStep(step) || prepared.isBuild(step);
  const steps = findCacheableSteps(ctx, command);
  if (!steps?.slice(0, -1).every(isKnownStep)) return runStep(command, false);
  // An unknown last step may read anything that the others wrote, such as a coverage report or a formatted file. Only
  // the output of builds and of the step right before it can be kept for it.
  const hasUnknownStep = !steps.every(isKnownStep);
  if (hasUnknownStep && !steps.slice(0, -2).every((step) => prepared.isBuild(step))) return runStep(command, false);

  // A rerun right after the failure finds those files as the first run did.
  const needsAllOutput = hasUnknownStep && !(isExclusive && prepared.hasOutputOf(steps.at(-1)!));
  const results: Check[] = [];
  for (const step of steps) {
    // Tracked files are restored before each step, and this one must see what the one before it wrote.
    if (!results.every(keepsTrackedFiles)) return runWhole(ctx, prepared, command, isExclusive);
    const result = isKnownStep(step)
      ? await runStep(step, needsAllOutput || prepared.isBuild(step))
      : await prepared.runCommand(step, { isExclusive, continuesChain: !prepared.isBuild(steps.at(-2)!) });
    results.push(result);
    if (result.outcome !== 'passed') break;
  }
  return combineStepResults(ctx, command, results, steps.length);
}
