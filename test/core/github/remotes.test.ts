import assert from 'node:assert/strict';
import { appendRemediation } from '../../../src/delivery/pull-request/connection';
import { selectRemotes } from '../../../src/github/remotes';
import { appendPushTime, computePushDelayMs } from '../../../src/remote/transfer/push-pacing';

const FORK = 'git@github.com:dev/shop.git';
const UPSTREAM = 'https://github.com/acme/shop.git';
const REMOTES = { 'remote.upstream.url': UPSTREAM, 'remote.origin.url': FORK };

function select(settings, itemUrl?) {
  const { pushRemote, baseUrl } = selectRemotes(new Map(Object.entries({ ...REMOTES, ...settings })), 'main', itemUrl);
  return [pushRemote, baseUrl];
}

describe('selectRemotes', () => {
  const afterFork = { 'branch.main.remote': 'upstream', 'remote.upstream.gh-resolved': 'base' };

  it('uses one repository unless the settings name another', () => {
    assert.deepEqual(select({}), ['origin', FORK]);
    assert.deepEqual(select({ 'branch.main.remote': 'upstream' }), ['upstream', UPSTREAM]);
    assert.equal(selectRemotes(new Map(), null).pushRemote, null);
  });

  it("pushes to the fork, and opens pull requests in gh's default repository", () => {
    assert.deepEqual(select(afterFork), ['origin', UPSTREAM]);
    assert.deepEqual(select({ 'remote.origin.gh-resolved': 'acme/store' }), ['origin', 'git@github.com:acme/store']);
    assert.deepEqual(select({ ...afterFork, 'remote.origin.url': 'git@gitlab.com:dev/shop' }), ['upstream', UPSTREAM]);
  });

  it('prefers pushRemote to pushDefault', () => {
    const triangular = { 'branch.main.remote': 'upstream', 'remote.pushdefault': 'origin' };
    assert.deepEqual(select(triangular), ['origin', UPSTREAM]);
    assert.deepEqual(select({ ...triangular, 'branch.main.pushremote': 'upstream' }), ['upstream', UPSTREAM]);
  });

  it('keeps the repository of an existing pull request', () => {
    assert.deepEqual(select(afterFork, 'https://github.com/Dev/shop/pull/1'), ['origin', FORK]);
  });
});

describe('a push to GitHub', () => {
  it('gets the one remediation for its rejection', () => {
    const getRemediation = (output) => appendRemediation(output).slice(output.length + 1);
    assert.match(
      getRemediation('GH006: Protected branch\nhas been added to a merge queue.'),
      /^Its pull request[^\n]*$/,
    );
    assert.match(
      getRemediation('GH013: Repository rule violations\n- Push cannot contain secrets'),
      /^GitHub found a secret/,
    );
    assert.match(getRemediation('GH013: Repository rule violations'), /protect that branch/);
  });

  it('is delayed so that no minute has more than six', () => {
    let pushTimes = [];
    let now = 0;
    const allTimes = Array.from({ length: 20 }, () => {
      now += 100 + computePushDelayMs(pushTimes, now + 100);
      pushTimes = appendPushTime(pushTimes, now);
      return now;
    });
    assert.equal(allTimes[5], 600);
    assert.ok(allTimes.slice(6).every((time, index) => time - allTimes[index] === 60_000));
    assert.equal(computePushDelayMs(Array(6).fill(now + 3_600_000), now), 60_000);
  });
});
