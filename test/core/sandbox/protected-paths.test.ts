import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { runOrphanedCleanups, runWithCleanup } from '../../../src/sandbox/cleanup';
import { createPlaceholders } from '../../../src/sandbox/protected-paths';
import { readJson, readText } from '../../../src/util/files';
import { createTempDir } from '../../support/temp';

/** Starts a fake process. The result ends it, and resolves to the messages of its cleanup. */
function startFakeProcess(restore, policy = {}) {
  const exit = Promise.withResolvers();
  const cleanup = runWithCleanup({ restore, unlink: [], ...policy }, () => exit.promise);
  return async () => (exit.resolve(), (await cleanup).messages);
}

describe('protected paths on Linux', () => {
  before(function () {
    if (process.platform !== 'linux') this.skip();
  });

  it('creates an empty placeholder of each type, and changes no existing file or dangling symlink', () => {
    const directory = createTempDir({ 'existing.md': 'text' });
    fs.symlinkSync('absent', path.join(directory, 'link.json'));
    const files = createPlaceholders(directory, ['new.md', 'new.json', 'existing.md', 'link.json', 'skills/']);
    assert.deepEqual(files.slice(0, 4).map(readText), ['', '{}\n', 'text', null]);
    assert.deepEqual([fs.readlinkSync(files[3]), fs.readdirSync(files[4])], ['absent', []]);
  });

  it('restores a missing path and a symlink, keeps their new content, and leaves a mountable file alone', async () => {
    const directory = createTempDir({ mountable: 'old' });
    const files = ['missing', 'link', 'mountable', 'unchanged'].map((name) => path.join(directory, name));
    fs.symlinkSync('mountable', files[1]);
    const endProcess = startFakeProcess(files);
    fs.rmSync(files[1]);
    for (const file of files.slice(0, 3)) fs.writeFileSync(file, 'new');
    const backups = (await endProcess()).map((message) => readText(/kept as (.*)\.$/.exec(message)[1]));
    assert.deepEqual(
      [backups, readText(files[0]), fs.readlinkSync(files[1]), readText(files[2])],
      [['new', 'new'], null, 'mountable', 'new'],
    );
  });

  it('shares one baseline among concurrent processes, and takes a new one after the last has ended', async () => {
    const link = path.join(createTempDir(), 'link');
    const replaceLink = (target) => (fs.rmSync(link, { force: true }), fs.symlinkSync(target, link));
    replaceLink('original');
    const endFirst = startFakeProcess([link]);
    replaceLink('changed');
    const endSecond = startFakeProcess([link]);
    assert.deepEqual([(await endFirst()).length, await endSecond(), fs.readlinkSync(link)], [1, [], 'original']);
    replaceLink('chosen-by-user');
    assert.deepEqual([await startFakeProcess([link])(), fs.readlinkSync(link)], [[], 'chosen-by-user']);
  });

  it('reports a path that it cannot restore, and restores the others', async () => {
    const directory = createTempDir({ 'deleted/target': '' });
    const files = [`${directory}/deleted/link`, `${directory}/missing`];
    fs.symlinkSync('target', files[0]);
    const endProcess = startFakeProcess(files);
    fs.rmSync(`${directory}/deleted`, { recursive: true });
    fs.writeFileSync(files[1], 'new');
    assert.match((await endProcess()).join('\n'), /link changed .* could not be restored: ENOENT.*\n.* was restored/);
  });

  it('runs the cleanup of a dead owner once, and not that of a live one', async () => {
    const [directory, gitDirectory, stateDirectory] = [createTempDir(), createTempDir(), createTempDir()];
    const [link, reflog] = [`${directory}/link`, `${gitDirectory}/HEAD`];
    const recordDirectory = `${stateDirectory}/sandbox-cleanups`;
    fs.symlinkSync('original', link);
    const endProcess = startFakeProcess([link], { unlink: [gitDirectory], stateDirectory });
    fs.rmSync(link);
    fs.symlinkSync(link, reflog);
    assert.deepEqual([await runOrphanedCleanups(stateDirectory), fs.readdirSync(directory)], [[], []]);

    const recordFile = path.join(recordDirectory, fs.readdirSync(recordDirectory)[0]);
    const owner = { pid: process.pid, startedAt: 'earlier' };
    fs.writeFileSync(recordFile, JSON.stringify({ ...readJson(recordFile), owner }));
    assert.match((await runOrphanedCleanups(stateDirectory)).join(), /link changed .* was restored\.$/);
    assert.deepEqual(
      [fs.readlinkSync(link), fs.readdirSync(gitDirectory), fs.readdirSync(recordDirectory)],
      ['original', [], []],
    );
    await endProcess();
  });
});
