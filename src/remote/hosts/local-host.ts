// The user's machine: it uploads runs to GitHub Actions, forwards requests to them, and restores them.
import { setTimeout as sleep } from 'node:timers/promises';
import type { ExecutionHost, RunWriter } from '../../run-context/context';
import type { Outcome } from '../../run-context/halt';
import { waitForNextPoll } from '../../runner/core/polling';
import type { Runner } from '../../runner/core/runner';
import { formatRunLabel } from '../../runs/model/queries';
import { findRootRun, isGroup } from '../../runs/model/tree';
import type { Reply, Request, RequestOf } from '../../runs/policy/requests';
import { getErrorCode, getErrorMessage, RalphError } from '../../util/errors';
import { isUrgent } from '../transfer/manifest';
import { requireActionsAllowed, shouldRunOnActions } from '../transfer/upload-run';
import { buildQueuedRequests } from './queued-requests';
import { RemoteSession } from './remote-session';

const POLL_MS = 20_000;
/** Timeout for fetching the remote state ref. After it, commands show the cached run state. */
const FETCH_TIMEOUT_MS = 60_000;

export class LocalHost implements ExecutionHost {
  readonly isPersistent = true;
  /** By root run id, for each run that this runner has uploaded, or that was remote when the runner started. */
  private readonly sessions = new Map<string, RemoteSession>();
  private readonly watchControllers = new Map<string, AbortController>();
  /** The runs that were last started for local execution. */
  private readonly localRunIds = new Set<string>();

  constructor(private readonly runner: Runner) {
    for (const { id } of runner.listRuns().filter(({ remoteSession: session }) => session)) this.getSession(id);
  }

  get watcherCount(): number {
    return this.watchControllers.size;
  }

  delegateRun(ctx: RunWriter, step: 'work' | 'landing'): Promise<Outcome> | null {
    const { id } = ctx.run;
    if (step === 'landing' || !shouldRunOnActions(ctx)) return (this.localRunIds.add(id), null);
    this.localRunIds.delete(id);
    ctx.record({ type: 'state', state: 'queued', reason: 'Waits for a machine on GitHub Actions.' });
    return this.getSession(id).upload();
  }

  saveState(): void {}

  isRemote(runId: string): boolean {
    return this.findOwningSession(runId)?.isRestoring === false;
  }

  /**
   * Answers `request` with `handleLocally`, unless its run is remote. A request that starts a remote run is answered
   * once the upload is complete.
   */
  async serveRequest(request: Request, handleLocally: () => Promise<Reply>): Promise<Reply> {
    const { runner } = this;
    if (request.type === 'wake') return this.pollAllSessions();
    const remoteReply =
      'run' in request && request.run && (await this.forwardRequest({ ...request, run: request.run }));
    if (remoteReply) return remoteReply;
    if (request.type === 'start' && request.on === 'actions') await requireRemoteStartAllowed(request);
    const reply = await handleLocally().catch(async (error: unknown) => {
      if (getErrorCode(error) !== 'away' || request.type !== 'start') throw error;
      // The run may have become idle since the last poll.
      await this.pollAllSessions();
      return handleLocally();
    });
    const [firstRunId] = reply.runs;
    const root = firstRunId && runner.recorder.store.findSummary(firstRunId) && runner.getRootId(firstRunId);
    if (!root || runner.getRun(root).options.on !== 'actions') return reply;
    while (runner.isExecuting(root) && !this.localRunIds.has(root)) await runner.waitForChange();
    return { ...reply, messages: [...reply.messages, ...this.getSession(root).pendingMessages.splice(0)] };
  }

  /** Keeps polling the runs in `runIds` that are remote. */
  syncWatchers(runIds: string[], onEnd: () => void): void {
    for (const id of runIds) {
      if (!this.runner.isExecuting(id)) this.localRunIds.delete(id);
      const session = this.sessions.get(id);
      if (!session?.isRemote) this.watchControllers.get(id)?.abort();
      if (!session?.isRemote || this.watchControllers.get(id)?.signal.aborted === false) continue;
      const controller = new AbortController();
      this.watchControllers.set(id, controller);
      this.watch(session, controller.signal).catch(() => {
        if (this.watchControllers.get(id) === controller) this.watchControllers.delete(id);
        onEnd();
      });
    }
  }

  stop(): void {
    this.watchControllers.forEach((controller) => controller.abort());
  }

  private getSession(rootId: string): RemoteSession {
    const session = this.sessions.get(rootId) ?? new RemoteSession(this.runner, this.runner.getContext(rootId));
    this.sessions.set(rootId, session);
    return session;
  }

  /** A plan that its phase has skipped still belongs to that phase's remote session. */
  private findOwningSession(runId: string): RemoteSession | undefined {
    const { store } = this.runner.recorder;
    const run = [...this.sessions.values()].some(({ isRemote }) => isRemote) && store.findSummary(runId);
    if (!run) return undefined;
    const root = findRootRun(run, (id) => store.findSummary(id));
    if (root.remoteSession) return this.getSession(root.id);
    const group = store.list().find((candidate) => isGroup(candidate) && candidate.skipped.includes(runId));
    return group && this.findOwningSession(group.id);
  }

  /** Resolves to null if this machine must answer or refuse `request`. */
  private async forwardRequest(request: Request & { run: string }): Promise<Reply | null> {
    const session = this.findOwningSession(request.run);
    if (!session) return null;
    const { type, run } = request;
    const recalls = type === 'home' || (run === session.rootId && (type === 'stop' || type === 'discard'));
    await (recalls ? session.cancelAndRestore({ ignoreUnreachable: type === 'discard' }) : session.poll());
    const queuedRequests =
      session.isRemote && this.runner.getRootId(run) === session.rootId
        ? buildQueuedRequests(this.runner, request)
        : [];
    if (!queuedRequests.length || !(await session.sendRequests(queuedRequests, { withCheckout: !isUrgent(request) })))
      return null;
    const delayText = isUrgent(request) ? 'within a minute' : 'in its next round';
    return { runs: [run], messages: [`Sent to GitHub Actions, where it takes effect ${delayText}.`] };
  }

  private async pollAllSessions(): Promise<Reply> {
    const pollController = new AbortController();
    const timeout = sleep(FETCH_TIMEOUT_MS, 'The remote is slow to answer.', pollController).catch(() => null);
    const pollForWarnings = async (session: RemoteSession): Promise<string[]> => {
      const warning = await Promise.race([session.poll().catch(getErrorMessage), timeout]);
      return warning
        ? [`Warning: ${formatRunLabel(this.runner.getRun(session.rootId))} is shown as it was last seen. ${warning}`]
        : [];
    };
    const messages = await Promise.all([...this.sessions.values()].map(pollForWarnings));
    pollController.abort();
    return { runs: [], messages: messages.flat() };
  }

  private async watch(session: RemoteSession, signal: AbortSignal): Promise<void> {
    for (;;) {
      await waitForNextPoll(POLL_MS, signal);
      await session.poll().catch(console.error);
    }
  }
}

/** Called before anything is created, so that a refusal leaves nothing to clean up. */
async function requireRemoteStartAllowed({ project, merge, pr, publish }: RequestOf<'start'>): Promise<void> {
  if (merge || pr) {
    const verb = merge ? 'merge' : 'pr';
    throw new RalphError(
      'usage',
      `--${verb} is done from here, not on GitHub Actions. Run \`${verb}\` once the run is back on this machine.`,
    );
  }
  await requireActionsAllowed(project, publish);
}
