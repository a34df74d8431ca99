import assert from 'node:assert/strict';
import { truncateJobLog } from '../../../src/github/job-log';
import { startTrackerHarness } from './harness';

async function startWithPull(mochaContext) {
  const harness = await startTrackerHarness(mochaContext);
  const { number } = await harness.tracker.openPullRequest({
    head: 'work',
    base: 'main',
    title: 'Work',
    body: 'Mine',
    draft: false,
  });
  return { ...harness, number, pulls: harness.tracker.pulls };
}

describe('an open pull request, through the real gh', () => {
  it('reads every page of checks, statuses, comments and threads', async function () {
    const { github, pulls, number } = await startWithPull(this);
    const roots = [];
    for (let index = 0; index < 101; index++) {
      github.addCheck('work', `job ${index}`, index < 100 ? 'success' : 'timed_out');
      github.addCheck('work', `status ${index}`, index < 100 ? 'pending' : 'error', { legacy: true });
      roots.push(github.addLineComment(number, 'dev', `Remark ${index}`));
    }
    github.addLineComment(number, 'dev', 'And this', roots[0].id);
    roots[100].resolved = true;

    const checks = await pulls.listChecks('heads/work');
    assert.equal(checks.length, 202);
    assert.deepEqual(
      checks.flatMap(({ name, state }) => (state === 'failed' ? name : [])),
      ['job 100', 'status 100'],
    );
    const threads = await pulls.listThreads(number);
    assert.deepEqual([threads.length, threads[0].comments.map(({ body }) => body)], [101, ['Remark 0', 'And this']]);
    assert.deepEqual(await pulls.listResolvedThreadIds(number), [threads[100].root.nodeId]);
  });

  it('keeps the newest run of a job for each workflow and event, and fails a job that timed out', async function () {
    const { github, pulls } = await startWithPull(this);
    const addJob = (name, conclusion, fields) => github.addCheck('work', name, conclusion, { log: '', ...fields });
    addJob('test', 'failure', { suite: 1 });
    addJob('test', 'success', { suite: 2 });
    addJob('test', 'failure', { suite: 3, workflow: 2 });
    addJob('sibling', 'cancelled', { suite: 3, workflow: 2 });
    addJob('slow', 'cancelled', { suite: 2 });
    addJob('deploy', 'action_required', { suite: 2 });
    assert.deepEqual(
      (await pulls.listChecks('heads/work')).map(({ name, state }) => `${name} ${state}`),
      ['test passed', 'test failed', 'sibling skipped', 'slow failed', 'deploy action-required'],
    );
  });

  it('reads commit statuses with a token that may not read check runs', async function () {
    const { github, pulls } = await startWithPull(this);
    github.addCheck('work', 'ci', 'success', { legacy: true });
    github.fail({ path: /check-runs$/, status: 403 });
    const refusals = [];
    const checks = await pulls.listChecks('heads/work', (reason) => refusals.push(reason));
    assert.deepEqual([checks.map(({ name }) => name), refusals.length], [['ci'], 1]);
  });

  it("follows the redirect to a job's log, including colour codes, and returns an empty string for a deleted log", async function () {
    const { github, pulls } = await startWithPull(this);
    github.addCheck('work', 'test', 'failure', { log: '\x1b[31mnot ok\x1b[0m\n' });
    const [check] = await pulls.listChecks('heads/work');
    assert.equal(truncateJobLog(await pulls.fetchJobLog(check)), 'not ok');
    github.fail({ path: /stored-logs/, status: 200, text: 'no', truncate: true });
    assert.equal(truncateJobLog(await pulls.fetchJobLog(check)), 'not ok');
    github.fail({
      path: /stored-logs/,
      status: 200,
      headers: { 'content-type': 'application/octet-stream' },
      text: 'é',
    });
    assert.equal(await pulls.fetchJobLog(check), 'é');
    github.fail({ status: 410, path: /logs$/ });
    assert.equal(await pulls.fetchJobLog(check), '');
  });

  it('replies once, although the first response is lost or GitHub asks it to wait', async function () {
    const { github, pulls, number, clock } = await startWithPull(this);
    const { id } = github.addLineComment(number, 'dev', 'Rename it');
    github.fail({ method: 'POST', status: 403, headers: { 'retry-after': '7' } });
    github.fail({ method: 'POST', status: 502, applied: true });
    await pulls.reply(number, id, 'key', 'Done');
    await pulls.reply(number, id, 'key', 'Done');
    assert.deepEqual(
      (await pulls.listThreads(number))[0].comments.map(({ isFromRunner }) => isFromRunner),
      [false, true],
    );
    assert.ok(clock.time >= 7000);
  });

  it('treats a review with a body as a thread, until its author approves', async function () {
    const { github, pulls, number } = await startWithPull(this);
    for (const [login, state, body] of [
      ['ann', 'CHANGES_REQUESTED', 'Split it'],
      ['bob', 'COMMENTED', 'Why?'],
      ['bob', 'COMMENTED', ''],
      ['cat', 'DISMISSED', 'Rewrite it'],
      ['cat', 'PENDING', 'Half a thought'],
      ['ann', 'APPROVED', 'Nice'],
    ])
      github.addReview(number, login, state, body);
    const threads = (await pulls.listThreads(number)).map(({ comments, withdrawn }) => [comments[0].body, withdrawn]);
    assert.deepEqual(threads, [
      ['Split it', true],
      ['Why?', false],
    ]);
  });
});

describe("truncating a job's log", () => {
  const addTimestamps = (lines) => lines.map((line) => `2026-03-01T09:00:00.1234567Z ${line}`).join('\r\n');

  it('keeps the step that failed, and no other', () => {
    const failing = ['##[group]Run npm test', 'expected 2', '##[error]Process completed with exit code 1.'];
    const log = addTimestamps([
      '##[group]Run npm ci',
      'added 9 packages',
      ...failing,
      'Post job cleanup.',
      'git version 2',
    ]);
    assert.equal(truncateJobLog(log), failing.join('\n'));
  });

  it('finds a failure in the middle of a long step, within the limit', () => {
    const passes = Array.from({ length: 20_000 }, (_, index) => `ok ${index}`);
    const log = addTimestamps([
      '##[group]Run npm test',
      ...passes,
      'not ok cart',
      '  expected 2',
      ...passes,
      'x'.repeat(1e6),
      '##[error]Exit 1',
    ]);
    const truncated = truncateJobLog(log, 3000);
    assert.match(truncated, /^##\[group\]Run npm test\n\[…\][^]*not ok cart\n {2}expected 2[^]*Exit 1$/);
    assert.ok(truncated.length < 3100);
  });
});
