// The files through which the runner and dist/sandbox.cjs communicate, in a directory that the sandbox cannot write.
import path from 'node:path';
import type { Policy } from './policy';

/** Not `$TMPDIR`: a socket's path has at most 104 bytes, and macOS's `$TMPDIR` leaves too few for a program's own. */
export const SYSTEM_TEMP_DIRECTORY = '/tmp';

export interface LaunchRequest {
  policy: Policy;
  /** Set only inside the sandbox, so that a worktree's PATH cannot select a program outside it. Null removes one. */
  env: Record<string, string | null>;
  /** The process to run. If it is absent, the launcher's arguments are a git hook. */
  command?: { argv: string[]; cwd: string };
  /** For a git hook: the worktree that it may write, which git may have created since the request. */
  hookTarget?: { worktree: string; stateDirectory: string };
}

export function getLaunchPaths(directory: string): Record<'request' | 'deniedHosts' | 'startError', string> {
  return {
    request: path.join(directory, 'request.json'),
    deniedHosts: path.join(directory, 'denied-hosts'),
    startError: path.join(directory, 'start-error'),
  };
}
