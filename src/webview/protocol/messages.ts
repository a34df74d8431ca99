// The page sends `ready`, the host sends views, the page sends intents. Each side validates what it receives.
import * as z from 'zod';
import { reviewViewSchema } from './review';
import { controlSchema, viewSchemas } from './views';

export const MAX_NOTE_LENGTH = 20_000;

const root = z.string();
const runId = z.string().regex(/^(?!\.)[^\\/]+$/);
const iteration = z.int().nonnegative();
const note = z.string().max(MAX_NOTE_LENGTH);
const viewSchema = z.discriminatedUnion('kind', [...viewSchemas, reviewViewSchema]);

/** What a panel shows. The page persists it, so that the panel can be restored after a reload. */
export const panelTargetSchema = z.union([
  z.object({ panel: z.enum(['run', 'gate', 'artifacts', 'review']), root, runId }),
  z.object({ panel: z.literal('artifacts'), root, paths: z.array(z.string()) }),
  z.object({ panel: z.literal('graph'), root, phaseFolder: z.string() }),
  z.object({ panel: z.literal('graph'), root, roadmap: z.string() }),
]);

/** A `runId` names a run other than the panel's run: a phase's plan, or a plan's phase. */
const intentSchema = z.discriminatedUnion('type', [
  z.object({ type: z.literal('ready') }),
  z.object({ type: z.enum(['approve', 'reject']), revision: z.string(), note, runId: runId.optional() }),
  z.object({ type: z.literal('answer'), item: z.string(), answer: z.enum(['passed', 'skipped', 'issue']), note }),
  /** The review item that is on screen. */
  z.object({ type: z.literal('select-item'), item: z.string() }),
  z.object({ type: z.literal('item-changes'), item: z.string(), repair: z.boolean().optional() }),
  /** A null `blob` marks the file as not viewed. */
  z.object({ type: z.literal('set-viewed'), path: z.string(), blob: z.string().nullable() }),
  z.object({ type: z.literal('add-tests'), mutantId: z.string().optional() }),
  z.object({ type: z.literal('note'), text: z.string().trim().min(1).max(MAX_NOTE_LENGTH) }),
  z.object({ type: z.literal('control'), control: controlSchema, runId: runId.optional() }),
  z.object({ type: z.literal('allow-in-sandbox'), denial: z.string() }),
  z.object({ type: z.literal('rewind'), iteration }),
  z.object({
    type: z.literal('changes'),
    runId: runId.optional(),
    iteration: iteration.optional(),
    file: z.string().optional(),
    line: z.int().positive().optional(),
  }),
  z.object({
    type: z.literal('show'),
    what: z.enum(['run', 'gate', 'artifacts', 'graph', 'log', 'worktree', 'review']),
    runId: runId.optional(),
  }),
  /** The iterations whose steps are on screen. */
  z.object({ type: z.literal('follow'), iterations: z.array(iteration).max(1000) }),
  z.object({ type: z.literal('open-log'), log: z.string() }),
  z.object({ type: z.literal('open-plan'), path: z.string() }),
  z.object({ type: z.literal('open-phase'), folder: z.string() }),
  z.object({ type: z.literal('open-file'), path: z.string(), line: z.int().positive().optional() }),
  z.object({ type: z.literal('open-link'), url: z.url({ protocol: /^https?$/ }) }),
]);

export const fromPageSchema = z.object({ id: z.int(), intent: intentSchema });

export const stepSchema = z.object({ kind: z.enum(['message', 'tool', 'error', 'notice']), text: z.string() });
const stepsSchema = z.object({ iteration, steps: z.array(stepSchema), earlier: z.int().nonnegative() });

export const fromHostSchema = z.discriminatedUnion('type', [
  z.object({ type: z.literal('view'), target: panelTargetSchema, view: viewSchema }),
  /** An iteration's latest steps, and how many came before them. */
  stepsSchema.extend({ type: z.literal('steps') }),
  z.object({ type: z.literal('reveal'), iteration }),
  z.object({ type: z.literal('reply'), id: z.int(), error: z.string().nullable() }),
]);

export type PanelTarget = z.infer<typeof panelTargetSchema>;
export type View = z.infer<typeof viewSchema>;
export type Intent = z.infer<typeof intentSchema>;
export type FromHost = z.infer<typeof fromHostSchema>;
export type Step = z.infer<typeof stepSchema>;
export type Steps = z.infer<typeof stepsSchema>;
