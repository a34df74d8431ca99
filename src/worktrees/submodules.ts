// Checks out a worktree's submodules outside the sandbox, which denies remotes, credentials and git's config. Nothing
// that an agent can write selects a URL or a program: URLs come from the user's checkout, and no hook runs.
import path from 'node:path';
import { runGit, splitNulSeparated, tryGit } from '../git/git';
import { type GitProcessOptions, NO_HOOKS, runGitWithTimeout } from '../git/hooks';
import { getErrorCode, RalphError } from '../util/errors';
import { toRealPath, tryLstat } from '../util/files';

/** The settings that git writes in a submodule's repository. Any other may name a program. */
const DEFAULT_SETTING =
  /^(core\.(repositoryformatversion|filemode|bare|logallrefupdates|worktree|ignorecase|precomposeunicode|symlinks)|extensions\.(objectformat|refstorage)|lfs\.repositoryformatversion|remote\.origin\.(url|fetch)|branch\..+\.(remote|merge)|submodule\..+\.(url|active))$/;

const GITLINK_ENTRY = /^160000 (\w+) 0\t(.+)$/s;

const isPopulated = (directory: string): boolean => tryLstat(path.join(directory, '.git')) !== null;

/** Resolves to the name that `root`'s .gitmodules gives `gitPath`, or to null unless there is exactly one. */
async function findSubmoduleName(root: string, gitPath: string): Promise<string | null> {
  const { stdout } = await tryGit(root, ['config', '-z', '--file', '.gitmodules', '--get-regexp', '\\.path$']);
  const suffix = `.path\n${gitPath}`;
  const entries = splitNulSeparated(stdout.toString()).filter((entry) => entry.endsWith(suffix));
  return entries.length === 1 ? entries[0]!.slice('submodule.'.length, -suffix.length) : null;
}

/** `core.worktree` counts as a default setting only if it is `directory`. */
async function hasDefaultSettings(directory: string): Promise<boolean> {
  if (toRealPath(await runGit(directory, ['rev-parse', '--show-toplevel'])) !== toRealPath(directory)) return false;
  const keys = splitNulSeparated(await runGit(directory, ['config', '-z', '--local', '--name-only', '--list']));
  return keys.every((key) => DEFAULT_SETTING.test(key));
}

/** Whether the repository of the submodule in `directory` is `gitDir`, and has only default settings. */
async function isUnmodifiedRepository(directory: string, gitDir: string): Promise<boolean> {
  if (toRealPath(await runGit(directory, ['rev-parse', '--absolute-git-dir'])) !== toRealPath(gitDir)) return false;
  return hasDefaultSettings(directory);
}

/** Resolves to false if the submodule at `gitPath` is not the user's, if its repository was modified, or if git fails. */
async function checkOutSubmodule(
  checkout: string,
  worktree: string,
  gitPath: string,
  options: GitProcessOptions,
): Promise<boolean> {
  const [directory, userClone] = [path.join(worktree, gitPath), path.join(checkout, gitPath)];
  const name = await findSubmoduleName(checkout, gitPath);
  if (!name || name !== (await findSubmoduleName(worktree, gitPath))) return false;
  const gitDir = path.resolve(worktree, await runGit(worktree, ['rev-parse', '--git-path', `modules/${name}`]));
  const isNew = !isPopulated(directory);
  if (isNew ? tryLstat(gitDir) : !(await isUnmodifiedRepository(directory, gitDir))) return false;

  const pathspec = `:(literal)${gitPath}`;
  await runGit(checkout, ['submodule', 'init', '--', pathspec]);
  if ((await tryGit(checkout, ['config', `submodule.${name}.update`])).stdout.toString().trim() === 'none') return true;
  const url = await runGit(checkout, ['config', `submodule.${name}.url`]);
  const buildUpdateArgs = (source: string, ...flags: string[]): string[] => [
    ...[...NO_HOOKS, '-c', `submodule.${name}.url=${source}`, '-c', `submodule.${name}.active=true`],
    ...['submodule', 'update', '--checkout', ...flags, '--', pathspec],
  ];
  const tryUpdate = async (args: string[]): Promise<boolean> => {
    const { ending, exitCode } = await runGitWithTimeout(worktree, args, options);
    if (ending !== 'timeout') return exitCode === 0;
    const remediation = 'Check that its remote answers, or update it in your checkout, then try again.';
    throw new RalphError(
      'setup',
      `Cloning the submodule ${gitPath} timed out, at loop.checkTimeoutMinutes. ${remediation}`,
    );
  };
  const hasUserClone = isPopulated(userClone);
  // If the user's clone lacks the commit, the update below fetches it from `url`.
  if (isNew && hasUserClone) await tryUpdate(['-c', 'protocol.file.allow=always', ...buildUpdateArgs(userClone)]);
  if (isPopulated(directory)) await runGit(directory, ['config', 'remote.origin.url', url]);
  // No agent has written to a new clone, so its own .gitmodules can be trusted.
  return tryUpdate(buildUpdateArgs(url, ...(isNew && !hasUserClone ? ['--init', '--recursive'] : [])));
}

async function updateSubmodule(
  checkout: string,
  worktree: string,
  gitPath: string,
  commit: string,
  options: GitProcessOptions,
): Promise<boolean> {
  const directory = path.join(worktree, gitPath);
  if (tryLstat(directory) && toRealPath(directory) !== path.join(toRealPath(worktree), gitPath)) return false;
  const isCurrent = isPopulated(directory) && commit === (await runGit(directory, ['rev-parse', 'HEAD']));
  if (!isCurrent && !(await checkOutSubmodule(checkout, worktree, gitPath, options))) return false;
  if (!tryLstat(path.join(directory, '.gitmodules'))) return true;
  return (await hasDefaultSettings(directory)) && tryUpdateSubmodules(path.join(checkout, gitPath), directory, options);
}

/**
 * Checks out the submodules of `worktree` recursively, from the clones in `checkout` where it has them. Resolves to
 * false if one is left, in which case the caller runs git's own update in the sandbox. Throws `setup` if a clone
 * or a fetch exceeds `options.timeoutMs`.
 */
export async function tryUpdateSubmodules(
  checkout: string,
  worktree: string,
  options: GitProcessOptions,
): Promise<boolean> {
  try {
    const entries = splitNulSeparated(await runGit(worktree, ['ls-files', '-z', '--stage']));
    let isComplete = true;
    for (const entry of entries) {
      const [, commit, gitPath] = GITLINK_ENTRY.exec(entry) ?? [];
      if (commit && gitPath && !(await updateSubmodule(checkout, worktree, gitPath, commit, options)))
        isComplete = false;
    }
    return isComplete;
  } catch (error) {
    if (getErrorCode(error) !== 'git' && getErrorCode(error) !== 'folder-gone') throw error;
    return false;
  }
}
