// The icon and label for each state, shared by the trees, the status bar and the CodeLenses.
import type { Plan } from '../../plans/model/types';
import type { PrpPhase, RunState } from '../../runs/model/events';
import type { RunSummary, TaskProgress, TaskState } from '../../runs/model/model';
import { formatRunLabel, isAccepted, isFinished, isInReview, isPausing } from '../../runs/model/queries';
import { findOpenGate, type Question } from '../../runs/model/questions';
import { isGroup, listAllMembers } from '../../runs/model/tree';
import { getMemberNoun, getRunStateTerm, getTaskStateLabel } from '../../runs/report/describe';
import { formatIterationCount } from '../../runs/report/terms';
import { capitalize, formatCost, formatTime, pluralize, toSingleLine } from '../../util/format';
import { describeTally, OUTCOMES, type Tally } from '../../webview/protocol/tally';
import { findPlan, getRunFinder } from './lookups';
import { countOpenItems, findPlanRun, isUnpulled, listProjectRunTree, type ProjectState } from './project-state';

/** A codicon's name and a theme colour's. */
export interface Icon {
  id: string;
  colour?: string;
}

// The colours of the panels. Some default themes make a progress bar grey, and a list's warning green.
const SUCCESS_COLOUR = 'charts.green';
const ERROR_COLOUR = 'list.errorForeground';
const WARNING_COLOUR = 'editorWarning.foreground';
const PROGRESS_COLOUR = 'charts.blue';

export const WARNING_ICON: Icon = { id: 'warning', colour: WARNING_COLOUR };

export const RUN_ICONS: Record<RunState, Icon> = {
  ready: { id: 'git-branch' },
  queued: { id: 'clock' },
  running: { id: 'loading~spin', colour: PROGRESS_COLOUR },
  limited: { id: 'watch' },
  waiting: { id: 'bell-dot', colour: WARNING_COLOUR },
  paused: { id: 'debug-pause' },
  stopped: { id: 'debug-stop' },
  discarded: { id: 'trash' },
  interrupted: { id: 'debug-disconnect', colour: WARNING_COLOUR },
  stuck: { id: 'error', colour: ERROR_COLOUR },
  done: { id: 'pass', colour: SUCCESS_COLOUR },
  merged: { id: 'git-merge', colour: SUCCESS_COLOUR },
};

export const TASK_ICONS: Record<TaskState | 'proven' | 'checking', Icon> = {
  pending: { id: 'circle-large-outline' },
  running: RUN_ICONS.running,
  checking: { id: 'beaker', colour: PROGRESS_COLOUR },
  proven: { id: 'verified-filled', colour: SUCCESS_COLOUR },
  verified: { id: 'pass-filled', colour: SUCCESS_COLOUR },
  unverified: { id: 'unverified', colour: WARNING_COLOUR },
  failed: { id: 'error', colour: ERROR_COLOUR },
  held: { id: 'shield', colour: WARNING_COLOUR },
  approved: { id: 'pass', colour: SUCCESS_COLOUR },
  deferred: { id: 'eye', colour: WARNING_COLOUR },
};

/** Like `getTaskStateLabel`, and `checking` while the task's checks run beside the next task's agent. */
export function getLiveTaskState(task: TaskProgress): keyof typeof TASK_ICONS {
  return task.state === 'running' && task.isChecking ? 'checking' : getTaskStateLabel(task);
}

/** A gate's title, for use after its kind has been named. */
export function formatGateSubject({ title }: Question): string {
  return toSingleLine(title.replace(/^(Checkpoint|Flagged|Held): /, ''));
}

const PRP_PHASES: Record<PrpPhase, string> = {
  investigating: 'investigating',
  planning: 'planning',
  planning_complete: 'planned',
  plan_gate: 'plan gate',
  implementing: 'implementing',
  pr_open: 'PR open',
};

export function joinInline(...parts: (string | false | null | undefined)[]): string {
  return parts.filter(Boolean).join(' · ');
}

export function joinLines(...parts: (string | false | null | undefined)[]): string {
  return parts.filter(Boolean).join('\n');
}

/**
 * Notifications and prompts render `[a](command:b)` as a link, and labels render `$(a)` as an icon. This escapes both.
 */
export function escapeUiText(text: string): string {
  return text.replaceAll('](', '] (').replaceAll('$(', '$\u200b(');
}

/** A run's name for a sentence or a label. A run started from free text is named by that text. */
export function formatRunName(run: RunSummary): string {
  return run.kind === 'prp' && !run.issue ? `"${toSingleLine(run.title, 20)}"` : formatRunLabel(run);
}

/** Like `formatRunName`, but capitalized to start a sentence or stand alone. */
export function formatRunTitle(run: RunSummary): string {
  return isGroup(run) ? capitalize(formatRunName(run)) : formatRunName(run);
}

export function formatRunCost(run: Pick<RunSummary, 'costUsd'>): string | null {
  return run.costUsd === null ? null : formatCost(run.costUsd);
}

export function formatUsageLimit({ limitedUntil }: RunSummary): string {
  return limitedUntil ? `limited until ${formatTime(limitedUntil)}` : 'limited';
}

/** A run's progress: `task 2/3`, `1/4 plans` or `planning`. */
export function formatRunPosition(project: ProjectState, run: RunSummary): string | null {
  if (run.kind === 'prp') return run.prpPhase && PRP_PHASES[run.prpPhase];
  if (isGroup(run)) {
    const plans = listAllMembers<RunSummary>(run, getRunFinder(project));
    if (run.phase && !plans.length) return run.iteration ? (run.parent ? 'planning' : 'verifying') : null;
    return `${plans.filter((plan) => plan.integrated).length}/${pluralize(plans.length, getMemberNoun(run))}`;
  }
  // While one task is being checked, the agent may work on the next.
  const runningIndex = run.tasks.findLastIndex(({ state }) => state === 'running');
  const index = Math.max(
    runningIndex,
    run.tasks.findIndex((task) => !isAccepted(task)),
  );
  return index < 0 ? null : `task ${index + 1}/${run.tasks.length}`;
}

/** How its tasks were accepted: `3 verified by tests, 1 not verified`. */
export function formatRunTally(project: ProjectState, run: RunSummary): string {
  return describeTally(countTasks(listProjectRunTree(project, run).flatMap((member) => member.tasks)));
}

export function countTasks(tasks: TaskProgress[]): Tally {
  const counts = OUTCOMES.map((outcome) => [
    outcome,
    tasks.filter((task) => getTaskStateLabel(task) === outcome).length,
  ]);
  return { ...(Object.fromEntries(counts) as Tally), total: tasks.length };
}

/** `waits for 02-01`, or null if no dependency is open. In a phase run, an integrated dependency does not count. */
export function formatDependencyWait(project: ProjectState, plan: Plan): string | null {
  const inPhase = Boolean(findPlanRun(project, plan)?.parent);
  const pendingDependencies = plan.dependencies
    .flatMap((planPath) => findPlan(project, planPath) ?? [])
    .filter((dependency) => !dependency.done && !(inPhase && findPlanRun(project, dependency)?.integrated));
  return pendingDependencies.length ? `waits for ${pendingDependencies.map(({ id }) => id).join(', ')}` : null;
}

export function formatSkippedCount(run: RunSummary): string | false {
  return isGroup(run) && run.skipped.length > 0 && `${run.skipped.length} skipped`;
}

const UNPULLED_LABEL = 'Merged; pull to update';

export function formatPullNotice(run: RunSummary): string {
  const { pullRequest, origin } = run;
  return `${formatRunTitle(run)}: ${UNPULLED_LABEL}. Pull request #${pullRequest?.number} is merged on GitHub, and ${origin.branch} here does not have it yet.`;
}

/** A run's state in a few words. */
export function formatRunState(project: ProjectState, run: RunSummary): string {
  return joinInline(formatBaseState(project, run), run.remoteSession && !run.parent && 'on GitHub Actions');
}

function formatBaseState(project: ProjectState, run: RunSummary): string {
  const position = formatRunPosition(project, run);
  if (isFinished(run)) {
    if (run.state === 'merged') return isUnpulled(project, run) ? UNPULLED_LABEL : 'merged';
    if (run.pullRequest) return `PR #${run.pullRequest.number}`;
    return joinInline(getRunStateTerm(run), formatSkippedCount(run));
  }
  switch (run.state) {
    case 'running':
      return isPausing(run) ? joinInline('pausing', position) : (position ?? 'finishing');
    case 'stopped':
      return run.code === 'pr-closed' ? `PR #${run.pullRequest?.number} closed` : joinInline('stopped', position);
    case 'discarded':
      return 'discarded';
    case 'limited':
      return formatUsageLimit(run);
    case 'waiting':
      return isInReview(run) ? `${countOpenItems(project, run)} to check` : joinInline('needs you', position);
    case 'ready':
    case 'queued': {
      const plan = findPlan(project, run.plan?.path);
      const hasStarted = run.iteration > 0 || run.tasks.some(isAccepted);
      return (plan && formatDependencyWait(project, plan)) ?? joinInline(run.state, hasStarted && position);
    }
    default:
      return joinInline(run.state, position);
  }
}

/** The tooltip lines for a run. */
export function listRunDetails(project: ProjectState, run: RunSummary): string[] {
  const { failures, iteration, startedAt, updatedAt } = run;
  return [
    toSingleLine(findOpenGate(run)?.title ?? run.reason, 400),
    joinInline(
      iteration > 0 && capitalize(formatIterationCount(run)),
      failures > 0 && `${pluralize(failures, 'failure')} in a row`,
      formatRunTally(project, run),
      formatRunCost(run),
    ),
    startedAt ? `Started ${formatTime(startedAt)} · last change ${formatTime(updatedAt)}` : '',
  ].filter(Boolean);
}
