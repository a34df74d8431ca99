// Decides whether a request about a run may proceed. It is pure, so the runner and the frontends share it.
import { formatList } from '../../util/format';
import type { RunSummary } from '../model/model';
import { formatRunLabel, HALTED, isActive, isClosed, isFinished, isInReview, wasStuck } from '../model/queries';
import { summarizeMutation } from '../model/mutation';
import { hasPullRequest } from '../model/pull-request';
import {
  type Finder,
  findPartialMerges,
  findRootRun,
  findSourceMilestone,
  flattenRunTree,
  listChildRuns,
} from '../model/tree';

export type Action =
  | 'start'
  | 'pause'
  | 'stop'
  | 'resume'
  | 'accept'
  | 'skip'
  | 'retry'
  | 'review'
  | 'request-changes'
  | 'add-tests'
  | 'set-up'
  | 'note'
  | 'merge'
  | 'pr'
  | 'undo'
  | 'rewind'
  | 'clean'
  | 'discard'
  | 'home';

/** What the runner observes about a run that its summary cannot tell. An absent fact does not hold. */
export interface Observation {
  /** Defaults to what the journal says. */
  isExecuting?: boolean;
  /** Although the run is not done, it has work to deliver: manual commits, or a delivery that has begun. */
  hasFinishedWork?: boolean;
  /** Its work is on the user's branch, although the journal has no merge. */
  hasUnrecordedMerge?: boolean;
  /** Its merge was reverted, and the planning files still show its plans as done. */
  hasStaleProgress?: boolean;
  /** The labels of the merged runs that depend on its work. */
  mergedDependants?: string[];
}

export interface DecisionInput {
  run: RunSummary;
  find: Finder<RunSummary>;
  observation?: Observation;
}

type Facts = Required<Pick<Observation, 'isExecuting'>> &
  Observation &
  Omit<DecisionInput, 'observation'> & { label: string };

/** Returns the reason for a refusal, or a falsy value. */
type Rule = (facts: Facts) => string | false | null | undefined;

export function formatStaleProgressRefusal(run: RunSummary): string {
  return `${formatRunLabel(run)} is no longer on ${run.origin.branch}, but the planning files still show it as done. Undo the run ${run.id} to update them, or merge it again.`;
}

export function listStuckPlans<R extends RunSummary>(run: R, find: Finder<R>): R[] {
  return flattenRunTree(run, find).filter((member) => member.kind === 'plan' && wasStuck(member));
}

/** A member that ran alone would lack its group's work, and escape its budget. */
const refuseDiscarded: Rule = ({ run, find, label }) => {
  if (run.state !== 'discarded') return null;
  const root = findRootRun(run, find);
  const hint = isClosed(root) ? 'Run it again to start afresh.' : `Resume ${formatRunLabel(root)} to start it afresh.`;
  return `${label} was discarded. ${hint}`;
};

/** Only a finished run can be undone, and nothing else would correct the planning files. */
const refuseStaleProgress: Rule = ({ run, hasStaleProgress }) => hasStaleProgress && formatStaleProgressRefusal(run);

const requireRoot =
  (verb: string): Rule =>
  ({ run, label }) =>
    run.parent && `${label} is part of the run ${run.parent}. ${verb} that instead.`;

const requireOneStuckPlan =
  (verb: string, participle: string): Rule =>
  ({ run, find, label }) => {
    const stuckPlans = listStuckPlans(run, find);
    if (stuckPlans.length > 1)
      return `${formatList(stuckPlans.map(formatRunLabel))} are stuck. Name the one to ${verb}.`;
    const status = run.kind === 'plan' ? run.state : 'not one, and holds none';
    return !stuckPlans.length && `Only a stuck plan can be ${participle}, and ${label} is ${status}.`;
  };

const refusePullRequest: Rule = ({ run }) =>
  run.state !== 'merged' &&
  hasPullRequest(run) &&
  `This run has a pull request, which is yours to merge: ${run.pullRequest?.url}`;

/** While phases remain, Merge on a milestone means those that are ready. */
function findPartialMergeRefusal({ run, find, isExecuting }: Facts): ReturnType<Rule> {
  if (findPartialMerges(run, find).some((partialMerge) => !isClosed(partialMerge))) return null;
  if (isExecuting) return 'The milestone is running. Pause it to merge the phases that are ready.';
  return (
    !listChildRuns(run, find).some(({ integrated }) => integrated) &&
    `The milestone is ${run.state}, and none of its phases is ready to merge. Let one finish.`
  );
}

/** Returns the start of a sentence that tells the user how an unfinished `run` gets to its end. */
function formatFinishAdvice({ state }: RunSummary): string {
  if (state === 'waiting') return 'Answer what its review lists';
  return HALTED.includes(state) ? 'Resume it' : 'Let it finish';
}

const requireFinished: Rule = (facts) => {
  const { run, find, label, isExecuting, hasFinishedWork } = facts;
  if (run.state === 'merged') return null;
  if (run.milestone && listChildRuns(run, find).some(({ integrated }) => !integrated))
    return findPartialMergeRefusal(facts);
  const isDone = run.state === 'done' || isInReview(run) || run.code === 'pr-closed';
  // A plan that has not started may have been finished in its worktree, which Merge then checks.
  if (!isExecuting && (isDone || hasFinishedWork || (run.plan && run.state === 'ready'))) return null;
  // An edit of its plan also pauses a finished run, so the reason is given in place of the state.
  if (run.state === 'paused') return `${label} is not finished. ${run.reason}`;
  const manualHint = run.plan ? ', or finish it manually and commit that in its worktree' : '';
  return `${label} is not finished: it is ${run.state}. ${formatFinishAdvice(run)}${manualHint}.`;
};

const requirePublishable: Rule = ({ run, label, isExecuting, hasFinishedWork }) => {
  const isPublishable =
    run.state === 'done' || isInReview(run) || run.pullRequest || (run.kind === 'prp' && hasFinishedWork);
  if (!isExecuting && !isClosed(run) && isPublishable) return null;
  const remediation = isFinished(run) ? '' : ` ${formatFinishAdvice(run)}, or start it with --pr.`;
  return `${label} is ${run.state}, so it can have no pull request.${remediation}`;
};

function findRewindObstacle({ run, isExecuting }: Facts): string | null {
  if (run.kind !== 'plan') return "Only a plan's run can be rewound.";
  if (run.state === 'merged') return 'Undo its merge first.';
  if (run.integrated) return `It is in the ${run.isInQueue ? 'queue' : 'phase'} branch already.`;
  if (!run.iteration || run.state === 'ready') return 'It has no iterations yet.';
  return isExecuting || run.state === 'queued' ? 'Pause or stop it first.' : null;
}

/** The rules about which runs an action applies to. Nothing that the runner observes can change their result. */
const TARGET_RULES: Record<Action, Rule[]> = {
  start: [],
  pause: [],
  stop: [],
  retry: [],
  clean: [],
  discard: [],
  note: [],
  resume: [refuseDiscarded],
  accept: [refuseDiscarded],
  skip: [refuseDiscarded],
  review: [refuseDiscarded],
  'request-changes': [refuseDiscarded],
  'add-tests': [refuseDiscarded],
  'set-up': [refuseDiscarded],
  rewind: [refuseDiscarded],
  home: [refuseDiscarded],
  merge: [refuseDiscarded, requireRoot('Merge'), refusePullRequest],
  pr: [refuseDiscarded, requireRoot('Create a pull request for')],
  undo: [refuseDiscarded, requireRoot('Undo')],
};

const REPAIR_RULES: Rule[] = [
  ({ run, label }) =>
    run.state === 'merged' && `${label} is merged, so nothing is left to repair. Undo the merge first.`,
  ({ run, label }) =>
    run.state !== 'done' &&
    !isInReview(run) &&
    `${label} is not finished: it is ${run.state}. ${formatFinishAdvice(run)}, or send a note to its next agent.`,
];

const STATE_RULES: Partial<Record<Action, Rule[]>> = {
  accept: [requireOneStuckPlan('accept', 'accepted')],
  skip: [
    requireOneStuckPlan('skip', 'skipped'),
    ({ run, label }) => run.plan && !run.parent && `${label} is in no phase run to be left out of. Discard it instead.`,
  ],
  note: [
    ({ run, label }) => (isFinished(run) || isClosed(run)) && `${label} has ended: no agent is left to read a note.`,
  ],
  'request-changes': REPAIR_RULES,
  'add-tests': [
    ...REPAIR_RULES,
    ({ run, find, label }) => !summarizeMutation(run, find)?.survived.length && `${label} has no surviving mutant.`,
  ],
  'set-up': [
    ({ run, label }) => !run.hasWorktree && `${label} has no worktree at present.`,
    ({ label, isExecuting }) => isExecuting && `Agents are at work in the worktree of ${label}. Let them finish.`,
  ],
  merge: [requireFinished],
  pr: [
    requirePublishable,
    ({ run, label }) =>
      run.undoCommit &&
      `${label} was merged here and undone, so ${run.origin.branch} has its commits already. Merge it again instead.`,
  ],
  undo: [
    ({ run }) =>
      run.pullStatus?.state === 'merged' && `It was merged on GitHub, so revert it there: ${run.pullRequest?.url}`,
    ({ run, label }) =>
      run.state !== 'merged' &&
      !(run.state === 'done' && run.needsProgressUpdate) &&
      `${label} is not merged, so there is nothing to undo.`,
    ({ run, find }) => {
      const milestone = findSourceMilestone(run, find);
      return (
        milestone !== run &&
        milestone.state === 'merged' &&
        run.state === 'merged' &&
        `The run ${milestone.id} is built on this work, and is merged. Undo that first.`
      );
    },
    ({ mergedDependants = [] }) =>
      mergedDependants.length > 0 &&
      `${formatList(mergedDependants)} depends on this work, and is merged. Undo that first.`,
  ],
  rewind: [
    ({ run }) =>
      (run.pushed ?? run.pullRequest) &&
      `${run.branch} has been pushed, and a push is never forced. Ask for the change in a review instead.`,
    (facts) => {
      const obstacle = findRewindObstacle(facts);
      return obstacle && `${facts.label} cannot be rewound. ${obstacle}`;
    },
    refuseStaleProgress,
  ],
  discard: [
    ({ run, find, label }) => {
      const milestone = findSourceMilestone(run, find);
      return (
        milestone !== run &&
        milestone.state !== 'discarded' &&
        `The run ${milestone.id} is built on ${label}. Discard that first.`
      );
    },
    ({ run, label }) => run.state === 'merged' && `${label} is merged. Undo its merge first.`,
    ({ run, label, hasUnrecordedMerge }) =>
      hasUnrecordedMerge &&
      `The work of ${label} is on ${run.origin.branch}. Merge it to record that, then undo the merge.`,
    refuseStaleProgress,
    ({ run, label }) =>
      run.integrated &&
      run.state !== 'discarded' &&
      `${label} is in the branch of the run ${run.parent}. Discard that instead.`,
  ],
};

function applyRules(rules: Rule[], { run, find, observation }: DecisionInput): string | null {
  const facts = { isExecuting: isActive(run), ...observation, run, find, label: formatRunLabel(run) };
  for (const rule of rules) {
    const refusal = rule(facts);
    if (refusal) return refusal;
  }
  return null;
}

/** Returns the reason why `action` does not apply to the run, in whatever state it is, or null. */
export function decideTarget(action: Action, input: DecisionInput): string | null {
  return applyRules(TARGET_RULES[action], input);
}

/** Returns the reason to refuse `action`, or null if it may proceed. */
export function decideRequest(action: Action, input: DecisionInput): string | null {
  return applyRules([...TARGET_RULES[action], ...(STATE_RULES[action] ?? [])], input);
}
