// Git operations that were begun in a worktree and not finished.
import { tryGit } from '../git/git';
import { resolveInGitDirectory } from '../git/git-directory';
import { resolveRevision } from '../git/repository';
import { tryLstat } from '../util/files';

/**
 * The file that each operation leaves in the worktree's git directory, and the git arguments that clear it without
 * touching the working tree. `ref` must exist too, and only git can tell: a ref need not be a file.
 */
const OPERATIONS = [
  { name: 'rebase', trace: 'rebase-merge', quit: ['rebase', '--quit'] },
  { name: 'am', trace: 'rebase-apply/applying', quit: ['am', '--quit'] },
  { name: 'rebase', trace: 'rebase-apply/rebasing', quit: ['rebase', '--quit'] },
  { name: 'merge', trace: 'MERGE_HEAD', quit: ['merge', '--quit'] },
  { name: 'cherry-pick', trace: 'MERGE_MSG', ref: 'CHERRY_PICK_HEAD', quit: ['cherry-pick', '--quit'] },
  { name: 'revert', trace: 'MERGE_MSG', ref: 'REVERT_HEAD', quit: ['revert', '--quit'] },
  { name: 'cherry-pick', trace: 'sequencer', quit: ['cherry-pick', '--quit'] },
  { name: 'bisect', trace: 'BISECT_LOG', quit: ['bisect', 'reset', 'HEAD'] },
];

async function listUnfinishedOperations(root: string): Promise<typeof OPERATIONS> {
  const operations: typeof OPERATIONS = [];
  for (const operation of OPERATIONS.filter(({ trace }) => tryLstat(resolveInGitDirectory(root, trace))))
    if (!operation.ref || (await resolveRevision(root, operation.ref))) operations.push(operation);
  return operations;
}

export async function findUnfinishedOperation(root: string): Promise<string | undefined> {
  return (await listUnfinishedOperations(root))[0]?.name;
}

export async function clearUnfinishedOperations(root: string): Promise<void> {
  for (const { name, quit } of await listUnfinishedOperations(root)) {
    // Without this ref, git ends a bisection with a checkout, which starts `git status` in each submodule.
    if (name === 'bisect' && (await tryGit(root, ['update-ref', '--no-deref', 'BISECT_HEAD', 'HEAD'])).exitCode)
      continue;
    await tryGit(root, quit);
  }
}
