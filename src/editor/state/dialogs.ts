// Detail texts of the confirmation dialogs.
import { applyRewound } from '../../runs/model/fold-iterations';
import type { Run, RunSummary } from '../../runs/model/model';
import { isAccepted } from '../../runs/model/queries';
import { pluralize, toSingleLine } from '../../util/format';
import { listProjectChildRuns, listProjectRunTree, type ProjectState } from './project-state';

export const BACKUP_NOTE = 'saved in git, under refs/ralph-worktrees/';

export function formatBulletList(items: string[], { maxCount = 12, maxLength = 80 } = {}): string {
  const more = items.length > maxCount ? [`and ${items.length - maxCount} more`] : [];
  return [...items.slice(0, maxCount).map((item) => `• ${toSingleLine(item, maxLength)}`), ...more].join('\n');
}

export function formatRewindDetail(run: Run, iteration: number): string {
  const after = applyRewound(run, { type: 'rewound', iteration, commit: run.head }).tasks ?? [];
  const names = run.tasks.flatMap((task, index) =>
    isAccepted(task) && after[index]?.state === 'pending' ? task.name : [],
  );
  const reopened = names.length
    ? `This reopens ${pluralize(names.length, 'task')}:\n${formatBulletList(names)}`
    : 'No finished task is reopened.';
  return `${reopened}\n\nNothing is lost: the later work, committed or not, is first ${BACKUP_NOTE}.`;
}

export function formatAcceptDetail(run: RunSummary): string {
  const name = toSingleLine(run.tasks.find((task) => !isAccepted(task))?.name ?? '', 80);
  return `"${name}" is committed as it stands in the worktree, and the plan continues. Merge asks before it takes work that is not verified.`;
}

export function formatSkipDetail({ branch }: RunSummary): string {
  return `The plans that depend on it are left out too. The rest can be merged, but its phase or queue is not complete. Its work stays on ${branch}, and resuming it brings it back.`;
}

export function formatDiscardDetail(project: ProjectState, run: RunSummary): string {
  const branches = listProjectRunTree(project, run).flatMap(({ hasWorktree, branch }) => (hasWorktree ? branch : []));
  const removed = branches.length
    ? `This removes ${pluralize(branches.length, 'worktree')}, with the branch of each:\n${formatBulletList(branches)}\n\n`
    : '';
  return `${removed}Its work is first ${BACKUP_NOTE}. Your checkout does not change, and you can start afresh.`;
}

/** `phases` are those of `milestone` that the merge takes. */
export function buildEarlyMergeDialog(
  project: ProjectState,
  milestone: RunSummary,
  phases: RunSummary[],
): { question: string; detail: string } {
  const formatPhase = ({ phase }: RunSummary): string => `Phase ${phase?.number}: ${phase?.name}`;
  const remaining = listProjectChildRuns(project, milestone).filter(
    ({ id }) => !phases.some((phase) => phase.id === id),
  );
  return {
    question: `Merge ${pluralize(phases.length, 'finished phase')} into ${milestone.origin.branch} now?`,
    detail: `${formatBulletList(phases.map(formatPhase))}\n\nThe milestone keeps the rest:\n${formatBulletList(remaining.map(formatPhase))}`,
  };
}
