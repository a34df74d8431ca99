// Detects an agent's edits of the files that define the user's git hooks.
import path from 'node:path';
import type { Finding } from '../audit/change/types';
import { findHookDirectory } from '../git/hook-directory';
import { isNamed, toRepositoryPath, type Workspace } from '../worktrees/workspace';
import { createOutOfBoundsFinding } from './findings';

const HOOK_NAME =
  /^(pre-(commit|merge-commit|push|rebase)|(prepare-)?commit-msg|post-(commit|checkout|merge|rewrite)|reference-transaction)(\.(ba)?sh)?$/;
const HOOK_MANAGER_FILE =
  /(^|\/)\.(husky|githooks|lefthook)\/|(^|\/)(\.pre-commit-config\.ya?ml|prek\.toml|\.overcommit\.yml|\.?lefthook(-local)?\.(ya?ml|toml|jsonc?)|(\.huskyrc|\.lintstagedrc|lint-staged\.config|\.?simple-git-hooks)(\.\w+)?)$/;

/** Holds each of `files` that is a hook or a hook manager's config, unless `listedFiles` covers it. */
export async function detectHookEdits(
  workspace: Workspace,
  files: string[],
  listedFiles: string[],
): Promise<Finding[]> {
  const unlistedFiles = files.filter((file) => !isNamed(listedFiles, file));
  const directory = unlistedFiles.length ? (await findHookDirectory(workspace.root))?.directory : undefined;
  // A directory such as `scripts` has other files than hooks.
  const isInHookDirectory = (file: string): boolean =>
    directory !== undefined && /hook/i.test(directory) && toRepositoryPath(workspace, file).startsWith(`${directory}/`);
  return unlistedFiles
    .filter(
      (file) => HOOK_NAME.test(path.posix.basename(file)) || HOOK_MANAGER_FILE.test(file) || isInHookDirectory(file),
    )
    .map((file) => ({
      ...createOutOfBoundsFinding(file, `${file} defines a git hook, and the task does not list it`),
      alwaysAsks: true,
    }));
}
