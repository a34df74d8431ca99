// Decides which run changes produce a notification.
import type { RunSummary } from '../../runs/model/model';
import { isActive, isInReview } from '../../runs/model/queries';
import { findOpenGate, QUESTIONS } from '../../runs/model/questions';
import { listAvailableActions } from '../../runs/policy/actions';
import type { Action } from '../../runs/policy/decide';
import { getRunStateTerm } from '../../runs/report/describe';
import { pluralize, toSingleLine } from '../../util/format';
import type { CommandName } from './commands';
import {
  formatGateSubject,
  formatPullNotice,
  formatRunCost,
  formatRunName,
  formatRunPosition,
  formatRunState,
  formatRunTally,
  formatRunTitle,
  formatSkippedCount,
  joinInline,
} from './labels';
import { findRunById } from './lookups';
import { canEditPlan } from './offers';
import {
  countOpenItems,
  isMilestone,
  isUnpulled,
  listProjectChildRuns,
  listProjectRunTree,
  type ProjectState,
} from './project-state';

export interface Notification {
  /** Identical in every window and after a reload, so that the notification is shown once. */
  key: string;
  level: 'info' | 'warning' | 'error';
  text: string;
  /** Button titles, and the commands that they run on the run. */
  buttons: Record<string, CommandName>;
}

const STUCK_RUN_BUTTONS: [action: Action, title: string, command: CommandName][] = [
  ['resume', 'Resume', 'resumeLoop'],
  ['accept', 'Accept', 'acceptTask'],
  ['skip', 'Skip', 'skipPlan'],
  ['discard', 'Discard', 'discardRun'],
];

function buildEndNotification(project: ProjectState, run: RunSummary): Omit<Notification, 'key'> | null {
  const isReportedByChild = listProjectChildRuns(project, run).some((child) => child.state === run.state);
  if ((run.state === 'stuck' || run.state === 'interrupted') && !isReportedByChild) {
    const text = `${formatRunTitle(run)} ${run.state === 'stuck' ? 'is stuck' : 'was interrupted'}. ${toSingleLine(run.reason, 700)}`;
    const offered = run.state === 'stuck' ? listAvailableActions(run) : ['resume'];
    const actionButtons = STUCK_RUN_BUTTONS.flatMap(([action, title, command]) =>
      offered.includes(action) ? [[title, command] as const] : [],
    );
    return {
      level: 'error',
      text,
      buttons: {
        'Show Run': 'showRun',
        ...(canEditPlan(run) && { 'Edit Plan': 'editPlan' }),
        ...Object.fromEntries(actionButtons),
      },
    };
  }
  if (run.state === 'stopped' && run.code === 'pr-closed') {
    const buttons = { 'Show Run': 'showRun', 'Create Pull Request': 'createPullRequest', Merge: 'merge' } as const;
    return { level: 'warning', text: `${formatRunTitle(run)}: ${toSingleLine(run.reason, 700)}`, buttons };
  }
  if (run.state !== 'done' || run.parent || run.code || run.milestone) return null;
  if (run.pullRequest) {
    const text = `${formatRunTitle(run)}: pull request #${run.pullRequest.number} is open.`;
    return { level: 'info', text, buttons: { 'Show Run': 'showRun' } };
  }
  const outcome = joinInline(formatRunTally(project, run), formatSkippedCount(run), formatRunCost(run));
  const text = `${formatRunTitle(run)} is ready to merge${outcome && `: ${outcome}`}.`;
  return {
    level: 'info',
    text,
    buttons: { Merge: 'merge', 'Show Review': 'showReview', 'Show Changes': 'showChanges' },
  };
}

/** The notification for an idle run that has a review. */
function buildReviewNotification(project: ProjectState, run: RunSummary): Omit<Notification, 'key'> | null {
  const hasEnded = isMilestone(run) && ['done', 'waiting', 'stuck'].includes(run.state);
  if (run.parent || !(hasEnded || isInReview(run))) return null;
  const openItemCount = countOpenItems(project, run);
  const statusText =
    run.state === 'done'
      ? `is ${getRunStateTerm(run)}`
      : isInReview(run)
        ? 'is ready for your review'
        : 'has gone as far as it can';
  const facts = joinInline(
    formatRunPosition(project, run),
    openItemCount > 0 && `${pluralize(openItemCount, 'thing')} to check`,
    formatRunCost(run),
  );
  const canMerge = run.state === 'done' && listAvailableActions(run).includes('merge');
  return {
    level: 'info',
    text: `${formatRunTitle(run)} ${statusText}${facts && `: ${facts}`}.`,
    buttons: { 'Show Review': 'showReview', ...(canMerge && { Merge: 'merge' }) },
  };
}

/**
 * The editor cannot withdraw a notification. Returns why a button of one about `notifiedRun` no longer applies, or
 * null.
 */
export function findStaleReason(project: ProjectState, notifiedRun: RunSummary, command: CommandName): string | null {
  const run = findRunById(project, notifiedRun.id);
  if (!run) return `${formatRunTitle(notifiedRun)} no longer exists.`;
  if (command === 'allowInSandbox') return null;
  const currentStatus = `${formatRunTitle(run)}: ${formatRunState(project, run)}.`;
  if (command === 'reviewGate')
    return findOpenGate(run)?.id === findOpenGate(notifiedRun)?.id
      ? null
      : `That gate no longer waits. ${currentStatus}`;
  const isUnchanged = run.state === notifiedRun.state && run.iteration === notifiedRun.iteration;
  return isUnchanged || command.startsWith('show') ? null : `That message is out of date. ${currentStatus}`;
}

type ObservedState = Pick<RunSummary, 'state' | 'stateAt' | 'alert'>;

/**
 * `previous` is the run's state when this window last observed it, if ever. The end of a run is returned only if it
 * happened after that; a gate or a review is returned for as long as it is open.
 */
export function listNotifications(
  project: ProjectState,
  run: RunSummary,
  previous: ObservedState | undefined,
): Notification[] {
  const notifications: Notification[] = [];
  const addNotification = (key: string, item: Omit<Notification, 'key'>): void =>
    void notifications.push({ ...item, key: `${run.id} ${run.createdAt} ${key}` });

  const gate = findOpenGate(run);
  if (gate) {
    const text = `${formatRunTitle(run)} waits for you to review ${QUESTIONS[gate.kind].subject}: ${formatGateSubject(gate)}`;
    addNotification(`gate ${gate.number}`, { level: 'warning', text, buttons: { 'Review Gate': 'reviewGate' } });
  }
  if (run.alert && (previous ? previous.alert?.at !== run.alert.at : isActive(run) || gate)) {
    const text = `${formatRunTitle(run)}: ${toSingleLine(run.alert.text, run.alert.grant ? Infinity : 300)}`;
    const buttons: Notification['buttons'] = {
      ...(run.alert.grant && { 'Allow in Sandbox': 'allowInSandbox' }),
      'Show Run': 'showRun',
    };
    addNotification(`alert ${run.alert.at}`, { level: 'warning', text, buttons });
  }
  if (!run.parent && isUnpulled(project, run))
    addNotification('unpulled', { level: 'info', text: formatPullNotice(run), buttons: { 'Show Run': 'showRun' } });
  const hasChanged =
    previous && previous.state !== 'merged' && (previous.state !== run.state || previous.stateAt !== run.stateAt);
  const endNotification = hasChanged && buildEndNotification(project, run);
  if (endNotification)
    addNotification(run.state === 'done' ? `done ${run.iteration}` : `halted ${run.updatedAt}`, endNotification);
  const reviewNotification = buildReviewNotification(project, run);
  // Answering an item changes neither of these, and a repair does.
  const iterationCount =
    reviewNotification && listProjectRunTree(project, run).reduce((sum, { iteration }) => sum + iteration, 0);
  if (reviewNotification) addNotification(`morning ${run.state} ${iterationCount}`, reviewNotification);

  if (run.id === project.localRunId && run.kind === 'plan' && run.state === 'ready' && run.iteration === 0) {
    const text = `This is the worktree of ${formatRunName(run)}, with ${pluralize(run.tasks.length, 'task')}.`;
    addNotification('welcome', { level: 'info', text, buttons: { 'Start Loop': 'startLoop' } });
  }
  return notifications;
}

const INITIAL_STATE: ObservedState = { state: 'ready', stateAt: '', alert: null };

/**
 * Returns a function that lists a project's notifications relative to its previous call. A run may start and end
 * between two calls.
 */
export function createNotificationTracker(): (project: ProjectState) => [RunSummary, Notification][] {
  const observedByProject = new WeakMap<ProjectState, Map<string, ObservedState>>();
  return (project) => {
    const observed = observedByProject.get(project);
    observedByProject.set(project, new Map(project.runs.map((run) => [run.id, run])));
    return project.runs.flatMap((run) =>
      listNotifications(project, run, observed && (observed.get(run.id) ?? INITIAL_STATE)).map(
        (notification): [RunSummary, Notification] => [run, notification],
      ),
    );
  };
}
