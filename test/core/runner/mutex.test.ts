import assert from 'node:assert/strict';
import { setImmediate as waitForNextTurn } from 'node:timers/promises';
import { KeyedMutex } from '../../../src/runner/core/mutex';

describe('KeyedMutex', () => {
  it('runs the tasks of one key in order, also after a rejection, without blocking another key', async () => {
    const mutex = new KeyedMutex();
    const blocker = Promise.withResolvers();
    const startedTasks = [];
    const first = mutex.run('a', () => blocker.promise);
    const queued = [2, 3].map((taskNumber) => mutex.run('a', async () => startedTasks.push(taskNumber)));
    await mutex.run('b', async () => startedTasks.push(1));
    blocker.reject(new Error('task failed'));
    await assert.rejects(first, /task failed/);
    await Promise.all(queued);
    assert.deepEqual(startedTasks, [1, 2, 3]);
  });

  it('rejects an aborted waiting task, and holds the lock until an aborted running task settles', async () => {
    const mutex = new KeyedMutex();
    const controller = new AbortController();
    const blocker = Promise.withResolvers();
    const startedTasks = [];
    const running = mutex.run('a', () => blocker.promise, controller.signal);
    const aborted = mutex.run('a', async () => startedTasks.push('aborted'), controller.signal);
    const next = mutex.run('a', async () => startedTasks.push('next'));
    await waitForNextTurn();
    controller.abort(new Error('stop requested'));
    await assert.rejects(aborted, /stop requested/);
    await waitForNextTurn();
    assert.deepEqual(startedTasks, []);
    blocker.resolve('result');
    assert.equal(await running, 'result');
    await next;
    assert.deepEqual(startedTasks, ['next']);
  });
});
