// Opening a pull request.
import { saveCommitRef } from '../../git/objects';
import { recordNotice, type RunContext } from '../../run-context/context';
import { findOpenRound } from '../../runs/model/pull-request';
import { getErrorCode, getErrorMessage, RalphError } from '../../util/errors';
import { toSingleLine } from '../../util/format';
import { buildBodySections, formatPullRequestTitle, hasOpenItems } from './body';
import { mergeFromCommit, requireNoEdits, syncBranch } from './branch';
import { connectGitHub, retryOnOutage } from './connection';
import { commitProgressFiles, refreshProgressFiles } from './progress-commits';
import { fillTemplate, readPullRequestTemplate } from './template';
import { findLocalTip, hasDroppedCommits, hasUnpushedCommits, isUnpublished } from './unpublished';

/** Until its first push, the run's branch can still be rebased to remove the commits that the user has dropped. */
async function removeDroppedCommits(ctx: RunContext, remote: string): Promise<void> {
  const { id, origin, worktree, branch, head, pushed, pendingMerge } = ctx.run;
  const tip = await findLocalTip(ctx.run);
  if (pushed || !tip || !(await hasDroppedCommits(ctx.run))) return;
  const rewritten = `${origin.branch} was rewritten, so ${branch}`;
  if (!pendingMerge && (await isUnpublished(ctx.run, [tip])))
    throw new RalphError(
      'blocked',
      `${rewritten} must be rebased on it, and would then hold commits that ${remote} lacks. Push ${origin.branch} first, or merge the run here.`,
    );
  const ref = await saveCommitRef(worktree, id, 'replaced', head);
  await mergeFromCommit(ctx, origin.branch, tip, { strategy: 'rebase' });
  recordNotice(ctx, `${rewritten} is rebased on it. What it was is kept as ${ref}.`, true);
}

async function pushAndOpen(ctx: RunContext, describe: () => Promise<string>, draft: boolean): Promise<void> {
  const { origin, branch } = ctx.run;
  const { tracker, remote } = await connectGitHub(ctx.run);
  await removeDroppedCommits(ctx, remote);
  await requireNoEdits(ctx);
  await (ctx.run.pushed ? refreshProgressFiles : commitProgressFiles)(ctx);
  if (await hasUnpushedCommits(ctx.run, remote))
    recordNotice(ctx, `${origin.branch} had commits that ${remote} lacks. The pull request includes them.`, true);
  await syncBranch(ctx, remote);
  const pullRequestFields = {
    head: branch,
    base: origin.branch,
    title: toSingleLine(formatPullRequestTitle(ctx), 250),
    body: await describe(),
    draft,
  };
  const opened = await retryOnOutage(ctx, () => tracker.openPullRequest(pullRequestFields));
  ctx.record({ type: 'pull-request', pullRequest: opened });
}

/** For a PRP run, ahead of its self-review. Resolves to false where there is nowhere to publish: the run then ends on a finished branch. */
export async function publishPrpRun(ctx: RunContext, describe: () => Promise<string>): Promise<boolean> {
  const { run } = ctx;
  try {
    if (!run.pullRequest) await pushAndOpen(ctx, describe, ctx.config.prp.gates.pr);
    else if (run.pushed !== run.head && !run.pendingMerge && !findOpenRound(run))
      await syncBranch(ctx, (await connectGitHub(run)).remote);
    return true;
  } catch (error) {
    // Free text asked for no tracker, so one that refuses is the same as none.
    const toleratedCodes = ['no-tracker', ...(run.issue ? [] : ['tracker-refused', 'push'])];
    if (run.pullRequest || !toleratedCodes.includes(getErrorCode(error) ?? '')) throw error;
    recordNotice(ctx, `No pull request: ${getErrorMessage(error)} Use Merge to merge the branch locally instead.`);
    return false;
  }
}

/** Resolves to null, or to the reason why it could not be opened. The run then stays finished. */
export async function openPullRequest(ctx: RunContext): Promise<string | null> {
  const describe = async (): Promise<string> =>
    fillTemplate(await readPullRequestTemplate(ctx.run), await buildBodySections(ctx));
  try {
    await pushAndOpen(ctx, describe, hasOpenItems(ctx));
    return null;
  } catch (error) {
    if (!['no-tracker', 'tracker-refused', 'push', 'red', 'blocked'].includes(getErrorCode(error) ?? '')) throw error;
    ctx.record({ type: 'pr-wanted', wanted: false });
    return `No pull request. ${getErrorMessage(error)}`;
  }
}
