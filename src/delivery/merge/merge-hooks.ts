// The hooks that `git merge` would run before it commits. They see the merge staged in a temporary git directory, so a
// crash leaves no checkout in that state.
import fs from 'node:fs';
import path from 'node:path';
import { runGit } from '../../git/git';
import { findGitDirectory } from '../../git/git-directory';
import { runGitWithHooks } from '../../git/hooks';
import { buildWorktreeHookOptions } from '../../jobs/commit';
import type { RunReader, RunWriter } from '../../run-context/context';
import { getRunCommonDir, getWorkspace } from '../../run-context/locations';
import type { PendingMerge } from '../../runs/model/events';
import { RalphError } from '../../util/errors';
import { readText } from '../../util/files';
import { copyGitCryptKeys } from '../../worktrees/add-remove';
import { retryWithoutGeneratedFiles } from '../../worktrees/file-backup';

const WORKTREE_STATE_FILE = /^(index$|sharedindex\.|config\.worktree$)/;

/** Creates a git directory in which the target is checked out, with the worktree's files staged on it. */
async function stageMerge(ctx: RunReader, gitDir: string, { target, source }: PendingMerge): Promise<void> {
  fs.rmSync(gitDir, { recursive: true, force: true });
  // Git writes HEAD in this directory if the repository stores its refs in reftables.
  fs.mkdirSync(path.join(gitDir, 'reftable'), { recursive: true });
  // A git directory needs a HEAD file, whatever the ref format.
  const files = { HEAD: 'ref: refs/heads/unborn', MERGE_HEAD: source, commondir: getRunCommonDir(ctx) };
  for (const [name, text] of Object.entries(files)) fs.writeFileSync(path.join(gitDir, name), `${text}\n`);
  const worktreeGitDir = findGitDirectory(ctx.run.worktree) ?? '';
  for (const name of fs.readdirSync(worktreeGitDir).filter((fileName) => WORKTREE_STATE_FILE.test(fileName)))
    fs.copyFileSync(path.join(worktreeGitDir, name), path.join(gitDir, name));
  copyGitCryptKeys(getRunCommonDir(ctx), gitDir);
  const env = { GIT_DIR: gitDir, GIT_WORK_TREE: ctx.run.worktree };
  await runGit(ctx.run.worktree, ['symbolic-ref', 'HEAD', `refs/heads/${target}`], { env });
}

/**
 * The merge must be checked out. Resolves to the first of `messages` that the hooks accept, as they edited it. If
 * `messages` is empty, the hooks check only the files.
 */
export async function runMergeHooks(ctx: RunWriter, pendingMerge: PendingMerge, messages: string[]): Promise<string> {
  const workspace = getWorkspace(ctx);
  const { root, storage } = workspace;
  const gitDir = path.join(storage, 'merging');
  const file = path.join(gitDir, 'MERGE_MSG');
  const defaultOptions = buildWorktreeHookOptions(ctx);
  const options = {
    ...defaultOptions,
    base: pendingMerge.onto,
    env: { ...defaultOptions.env, GIT_DIR: gitDir, GIT_WORK_TREE: root, GIT_EDITOR: ':' },
  };
  const runHook = async (hook: string, ...args: string[]): Promise<string> => {
    const errorOutput = await runGitWithHooks(root, ['hook', 'run', '--ignore-missing', hook, '--', ...args], options);
    return errorOutput ? `Your ${hook} hook refuses the merge into ${pendingMerge.target}:\n${errorOutput}` : '';
  };
  try {
    await stageMerge(ctx, gitDir, pendingMerge);
    let refusal = await retryWithoutGeneratedFiles(workspace, () => runHook('pre-merge-commit'), String);
    for (const message of refusal ? [] : messages) {
      fs.writeFileSync(file, `${message}\n`);
      refusal = (await runHook('prepare-commit-msg', file, 'merge')) || (await runHook('commit-msg', file));
      if (refusal) continue;
      const editedMessage = readText(file)?.trim();
      return editedMessage && editedMessage !== message.trim() ? editedMessage : message;
    }
    if (refusal) throw new RalphError('blocked', refusal);
    return '';
  } finally {
    fs.rmSync(gitDir, { recursive: true, force: true });
  }
}
