// A job's claim on its part of a run: acquiring the claim, saving state, and fetching the latest state commit with each
// save.
import { randomUUID } from 'node:crypto';
import PQueue from 'p-queue';
import type { RunContext } from '../../run-context/context';
import { getErrorCode, getErrorMessage } from '../../util/errors';
import type { Manifest, RunSnapshot } from '../transfer/manifest';
import { packBackupRefs, packRuns, packWork, saveAsPatch } from '../transfer/pack';
import { readCurrentPlanning, SecretFilter } from '../transfer/secret-filter';
import type { StateCommit, StateRef } from '../transfer/state-ref';
import type { JobEnvironment } from './environment';

type ManifestFinalizer = (manifest: Manifest) => Partial<Manifest>;

export class JobClaim {
  /** Ids of the queued requests that this job has executed. */
  readonly completedRequestIds = new Set<string>();
  /** Why the remote rejected a run's work, by run id. */
  readonly refusals = new Map<string, string>();
  private readonly ownerId = randomUUID();
  private readonly claimedRunId: string;
  private readonly serialize = new PQueue({ concurrency: 1 });
  private readonly pushedCommits = new Set<string>();
  private work = new Map<string, RunSnapshot['work']>();
  private readonly savedRefs = new Set<string>();
  /** Each log's size when it was last pushed. */
  private logSizes = new Map<string, number>();
  private lastVersion = '';

  constructor(
    private readonly stateRef: StateRef,
    private readonly jobEnvironment: JobEnvironment,
    private readonly checkout: string,
  ) {
    this.claimedRunId = jobEnvironment.planId || jobEnvironment.rootId;
  }

  isHeldIn(stateCommit: StateCommit | null): stateCommit is StateCommit {
    return (
      stateCommit?.manifest.state !== 'resting' && stateCommit?.manifest.claims[this.claimedRunId]?.by === this.ownerId
    );
  }

  /** Resolves to null, with nothing changed, where there is no such work or another job has it. */
  async acquire(): Promise<StateCommit | null> {
    const { round, planId } = this.jobEnvironment;
    const claim = { by: this.ownerId, attempt: round.attempt, isAtWork: true };
    let initialOwner: string | undefined;
    const stateCommit = await this.stateRef.update((current) => {
      if (current?.manifest.state !== 'going' || this.isHeldIn(current)) return null;
      const { manifest } = current as StateCommit;
      const isThisRound = manifest.round?.id === round.id;
      const competingClaim = manifest.claims[this.claimedRunId];
      // A new round replaces the claim of an earlier one, which is dead or will be locked out. It yields to a claim
      // made meanwhile.
      initialOwner ??= competingClaim?.by ?? '';
      if (
        (competingClaim?.by ?? '') !== initialOwner ||
        (isThisRound && competingClaim && competingClaim.attempt >= round.attempt)
      )
        return null;
      if (!planId)
        return {
          manifest: {
            ...manifest,
            round: { id: round.id, plans: [] },
            claims: { [this.claimedRunId]: claim },
            dispatchedAt: null,
          },
        };
      if (!isThisRound || !manifest.round?.plans.includes(planId)) return null;
      return { manifest: { ...manifest, claims: { ...manifest.claims, [planId]: claim } } };
    });
    if (!this.isHeldIn(stateCommit)) return null;
    for (const [id, { work, head }] of Object.entries(stateCommit.manifest.runs)) {
      this.work.set(id, work);
      for (const commit of [head, work?.commit]) if (commit) this.pushedCommits.add(commit);
    }
    return stateCommit;
  }

  /**
   * Pushes the state of the runs from `listOwnedRuns`, with the worktrees of `idleRuns`. `finalizeManifest` returns the
   * last changes to the manifest. Resolves to the latest state commit, which may show that the claim is lost.
   */
  save(
    listOwnedRuns: () => RunContext[],
    idleRuns: RunContext[],
    finalizeManifest?: ManifestFinalizer,
  ): Promise<StateCommit | null> {
    return this.serialize.add(async () => {
      const version = JSON.stringify([listOwnedRuns().map(({ run }) => run.updatedAt), this.completedRequestIds.size]);
      if (version === this.lastVersion && !idleRuns.length) return this.stateRef.fetch();
      const work = new Map(this.work);
      for (const ctx of idleRuns.filter(({ run }) => !this.refusals.has(run.id)))
        work.set(ctx.run.id, await packWork(ctx));
      const saved = idleRuns.length && !this.refusals.size ? await packBackupRefs(this.checkout, this.savedRefs) : {};
      const stateCommit = await this.push(listOwnedRuns(), work, saved, finalizeManifest).catch(
        async (error: unknown) => {
          const refused = idleRuns.filter(({ run }) => work.get(run.id)?.commit !== this.work.get(run.id)?.commit);
          if (getErrorCode(error) !== 'push-refused' || !refused.length) throw error;
          for (const ctx of refused)
            this.refusals.set(ctx.run.id, `${await saveAsPatch(ctx, work.get(ctx.run.id))} ${getErrorMessage(error)}`);
          return this.push(listOwnedRuns(), this.work, {}, finalizeManifest);
        },
      );
      this.lastVersion = version;
      return stateCommit;
    });
  }

  private async push(
    contexts: RunContext[],
    work: JobClaim['work'],
    saved: Manifest['saved'],
    finalizeManifest?: ManifestFinalizer,
  ): Promise<StateCommit | null> {
    const logs = new Map(this.logSizes);
    const isDue = (log: string, size: number): boolean => logs.get(log) !== size && Boolean(logs.set(log, size));
    const secretFilter = new SecretFilter(() => readCurrentPlanning(contexts));
    const { runs, commits, ...contents } = packRuns(contexts, work, isDue, secretFilter);
    const added = [...commits, ...Object.values(saved)].filter((commit) => !this.pushedCommits.has(commit));
    const completedRequestIds = new Set(this.completedRequestIds);
    const claim = { by: this.ownerId, attempt: this.jobEnvironment.round.attempt, isAtWork: !finalizeManifest };
    const stateCommit = await this.stateRef.update((current) => {
      if (!this.isHeldIn(current)) return null;
      const manifest: Manifest = {
        ...current.manifest,
        runs: { ...current.manifest.runs, ...runs },
        saved: { ...current.manifest.saved, ...saved },
        claims: { ...current.manifest.claims, [this.claimedRunId]: claim },
        orders: current.manifest.orders.filter(({ id }) => !completedRequestIds.has(id)),
      };
      return { ...contents, manifest: { ...manifest, ...finalizeManifest?.(manifest) }, commits: added };
    });
    [this.work, this.logSizes] = [work, logs];
    added.forEach((commit) => this.pushedCommits.add(commit));
    Object.keys(saved).forEach((ref) => this.savedRefs.add(ref));
    return stateCommit;
  }
}
