// The pure fold from events to a run's state.
import type { JournalEntry, NoticeCondition, TimedEvent } from './events';
import { applyCriteria, trackUnassessedChanges } from './fold-criteria';
import {
  applyAgentEnded,
  applyCorrected,
  applyCorrectionDropped,
  applyIterationStarted,
  applyJudged,
  applyRewound,
  resetRunningTasks,
  updateIteration,
} from './fold-iterations';
import {
  applyGateAnswered,
  applyGateOpened,
  applyItemAnswered,
  applyItemRaised,
  applyItemReturned,
  applyItemRevised,
} from './fold-questions';
import { applyRechecked, applyReopened, applyRewritten, applySpecified } from './fold-revisions';
import { applySpeculationCancelled, applySpeculationResumed, applySpeculationStarted } from './fold-speculation';
import { createInitialRun } from './initial-run';
import type { Run, RunChange } from './model';
import { formatOutdatedFiles, isAccepted, NEW_MACHINE } from './queries';
import { closeRound } from './pull-request';
import { listRunItems } from './questions';
import { listCurrentAndFormerChildIds } from './tree';

const WITHOUT_WORKTREE: RunChange = {
  hasWorktree: false,
  toolOutputs: {},
  lockfiles: null,
  toJudge: null,
  canResumeSpeculation: false,
};

function applyStateChanged(run: Run, { state, reason, code, until, at }: TimedEvent<'state'>): RunChange {
  const changed = { state, stateAt: at, reason, code: code ?? null, limitedUntil: until ?? null };
  if (state === 'running') return changed;
  return {
    ...changed,
    tasks: resetRunningTasks(run.tasks),
    questions: state === 'waiting' ? run.questions : listRunItems(run),
  };
}

function applyAdopted(run: Run, { commit, tasks: adoptions }: TimedEvent<'adopted'>): RunChange {
  const tasks = run.tasks.map((task, index) => {
    const adoption = adoptions.find((candidate) => candidate.index === index);
    if (!adoption || isAccepted(task)) return task;
    const state = adoption.verified ? ('verified' as const) : ('unverified' as const);
    return {
      ...task,
      state,
      commit,
      reason: adoption.reason,
      acceptedAt: run.iteration,
      ...(adoption.byUser && { isAcceptedByUser: true }),
    };
  });
  return { tasks, head: commit, toJudge: null, midJob: false, failures: 0, canResumeSpeculation: false };
}

function applyPullRequestRequested(run: Run, isRequested: boolean): RunChange {
  if (!isRequested) return { wantsPullRequest: false };
  // A closed pull request is cleared, so that a new one can be opened.
  const closed = run.pullStatus?.state === 'closed' ? { pullRequest: null, pullStatus: null } : {};
  return { ...closed, wantsPullRequest: true, merge: { wanted: 'no', allowUnverified: false } };
}

function applyChildrenAdded(run: Run, { runs, skipped }: TimedEvent<'enlisted'>): RunChange {
  return {
    children: runs,
    former: listCurrentAndFormerChildIds(run).filter((id) => !runs.includes(id)),
    ...(skipped && { skipped }),
  };
}

function mergeOptions(previous: Run['options'], entry: TimedEvent<'options'>): Run['options'] {
  const {
    review = previous.review,
    planning = previous.planning,
    on = previous.on,
    publish = previous.publish,
  } = entry;
  return { review, planning, on, publish };
}

function applyRestored(run: Run, { isHome: isLocal, job, hasWorktree, workIsLost }: TimedEvent<'arrived'>): RunChange {
  const worktree = {
    hasWorktree,
    released: run.integrated && !hasWorktree,
    lockfiles: NEW_MACHINE,
    toJudge: workIsLost ? null : run.toJudge,
    canResumeSpeculation: false,
  };
  // Checks that passed remotely run again before the work reaches the user's branch.
  return { ...worktree, jobUrl: job ?? run.jobUrl, ...(isLocal && { remoteSession: null, checked: [] }) };
}

/** Removes the notices whose condition has ended. An older alert is not restored, since it would notify again. */
function removeNotices({ notices, alert }: Run, hasEnded: (condition: NoticeCondition) => boolean): RunChange {
  const isCurrent = ({ condition }: Run['notices'][number]): boolean => !condition || !hasEnded(condition);
  return { notices: notices.filter(isCurrent), alert: alert && isCurrent(alert) ? alert : null };
}

function applyMerged(run: Run, { commit, landed, remark = '', lacksTicks = false }: TimedEvent<'merged'>): RunChange {
  return {
    ...removeNotices(run, () => true),
    state: 'merged',
    reason: `Merged into ${run.origin.branch}. ${remark}`.trim(),
    code: null,
    questions: listRunItems(run),
    delivery: { commit, source: `${commit}^2`, changes: [{ from: `${commit}^`, to: commit }], ...landed },
    needsProgressUpdate: lacksTicks,
    wantsPullRequest: false,
    undoCommit: null,
    pendingMerge: null,
    answer: null,
    merge: { wanted: 'no', allowUnverified: false },
  };
}

function applyUndone(run: Run, { commit, byHand, pendingReason }: TimedEvent<'undone'>): RunChange {
  return {
    state: 'done',
    reason: byHand
      ? `It was merged, but its work is no longer on ${run.origin.branch}.`
      : `The merge was undone. ${pendingReason ?? ''}`.trim(),
    undoCommit: commit,
    needsProgressUpdate: Boolean(byHand ?? pendingReason),
  };
}

function computeRunChange(run: Run, entry: JournalEntry): RunChange {
  switch (entry.type) {
    case 'created':
      return {};
    case 'options':
      return { options: mergeOptions(run.options, entry) };
    case 'specified':
      return applySpecified(run, entry);
    case 'reopened':
      return applyReopened(run);
    case 'rewritten':
      return applyRewritten(run, entry);
    case 'set-aside':
      return { midJob: false, toJudge: null, failures: 0, waived: [] };
    case 'rechecked':
      return applyRechecked(run, entry);
    case 'generated': {
      const moved = entry.base === run.base ? {} : { base: entry.base, head: entry.base, baseline: [] };
      return { ...moved, overlay: entry.overlay, hasWorktree: true, ...(run.released && { released: false }) };
    }
    case 'set-up':
      return { lockfiles: entry.lockfiles, ...(entry.staleInstalls && { staleInstalls: entry.staleInstalls }) };
    case 'byproducts':
      return { toolOutputs: { ...run.toolOutputs, ...entry.files } };
    case 'state':
      return run.state === 'discarded' ? {} : applyStateChanged(run, entry);
    case 'started':
      return {
        maxIterations: entry.maxIterations,
        startedAt: run.startedAt ?? entry.at,
        failures: entry.freshAttempts ? 0 : run.failures,
      };
    case 'baseline':
      return { baseline: entry.checks, checked: [...run.checked, ...entry.checks] };
    case 'iteration-started':
      return applyIterationStarted(run, entry);
    case 'agent-ended':
      return applyAgentEnded(run, entry);
    case 'judged':
      return { ...applyJudged(run, entry), checked: [...run.checked, ...(entry.without ?? []), ...entry.checks] };
    case 'speculation-started':
      return applySpeculationStarted(run, entry);
    case 'speculation-cancelled':
      return applySpeculationCancelled(run, entry.snapshot ?? null);
    case 'speculation-resumed':
      return applySpeculationResumed(run);
    case 'adopted':
      return applyAdopted(run, entry);
    case 'summarised': {
      const { tasks, answers, notes, iterations } = run;
      const summaryState = entry.inputs ? null : { tasks, answers, notes, iterations };
      return { summarised: true, head: entry.commit, summaryInputs: entry.inputs ?? null, summaryState };
    }
    case 'gate-opened':
      return applyGateOpened(run, entry);
    case 'gate-answered':
      return applyGateAnswered(run, entry);
    case 'sent-back':
      return { toJudge: null };
    case 'item-raised':
      return applyItemRaised(run, entry);
    case 'item-revised':
      return applyItemRevised(run, entry);
    case 'item-answered':
      return applyItemAnswered(run, entry);
    case 'item-returned':
      return applyItemReturned(run, entry);
    case 'corrected':
      return applyCorrected(run, entry);
    case 'correction-dropped':
      return applyCorrectionDropped(run, entry);
    case 'reviewed':
      return { reviews: [...run.reviews, entry.findings] };
    case 'changes-requested': {
      const request = { number: run.changeRequests.length + 1, note: entry.note, comments: entry.comments };
      return { changeRequests: [...run.changeRequests, { ...request, result: null }], failures: 0 };
    }
    case 'changes-answered': {
      const result = { outcome: entry.outcome, replies: entry.replies, repair: entry.repair };
      return {
        changeRequests: run.changeRequests.map((request) =>
          request.number === entry.number ? { ...request, result } : request,
        ),
      };
    }
    case 'criteria':
      return applyCriteria(run, entry);
    case 'attached':
      return { iterations: updateIteration(run, entry.iteration, { attachments: entry.attachments }) };
    case 'planned':
      return { planned: true, phase: run.phase && { ...run.phase, folder: entry.folder } };
    case 'recorded':
      return { head: entry.commit };
    case 'steered':
      return { notes: [...run.notes, { text: entry.text, at: entry.at, iteration: null }] };
    case 'noticed': {
      const notice = {
        text: entry.text,
        at: entry.at,
        urgent: entry.urgent ?? false,
        ...(entry.condition && { condition: entry.condition }),
        ...(entry.grant && { grant: entry.grant }),
      };
      return { notices: [...run.notices, notice], alert: notice.urgent ? notice : run.alert };
    }
    case 'condition-ended':
      return removeNotices(run, (condition) => condition === entry.condition);
    case 'progress-outdated':
      return {
        needsProgressUpdate: true,
        reason: `Merged into ${run.origin.branch}. ${formatOutdatedFiles(entry.files)}`,
      };
    case 'strayed':
      return { externalWrites: [...new Set([...run.externalWrites, ...entry.files])] };
    case 'flaky-tests':
      return { flakyTests: [...new Set([...run.flakyTests, ...entry.tests])] };
    case 'mutants-tested':
    case 'mutants-updated': {
      const { revision, commit, iteration, tested, untested, survived } = entry;
      return { mutation: { revision, commit, iteration, tested, untested, survived } };
    }
    case 'tests-requested': {
      const request = { number: run.testRequests.length + 1, mutantIds: entry.mutantIds, outcome: null };
      return { testRequests: [...run.testRequests, request], failures: 0 };
    }
    case 'tests-answered':
      return {
        testRequests: run.testRequests.map((request) =>
          request.number === entry.number ? { ...request, outcome: entry.outcome } : request,
        ),
      };
    case 'rewound':
      return applyRewound(run, entry);
    case 'enlisted':
      return applyChildrenAdded(run, entry);
    case 'joined':
      return { parent: entry.parent };
    case 'left':
      return { parent: null, failures: 0 };
    case 'phase-advanced': {
      const upstreamCommits = run.upstreamCommits.concat(entry.upstream ?? []);
      return { head: entry.commit, upstreamCommits, verification: null, baseline: [], toJudge: null };
    }
    case 'phase-verified':
      return {
        head: entry.commit,
        midJob: false,
        verification: {
          status: entry.status,
          commit: entry.commit,
          accepted: entry.deferred ?? entry.status === 'passed',
        },
      };
    case 'merge-wanted':
      return {
        merge: {
          wanted: entry.wanted,
          allowUnverified: entry.allowUnverified,
          allowUnreviewed: entry.allowUnreviewed,
          strategy: entry.strategy,
        },
      };
    case 'landing':
      return {
        pendingMerge: entry.landing,
        midJob: false,
        checked: [...run.checked, ...entry.landing.baseline, ...entry.landing.checks],
        answer: null,
        toJudge: null,
      };
    case 'landing-dropped':
      return { pendingMerge: null, midJob: false, toJudge: null, failures: 0, waived: [], answer: null };
    case 'integrated':
      return {
        integrated: true,
        integratedAs: entry.commit,
        isInQueue: entry.isInQueue ?? false,
        pendingMerge: null,
        answer: null,
      };
    case 'merged':
      return run.parent ? {} : applyMerged(run, entry);
    case 'undone':
      return run.parent ? {} : applyUndone(run, entry);
    case 'cleaned':
      return { ...applySpeculationCancelled(run, null), ...WITHOUT_WORKTREE, ...(run.released && { released: false }) };
    case 'released':
      return { ...WITHOUT_WORKTREE, released: true, worktree: entry.worktree };
    case 'discarded':
      return {
        state: 'discarded',
        reason: `Discarded. Its work is saved under refs/ralph-worktrees; running ${run.parent ? `its ${run.plan ? 'phase' : 'milestone'}` : 'it'} again starts afresh.`,
        code: null,
        limitedUntil: null,
        questions: [],
        tasks: resetRunningTasks(run.tasks),
        pendingMerge: null,
        alert: null,
      };
    case 'relocated':
      return { origin: { ...run.origin, checkout: entry.checkout }, worktree: entry.worktree };
    case 'departed':
      return { remoteSession: entry.trip };
    case 'arrived':
      return applyRestored(run, entry);
    case 'prp-phase':
      return { prpPhase: entry.phase };
    case 'artifact':
      return run.kind === 'prp' ? { artifacts: { ...run.artifacts, [entry.kind]: entry.path } } : {};
    case 'plan-approved':
      return { approvedPlan: entry.text, head: entry.commit, answer: null };
    case 'pushed':
      return { pushed: entry.commit };
    case 'pull-request':
      return { pullRequest: entry.pullRequest };
    case 'pr-wanted':
      return applyPullRequestRequested(run, entry.wanted);
    case 'pr-seen':
      return { pullStatus: entry.status };
    case 'pr-round':
      return { rounds: [...run.rounds, { ...entry.round, number: run.rounds.length + 1, state: 'open' }], failures: 0 };
    case 'pr-round-ended':
      return { rounds: closeRound(run.rounds, 'ended') };
    case 'pr-outlived':
      return {
        pullRequest: null,
        pullStatus: null,
        wantsPullRequest: false,
        rounds: closeRound(run.rounds, 'dropped'),
      };
    case 'pr-advanced': {
      const rounds = entry.replaced ? closeRound(run.rounds, 'dropped') : run.rounds;
      return {
        head: entry.commit,
        rounds,
        baseline: [],
        pendingMerge: null,
        answer: null,
        toJudge: null,
        midJob: false,
      };
    }
    case 'commented':
      return run.issue ? { comments: { ...run.comments, [entry.key]: { id: entry.id, digest: entry.digest } } } : {};
  }
}

/** Returns the run's state after `entry`, or null until the `created` event. */
export function foldEntry(run: Run | null, entry: JournalEntry): Run | null {
  if (!run) return entry.type === 'created' ? createInitialRun(entry) : null;
  const change = computeRunChange(run, entry);
  return { ...run, ...change, ...trackUnassessedChanges(run, entry, change.head), updatedAt: entry.at } as Run;
}
