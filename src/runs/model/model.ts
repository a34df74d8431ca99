// The types of a run's state, which the fold derives from its journal.
import type { PROOF_KINDS } from './constants';
import type { SandboxGrant } from '../../config/schema';
import type {
  AgentEnding,
  Attachment,
  Check,
  Correction,
  EventOf,
  IssueRef,
  JobKey,
  Judgement,
  MergeResult,
  MilestoneRef,
  NoticeCondition,
  Origin,
  PendingMerge,
  PhaseRef,
  PlanRef,
  PrpPhase,
  RunState,
  Spec,
  Stage,
  SummaryInputs,
} from './events';
import type { ChangeRequest } from './change-requests';
import type { Criterion } from './criteria';
import type { MutationResult, TestRequest } from './mutation';
import type { PullStatus, Round } from './pull-request';
import type { Answer, Question } from './questions';

export type TaskState = 'pending' | 'running' | 'verified' | 'unverified' | 'failed' | 'held' | 'approved' | 'deferred';

export interface TaskProgress {
  name: string;
  human: boolean;
  state: TaskState;
  commit: string | null;
  reason: string;
  proof: (typeof PROOF_KINDS)[number] | null;
  /** The task is unverified until the user approves this correction. */
  correction?: Correction & Pick<NonNullable<Judgement['correction']>, 'doubt'>;
  /** Commands that are expected to fail for now. The task is verified once they pass. */
  expectedFailures: string[];
  /** The iteration count when the task was accepted. */
  acceptedAt: number | null;
  /** The user accepted the stuck task's work as unverified, so the review does not ask about it. */
  isAcceptedByUser?: boolean;
  /** While the task is `running`: its agent has ended, and its checks run beside the next task's agent. */
  isChecking?: boolean;
  /** The task's status before later work made its check fail. It is restored once the check passes. */
  beforeRed?: { state: TaskState; reason: string };
}

/** One agent process. Its number is its id. */
export interface Iteration {
  number: number;
  stage: Stage;
  job: JobKey;
  title: string;
  /** The task's index, from 0. */
  task: number | null;
  startedAt: string;
  /** When the agent ended. */
  endedAt: string | null;
  /** The agent, such as `Claude Code`, and its model. Null if unknown. */
  agentName: string | null;
  model: string | null;
  agent: AgentEnding | null;
  judgement: Judgement | null;
  /** Its changes are `from` to `commit` if it was accepted, else to `snapshot`. */
  from: string;
  commit: string | null;
  snapshot: string | null;
  rewound: boolean;
  /** It started before the previous iteration had its verdict. */
  isSpeculative?: boolean;
  attachments?: Attachment[];
}

/** A merge into the user's branch. Whether that branch still has its work is derived from git. */
export interface Delivery extends MergeResult {
  commit: string;
}

interface Note {
  text: string;
  at: string;
  /** The first iteration that received the note; null until then. */
  iteration: number | null;
}

interface Notice {
  text: string;
  at: string;
  /** Triggers a notification. */
  urgent: boolean;
  /** The notice is removed when this condition ends. */
  condition?: NoticeCondition;
  /** The line of config that would allow what the sandbox denied. */
  grant?: SandboxGrant;
}

interface CommonSummary {
  id: string;
  title: string;
  origin: Origin;
  worktree: string;
  branch: string;
  /** False until the worktree is made, and again once it is cleaned up. */
  hasWorktree: boolean;
  /** The run is integrated and has released its worktree. Its branch is still to be cleaned up. */
  released?: boolean;
  /** The id of the group that executes this run. */
  parent: string | null;
  state: RunState;
  reason: string;
  /** The reason for scripts. On a `done` run it says why a merge was not made: `unverified`, `strayed` or `blocked`. */
  code: string | null;
  /** When a `limited` run tries again, in epoch ms. */
  limitedUntil: number | null;
  /** Its gate, if one is open, and its review items, answered ones too. */
  questions: Question[];
  iteration: number;
  maxIterations: number;
  /** Failed attempts in a row. */
  failures: number;
  /** Null while no agent has reported a cost. The client adds a group's descendants to its own. */
  costUsd: number | null;
  tasks: TaskProgress[];
  /** Its own success criteria, without those of its members. */
  criteria: Criterion[];
  /** The run's head before the first change of code since the criteria on its branch were assessed. */
  unassessedSince: string | null;
  /** Its work is on its parent's integration branch. */
  integrated: boolean;
  /** The parent that has integrated it is a queue. */
  isInQueue?: boolean;
  /** GSD's progress files do not show an external merge, an answer after the merge, or the latest undo. */
  needsProgressUpdate: boolean;
  /** The commit of the user's branch at which its last merge was found reverted. Null once it is merged again. */
  undoCommit: string | null;
  /** The last commit that was pushed for its pull request. */
  pushed: string | null;
  pullRequest: EventOf<'pull-request'>['pullRequest'] | null;
  /** Null until the pull request is first polled. */
  pullStatus: PullStatus | null;
  /** Files in the user's checkout that changed while an agent ran, and that the agent may have written. */
  externalWrites: string[];
  /** The tests, or else commands, that failed and then passed on the same tree. */
  flakyTests: string[];
  /** The result for the run's own tasks and repairs. `summarizeMutation` adds those of its members. */
  mutation: MutationResult | null;
  /** The latest urgent notice. */
  alert: Notice | null;
  /** Set while the run is on GitHub Actions. The client copies a root's value to its descendants. */
  remoteSession: EventOf<'departed'>['trip'] | null;
  /** The URL of the latest GitHub Actions job that worked on the run. */
  jobUrl: string | null;
  /**
   * Why the journal is unreadable in part. The displayed state may then be wrong, and all requests for the run are
   * refused.
   */
  damage?: string;
  createdAt: string;
  startedAt: string | null;
  updatedAt: string;
  /** The time of the last state event, even if it repeated the current state. */
  stateAt: string;
}

export interface CommonDetail {
  spec: Spec;
  options: Omit<EventOf<'options'>, 'type'>;
  /** The commit that it started from, and the last one accepted. Empty until the worktree is made. */
  base: string;
  head: string;
  /** The commit that integrated the run into its parent's branch. */
  integratedAs: string | null;
  overlay: EventOf<'generated'>['overlay'];
  /** What set-up and checks left in the worktree: path to fingerprint. */
  toolOutputs: Record<string, string>;
  /** A fingerprint of the lockfiles when set-up last ran. */
  lockfiles: string | null;
  /** The frozen install commands that rejected the user's own lockfiles. */
  staleInstalls: string[];
  /** Each validation command's result on the last accepted commit. */
  baseline: Check[];
  /** Every result so far, so that no check need run twice on the same files. */
  checked: Check[];
  iterations: Iteration[];
  /** The iteration that is committed provisionally while its checks run. Later iterations are speculative. */
  speculation: Omit<EventOf<'speculation-started'>, 'type'> | null;
  /** Speculative iterations whose work was taken out of the worktree. They have a cost, but are no attempts. */
  cancelledIterations: Iteration[];
  /** The last of them has work that is still wanted, if the files that it started from are accepted. */
  canResumeSpeculation: boolean;
  /** The iteration whose agent has ended, and whose work is neither accepted nor discarded. */
  toJudge: number | null;
  /** Agents have started a job that is neither accepted nor discarded, so the worktree may contain their changes. */
  midJob: boolean;
  /** The commit on which the accepted tasks' commands last ran again. */
  rechecked: string | null;
  questionsAsked: number;
  answers: Answer[];
  /** The finished repairs of this run's review items, successful or not. */
  itemRepairs: { id: string; round: number; outcome: string; at: string }[];
  /** Null until a plan's summary is written, and for one that an earlier release wrote. */
  summaryInputs: SummaryInputs | null;
  /** The state that a summary without `summaryInputs` was rendered from. */
  summaryState: (Pick<CommonSummary, 'tasks'> & Pick<CommonDetail, 'answers' | 'notes' | 'iterations'>) | null;
  /** The latest answer, until the work that it asked for is accepted. */
  answer: Answer | null;
  /** Findings that the user has approved for the work in progress. */
  waived: string[];
  /** The reviewer's findings, one list for each review. */
  reviews: EventOf<'reviewed'>['findings'][];
  verifierWarnings: string[];
  changeRequests: ChangeRequest[];
  testRequests: TestRequest[];
  notes: Note[];
  notices: Notice[];
  merge: Omit<EventOf<'merge-wanted'>, 'type'>;
  pendingMerge: PendingMerge | null;
  /** The run's latest merge into the user's branch. A member has none for its root's merge. */
  delivery: Delivery | null;
  /** The commits of the user's branch that the runner has merged into the run's since `base`. */
  upstreamCommits: string[];
  /** A pull request is opened when the run is done. */
  wantsPullRequest: boolean;
  rounds: Round[];
}

/** Each kind has one subject. The others are declared absent, so that testing `run.plan` also narrows the kind. */
type Subject<Fields> = Fields & Partial<Record<Exclude<'plan' | 'phase' | 'milestone' | 'issue', keyof Fields>, never>>;

type PlanSummary = CommonSummary & Subject<{ kind: 'plan'; plan: PlanRef; summarised: boolean }>;

interface Group {
  /** In the order of their plans, or of the roadmap. */
  children: string[];
  /** The runs that the user has skipped. With any, the group is not complete. */
  skipped: string[];
  /** Runs that were children of the group and no longer are, for any reason. */
  former: string[];
}

type PhaseSummary = CommonSummary &
  Group &
  Subject<{ kind: 'phase'; phase: PhaseRef }> & {
    /** Null unless it still applies to the integration branch's tip. */
    verification: { status: string; commit: string; accepted: boolean } | null;
    /** An agent has written its plans, and they may run. */
    planned: boolean;
  };

type MilestoneSummary = CommonSummary & Group & Subject<{ kind: 'milestone'; milestone: MilestoneRef }>;
export type GroupSummary = PhaseSummary | MilestoneSummary;

type PrpSummary = CommonSummary & Subject<{ kind: 'prp'; issue: IssueRef | null; prpPhase: PrpPhase | null }>;

export interface PrpDetail {
  request: string;
  /** Paths relative to the project root. */
  artifacts: Partial<Record<EventOf<'artifact'>['kind'], string>>;
  approvedPlan: string | null;
  comments: Record<string, { id: number; digest: string }>;
}

export type PlanRun = PlanSummary & CommonDetail & Pick<PrpDetail, 'request' | 'approvedPlan'>;
export type PhaseRun = PhaseSummary & CommonDetail;
export type MilestoneRun = MilestoneSummary & CommonDetail;
export type GroupRun = PhaseRun | MilestoneRun;
export type PrpRun = PrpSummary & CommonDetail & PrpDetail;
export type Run = PlanRun | GroupRun | PrpRun;

/** What a list shows of a run. It is small, so that hundreds can be read at once. */
export type RunSummary = PlanSummary | GroupSummary | PrpSummary;

/** What an event may change, in a run of whichever kind has those fields. */
export type RunChange = Partial<
  Omit<PlanRun, FixedKey> & Omit<PhaseRun, Exclude<FixedKey, 'phase'>> & Omit<PrpRun, FixedKey>
>;
type FixedKey = 'kind' | 'plan' | 'phase' | 'milestone' | 'issue';
