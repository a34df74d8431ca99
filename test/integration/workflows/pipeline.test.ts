import assert from 'node:assert/strict';
import { buildPlanFile, CHECKPOINT, isRunning, listTaskStates, makeProject } from '../../support/project';

const CONTROL = '"$HOME/../control"';

/** A shell command that waits for `flag` on any tree that has the work of task 1. */
const buildWaitCommand = (flag) =>
  `while [ -e 02-01-1.txt ] && [ -d ${CONTROL} ] && [ ! -e ${CONTROL}/${flag} ]; do sleep 0.02; done`;

function makePipelinedProject({ tasks = 2 as unknown, files = {}, loop, agent }) {
  return makeProject({
    files: { ...buildPlanFile('02-01', { tasks }), ...files },
    config: { loop: { pipeline: true, ...loop } },
    agent,
  });
}

const listCalledTasks = (project) => project.listAgentCalls().map(({ task }) => task);
const findSpeculativeRef = (project) => project.listSavedRefs().find((ref) => ref.includes('/speculative-'));

describe('the pipeline', () => {
  it("runs the next task's agent during a task's validation, and finishes both at a pause", async () => {
    const project = makePipelinedProject({
      tasks: [{}, {}, CHECKPOINT, {}],
      loop: { validation: ['sh wait.sh'] },
      files: { 'wait.sh': buildWaitCommand('validate') },
      agent: async ({ task, honest, write, sh, raise, waitFor }) => {
        honest();
        if (task === 1) return (write('scratch.txt', 'x'), 'Left scratch.txt.\n---\nEXIT_SIGNAL: TASK_COMPLETE\n---');
        sh('git rm -q scratch.txt && git commit -qm mine');
        raise('working');
        await waitFor('finish');
      },
    });
    const running = project.runCli('run', '02-01');
    await project.waitUntilRaised('working');
    assert.match((await project.start(['status', '02-01']).done).stdout, /1\.txt {2}checking\n.*2\.txt {2}running\n/);
    assert.match(project.listAgentCalls()[1].prompt, /Left scratch\.txt\./);
    const pausing = project.runCli('pause', '02-01');
    await project.waitUntilPausing();
    project.raise('validate');
    await project.waitUntilEvent('judged');
    assert.deepEqual(listTaskStates(await project.getStatus('02-01')), ['verified', 'running', 'pending', 'pending']);
    project.raise('finish');
    await pausing;
    const { run, stderr } = await running;
    assert.match(stderr, /iteration 1: checks passed[^]*iteration 2: checks passed/);
    assert.deepEqual([run.state, listTaskStates(run)], ['paused', ['verified', 'verified', 'pending', 'pending']]);
    assert.equal(
      project.git('rev-list', '--reverse', `main..${run.branch}`),
      `${run.tasks[0].commit}\n${run.tasks[1].commit}`,
    );
    assert.equal(
      project.git('show', '--no-patch', '--format=%b', run.tasks[0].commit),
      'Passes: test -f 02-01-1.txt\nPasses: sh wait.sh\nFails without this change: test -f 02-01-1.txt\n\nLoop iteration 1',
    );
    assert.equal(project.git('show', '--name-status', '--format=', run.branch), 'A\t02-01-2.txt\nD\tscratch.txt');
    assert.deepEqual(listCalledTasks(project), [1, 2]);
  });

  it('stops the speculative agent if the validation fails, saves its work, and spends no attempt on it', async () => {
    const project = makePipelinedProject({
      loop: { validation: ['sh check.sh'], maxIterations: 3 },
      files: { 'check.sh': `${buildWaitCommand('working')}; test ! -e broken.txt` },
      agent: async ({ iteration, honest, write, fs, raise, waitFor }) => {
        honest();
        if (iteration === 1) return (write('broken.txt', 'x'), raise('first'), await waitFor('noted'));
        if (iteration === 3) return fs.rmSync('broken.txt');
        if (iteration !== 2) return;
        write('draft.txt', 'speculative');
        raise('working');
        await waitFor('never');
      },
    });
    const running = project.expect(0, 'run', '02-01');
    await project.waitUntilRaised('first');
    await project.expect(0, 'note', '02-01', 'Mind the gap');
    project.raise('noted');
    await running;
    const run = await project.getStatus('02-01');
    const calls = project.listAgentCalls();
    assert.deepEqual(listCalledTasks(project), [1, 2, 1, 2]);
    assert.equal(isRunning(calls[1].pid), false);
    assert.match(calls[2].prompt, /check\.sh[^]*Mind the gap/);
    assert.deepEqual(
      run.iterations.map(({ verdict }) => verdict),
      ['failed', null, 'verified', 'verified'],
    );
    const ref = findSpeculativeRef(project);
    assert.equal(project.git('show', `${ref}:draft.txt`), 'speculative');
    assert.ok(run.notices.some((text) => text.includes(ref)));
    assert.deepEqual(
      run.tasks.map(({ commit }) => project.git('show', '--name-only', '--format=', commit)),
      ['02-01-1.txt', '02-01-2.txt'],
    );
  });

  it('opens the gate for flagged work with only that work in the worktree, overlay files included', async () => {
    const project = makePipelinedProject({
      loop: { validation: ['sh tap.sh'] },
      files: {
        '.gitignore': '.planning\n',
        'tap.sh': `${buildWaitCommand('working')}
          echo 'TAP version 13'; echo 'ok 1 - adds'
          if [ -e 02-01-1.txt ]; then echo 1..1; else echo 'ok 2 - subtracts'; echo 1..2; fi`,
      },
      agent: async ({ iteration, honest, write, raise, waitFor }) => {
        honest();
        if (iteration !== 2) return;
        write('.planning/draft.md', 'speculative');
        raise('working');
        await waitFor('never');
      },
    });
    const { run } = await project.expect(3, 'run', '02-01');
    assert.deepEqual([run.gate.kind, listTaskStates(run)], ['held', ['held', 'pending']]);
    assert.equal(isRunning(project.listAgentCalls()[1].pid), false);
    assert.equal(project.git('rev-parse', run.branch), project.git('rev-parse', 'main'));
    assert.equal(project.git('-C', run.worktree, 'status', '--porcelain'), 'A  02-01-1.txt');
    assert.equal(project.read('.planning/draft.md', run.worktree), null);
    assert.equal(project.git('show', `${findSpeculativeRef(project)}:.planning/draft.md`), 'speculative');
    const approved = await project.expect(0, 'approve', '02-01', '--revision', run.gate.revision);
    assert.deepEqual(listTaskStates(approved.run), ['approved', 'verified']);
    assert.deepEqual(listCalledTasks(project), [1, 2, 2]);
  });

  it("restores a finished speculative agent's work after a stop, and does not run it again", async () => {
    const project = makePipelinedProject({
      loop: { validation: ['sh wait.sh'] },
      files: { 'wait.sh': buildWaitCommand('validate') },
      agent: ({ honest }) => honest(),
    });
    const running = project.runCli('run', '02-01');
    const countEndedAgents = () => project.listEvents().filter(({ type }) => type === 'agent-ended').length;
    await project.waitUntil(() => countEndedAgents() === 2, 'the speculative agent to end');
    await project.runCli('stop', '02-01');
    const { run: stopped } = await running;
    assert.deepEqual([stopped.state, listTaskStates(stopped)], ['stopped', ['pending', 'pending']]);
    assert.equal(project.git('rev-parse', stopped.branch), project.git('rev-parse', 'main'));
    project.raise('validate');
    const { run } = await project.expect(0, 'resume', '02-01');
    assert.deepEqual(listCalledTasks(project), [1, 2]);
    assert.deepEqual(
      run.tasks.map(({ commit }) => project.git('show', '--name-only', '--format=', commit)),
      ['02-01-1.txt', '02-01-2.txt'],
    );
  });

  it("does not speculate before a task's own commands pass, or on a task that git cannot undo", async () => {
    const project = makePipelinedProject({
      tasks: [
        { verify: '<automated>test -f 02-01-1.txt -a -f report.log</automated>' },
        {},
        { files: '02-01-3.txt, out.log' },
      ],
      loop: { validation: ['echo ok > report.log'] },
      files: { '.gitignore': '*.log\n' },
      agent: ({ honest }) => honest(),
    });
    const { run } = await project.expect(0, 'run', '02-01');
    assert.deepEqual(listTaskStates(run), ['verified', 'verified', 'verified']);
    assert.deepEqual(
      project.listEvents().flatMap(({ type }) => (/^(iteration-started|judged|speculation)/.test(type) ? type : [])),
      Array.from({ length: 3 }, () => ['iteration-started', 'judged']).flat(),
    );
  });

  it('shows a post-commit hook only accepted commits', async () => {
    const project = makePipelinedProject({ loop: {}, agent: ({ honest }) => honest() });
    project.write({ '.git/hooks/post-commit': `#!/bin/sh\ngit rev-parse HEAD >> ${CONTROL}/commits\n` });
    const { run } = await project.expect(0, 'run', '02-01');
    assert.equal(
      project.read('commits', project.control).trim(),
      project.git('rev-list', '--reverse', `main..${run.branch}`),
    );
  });
});
