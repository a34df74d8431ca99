import type { RunSummary } from '../model/model';
import { HALTED, isAccepted, isActive, isClosed, isInReview } from '../model/queries';
import { hasPullRequest } from '../model/pull-request';
import type { Finder } from '../model/tree';
import { type Action, decideRequest } from './decide';

/** The actions that are available for a run on GitHub Actions. */
const REMOTE_ACTIONS: readonly Action[] = [
  'pause',
  'stop',
  'resume',
  'accept',
  'skip',
  'review',
  'note',
  'discard',
  'home',
];

function hasTriedOpenTask({ tasks, iteration }: RunSummary): boolean {
  const openTaskIndex = tasks.findIndex((task) => !isAccepted(task));
  return openTaskIndex >= 0 && iteration > (tasks[openTaskIndex - 1]?.acceptedAt ?? 0);
}

/**
 * Lists the actions that frontends offer for `run`: those that are useful in its state and that `decideRequest` allows.
 * The runner may still refuse one for a fact that only git shows. Only a milestone's actions need `find`.
 */
export function listAvailableActions(run: RunSummary, find: Finder<RunSummary> = () => null): Action[] {
  if (run.damage) return [];
  const { state } = run;
  const isActiveOrQueued = isActive(run) || state === 'queued';
  const isAtGate = state === 'waiting' && !isInReview(run);
  const isUseful: Partial<Record<Action, boolean>> = {
    start: state === 'ready',
    pause: isActiveOrQueued,
    stop: isActiveOrQueued || isAtGate || state === 'stuck' || state === 'interrupted',
    resume: HALTED.includes(state),
    accept: run.kind === 'plan' && hasTriedOpenTask(run),
    skip: run.kind === 'plan',
    retry: state === 'limited',
    review: isAtGate,
    note: !isInReview(run),
    merge: state !== 'merged' || run.needsProgressUpdate,
    pr: !hasPullRequest(run),
    undo: true,
    rewind: true,
    clean: isClosed(run) && run.hasWorktree,
    discard: state !== 'discarded' && (!run.parent || !run.remoteSession),
    home: !run.parent && run.remoteSession !== null,
  };
  return (Object.keys(isUseful) as Action[]).filter(
    (action) =>
      isUseful[action] &&
      (!run.remoteSession || REMOTE_ACTIONS.includes(action)) &&
      !decideRequest(action, { run, find }),
  );
}
