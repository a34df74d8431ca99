// Sequences of ordinary commands, after which main, the roadmap and the runs' states must agree.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import * as fc from 'fast-check';
import { buildPlanFile, buildRoadmapFile, DECISION, makeProject } from '../../support/project';
import {
  assertGsdAgreesWithGit,
  assertInvariants,
  createSequenceProject,
  runStep,
  sequenceArbitrary,
} from '../../support/sequences';
import { requireTool } from '../../support/tools';

const ROUNDS = Number(process.env.RALPH_SEQUENCE_ROUNDS ?? 3);
const SEED = Number(process.env.RALPH_SEQUENCE_SEED ?? 1);

/** A check that passes without the task's file, so that only git can show that the work is missing. */
const WEAK_TASK = { tasks: [{ verify: '<automated>test -f base.txt</automated>' }] };

const createProject = ({ isIgnored = false, config = {} } = {}) =>
  makeProject({
    config,
    files: {
      'base.txt': '',
      ...(isIgnored && { '.gitignore': '.planning/\n' }),
      ...buildRoadmapFile('Nothing', 'Phase 1'),
      ...buildPlanFile('01-01', WEAK_TASK),
      ...buildPlanFile('01-02', { ...WEAK_TASK, dependsOn: '01' }),
      ...buildPlanFile('02-01', WEAK_TASK),
    },
  });
const hasWork = (project, planId) => project.read(`${planId}-1.txt`) !== null;
const isComplete = (project, phase) => project.read('.planning/ROADMAP.md').includes(`[x] **Phase ${phase}:`);
const revertLastMerge = (project) => project.git('revert', '--no-edit', '-m', '1', 'HEAD');

describe('a sequence of commands', () => {
  it("delivers an undone plan's work with its phase", async () => {
    const project = createProject();
    await project.expect(0, 'run', '01-01', '--merge');
    await project.expect(0, 'undo', '01-01');
    await project.expect(0, 'run', '1', '--merge');
    assert.deepEqual(
      [hasWork(project, '01-01'), hasWork(project, '01-02'), isComplete(project, 1)],
      [true, true, true],
    );
    assert.equal(project.listAgentCalls().filter(({ plan }) => plan === '01-01').length, 1);
  });

  it('restores the ignored summary of a plan that was undone after its phase began', async () => {
    const project = createProject({ isIgnored: true });
    await project.expect(0, 'run', '01-01', '--merge');
    await project.expect(0, 'run', '1');
    await project.expect(0, 'undo', '01-01');
    await project.expect(0, 'run', 'milestone', '--merge');
    assert.ok(hasWork(project, '01-01'));
    assert.ok((await project.runCli('plans')).plans.every(({ done }) => done));
  });

  it("keeps a feature branch's commits out of a phase that runs on main", async () => {
    const project = createProject();
    project.git('switch', '-qc', 'feature');
    project.commit({ 'feature.txt': '' });
    await project.expect(0, 'run', '01-01');
    project.git('switch', '-q', 'main');
    await project.expect(0, 'run', '1', '--merge');
    assert.deepEqual([project.read('feature.txt'), hasWork(project, '01-01')], [null, true]);
  });

  it('merges no plan whose dependency was reverted, until that is merged again', async () => {
    const project = createProject();
    await project.expect(0, 'run', '01-01', '--merge');
    await project.expect(0, 'run', '01-02');
    revertLastMerge(project);
    assert.match(
      (await project.expect(1, 'merge', '01-02')).run.reason,
      /depends on 01-01, which is no longer on main/,
    );
    for (const id of ['01-01', '01-02']) await project.expect(0, 'merge', id);
    assert.deepEqual([hasWork(project, '01-01'), hasWork(project, '01-02')], [true, true]);
  });

  it('merges no plan whose dependency was undone and discarded', async () => {
    const project = createProject();
    await project.expect(0, 'run', '01-01', '--merge');
    await project.expect(0, 'run', '01-02');
    for (const command of ['undo', 'discard']) await project.expect(0, command, '01-01');
    assert.match((await project.expect(1, 'merge', '01-02')).run.reason, /no longer on main\. Run and merge that/);
  });

  it('counts merged work as present after the user amends it, and as absent after a reset', async () => {
    const project = createProject({ isIgnored: true });
    await project.expect(0, 'run', '01-01');
    await project.expect(0, 'merge', '01-01', '--strategy', 'squash');
    project.write({ '01-01-1.txt': 'done\nfix\n' });
    project.git('commit', '-qa', '--amend', '--no-edit');
    assert.equal((await project.getStatus('01-01')).state, 'merged');
    project.git('reset', '-q', '--hard', 'HEAD~');
    project.commit({ '01-01-1.txt': 'other work\n' });
    assert.equal((await project.getStatus('01-01')).state, 'done');
  });

  it("derives a member's merge state from its root, also after Clean Up and a reset", async () => {
    const project = createProject();
    const listStates = async () => (await project.runCli('status')).runs.map(({ state }) => state);
    await project.expect(0, 'run', '2', '--merge');
    await project.expect(0, 'clean');
    assert.deepEqual(await listStates(), ['merged', 'merged']);
    assert.equal(project.listEvents().filter(({ type }) => type === 'merged').length, 1);
    project.git('reset', '-q', '--hard', 'HEAD~');
    assert.deepEqual(await listStates(), ['done', 'done']);
  });

  it('does not deliver a commit that the milestone merged and the user dropped, even with no reflog', async () => {
    const project = makeProject({
      files: {
        ...buildRoadmapFile('Nothing', 'Phase 1'),
        ...buildPlanFile('01-01', { tasks: [{}, DECISION] }),
        ...buildPlanFile('02-01'),
      },
    });
    const { id } = (await project.expect(3, 'run', 'milestone')).run;
    project.commit({ 'dropped.txt': '' });
    await project.expect(0, 'approve', id, '--note', 'Redis');
    project.git('reset', '-q', '--hard', 'HEAD~');
    project.git('reflog', 'expire', '--expire=all', 'main');
    await project.expect(0, 'merge', id);
    assert.deepEqual([project.read('dropped.txt'), hasWork(project, '02-01')], [null, true]);
  });

  it("leaves the next milestone's roadmap unchanged when an archived one is undone", async () => {
    const project = createProject({ isIgnored: true });
    const { id } = (await project.expect(0, 'run', '2', '--merge')).run;
    const roadmap = project.read('.planning/ROADMAP.md');
    fs.mkdirSync(path.join(project.dir, '.planning/milestones'));
    fs.renameSync(path.join(project.dir, '.planning/phases'), path.join(project.dir, '.planning/milestones/v1-phases'));
    await project.expect(0, 'undo', id);
    assert.deepEqual([hasWork(project, '02-01'), project.read('.planning/ROADMAP.md')], [false, roadmap]);
  });

  it('refuses to start on ignored planning files that show reverted work as done', async () => {
    const project = createProject({ isIgnored: true });
    await project.expect(0, 'run', '1', '--merge');
    revertLastMerge(project);
    assert.match((await project.expect(1, 'run', '2')).error.message, /phase 01 is no longer on main/);
    await project.expect(0, 'undo', '1');
    assert.equal(isComplete(project, 1), false);
    await project.expect(0, 'run', 'milestone', '--merge');
    assert.deepEqual([hasWork(project, '01-01'), hasWork(project, '02-01')], [true, true]);
    assert.match((await project.expect(1, 'undo', '1')).error.message, /is part of the run/);
  });

  it('refuses to undo a phase that a merged phase depends on in the roadmap', async () => {
    const project = createProject();
    for (const phase of ['1', '2']) await project.expect(0, 'run', phase, '--merge');
    assert.match((await project.expect(1, 'undo', '1')).error.message, /^phase 02 depends on this work/);
    revertLastMerge(project);
    await project.expect(0, 'undo', '1');
  });

  it('finishes an undo once the untracked roadmap is back', async () => {
    const project = createProject({ isIgnored: true });
    const [planning, moved] = [path.join(project.dir, '.planning'), path.join(project.root, 'moved')];
    await project.expect(0, 'run', '1', '--merge');
    fs.renameSync(planning, moved);
    const { id } = (await project.runCli('status')).runs.find(({ parent }) => !parent);
    assert.match((await project.expect(0, 'undo', id)).run.reason, /is missing \.planning\/ROADMAP\.md/);
    fs.renameSync(moved, planning);
    await project.expect(0, 'undo', id);
    assert.deepEqual([hasWork(project, '01-01'), isComplete(project, 1)], [false, false]);
  });

  it('validates an undo, even after the worktree was removed', async () => {
    const project = createProject({ config: { loop: { validation: ['sh check.sh'] } } });
    project.commit({ 'check.sh': 'true\n' });
    await project.expect(0, 'run', '01-01', '--merge', '--allow-unverified');
    await project.expect(0, 'clean');
    project.commit({ 'check.sh': 'test -f 01-01-1.txt\n' });
    const before = project.getCheckoutState();
    assert.match((await project.expect(1, 'undo', '01-01')).error.message, /without it, `sh check\.sh` fails/);
    assert.deepEqual(project.getCheckoutState(), before);
    project.commit({ 'check.sh': 'test -f base.txt\n' });
    await project.expect(0, 'undo', '01-01');
    assert.equal(hasWork(project, '01-01'), false);
  });

  it('detects a reset after git has pruned unreachable commits', async () => {
    const project = createProject();
    await project.expect(0, 'run', '01-01', '--merge');
    await project.expect(0, 'clean');
    project.git('reset', '-q', '--hard', 'HEAD~');
    project.git('reflog', 'expire', '--expire=now', '--all');
    project.git('gc', '-q', '--prune=now');
    assert.equal((await project.getStatus('01-01')).state, 'done');
  });
});

describe('a random sequence of runs, merges, undos, reverts, answers and branch switches', () => {
  const samples = fc.sample(sequenceArbitrary, { seed: SEED, numRuns: ROUNDS });

  for (let index = 0; index < ROUNDS; index++) {
    it(`round ${index + 1} of seed ${SEED}`, async function () {
      const tool = requireTool(this, 'gsd');
      const { isIgnored, steps } = (await samples)[index];
      const project = createSequenceProject(isIgnored);
      // The title of a failure ends with the step that caused it.
      this.test.title += isIgnored ? ', ignored:' : ':';
      for (const step of steps) {
        this.test.title += ` ${step.join(' ')};`;
        await runStep(project, step);
        await assertInvariants(project);
      }
      assertGsdAgreesWithGit(project, tool);
    });
  }
});
