import assert from 'node:assert/strict';
import { mock } from 'node:test';
import { SuspendAwareTimer } from '../../../src/process/suspend-aware-timer';

describe('a waking timer', () => {
  let nowMs, hasExpired;
  const advanceSeconds = (seconds) => {
    for (let second = 0; second < seconds; second++) {
      nowMs += 1000;
      mock.timers.tick(1000);
    }
  };
  const startTimer = (graceMs?) => new SuspendAwareTimer(60_000, () => (hasExpired = true), graceMs);

  function wrapWithFakeTimers(test) {
    return () => {
      [nowMs, hasExpired] = [0, false];
      mock.timers.enable({ apis: ['setInterval'] });
      mock.method(performance, 'now', () => nowMs);
      try {
        test();
      } finally {
        mock.reset();
      }
    };
  }

  it(
    'counts the time before and after a system sleep, but not the sleep',
    wrapWithFakeTimers(() => {
      startTimer();
      advanceSeconds(30);
      nowMs += 8 * 3_600_000;
      advanceSeconds(25);
      assert.equal(hasExpired, false);
      advanceSeconds(5);
      assert.equal(hasExpired, true);
    }),
  );

  it(
    'restarts, and adds the grace period',
    wrapWithFakeTimers(() => {
      const timer = startTimer(() => 30_000);
      advanceSeconds(89);
      timer.restart();
      advanceSeconds(89);
      assert.equal(hasExpired, false);
      advanceSeconds(1);
      assert.equal(hasExpired, true);
    }),
  );
});
