// What an edit to a plan does to the attempts, gates and review items of its run.
import assert from 'node:assert/strict';
import { buildPlanFile, CHECKPOINT, listTaskStates, makeProject } from '../../support/project';

const config = { loop: { stuckThreshold: 1 } };
const buildPlanWithCheck = (command, options = {}) =>
  buildPlanFile('02-01', { tasks: [{ verify: `<automated>${command}</automated>` }], ...options });

describe('an edited plan', () => {
  it('backs up the failed attempts at a rewritten task, and does not merge them', async () => {
    const project = makeProject({
      files: buildPlanWithCheck('ls no-such-file'),
      config,
      agent: ({ honest, isRaised, write }) => (isRaised('rewritten') || write('draft.txt', 'draft'), honest()),
    });
    await project.expect(1, 'run', '02-01');
    project.commit(buildPlanFile('02-01', { tasks: [{ action: 'Paint it teal.' }] }));
    project.raise('rewritten');
    const { run } = await project.expect(0, 'run', '02-01', '--merge');
    assert.equal(project.read('draft.txt'), null);
    assert.match(run.notices.join(), /is backed up/);
    assert.ok(project.listSavedRefs().some((ref) => project.git('ls-tree', ref, 'draft.txt')));
  });

  it('is refused on resume if it has an error, and nothing changes', async () => {
    const project = makeProject({ files: buildPlanWithCheck('ls no-such-file'), config });
    await project.expect(1, 'run', '02-01');
    project.commit(buildPlanFile('02-01', { dependsOn: '01-99' }));
    const journals = project.readJournals();
    const { error } = await project.runCli('resume', '02-01');
    assert.equal(error.code, 'bad-plan');
    assert.match(error.message, /02-01-PLAN\.md:\d+: Unknown dependency "01-99"/);
    assert.deepEqual(project.readJournals(), journals);
  });

  it('closes the gate of a checkpoint that it no longer has', async () => {
    const project = makeProject({ files: buildPlanFile('02-01', { tasks: [{}, CHECKPOINT] }) });
    await project.expect(3, 'run', '02-01');
    project.commit(buildPlanFile('02-01'));
    assert.equal((await project.expect(0, 'resume', '02-01')).run.state, 'done');
  });

  describe('with a new command in place of one that an agent has corrected', () => {
    async function replaceCommand(command, ...runArguments) {
      const project = makeProject({
        files: buildPlanWithCheck('ls --no-such-flag 02-01-1.txt'),
        config,
        agent: ({ honest, stage }) => {
          honest();
          if (stage === 'task')
            return '---\nEXIT_SIGNAL: TASK_COMPLETE\nCHECK_WRONG: no such flag\nCHECK_INSTEAD: ls 02-01-1.txt\n---';
        },
      });
      await project.expect(3, 'run', ...runArguments);
      project.commit(buildPlanWithCheck(command));
      return project;
    }

    it('closes the gate, and judges the same work again', async () => {
      const project = await replaceCommand('test -f 02-01-1.txt', '02-01');
      assert.deepEqual(listTaskStates((await project.expect(0, 'resume', '02-01')).run), ['verified']);
      assert.equal(project.listAgentCalls().length, 1);
    });

    it('closes the review item, and verifies the task with the new command', async () => {
      const project = await replaceCommand('test -f 02-01-1.txt', '2', '--review', 'later');
      await project.expect(0, 'resume', '2');
      assert.deepEqual(listTaskStates(await project.getStatus('02-01')), ['verified']);
    });

    it('leaves the task unverified if the new command fails', async () => {
      const project = await replaceCommand('test -f missing.txt', '2', '--review', 'later');
      await project.expect(3, 'resume', '2');
      assert.deepEqual(listTaskStates(await project.getStatus('02-01')), ['unverified']);
    });
  });
});
