const MAX_INTERVAL_MS = 1000;

/** A timer that pauses while the machine sleeps, whatever the system's clocks do meanwhile. */
export class SuspendAwareTimer {
  private elapsedMs = 0;
  private countedAt = performance.now();
  private readonly interval: NodeJS.Timeout;

  /** `getGraceMs` is called at each interval, and its result is added to `timeoutMs`. */
  constructor(timeoutMs: number, onTimeout: () => void, getGraceMs: () => number = () => 0) {
    const intervalMs = Math.min(timeoutMs / 10, MAX_INTERVAL_MS);
    this.interval = setInterval(() => {
      const now = performance.now();
      // An interval that fires much too late means that the machine slept.
      this.elapsedMs += Math.min(now - this.countedAt, 2 * intervalMs);
      this.countedAt = now;
      if (this.elapsedMs >= timeoutMs + getGraceMs()) onTimeout();
    }, intervalMs);
  }

  restart(): void {
    this.elapsedMs = 0;
    this.countedAt = performance.now();
  }

  stop(): void {
    clearInterval(this.interval);
  }
}
