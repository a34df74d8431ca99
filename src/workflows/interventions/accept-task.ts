// Accepts a stuck plan's task as it is, unverified.
import { resolveFindings } from '../../audit/audit-change';
import { resolveBranchTip } from '../../git/repository';
import { listJobAttempts } from '../../jobs/agent';
import { commitWork } from '../../jobs/commit';
import { formatCommitSubject } from '../../jobs/commit-subject';
import { loadFingerprints } from '../../planning/overlay/fingerprints';
import { revertCompletionFiles, syncCheckboxes } from '../../planning/planning-files';
import type { RunContext } from '../../run-context/context';
import { getRunPosition, getWorkspace } from '../../run-context/locations';
import type { PlanRun } from '../../runs/model/model';
import { formatRunLabel, isAccepted } from '../../runs/model/queries';
import { RalphError } from '../../util/errors';
import { toSingleLine } from '../../util/format';
import { listValidationCommands } from '../../verification/checks';
import { collectFindings, formatFindings } from '../../verification/findings';
import { findUnsafeChanges } from '../../verification/unsafe-changes';
import { snapshotWorktree } from '../../worktrees/snapshot';
import { prepareWorktree } from '../worktree/prepare-worktree';

/** Commits the current worktree for the stuck task, and marks the task as unverified. */
export async function acceptStuckTask(ctx: RunContext<PlanRun>): Promise<string> {
  await prepareWorktree(ctx);
  const index = ctx.run.tasks.findIndex((task) => !isAccepted(task));
  const task = ctx.run.spec.tasks[index];
  const attempts = listJobAttempts(ctx.run, `task-${index + 1}`);
  if (!task || !attempts.length) {
    const remediation = 'Resume, rewind or discard it.';
    throw new RalphError(
      'refused',
      `${formatRunLabel(ctx.run)} is not stuck on a task that an agent has tried. ${remediation}`,
    );
  }
  const { run } = ctx;
  const workspace = getWorkspace(ctx);
  const { hasChanged } = loadFingerprints(workspace, `task-${index + 1}`);
  await revertCompletionFiles(ctx, hasChanged);
  syncCheckboxes(ctx, index);
  const snapshot = await snapshotWorktree(workspace, getRunPosition(run), {
    named: [...task.files, ...run.spec.files],
  });
  const { findings: auditFindings } = await collectFindings(
    ctx,
    { ...snapshot, from: run.head, changed: hasChanged },
    task,
    listValidationCommands(run),
  );
  const unsafeChanges = await findUnsafeChanges(ctx, { ...snapshot, from: run.head }, task);
  const errorOutput =
    unsafeChanges.faults.join(' ') ||
    (await commitWork(
      ctx,
      formatCommitSubject(run.plan.id, task.name, snapshot.files),
      'Accepted without verification',
    ));
  if (errorOutput) {
    syncCheckboxes(ctx);
    throw new RalphError('refused', `The work in ${run.worktree} cannot be committed as it is:\n${errorOutput}`);
  }
  const failure = attempts.findLast((attempt) => attempt.judgement)?.judgement?.reason ?? 'No attempt was judged.';
  const warnings = formatFindings(resolveFindings([...auditFindings, ...unsafeChanges.findings], {}), 'held').map(
    (description) => `Also: ${description}.`,
  );
  const reason = ['Accepted by a person.', failure, ...warnings].join(' ');
  ctx.record({
    type: 'adopted',
    commit: await resolveBranchTip(run.worktree, run.branch),
    tasks: [{ index, verified: false, reason, byUser: true }],
  });
  // Checks that this task leaves failing must not be attributed to the next task.
  ctx.record({ type: 'baseline', checks: [] });
  return `"${toSingleLine(task.name, 60)}" is kept, marked as not verified. ${warnings.join(' ')}`.trim();
}
