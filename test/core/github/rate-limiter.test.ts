import assert from 'node:assert/strict';
import { mock } from 'node:test';
import { setImmediate } from 'node:timers/promises';
import { TransientError } from '../../../src/github/errors';
import { createOctokit } from '../../../src/github/octokit';
import { RateLimiter } from '../../../src/github/rate-limiter';

/** Calls `sendRequests` with an Octokit whose attempts go to `handleAttempt`, and advances mock timers until it settles. */
async function runWithMockTimers(handleAttempt, sendRequests) {
  const octokit = createOctokit(new RateLimiter(), null, async (_request, options) => {
    await handleAttempt(options);
    return { status: 200, url: '', headers: {}, data: {} };
  });
  mock.timers.enable({ apis: ['setTimeout', 'Date'] });
  try {
    let isSettled = false;
    const result = sendRequests(octokit).finally(() => (isSettled = true));
    while (!isSettled) {
      await setImmediate();
      mock.timers.tick(1);
    }
    await result;
  } finally {
    mock.timers.reset();
  }
}

/** Rounded, because each pass through a queue takes a few ticks. */
const listIntervals = (times) => times.slice(1).map((time, index) => Math.round((time - times[index]) / 100) * 100);

describe('the rate limiter', () => {
  it('sends one request at a time, and writes a second apart', async () => {
    const events = [];
    const writeTimes = [];
    const handleAttempt = async ({ method }) => {
      events.push('start');
      if (method === 'POST') writeTimes.push(Date.now());
      await new Promise((resolve) => setTimeout(resolve, 10));
      events.push('end');
    };
    const methods = ['POST', 'GET', 'GET', 'POST', 'POST'];
    await runWithMockTimers(handleAttempt, (octokit) =>
      Promise.all(methods.map((method) => octokit.request(`${method} /repos/acme/shop/issues/7/comments`))),
    );
    assert.deepEqual(
      events,
      methods.flatMap(() => ['start', 'end']),
    );
    assert.deepEqual(listIntervals(writeTimes), [1000, 1000]);
  });

  it('retries a read three times with increasing delays', async () => {
    const attemptTimes = [];
    const handleAttempt = () => {
      attemptTimes.push(Date.now());
      throw new TransientError('GitHub answered with HTTP 500.');
    };
    await runWithMockTimers(handleAttempt, (octokit) => assert.rejects(octokit.request('GET /user'), TransientError));
    assert.deepEqual(listIntervals(attemptTimes), [500, 2000, 4500]);
  });

  it('stops waiting when the signal aborts', async () => {
    const rateLimiter = new RateLimiter();
    const stop = new AbortController();
    rateLimiter.blockRequests(10_000);
    const waiting = rateLimiter.waitForRateLimit(stop.signal);
    await setImmediate();
    stop.abort();
    await assert.rejects(waiting, { name: 'AbortError' });
  });
});
