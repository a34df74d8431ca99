// Repairs a merge that conflicts or fails validation: first with agents, then by asking the user.
import { listChangedFiles, saveCommitRef } from '../../git/objects';
import { findMergeBase } from '../../git/repository';
import { readStatus } from '../../git/status';
import { formatFailingOutput } from '../../jobs/feedback';
import { listVerifiedTaskCommands } from '../../jobs/recheck';
import { buildRepairJob } from '../../jobs/repair';
import { runJob } from '../../jobs/run-job';
import { openGate, type RunContext, type RunReader, type RunWriter } from '../../run-context/context';
import { getRunPosition, getWorkspace, loadRunTemplates } from '../../run-context/locations';
import type { PendingMerge } from '../../runs/model/events';
import { formatRunLabel, NEW_MACHINE } from '../../runs/model/queries';
import { QUESTIONS } from '../../runs/model/questions';
import { listChildRuns } from '../../runs/model/tree';
import { getErrorCode, getErrorMessage } from '../../util/errors';
import { formatList } from '../../util/format';
import { computeDigest } from '../../util/text';
import { ensureSetUp } from '../../verification/setup-commands';
import { moveWorktreeTo } from '../../worktrees/move';
import { snapshotWorktree } from '../../worktrees/snapshot';
import { toProjectPath } from '../../worktrees/workspace';
import { handleConflictAnswer, listMarkerErrors } from './conflict-answer';
import { listMigrationErrors } from './migrations';

/** Explains each conflict in which one side deleted a file that the other changed. Such a file has no markers. */
async function describeDeletionConflicts({ run }: RunReader, pendingMerge: PendingMerge): Promise<string[]> {
  const { target, onto, source, fork, conflicts } = pendingMerge;
  const base = conflicts.length ? (fork ?? (await findMergeBase(run.worktree, onto, source))) : null;
  if (!base) return [];
  const descriptions: string[] = [];
  for (const [tip, deletingBranch, editingBranch] of [
    [onto, target, run.branch],
    [source, run.branch, target],
  ] as const) {
    for (const { path, status } of await listChangedFiles(run.worktree, base, tip)) {
      const file = toProjectPath(run.origin, path);
      if (status !== 'deleted' || !conflicts.includes(file)) continue;
      descriptions.push(
        `${file} was deleted on ${deletingBranch} and changed on ${editingBranch}. The worktree has the changed version, without conflict markers: keep it or delete it.`,
      );
    }
  }
  return descriptions;
}

/** A repair may have changed a lockfile. Resolves to the errors of set-up, if it then fails. */
async function rerunSetUp(ctx: RunWriter, pendingMerge: PendingMerge): Promise<string[]> {
  if (listMarkerErrors(ctx, pendingMerge).length) return [];
  await snapshotWorktree(getWorkspace(ctx), getRunPosition(ctx.run));
  return ensureSetUp(ctx).then(
    () => [],
    (error: unknown) => (getErrorCode(error) === 'setup' ? [getErrorMessage(error)] : Promise.reject(error as Error)),
  );
}

/** Describes what is and is not merged into the target, for the user at the gate. */
function describeMergeStatus({ run, services }: RunReader, { target }: PendingMerge): string {
  const siblings = run.parent ? listChildRuns(services.getRun(run.parent), services.getRun) : [];
  const integratedLabels = siblings.filter((sibling) => sibling.integrated).map(formatRunLabel);
  const others = integratedLabels.length ? `, which holds ${formatList(integratedLabels)} already` : '';
  const untouched = run.parent ? ` ${run.origin.branch} is not touched by this.` : '';
  return `${formatRunLabel(run)} is not merged into ${target}${others}.${untouched}`;
}

export async function repairPendingMerge(ctx: RunContext, pendingMerge: PendingMerge): Promise<void> {
  const { run } = ctx;
  const { target, onto, commit, conflicts, fault: mergeError } = pendingMerge;
  await saveCommitRef(run.worktree, run.id, 'merge', commit);
  // A recreated worktree is on its branch.
  if ((await readStatus(run.worktree)).branch === run.branch)
    await moveWorktreeTo(getWorkspace(ctx), getRunPosition(run));
  if (await handleConflictAnswer(ctx, pendingMerge)) return;
  // A run that has come from another machine has had no set-up here.
  if (ctx.run.lockfiles === NEW_MACHINE) await rerunSetUp(ctx, pendingMerge);
  const deletions = await describeDeletionConflicts(ctx, pendingMerge);
  let repairErrors: string[] = [];
  const values = {
    BRANCH: run.branch,
    TARGET: target,
    FAULT: [mergeError ?? '', ...deletions].join('\n'),
    OUTPUT: formatFailingOutput(pendingMerge.checks),
  };
  await runJob(ctx, {
    ...buildRepairJob(
      run,
      `merge-${commit.slice(0, 8)}`,
      `the merge into ${target}`,
      loadRunTemplates(run).renderPart('repair-merge', true, values),
    ),
    files: conflicts,
    mustChange: true,
    verify: [
      ...listVerifiedTaskCommands(ctx),
      ...pendingMerge.baseline.flatMap(({ command, role }) => (role === 'verify' ? { command, evidence: true } : [])),
    ],
    onAgentEnded: async () => {
      const { tree } = await snapshotWorktree(getWorkspace(ctx), getRunPosition(ctx.run));
      const migrationErrors = await listMigrationErrors(getWorkspace(ctx), pendingMerge, tree);
      repairErrors = [...migrationErrors, ...(await rerunSetUp(ctx, pendingMerge))];
    },
    listErrors: () => [...listMarkerErrors(ctx, pendingMerge), ...repairErrors],
    onGiveUp: (reason) =>
      openGate(ctx, {
        kind: 'conflict',
        revision: computeDigest(`${commit} ${ctx.run.iteration}`),
        title: `The merge of ${run.branch} into ${target} needs a person: ${conflicts.length ? `conflicts in ${formatList(conflicts, 3)}` : 'together, the two fail'}`,
        reason: `${[describeMergeStatus(ctx, pendingMerge), ...deletions.slice(0, 3)].join(' ')} The merge is in ${run.worktree}. ${QUESTIONS.conflict.answers}`,
        files: conflicts,
        findings: [mergeError ?? '', ...deletions, reason],
        diff: { from: onto, to: ctx.run.iterations.at(-1)?.snapshot ?? commit },
      }),
  });
  await saveCommitRef(run.worktree, run.id, 'repair', ctx.run.pendingMerge?.commit ?? commit);
}
