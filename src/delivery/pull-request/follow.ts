// Delivery to a pull request. Like every workflow it starts from the journal, so it also serves to follow an open one.
import type { PullState } from '../../github/schemas';
import { openGate, type RunContext, type RunWriter } from '../../run-context/context';
import { checkOutRunBranch } from '../../run-context/group';
import type { Outcome } from '../../run-context/halt';
import { findOpenRound } from '../../runs/model/pull-request';
import { listGateAnswers } from '../../runs/model/questions';
import { isGroup } from '../../runs/model/tree';
import { ensureSetUp } from '../../verification/setup-commands';
import { buildBodySections, hasOpenItems } from './body';
import { syncBranch } from './branch';
import { connectGitHub, type GitHubConnection, retryOnOutage } from './connection';
import { handlePullRequestEnd } from './ending';
import { buildPullRequestGate } from './gate';
import { openPullRequest } from './open';
import { pollPullRequest } from './poll';
import { refreshProgressFiles } from './progress-commits';
import { beginRound, endRound, executeRound } from './rounds';
import { updateBodySections } from './template';

/** Runs repair rounds until no more work is due. Resolves to an outcome if the pull request is merged or closed. */
async function processPullRequest(
  ctx: RunContext,
  connection: GitHubConnection,
  number: number,
): Promise<Outcome | void> {
  const { tracker, remote } = connection;
  const fetchState = (): Promise<PullState> => retryOnOutage(ctx, () => tracker.pulls.getState(number));
  for (let pull = await fetchState(); pull.state === 'open';) {
    const round = findOpenRound(ctx.run);
    if (round) {
      await executeRound(ctx, round);
      // A repair takes long, and a push would bring a merged branch back.
      pull = await fetchState();
      if (pull.state !== 'open') break;
    }
    await syncBranch(ctx, remote);
    if (round && findOpenRound(ctx.run)) await endRound(ctx, tracker, number, round);
    const latestState = (pull = await fetchState());
    if (latestState.state !== 'open') break;
    const dueWork = await retryOnOutage(ctx, () => pollPullRequest(ctx, tracker, number, latestState));
    ctx.throwIfInterrupted();
    if (!dueWork || !(await beginRound(ctx, connection, dueWork))) return;
  }
  return handlePullRequestEnd(ctx, number, await fetchState());
}

/** Whether the pull request may stop being a draft. Under `prp.gates.pr` the user must approve the current revision. */
async function isReadyForReview(ctx: RunWriter): Promise<boolean> {
  const { run, config } = ctx;
  if (run.kind !== 'prp') return !hasOpenItems(ctx);
  const gate = await buildPullRequestGate(ctx);
  const answer = listGateAnswers(run, 'pr').at(-1);
  // Once it is ready, its reviewers see each repair.
  const isApprovalValid = answer?.question.revision === gate.revision || run.pullRequest?.draft === false;
  const approved = Boolean(answer?.approved && isApprovalValid);
  if (!approved && config.prp.gates.pr) openGate(ctx, gate);
  return approved || run.wantsPullRequest;
}

/** Assesses the success criteria again if the code has changed, and resolves to whether it did. */
export type CriteriaReassessor = (ctx: RunContext) => Promise<boolean>;

/** Resolves to undefined if the run ends like any other finished run. */
export async function deliverPullRequest(
  ctx: RunContext,
  reassessCriteria: CriteriaReassessor,
): Promise<Outcome | void> {
  const { pendingMerge } = ctx.run;
  if (!pendingMerge && isGroup(ctx.run)) await checkOutRunBranch(ctx).then(() => ensureSetUp(ctx));
  const refusal = ctx.run.pullRequest ? null : await openPullRequest(ctx);
  if (!ctx.run.pullRequest) return { state: 'done', reason: refusal ?? '', code: 'blocked' };

  const { pullRequest } = ctx.run;
  const { number, draft } = pullRequest;
  const connection = await connectGitHub(ctx.run);
  // An assessment may raise review items, which the progress files list, and the pull request may change meanwhile.
  do {
    await refreshProgressFiles(ctx);
    const endOutcome = await processPullRequest(ctx, connection, number);
    if (endOutcome) return endOutcome;
  } while (await reassessCriteria(ctx));
  if (ctx.run.kind !== 'prp') {
    const sections = await buildBodySections(ctx);
    await retryOnOutage(ctx, () =>
      connection.tracker.pulls.editBody(number, (body) => updateBodySections(body, sections)),
    );
  }
  if (!(await isReadyForReview(ctx)) || !draft) return;
  await retryOnOutage(ctx, () => connection.tracker.markReady(number));
  ctx.record({ type: 'pull-request', pullRequest: { ...pullRequest, draft: false } });
}
