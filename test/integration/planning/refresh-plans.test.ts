import assert from 'node:assert/strict';
import { comparePlan } from '../../../src/planning/compare-plan';
import { buildPlanFile, getPlanFixturePath, listTaskStates, makeProject } from '../../support/project';

const config = { loop: { stuckThreshold: 1 } };
const FAILING_TASK = { verify: '<automated>ls no-such-file</automated>' };
const waitForGoFlag = async ({ honest, raise, waitFor }) => (raise('working'), await waitFor('go'), honest());

describe('comparing a plan with what a run was given', () => {
  const buildTask = (name, action = `Do ${name}`, command = 'true') => ({
    name,
    text: `<name>${name}</name><action>${action}</action><verify>${command}</verify>`,
    files: [],
    verify: [{ command }],
  });
  const run = { spec: { tasks: [buildTask('a'), buildTask('b')] }, tasks: [{ acceptedAt: 1 }, { acceptedAt: null }] };
  const edits = {
    'a task put first': [[buildTask('new'), buildTask('Task 2: a', 'Do a'), buildTask('b')], [null, 0, 1], []],
    'a finished task renamed': [[buildTask('first', 'Do a'), buildTask('b')], [0, 1], []],
    "a finished task's check fixed": [[buildTask('a', 'Do a', 'ls'), buildTask('b')], [0, 1], []],
    'a finished task reworded': [[buildTask('a', 'Do more'), buildTask('b')], [0, 1], [0]],
    'a finished task replaced': [[buildTask('other'), buildTask('b')], [null, 1, 0], [2]],
    'an open task replaced': [[buildTask('a'), buildTask('other')], [0, null], []],
    "an open task's check fixed": [[buildTask('a'), buildTask('b', 'Do b', 'ls')], [0, 1], []],
    'an open task removed': [[buildTask('a')], [0], []],
  };
  for (const [edit, [currentTasks, from, unverifiedIndexes]] of Object.entries(edits)) {
    it(edit, () => {
      const change = comparePlan(run, currentTasks);
      assert.deepEqual([change.from, change.doubts.map(({ index }) => index)], [from, unverifiedIndexes]);
    });
  }
});

describe('the live plan', () => {
  it('stops an unattended merge at an added task, refuses Merge, and runs the task on resume', async () => {
    const project = makeProject({ files: buildPlanFile('02-01'), agent: waitForGoFlag });
    const running = project.expect(1, 'run', '02-01', '--merge');
    await project.waitUntilRaised('working');
    project.commit(buildPlanFile('02-01', { tasks: 2 }));
    await project.expect(0, 'note', '02-01', 'use teal');
    project.raise('go');
    const { run } = await running;
    assert.match(run.reason, /Not merged\. The plan 02-01 has changed meanwhile: "Task 2.*" is new/);
    assert.match(run.notices.join(), /No agent got your note/);
    assert.match((await project.expect(1, 'merge', '02-01')).error.message, /a task that has not been run/);
    await project.expect(0, 'run', '02-01', '--merge');
    assert.match(project.read(getPlanFixturePath('02-01').replace('PLAN', 'SUMMARY')), /2 tasks with checks passed/);
  });

  it('asks at Merge about a finished task that was changed', async () => {
    const project = makeProject({ files: buildPlanFile('02-01') });
    await project.expect(0, 'run', '02-01');
    project.commit(buildPlanFile('02-01', { tasks: [{ action: 'Paint it teal.' }] }));
    assert.match((await project.expect(3, 'merge', '02-01')).run.reason, /changed after this task was done/);
    await project.expect(0, 'rewind', '02-01', '0');
    assert.deepEqual(listTaskStates((await project.expect(0, 'resume', '02-01')).run), ['verified']);
    assert.match(project.listAgentCalls()[1].prompt, /Paint it teal/);
  });

  it("reports which copy of the plan is read, and does not hold the worktree's copy as the agent's edit", async () => {
    const project = makeProject({ files: buildPlanFile('02-01', { tasks: [FAILING_TASK] }), config });
    const { run } = await project.expect(1, 'run', '02-01');
    project.write(buildPlanFile('02-01'), run.worktree);
    assert.match((await project.expect(1, 'resume', '02-01')).error.message, /the run reads/);
    project.commit(buildPlanFile('02-01'));
    assert.deepEqual(listTaskStates((await project.expect(0, 'resume', '02-01')).run), ['verified']);
  });

  it('does not run a plan that is deleted before it starts', async () => {
    const files = { ...buildPlanFile('02-01'), ...buildPlanFile('02-02', { dependsOn: '01' }) };
    const project = makeProject({ files, agent: waitForGoFlag });
    const running = project.expect(0, 'run', '2', '--merge');
    await project.waitUntilRaised('working');
    project.git('rm', '-q', getPlanFixturePath('02-02'));
    project.git('commit', '-qm', 'Drop the plan');
    project.raise('go');
    assert.match((await running).run.notices.join(), /02-02-PLAN\.md was deleted before its turn/);
    assert.deepEqual([project.read('02-01-1.txt'), project.read('02-02-1.txt')], ['done\n', null]);
  });

  it('runs a new plan, and a task added to an integrated one, from the verification gate', async () => {
    const frontmatter = 'must_haves:\n  artifacts:\n    - path: 02-02-1.txt';
    const project = makeProject({ files: buildPlanFile('02-01', { frontmatter }) });
    assert.equal((await project.expect(3, 'run', '2')).run.gate.kind, 'verification');
    project.commit({ ...buildPlanFile('02-01', { frontmatter, tasks: 2 }), ...buildPlanFile('02-02') });
    await project.expect(0, 'run', '2', '--merge');
    assert.deepEqual([project.read('02-01-2.txt'), project.read('02-02-1.txt')], ['done\n', 'done\n']);
  });

  it('says that a merged plan is finished, and runs it again once its summary is deleted', async () => {
    const project = makeProject({
      files: buildPlanFile('02-01'),
      agent: ({ write, run }) => write('02-01-1.txt', run),
    });
    await project.expect(0, 'run', '02-01', '--merge');
    assert.match((await project.expect(0, 'generate', '02-01')).stderr, /finished already\. To run it again, delete/);
    project.git('rm', '-q', getPlanFixturePath('02-01').replace('PLAN', 'SUMMARY'));
    project.git('commit', '-qm', 'Again');
    assert.equal((await project.expect(0, 'run', '02-01', '--merge')).run.id, project.read('02-01-1.txt'));
  });
});
