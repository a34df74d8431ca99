// Git commands that may hang, in one of the user's hooks or on a remote. They have a timeout, and their
// whole process tree is terminated with them, which simple-git cannot do.
import { type Executor, type ProcessResult, runProcess } from '../process/run';
import { COMMON_SETTINGS } from './git';
import { useBaseHooks } from './hook-directory';

export interface GitProcessOptions {
  timeoutMs: number;
  signal: AbortSignal;
  env?: Record<string, string>;
  /** Starts git. The default runs its hooks without a sandbox. */
  execute?: Executor;
}

export interface GitHookOptions extends GitProcessOptions {
  /** The user's checkout, which has the hook files that git does not track. */
  checkout: string;
  /** The commit whose tracked hooks run. The default is HEAD. */
  base?: string;
}

/** Arguments that disable hooks in the commands of this module. `runGit` needs none. */
export const NO_HOOKS = ['-c', 'core.hooksPath=/dev/null'];

const toSettingArgs = (settings: string[]): string[] => settings.flatMap((setting) => ['-c', setting]);

/** Throws the signal's reason if it is aborted. */
export async function runGitWithTimeout(
  cwd: string,
  args: string[],
  { timeoutMs, signal, execute = runProcess, ...options }: GitProcessOptions,
  input?: string,
): Promise<ProcessResult> {
  const env = { GIT_TERMINAL_PROMPT: '0', LANGUAGE: 'en', ...options.env };
  const argv = ['git', ...toSettingArgs(COMMON_SETTINGS), ...args];
  const result = await execute({ argv, cwd, env, input, redactsOutput: true, timeoutMs, signal });
  signal.throwIfAborted();
  return result;
}

/** Resolves to the error output of git or a hook, or to null on success. */
export async function runGitWithHooks(
  worktree: string,
  args: string[],
  options: GitHookOptions,
  input?: string,
): Promise<string | null> {
  const { checkout, base } = options;
  const { ending, exitCode, output } = await useBaseHooks(worktree, checkout, base || 'HEAD', (hookSettings) =>
    runGitWithTimeout(worktree, [...toSettingArgs(hookSettings), ...args], options, input),
  );
  const subcommand = args[args[0] === '-c' ? 2 : 0];
  if (ending === 'timeout')
    return `git ${subcommand} timed out, at loop.checkTimeoutMinutes. A hook may hang.\n${output}`;
  return exitCode === 0 ? null : output.trim().slice(-4000) || `git ${subcommand} ended with exit code ${exitCode}.`;
}
