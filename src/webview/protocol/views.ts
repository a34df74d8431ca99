// What each panel shows. The host computes it; the page only renders it.
import * as z from 'zod';
import { GATE_KINDS, PROOF_KINDS, RUN_KINDS, RUN_STATES, VERDICTS } from '../../runs/model/constants';
import { OUTCOMES } from './tally';

export const strings = z.array(z.string());
const count = z.int().nonnegative();
export const cost = z.number().nullable();
const link = z.object({ number: count, url: z.string() }).nullable();

export const runState = z.enum(RUN_STATES);
/** Where a `done` run's work is, such as `ready to merge`. */
export const stateTerm = z.string().optional();
const gateKind = z.enum(GATE_KINDS);
const verdict = z.enum(VERDICTS);
const taskState = z.enum(['pending', 'running', 'checking', 'approved', 'deferred', 'proven', ...verdict.options]);

export const controlSchema = z.enum([
  'start',
  'pause',
  'stop',
  'resume',
  'editPlan',
  'accept',
  'skip',
  'retry',
  'merge',
  'requestChanges',
  'runApp',
  'pr',
  'undo',
  'clean',
  'discard',
]);

/** How many tasks there are, and how the accepted ones were accepted. */
const tally = z.record(z.enum([...OUTCOMES, 'total']), count);

const check = z.object({
  command: z.string(),
  weight: z.enum(['pass', 'fail', 'no-evidence', 'red-at-base', 'red-on-purpose', 'red-before', 'green-after']),
  detail: z.string(),
  output: z.string(),
  durationMs: z.number(),
  tests: count.nullable(),
  /** Identifies its full output, for `open-log`. */
  log: z.string(),
});

/** A check that fails without the change and passes with it, and those two results. */
const proof = z.object({ kind: z.enum(PROOF_KINDS), command: z.string(), results: z.array(check) });

const iteration = z.object({
  type: z.literal('iteration'),
  at: z.string(),
  number: count,
  title: z.string(),
  status: z.enum(['working', 'checking', 'cancelled', 'unjudged', 'approved', 'done', 'proven', ...verdict.options]),
  reason: z.string(),
  /** The agent's final message. */
  message: z.string(),
  output: z.string(),
  proof: proof.nullable(),
  /** The checks other than the proof. */
  checks: z.array(check),
  findings: strings,
  remarks: strings,
  files: strings,
  fileCount: count,
  durationMs: z.number().nullable(),
  agent: z.string().nullable(),
  model: z.string().nullable(),
  costUsd: cost,
  tokens: count.nullable(),
  hasChanges: z.boolean(),
  canRewind: z.boolean(),
  rewound: z.boolean(),
});

const messageRow = z.object({
  type: z.enum(['note', 'approval', 'rejection', 'notice', 'alert']),
  at: z.string(),
  title: z.string(),
  text: z.string(),
  /** The sandbox denied something that a line of config would allow. */
  isDenial: z.boolean().optional(),
});

const planRow = z.object({
  runId: z.string(),
  label: z.string(),
  title: z.string(),
  state: runState,
  stateTerm,
  reason: z.string(),
  costUsd: cost,
  tally,
  hasChanges: z.boolean(),
});

const blockerRow = z.object({
  runId: z.string(),
  isPanelRun: z.boolean(),
  isGate: z.boolean(),
  title: z.string(),
  /** The check that keeps failing, and the line of its output that says why. */
  failing: z.object({ command: z.string(), line: z.string() }).nullable(),
  stuckActions: z.array(controlSchema),
  /** The sandbox's denial that `reason` quotes, if a line of config would allow it. */
  denial: z.string().optional(),
  reason: z.string(),
});

const runView = z.object({
  kind: z.literal('run'),
  runKind: z.enum(RUN_KINDS),
  hasGraph: z.boolean(),
  label: z.string(),
  title: z.string(),
  state: runState,
  stateTerm,
  reason: z.string(),
  limitedUntil: z.number().nullable(),
  branch: z.string(),
  originBranch: z.string(),
  issue: link,
  pullRequest: link,
  jobUrl: z.string().nullable(),
  parent: z.object({ runId: z.string(), label: z.string() }).nullable(),
  planPath: z.string().nullable(),
  controls: z.array(controlSchema),
  canAddNote: z.boolean(),
  canRewindToStart: z.boolean(),
  hasChanges: z.boolean(),
  hasWorktree: z.boolean(),
  /** What waits for the user, in this run or in a phase's plans. */
  blockers: z.array(blockerRow),
  /** The number of open review items in this run and its descendants. */
  openItemCount: count,
  hasReview: z.boolean(),
  warnings: strings,
  tally,
  costUsd: cost,
  workedMs: z.number(),
  iterations: count,
  /** Zero unless the limit is near. */
  maxIterations: count,
  verification: z.string().nullable(),
  tasks: z.array(
    z.object({
      name: z.string(),
      state: taskState,
      reason: z.string(),
      provenBy: z.string().nullable(),
      iteration: count.nullable(),
    }),
  ),
  plans: z.array(planRow),
  redAtBase: z.array(check),
  mergeChecks: z.array(check),
  /** Newest first. */
  timeline: z.array(z.discriminatedUnion('type', [iteration, messageRow])),
});

const document = z.object({
  path: z.string(),
  title: z.string(),
  /** Markdown, without frontmatter. */
  body: z.string(),
  summary: z.string(),
  /** Lines count from 0, in `body`. */
  tasks: z.array(z.object({ name: z.string(), line: z.int() })),
  files: strings,
  validation: z.array(z.object({ title: z.string(), commands: strings })),
  recommendation: z.string().nullable(),
  /** The files that it names and that exist. */
  openable: strings,
});

/** `path` identifies the saved copy, for `open-log`. */
export const attachmentSchema = z.object({
  name: z.string(),
  path: z.string(),
  imageUrl: z.string().startsWith('data:image/').optional(),
  text: z.string().optional(),
});

const gate = z.object({
  kind: gateKind,
  revision: z.string(),
  /** The same for each revision of one question, and different once that is answered. */
  questionKey: z.string(),
  title: z.string(),
  reason: z.string(),
  openedAt: z.string(),
  findings: strings,
  conflicts: z.array(z.object({ path: z.string(), exists: z.boolean(), hasMarkers: z.boolean() })),
  attachments: z.array(attachmentSchema),
  commands: strings,
  rules: strings,
  correction: z.object({ original: z.string(), proposed: z.string(), why: z.string(), wasRun: z.boolean() }).nullable(),
  sections: z.array(z.object({ title: z.string(), body: z.string() })),
  options: z.array(z.object({ id: z.string(), name: z.string(), pros: z.string(), cons: z.string() })),
  patch: z.object({ text: z.string(), isTruncated: z.boolean() }).nullable(),
  document: document.nullable(),
  /** The document's text at the gate before this one, and now. */
  revised: z.object({ before: z.string(), after: z.string() }).nullable(),
  /** The document on disk is no longer the one shown. */
  editedSince: z.boolean(),
  /** The note of the previous rejection. */
  rejectionNote: z.string(),
  url: z.string().nullable(),
});

const gateView = z.object({
  kind: z.literal('gate'),
  label: z.string(),
  title: z.string(),
  state: runState,
  reason: z.string(),
  issue: link,
  planPath: z.string().nullable(),
  gate: gate.nullable(),
  lastAnswer: z
    .object({ title: z.string(), approved: z.boolean(), note: z.string(), by: z.string().nullable() })
    .nullable(),
});

const stage = z.object({
  name: z.enum(['investigate', 'plan', 'implement', 'pr', 'review', 'other']),
  status: z.enum(['pending', 'running', 'waiting', 'halted', 'done', 'absent']),
  documents: z.array(document),
});

const artifactsView = z.object({
  kind: z.literal('artifacts'),
  label: z.string(),
  title: z.string(),
  /** Null for artifacts that belong to no run. */
  state: runState.nullable(),
  issue: link,
  pullRequest: link,
  stages: z.array(stage),
  unreadable: strings,
});

const graphNode = z.object({
  path: z.string(),
  id: z.string(),
  title: z.string(),
  state: z.enum(['blocked', 'pending', ...runState.options]),
  stateTerm,
  detail: z.string(),
  runId: z.string().nullable(),
  dependencies: strings,
});

const graphView = z.object({
  kind: z.literal('graph'),
  of: z.enum(['phase', 'milestone']),
  label: z.string(),
  title: z.string(),
  runId: z.string().nullable(),
  controls: z.array(controlSchema),
  review: z.object({ openItemCount: count, failingChecks: strings }).nullable(),
  /** Says that work was merged on GitHub and is not pulled yet. */
  pullNotice: z.string().nullable(),
  /** The phase's own gate. */
  blockers: z.array(blockerRow),
  nodes: z.array(graphNode),
  /** Paths, first to last. */
  criticalPath: strings,
});

const missingView = z.object({ kind: z.literal('missing'), message: z.string() });

export const viewSchemas = [runView, gateView, artifactsView, graphView, missingView] as const;
export { gate as gateSchema, iteration as iterationSchema, tally as tallySchema, taskState as taskStateSchema };

export type RunView = z.infer<typeof runView>;
export type GateView = z.infer<typeof gateView>;
export type ArtifactsView = z.infer<typeof artifactsView>;
export type GraphView = z.infer<typeof graphView>;
export type Control = z.infer<typeof controlSchema>;
export type Link = z.infer<typeof link>;
export type CheckRow = z.infer<typeof check>;
export type IterationRow = z.infer<typeof iteration>;
export type MessageRow = z.infer<typeof messageRow>;
export type BlockerRow = z.infer<typeof blockerRow>;
export type PlanRow = z.infer<typeof planRow>;
export type DocumentView = z.infer<typeof document>;
export type AttachmentView = z.infer<typeof attachmentSchema>;
export type GateDetails = z.infer<typeof gate>;
export type StageRow = z.infer<typeof stage>;
export type GraphNode = z.infer<typeof graphNode>;
