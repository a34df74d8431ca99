// Maps a branch's commits to their replacements after an amend, rebase or reset.
import { runGit } from './git';
import { listChangedFiles } from './objects';

interface Commit {
  hash: string;
  authored: string;
  subject: string;
}

async function readCommits(cwd: string, range: string): Promise<Commit[]> {
  const log = await runGit(cwd, ['rev-list', '--reverse', '--no-commit-header', '--format=%H %at %s', range]);
  return [...log.matchAll(/^(\w+) (\d+) (.*)$/gm)].map(([, hash = '', authored = '', subject = '']) => ({
    hash,
    authored,
    subject,
  }));
}

/** Whether any relevant file that `commit` changed still differs, at `tip`, from its version in the commit's parent. */
async function hasSurvivingChanges(
  cwd: string,
  commit: string,
  tip: string,
  isRelevant: (gitPath: string) => boolean,
): Promise<boolean> {
  const [commitChanges, changesAtTip] = await Promise.all([
    listChangedFiles(cwd, `${commit}^`, commit),
    listChangedFiles(cwd, `${commit}^`, tip),
  ]);
  const files = commitChanges.map(({ path }) => path).filter(isRelevant);
  return !files.length || changesAtTip.some(({ path }) => files.includes(path));
}

/**
 * Maps each of `commits` that is reachable from `before` but not from `tip` to the commit that now contains its
 * changes, or null.
 */
export async function findSuccessors(
  cwd: string,
  commits: string[],
  { before, tip }: { before: string; tip: string },
  isRelevant: (gitPath: string) => boolean,
): Promise<Record<string, string | null>> {
  const [removedCommits, addedCommits] = await Promise.all([
    readCommits(cwd, `${tip}..${before}`),
    readCommits(cwd, `${before}..${tip}`),
  ]);
  const reworded = addedCommits.filter(({ subject }) => !removedCommits.some((removed) => removed.subject === subject));
  const successors: Record<string, string | null> = {};
  for (const { hash, authored, subject } of removedCommits.filter((removed) => commits.includes(removed.hash))) {
    successors[hash] = addedCommits.find((commit) => commit.subject === subject)?.hash ?? null;
    // An amend preserves the author date. After a squash, only the changed files identify the commit.
    for (const candidate of [...reworded.filter((commit) => commit.authored === authored), ...addedCommits.slice(-1)]) {
      if (!successors[hash] && (await hasSurvivingChanges(cwd, hash, candidate.hash, isRelevant)))
        successors[hash] = candidate.hash;
    }
  }
  return successors;
}
