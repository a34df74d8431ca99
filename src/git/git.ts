// The wrapper around simple-git.
import fs from 'node:fs';
import os from 'node:os';
import type { Readable } from 'node:stream';
import { simpleGit } from 'simple-git';
import { RalphError } from '../util/errors';
import { decodeNames, encodeNames } from '../util/file-names';
import { truncateStart } from '../util/format';
import { retryWhile } from '../util/retry';

export interface GitOptions {
  input?: string | Buffer;
  /** An alternative index file, to build a tree without modifying a checkout's index. */
  index?: string;
  env?: Record<string, string>;
  /** Stops reading soon after this many bytes. An output that is longer may be incomplete. */
  maxOutputBytes?: number;
  /** Keeps the user's `core.hooksPath`. Hooks are otherwise disabled: a sandboxed process can write a relative one. */
  usesHooks?: boolean;
}

export interface GitResult {
  exitCode: number;
  stdout: Buffer;
  stderr: string;
}

// simple-git drops all GIT_* variables and a few others. These are user settings that git needs.
const USER_VARIABLES =
  /^(GIT_(AUTHOR|COMMITTER|CONFIG|SSH|SSL|LFS|ASKPASS|CEILING|EXEC_PATH|PROXY|TERMINAL_PROMPT)|SSH_ASKPASS)/i;
/** The settings of every git command that we start. */
export const COMMON_SETTINGS = [
  // Automatic maintenance would outlive the command as a daemon, and spawn a process on every commit.
  'gc.auto=0',
  'maintenance.auto=false',
  // In a submodule, git would start the programs in that repository's config, which a sandboxed process can write.
  'submodule.recurse=false',
  'fetch.recurseSubmodules=false',
  'push.recurseSubmodules=no',
];
// Line endings must not make git reject our files. The user's commits have already passed their own `core.safecrlf`.
const SETTINGS = [...COMMON_SETTINGS, 'core.safecrlf=false'];
// simple-git's guards are for untrusted arguments, which we never pass. If enabled, they reject the settings that CI
// jobs and containers pass in the environment, and forbid abbreviated options in the user's hooks.
const ALLOW_ALL_UNSAFE_OPTIONS = new Proxy({}, { get: (_flags, name) => name !== 'recommended' });
/** Errors caused by a held lock, or by a worktree that is being added or removed. */
const TRANSIENT_ERROR =
  /\.lock'?: File exists|could not lock config|failed to read .*commondir|Invalid path .*worktrees/;
const LOCK_RETRY_POLICY = { retries: 7, minTimeout: 50 };

export function buildGitEnvironment(index: string | undefined): Record<string, string> {
  const overrides = {
    GIT_TERMINAL_PROMPT: '0',
    GIT_OPTIONAL_LOCKS: '0',
    LANGUAGE: 'en',
    ...(index && { GIT_INDEX_FILE: index }),
  };
  const inherited = Object.entries(process.env).filter(
    (entry): entry is [string, string] =>
      entry[1] !== undefined &&
      (USER_VARIABLES.test(entry[0]) || !/^(GIT_|ELECTRON_RUN_AS_NODE$|(EDITOR|VISUAL|PAGER|PREFIX)$)/i.test(entry[0])),
  );
  return { ...Object.fromEntries(inherited), ...overrides };
}

async function runGitOnce(
  cwd: string,
  args: string[],
  { input, index, env: extraEnv, maxOutputBytes = Infinity, usesHooks }: GitOptions,
): Promise<GitResult> {
  if (!fs.existsSync(cwd)) throw new RalphError('folder-gone', `${cwd} is missing.`);
  const env = { ...buildGitEnvironment(index), ...extraEnv };
  const bytes = typeof input === 'string' ? encodeNames(input) : input;
  let result: GitResult = { exitCode: 0, stdout: Buffer.alloc(0), stderr: '' };
  await simpleGit({
    baseDir: cwd,
    config: usesHooks ? SETTINGS : [...SETTINGS, `core.hooksPath=${os.devNull}`],
    allowConfig: ['*'],
    allowEnvironment: Object.keys(env),
    unsafe: ALLOW_ALL_UNSAFE_OPTIONS,
    // Always pass a buffer, so that stdin is closed and a hook that reads it cannot hang.
    input: () => (bytes?.length ? bytes : Buffer.alloc(0)),
    errors: (_error, { exitCode, stdOut, stdErr }) => {
      result = { exitCode, stdout: Buffer.concat(stdOut), stderr: Buffer.concat(stdErr).toString() };
      return undefined;
    },
  })
    .env(env)
    .outputHandler((_command, stdout) => {
      let byteCount = 0;
      stdout.on(
        'data',
        (chunk: Buffer) => (byteCount += chunk.length) > maxOutputBytes && (stdout as Readable).destroy(),
      );
      // simple-git waits 50 ms after a command with no output; emitting an empty chunk avoids that delay.
      stdout.once('end', () => stdout.emit('data', Buffer.alloc(0)));
    })
    .raw(args);
  if (/spawn git ENOENT/.test(result.stderr))
    throw new RalphError('no-git', 'git is not on the PATH. Install git 2.38 or later.');
  return result;
}

/** Retries `operation` with backoff while another process briefly holds a git lock. */
export function retryWhileLocked<T>(operation: () => Promise<T>, getErrorText: (result: T) => string): Promise<T> {
  return retryWhile(operation, (result) => TRANSIENT_ERROR.test(getErrorText(result)), LOCK_RETRY_POLICY);
}

/** Runs git and returns its result, whatever the exit code. */
export function tryGit(cwd: string, args: string[], options: GitOptions = {}): Promise<GitResult> {
  return retryWhileLocked(
    () => runGitOnce(cwd, args, options),
    ({ exitCode, stderr }) => (exitCode ? stderr : ''),
  );
}

export function getGitErrorOutput({ stdout, stderr }: GitResult): string {
  return truncateStart(`${stdout.toString()}${stderr}`.trim(), 4000);
}

/** Runs git and returns stdout without the trailing newline. Throws on a non-zero exit code. */
export async function runGit(cwd: string, args: string[], options?: GitOptions): Promise<string> {
  const result = await tryGit(cwd, args, options);
  if (result.exitCode !== 0)
    throw new RalphError('git', `git ${args[args[0] === '-c' ? 2 : 0]} failed in ${cwd}: ${getGitErrorOutput(result)}`);
  return (args.includes('-z') ? decodeNames(result.stdout) : result.stdout.toString()).replace(/\n$/, '');
}

/** Splits `-z` output into its entries. */
export function splitNulSeparated(output: string): string[] {
  return output.split('\0').filter(Boolean);
}
