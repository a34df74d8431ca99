import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { selectNodeExecutable, startDetached } from '../../../src/process/detach';
import { getCurrentProcessId, isAlive } from '../../../src/process/identity';
import { stopSupervising, superviseChildren } from '../../../src/process/orphans';
import { parsePs, readStartTime } from '../../../src/process/process-table';
import { runShell } from '../../../src/process/shell';
import { useEnvironment } from '../../support/environment';
import { isRunning, waitForPid } from '../../support/process-probes';
import { createTempDir, registerCleanUp, waitUntil } from '../../support/temp';

const quoteSourcePath = (file) => JSON.stringify(path.resolve(__dirname, '../../../src/process', file));

/** Starts a detached fake runner, which supervises its children and then runs `body`. */
async function startRunner(body) {
  const cwd = createTempDir({
    'runner.cjs': `
      require(${JSON.stringify(require.resolve('tsx/cjs'))});
      const { runShell } = require(${quoteSourcePath('shell.ts')});
      const { spawn } = require('child_process');
      require(${quoteSourcePath('orphans.ts')}).superviseChildren('records').then(() => {
        require('fs').writeFileSync('runner', String(process.pid));
        ${body}
      });`,
  });
  startDetached('runner.cjs', [], { cwd, logFile: path.join(cwd, 'log') });
  registerCleanUp(stopSupervising);
  const pid = await waitForPid(`${cwd}/runner`);
  const id = { pid, startedAt: readStartTime(pid) };
  const killRunner = () => process.kill(pid, 'SIGKILL') && waitUntil(() => !isAlive(id), 'the runner to die');
  return { cwd, records: path.join(cwd, 'records'), kill: killRunner };
}

describe('superviseChildren', () => {
  it("terminates a dead runner's children, but not a live one's", async () => {
    const {
      cwd,
      records,
      kill: killRunner,
    } = await startRunner(`
      runShell('(sleep 100 & echo $! > orphan); env -i sleep 100 & echo $! > bare; wait', { cwd: '.' });`);
    const pids = [await waitForPid(`${cwd}/orphan`), await waitForPid(`${cwd}/bare`)];
    await superviseChildren(records);
    assert.deepEqual(pids.filter(isRunning), pids);

    await killRunner();
    await superviseChildren(records);
    assert.deepEqual(pids.filter(isRunning), []);
    stopSupervising();
    assert.deepEqual(fs.readdirSync(records), []);
  });

  it("lets a dead runner's git finish, terminates a hung hook, and leaves git's daemons running", async () => {
    const {
      cwd,
      records,
      kill: killRunner,
    } = await startRunner(`
      spawn('sh', ['-c', 'until [ -e go ]; do sleep 0.05; done; sleep 0.3; touch finished'], { stdio: 'ignore' });
      spawn('sh', ['-c', 'echo $$ > hook; exec sleep 100'], { stdio: 'ignore' });
      spawn('bash', ['-c', 'echo $$ > daemon; exec -a git-fsmonitor--daemon sleep 100'], { stdio: 'ignore' });`);
    const [hook, daemon] = [await waitForPid(`${cwd}/hook`), await waitForPid(`${cwd}/daemon`)];
    registerCleanUp(() => process.kill(daemon));
    await killRunner();
    fs.writeFileSync(`${cwd}/go`, '');
    await superviseChildren(records);
    assert.deepEqual([fs.existsSync(`${cwd}/finished`), isRunning(hook), isRunning(daemon)], [true, false, true]);
  });

  it('does not kill a process that reuses a recorded pid, and tolerates a truncated record', async () => {
    const cwd = createTempDir();
    const stop = new AbortController();
    const unrelatedProcess = runShell('echo $$ > pid; exec sleep 100', { cwd, signal: stop.signal });
    const pid = await waitForPid(`${cwd}/pid`);
    const records = createTempDir({
      RALPH_WORKTREES_TAG_0123456789ABCDEF: `${pid} before\n${pid} before\n12`,
      notes: '',
    });
    registerCleanUp(stopSupervising);
    await superviseChildren(records);
    stop.abort();
    assert.equal((await unrelatedProcess).ending, 'aborted');
    assert.ok(fs.existsSync(`${records}/notes`) && !fs.existsSync(`${records}/RALPH_WORKTREES_TAG_0123456789ABCDEF`));
  });
});

describe('startDetached', () => {
  it('logs stderr, and is terminated with the check that started it', async () => {
    const cwd = createTempDir({
      'runner.cjs': `console.error('up'); require('fs').writeFileSync('pid', String(process.pid)); setTimeout(() => {}, 1e5)`,
      'frontend.cjs': `
        require(${JSON.stringify(require.resolve('tsx/cjs'))});
        require(${quoteSourcePath('detach.ts')}).startDetached('runner.cjs', [], { cwd: '.', logFile: 'log' });`,
    });
    await runShell('"$NODE" frontend.cjs && until [ -s pid ]; do sleep 0.05; done', {
      cwd,
      env: { NODE: process.execPath },
    });
    assert.ok(!isRunning(await waitForPid(`${cwd}/pid`)));
    assert.equal(fs.readFileSync(`${cwd}/log`, 'utf8'), 'up\n');
  });
});

describe('selectNodeExecutable', () => {
  it("prefers the user's Node.js in the editor on Windows, unless it is too old", function () {
    if (process.platform === 'win32') this.skip();
    const editor = { platform: 'win32', versions: { electron: '39.0.0' } };
    const selectWithVersion = (version, host = editor) => {
      const bin = createTempDir({ 'node.exe': `#!/bin/sh\necho ${version}\n` });
      process.env.PATH = bin;
      return selectNodeExecutable(host) === `${bin}/node.exe`;
    };
    useEnvironment({});
    assert.deepEqual(
      [
        selectWithVersion('v26.0.0'),
        selectWithVersion('v20.19.0'),
        selectWithVersion('v26.0.0', { ...editor, versions: {} }),
      ],
      [true, false, false],
    );
  });
});

describe('isAlive', () => {
  it('distinguishes this process from another with the same pid', () => {
    assert.ok(isAlive(getCurrentProcessId()));
    assert.ok(!isAlive({ pid: process.pid, startedAt: 'earlier' }));
    assert.ok(!isAlive({ pid: 0, startedAt: '' }));
  });

  it('treats a zombie as dead', async () => {
    const cwd = createTempDir();
    const stop = new AbortController();
    const parent = runShell('sleep 100 & echo $! > pid; exec sleep 100', { cwd, signal: stop.signal });
    const pid = await waitForPid(`${cwd}/pid`);
    const id = { pid, startedAt: readStartTime(pid) };
    assert.ok(isAlive(id));
    process.kill(pid, 'SIGKILL');
    await waitUntil(() => !isAlive(id), 'the zombie to count as dead');
    stop.abort();
    await parent;
  });
});

describe('parsePs', () => {
  it('reads live rows', () => {
    const output =
      '  12     1    12 Ss   Fri Dec  4 06:07:44 2026     sleep 9 A=1\n  13    12    12 Z    Fri Dec  4 06:07:45 2026     (sh)\n';
    const row = { pid: 12, parent: 1, group: 12, startedAt: 'Fri Dec  4 06:07:44 2026', environment: 'sleep 9 A=1' };
    assert.deepEqual(parsePs(output), [row]);
  });
});
