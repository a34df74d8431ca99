// While a run is idle, the runner keeps running for GitHub: to poll its pull request, to receive a gate's answer on its
// issue, and to send pending comments.
import { connectTracker } from '../delivery/pull-request/github-client';
import { findAnswer } from '../github/gate-answers';
import { isKind, recordNotice, type RunContext, type RunWriter } from '../run-context/context';
import { waitForNextPoll } from '../runner/core/polling';
import type { Runner } from '../runner/core/runner';
import { handleGateAnswer } from '../runner/requests/answer-gate';
import type { PrpRun } from '../runs/model/model';
import { isFollowed } from '../runs/model/pull-request';
import { findOpenGate } from '../runs/model/questions';
import { getErrorCode, getErrorMessage } from '../util/errors';
import { findGateCommentKey, syncComments } from '../workflows/prp/comments';
import { pollIdlePullRequest } from './poll-pull-request';

/**
 * A reply is most likely soon after the gate opens. Polling unchanged comments does not count against GitHub's rate
 * limit.
 */
const POLL = { eagerMs: 3000, eagerForMs: 10 * 60_000, laterMs: 30_000 };
const PULL_REQUEST_POLL_MS = 30_000;
const COMMENT_SYNC_TIMEOUT_MS = 6 * 60 * 60_000;

export class Listeners {
  private readonly active = new Map<string, AbortController>();

  constructor(
    private readonly runner: Runner,
    private readonly onEnd: () => void,
  ) {}

  get activeCount(): number {
    return this.active.size;
  }

  /** Restarts the listener of a run whose state has changed. It ends by itself if there is nothing to wait for. */
  watchRun(runId: string): void {
    const ctx = this.runner.getContext(runId);
    const run = this.runner.recorder.store.findSummary(runId);
    if (!run?.issue && !run?.pullRequest) return;
    this.active.get(runId)?.abort();
    const controller = new AbortController();
    this.active.set(runId, controller);
    const { signal } = controller;
    void Promise.all([
      run.issue && isKind(ctx, 'prp') && this.watchIssue(ctx, signal),
      this.watchPullRequest(ctx, signal),
    ])
      .catch((error: unknown) => controller.signal.aborted || console.error(error))
      .finally(() => {
        if (this.active.get(runId) === controller) this.active.delete(runId);
        this.onEnd();
      });
  }

  stop(): void {
    this.active.forEach((controller) => controller.abort());
  }

  /** Waits before the first poll: either the run's workflow has just polled, or nothing is urgent. */
  private async watchPullRequest(ctx: RunContext, signal: AbortSignal): Promise<void> {
    const { id } = ctx.run;
    const shouldPoll = (): boolean => {
      const run = this.runner.recorder.store.findSummary(id);
      return run !== null && isFollowed(run) && !this.runner.isExecuting(id);
    };
    while (shouldPoll()) {
      await waitForNextPoll(PULL_REQUEST_POLL_MS, signal);
      if (shouldPoll()) await pollIdlePullRequest(this.runner, ctx);
    }
  }

  private async watchIssue(ctx: RunContext<PrpRun>, signal: AbortSignal): Promise<void> {
    const { id } = ctx.run;
    const isIdle = (): boolean =>
      !this.runner.isExecuting(id) &&
      this.runner.recorder.store.findSummary(id) !== null &&
      !['stopped', 'discarded'].includes(ctx.run.state);
    for (const since = Date.now(); isIdle();) {
      const sent = await syncComments(ctx);
      signal.throwIfAborted();
      const elapsedMs = Date.now() - since;
      if (findGateCommentKey(ctx.run)) await this.pollGateAnswer(ctx);
      else if (sent || elapsedMs > COMMENT_SYNC_TIMEOUT_MS) return;
      await waitForNextPoll(elapsedMs < POLL.eagerForMs ? POLL.eagerMs : POLL.laterMs, signal);
    }
  }

  private async pollGateAnswer(ctx: RunWriter<PrpRun>): Promise<void> {
    const { id, issue, comments } = ctx.run;
    const gate = findOpenGate(ctx.run);
    const gateComment = comments[findGateCommentKey(ctx.run) ?? ''];
    const { tracker } = await connectTracker(ctx.run);
    if (!issue || !gate || !gateComment || !tracker) return;
    try {
      const gateAnswer = await findAnswer(tracker, issue.number, gateComment.id, (author) =>
        recordNotice(
          ctx,
          `An answer by ${author || 'a deleted account'} is ignored: GitHub does not confirm that they have write access.`,
        ),
      );
      if (gateAnswer)
        await handleGateAnswer(this.runner, id, {
          approved: gateAnswer.approve,
          note: gateAnswer.note,
          by: gateAnswer.author,
          revision: gate.revision,
        });
    } catch (error) {
      if (!['tracker-unavailable', 'no-gate'].includes(getErrorCode(error) ?? ''))
        recordNotice(ctx, `An answer on the issue was not accepted: ${getErrorMessage(error)}`);
    }
  }
}
