import { setTimeout } from 'node:timers/promises';
import type Bottleneck from 'bottleneck';
import { RalphError } from '../util/errors';
import { loadLibraries } from './load-libraries';

interface Clock {
  now(): number;
  sleep(ms: number, signal?: AbortSignal): Promise<void>;
}

type ThrottleGroups = Record<'global' | 'write' | 'notifications', Bottleneck.Group>;

/** Retry n follows after n² × `retryBaseMs` for a read, and after 2ⁿ × `retryBaseMs` for a write: 7 s in total. */
const DEFAULT_DELAYS = { writeIntervalMs: 1000, retryBaseMs: 500 };
const MAX_SLEEP_MS = 15_000;
const REAL_CLOCK: Clock = { now: Date.now, sleep: (ms, signal) => setTimeout(ms, undefined, { signal }) };

/** Enforces GitHub's rules: one request at a time, writes a second apart, and no request during a rate limit. */
export class RateLimiter {
  private throttleGroups: ThrottleGroups | undefined;
  private limitedUntil = 0;

  constructor(
    readonly clock: Clock = REAL_CLOCK,
    readonly delays = DEFAULT_DELAYS,
  ) {}

  /** The queues for Octokit's throttling plugin, whose defaults allow 10 concurrent requests and one comment in 3 s. */
  getThrottleGroups(): ThrottleGroups {
    const { Group } = loadLibraries().Bottleneck;
    return (this.throttleGroups ??= {
      global: new Group({ maxConcurrent: 1 }),
      write: new Group({ maxConcurrent: 1, minTime: this.delays.writeIntervalMs }),
      notifications: new Group(),
    });
  }

  blockRequests(ms: number): void {
    this.limitedUntil = this.clock.now() + ms;
  }

  /** Throws if the limit lasts longer than `MAX_SLEEP_MS`, so that it blocks no run. */
  async waitForRateLimit(signal: AbortSignal | undefined): Promise<void> {
    signal?.throwIfAborted();
    const remainingMs = this.limitedUntil - this.clock.now();
    if (remainingMs > MAX_SLEEP_MS) {
      const time = new Date(this.limitedUntil).toLocaleTimeString();
      throw new RalphError('tracker-unavailable', `GitHub's rate limit is reached. Try again after ${time}.`);
    }
    if (remainingMs > 0) await this.clock.sleep(remainingMs, signal);
  }
}
