// Committing in a worktree, with the user's hooks.
import fs from 'node:fs';
import path from 'node:path';
import { CONFIG_FILE } from '../config/schema';
import { retryWhileLocked, runGit, tryGit } from '../git/git';
import { resolveInGitDirectory } from '../git/git-directory';
import { type GitHookOptions, runGitWithHooks } from '../git/hooks';
import { resolveHead } from '../git/repository';
import { readStatus, type StatusEntry } from '../git/status';
import { RalphError } from '../util/errors';
import { retryWithoutGeneratedFiles } from './file-backup';
import { isOverlay } from './overlay-paths';
import { stagePaths } from './snapshot';
import { readModifiedTime, toProjectPath, toRepositoryPath, type Workspace } from './workspace';

const GIT_ENVIRONMENT_ERROR =
  /failed to sign|failed to write commit object|tell me who you are|empty ident|No space left/i;

/** How shells, git, husky and pre-commit report a missing program or sourced file. A group captures its name. */
const MISSING_DEPENDENCY_PATTERNS = [
  /^\S+: (?:line )?\d+: (?:\.: |source: |exec: )?(\S+): (?:(?:command )?not found|No such file or directory)$/,
  /^\S+: \d+: \.: (?:cannot open|Can't open) ([^\s:]+)/,
  /^\S*env: ['‘]?([^\s'’]+)['’]?: No such file or directory$/,
  /^(?:error|fatal): cannot (?:run|exec|spawn) '?([^\s']+)'?: No such file or directory$/,
  /^(?:Executable )?`(\S+)` not found/,
];
/** A hook ends soon after a fatal error, so an earlier line did not cause its failure. */
const FINAL_LINE_COUNT = 5;
/** One formatter's output may be another's input. */
const MAX_FORMATTER_RETRIES = 2;

/** The program or file that a hook could not find, unless the change in `entries` touches it. */
function findMissingDependency(errorOutput: string, entries: StatusEntry[]): string | undefined {
  const changedNames = entries.flatMap((entry) => (entry.deleted || entry.staged ? path.basename(entry.path) : []));
  return errorOutput
    .split(/[\r\n]+/)
    .slice(-FINAL_LINE_COUNT)
    .flatMap((line) => MISSING_DEPENDENCY_PATTERNS.flatMap((pattern) => pattern.exec(line)?.[1] ?? []))
    .map((name) => path.basename(name))
    .find((name) => !changedNames.includes(name));
}

/** Stages the tracked files that were written after `startTime`. Resolves to the index's tree, or null for none. */
async function stageRewrittenFiles(workspace: Workspace, startTime: number): Promise<string | null> {
  const { root } = workspace;
  const files = (await readStatus(root)).entries
    .filter((entry) => entry.tracked && !isOverlay(workspace, toProjectPath(workspace, entry.path), true))
    .map((entry) => entry.path)
    .filter((file) => readModifiedTime(path.join(root, file)) >= startTime);
  if (!files.length) return null;
  await stagePaths(root, files);
  return runGit(root, ['write-tree']);
}

/** A commit-msg hook may edit the file, and a sandboxed one can write the worktree's git directory. */
function writeMessageFile({ root }: Workspace, message: string): string {
  const file = resolveInGitDirectory(root, 'RALPH_COMMIT_MSG');
  // An exclusive create follows no symlink that a sandboxed process has left there.
  fs.rmSync(file, { force: true });
  fs.writeFileSync(file, message, { flag: 'wx' });
  return file;
}

/** Resolves to the error output of the commit-msg hook, or to null if it accepts `message`. */
export function runMessageHook(workspace: Workspace, message: string, hooks: GitHookOptions): Promise<string | null> {
  const file = writeMessageFile(workspace, message);
  return runGitWithHooks(workspace.root, ['hook', 'run', '--ignore-missing', 'commit-msg', '--', file], hooks);
}

/** No agent can fix these errors, so they halt the run and cost no attempt. */
async function requireAgentFixable(
  workspace: Workspace,
  message: string,
  errorOutput: string,
  hooks: GitHookOptions,
): Promise<void> {
  if (GIT_ENVIRONMENT_ERROR.test(errorOutput))
    throw new RalphError('commit', `git cannot commit here. Fix that, then resume:\n${errorOutput}`);
  const missingName = findMissingDependency(errorOutput, (await readStatus(workspace.root)).entries);
  if (missingName)
    throw new RalphError(
      'commit',
      `A commit hook needs ${missingName}, which is missing. Install it, or add its install to worktree.setup in ${CONFIG_FILE}, then resume:\n${errorOutput}`,
    );
  const refusal = await runMessageHook(workspace, message, hooks);
  if (refusal === null) return;
  const remediation =
    'Write one that it accepts in .ralph/templates/commit.txt, from {{SUBJECT}} and {{BODY}}, then resume.';
  throw new RalphError('commit', `Your commit-msg hook refuses our message. ${remediation}\n${refusal}`);
}

/**
 * Commits what is staged. Resolves to a hook's error output, or to null on success. If a hook rewrites files and fails,
 * as formatters do, they are staged and committed, so the commit's tree may differ from the one that was staged.
 */
export async function commitStaged(
  workspace: Workspace,
  message: string,
  hooks: GitHookOptions,
  amend = false,
): Promise<string | null> {
  const args = [
    'commit',
    '--quiet',
    '--allow-empty',
    '--cleanup=whitespace',
    '--file=-',
    ...(amend ? ['--amend'] : []),
  ];
  const toErrorText = (errorOutput: string | null): string => errorOutput ?? '';
  const runCommit = (text: string): Promise<string | null> =>
    retryWithoutGeneratedFiles(
      workspace,
      () => retryWhileLocked(() => runGitWithHooks(workspace.root, args, hooks, text), toErrorText),
      toErrorText,
    );
  let text = message;
  // The file system's clock, which may differ from this process's.
  const startTime = readModifiedTime(writeMessageFile(workspace, message));
  let errorOutput = await runCommit(text);
  for (let retryCount = 0, previousTree = ''; errorOutput && retryCount < MAX_FORMATTER_RETRIES; retryCount++) {
    const tree = await stageRewrittenFiles(workspace, startTime);
    if (!tree || tree === previousTree) break;
    previousTree = tree;
    errorOutput = await runCommit(text);
  }
  // commitlint's usual rules want a subject that starts in lower case.
  if (errorOutput?.includes('subject-case'))
    errorOutput = await runCommit((text = text.replace(/^.*/, (subject) => subject.toLowerCase())));
  if (errorOutput) await requireAgentFixable(workspace, text, errorOutput, hooks);
  return errorOutput;
}

/** Commits runner-managed documents on top of HEAD, unless they are overlay or unchanged. Resolves to HEAD. */
export async function commitDocuments(
  workspace: Workspace,
  files: string[],
  message: string,
  hooks: GitHookOptions,
): Promise<string> {
  const { root } = workspace;
  const gitPaths = files.filter((file) => !isOverlay(workspace, file)).map((file) => toRepositoryPath(workspace, file));
  await stagePaths(root, gitPaths);
  const hasChanges =
    gitPaths.length > 0 && (await tryGit(root, ['diff-index', '--cached', '--quiet', 'HEAD'])).exitCode !== 0;
  const errorOutput = hasChanges && (await commitStaged(workspace, message, hooks));
  if (errorOutput)
    throw new RalphError(
      'commit',
      `git would not commit ${files.join(', ')}. Fix the cause, then resume:\n${errorOutput}`,
    );
  return resolveHead(root);
}
