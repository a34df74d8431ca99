import assert from 'node:assert/strict';
import { runConcurrently, runExclusively } from '../../../src/checks/check-lock';

const { signal } = new AbortController();

describe('the check lock', () => {
  it('starts an exclusive check after the running ones, and before later ones', async () => {
    const order = [];
    const holder = Promise.withResolvers<void>();
    const runNamedCheck = (runWithLock, name, ended = Promise.resolve()) =>
      runWithLock(async () => {
        order.push(name);
        await ended;
        order.push(`${name} ended`);
      }, signal);
    const checks = [runNamedCheck(runConcurrently, 'holder', holder.promise), runNamedCheck(runConcurrently, 'peer')];
    await checks[1];
    checks.push(runNamedCheck(runExclusively, 'rerun'), runNamedCheck(runConcurrently, 'late'));
    await new Promise(setImmediate);
    holder.resolve();
    await Promise.all(checks);
    assert.deepEqual(order.slice(3), ['holder ended', 'rerun', 'rerun ended', 'late', 'late ended']);
  });
});
