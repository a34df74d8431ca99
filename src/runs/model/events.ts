// The journal's format. Users keep these files across releases: add optional fields or new events, and change nothing.
import * as z from 'zod';
import { AGENT_OUTCOMES } from '../../agents/common/types';
import { CHECK_OUTCOMES, ENVIRONMENT_CAUSES } from '../../checks/types';
import { PLANNING_MODES, REVIEW_MODES, SANDBOX_LISTS, STAGES } from '../../config/schema';
import { STRATEGIES } from '../../config/strategies';
import { changeRequestSchema } from './change-requests';
import { ITEM_STATES, PROOF_KINDS, RUN_KINDS, RUN_STATES, VERDICTS } from './constants';
import { criterionSchema } from './criteria';
import { mutationSchema } from './mutation';
import { pullStatusSchema, roundSchema } from './pull-request';

export const JOURNAL_VERSION = 1;

/** Identifies a job. All attempts at a job have the same key. */
export type JobKey =
  | 'investigate'
  | 'implement'
  | 'acceptance'
  | `${'task' | 'plan' | 'review' | 'repair' | 'findings' | 'pr' | 'changes' | 'tests'}-${number}`
  | `${'merge' | 'verify' | 'recheck' | 'gaps' | 'issue' | 'replan' | 'reassess'}-${string}`;

const strings = z.array(z.string());
const count = z.int().nonnegative();

const originSchema = z.object({
  /** The root of the checkout that the run was started from. */
  checkout: z.string(),
  branch: z.string(),
  /** The project directory relative to `checkout`, with "/" separators. Empty at the repository root. */
  subfolder: z.string(),
});

const planRef = z.object({
  path: z.string(),
  id: z.string(),
  phase: z.string().nullable(),
  number: z.string(),
  folder: z.string(),
  summaryPath: z.string().nullable(),
  /** The archived plans that had the same path, when the run was created. */
  predecessors: strings.optional(),
});

const phaseRef = z.object({
  number: z.string(),
  name: z.string(),
  folder: z.string(),
  /** Set for a queue: the paths of the plans that the user chose, in order. `folder` is then only a key. */
  queue: strings.optional(),
});
/** `root` is the planning directory that contains the milestone's ROADMAP.md. */
const milestoneRef = z.object({
  root: z.string(),
  /** Set for a partial merge: `phases` were split off the milestone run `of`, to be merged early. */
  part: z.object({ of: z.string(), phases: z.array(z.string()) }).optional(),
});
const issueRef = z.object({ number: count, title: z.string(), url: z.string() });
/** The difference between two commits. */
const change = z.object({ from: z.string(), to: z.string() });
const verifyCommand = z.object({ command: z.string(), evidence: z.boolean() });
const sections = z.array(z.object({ title: z.string(), body: z.string() }));
const options = z.array(z.object({ id: z.string(), name: z.string(), pros: z.string(), cons: z.string() }));

const taskSpec = z.object({
  name: z.string(),
  type: z.string(),
  human: z.boolean(),
  text: z.string(),
  files: strings,
  verify: z.array(verifyCommand),
  sections,
  options,
  /** The task's checkbox was checked before the run started. */
  ticked: z.boolean(),
  /** The finding kinds that the task permits. */
  allow: strings.optional(),
});

/** The tasks and commands as of the user's last action on the run. */
const spec = z.object({
  tasks: z.array(taskSpec),
  checklist: z.boolean(),
  files: strings,
  context: strings,
  authorRoots: strings,
  /** Null means that the commands are auto-detected. */
  validation: strings.nullable(),
  setup: strings.nullable(),
});

const overlay = z.object({
  /** Git ignores `.planning`, or `commit_docs` is off: none of it is committed. */
  allPlanning: z.boolean(),
  /** Other paths, from the project root: copies, and the user's uncommitted planning files. */
  files: strings,
  /** Symbolic links below `.planning`. A worktree has copies of their targets' planning files instead. */
  links: strings.optional(),
});

const check = z.object({
  command: z.string(),
  role: z.enum(['verify', 'validation']),
  outcome: z.enum(CHECK_OUTCOMES),
  /** How `outcome` is classified as evidence. */
  weight: z.enum(['pass', 'fail', 'no-evidence', 'red-at-base', 'red-on-purpose']),
  detail: z.string(),
  output: z.string(),
  durationMs: z.number(),
  tests: count.nullable(),
  failures: strings.nullable(),
  hasTestResults: z.boolean().optional(),
  incomplete: z.boolean().optional(),
  inconclusive: z.boolean().optional(),
  environment: z.enum(ENVIRONMENT_CAUSES).optional(),
  denials: strings.optional(),
  /** Set with `denials`: a digest of `agent.sandbox` at the time. */
  sandboxDigest: z.string().optional(),
  flaky: strings.optional(),
  localFiles: strings.optional(),
  /** The tree that the check ran on, followed by "+" and a suffix if it saw files that only its run has. */
  tree: z.string(),
  /** The cache key: a digest of the files, the set-up commands and the copied local files. */
  inputs: z.string().optional(),
  /** Set-up last ran on another tree, whose known inputs were the same. */
  reusedSetUp: z.boolean().optional(),
  /** The command failed, but only in acceptance tests that are not due yet, so it counts as passed. */
  hasPendingTests: z.boolean().optional(),
  /** The executions that this result combines, if its steps ran separately. Other commands may share them. */
  steps: z.array(z.object({ log: z.string(), durationMs: z.number() })).optional(),
  /** The failure was rerun, and repeated. */
  repeated: z.boolean().optional(),
  /** The command was rerun without a clean checkout, so that its result is enough only for a proof. */
  repeatedInPlace: z.boolean().optional(),
  /** The command is one of the project's builds, and changed no tracked file. */
  isPureBuild: z.boolean().optional(),
  /** Path of the full output, relative to the state directory. */
  log: z.string(),
});

/** An agent's claim that a verify command is wrong, and what it proposes. Corrections with one `key` make the same edit. */
const correction = z.object({ key: z.string(), original: z.string(), proposed: z.string(), why: z.string() });

/** A saved copy of a worktree file. `name` is relative to the project root, and `path` to the state directory. */
const attachment = z.object({ name: z.string(), path: z.string() });

/** The fields that all question kinds share. */
const questionBaseSchema = z.object({
  revision: z.string(),
  title: z.string(),
  /** Why the question is asked, and what each answer does. */
  reason: z.string(),
  /** The task's index, from 0. */
  task: count.optional(),
  findings: strings.optional(),
  /** Conflicted files in the worktree that the user must edit, relative to the project root. */
  files: strings.optional(),
  sections: sections.optional(),
  attachments: z.array(attachment).optional(),
  /** Two commits: held work, a pull request's changes, or what a planning agent wrote too early. */
  diff: change.optional(),
  /** A plan, review or verification report. `previous` is the text that the gate showed before. */
  document: z.object({ path: z.string(), text: z.string(), previous: z.string().optional() }).optional(),
});

export const questionSchema = z.discriminatedUnion('kind', [
  questionBaseSchema.extend({ kind: z.literal('checkpoint'), options: options.optional() }),
  /** The denied commands, and the rules that would allow them. */
  questionBaseSchema.extend({ kind: z.literal('permission'), commands: strings, rules: strings }),
  questionBaseSchema.extend({ kind: z.literal('pr'), url: z.string().optional() }),
  questionBaseSchema.extend({ kind: z.literal('check'), correction }),
  questionBaseSchema.extend({
    kind: z.enum(['held', 'conflict', 'verification', 'plan', 'human-check', 'unverified', 'plans', 'finding']),
  }),
]);

const agentEnding = z.object({
  outcome: z.enum(AGENT_OUTCOMES),
  reason: z.string(),
  message: z.string(),
  costUsd: z.number().nullable(),
  /** The agent ran on a subscription, so `costUsd` is not billed. */
  onSubscription: z.boolean().optional(),
  tokens: z.object({ input: z.number(), output: z.number() }).nullable(),
  denials: z.array(z.object({ command: z.string(), rules: strings })),
  /** False if the agent's transcript shows that it never referenced the user's checkout. */
  mayHaveStrayed: z.boolean(),
  /** Uncommitted files in the user's checkout that changed while the agent ran. Set only if `mayHaveStrayed`. */
  touched: strings.optional(),
});

const judgement = z.object({
  verdict: z.enum(VERDICTS),
  reason: z.string(),
  checks: z.array(check),
  /** Findings that hold the work, or held it until the user approved. */
  findings: strings,
  remarks: strings,
  /** Relative to the project root. */
  files: strings,
  /** Output that explains a failure and belongs to no check, such as a commit hook's. */
  output: z.string().optional(),
  /** The command that fails without the change. That result is in `without`, and its passing result is in `checks`. */
  proof: z.object({ kind: z.enum(PROOF_KINDS), command: z.string(), test: z.string().optional() }).optional(),
  /** Checks that ran with part of the change reverted. */
  without: z.array(check).optional(),
  /** The correction that replaced one of the task's commands. `pending`: the user had not approved it. */
  /** `doubt`: another reason why the work stays unverified once the correction is approved. */
  correction: correction.extend({ pending: z.boolean(), doubt: z.string().optional() }).optional(),
  /** Findings that would have held the work, had it not been kept for the review. */
  kept: strings.optional(),
});

const pendingMergeSchema = z.object({
  /** The branch to merge into, and its tip when the merge was built. */
  target: z.string(),
  onto: z.string(),
  /** The tip of the run's branch when the merge was built. */
  source: z.string(),
  /** The run's fork point, if `target` has since been rewritten and no longer contains it. */
  fork: z.string().optional(),
  commit: z.string(),
  conflicts: strings,
  /** The error that needs a repair, or null. */
  fault: z.string().nullable(),
  repaired: z.boolean(),
  /** The git paths that the user edited at a conflict gate, and a commit based on `onto` that has their versions. */
  manualEdits: z.object({ commit: z.string(), files: strings }).optional(),
  /** Validation results on `commit` or on the last commit of its batch, and on `onto` if a baseline was needed. */
  checks: z.array(check),
  baseline: z.array(check),
});

/** The tip of the run's branch when it was merged, and the resulting changes to the user's branch. */
const mergeResultSchema = z.object({ source: z.string(), changes: z.array(change) });

/** What a plan's summary states beyond the other events, as of when the plan finished. */
const summaryInputsSchema = z.object({
  files: z.array(z.object({ path: z.string(), status: z.string() })),
  requirements: strings,
  hasUserSetup: z.boolean(),
  durationMs: z.number(),
  date: z.string(),
});

/** A temporary state that a notice can report. The notice ends when the condition does. */
const condition = z.enum(['set-up-failed', 'plan-drift', 'github-unreachable', 'pull-request-unreadable']);

/** The line of config that would allow what the sandbox denied. */
const sandboxGrant = z.object({ list: z.enum(SANDBOX_LISTS), value: z.string() });

export const optionsSchema = z
  .object({
    review: z.enum(REVIEW_MODES),
    planning: z.enum(PLANNING_MODES),
    /** Where the run's agents execute. */
    on: z.enum(['local', 'actions']),
    /**
     * Allows GitHub Actions even if that exposes the run's plans and logs to people who could not otherwise read them.
     */
    publish: z.boolean(),
  })
  .partial();

const state = z.enum(RUN_STATES);
const stage = z.enum(STAGES);
/** An iteration number. An event without one refers to the latest iteration. */
const iteration = count.optional();
const prpPhase = z.enum(['investigating', 'planning', 'planning_complete', 'plan_gate', 'implementing', 'pr_open']);
const pullRequest = z.object({ number: count, url: z.string(), draft: z.boolean() });

function buildEventSchema<Type extends string, Shape extends z.ZodRawShape>(
  type: Type,
  shape: Shape,
): z.ZodObject<Shape & { type: z.ZodLiteral<Type> }> {
  return z.object({ ...shape, type: z.literal(type) });
}

export const eventSchema = z.discriminatedUnion('type', [
  buildEventSchema('created', {
    id: z.string(),
    kind: z.enum(RUN_KINDS),
    title: z.string(),
    origin: originSchema,
    worktree: z.string(),
    branch: z.string(),
    plan: planRef.nullable(),
    phase: phaseRef.nullable(),
    issue: issueRef.nullable(),
    milestone: milestoneRef.optional(),
    /** A New Task's description, or a PRP run's issue body or free text. */
    request: z.string(),
  }),
  /** Options that the user chose at the start, which override the config. */
  buildEventSchema('options', optionsSchema.shape),
  /** `from` has each task's former index. `doubts` lists finished tasks that no longer match the plan. */
  buildEventSchema('specified', {
    spec,
    from: z.array(count.nullable()).optional(),
    doubts: z.array(z.object({ index: count, reason: z.string() })).optional(),
    /** The ids of questions about something that the plan no longer has. */
    withdrawn: z.array(z.string()).optional(),
    /** The indexes of finished tasks whose pending correction is for a command that the plan no longer has. */
    uncorrected: z.array(count).optional(),
  }),
  /** A finished run has more work to do. */
  buildEventSchema('reopened', {}),
  /** The branch has moved since its merge was built. */
  buildEventSchema('landing-dropped', {}),
  /** The branch's history was rewritten. `commits` maps each lost commit to its replacement, or to null. */
  buildEventSchema('rewritten', {
    commit: z.string(),
    base: z.string(),
    commits: z.record(z.string(), z.string().nullable()),
  }),
  /** The work in progress is backed up under a ref, and discarded. */
  buildEventSchema('set-aside', {}),
  /**
   * Accepted tasks whose commands ran again. `red` is the failure reason, or null. `commit`, if set, needs no further
   * recheck.
   */
  buildEventSchema('rechecked', {
    tasks: z.array(z.object({ index: count, red: z.string().nullable() })),
    checks: z.array(check),
    commit: z.string().optional(),
  }),
  buildEventSchema('generated', { base: z.string(), overlay }),
  buildEventSchema('set-up', { lockfiles: z.string(), staleInstalls: strings.optional() }),
  buildEventSchema('byproducts', { files: z.record(z.string(), z.string()) }),
  buildEventSchema('state', { state, reason: z.string(), code: z.string().optional(), until: z.number().optional() }),
  buildEventSchema('started', { maxIterations: count, freshAttempts: z.boolean() }),
  buildEventSchema('baseline', { checks: z.array(check) }),
  buildEventSchema('iteration-started', {
    stage,
    job: z.string() as z.ZodType<JobKey>,
    title: z.string(),
    task: count.nullable(),
    from: z.string(),
    agentName: z.string().optional(),
    /** The model that was asked for. The ending has the one that the agent says it used. */
    model: z.string().optional(),
  }),
  buildEventSchema('agent-ended', { ...agentEnding.shape, iteration, model: z.string().optional() }),
  /** An iteration's verdict. A `commit` accepts it; a `snapshot` keeps work that was not accepted. */
  buildEventSchema('judged', {
    ...judgement.shape,
    iteration,
    commit: z.string().optional(),
    snapshot: z.string().optional(),
  }),
  /** The work of `iteration`, in `files`, is committed provisionally. Iterations before its verdict are speculative. */
  buildEventSchema('speculation-started', { iteration: count, commit: z.string(), files: strings }),
  /** The provisional commit is undone. `snapshot` has the speculative work, if there was any. */
  buildEventSchema('speculation-cancelled', { snapshot: z.string().optional() }),
  /** The work of the last cancelled iteration is back in the worktree. */
  buildEventSchema('speculation-resumed', {}),
  /** Tasks that someone finished outside the loop. */
  buildEventSchema('adopted', {
    commit: z.string(),
    tasks: z.array(
      z.object({ index: count, verified: z.boolean(), reason: z.string(), byUser: z.boolean().optional() }),
    ),
  }),
  buildEventSchema('summarised', { commit: z.string(), inputs: summaryInputsSchema.optional() }),
  /** Replaces any open gate. */
  buildEventSchema('gate-opened', { gate: questionSchema }),
  /** Without `id`, it answers the open gate. */
  buildEventSchema('gate-answered', {
    id: z.string().optional(),
    approved: z.boolean(),
    note: z.string(),
    by: z.string().nullable(),
  }),
  /** The held work has been dropped, and a fresh agent gets the finding. */
  buildEventSchema('sent-back', {}),
  buildEventSchema('item-raised', { item: questionSchema }),
  /** Replaces the content of an open item. */
  buildEventSchema('item-revised', { id: z.string(), item: questionSchema }),
  buildEventSchema('item-answered', { id: z.string(), state: z.enum(ITEM_STATES).exclude(['open']), note: z.string() }),
  /** The item's issue was repaired, or could not be. `asks` replaces a question that the repair made obsolete. */
  buildEventSchema('item-returned', {
    id: z.string(),
    /** How many issues had been reported on the item when the repair began. */
    round: count.optional(),
    outcome: z.string(),
    repair: change.optional(),
    asks: questionSchema.optional(),
  }),
  /** A correction is approved, and its command has passed. */
  buildEventSchema('corrected', { task: count }),
  /** A correction is refused, and the plan's own command has passed. */
  buildEventSchema('correction-dropped', { task: count }),
  buildEventSchema('reviewed', { findings: z.array(z.object({ blocking: z.boolean(), text: z.string() })) }),
  buildEventSchema('changes-requested', changeRequestSchema.shape),
  buildEventSchema('changes-answered', {
    number: count,
    outcome: z.string(),
    replies: strings,
    repair: change.optional(),
  }),
  /** Replaces the run's success criteria, and the verifier's warnings. */
  buildEventSchema('criteria', {
    criteria: z.array(criterionSchema),
    warnings: strings,
    /** The criteria were read from their source again, and not assessed. */
    isSourceUpdate: z.boolean().optional(),
  }),
  /** The files that an iteration's agent attached. */
  buildEventSchema('attached', { iteration: count, attachments: z.array(attachment) }),
  buildEventSchema('planned', { folder: z.string() }),
  /** A commit that the runner made of its own progress files. */
  buildEventSchema('recorded', { commit: z.string() }),
  buildEventSchema('steered', { text: z.string() }),
  buildEventSchema('noticed', {
    text: z.string(),
    urgent: z.boolean().optional(),
    condition: condition.optional(),
    grant: sandboxGrant.optional(),
  }),
  buildEventSchema('condition-ended', { condition }),
  /** An answer after the merge has outdated these tracked progress files. */
  buildEventSchema('progress-outdated', { files: strings }),
  buildEventSchema('flaky-tests', { tests: strings }),
  buildEventSchema('mutants-tested', mutationSchema.shape),
  /** Survivors were killed, or their lines have moved. */
  buildEventSchema('mutants-updated', mutationSchema.shape),
  buildEventSchema('tests-requested', { mutantIds: strings }),
  buildEventSchema('tests-answered', { number: count, outcome: z.string() }),
  buildEventSchema('strayed', { files: strings }),
  buildEventSchema('rewound', { iteration: count, commit: z.string(), base: z.string().optional() }),
  buildEventSchema('enlisted', { runs: strings, skipped: strings.optional() }),
  buildEventSchema('joined', { parent: z.string() }),
  buildEventSchema('left', {}),
  /** `upstream` is the commit of the user's branch that `commit` merges, if any. */
  buildEventSchema('phase-advanced', { commit: z.string(), upstream: z.string().optional() }),
  /** `deferred`: the checks that are left to the user have become review items. */
  buildEventSchema('phase-verified', { status: z.string(), commit: z.string(), deferred: z.boolean().optional() }),
  buildEventSchema('merge-wanted', {
    wanted: z.enum(['no', 'when-done', 'now']),
    allowUnverified: z.boolean(),
    strategy: z.enum(STRATEGIES).optional(),
    allowUnreviewed: z.boolean().optional(),
  }),
  buildEventSchema('landing', { landing: pendingMergeSchema }),
  buildEventSchema('integrated', { commit: z.string(), isInQueue: z.boolean().optional() }),
  /** `merged` and `undone` apply only to a run with no parent: a member's merge state is its root's. */
  buildEventSchema('merged', {
    commit: z.string(),
    landed: mergeResultSchema.optional(),
    remark: z.string().optional(),
    lacksTicks: z.boolean().optional(),
  }),
  /**
   * `byHand`: the work was removed manually, and Undo has not yet reverted the untracked files. `pendingReason`: why Undo
   * could not revert them.
   */
  buildEventSchema('undone', {
    commit: z.string(),
    byHand: z.boolean().optional(),
    pendingReason: z.string().optional(),
  }),
  buildEventSchema('cleaned', {}),
  /**
   * The run is integrated and has released its worktree, but keeps its branch. `worktree` is the path for a new one.
   */
  buildEventSchema('released', { worktree: z.string() }),
  buildEventSchema('discarded', {}),
  /** The repository or the worktree was found at another path. */
  buildEventSchema('relocated', { checkout: z.string(), worktree: z.string() }),
  /** A root run and its descendants are transferred to GitHub Actions. From here on, jobs write their journals. */
  buildEventSchema('departed', { trip: z.object({ id: z.string(), remote: z.string() }) }),
  /**
   * The run is restored on another machine. `job` is where its agents now run. `workIsLost`: the previous machine died
   * with unsaved agent work.
   */
  buildEventSchema('arrived', {
    isHome: z.boolean(),
    job: z.string().optional(),
    hasWorktree: z.boolean(),
    workIsLost: z.boolean(),
  }),
  buildEventSchema('prp-phase', { phase: prpPhase }),
  buildEventSchema('artifact', { kind: z.enum(['investigation', 'plan', 'report', 'review']), path: z.string() }),
  buildEventSchema('plan-approved', { text: z.string(), commit: z.string() }),
  buildEventSchema('pushed', { commit: z.string() }),
  buildEventSchema('pull-request', { pullRequest }),
  buildEventSchema('pr-wanted', { wanted: z.boolean() }),
  buildEventSchema('pr-seen', { status: pullStatusSchema }),
  buildEventSchema('pr-round', { round: roundSchema }),
  buildEventSchema('pr-round-ended', {}),
  /** Its pull request was merged without some of its work, which is still to be delivered. */
  buildEventSchema('pr-outlived', {}),
  /**
   * The branch has moved because of its pull request. `replaced`: it moved to a history that someone rewrote.
   * `isProgressOnly`: only progress files have changed.
   */
  buildEventSchema('pr-advanced', {
    commit: z.string(),
    replaced: z.boolean().optional(),
    isProgressOnly: z.boolean().optional(),
  }),
  buildEventSchema('commented', { key: z.string(), id: count, digest: z.string() }),
]);

export const envelopeSchema = z.object({ v: count, at: z.iso.datetime() });

export type RunEvent = z.infer<typeof eventSchema>;
export type EventOf<Type extends RunEvent['type']> = Extract<RunEvent, { type: Type }>;
/** An event as stored in the journal. */
export type JournalEntry = RunEvent & { at: string };
export type TimedEvent<Type extends RunEvent['type']> = EventOf<Type> & { at: string };

export type Origin = z.infer<typeof originSchema>;
export type PlanRef = z.infer<typeof planRef>;
export type PhaseRef = z.infer<typeof phaseRef>;
export type MilestoneRef = z.infer<typeof milestoneRef>;
export type Attachment = z.infer<typeof attachment>;
export type Correction = z.infer<typeof correction>;
export type IssueRef = z.infer<typeof issueRef>;
export type Spec = z.infer<typeof spec>;
export type TaskSpec = z.infer<typeof taskSpec>;
export type Check = z.infer<typeof check>;
export type QuestionSpec = z.infer<typeof questionSchema>;
export type AgentEnding = z.infer<typeof agentEnding>;
export type Judgement = z.infer<typeof judgement>;
export type SummaryInputs = z.infer<typeof summaryInputsSchema>;
export type NoticeCondition = z.infer<typeof condition>;
export type Change = z.infer<typeof change>;
export type MergeResult = z.infer<typeof mergeResultSchema>;
export type PendingMerge = z.infer<typeof pendingMergeSchema>;
export type RunState = z.infer<typeof state>;
export type Stage = z.infer<typeof stage>;
export type PrpPhase = z.infer<typeof prpPhase>;
