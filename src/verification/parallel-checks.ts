// Decides when checks use a second check worktree, which needs its own set-up and builds.
import { resolveTree } from '../git/objects';
import type { RunReader, RunWriter } from '../run-context/context';
import { getCommandIdentity, splitCheckSteps } from '../shell/check-steps';
import { hasExternalEffects } from '../shell/external-effects';
import type { BuildState } from '../worktrees/check-worktree';
import { resolveCheckInputs } from './check-inputs';
import { CheckRunner } from './check-runner';
import { getCheckSession } from './check-session';
import { readPackageScripts } from './checks';
import { findCachedResult, getLastDurationMs } from './result-cache';

const MIN_SAVING_MS = 1000;
/** A second worktree that is ready within this time is worth having for commands of unknown duration. */
const CHEAP_PREPARATION_MS = 2000;

/** A second worktree saves about one build for each task, so its set-up is worth this many builds. */
const SET_UP_BUILD_COUNT = 3;

/** Whether a worktree should keep `builds` while another tree is checked in a second one. */
export function isWorthRetaining(ctx: RunReader, { durationMs }: BuildState): boolean {
  const isSetUpCheap = getCheckSession(ctx).maxSetUpMs < SET_UP_BUILD_COUNT * durationMs;
  return ctx.config.loop.maxParallel > 1 && durationMs > MIN_SAVING_MS && isSetUpCheap;
}

/** Whether `commands` should get their own worktree, and not wait for `otherCommands` on the same files. */
export function canRunBeside(ctx: RunReader, commands: string[], otherCommands: string[]): boolean {
  const listSteps = (list: string[]): Set<string> =>
    new Set(list.flatMap((command) => splitCheckSteps(command) ?? command).map(getCommandIdentity));
  const isCheap = getCheckSession(ctx).maxPreparationMs < CHEAP_PREPARATION_MS;
  return isCheap && listSteps(commands).isDisjointFrom(listSteps(otherCommands));
}

/** Whether `commands` last took longer than another worktree needs for its set-up and builds. */
export function isWorthSeparateWorktree(ctx: RunReader, commands: string[]): boolean {
  const durationMs = commands.reduce((sum, command) => sum + getLastDurationMs(ctx, command), 0);
  return durationMs > getCheckSession(ctx).maxPreparationMs + MIN_SAVING_MS;
}

/**
 * Fills the cache with the passes of `commands` on `commit`, if a second worktree saves more time than it costs. A
 * failure or an error is left to the caller's own run, since the commands may compete for a port or a database.
 */
export async function prefetchInParallel(ctx: RunWriter, commit: string, commands: string[]): Promise<void> {
  const scripts = readPackageScripts(ctx);
  if (ctx.config.loop.maxParallel === 1 || !isWorthSeparateWorktree(ctx, commands)) return;
  const tree = await resolveTree(ctx.run.worktree, commit);
  const inputs = await resolveCheckInputs(ctx, tree, commands);
  const pending = [...new Set(commands)].filter(
    (command) => !hasExternalEffects(command, scripts) && !findCachedResult(ctx, inputs, command, {}),
  );
  const halves = [0, 1].map((parity) => pending.filter((_command, index) => index % 2 === parity));
  if (!halves.every((half) => isWorthSeparateWorktree(ctx, half))) return;
  const options = { isConcurrent: true, shouldConfirm: () => false };
  await Promise.allSettled(halves.map((half) => new CheckRunner(ctx).run(tree, half, options)));
}
