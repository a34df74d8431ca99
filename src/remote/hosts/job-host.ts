// The execution host of a job: the same runner as on the local host, which saves its state through git before and after
// each agent, and handles queued requests.
import PQueue from 'p-queue';
import { type ExecutionHost, recordNotice, type RunContext } from '../../run-context/context';
import { Halt } from '../../run-context/halt';
import { waitForNextPoll } from '../../runner/core/polling';
import type { Runner } from '../../runner/core/runner';
import { dispatchRequest } from '../../runner/requests/route-request';
import { INTERRUPTED } from '../../runs/report/display-state';
import { getErrorMessage } from '../../util/errors';
import { copyRunState, type Machine } from '../transfer/copy-run-state';
import type { StateCommit } from '../transfer/state-ref';
import type { JobClaim } from './job-claim';
import type { JobRole } from './roles';

const POLL_MS = 20_000;

export class JobHost implements ExecutionHost {
  readonly isPersistent = false;
  private readonly abortController = new AbortController();
  private readonly receivedRequestIds = new Set<string>();
  private readonly serializeRequest = new PQueue({ concurrency: 1 });
  private readonly serializeSync = new PQueue({ concurrency: 1 });

  constructor(
    private readonly runner: Runner,
    private readonly jobClaim: JobClaim,
    private readonly role: JobRole,
    private readonly machine: Machine,
    private lastStateCommit: StateCommit,
  ) {}

  readonly delegateRun: ExecutionHost['delegateRun'] = (ctx, step) => this.role.delegateRun(ctx, step);

  isRemote(): boolean {
    return false;
  }

  /** No agent starts until all earlier work is saved and the other jobs' costs are known. */
  async saveState(ctx: RunContext): Promise<void> {
    if (ctx.signal.aborted) return;
    await this.syncState([ctx]).catch((error: unknown) => {
      console.log(getErrorMessage(error));
      this.end();
    });
    ctx.signal.throwIfAborted();
    const refusal = this.jobClaim.refusals.get(ctx.run.id);
    if (refusal) throw new Halt('stuck', refusal);
  }

  /** Interrupts all executing runs. */
  end(): void {
    this.abortController.abort();
    for (const id of this.runner.executingRunIds) void this.runner.interrupt(id, new Halt('interrupted', INTERRUPTED));
  }

  /** Resolves to the job's final state commit. */
  async execute(): Promise<StateCommit | null> {
    const { runner, role, abortController } = this;
    await role.restoreRuns(this.lastStateCommit);
    this.handleQueuedRequests(this.lastStateCommit);
    await this.serializeRequest.add(() => undefined);
    if (role.entryRun.run.state === 'queued' && !abortController.signal.aborted) runner.launch(role.entryRun.run.id);
    const polling = this.poll().catch(() => undefined);
    do {
      while (runner.executingRunIds.length) await runner.waitForChange();
      await this.serializeRequest.add(() => undefined);
    } while (runner.executingRunIds.length);
    abortController.abort();
    await polling;
    return this.jobClaim.save(role.listOwnedRuns, role.listOwnedRuns(), role.finalizeManifest);
  }

  private async poll(): Promise<void> {
    for (;;) {
      await waitForNextPoll(POLL_MS, this.abortController.signal);
      await this.syncState([]).catch((error: unknown) => console.log(getErrorMessage(error)));
    }
  }

  private syncState(idleRuns: RunContext[]): Promise<void> {
    return this.serializeSync.add(async () => {
      const stateCommit = await this.jobClaim.save(this.role.listOwnedRuns, idleRuns);
      if (!this.jobClaim.isHeldIn(stateCommit) || stateCommit.manifest.state !== 'going') return this.end();
      const ownedRunIds = this.role.listOwnedRuns().map(({ run }) => run.id);
      await copyRunState(
        this.machine,
        stateCommit,
        this.lastStateCommit,
        (id, file) => !ownedRunIds.includes(id) && !file.startsWith('logs/'),
      );
      this.lastStateCommit = stateCommit;
      this.handleQueuedRequests(stateCommit);
    });
  }

  private handleQueuedRequests({ manifest }: StateCommit): void {
    for (const queuedRequest of manifest.orders.filter(({ id }) => !this.receivedRequestIds.has(id))) {
      this.receivedRequestIds.add(queuedRequest.id);
      const selection = this.role.selectRequest(queuedRequest, manifest);
      if (!selection) continue;
      void this.serializeRequest.add(async () => {
        if (this.abortController.signal.aborted) return;
        await dispatchRequest(this.runner, selection.request, this.abortController.signal).catch((error: unknown) =>
          recordNotice(
            this.role.entryRun,
            `Your \`${selection.request.type}\` was refused. ${getErrorMessage(error)}`,
            true,
          ),
        );
        if (selection.isDone) this.jobClaim.completedRequestIds.add(queuedRequest.id);
      });
    }
  }
}
