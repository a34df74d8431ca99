import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { inspect } from 'node:util';
import { getDefaultHost } from '../../../src/github/gh-cli';
import { useEnvironment } from '../../support/environment';
import { makeProject } from '../../support/project';
import { createTempDir, writeFiles } from '../../support/temp';
import { findTool } from '../../support/tools';
import { startTrackerHarness } from './harness';

/** A directory with a gh that reports `version`, and passes any other command to the real one. */
const createGhDirectory = (version) =>
  createTempDir({
    gh: `#!/bin/sh\n[ "$1" = --version ] && echo "gh version ${version} (2022-10-04)" && exit\nexec "${findTool('gh')}" "$@"\n`,
  });

describe("gh's version", () => {
  it('is refused below the minimum, before any request, until gh is upgraded', async function () {
    const { openTracker, github } = await startTrackerHarness(this);
    process.env.PATH = createGhDirectory('2.9.0');
    const tracker = openTracker();
    await assert.rejects(tracker.getIssue(7), {
      code: 'tracker-refused',
      message: /gh 2\.9\.0 is installed, but 2\.17\.0 or later is required/,
    });
    assert.deepEqual(github.requests, []);
    fs.copyFileSync(path.join(createGhDirectory('2.17.0'), 'gh'), path.join(process.env.PATH, 'gh'));
    assert.equal((await tracker.getIssue(7)).number, 7);
  });

  it('is reported by doctor below the minimum, also with PRP off', async () => {
    const ghDirectory = createTempDir({ gh: '#!/bin/sh\necho "gh version 2.16.1 (2022-09-22)"\n' });
    const project = makeProject({ env: { PATH: [ghDirectory, process.env.PATH].join(path.delimiter) } });
    const { checks } = await project.expect(0, 'doctor');
    const { status, detail, cure } = checks.find(({ name }) => name === 'GitHub');
    assert.deepEqual([status, detail], ['warning', 'gh 2.16.1 is installed, but 2.17.0 or later is required.']);
    assert.match(cure, /^Upgrade/);
  });
});

describe("gh's token", () => {
  const listTokens = ({ requests }) => requests.map(({ headers }) => headers.authorization.replace('token ', ''));

  it('is cached, and read again after a minute or an HTTP 401', async function () {
    const { tracker, github, clock } = await startTrackerHarness(this);
    await tracker.getIssue(7);
    process.env.GH_TOKEN = 'second';
    await tracker.getIssue(7);
    clock.time = 60_000;
    await tracker.getIssue(7);
    process.env.GH_TOKEN = 'third';
    github.fail({ status: 401 });
    await tracker.getIssue(7);
    assert.deepEqual(listTokens(github), ['dummy', 'dummy', 'second', 'second', 'third']);
  });

  it('appears in no error', async function () {
    const { openTracker, github } = await startTrackerHarness(this);
    const hasNoToken = (error) => !inspect(error, { depth: null, showHidden: true }).includes('s3cret');
    process.env.GH_TOKEN = 's3cret';
    for (const failure of [{ status: 401 }, { status: 500 }, { drop: true }]) {
      const clearFailure = github.fail({ ...failure, times: Infinity });
      await assert.rejects(openTracker().getIssue(7), hasNoToken);
      await assert.rejects(openTracker().actions.dispatch('main', 'run'), hasNoToken);
      clearFailure();
    }
    process.env.GH_TOKEN = 's3cret\nmore';
    await assert.rejects(
      openTracker().getIssue(7),
      (error) => hasNoToken(error) && /invalid characters/.test(error.message),
    );
  });

  it('is not sent to another host that a redirect or a page link names', async function () {
    const { tracker, github } = await startTrackerHarness(this);
    const path = '/repos/acme/shop/issues/7/comments';
    github.fail({ status: 200, json: [], headers: { link: `<http://other.localhost${path}?page=2>; rel="next"` } });
    github.fail({ status: 302, headers: { location: `http://other.localhost${path}` } });
    await assert.rejects(tracker.listComments(7), { message: /Requires authentication/ });
    assert.deepEqual(
      github.requests.map(({ headers }) => [headers.host, 'authorization' in headers]),
      [
        ['api.github.localhost', true],
        ['api.github.localhost', true],
        ['other.localhost', false],
      ],
    );
  });
});

describe("gh's default host", () => {
  it('is GH_HOST, or else the only host with a login, or else github.com', async () => {
    const configDirectory = createTempDir();
    useEnvironment({ GH_CONFIG_DIR: configDirectory });
    assert.equal(await getDefaultHost(), 'github.com');
    writeFiles(configDirectory, { 'hosts.yml': 'one.localhost: { user: dev }\ntwo.localhost: { user: dev }\n' });
    assert.equal(await getDefaultHost(), 'github.com');
    writeFiles(configDirectory, { 'hosts.yml': 'one.localhost: { user: dev }\n' });
    assert.equal(await getDefaultHost(), 'one.localhost');
    process.env.GH_HOST = 'two.localhost';
    assert.equal(await getDefaultHost(), 'two.localhost');
  });
});
