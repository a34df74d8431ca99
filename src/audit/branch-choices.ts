// Decides, for each other branch, whether it or the checked-out branch is the one to audit.
import { runGit, tryGit } from '../git/git';
import { resolveRevision } from '../git/repository';

export interface Branch {
  name: string;
  ref: string;
}

/** `head` is audited from its merge base with `base`. `other` is the one of them that is not checked out. */
type BranchChoice = Record<'other' | 'base' | 'head', Branch>;

const toBranch = (ref: string): Branch => ({ name: ref.replace(/^refs\/\w+\//, ''), ref });
const isTrunk = ({ ref }: Branch): boolean => /^refs\/(heads|remotes\/[^/]+)\/(main|master|trunk|develop)$/.test(ref);

/** A detached checkout is the branch `HEAD`. */
export async function readCheckedOutBranch(checkout: string): Promise<Branch> {
  const { stdout } = await tryGit(checkout, ['symbolic-ref', '--quiet', 'HEAD']);
  return toBranch(stdout.toString().trim() || 'HEAD');
}

async function listRefs(checkout: string, ...filters: string[]): Promise<string[]> {
  const format = '--format=%(if)%(symref)%(then)%(else)%(refname)%(end)';
  const args = ['for-each-ref', format, '--sort=-committerdate', ...filters, 'refs/heads', 'refs/remotes'];
  return (await runGit(checkout, args)).split('\n').filter(Boolean);
}

/** Lists the branches with commits to audit on either side: common trunk names first, then the newest. */
export async function listBranchChoices(checkout: string): Promise<BranchChoice[]> {
  if (!(await resolveRevision(checkout, 'HEAD'))) return [];
  const current = await readCheckedOutBranch(checkout);
  const behindRefs = new Set(await listRefs(checkout, '--no-contains=HEAD'));
  const aheadRefs = new Set(await listRefs(checkout, '--no-merged=HEAD'));
  return (await listRefs(checkout))
    .map(toBranch)
    .sort((left, right) => Number(isTrunk(right)) - Number(isTrunk(left)))
    .flatMap((other): BranchChoice | [] => {
      const isTopicOfCurrent = isTrunk(current) && !isTrunk(other);
      if (behindRefs.has(other.ref) && !isTopicOfCurrent) return { other, base: other, head: current };
      return aheadRefs.has(other.ref) ? { other, base: current, head: other } : [];
    });
}
