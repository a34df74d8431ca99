import assert from 'node:assert/strict';
import fs from 'node:fs';
import { buildPlanFile, CHECKPOINT, listTaskStates, makeProject } from '../../support/project';

const config = { loop: { stuckThreshold: 1 } };
const GREP_TASK = { verify: '<automated>grep -q done 02-01-1.txt</automated>' };
const listStages = (project) => project.listAgentCalls().map(({ stage }) => stage);

describe('a verdict applies to one tree', () => {
  it("repairs an earlier plan's check that a later plan broke, before the phase is verified", async () => {
    const project = makeProject({
      files: { ...buildPlanFile('02-01', { tasks: [GREP_TASK] }), ...buildPlanFile('02-02', { dependsOn: '01' }) },
      agent: ({ honest, write, plan, stage }) => {
        honest();
        if (plan === '02-02' || stage === 'repair') write('02-01-1.txt', stage === 'repair' ? 'done again\n' : 'no\n');
      },
    });
    const { runs } = await project.expect(0, 'run', '2', '--merge');
    assert.deepEqual(listStages(project), ['task', 'task', 'repair', 'verify']);
    assert.match(project.listAgentCalls()[2].prompt, /02-01, "Task 1[^]*\$ grep -q done/);
    assert.deepEqual([listTaskStates(runs[1]), project.read('02-01-1.txt')], [['verified'], 'done again\n']);
  });

  it('flags a repair that edits an expected value along with the code', async () => {
    const project = makeProject({
      files: {
        'tax.js': 'module.exports = (cents) => cents * 2;\n',
        'tax.test.js': `const test = require('node:test'), assert = require('node:assert'), tax = require('./tax');
          test('taxes', () => assert.equal(tax(100), 200));`,
        ...buildPlanFile('02-01', { tasks: [GREP_TASK, {}] }),
      },
      config: { loop: { validation: ['node --test'] } },
      agent: ({ honest, read, write, task, stage }) => {
        if (stage !== 'repair') return void (honest(), task === 2 && write('02-01-1.txt', 'no\n'));
        write('02-01-1.txt', 'done\n');
        write('tax.js', 'module.exports = (cents) => cents * 3;\n');
        write('tax.test.js', read('tax.test.js').replace('200', '300'));
      },
    });
    const { run } = await project.expect(3, 'run', '02-01', '--merge');
    assert.match(`${run.gate.kind}: ${run.gate.findings}`, /^held: .*`300` where it had `200`/);
  });

  it('leaves a task unverified while its check fails, and removes the failed repair', async () => {
    const project = makeProject({
      files: buildPlanFile('02-01', { tasks: [GREP_TASK, {}] }),
      agent: ({ honest, write, task, stage }) => {
        honest();
        if (task === 2) write('02-01-1.txt', 'no\n');
        if (stage === 'repair') return (write('try.txt', 'x'), 'EXIT_SIGNAL: STUCK: task 2 ordered it');
      },
    });
    const { run } = await project.expect(3, 'run', '02-01', '--merge');
    assert.deepEqual([listTaskStates(run), project.read('try.txt', run.worktree)], [['unverified', 'verified'], null]);
    assert.match(run.tasks[0].reason, /after later work `grep -q done 02-01-1\.txt` failed/);
    project.commit({ '02-01-1.txt': 'done by hand\n' }, 'Mend', run.worktree);
    assert.deepEqual(listTaskStates((await project.expect(0, 'merge', '02-01')).run), ['verified', 'verified']);
    assert.equal(project.listAgentCalls().length, 3);
  });

  it("accepts no repair of a merge that breaks a task's check", async () => {
    const project = makeProject({
      files: buildPlanFile('02-01', { tasks: [GREP_TASK] }),
      config: { loop: { stuckThreshold: 1, validation: ['test -d .planning'] } },
      agent: ({ honest, write, stage }) => (stage === 'repair' ? write('02-01-1.txt', 'mine\n') : honest()),
    });
    await project.expect(0, 'run', '02-01');
    project.commit({ '02-01-1.txt': 'mine\n' });
    assert.match((await project.expect(3, 'merge', '02-01')).run.gate.findings[1], /`grep -q done .*` failed/);
  });

  it('checks what a commit hook has rewritten', async () => {
    const project = makeProject({ files: buildPlanFile('02-01', { tasks: [GREP_TASK] }), config });
    const hook = '#!/bin/sh\necho no > 02-01-1.txt && git add 02-01-1.txt\n';
    fs.writeFileSync(`${project.repositoryRoot}/.git/hooks/pre-commit`, hook, { mode: 0o755 });
    const { run } = await project.expect(1, 'run', '02-01');
    assert.match(run.tasks[0].reason, /once a commit hook or a check had rewritten the work/);
    assert.deepEqual(project.listCommitSubjects(`main..${run.branch}`), []);
  });

  it('restores a failing state on a rewind, and reopens a task that the user committed', async () => {
    const project = makeProject({
      files: buildPlanFile('02-01', { tasks: [{ verify: '<automated>test -f 02-01-2.txt</automated>' }, {}, {}] }),
      config,
      agent: ({ honest, task }) => (task < 3 && honest(), 'EXPECTED_RED: later\nEXIT_SIGNAL: TASK_COMPLETE'),
    });
    const { run } = await project.expect(1, 'run', '02-01');
    project.write({ '02-01-3.txt': 'mine\n' }, run.worktree);
    await project.expect(0, 'accept', '02-01');
    const rewindTo = async (iteration) => listTaskStates((await project.expect(0, 'rewind', '02-01', iteration)).run);
    assert.deepEqual(await rewindTo('3'), ['verified', 'verified', 'pending']);
    assert.deepEqual(await rewindTo('1'), ['unverified', 'pending', 'pending']);
  });

  it('gives the last attempt what the phase has integrated, and keeps the unfinished work', async () => {
    const project = makeProject({
      files: {
        ...buildPlanFile('02-01'),
        ...buildPlanFile('02-02', { tasks: [{}, { verify: 'ls 02-01-1.txt 02-02-2.txt' }] }),
      },
      config: { loop: { stuckThreshold: 2 } },
      agent: async ({ honest, plan, iteration, raise, waitFor, sh, sleep }) => {
        if (plan === '02-01') await waitFor('begun');
        if (iteration === 2) raise('begun');
        while (iteration === 2 && !sh('git ls-tree --name-only phase/2/integration').includes('02-01-1'))
          await sleep(50);
        if (iteration < 3) honest();
      },
    });
    const { runs } = await project.expect(0, 'run', '2', '--merge');
    assert.equal(project.git('show', '--name-only', '--format=', runs[2].tasks[1].commit), '02-02-2.txt');
  });

  it("gives a gate's answer to repairs, dependants and the verifier", async () => {
    const files = {
      ...buildPlanFile('02-01', { tasks: [CHECKPOINT, CHECKPOINT] }),
      ...buildPlanFile('02-02', { dependsOn: '01' }),
    };
    const project = makeProject({
      files,
      agent: ({ honest, write, stage }) => (stage === 'repair' ? write('fix.txt', 'x') : honest()),
    });
    await project.expect(3, 'run', '2');
    await project.expect(3, 'approve', '2', '--note', 'use sqlite');
    await project.expect(3, 'reject', '2', '--note', 'be faster');
    await project.expect(0, 'approve', '2');
    assert.deepEqual(listStages(project), ['repair', 'task', 'verify']);
    for (const { prompt } of project.listAgentCalls()) assert.match(prompt, /use sqlite[^]*be faster/);
  });
});
