// Keeps the pushes of all of a run's jobs within GitHub's recommended rate for one repository.
const MAX_PUSHES_PER_WINDOW = 6;
const WINDOW_MS = 60_000;

/** `pushTimes` are in epoch ms, oldest first. Another machine's clock may be wrong, so the delay is at most one window. */
export function computePushDelayMs(pushTimes: number[], now: number): number {
  const oldest = pushTimes.at(-MAX_PUSHES_PER_WINDOW);
  return oldest === undefined ? 0 : Math.min(Math.max(oldest + WINDOW_MS - now, 0), WINDOW_MS);
}

export function appendPushTime(pushTimes: number[], now: number): number[] {
  return [...pushTimes, now].slice(-MAX_PUSHES_PER_WINDOW);
}
