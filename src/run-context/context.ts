// What a workflow gets from the runner. A function takes the narrowest of `RunReader`, `RunWriter` and `RunContext`.
import type { Agent } from '../agents/drivers';
import type { Config } from '../config/schema';
import type { TimedActivity } from '../runs/journal/activity';
import type { EventOf, NoticeCondition, QuestionSpec, RunEvent } from '../runs/model/events';
import type { Run, RunSummary } from '../runs/model/model';
import { findRootRun, flattenRunTree } from '../runs/model/tree';
import { Halt, type Outcome } from './halt';

/** The machine that the runner is on: the user's, or a GitHub Actions job's. */
export interface ExecutionHost {
  /** False for a job host, whose worktrees are deleted with it. */
  readonly isPersistent: boolean;
  /** If a remote host is to execute `step`, resolves to the run's state in the meantime. Otherwise returns null. */
  delegateRun(ctx: RunContext, step: 'work' | 'landing'): Promise<Outcome> | null;
  /** Called before and after each agent, while nothing else touches the run's worktree. */
  saveState(ctx: RunContext): Promise<void> | void;
  /** Whether another machine writes this run's journal. */
  isRemote(runId: string): boolean;
}

/** The outcome code of a run that waits for a remote host, and of its ancestor groups. */
export const REMOTE_CODE = 'elsewhere';

/** Read access to the repository's runs. */
export interface RunRepository {
  readonly stateDirectory: string;
  readonly host: ExecutionHost;
  /** Newest first. */
  listRuns(): RunSummary[];
  readonly getRun: (runId: string) => Run;
  /** Returns null if the run's journal is deleted or is on another machine. */
  readonly findRun: (runId: string) => Run | null;
}

/** Repository-wide services that create, schedule and lock runs. */
export interface Services extends RunRepository {
  create(event: EventOf<'created'>): RunContext;
  getContext(runId: string): RunContext;
  /** Starts executing a run, unless it is already executing. */
  launch(runId: string): void;
  isExecuting(runId: string): boolean;
  /** Resolves when anything is next recorded, or any run halts. */
  waitForChange(): Promise<void>;
  /** Runs one task at a time per `key`, in FIFO order. Aborting `signal` removes the task from the queue. */
  runExclusive<T>(key: string, task: () => Promise<T>, signal?: AbortSignal): Promise<T>;
}

/** For functions that append to no journal. */
export interface RunReader<Kind extends Run = Run> {
  readonly services: RunRepository;
  /** The state as of the last event: read it again after recording. */
  readonly run: Kind;
  readonly config: Config;
  /** Aborted by Stop, with a Halt as its reason. */
  readonly signal: AbortSignal;
}

/** For functions that append only to this run's journal, and start no agent. */
export interface RunWriter<Kind extends Run = Run> extends RunReader<Kind> {
  record(event: RunEvent): void;
}

/** For workflows, which also start agents and change other runs. */
export interface RunContext<Kind extends Run = Run> extends RunWriter<Kind> {
  readonly services: Services;
  /** True if the user has requested a pause or a stop. */
  readonly interrupting: boolean;
  recordActivity(step: TimedActivity): void;
  /** Throws a `Halt` if the user has requested a pause or a stop. */
  throwIfInterrupted(): void;
  /**
   * Waits for a free slot, then calls `callback` with the first agent that is not at its usage limit, and the remaining
   * budget.
   */
  runWithAgentSlot<T>(agents: Agent[], callback: (agent: Agent, budgetUsd: number) => Promise<T>): Promise<T>;
  /** Whether `runWithAgentSlot` would call back without a wait. */
  hasFreeAgentSlot(agents: Agent[]): boolean;
  /** Blocks all runs from using `agentId`. If `resetsAt` is null, the backoff grows with `consecutiveCount`. */
  reportLimit(agentId: string, reason: string, resetsAt: number | null, consecutiveCount: number): void;
}

export function isKind<Context extends RunReader, Kind extends Run['kind']>(
  ctx: Context,
  kind: Kind,
): ctx is Context & RunReader<Run & { kind: Kind }> {
  return ctx.run.kind === kind;
}

/** Records the gate and halts. No code stays waiting: an answer starts the workflow again. */
export function openGate(ctx: RunWriter, gate: QuestionSpec): never {
  ctx.record({ type: 'gate-opened', gate });
  throw new Halt('waiting', gate.title);
}

export function recordNotice(ctx: RunWriter, text: string, urgent = false): void {
  if (!ctx.run.notices.some((earlier) => earlier.text === text)) ctx.record({ type: 'noticed', text, urgent });
}

/** Reports that `condition` holds, as a notice that replaces any earlier one about it and lasts until `endCondition`. */
export function reportCondition(ctx: RunWriter, condition: NoticeCondition, text: string, urgent = false): void {
  if (ctx.run.notices.some((earlier) => earlier.text === text)) return;
  endCondition(ctx, condition);
  ctx.record({ type: 'noticed', text, urgent, condition });
}

export function endCondition(ctx: RunWriter, condition: NoticeCondition): void {
  if (ctx.run.notices.some((notice) => notice.condition === condition))
    ctx.record({ type: 'condition-ended', condition });
}

export function shouldReuseWorktrees({ config, services }: RunReader): boolean {
  return config.worktree.reuse && services.host.isPersistent;
}

/** Lists every run in this run's tree, root first. */
export function listRunTree({ run, services }: RunReader): Run[] {
  return flattenRunTree(findRootRun(run, services.getRun), services.getRun);
}

/** Lists the run and all its descendants. */
export function listRunWithDescendants({ run, services }: RunReader): Run[] {
  return flattenRunTree(run, services.getRun);
}
