// The state of a run after only its `created` event, and the summary of a run that lists show.
import type { TimedEvent } from './events';
import type { CommonDetail, PrpDetail, Run, RunSummary } from './model';

const COMMON_DETAIL: CommonDetail = {
  spec: { tasks: [], checklist: false, files: [], context: [], authorRoots: [], validation: null, setup: null },
  options: {},
  base: '',
  head: '',
  overlay: { allPlanning: false, files: [] },
  toolOutputs: {},
  lockfiles: null,
  staleInstalls: [],
  baseline: [],
  checked: [],
  iterations: [],
  speculation: null,
  cancelledIterations: [],
  canResumeSpeculation: false,
  toJudge: null,
  midJob: false,
  rechecked: null,
  questionsAsked: 0,
  answers: [],
  itemRepairs: [],
  summaryInputs: null,
  summaryState: null,
  answer: null,
  waived: [],
  reviews: [],
  verifierWarnings: [],
  changeRequests: [],
  testRequests: [],
  notes: [],
  notices: [],
  merge: { wanted: 'no', allowUnverified: false },
  integratedAs: null,
  pendingMerge: null,
  delivery: null,
  upstreamCommits: [],
  wantsPullRequest: false,
  rounds: [],
};

const PRP_DETAIL: PrpDetail = { request: '', artifacts: {}, approvedPlan: null, comments: {} };

export function createInitialRun({ id, title, origin, worktree, branch, at, ...subject }: TimedEvent<'created'>): Run {
  const common = {
    ...COMMON_DETAIL,
    id,
    title,
    origin,
    worktree,
    branch,
    hasWorktree: false,
    parent: null,
    state: 'ready' as const,
    reason: '',
    code: null,
    limitedUntil: null,
    questions: [],
    iteration: 0,
    maxIterations: 0,
    failures: 0,
    costUsd: null,
    tasks: [],
    criteria: [],
    unassessedSince: null,
    integrated: false,
    needsProgressUpdate: false,
    undoCommit: null,
    pushed: null,
    pullRequest: null,
    pullStatus: null,
    externalWrites: [],
    flakyTests: [],
    mutation: null,
    alert: null,
    remoteSession: null,
    jobUrl: null,
    createdAt: at,
    startedAt: null,
    updatedAt: at,
    stateAt: at,
  };
  const { plan, phase, milestone, issue, request } = subject;
  if (plan) return { ...common, kind: 'plan', plan, summarised: false, request, approvedPlan: null };
  if (phase)
    return {
      ...common,
      kind: 'phase',
      phase,
      children: [],
      skipped: [],
      former: [],
      verification: null,
      planned: false,
    };
  if (milestone) return { ...common, kind: 'milestone', milestone, children: [], skipped: [], former: [] };
  return { ...common, ...PRP_DETAIL, kind: 'prp', issue, request, prpPhase: null };
}

export function toRunSummary(run: Run): RunSummary {
  const summaryEntries = Object.entries(run).filter(([key]) => !(key in COMMON_DETAIL || key in PRP_DETAIL));
  return Object.fromEntries(summaryEntries) as unknown as RunSummary;
}
