import fs from 'node:fs';
import path from 'node:path';
import { findProgram } from './detach';
import { type Executor, type ProcessResult, type ProcessSpec, runProcess } from './run';

/** The shell's `$0`, which prefixes its messages and distinguishes them from those of a nested script. */
export const SHELL_NAME = 'ralph-shell';

const IS_WINDOWS = process.platform === 'win32';
/**
 * Git Bash parses its command line by its own rules, which collapse a doubled backslash. A variable is passed
 * unchanged.
 */
const FROM_VARIABLE = 'export -n RALPH_SHELL_COMMAND; eval "$RALPH_SHELL_COMMAND"';
const STREAM_DEVICE = /\/dev\/(stdout|stderr|fd\/[12])\b/;
const NO_GIT_BASH = 'Git Bash was not found. Install Git for Windows, which includes it.';

/** The `bash` on Windows's PATH is usually WSL's, which sees other files and other tools. */
function findGitBash(): string | undefined {
  const git = findProgram('git');
  const besideGit = git ? ['../..', '../../..'].map((relativeRoot) => path.resolve(git, relativeRoot)) : [];
  const installs = [...besideGit, path.join(process.env.ProgramFiles ?? 'C:\\Program Files', 'Git')];
  return installs.map((root) => path.join(root, 'bin', 'bash.exe')).find((file) => fs.existsSync(file));
}

const findBash = (): string | undefined => (IS_WINDOWS ? findGitBash() : 'bash');

/** Messages in English, with the user's character set and sort order left as they are. */
function getEnglishLocaleEnv(): Record<string, string> {
  const english = { LC_MESSAGES: 'C', LANGUAGE: 'en' };
  const lcAll = process.env.LC_ALL;
  return lcAll ? { ...english, LC_ALL: '', LANG: lcAll, LC_CTYPE: lcAll, LC_COLLATE: lcAll } : english;
}

/** Node gives a child sockets for its output, and Linux cannot open those as `/dev/stdout` or `/dev/stderr`. */
function wrapWithPipes(command: string): string {
  const shell = `"$BASH" --norc -c -- ${quoteShell(command)} "$0"`;
  return `set -o pipefail; { ${shell} 2>&1 >&3 3>&- | cat >&2; } 3>&1 | cat`;
}

export async function runShell(
  command: string,
  spec: Omit<ProcessSpec, 'argv'>,
  execute: Executor = runProcess,
): Promise<ProcessResult> {
  const bash = findBash();
  if (!bash) return { ending: 'not-found', exitCode: null, output: NO_GIT_BASH, durationMs: 0 };
  const script = process.platform === 'linux' && STREAM_DEVICE.test(command) ? wrapWithPipes(command) : command;
  // Without --norc, bash treats a socket on stdin as a remote login and reads ~/.bashrc.
  const argv = [bash, '--norc', '-c', '--', IS_WINDOWS ? FROM_VARIABLE : script, SHELL_NAME];
  return execute({
    ...spec,
    argv,
    env: { ...getEnglishLocaleEnv(), ...spec.env, ...(IS_WINDOWS && { RALPH_SHELL_COMMAND: script }) },
  });
}

export function quoteShell(value: string): string {
  return `'${value.replaceAll("'", `'\\''`)}'`;
}
