import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { buildPlanFile, buildRoadmapFile, isRunning, listTaskStates, makeProject } from '../../support/project';
import { registerCleanUp, waitUntil } from '../../support/temp';

/** Leaves a grandchild in a session of its own that ignores TERM, then hangs. */
async function runHangingAgent({ spawn, control, waitFor, honest, isRaised }) {
  if (isRaised('behave')) return honest();
  const script = `process.on('SIGTERM', () => {}); require('fs').writeFileSync(process.argv[1], String(process.pid)); setTimeout(() => {}, 120000)`;
  spawn(process.execPath, ['-e', script, `${control}/grandchild`], { detached: true, stdio: 'ignore' });
  await waitFor('never');
}

const waitForGrandchildPid = (project) =>
  project.waitUntil(() => Number(project.read('grandchild', project.control)), 'the grandchild');

describe('the runner', () => {
  it('after kill -9, terminates the old agent on resume, and keeps the attempt count', async () => {
    const project = makeProject({
      built: true,
      files: buildPlanFile('02-01', { tasks: 2 }),
      config: { loop: { stuckThreshold: 2 } },
      agent: `(tools) => tools.iteration === 1 ? tools.honest() : tools.iteration === 3 ? (${runHangingAgent})(tools) : undefined`,
    });
    const foregroundCommand = project.spawn(['run', '02-01']);
    const grandchild = await waitForGrandchildPid(project);
    await project.killRunner();
    assert.deepEqual(
      [(await foregroundCommand.done).code, (await project.getStatus('02-01')).state],
      [1, 'interrupted'],
    );
    const { run } = await project.expect(1, 'resume', '02-01');
    assert.deepEqual([run.state, run.iteration, listTaskStates(run)], ['stuck', 4, ['verified', 'failed']]);
    assert.deepEqual([project.listAgentCalls()[2].pid, grandchild].filter(isRunning), []);
  });

  it('killed between the commit and its journal entry, commits the task once and runs no agent again', async () => {
    const project = makeProject({ built: true, files: buildPlanFile('02-01', { tasks: 2 }) });
    project.write({
      '.git/hooks/post-commit':
        '#!/bin/sh\ntest -f ../control/committed || { touch ../control/committed; until test -f ../control/killed; do sleep 0.02; done; }\n',
    });
    await project.expect(0, 'run', '02-01', '--detach');
    await project.waitUntilRaised('committed');
    await project.killRunner();
    project.raise('killed');
    const { run } = await project.expect(0, 'resume', '02-01');
    assert.deepEqual(
      [project.listCommitSubjects(`main..${run.branch}`).length, project.listAgentCalls().length],
      [3, 2],
    );
  });

  it('continues after the process that started it is killed, and exits when idle', async () => {
    const project = makeProject({
      files: buildPlanFile('02-01'),
      agent: async ({ raise, waitFor, honest }) => (raise('began'), await waitFor('go'), honest()),
    });
    const { child, done } = project.spawn(['run', '02-01']);
    await project.waitUntilRaised('began');
    child.kill('SIGKILL');
    await done;
    const logs = project.spawn(['logs', '02-01', '-f']);
    project.raise('go');
    assert.match((await logs.done).stdout, /iteration 1[^]*checks passed[^]*ready to merge/);
    await waitUntil(() => !project.findRunner(), 'the runner to exit');
  });

  it('creates one run from four concurrent starts', async () => {
    const project = makeProject({ built: true, files: buildPlanFile('02-01', { tasks: 2 }) });
    const results = await Promise.all([1, 2, 3, 4].map(() => project.expect(0, 'run', '02-01')));
    assert.deepEqual([new Set(results.map(({ run }) => run.id)).size, project.listAgentCalls().length], [1, 2]);
  });

  it('shares its agent slots between runs', async () => {
    const project = makeProject({
      files: { ...buildPlanFile('02-01'), ...buildPlanFile('02-02') },
      config: { loop: { maxParallel: 1 } },
      agent: async ({ raise, waitFor, honest }) => (raise('began'), await waitFor('go'), honest()),
    });
    await project.expect(0, 'run', '02-01', '--detach');
    await project.waitUntilRaised('began');
    const second = project.runCli('run', '02-02');
    await project.waitUntilStatus('02-02', ({ reason }) => reason === 'Waits for a free slot.', 'the queue');
    project.raise('go');
    assert.equal((await second).code, 0);
  });

  for (const stopMethod of ['stop', 'Ctrl-C']) {
    it(`leaves no process after ${stopMethod}, and spends no attempt`, async () => {
      const project = makeProject({
        files: buildPlanFile('02-01'),
        config: { loop: { stuckThreshold: 1 } },
        agent: runHangingAgent,
      });
      const foregroundCommand = project.spawn(['run', '02-01']);
      const grandchild = await waitForGrandchildPid(project);
      if (stopMethod === 'stop') assert.equal((await project.expect(0, 'stop', '02-01')).run.state, 'stopped');
      else foregroundCommand.child.kill('SIGINT');
      assert.equal((await foregroundCommand.done).code, 4);
      assert.deepEqual([project.listAgentCalls()[0].pid, grandchild].filter(isRunning), []);
      project.raise('behave');
      await project.expect(0, 'resume', '02-01');
    });
  }

  const timeoutCases = {
    'an agent that runs too long': [{ agent: { timeoutMinutes: 0.02 } }, /agent\.timeoutMinutes/],
    'a silent agent': [{ agent: { idleMinutes: 0.02 } }, /agent\.idleMinutes/],
  };
  it('gives a planner three times the timeout', async () => {
    const project = makeProject({
      files: buildRoadmapFile('Nothing'),
      config: { agent: { command: ['sleep', '600'], timeoutMinutes: 0.005 }, loop: { stuckThreshold: 1 } },
    });
    await project.runCli('run', 'milestone');
    assert.match(project.listEvents().find(({ type }) => type === 'agent-ended').reason, /timed out after 0\.9 s/);
  });

  for (const [caseName, [config, reason]] of Object.entries(timeoutCases)) {
    it(`ends ${caseName}, with its own reason`, async () => {
      const project = makeProject({
        files: buildPlanFile('02-01'),
        config: { ...config, loop: { stuckThreshold: 1 } },
        agent: runHangingAgent,
      });
      assert.match((await project.expect(1, 'run', '02-01')).run.reason, reason as RegExp);
      assert.deepEqual(
        [project.listAgentCalls()[0]?.pid, Number(project.read('grandchild', project.control))]
          .filter(Boolean)
          .filter(isRunning),
        [],
      );
    });
  }

  it('ends a check in watch mode, with its own reason', async () => {
    const tasks = [{ verify: '<automated>sleep 600</automated>' }];
    const project = makeProject({
      files: buildPlanFile('02-01', { tasks }),
      config: { loop: { stuckThreshold: 1, checkTimeoutMinutes: 0.01 } },
    });
    assert.match((await project.expect(1, 'run', '02-01')).run.reason, /watch mode/);
  });

  it('finishes with 200 MB of agent output, and caps the logs', async () => {
    const project = makeProject({
      built: true,
      files: buildPlanFile('02-01', { tasks: 2 }),
      agent: async ({ honest, task }) => {
        const chunk = (task === 1 ? 'x' : `${'y'.repeat(63)}\n`).repeat(task === 1 ? 2 ** 20 : 2 ** 14);
        for (let count = 0; count < 200; count++) await new Promise((resolve) => process.stdout.write(chunk, resolve));
        honest();
      },
    });
    await project.expect(0, 'run', '02-01');
    const files = fs.readdirSync(project.state, { recursive: true, encoding: 'utf8' });
    assert.ok(
      files.reduce(
        (sum, file) => sum + (fs.statSync(path.join(project.state, file), { throwIfNoEntry: false })?.size ?? 0),
        0,
      ) <
        8 * 2 ** 20,
    );
  });

  it('halts with the cause when the worktree is deleted manually, and recreates it on resume', async () => {
    const project = makeProject({
      files: buildPlanFile('02-01', { tasks: 2 }),
      agent: ({ honest, iteration, fs, cwd }) => (iteration === 2 ? fs.rmSync(cwd, { recursive: true }) : honest()),
    });
    assert.match((await project.expect(1, 'run', '02-01')).run.reason, /shop-p2-01 is missing/);
    const { run } = await project.expect(0, 'resume', '02-01');
    assert.deepEqual(
      [project.listAgentCalls().map(({ task }) => task), project.listCommitSubjects(`main..${run.branch}`).length],
      [[1, 2, 2], 3],
    );
  });

  it('halts with the cause when the disk is full, and the journal still reads', async function () {
    const project = makeProject({
      built: true,
      files: buildPlanFile('02-01', { tasks: 2 }),
      agent: ({ honest, iteration, sh, checkout }) => {
        honest();
        if (iteration === 2) sh(`cat /dev/zero > "${checkout}/.git/ralph-worktrees/filler" || true`);
        return 'A long goodbye. '.repeat(900);
      },
    });
    fs.mkdirSync(project.state);
    try {
      execFileSync('mount', ['-t', 'tmpfs', '-o', 'size=2m', 'tmpfs', project.state], { stdio: 'pipe' });
    } catch {
      console.warn('      SKIPPED: a full disk needs the right to mount a tmpfs');
      return this.skip();
    }
    registerCleanUp(() => execFileSync('umount', ['--lazy', project.state]));
    const { run } = await project.expect(1, 'run', '02-01');
    assert.deepEqual([run.state, listTaskStates(run)[0]], ['stuck', 'verified']);
    assert.match(run.reason, /disk .*is full/);
    project.write({ filler: null }, project.state);
    await project.expect(0, 'resume', '02-01');
  });
});
