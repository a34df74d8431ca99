// One run's remote execution on GitHub Actions, from upload to restore, on the local host.
import fs from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import PQueue from 'p-queue';
import { connectGitHub } from '../../delivery/pull-request/connection';
import { getAskpassEnvironment } from '../../process/environment';
import { recordNotice, type RunContext } from '../../run-context/context';
import type { Outcome } from '../../run-context/halt';
import { getRunCommonDir } from '../../run-context/locations';
import { type Runner, toErrorOutcome } from '../../runner/core/runner';
import { formatRunLabel } from '../../runs/model/queries';
import { getErrorMessage } from '../../util/errors';
import { resolveWorktreeRoot } from '../../worktrees/names';
import { packCheckout } from '../transfer/checkout';
import { copyRunState } from '../transfer/copy-run-state';
import type { Manifest, QueuedRequest } from '../transfer/manifest';
import { restoreToLocalHost } from '../transfer/restore-run';
import { type StateCommit, type StateCommitContents, StateRef } from '../transfer/state-ref';
import { prepareUpload, requireActionsAllowed } from '../transfer/upload-run';

/** GitHub lists a workflow run some time after it is dispatched. */
const WORKFLOW_LISTING_DELAY_MS = 120_000;
/** Jobs poll every 20 s, and then need time to save. */
const RECALL = { maxPollCount: 40, intervalMs: 1500 };

const buildInterruptedOutcome = (cause = 'It was interrupted on GitHub Actions.'): Outcome => ({
  state: 'interrupted',
  reason: `${cause} Resume it: no accepted task is repeated.`,
});
const createStateSetter =
  (state: Manifest['state']) =>
  (manifest: Manifest): StateCommitContents => ({ manifest: { ...manifest, state } });

export class RemoteSession {
  /** True while the run is being restored. This machine then writes its journals. */
  isRestoring = false;
  /** Messages for the user who started the remote run. */
  readonly pendingMessages: string[] = [];
  private readonly serialize = new PQueue({ concurrency: 1 });
  private lastStateCommit: StateCommit | null = null;

  constructor(
    private readonly runner: Runner,
    private readonly ctx: RunContext,
  ) {}

  get rootId(): string {
    return this.ctx.run.id;
  }

  get isRemote(): boolean {
    return this.ctx.run.remoteSession !== null;
  }

  /** Uploads the run and dispatches the workflow. Resolves to a `queued` outcome, or to the failure. */
  upload(): Promise<Outcome> {
    return this.serialize.add(async () => {
      const { ctx } = this;
      const { tracker, remote, defaultBranch } = await requireActionsAllowed(ctx.run.origin, ctx.run.options.publish);
      let isPushed = false;
      try {
        const contents = await prepareUpload(ctx, remote);
        await this.stateRef.update((fetched) => (this.isFromThisSession(fetched) ? null : contents), ctx);
        isPushed = true;
        await tracker.actions.dispatch(defaultBranch, this.rootId);
        this.pendingMessages.push(
          `${formatRunLabel(ctx.run)} is on GitHub Actions now, and needs nothing of this machine.`,
        );
        return { state: 'queued', reason: '' };
      } catch (error) {
        const failure = toErrorOutcome(error);
        if (!this.isRemote) return failure;
        // A workflow that may have started must be locked out first.
        const stateCommit = await this.updateManifest(createStateSetter('resting')).catch(() =>
          isPushed ? undefined : null,
        );
        if (stateCommit !== undefined) await this.applyStateCommit(stateCommit, failure);
        else
          this.pendingMessages.push(`Warning: it may not have started; check again later. ${getErrorMessage(error)}`);
        return failure;
      }
    });
  }

  /** Updates the journals, and restores the run once it is idle or its workflow has died. */
  poll(): Promise<void> {
    return this.runIfRemote(async () => {
      const stateCommit = await this.stateRef.fetch();
      await this.applyStateCommit(stateCommit, buildInterruptedOutcome());
      const ending = stateCommit && this.isRemote && (await this.describeWorkflowEnd(stateCommit.manifest));
      if (!ending) return;
      const idleStateCommit = await this.updateManifest((manifest, commit) =>
        commit === stateCommit.commit ? createStateSetter('resting')(manifest) : null,
      );
      await this.applyStateCommit(idleStateCommit, buildInterruptedOutcome(ending));
    });
  }

  /**
   * `withCheckout` also sends the current plans and config. Resolves to false if the run has become idle and is local
   * again.
   */
  async sendRequests(queuedRequests: QueuedRequest[], { withCheckout }: { withCheckout: boolean }): Promise<boolean> {
    await this.runIfRemote(async () => {
      const { origin, options } = this.ctx.run;
      const checkout = withCheckout
        ? await requireActionsAllowed(origin, options.publish).then(() => packCheckout(origin))
        : null;
      const appendRequests = (manifest: Manifest): StateCommitContents | null =>
        manifest.orders.some(({ id }) => id === queuedRequests[0]?.id)
          ? null
          : {
              ...checkout,
              manifest: {
                ...manifest,
                home: checkout?.home ?? manifest.home,
                orders: [...manifest.orders, ...queuedRequests],
              },
            };
      await this.applyStateCommit(
        await this.updateManifest(appendRequests, checkout ? this.ctx : undefined),
        buildInterruptedOutcome(),
      );
    });
    return this.isRemote;
  }

  /** Waits briefly for the jobs to save their work, then restores the run. Any later push from a job is refused. */
  cancelAndRestore({ ignoreUnreachable }: { ignoreUnreachable: boolean }): Promise<void> {
    const releaseClaims = async (): Promise<StateCommit | null> => {
      let stateCommit = await this.updateManifest(createStateSetter('recalled'));
      const isAtWork = (): boolean =>
        stateCommit?.manifest.state === 'recalled' &&
        Object.values(stateCommit.manifest.claims).some((claim) => claim.isAtWork);
      for (let pollCount = 0; pollCount < RECALL.maxPollCount && isAtWork(); pollCount++) {
        await sleep(RECALL.intervalMs);
        stateCommit = await this.stateRef.fetch();
      }
      return this.updateManifest(createStateSetter('resting'));
    };
    return this.runIfRemote(async () => {
      const stateCommit = await releaseClaims().catch((error: unknown) => {
        if (!ignoreUnreachable) throw error;
        this.pendingMessages.push(
          `Warning: its jobs could not be notified, so cancel its workflow on GitHub. ${getErrorMessage(error)}`,
        );
        return null;
      });
      await this.applyStateCommit(stateCommit, {
        state: 'paused',
        reason: 'Restored from GitHub Actions. Resume to continue.',
      });
    });
  }

  private get stateRef(): StateRef {
    const { origin, remoteSession } = this.ctx.run;
    // The checkout may have been moved, which cannot be recorded while the run is remote.
    const cwd = fs.existsSync(origin.checkout) ? origin.checkout : getRunCommonDir(this.ctx);
    return new StateRef(
      { cwd, remote: remoteSession?.remote ?? '', env: getAskpassEnvironment(), retryPolicy: { retries: 0 } },
      this.rootId,
    );
  }

  private runIfRemote(task: () => Promise<void>): Promise<void> {
    return this.serialize.add(() => (this.isRemote ? task() : undefined));
  }

  private isFromThisSession(stateCommit: StateCommit | null): boolean {
    return stateCommit !== null && stateCommit.manifest.trip === this.ctx.run.remoteSession?.id;
  }

  private updateManifest(
    edit: (manifest: Manifest, commit: string) => StateCommitContents | null,
    sending?: RunContext,
  ): Promise<StateCommit | null> {
    return this.stateRef.update(
      (stateCommit) =>
        stateCommit && this.isFromThisSession(stateCommit) && stateCommit.manifest.state !== 'resting'
          ? edit(stateCommit.manifest, stateCommit.commit)
          : null,
      sending,
    );
  }

  /** Describes how the workflow ended. Returns null if a round is running or about to start. */
  private async describeWorkflowEnd({ dispatchedAt, round }: Manifest): Promise<string | null> {
    if (dispatchedAt !== null && Date.now() - dispatchedAt < WORKFLOW_LISTING_DELAY_MS) return null;
    const { actions } = (await connectGitHub(this.ctx.run)).tracker;
    const rounds = await (dispatchedAt === null && round
      ? actions.listRoundsById(round.id)
      : actions.listRounds(this.rootId));
    if (!rounds.every(({ hasEnded }) => hasEnded)) return null;
    return rounds[0]
      ? `Its workflow ended before it did: ${rounds[0].url}.`
      : 'GitHub Actions lists no workflow for it.';
  }

  /** If the remote has no state commit of this session, the last fetched one is used. */
  private async applyStateCommit(fetched: StateCommit | null, interruptedOutcome: Outcome): Promise<void> {
    const { runner, ctx, stateRef } = this;
    const before = ctx.run;
    const isOnRemote = this.isFromThisSession(fetched);
    const latest = isOnRemote ? fetched : await stateRef.readLastFetched();
    // A state commit that no job has claimed contains nothing new.
    const stateCommit = this.isFromThisSession(latest) && latest?.manifest.round ? latest : null;
    if (stateCommit && stateCommit.commit !== this.lastStateCommit?.commit) {
      const { checkout } = before.origin;
      const machine = {
        store: runner.recorder.store,
        checkout,
        worktreeRoot: resolveWorktreeRoot(checkout, ctx.config.worktree.root),
      };
      await copyRunState(machine, stateCommit, this.lastStateCommit, (id) => id in stateCommit.manifest.runs);
      this.lastStateCommit = stateCommit;
    }
    if (isOnRemote && fetched?.manifest.state !== 'resting') return;
    const { failure = null, orders: queuedRequests = [] } = (this.isFromThisSession(latest) && latest?.manifest) || {};
    this.isRestoring = true;
    try {
      const unhandledRequestTypes = new Set(queuedRequests.map(({ request }) => `\`${request.type}\``));
      await restoreToLocalHost(
        ctx,
        stateCommit,
        failure ? { state: 'stuck', reason: failure, code: 'stalled' } : interruptedOutcome,
      );
      if (unhandledRequestTypes.size)
        recordNotice(
          ctx,
          `No job has acted on your ${[...unhandledRequestTypes].join(' or ')}. Send it again if it still applies.`,
          true,
        );
    } finally {
      this.isRestoring = false;
    }
    this.lastStateCommit = null;
    await stateRef.remove(isOnRemote ? fetched : null);
    if (!runner.isExecuting(before.id)) runner.onHalt({ ...before, state: 'running' });
  }
}
