// A run as plain text, with the commands that continue it.
import path from 'node:path';
import { removeResumeSignal } from '../plans/formats/gsd/plan/task-elements';
import { listRequestThreads } from '../runs/model/change-requests';
import type { Change } from '../runs/model/events';
import type { Run, RunSummary, TaskProgress, TaskState } from '../runs/model/model';
import { formatRunLabel, isAccepted, isClosed, isDeclined, isInReview } from '../runs/model/queries';
import { getProjectDirectory } from '../runs/model/paths';
import { describePullStatus, hasPullRequest } from '../runs/model/pull-request';
import {
  findDeniedCommands,
  findOpenGate,
  findQuestionUrl,
  listQuestionOptions,
  type Question,
} from '../runs/model/questions';
import { listAvailableActions } from '../runs/policy/actions';
import { formatTaskState, getRunStateTerm } from '../runs/report/describe';
import { formatCost, toSingleLine } from '../util/format';

const TASK_SYMBOLS: Record<TaskState, string> = {
  pending: ' ',
  running: '>',
  verified: '✓',
  approved: '✓',
  unverified: '?',
  failed: '✗',
  held: '!',
  deferred: '…',
};

export const indentText = (text: string): string => text.replace(/^(?=.)/gm, '  ');

export const formatDiffCommand = ({ from, to }: Change): string => `git diff ${from.slice(0, 8)} ${to.slice(0, 8)}`;

export function formatRunLine(run: RunSummary): string {
  const fields = [
    run.kind === 'prp' && run.prpPhase,
    run.remoteSession && !run.parent && 'on GitHub Actions',
    run.tasks.length > 0 && `${run.tasks.filter(isAccepted).length}/${run.tasks.length} tasks`,
    run.iteration > 0 && `iteration ${run.iteration}`,
    run.costUsd !== null && formatCost(run.costUsd),
  ];
  return `${formatRunLabel(run).padEnd(9)} ${[getRunStateTerm(run), ...fields].filter(Boolean).join(' · ')}  (${run.id})`;
}

export function formatJobLines(run: RunSummary): string[] {
  return run.jobUrl && !isClosed(run) ? [`Job: ${run.jobUrl}`] : [];
}

export function formatTaskLine(task: TaskProgress): string {
  return `${TASK_SYMBOLS[task.state]} ${toSingleLine(task.name, 80)}  ${formatTaskState(task)}${task.commit ? ` ${task.commit.slice(0, 7)}` : ''}`;
}

export function formatGateLines(run: RunSummary, gate: Question): string[] {
  return [
    ...formatQuestionLines(run, gate),
    `Next: ralph-worktrees approve ${run.id} --revision ${gate.revision}`,
    `  or: ralph-worktrees reject ${run.id} --note "..."`,
  ];
}

export function formatQuestionLines(run: RunSummary, gate: Question): string[] {
  return [
    ...removeResumeSignal(gate.sections).map(({ title, body }) => `${title}:\n${indentText(body)}`),
    ...listQuestionOptions(gate).map(
      ({ id, name, pros, cons }) => `- ${id}: ${name} (for: ${toSingleLine(pros)}; against: ${toSingleLine(cons)})`,
    ),
    ...[...(gate.findings ?? []), ...(findDeniedCommands(gate) ?? [])].map((line) => `- ${line}`),
    ...(gate.files ?? []).map((file) => `Resolve: ${path.join(getProjectDirectory(run), file)}`),
    ...(gate.document ? [`Read: ${path.join(getProjectDirectory(run), gate.document.path)}`] : []),
    ...(gate.diff ? [`See: ${formatDiffCommand(gate.diff)}`] : []),
    findQuestionUrl(gate) ?? '',
    gate.reason,
  ].filter(Boolean);
}

const STUCK_RUN_ACTIONS = {
  resume: 'try again, with the plan as it is now',
  accept: 'keep the work, marked as not verified',
  skip: 'continue without this plan',
  discard: 'abandon the run',
};

/** Lists the commands that unblock a stuck run. Empty for any other state. */
export function formatStuckRunActions(run: RunSummary): string[] {
  const availableActions: string[] = run.state === 'stuck' ? listAvailableActions(run) : [];
  return Object.entries(STUCK_RUN_ACTIONS)
    .filter(([verb]) => availableActions.includes(verb))
    .map(([verb, effect], index) => `${index ? '  or' : 'Next'}: ralph-worktrees ${verb} ${run.id}  # ${effect}`);
}

export function formatNextStep(run: Run): string {
  // A blocked merge would be refused again, and its reason says what to do first.
  if (run.damage || (run.state === 'done' && run.code === 'blocked' && isDeclined(run))) return '';
  if (run.remoteSession) return run.parent ? '' : `Next: ralph-worktrees status ${run.id}`;
  if (isInReview(run)) return `Next: ralph-worktrees review ${run.id}`;
  const verb = {
    ready: run.tasks.every(isAccepted) ? 'merge' : 'resume',
    paused: 'resume',
    stopped: 'resume',
    interrupted: 'resume',
    done: 'merge',
    merged: run.needsProgressUpdate ? 'merge' : 'clean',
  }[run.state as string];
  const applies =
    verb && !run.parent && !(verb === 'merge' && hasPullRequest(run)) && (verb !== 'clean' || run.hasWorktree);
  const flags = [
    verb === 'merge' && run.merge.strategy && `--strategy ${run.merge.strategy}`,
    run.code === 'unverified' && '--allow-unverified',
  ];
  return applies ? ['Next: ralph-worktrees', verb, run.id, ...flags].filter(Boolean).join(' ') : '';
}

/** Shows the replies to a change request for as long as its repair is the run's latest work. */
function formatLatestReplies(run: Run): string[] {
  const request = run.changeRequests.at(-1);
  if (!request?.result || isClosed(run) || run.iterations.at(-1)?.job !== `changes-${request.number}`) return [];
  const replies = listRequestThreads(request).map(
    ({ location, reply }) => `Reply to ${location || 'your note'}: ${reply}`,
  );
  return [request.result.outcome, ...replies];
}

export function describeRun(run: Run): string {
  const gate = findOpenGate(run);
  const details = [
    ...run.tasks.map(formatTaskLine),
    run.parent && run.state === 'merged' ? '' : run.reason,
    run.pullStatus?.state === 'open'
      ? `Pull request #${run.pullRequest?.number}: ${describePullStatus(run.pullStatus)}`
      : '',
    ...formatJobLines(run),
    ...formatLatestReplies(run),
    run.alert && !run.reason.includes(run.alert.text) ? run.alert.text : '',
    ...(gate ? formatGateLines(run, gate) : [formatNextStep(run), ...formatStuckRunActions(run)]),
  ];
  return [formatRunLine(run), ...details.filter(Boolean).map(indentText)].join('\n');
}
