import assert from 'node:assert/strict';
import { Client } from '../../../src/client/client';
import { buildGateView } from '../../../src/editor/panels/gate-view';
import { Memo } from '../../../src/editor/state/memo';
import { buildPlanFile, makeProject } from '../../support/project';
import { waitUntil } from '../../support/temp';

/** Runs to a gate with conflicts in a.txt and b.txt. After the flag `repairs`, the agent resolves what has markers. */
async function runToConflictGate(userChanges: object = { 'a.txt': 'main\n', 'b.txt': 'main\n' }) {
  const project = makeProject({
    files: { ...buildPlanFile('02-01'), 'a.txt': 'base\n', 'b.txt': 'base\n' },
    config: { loop: { stuckThreshold: 1 } },
    agent: ({ honest, stage, write, read, isRaised }) => {
      if (stage === 'task') return (honest(), write('a.txt', 'task\n'), write('b.txt', 'task\n'));
      if (!isRaised('repairs')) return write('failed-repair.txt', 'unjudged\n');
      for (const file of ['a.txt', 'b.txt']) if (read(file).includes('<<<<<<<')) write(file, 'agent\n');
    },
  });
  const { id } = (await project.expect(0, 'run', '02-01')).run;
  project.commit(userChanges);
  return { project, run: (await project.expect(3, 'merge', id)).run };
}

const readResults = (project) => ['a.txt', 'b.txt', 'failed-repair.txt'].map((file) => project.read(file));

describe('a file that the user resolved at a conflict gate', () => {
  for (const [command, ...flags] of [['approve'], ['reject', '--note', 'Resolve the rest']]) {
    it(`is kept on ${command} after the target has moved`, async () => {
      const { project, run } = await runToConflictGate();
      project.write({ 'a.txt': 'manual\n' }, run.worktree);
      project.commit({ 'later.txt': 'later\n' });
      project.raise('repairs');
      const { notices } = (await project.expect(0, command, run.id, ...flags)).run;
      assert.deepEqual([...readResults(project), project.read('later.txt')], ['manual\n', 'agent\n', null, 'later\n']);
      assert.match(notices.join(), /rebuilt, with your changes to a\.txt.* saved as refs/);
    });
  }

  it('is kept through later gates and several moves of the target', async () => {
    const { project, run } = await runToConflictGate();
    project.write({ 'a.txt': 'manual\n' }, run.worktree);
    await project.expect(3, 'reject', run.id, '--note', 'Resolve the rest');
    project.commit({ 'later.txt': 'first\n' });
    assert.deepEqual((await project.expect(3, 'approve', run.id)).run.gate.files, ['b.txt']);
    project.commit({ 'later.txt': 'second\n' });
    project.raise('repairs');
    await project.expect(0, 'approve', run.id);
    assert.deepEqual(readResults(project), ['manual\n', 'agent\n', null]);
  });

  it('is one side of the new conflict if the target changes the same lines again', async () => {
    const { project, run } = await runToConflictGate();
    project.write({ 'a.txt': 'manual\n' }, run.worktree);
    project.commit({ 'a.txt': 'main again\n' });
    assert.deepEqual((await project.expect(3, 'approve', run.id)).run.gate.files.toSorted(), ['a.txt', 'b.txt']);
    assert.match(project.read('a.txt', run.worktree), /^<{7} main\nmain again\n={7}\nmanual\n>{7}/);
  });
});

describe('a conflict gate', () => {
  it('shows a saved fix in its panel, and is named in the reason after Stop', async () => {
    const { project, run } = await runToConflictGate();
    const [client, memo] = [await Client.open(project.dir, 'no runner'), new Memo()];
    const readGate = async () => (await buildGateView(client, client.findRun(run.id), memo)).gate;
    assert.deepEqual(
      (await readGate()).conflicts.map(({ hasMarkers }) => hasMarkers),
      [true, true],
    );
    project.write({ 'a.txt': 'manual\n' }, run.worktree);
    const status = project.git('-C', run.worktree, 'status', '--porcelain');
    const { conflicts, patch } = await waitUntil(async () => {
      const gate = await readGate();
      return gate.patch.text.includes('\n+manual\n') && gate;
    }, 'the saved fix to be in the patch');
    assert.deepEqual(
      conflicts.map(({ hasMarkers }) => hasMarkers),
      [false, true],
    );
    assert.equal(patch.text.match(/^\+<{7}/gm).length, 1);
    assert.equal(project.git('-C', run.worktree, 'status', '--porcelain'), status);
    assert.match((await project.runCli('stop', run.id)).run.reason, /^Stopped\..* It was at a gate: .*a\.txt/);
  });

  it('says that one side deleted a file that the other changed', async () => {
    const { run } = await runToConflictGate({ 'a.txt': null, 'b.txt': 'main\n' });
    assert.ok(run.gate.findings.join().includes(`a.txt was deleted on main and changed on ${run.branch}`));
    assert.doesNotMatch(run.gate.findings.join(), /b\.txt was deleted/);
  });
});
