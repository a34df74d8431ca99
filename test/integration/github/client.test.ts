import assert from 'node:assert/strict';
import fs from 'node:fs';
import { openGitHub } from '../../../src/github/client';
import { isOurComment } from '../../../src/github/comment-text';
import { createTempDir, writeFiles } from '../../support/temp';
import { startTrackerHarness } from './harness';

const PULL = { head: 'prp/issue-7', base: 'main', title: 'Fix the cart', body: 'Closes #7', draft: true };

describe('the GitHub tracker, through the real gh', () => {
  describe('issues', () => {
    it('reads one, and refuses a missing one or a pull request', async function () {
      const issues = [
        { number: 7, title: 'Körbe 🛒', body: 'a\r\nb', labels: ['bug'] },
        { number: 8, pullRequest: true },
      ];
      const { tracker } = await startTrackerHarness(this, { issues });
      const url = 'https://github.localhost/acme/shop/issues/7';
      assert.deepEqual(await tracker.getIssue(7), {
        number: 7,
        title: 'Körbe 🛒',
        body: 'a\nb',
        url,
        labels: ['bug'],
        closed: false,
      });
      await assert.rejects(tracker.getIssue(8), { code: 'tracker-refused', message: /is a pull request/ });
      await assert.rejects(tracker.getIssue(9), { code: 'tracker-refused', message: /Not Found.*has access/ });
    });

    it('lists open ones over pages, and by a label with any characters', async function () {
      const { tracker, github } = await startTrackerHarness(this);
      for (let number = 10; number < 130; number++) github.addIssue({ number });
      github.addIssue({ number: 200, state: 'closed', labels: ['{owner} & :repo'] });
      github.addIssue({ number: 201, pullRequest: true, labels: ['{owner} & :repo'] });
      github.addIssue({ number: 202, labels: ['{owner} & :repo', 'Ready, go'] });
      assert.equal((await tracker.listOpenIssues()).length, 122);
      for (const label of ['{owner} & :repo', 'ready, go']) {
        assert.deepEqual(
          (await tracker.listOpenIssues(label)).map(({ number }) => number),
          [202],
        );
      }
    });

    it('reports who last applied a label, and who has write access', async function () {
      const { tracker, github } = await startTrackerHarness(this, {
        permissions: { boss: 'admin', dev: 'write', guest: 'read' },
      });
      github.addLabel(7, 'prp', 'dev');
      github.addLabel(7, 'prp', 'guest');
      github.addLabel(7, 'bug', 'boss');
      assert.equal(await tracker.findLabelAuthor(7, 'PRP'), 'guest');
      assert.equal(await tracker.findLabelAuthor(7, 'other'), null);
      const expected = { boss: true, dev: true, guest: false, stranger: false, '': false, '../dev': false };
      for (const [user, canWrite] of Object.entries(expected))
        assert.equal(await tracker.canWrite(user), canWrite, user);
      github.fail({ times: Infinity });
      await assert.rejects(tracker.canWrite('dev'), { code: 'tracker-unavailable' });
    });
  });

  describe('comments', () => {
    it('polls with ETags, and sees a page added after a full one', async function () {
      const { tracker, github } = await startTrackerHarness(this);
      for (let n = 0; n < 200; n++) github.addComment(7, n ? 'guest' : null, `note ${n}`);
      const first = await tracker.listComments(7);
      assert.equal(first.length, 200);
      github.requests.length = 0;
      assert.deepEqual(await tracker.listComments(7), first);
      github.addComment(7, 'dev', 'lgtm');
      assert.equal((await tracker.listComments(7)).at(-1).body, 'lgtm');
      assert.deepEqual(
        github.requests.map(({ status }) => status),
        [304, 304, 304, 304, 304, 200],
      );
    });

    it('posts once for a key, also after a restart, and edits only on a change', async function () {
      const { tracker, openTracker, github, listWrites } = await startTrackerHarness(this);
      const posted = await tracker.putComment(7, 'run/plan', '\u001b[1mPlan\r\nready\n');
      assert.ok(isOurComment(posted));
      assert.deepEqual(await openTracker().putComment(7, 'run/plan', '\u001b[1mPlan\r\nready\n'), posted);
      assert.equal((await openTracker().putComment(7, 'run/plan', 'Revised')).id, posted.id);
      await tracker.putComment(7, 'run/pr -->', 'Opened');
      assert.deepEqual(
        github.comments.map(({ body }) => body.split('\n')[0]),
        ['Revised', 'Opened'],
      );
      assert.deepEqual(
        listWrites().map(({ method }) => method),
        ['POST', 'PATCH', 'POST'],
      );
    });

    it('posts once when two trackers put the same key at once', async function () {
      const { tracker, openTracker, github } = await startTrackerHarness(this);
      await Promise.all([tracker.putComment(7, 'k', 'Hello'), openTracker().putComment(7, 'k', 'Hello')]);
      assert.equal(github.comments.length, 1);
    });

    it('posts once when it is stopped just after posting', async function () {
      const stop = new AbortController();
      const { openTracker, github } = await startTrackerHarness(this, { onComment: () => stop.abort() });
      await assert.rejects(openTracker({ signal: stop.signal }).putComment(7, 'k', 'Hello'), {
        code: 'tracker-unavailable',
      });
      await openTracker().putComment(7, 'k', 'Hello');
      assert.equal(github.comments.length, 1);
    });

    it("does not mistake a quote or another author's copy for its own comment", async function () {
      const { tracker, github } = await startTrackerHarness(this);
      const { body } = await tracker.putComment(7, 'k', 'Hello');
      github.comments.length = 0;
      github.addComment(7, 'guest', body);
      github.addComment(7, 'runner-account', body.replace(/^/gm, '> '));
      await tracker.putComment(7, 'k', 'Changed');
      assert.equal(github.comments.length, 3);
      assert.ok(github.comments.slice(0, 2).every((comment) => comment.body.includes('Hello')));
    });

    it("finds its comment with an app's token, which cannot query its account", async function () {
      const { tracker, github } = await startTrackerHarness(this, { user: null });
      await tracker.putComment(7, 'k', 'One');
      await tracker.putComment(7, 'k', 'Two');
      assert.deepEqual(
        github.comments.map(({ body }) => body.slice(0, 3)),
        ['Two'],
      );
    });

    it('truncates a long plan, and does not post it again', async function () {
      const { tracker, listWrites } = await startTrackerHarness(this);
      const body = `<details>\n\n${'A line of the plan.\n'.repeat(9000)}\n</details>\n\nReply /approve.`;
      const posted = await tracker.putComment(7, 'gate', body);
      assert.match(posted.body, /plan\.\n\n<\/details>\n\n\*Shortened.*\n\nReply \/approve\.\n\n<!--/);
      await tracker.putComment(7, 'gate', body);
      assert.equal(listWrites().length, 1);
    });
  });

  describe('pull requests', () => {
    it('opens one draft for a branch, and marks it ready once', async function () {
      const { tracker, github, listWrites } = await startTrackerHarness(this);
      await tracker.openPullRequest({ ...PULL, head: 'other' });
      const opened = await tracker.openPullRequest(PULL);
      assert.deepEqual(opened, { number: 9, url: 'https://github.localhost/acme/shop/pull/9', draft: true });
      assert.deepEqual(await tracker.openPullRequest(PULL), opened);
      await tracker.markReady(9);
      await tracker.markReady(9);
      assert.deepEqual(
        github.pulls.map(({ draft }) => draft),
        [true, false],
      );
      assert.equal(listWrites().length, 3);
    });

    it('opens a non-draft one if drafts are unsupported, with a truncated title and body', async function () {
      const { tracker } = await startTrackerHarness(this, { drafts: false });
      const opened = await tracker.openPullRequest({ ...PULL, title: 'x'.repeat(300), body: 'y'.repeat(70_000) });
      assert.equal(opened.draft, false);
    });

    it('names the fork when GH_REPO is its upstream', async function () {
      const { openTracker, github } = await startTrackerHarness(this);
      await openTracker({ pushUrl: 'https://github.localhost/dev/shop.git' }).openPullRequest(PULL);
      assert.equal(github.pulls[0].headOwner, 'dev');
    });

    it('reports a GraphQL error, which comes with a 200', async function () {
      const { tracker, github } = await startTrackerHarness(this);
      const { number } = await tracker.openPullRequest(PULL);
      github.fail({ path: /graphql/, status: 200, json: { errors: [{ message: 'Not allowed' }] } });
      await assert.rejects(tracker.markReady(number), { code: 'tracker-refused', message: /Not allowed/ });
    });

    it('keeps titles and bodies as text', async function () {
      const { tracker, github, cwd } = await startTrackerHarness(this);
      const texts = ['$(touch made) `touch made`', '--help', '@notes.txt', '123'];
      for (const [n, text] of texts.entries())
        await tracker.openPullRequest({ ...PULL, head: `b${n}`, title: text, body: text });
      assert.deepEqual(
        github.pulls.map(({ title, body }) => [title, body]),
        texts.map((text) => [text, text]),
      );
      assert.deepEqual(fs.readdirSync(cwd), []);
    });
  });

  describe('when GitHub fails', () => {
    it('retries after a 500, a dropped connection or a broken body', async function () {
      const { tracker, github } = await startTrackerHarness(this);
      github.fail({ status: 500 });
      github.fail({ drop: true });
      github.fail({ status: 200, json: 'a login page' });
      assert.equal((await tracker.getIssue(7)).number, 7);
      assert.equal(github.requests.length, 4);
    });

    it('gives up after a few tries, and recovers', async function () {
      const { tracker, github } = await startTrackerHarness(this);
      const end = github.fail({ status: 503, times: Infinity });
      await assert.rejects(tracker.putComment(7, 'k', 'Hello'), { code: 'tracker-unavailable', message: /503/ });
      assert.equal(github.requests.length, 4);
      end();
      await tracker.putComment(7, 'k', 'Hello');
      assert.equal(github.comments.length, 1);
    });

    for (const failure of [{ status: 502, applied: true }, { drop: true, applied: true }, { status: 502 }]) {
      it(`creates things once after ${JSON.stringify(failure)}`, async function () {
        const { tracker, github } = await startTrackerHarness(this);
        github.fail({ method: 'POST', path: /comments/, ...failure });
        github.fail({ method: 'POST', path: /pulls/, ...failure });
        await tracker.putComment(7, 'k', 'Hello');
        await tracker.openPullRequest(PULL);
        assert.deepEqual([github.comments.length, github.pulls.length], [1, 1]);
      });
    }

    it('waits out a short Retry-After', async function () {
      const { tracker, github, clock } = await startTrackerHarness(this);
      github.fail({ method: 'POST', status: 403, headers: { 'retry-after': '9' } });
      await tracker.putComment(7, 'k', 'Hello');
      assert.equal(clock.time, 9000);
      assert.equal(github.comments.length, 1);
    });

    const date = new Date(1_800_000_000_000).toUTCString();
    for (const [name, waitMs, failure] of [
      ['Retry-After', 120_000, { status: 429, headers: { 'retry-after': '120' } }],
      [
        'the hourly limit',
        600_000,
        { status: 403, headers: { date, 'x-ratelimit-remaining': '0', 'x-ratelimit-reset': '1800000600' } },
      ],
      ['a limit with no time', 60_000, { status: 403, json: { message: 'You have exceeded a secondary rate limit.' } }],
    ]) {
      it(`sends nothing, from any tracker, during ${name}`, async function () {
        const { tracker, openTracker, github, clock } = await startTrackerHarness(this);
        github.fail(failure);
        await assert.rejects(tracker.getIssue(7), { code: 'tracker-unavailable', message: /rate limit/ });
        await assert.rejects(openTracker().canWrite('dev'), { code: 'tracker-unavailable' });
        assert.equal(github.requests.length, 1);
        clock.time = waitMs - 1;
        await tracker.getIssue(7);
        assert.equal(clock.time, waitMs);
      });
    }

    it('rejects on abort and sends no retry', async function () {
      const { openTracker, github } = await startTrackerHarness(this);
      const controller = new AbortController();
      github.fail({ times: Infinity });
      github.onRequest = () => controller.abort();
      await assert.rejects(openTracker({ signal: controller.signal }).getIssue(7), {
        code: 'tracker-unavailable',
        message: /stopped/,
      });
      assert.equal(github.requests.length, 1);
    });

    it('does not retry a refusal', async function () {
      const { tracker, github } = await startTrackerHarness(this);
      github.fail({ status: 401, json: { message: 'Bad credentials' } });
      await assert.rejects(tracker.getIssue(7), { code: 'tracker-refused', message: /Bad credentials.*gh auth login/ });
      assert.equal(github.requests.length, 1);
    });
  });

  describe('set-up', () => {
    it('finds the repository from the remote, through an ssh alias too', async function () {
      const { openTracker, github } = await startTrackerHarness(this);
      delete process.env.GH_REPO;
      writeFiles(github.bin, { ssh: '#!/bin/sh\n[ "$1 $2" = "-G work.alias" ] && echo "hostname github.localhost"\n' });
      for (const baseUrl of [
        'https://github.localhost/acme/shop.git',
        'git@work.alias:acme/shop.git',
        'unknown:acme/shop',
      ]) {
        assert.equal((await openTracker({ baseUrl }).getIssue(7)).number, 7);
      }
    });

    it('ignores settings that colour the output of gh', async function () {
      const { tracker } = await startTrackerHarness(this);
      Object.assign(process.env, { GH_FORCE_TTY: '1', CLICOLOR_FORCE: '1', GH_DEBUG: 'api' });
      assert.equal((await tracker.getIssue(7)).number, 7);
    });

    it('reports a cause and a remediation for each missing prerequisite', async function () {
      const { settings, github } = await startTrackerHarness(this);
      const check = async () => openGitHub({ ...settings, baseUrl: '/srv/shop.git' }).checkAccess();
      const assertDiagnosis = (detail, remediation) =>
        assert.rejects(check, ({ message }) => {
          const [, cause, advice] = /^(.*\.) ([A-Z].*)$/s.exec(message);
          return detail.test(cause) && remediation.test(advice);
        });
      assert.equal(await check(), 'acme/shop, as runner-account');
      github.permissions['runner-account'] = 'read';
      await assertDiagnosis(/cannot write/, /write access/);
      process.env.GH_REPO = 'acme/gone';
      await assertDiagnosis(/Not Found/, /^Check that it exists/);
      github.fail({ status: 401, json: { message: 'Requires authentication' } });
      await assertDiagnosis(/Requires authentication/, /gh auth login/);
      delete process.env.GH_TOKEN;
      await assertDiagnosis(/logged out/, /gh auth login/);
      delete process.env.GH_HOST;
      process.env.GH_REPO = 'github.localhost/acme/shop';
      await assertDiagnosis(/logged out/, /gh auth login/);
      process.env.PATH = createTempDir();
      await assertDiagnosis(/not on PATH/, /^Install/);
      assert.throws(() => openGitHub(settings), { code: 'no-tracker' });
      delete process.env.GH_REPO;
      await assertDiagnosis(/not on GitHub/, /GH_REPO/);
    });
  });
});
