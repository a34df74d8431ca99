// The history that a validated merge gets on the user's branch. Its files are the same under every strategy.
import { runGit } from '../../git/git';
import { createBranchCommit, listChangedFiles, listCommits, resolveTree } from '../../git/objects';
import { isAncestor } from '../../git/repository';
import { renderCommitMessage } from '../../jobs/commit';
import { formatCommitSubject } from '../../jobs/commit-subject';
import type { RunReader, RunWriter } from '../../run-context/context';
import { getWorkspace } from '../../run-context/locations';
import type { PendingMerge } from '../../runs/model/events';
import { formatRunLabel } from '../../runs/model/queries';
import { applyChanges } from '../history/changes';
import { type Destination, stripOverlay } from './candidate';
import { runMergeHooks } from './merge-hooks';

function listSourceCommits({ run }: RunReader, { source, onto, fork }: PendingMerge): Promise<string[]> {
  return listCommits(run.worktree, ['--reverse', '--topo-order', '--no-merges', source, '--not', onto, fork ?? onto]);
}

/** Builds the message of one commit that replaces several. */
async function buildSummaryMessage(ctx: RunWriter, pendingMerge: PendingMerge, commits: string[]): Promise<string> {
  const { run } = ctx;
  const input = commits.join('\n');
  const subjects =
    input && (await runGit(run.worktree, ['log', '--no-walk=unsorted', '--stdin', '--format=- %s'], { input }));
  const files = (await listChangedFiles(run.worktree, pendingMerge.onto, pendingMerge.commit)).map(({ path }) => path);
  return renderCommitMessage(ctx, formatCommitSubject(formatCommitScope(ctx), run.title, files), subjects).trim();
}

const formatCommitScope = ({ run }: RunReader): string => formatRunLabel(run).replace(' ', '-');

/** Replays the run's commits on the target, each with its author and message, as far as the first that conflicts. */
async function replayCommits(
  ctx: RunWriter,
  pendingMerge: PendingMerge,
): Promise<{ tip: string; remaining: string[] }> {
  const workspace = getWorkspace(ctx);
  const { root, subfolder } = workspace;
  const commits = await listSourceCommits(ctx, pendingMerge);
  let tip = pendingMerge.onto;
  for (const [index, commit] of commits.entries()) {
    const picked = await applyChanges(root, subfolder, tip, [{ from: `${commit}^`, to: commit }]);
    const { tree, conflicts } = await stripOverlay(workspace, tip, picked);
    if (conflicts.length) return { tip, remaining: commits.slice(index) };
    if (tree === (await resolveTree(root, tip))) continue;
    const commitFields = await runGit(root, [
      'log',
      '-1',
      '--no-show-signature',
      '--format=%P%x00%T%x00%an%x00%ae%x00%aI%x00%B',
      commit,
    ]);
    const [parent, originalTree, GIT_AUTHOR_NAME = '', GIT_AUTHOR_EMAIL = '', GIT_AUTHOR_DATE = '', message = ''] =
      commitFields.split('\0');
    const author = { GIT_AUTHOR_NAME, GIT_AUTHOR_EMAIL, GIT_AUTHOR_DATE };
    tip =
      parent === tip && originalTree === tree
        ? commit
        : await createBranchCommit(root, tree, [tip], message.trimEnd(), author);
  }
  return { tip, remaining: [] };
}

/**
 * A final commit contains what the replay cannot produce: commits that conflict, their repair, and the progress updates
 * in the roadmap.
 */
async function rebaseOntoTarget(ctx: RunWriter, pendingMerge: PendingMerge, tree: string): Promise<string> {
  const { worktree } = ctx.run;
  await runMergeHooks(ctx, pendingMerge, []);
  const { tip, remaining } = await replayCommits(ctx, pendingMerge);
  if (tree === (await resolveTree(worktree, tip))) return tip;
  const message =
    remaining.length || tip === pendingMerge.onto
      ? await buildSummaryMessage(ctx, pendingMerge, remaining)
      : renderCommitMessage(
          ctx,
          `chore(${formatCommitScope(ctx)}): complete the merge into ${pendingMerge.target}`,
        ).trim();
  return createBranchCommit(worktree, tree, [tip], message);
}

async function canFastForward(worktree: string, { onto, source, commit }: PendingMerge): Promise<boolean> {
  return (
    onto !== source &&
    (await isAncestor(worktree, onto, source)) &&
    (await resolveTree(worktree, commit)) === (await resolveTree(worktree, source))
  );
}

/** The commit that the target is to move to. The merge must be checked out. */
export async function createFinalCommit(
  ctx: RunWriter,
  pendingMerge: PendingMerge,
  { strategy, message, mayFastForward }: Destination,
): Promise<string> {
  const { worktree, branch } = ctx.run;
  const { onto, source, fork, commit } = pendingMerge;
  if (!strategy) return mayFastForward && (await canFastForward(worktree, pendingMerge)) ? source : commit;
  const tree = await resolveTree(worktree, commit);
  if (strategy === 'rebase') return rebaseOntoTarget(ctx, pendingMerge, tree);
  if (strategy === 'squash') {
    const summary = await buildSummaryMessage(ctx, pendingMerge, await listSourceCommits(ctx, pendingMerge));
    const lowered = summary.replace(/^.*/, (subject) => subject.toLowerCase());
    return createBranchCommit(worktree, tree, [onto], await runMergeHooks(ctx, pendingMerge, [summary, lowered]));
  }
  // A hook that requires conventional subjects accepts either git's default wording or the format of the runner's other
  // commits.
  const conventional = renderCommitMessage(ctx, `chore(${formatCommitScope(ctx)}): merge ${branch}`).trim();
  const accepted = await runMergeHooks(ctx, pendingMerge, [message, `Merge branch '${branch}'`, conventional]);
  if (accepted === message && !fork) return commit;
  // The run's branch contains commits that the user has dropped, so copies of the run's own commits are merged.
  const theirs = fork ? (await replayCommits(ctx, pendingMerge)).tip : source;
  return createBranchCommit(worktree, tree, [...new Set([onto, theirs])], accepted);
}
