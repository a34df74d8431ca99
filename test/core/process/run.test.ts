import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import * as fc from 'fast-check';
import { buildChildEnvironment } from '../../../src/process/environment';
import { captureProcess, runProcess } from '../../../src/process/run';
import { quoteShell, runShell, SHELL_NAME } from '../../../src/process/shell';
import { TailBuffer } from '../../../src/process/tail-buffer';
import { useEnvironment } from '../../support/environment';
import { isRunning, waitForPid } from '../../support/process-probes';
import { createTempDir } from '../../support/temp';

const buildNodeArgv = (source) => [process.execPath, '-e', source];

describe('runProcess', () => {
  it('passes the input, and returns both streams and the exit code of a direct child', async () => {
    const argv = buildNodeArgv('process.stdin.pipe(process.stdout); console.error(process.ppid); process.exitCode = 3');
    const { ending, exitCode, stdout, stderr, output } = await captureProcess({
      argv,
      cwd: createTempDir(),
      input: 'é\n',
    });
    assert.deepEqual([ending, exitCode, stdout, Number(stderr)], ['exited', 3, 'é\n', process.pid]);
    assert.ok(output.includes(stdout) && output.includes(stderr));
  });

  it('tolerates input that is never read, and a log that cannot be written', async () => {
    const cwd = createTempDir({ file: '' });
    const result = await runShell('echo hi', { cwd, input: 'x'.repeat(5e6), logFile: path.join(cwd, 'file', 'log') });
    assert.deepEqual([result.exitCode, result.output], [0, 'hi\n']);
  });

  it("continues when the log's disk is full", async function () {
    if (!fs.existsSync('/dev/full')) this.skip();
    assert.equal((await runShell('echo hi', { cwd: createTempDir(), logFile: '/dev/full' })).output, 'hi\n');
  });

  it('reports why a program did not start', async () => {
    const cwd = createTempDir({ plain: '' });
    for (const [spec, cause] of [
      [{ argv: ['./absent'], cwd }, /absent was not found/],
      [{ argv: ['./plain'], cwd }, /not executable/],
      [{ argv: buildNodeArgv(''), cwd: path.join(cwd, 'gone') }, /directory .*gone does not exist/],
      [{ argv: buildNodeArgv('\0'), cwd }, /could not start/],
    ]) {
      const { ending, output } = await runProcess(spec);
      assert.equal(ending, 'not-found');
      assert.match(output, cause);
    }
  });

  it('distinguishes an idle timeout from a total timeout', async () => {
    const cwd = createTempDir();
    assert.equal((await runShell('sleep 100', { cwd, idleMs: 50, timeoutMs: 60_000 })).ending, 'silent');
    assert.equal((await runShell('yes', { cwd, idleMs: 60_000, timeoutMs: 50 })).ending, 'timeout');
  });

  it('starts nothing once aborted', async () => {
    const cwd = createTempDir();
    assert.equal((await runShell('touch ran', { cwd, signal: AbortSignal.abort() })).ending, 'aborted');
    assert.deepEqual(fs.readdirSync(cwd), []);
  });

  it("terminates the child before it rethrows a listener's error", async () => {
    const cwd = createTempDir();
    const onStdout = () => assert.fail('the journal is full');
    await assert.rejects(runShell('echo $$ > pid; echo hi; sleep 100', { cwd, onStdout }), /journal is full/);
    assert.ok(!isRunning(await waitForPid(`${cwd}/pid`)));
  });

  it('omits the environment variables of the editor, another repository or another agent', async () => {
    useEnvironment({
      ELECTRON_RUN_AS_NODE: '1',
      VSCODE_PID: '1',
      GIT_DIR: 'x',
      RALPH_TASK: '1',
      GIT_AUTHOR_NAME: 'a',
    });
    const argv = buildNodeArgv('console.log(Object.keys(process.env).join(" "))');
    const { stdout } = await captureProcess({ argv, cwd: createTempDir(), env: { RALPH_RUN: 'r' } });
    assert.match(stdout, /GIT_AUTHOR_NAME.*RALPH_RUN/);
    assert.doesNotMatch(stdout, /ELECTRON|VSCODE|GIT_DIR|RALPH_TASK/);
  });

  it("restores the variables that the editor's snap overrides", async () => {
    useEnvironment({
      SNAP: '/snap/code',
      GDK_PIXBUF_MODULEDIR: '/snap/code',
      GTK_PATH: '/snap/code',
      GTK_PATH_VSCODE_SNAP_ORIG: '',
      XDG_DATA_DIRS: '/snap/code',
      XDG_DATA_DIRS_VSCODE_SNAP_ORIG: '/usr/share',
      ELECTRON_NO_ATTACH_CONSOLE: '1',
      ELECTRON_MIRROR: 'mirror',
    });
    assert.deepEqual(buildChildEnvironment(), { XDG_DATA_DIRS: '/usr/share', ELECTRON_MIRROR: 'mirror' });
  });

  it('appends to the log, and keeps its head and tail within the cap', async () => {
    const cwd = createTempDir();
    const logFile = path.join(cwd, 'logs', 'log');
    for (const command of ['echo first', 'yes | head -c 5000000; echo second', 'echo third']) {
      assert.ok((await runShell(command, { cwd, logFile })).output.length <= 65_536);
    }
    const log = fs.readFileSync(logFile, 'utf8');
    assert.ok(log.startsWith('first\ny\n') && log.endsWith('y\nsecond\nthird\n'));
    assert.equal(log.split('left out').length, 2);
    assert.ok(fs.statSync(logFile).size <= 2 * 2 ** 20);
  });
});

describe('process tree termination', () => {
  const SOURCE = `
    const [how, ignoresTerm] = process.argv.slice(2);
    const script = (ignoresTerm ? 'trap "" TERM; ' : '') + 'echo $$ > pid; exec /bin/sleep 100';
    const options = { stdio: 'inherit', detached: how.includes('session'), env: how.includes('bare') ? {} : undefined };
    require('child_process').spawn('/bin/sh', ['-c', script], options).unref();
    setInterval(() => require('fs').existsSync('leave') && process.exit(), 10);`;

  async function startTree(args, spec = {}) {
    const cwd = createTempDir({ 'parent.cjs': SOURCE });
    const running = runProcess({ argv: [process.execPath, 'parent.cjs', ...args], cwd, ...spec });
    const grandchild = await waitForPid(`${cwd}/pid`);
    assert.ok(isRunning(grandchild));
    return { running, grandchild, leave: () => fs.writeFileSync(`${cwd}/leave`, '') };
  }

  for (const args of [['plain'], ['own session'], ['bare environment'], ['own session', 'ignores TERM']]) {
    it(`kills a grandchild that keeps the pipes open: ${args.join(', ')}`, async () => {
      const { running, grandchild, leave } = await startTree(args);
      leave();
      assert.equal((await running).exitCode, 0);
      assert.ok(!isRunning(grandchild));
    });
  }

  it("kills a grandchild with its own session and no environment, but not another child's", async () => {
    const stop = new AbortController();
    const [stopped, other] = await Promise.all([
      startTree(['bare session'], { signal: stop.signal }),
      startTree(['session']),
    ]);
    stop.abort();
    assert.equal((await stopped.running).ending, 'aborted');
    assert.deepEqual([isRunning(stopped.grandchild), isRunning(other.grandchild)], [false, true]);
    other.leave();
    await other.running;
  });

  it('kills a daemon that is still starting', async function () {
    if (process.platform !== 'linux') this.skip();
    for (let round = 0; round < 30; round++) {
      const { output } = await runShell('setsid sleep 100 & echo $!', { cwd: createTempDir() });
      assert.ok(Number(output) > 0 && !isRunning(Number(output)));
    }
  });
});

describe('runShell', () => {
  it('prefixes its own messages with the shell name', async () => {
    const { exitCode, output } = await runShell('no-such-tool', { cwd: createTempDir() });
    assert.equal(exitCode, 127);
    assert.match(output, new RegExp(`^${SHELL_NAME}: .*no-such-tool: command not found`));
  });

  it('can write to /dev/stderr and /dev/stdout', async () => {
    const { exitCode, output } = await runShell("echo 'a' | tee /dev/stderr > /dev/stdout && exit 4", {
      cwd: createTempDir(),
    });
    assert.deepEqual([exitCode, output], [4, 'a\na\n']);
  });

  it('round-trips a quoted value', async () => {
    const values = ['', "it's $(pwd) `pwd` \\ \n*", ...(await fc.sample(fc.string(), { seed: 1, numRuns: 100 }))];
    const { output } = await runShell(`printf '%s\\0' ${values.map(quoteShell).join(' ')}`, { cwd: createTempDir() });
    assert.deepEqual(output.split('\0').slice(0, -1), values);
  });
});

describe('TailBuffer', () => {
  it('holds the last bytes, however they arrive', async () => {
    const property = fc.property(fc.array(fc.uint8Array({ maxLength: 25 }), { size: 'medium' }), (chunks) => {
      const tail = new TailBuffer(10);
      chunks.forEach((chunk) => tail.write(Buffer.from(chunk)));
      assert.deepEqual(tail.getBytes(), Buffer.concat(chunks).subarray(-10));
    });
    await fc.assert(property, { seed: 1 });
  });
});
