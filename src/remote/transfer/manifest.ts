// The manifest that is transferred with a run's journals: who may write them, and where their work is. The local host
// may be updated while a run is remote, so add only optional fields.
import * as z from 'zod';
import { requestSchema } from '../../runs/policy/requests';

const runId = z.string().regex(/^[\p{L}\p{N}][\p{L}\p{M}\p{N}.-]*$/u);
const commit = z.string().regex(/^[0-9a-f]{40,64}$/);

const runSnapshotSchema = z.object({
  /** The tip of its branch, once it has one. */
  head: commit.nullable(),
  /** The worktree's path on the previous machine. */
  worktree: z.string(),
  hasWorktree: z.boolean(),
  /** What was not accepted yet: `commit` has the worktree's files, over `from`, as they were with that iteration to judge. */
  work: z.object({ from: commit, commit, toJudge: z.int().nullable() }).nullable(),
  /** Increases with every verdict, question, halt and merge. */
  progress: z.int(),
});

export const manifestSchema = z.object({
  trip: z.string(),
  /**
   * `recalled`: jobs must save their work and exit. `resting`: no job may write again, and the local host may restore
   * the run.
   */
  state: z.enum(['going', 'recalled', 'resting']),
  /** Why the run is idle, if its own state does not say. */
  failure: z.string().nullable(),
  home: z.object({
    folder: z.string(),
    subfolder: z.string(),
    branch: z.string(),
    commit,
    /** Planning files whose deletion in the user's checkout is not committed. */
    deleted: z.array(z.string()),
    ignoresPlanning: z.boolean(),
    user: z.record(z.enum(['name', 'email']), z.string()),
    /** Changes whenever any of these fields, or any packed file, changes. */
    version: z.string(),
  }),
  runs: z.record(runId, runSnapshotSchema),
  /** The backup refs that jobs have created. */
  saved: z.record(z.string().regex(/^refs\/ralph-worktrees\/\S+$/), commit),
  /** The workflow run whose jobs may write, and the plans that its lead job has assigned. */
  round: z.object({ id: z.string(), plans: z.array(runId) }).nullable(),
  /** By the root's id for the lead, and else by the plan's. */
  claims: z.record(runId, z.object({ by: z.string(), attempt: z.int(), isAtWork: z.boolean() })),
  /** When a round that has not started was dispatched, in epoch ms. */
  dispatchedAt: z.number().nullable(),
  /** The progress when the last round ended, and how many in a row have added nothing to it. */
  stall: z.object({ round: z.string(), progress: z.int(), rounds: z.int() }),
  /** When the latest state commits were pushed, in epoch ms. */
  pushTimes: z.array(z.number()).optional(),
  /** The requests that users have queued meanwhile. */
  orders: z.array(z.object({ id: z.string(), request: requestSchema })),
});

export type Manifest = z.infer<typeof manifestSchema>;
export type RunSnapshot = z.infer<typeof runSnapshotSchema>;
export type QueuedRequest = Manifest['orders'][number];

export const sumProgress = (runs: Manifest['runs']): number =>
  Object.values(runs).reduce((sum, { progress }) => sum + progress, 0);

/** An urgent request does not wait for the next round, and needs no newer plans or config. */
export const isUrgent = ({ type }: QueuedRequest['request']): boolean => ['pause', 'stop', 'note'].includes(type);
