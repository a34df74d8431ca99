// What the Review panel shows.
import * as z from 'zod';
import { ITEM_KINDS, ITEM_STATES } from '../../runs/model/constants';
import { CRITERION_STATUSES } from '../../runs/model/criteria';
import {
  attachmentSchema,
  controlSchema,
  cost,
  gateSchema,
  iterationSchema,
  runState as state,
  stateTerm,
  strings,
  tallySchema,
  taskStateSchema,
} from './views';

const runReference = z.object({ runId: z.string(), label: z.string(), title: z.string() });
const patch = gateSchema.shape.patch;

const childRun = runReference.extend({ state, tally: tallySchema, detail: z.string(), unmetCount: z.int() });

const blocker = runReference.extend({
  state,
  reason: z.string(),
  /** The tail of the failing check's output. */
  output: z.string(),
  /** The runs that cannot start until this blocker is resolved. */
  blockedRuns: strings,
  gate: gateSchema.nullable(),
  controls: z.array(controlSchema),
});

const item = z.object({
  id: z.string(),
  kind: z.enum(ITEM_KINDS),
  state: z.enum(ITEM_STATES),
  title: z.string(),
  reason: z.string(),
  owner: runReference,
  findings: strings,
  sections: gateSchema.shape.sections,
  /** The note of the latest answer. */
  note: z.string(),
  returned: z.object({ outcome: z.string(), isRepaired: z.boolean() }).nullable(),
  hasChanges: z.boolean(),
  /** The run whose worktree has this work, if the worktree of the panel's run does not have it yet. */
  worktreeRunId: z.string().nullable(),
});

const change = z.object({
  name: z.string(),
  state: taskStateSchema,
  /** The command that proves the change. If null, `reason` explains its state. */
  provenBy: z.string().nullable(),
  reason: z.string(),
  /** The agent and its model. */
  by: z.string(),
  /** Null where no agent changed anything for it. */
  iteration: z.int().nullable(),
});

const work = runReference.extend({
  isGroup: z.boolean(),
  isIntegrated: z.boolean(),
  tally: tallySchema,
  costUsd: cost,
  tasks: z.array(change),
  repairs: z.array(change),
  deviations: strings,
  decisions: strings,
  attachments: z.array(attachmentSchema),
  failedAttempts: z.array(
    z.object({ iteration: z.int(), name: z.string(), reason: z.string(), hasChanges: z.boolean() }),
  ),
});

const criterion = z.object({
  text: z.string(),
  status: z.enum(CRITERION_STATUSES),
  statusLabel: z.string(),
  evidence: z.string(),
  /** Empty for a criterion of the panel's own run. */
  ownerLabel: z.string(),
});

const file = z.object({
  path: z.string(),
  risk: z.string(),
  riskLabel: z.string(),
  size: z.string(),
  blob: z.string(),
  isViewed: z.boolean(),
});

const mutation = z.object({
  summary: z.string(),
  survived: z.array(z.object({ id: z.string(), path: z.string(), line: z.int(), change: z.string() })),
  canAddTests: z.boolean(),
});

const changeRequest = z.object({
  runId: z.string(),
  /** Null until its repair has ended. */
  outcome: z.string().nullable(),
  repairIteration: z.int().nullable(),
  threads: z.array(z.object({ location: z.string(), body: z.string(), reply: z.string().nullable() })),
});

/** Times are in epoch ms. */
const span = z.object({
  kind: z.enum([...iterationSchema.shape.status.options, 'queued', 'waiting', 'limited', 'stuck']),
  from: z.number(),
  to: z.number(),
  text: z.string(),
});
const lane = runReference.extend({ isGroup: z.boolean(), attempts: z.int(), costUsd: cost, spans: z.array(span) });
const runTimeline = z.object({ from: z.number(), to: z.number(), lanes: z.array(lane) });

const pullRequest = z.object({
  number: z.int(),
  url: z.string(),
  summary: z.string(),
  checks: z.array(z.object({ name: z.string(), state: z.string(), url: z.string() })),
  threads: z.array(
    z.object({ state: z.string(), author: z.string(), place: z.string(), excerpt: z.string(), url: z.string() }),
  ),
});

export const reviewViewSchema = z.object({
  kind: z.literal('review'),
  label: z.string(),
  title: z.string(),
  state,
  stateTerm,
  headline: z.string(),
  durationAndCost: z.string(),
  branch: z.string(),
  originBranch: z.string(),
  hasWorktree: z.boolean(),
  warnings: strings,
  codeWarnings: z.array(z.object({ title: z.string(), texts: strings })),
  criteria: z.array(criterion),
  /** Highest risk first. */
  files: z.array(file),
  mutation: mutation.nullable(),
  changeRequests: z.array(changeRequest),
  draftCount: z.int(),
  /** A milestone's phases, or a phase's plans. */
  childRuns: z.array(childRun),
  blockers: z.array(blocker),
  items: z.array(item),
  /** Only the item on screen has its patches and attachments read. */
  patches: z
    .object({ item: z.string(), work: patch, repair: patch, attachments: z.array(attachmentSchema) })
    .nullable(),
  work: z.array(work),
  timeline: runTimeline,
  pullRequest: pullRequest.nullable(),
  /** Each run that a job of GitHub Actions has worked on. */
  jobs: z.array(runReference.extend({ state, url: z.string() })),
  /** What remains before the work can be merged into the user's branch. */
  mergeSummary: z.string(),
  controls: z.array(controlSchema),
});

export type ReviewView = z.infer<typeof reviewViewSchema>;
export type BlockerView = z.infer<typeof blocker>;
export type ReviewItemView = z.infer<typeof item>;
export type ChangeView = z.infer<typeof change>;
export type WorkView = z.infer<typeof work>;
export type RunTimeline = z.infer<typeof runTimeline>;
export type Lane = z.infer<typeof lane>;
export type Span = z.infer<typeof span>;
