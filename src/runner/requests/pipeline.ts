// The steps of every request about an existing run: lock its tree, make the journal agree with git, decide, and act.
import { reconcileMergeState } from '../../delivery/merge/merge';
import type { RunContext } from '../../run-context/context';
import type { Run } from '../../runs/model/model';
import { findOpenGate } from '../../runs/model/questions';
import { filterPartialMerges, findSourceMilestone, isGroup } from '../../runs/model/tree';
import { type Action, decideRequest, decideTarget } from '../../runs/policy/decide';
import type { Reply } from '../../runs/policy/requests';
import { RalphError } from '../../util/errors';
import type { Runner } from '../core/runner';
import { observeRun } from './observe';

type Handler = (ctx: RunContext) => Promise<string[] | void>;

function throwIfRefused(refusal: string | null): void {
  if (refusal) throw new RalphError('refused', refusal);
}

/** Throws `refused` unless `action` applies to the run at all. */
export function requireTarget({ run, services }: RunContext, action: Action): void {
  throwIfRefused(decideTarget(action, { run, find: services.findRun }));
}

/** Throws `refused` unless `action` may proceed, given what git shows now. */
export async function requireAllowed(ctx: RunContext, action: Action): Promise<void> {
  const observation = await observeRun(ctx, action);
  throwIfRefused(decideRequest(action, { run: ctx.run, find: ctx.services.findRun, observation }));
}

/** Updates the merge state of the tree of run `id`, and of the partial merges that belong to the same milestone. */
export async function reconcileRunTree(runner: Runner, id: string): Promise<void> {
  const root = findSourceMilestone(runner.getRun(runner.getRootId(id)), runner.findRun);
  const partialMerges = root.milestone ? filterPartialMerges(root, runner.listRuns()) : [];
  for (const run of [...partialMerges, root]) await reconcileMergeState(runner.getContext(run.id));
}

/** Like `handleRequest`, for a handler that has to update the run before it calls `requireAllowed` itself. */
export async function handleUndecidedRequest(
  runner: Runner,
  id: string,
  action: Action,
  handle: Handler,
): Promise<Reply> {
  const ctx = runner.getContext(id);
  const messages = await runner.runWithTreeLock(id, async () => {
    requireTarget(ctx, action);
    await runner.reloadConfig(ctx);
    await reconcileRunTree(runner, id);
    return handle(ctx);
  });
  return { runs: [id], messages: messages ?? [] };
}

/** Calls `handle` after any other request for the run's tree, with the current config, unless `action` is refused. */
export function handleRequest(runner: Runner, id: string, action: Action, handle: Handler): Promise<Reply> {
  return handleUndecidedRequest(runner, id, action, async (ctx) => {
    await requireAllowed(ctx, action);
    return handle(ctx);
  });
}

export const isHaltedByMember = ({ state }: Run): boolean => state === 'waiting' || state === 'stuck';

/** A halted group's reason describes its members, so the group must be evaluated again when one of them changes. */
export function updateGroup(runner: Runner, { parent }: Run): void {
  if (parent && isHaltedByMember(runner.getRun(parent))) runner.launchThroughGroups(parent);
}

/**
 * Launches `branchOwner` to handle review feedback, and returns whether it did. A run that the user halted stays halted,
 * and so does one at a gate, or a stuck plan.
 */
export function launchForFeedback(runner: Runner, branchOwner: Run): boolean {
  const isIdle = (run: Run): boolean =>
    !findOpenGate(run) && (['done', 'waiting'].includes(run.state) || (isGroup(run) && run.state === 'stuck'));
  const root = runner.getRun(runner.getRootId(branchOwner.id));
  const mayLaunch = [branchOwner, root].every((run) => runner.isExecuting(run.id) || isIdle(run));
  if (mayLaunch) runner.launchThroughGroups(branchOwner.id);
  return mayLaunch;
}
