// A small model of runs, the user's branch and the progress files. It shares no code with the fold or the policy.
export const TASK_COUNT = 2;
export const PLANS_BY_PHASE = { '01': ['01-01', '01-02'], '02': ['02-01'] };
const REQUIRED_PLANS = { '01-01': [], '01-02': ['01-01'], '02-01': ['01-01', '01-02'] };

export interface ModelRun {
  id: string;
  /** A plan id, a phase number or `milestone`. */
  subject: string;
  isPlan: boolean;
  parent: ModelRun | null;
  children: ModelRun[];
  /** Never `merged`: that is `isOnBranch` of the root. */
  state: 'ready' | 'running' | 'paused' | 'stopped' | 'stuck' | 'done' | 'discarded';
  /** It was stuck when it was stopped. */
  wasStuck: boolean;
  isIntegrated: boolean;
  iterationCount: number;
  acceptedCommits: string[];
  /** The group that it joined last, even if it has left since. */
  billedTo: ModelRun | null;
  isOnBranch: boolean;
  /** The user reverted it with git, and has not run Undo since. */
  wasReverted?: boolean;
  /** The progress files show its plans as done. */
  isMarked: boolean;
}

export const listTree = (run: ModelRun): ModelRun[] => [run, ...run.children.flatMap(listTree)];
export const getRoot = (run: ModelRun): ModelRun => (run.parent ? getRoot(run.parent) : run);
export const listPlanIds = (run: ModelRun) => listTree(run).flatMap(({ isPlan, subject }) => (isPlan ? subject : []));
export const isMerged = (run: ModelRun) => run.state !== 'discarded' && getRoot(run).isOnBranch;
/** Each iteration costs $1. A group's cost decreases only if a former member takes its own to another group. */
export const computeCost = (run: ModelRun, runs: ModelRun[]): number =>
  runs.reduce((sum, other) => sum + (other.billedTo === run ? computeCost(other, runs) : 0), run.iterationCount);
export const listStuckPlans = (run: ModelRun) =>
  listTree(run).filter(({ isPlan, state, wasStuck }) => isPlan && (state === 'stuck' || wasStuck));

function hasMergedDependant(run: ModelRun, runs: ModelRun[]) {
  const planIds = listPlanIds(run);
  const needsRun = (otherPlanIds: string[]) =>
    otherPlanIds.flatMap((id) => REQUIRED_PLANS[id]).some((id) => planIds.includes(id) && !otherPlanIds.includes(id));
  return runs.some((other) => other !== run && other.isOnBranch && needsRun(listPlanIds(other)));
}

/** Whether the documented behaviour allows `action`. Null where the model does not specify it. */
export function isAllowed(action: string, run: ModelRun, runs: ModelRun[]): boolean | null {
  const { state, parent, isPlan, isOnBranch, isMarked, isIntegrated } = run;
  const isDiscarded = state === 'discarded';
  switch (action) {
    case 'merge':
      if (parent || isDiscarded) return false;
      if (run.subject === 'milestone' && run.children.some((phase) => !phase.isIntegrated))
        return state !== 'running' && run.children.some((phase) => phase.isIntegrated) ? null : false;
      return state === 'done' || (isPlan && state === 'ready');
    case 'undo':
      if (parent || isDiscarded) return false;
      return isOnBranch ? !hasMergedDependant(run, runs) : isMarked || (run.wasReverted ? null : false);
    case 'discard':
      return isDiscarded || !(isMerged(run) || isMarked || isIntegrated);
    case 'rewind':
      return (
        isPlan &&
        !isDiscarded &&
        !isMerged(run) &&
        !isMarked &&
        !isIntegrated &&
        run.iterationCount > 0 &&
        state !== 'running'
      );
    case 'accept':
      return !isDiscarded && listStuckPlans(run).length === 1;
    case 'skip':
      return !isDiscarded && listStuckPlans(run).length === 1 && !(isPlan && !parent);
    case 'note':
      return !isDiscarded && state !== 'done';
    case 'resume':
      return !isDiscarded;
    default:
      return null;
  }
}
