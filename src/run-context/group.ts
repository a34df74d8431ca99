// Shared by phases and milestones: executes their members and reports where those have halted.
import fs from 'node:fs';
import { runGit, tryGit } from '../git/git';
import { readStatus } from '../git/status';
import type { GroupRun, Run } from '../runs/model/model';
import { formatRunLabel, getRunNoun } from '../runs/model/queries';
import { listChildRuns } from '../runs/model/tree';
import { getMemberNoun } from '../runs/report/describe';
import { FAST_FORWARD } from '../worktrees/branches';
import { moveWorktreeTo } from '../worktrees/move';
import { recordNotice, REMOTE_CODE, type RunContext, type RunReader, type RunWriter } from './context';
import type { Outcome } from './halt';
import { getWorkspace } from './locations';

/** A group takes the state of the member that most urgently needs the user's attention. */
function deriveGroupOutcome(group: GroupRun, openMembers: Run[]): Outcome {
  if (openMembers.some(({ code }) => code === REMOTE_CODE)) return { state: 'running', reason: '', code: REMOTE_CODE };
  const state =
    (['waiting', 'stuck', 'paused', 'stopped'] as const).find((candidate) =>
      openMembers.some((run) => run.state === candidate),
    ) ?? 'stuck';
  const reasons = openMembers
    .filter((run) => run.state !== 'queued')
    .map((run) => `${formatRunLabel(run)} is ${run.state}: ${run.reason}`);
  const total = group.children.length;
  const progress = `${total - openMembers.length} of ${total} ${getMemberNoun(group)}s are in the ${getRunNoun(group)} branch.`;
  return {
    state,
    reason: [progress, ...reasons].join('\n'),
    code: openMembers.find((run) => run.state === state)?.code ?? undefined,
  };
}

export function listOpenMembers({ run, services }: RunReader<GroupRun>): Run[] {
  return listChildRuns(run, services.getRun).filter((member) => !member.integrated);
}

/**
 * The integration branch moves as members are merged, and a checked-out branch cannot be moved from another worktree.
 */
export async function detachGroupWorktree({ run }: RunReader<GroupRun>): Promise<void> {
  await runGit(run.worktree, ['update-ref', '--no-deref', 'HEAD', 'HEAD']);
}

/**
 * Fast-forwards to the just-merged `commit`, since the member's worktree will be released. Git refuses if local changes
 * conflict.
 */
export async function advanceGroupWorktree({ run }: RunReader, commit: string): Promise<void> {
  const isDetached =
    fs.existsSync(run.worktree) && (await tryGit(run.worktree, ['symbolic-ref', '--quiet', 'HEAD'])).exitCode === 1;
  if (isDetached) await tryGit(run.worktree, [...FAST_FORWARD, commit]);
}

/** Checks out the integration branch in the worktree. No member may be executing. */
export async function checkOutRunBranch(ctx: RunWriter): Promise<void> {
  const { worktree, branch, head } = ctx.run;
  if ((await readStatus(worktree)).branch === branch) return;
  const saved = await moveWorktreeTo(getWorkspace(ctx), { commit: head, branch });
  if (saved)
    recordNotice(
      ctx,
      `What was changed in ${worktree} meanwhile is not part of the run. It is kept as ${saved}.`,
      true,
    );
}

/**
 * Calls `startReadyMembers` on every change until no member is executing. Resolves to the group's outcome if any member
 * has halted, or else null.
 */
export async function executeMembers(
  ctx: RunContext<GroupRun>,
  startReadyMembers: () => void,
): Promise<Outcome | null> {
  const { services } = ctx;
  for (;;) {
    if (!ctx.interrupting) startReadyMembers();
    if (!ctx.run.children.some((id) => services.isExecuting(id))) break;
    await services.waitForChange();
  }
  ctx.throwIfInterrupted();
  const openMembers = listOpenMembers(ctx);
  // The group records this outcome, since it also has gates of its own, and notifications need the time of each change.
  return openMembers.length ? deriveGroupOutcome(ctx.run, openMembers) : null;
}
