import { setTimeout as sleep } from 'node:timers/promises';

/** Waits between two polls of GitHub, for `RALPH_POLL_SECONDS` or else `defaultMs`. */
export function waitForNextPoll(defaultMs: number, signal?: AbortSignal): Promise<void> {
  return sleep(Number(process.env.RALPH_POLL_SECONDS) * 1000 || defaultMs, undefined, { signal });
}
