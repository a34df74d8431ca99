// The requests that a frontend may send to the runner, and the format of the request and reply files.
import * as z from 'zod';
import { STRATEGIES } from '../../config/strategies';
import { lineCommentsSchema } from '../model/change-requests';
import { ITEM_STATES } from '../model/constants';
import { optionsSchema } from '../model/events';
import type { RunSummary } from '../model/model';

const project = z.object({ checkout: z.string(), subfolder: z.string() });
/**
 * `path` is a plan file, a phase directory or a roadmap directory, relative to the project root. `range` selects some
 * of a roadmap's phases. For a task or a queue, `path` is a key from `targets.ts`.
 */
const target = z.object({
  kind: z.enum(['plan', 'phase', 'milestone', 'task', 'queue']),
  path: z.string(),
  /** A task's text. It may be omitted if the task has a run. */
  description: z.string().optional(),
  planFirst: z.boolean().optional(),
  /** The paths of a queue's plans, in order. */
  plans: z.array(z.string()).optional(),
  range: z.tuple([z.string(), z.string()]).optional(),
});
const run = z.string();

export const requestSchema = z.discriminatedUnion('type', [
  z.object({ type: z.literal('generate'), project, target }),
  z.object({
    type: z.literal('start'),
    project,
    target,
    merge: z.boolean(),
    pr: z.boolean().optional(),
    /** The user has confirmed that a plan which may be finished is not. */
    unfinished: z.boolean().optional(),
    allowUnverified: z.boolean(),
    ...optionsSchema.shape,
  }),
  /** An issue's number, or free text. With `once`, an issue that has had a run gets no other and is not resumed. */
  z.object({ type: z.literal('prp'), project, subject: z.union([z.int(), z.string()]), once: z.boolean() }),
  z.object({ type: z.enum(['pause', 'stop', 'resume', 'accept', 'skip', 'pr', 'undo', 'discard']), run }),
  /** With `reloadConfig`, a run that is executing continues with the current config. */
  z.object({ type: z.literal('reconcile'), run, reloadConfig: z.boolean().optional() }),
  z.object({ type: z.enum(['approve', 'reject']), run, revision: z.string(), note: z.string() }),
  /** Gives one answer to one or several review items of the run or of one of its descendants. */
  z.object({
    type: z.literal('review'),
    run,
    item: z.union([z.string(), z.array(z.string()).min(1)]),
    answer: z.enum(ITEM_STATES).exclude(['open']),
    note: z.string(),
  }),
  /** Gives finished, unmerged work one repair. It needs a note or a comment. */
  z.object({ type: z.literal('request-changes'), run, note: z.string(), comments: lineCommentsSchema }),
  /** Sends surviving mutants of finished, unmerged work to one repair: those with these ids, or else all. */
  z.object({ type: z.literal('add-tests'), run, mutants: z.array(z.string()).min(1).optional() }),
  /** Prepares an idle run's worktree for running its application. */
  z.object({ type: z.literal('set-up'), run }),
  z.object({ type: z.literal('note'), run, text: z.string() }),
  z.object({
    type: z.literal('merge'),
    run,
    strategy: z.enum(STRATEGIES).optional(),
    allowUnverified: z.boolean(),
    allowUnreviewed: z.boolean().optional(),
  }),
  z.object({ type: z.literal('rewind'), run, iteration: z.int().nonnegative() }),
  z.object({ type: z.literal('clean'), project, run: run.nullable() }),
  /** Transfers a run back from GitHub Actions, and keeps it local. */
  z.object({ type: z.literal('home'), run }),
  /** Ensures that a runner is running to poll GitHub, and makes it poll the runs on Actions now. */
  z.object({ type: z.literal('wake') }),
  /** Ends the wait for a usage limit. */
  z.object({ type: z.literal('retry') }),
  z.object({ type: z.literal('cancel'), request: z.string() }),
]);

export const requestEnvelopeSchema = z.object({
  request: z.unknown(),
  sender: z.object({ pid: z.int(), startedAt: z.string() }),
  sentAt: z.number(),
});

export const replySchema = z.union([
  z.object({ runs: z.array(z.string()), messages: z.array(z.string()) }),
  z.object({ error: z.object({ code: z.string(), message: z.string() }) }),
]);

export type Request = z.infer<typeof requestSchema>;
export type RequestOf<Type extends Request['type']> = Request & { type: Type };
export type ProjectRef = z.infer<typeof project>;
export type TargetRef = z.infer<typeof target>;

/** The runs that a request affected, the named one first, and any messages for the user. */
export type Reply = Extract<z.infer<typeof replySchema>, { runs: unknown }>;

export function isRunInProject(run: RunSummary, { checkout, subfolder }: ProjectRef): boolean {
  return run.origin.checkout === checkout && run.origin.subfolder === subfolder;
}
