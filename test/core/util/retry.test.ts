import assert from 'node:assert/strict';
import { retryWhile } from '../../../src/util/retry';

const POLICY = { retries: 2, minTimeout: 0 };

describe('retryWhile', () => {
  it('resolves to the first result that is not transient, or to the last result', async () => {
    const countAttempts = (isTransient) => {
      let attemptCount = 0;
      return retryWhile(async () => ++attemptCount, isTransient, POLICY);
    };
    assert.equal(await countAttempts((attemptCount) => attemptCount < 2), 2);
    assert.equal(await countAttempts(() => true), 3);
  });

  it('does not retry a rejection', async () => {
    let attemptCount = 0;
    const rejectAttempt = () => Promise.reject(new Error(`attempt ${++attemptCount}`));
    await assert.rejects(
      retryWhile(rejectAttempt, () => true, POLICY),
      /attempt 1/,
    );
  });
});
