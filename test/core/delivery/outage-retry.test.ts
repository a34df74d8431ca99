import assert from 'node:assert/strict';
import { retryOnOutage } from '../../../src/delivery/pull-request/connection';
import { RalphError } from '../../../src/util/errors';

function createContext() {
  const controller = new AbortController();
  const { signal } = controller;
  const ctx = {
    signal,
    run: { notices: [] },
    record: () => undefined,
    throwIfInterrupted: () => signal.throwIfAborted(),
  };
  return { ctx, stopRun: () => controller.abort(new Error('stop requested')) };
}

describe('retries during a GitHub outage', () => {
  it('keeps the result of a request that succeeds after Stop', async () => {
    const { ctx, stopRun } = createContext();
    assert.equal(await retryOnOutage(ctx, async () => (stopRun(), 'opened')), 'opened');
  });

  it('aborts the backoff on Stop', async () => {
    const { ctx, stopRun } = createContext();
    let attemptCount = 0;
    const sendRequest = async () => {
      attemptCount++;
      setImmediate(stopRun);
      throw new RalphError('tracker-unavailable', 'HTTP 503');
    };
    await assert.rejects(retryOnOutage(ctx, sendRequest), /stop requested/);
    assert.equal(attemptCount, 1);
  });
});
