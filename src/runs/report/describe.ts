// Formats the states of runs, tasks and checks as text.
import { formatDuration, formatList, pluralize, toSingleLine } from '../../util/format';
import type { Check, Judgement } from '../model/events';
import type { GroupSummary, Run, RunSummary, TaskProgress, TaskState } from '../model/model';
import { formatRunLabel, getRunNoun, listExternalWrites } from '../model/queries';
import { type Finder, flattenRunTree, isGroup, listAllMembers, listSkippedRuns } from '../model/tree';
import { getCountedTerm, TASK_TERMS } from './terms';

/** Returns the task state to display: `proven` for a verified task whose proof is a test, otherwise `state`. */
export function getTaskStateLabel({ state, proof }: Pick<TaskProgress, 'state' | 'proof'>): TaskState | 'proven' {
  return state === 'verified' && proof === 'test' ? 'proven' : state;
}

export const formatTaskState = (task: Pick<TaskProgress, 'state' | 'proof' | 'isChecking'>): string =>
  task.state === 'running' && task.isChecking ? 'checking' : TASK_TERMS[getTaskStateLabel(task)];

export function formatVerdict({ verdict, proof }: Pick<Judgement, 'verdict' | 'proof'>): string {
  return formatTaskState({ state: verdict, proof: proof?.kind ?? null });
}

/** Says where the work of an integrated run is. */
export const formatParentBranch = ({ plan, isInQueue }: RunSummary): string =>
  `in the ${isInQueue ? 'queue' : plan ? 'phase' : 'milestone'} branch`;

/** Returns the term for the run's state. For a `done` run it says where the work is. */
export function getRunStateTerm(run: RunSummary): string {
  const { state, integrated, parent, pullRequest, code } = run;
  if (state !== 'done') return state;
  if (integrated) return formatParentBranch(run);
  if (pullRequest) return `in pull request #${pullRequest.number}`;
  return code || parent ? 'not merged' : 'ready to merge';
}

/** `2 tasks verified by tests, 1 task approved by you` */
export function formatTaskCounts(tasks: TaskProgress[]): string {
  const states = [...new Set(tasks.map(getTaskStateLabel))];
  return states
    .map((state) => {
      const count = tasks.filter((task) => getTaskStateLabel(task) === state).length;
      return `${pluralize(count, 'task')} ${getCountedTerm(state, count)}`;
    })
    .join(', ');
}

export function formatExternalWriteWarning(files: string[]): string {
  return `${formatList(files, 10)} changed in your own checkout while an agent worked. If that was not you, the agent wrote outside its worktree.`;
}

export const getMemberNoun = (group: GroupSummary): string => (group.milestone ? 'phase' : 'plan');

/** Whether `run` is a phase run that had no plan left to execute, and has verified the phase. */
export const isVerificationOnly = (run: Run): boolean =>
  run.kind === 'phase' && !run.children.length && !!run.verification;

export function formatFinishedReason(run: Run, find: Finder<Run>): string {
  const members = flattenRunTree(run, find);
  const tasks = members.flatMap((member) => member.tasks);
  const skipped = listSkippedRuns(members, find);
  const externalWrites = listExternalWrites(members);
  return [
    isGroup(run) &&
      !isVerificationOnly(run) &&
      `${pluralize(listAllMembers(run, find).length, getMemberNoun(run))} in the ${getRunNoun(run)} branch.`,
    isVerificationOnly(run) && 'Verified, with its plans merged already.',
    skipped.length > 0 && `Not complete: ${formatList(skipped.map(formatRunLabel))} skipped.`,
    tasks.length > 0 && `${formatTaskCounts(tasks)}.`,
    tasks.find((task) => task.state === 'unverified')?.reason,
    run.pullRequest && `Pull request: ${run.pullRequest.url}`,
    externalWrites.length > 0 && formatExternalWriteWarning(externalWrites),
  ]
    .filter(Boolean)
    .join(' ');
}

/** The test that fails without the change, or else the command. */
export const getProofLabel = ({ test, command }: NonNullable<Judgement['proof']>): string => test ?? command;

const CHECK_RESULT_LABELS: Record<Check['weight'], string> = {
  pass: 'passed',
  fail: 'failed',
  'no-evidence': 'proves nothing',
  'red-at-base': 'was already failing',
  'red-on-purpose': 'is failing on purpose',
};

export function describeCheck({ command, weight, tests, durationMs }: Check): string {
  return `\`${toSingleLine(command)}\` ${CHECK_RESULT_LABELS[weight]} (${tests ? `${pluralize(tests, 'test')}, ` : ''}${formatDuration(durationMs)})`;
}
