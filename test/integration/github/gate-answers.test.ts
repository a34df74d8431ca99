import assert from 'node:assert/strict';
import { findAnswer, readAnswer } from '../../../src/github/gate-answers';
import { startTrackerHarness } from './harness';

describe('answers by comment', () => {
  it('approves on a whole first line only', () => {
    for (const body of ['/approve', 'Approved', ' LGTM \r\n'])
      assert.deepEqual(readAnswer(body), { approve: true, note: '' });
    assert.deepEqual(readAnswer('lgtm\r\n\r\nKeep it small.'), { approve: true, note: 'Keep it small.' });
    const others = [
      '',
      'not approved',
      'approved?',
      'lgtm, but wait',
      '> /approve',
      'Hm.\n/approve',
      '/approve later',
      'no /reject',
    ];
    for (const body of others) assert.equal(readAnswer(body), null, body);
  });

  it('rejects with the rest as the note', () => {
    assert.deepEqual(readAnswer('/reject'), { approve: false, note: '' });
    assert.deepEqual(readAnswer('/Reject: too big\nSplit it.'), { approve: false, note: 'too big\nSplit it.' });
  });

  it('accepts the answer of a user who works from a fork, and reports the authors that it ignores', async function () {
    const { tracker, github } = await startTrackerHarness(this, {
      permissions: { 'runner-account': 'read', dev: 'write' },
    });
    github.addComment(7, 'dev', '/reject');
    github.addComment(7, 'Runner-Account', '/approve');
    const ignored = [];
    const answer = await findAnswer(tracker, 7, 0, (author) => ignored.push(author));
    assert.deepEqual([answer.approve, ignored], [true, ['dev']]);
  });

  it('returns the first answer after the gate from someone with write access', async function () {
    const { tracker, github } = await startTrackerHarness(this, { permissions: { dev: 'write', guest: 'read' } });
    github.addComment(7, 'dev', '/approve');
    const gate = await tracker.putComment(7, 'gate', 'The plan');
    await tracker.putComment(7, 'later', 'Approved');
    github.addComment(7, 'dev', 'not approved');
    for (const author of ['guest', 'stranger', null]) github.addComment(7, author, 'approved');
    assert.equal(await findAnswer(tracker, 7, gate.id), null);

    // The user also comments from the account that the runner posts with.
    const { id } = github.addComment(7, 'runner-account', '/reject Add tests');
    github.addComment(7, 'dev', 'lgtm');
    const expected = { commentId: id, author: 'runner-account', approve: false, note: 'Add tests' };
    assert.deepEqual(await findAnswer(tracker, 7, gate.id), expected);
  });
});
