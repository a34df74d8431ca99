// Executes runs: gives each workflow its context, and records the state in which it halts.
import { loadConfig } from '../../config/load';
import type { Config } from '../../config/schema';
import { refreshPlanningSnapshot } from '../../delivery/merge/branch-planning';
import { loadOriginConfig } from '../../planning/origin-planning';
import type { ExecutionHost, RunContext, RunReader, Services } from '../../run-context/context';
import { Halt, type Outcome } from '../../run-context/halt';
import type { EventOf } from '../../runs/model/events';
import type { Run, RunSummary } from '../../runs/model/model';
import { formatRunLabel, PAUSING } from '../../runs/model/queries';
import { getOriginDirectory } from '../../runs/model/paths';
import { findRootRun, flattenRunTree, isGroup } from '../../runs/model/tree';
import { getErrorCode, getErrorMessage, RalphError } from '../../util/errors';
import { closeCheckSession } from '../../verification/check-session';
import { advanceRun, beginRun } from '../../workflows/advance';
import { AgentSlots } from './agent-slots';
import { KeyedMutex } from './mutex';
import { Recorder } from './recorder';

interface Execution {
  abortController: AbortController;
  isPauseRequested: boolean;
  /** Something changed while the workflow was deciding to halt, so it must run again. */
  needsRerun: boolean;
  /** Resolves once the outcome is recorded, to the error that the workflow threw, if any. */
  ended: Promise<unknown>;
}

export type Workflow = (ctx: RunContext) => Promise<Outcome>;

const NEVER_STOPPED = new AbortController().signal;
export const PAUSED = 'Paused. Resume to continue.';
export const STOPPED = 'Stopped. Resume to continue; nothing was lost.';

function getRemediation(message: string): string {
  if (/resume|try again/i.test(message)) return '';
  if (/no space left on device/i.test(message)) return 'The disk is full: free some space, then resume.';
  return 'Resume when that is fixed.';
}

export function toErrorOutcome(error: unknown): Outcome {
  if (error instanceof Halt) return error;
  if (!(error instanceof RalphError)) console.error(error);
  const message = getErrorMessage(error);
  return {
    state: 'stuck',
    reason: `${message} ${getRemediation(message)}`.trim(),
    code: getErrorCode(error) ?? 'error',
  };
}

export class Runner implements Services {
  readonly recorder: Recorder;
  readonly slots: AgentSlots;
  /** Set by the runner's creator, before the runner gets any work. */
  host!: ExecutionHost;
  /** Called for every run that halts, with the run's state when it was launched. */
  onHalt: (before: Run) => void = () => undefined;
  private readonly executions = new Map<string, Execution>();
  /** By the id of a root. */
  private readonly configs = new Map<string, Config>();
  private readonly mutex = new KeyedMutex();

  constructor(readonly stateDirectory: string) {
    this.recorder = new Recorder(stateDirectory, (id) => this.requireLocal(id));
    this.slots = new AgentSlots(() => this.recorder.notifyChange());
  }

  get executingRunIds(): string[] {
    return [...this.executions.keys()];
  }

  listRuns(): RunSummary[] {
    return this.recorder.store.list();
  }

  readonly getRun = (runId: string): Run => this.recorder.getRun(runId);

  readonly findRun = (runId: string): Run | null =>
    this.recorder.store.findSummary(runId) ? this.getRun(runId) : null;

  getRootId(runId: string): string {
    return findRootRun(this.getRun(runId), this.getRun).id;
  }

  /** Runs `task` after any other request for this run, or for another of its tree. */
  async runWithTreeLock<T>(runId: string, task: () => Promise<T>): Promise<T> {
    const root = this.getRun(this.getRootId(runId));
    // Checked before `task` runs, since its effects could not be recorded.
    const damage = flattenRunTree(root, this.getRun).find((run) => run.damage)?.damage;
    if (damage) throw new RalphError('journal', damage);
    return this.runExclusive(`run ${root.id}`, () => {
      this.requireLocal(runId);
      return task().finally(() => this.closeIdleCheckSession(root.id));
    });
  }

  /** Removes the check worktrees of a run's tree, unless a run of it other than `endingId` is executing. */
  private async closeIdleCheckSession(runId: string, endingId?: string): Promise<void> {
    try {
      const rootId = this.getRootId(runId);
      if (!this.executingRunIds.some((id) => id !== endingId && this.getRootId(id) === rootId))
        await closeCheckSession(this, rootId);
    } catch (error) {
      // The next runner removes what is left.
      console.error(error);
    }
  }

  private requireLocal(runId: string): void {
    if (!this.host.isRemote(runId)) return;
    const remediation = `Wait for it, or bring it here: ralph-worktrees actions home ${runId}`;
    throw new RalphError('away', `${formatRunLabel(this.getRun(runId))} is on GitHub Actions. ${remediation}`);
  }

  isExecuting(runId: string): boolean {
    return this.executions.has(runId);
  }

  waitForChange(): Promise<void> {
    return this.recorder.waitForChange();
  }

  runExclusive<T>(key: string, task: () => Promise<T>, signal?: AbortSignal): Promise<T> {
    return this.mutex.run(key, task, signal);
  }

  create(event: EventOf<'created'>): RunContext {
    this.recorder.record(event.id, event);
    return this.getContext(event.id);
  }

  /** A run's config is read when the user acts on it, and is cached until their next action. */
  async reloadConfig({ run }: RunReader): Promise<void> {
    const root = findRootRun(run, this.getRun);
    const config = loadOriginConfig(root, await refreshPlanningSnapshot(this, root.origin));
    this.configs.set(root.id, config);
  }

  /**
   * For requests that may launch a run as a side effect. A config error must not fail the request: the workflow reports
   * it.
   */
  async ensureConfig(ctx: RunReader): Promise<void> {
    if (!this.configs.has(this.getRootId(ctx.run.id))) await this.reloadConfig(ctx).catch(() => undefined);
  }

  private getConfig({ id, origin }: Run): Config {
    const root = this.getRootId(id);
    const config = this.configs.get(root) ?? loadConfig(getOriginDirectory(origin));
    this.configs.set(root, config);
    return config;
  }

  getContext(id: string): RunContext {
    const { recorder, slots, executions } = this;
    const getConfig = this.getConfig.bind(this);
    const ctx: RunContext = {
      services: this,
      get run() {
        return recorder.getRun(id);
      },
      get config() {
        return getConfig(ctx.run);
      },
      get signal() {
        return executions.get(id)?.abortController.signal ?? NEVER_STOPPED;
      },
      get interrupting() {
        return ctx.signal.aborted || executions.get(id)?.isPauseRequested === true;
      },
      record: (event) => recorder.record(id, event),
      recordActivity: (step) => recorder.recordActivity(id, step),
      throwIfInterrupted: () => {
        ctx.signal.throwIfAborted();
        if (ctx.interrupting) throw new Halt('paused', PAUSED);
      },
      runWithAgentSlot: async (agents, use) => {
        await this.host.saveState(ctx);
        const result = await slots.runWithSlot(ctx, agents, use);
        await this.host.saveState(ctx);
        return result;
      },
      hasFreeAgentSlot: (agents) => slots.hasFreeSlot(ctx, agents),
      reportLimit: (...limit) => slots.reportLimit(...limit),
    };
    return ctx;
  }

  launch(runId: string): void {
    const execution = this.executions.get(runId);
    if (execution) execution.needsRerun = true;
    else void this.execute(runId, beginRun);
  }

  /** A member is started by its group, so each group above it must be executing too. */
  launchThroughGroups(runId: string): void {
    const { parent, state } = this.getRun(runId);
    if (!parent || this.isExecuting(runId)) this.launch(runId);
    else if (state !== 'queued') this.recorder.record(runId, { type: 'state', state: 'queued', reason: '' });
    if (parent) this.launchThroughGroups(parent);
  }

  execute(id: string, workflow: Workflow): Promise<unknown> {
    const execution: Execution = {
      abortController: new AbortController(),
      isPauseRequested: false,
      needsRerun: false,
      ended: Promise.resolve(),
    };
    this.executions.set(id, execution);
    execution.ended = this.runWorkflow(this.getContext(id), execution, workflow);
    return execution.ended;
  }

  /** Pause lets the iteration finish; a Halt ends it now. Resolves once the run has halted. */
  async interrupt(runId: string, interruption: 'pause' | Halt): Promise<void> {
    const execution = this.executions.get(runId);
    if (!execution) return;
    const ctx = this.getContext(runId);
    if (interruption === 'pause' && ctx.run.state === 'running')
      ctx.record({ type: 'state', state: 'running', reason: PAUSING });
    if (interruption === 'pause') execution.isPauseRequested = true;
    else execution.abortController.abort(interruption);
    this.recorder.notifyChange();
    await execution.ended;
  }

  private async runWorkflow(ctx: RunContext, execution: Execution, workflow: Workflow): Promise<unknown> {
    const before = ctx.run;
    let thrown: unknown = null;
    const runStep = (step: Workflow): Promise<Outcome> =>
      step(ctx)
        .finally(() => this.closeIdleCheckSession(before.id, before.id))
        .catch((error: unknown) => {
          thrown = error;
          // An error that a stop caused is reported as the stop.
          return toErrorOutcome(ctx.signal.aborted && !(error instanceof Halt) ? ctx.signal.reason : error);
        });
    let outcome = await runStep(workflow);
    const { id } = ctx.run;
    while (
      execution.needsRerun &&
      !this.host.isRemote(id) &&
      !ctx.interrupting &&
      (isGroup(ctx.run) || outcome.code === 'review') &&
      ctx.run.state !== 'merged'
    ) {
      execution.needsRerun = false;
      outcome = await runStep(advanceRun);
    }
    const { state, reason, code } = outcome;
    try {
      if (!this.host.isRemote(id) && (ctx.run.state !== 'merged' || state === 'merged'))
        ctx.record({ type: 'state', state, reason, code });
    } catch (error) {
      console.error(error);
    }
    this.executions.delete(id);
    this.recorder.notifyChange();
    this.onHalt(before);
    return thrown;
  }
}
