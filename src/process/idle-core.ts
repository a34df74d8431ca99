import os from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';

const SAMPLE_MS = 250;
const MIN_IDLE_CORES = 0.5;

const readIdleMs = (): number => os.cpus().reduce((sum, { times }) => sum + times.idle, 0);

/** Samples the machine's CPU use, and resolves to whether one more process would run without slowing the others. */
export async function hasIdleCore(signal: AbortSignal): Promise<boolean> {
  const [startIdleMs, startTime] = [readIdleMs(), performance.now()];
  await sleep(SAMPLE_MS, undefined, { signal });
  return (readIdleMs() - startIdleMs) / (performance.now() - startTime) >= MIN_IDLE_CORES;
}
