import { spawnSync } from 'node:child_process';

const TIMEOUT_MS = 60_000;

/** Runs a short, read-only program and returns its stdout. Returns null unless it exits with 0. */
export function readProcessOutputSync(
  program: string,
  args: string[],
  options: { cwd: string; env: Record<string, string> },
): Buffer | null {
  const { status, stdout } = spawnSync(program, args, {
    ...options,
    stdio: ['ignore', 'pipe', 'ignore'],
    maxBuffer: Infinity,
    timeout: TIMEOUT_MS,
    windowsHide: true,
  });
  return status === 0 ? stdout : null;
}
