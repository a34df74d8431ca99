import assert from 'node:assert/strict';
import { buildPlanFile, buildRoadmapFile, DECISION, getPlanFixturePath, makeProject } from '../../support/project';

const buildFailingPlan = (id) => buildPlanFile(id, { tasks: [{ verify: '<automated>test -f never</automated>' }] });
const config = { loop: { stuckThreshold: 1 } };
const summarizeRuns = (runs) => runs.map(({ kind, plan: id, phase, state }) => `${id ?? phase ?? kind} ${state}`);
const TWO_PHASES = { ...buildRoadmapFile('Nothing', 'Phase 1'), ...buildPlanFile('02-01') };

async function createProjectWithDiscarded(member) {
  const project = makeProject({ files: { ...TWO_PHASES, ...buildPlanFile('01-01', { tasks: [DECISION] }) } });
  await project.expect(3, 'run', 'milestone');
  await project.expect(0, 'discard', member);
  assert.match((await project.waitUntilState('milestone', 'stuck')).reason, /01 is discarded/);
  return project;
}

describe('a discarded member', () => {
  for (const member of ['1', '01-01'])
    for (const verb of ['run', 'resume'])
      it(`${member} of a milestone restarts only on "${verb} milestone"`, async () => {
        const project = await createProjectWithDiscarded(member);
        assert.match((await project.expect(1, 'resume', member)).error.message, /Resume milestone to start it afresh/);
        project.commit(buildPlanFile('01-01'));
        const { runs } = await project.expect(0, verb, 'milestone');
        assert.deepEqual(summarizeRuns(runs), ['milestone done', '01 done', '01-01 done', '02 done', '02-01 done']);
      });

  it('is dropped if its phase has been marked complete manually', async () => {
    const project = await createProjectWithDiscarded('1');
    project.commit({ '.planning/ROADMAP.md': project.read('.planning/ROADMAP.md').replace('[ ]', '[x]') });
    assert.deepEqual(summarizeRuns((await project.expect(0, 'resume', 'milestone')).runs), [
      'milestone done',
      '02 done',
      '02-01 done',
    ]);
  });

  for (const [title, files, expectedRuns] of [
    ['restarts when its phase is resumed', buildPlanFile('02-01'), ['02-01 done', '02-02 done']],
    ['is dropped if its plan has been deleted', { [getPlanFixturePath('02-01')]: null }, ['02-02 done']],
  ]) {
    it(title, async () => {
      const project = makeProject({ files: { ...buildFailingPlan('02-01'), ...buildPlanFile('02-02') }, config });
      await project.expect(1, 'run', '2');
      await project.expect(0, 'discard', '02-01');
      project.commit(files);
      assert.deepEqual(summarizeRuns((await project.expect(0, 'resume', '2')).runs), ['02 done', ...expectedRuns]);
    });
  }

  it('restarts while the rest of its phase is running', async () => {
    const project = makeProject({
      files: { ...buildPlanFile('02-01'), ...buildPlanFile('02-02') },
      agent: async ({ plan, honest, raise, waitFor }) => (raise(plan ?? 'verify'), await waitFor('go'), honest()),
    });
    await project.expect(0, 'run', '2', '--detach');
    await Promise.all([project.waitUntilRaised('02-01'), project.waitUntilRaised('02-02')]);
    await project.expect(0, 'discard', '02-01');
    await project.expect(0, 'resume', '2', '--detach');
    project.raise('go');
    assert.match((await project.waitUntilState('2', 'done')).reason, /2 plans in the phase branch/);
  });
});

describe('a skipped plan', () => {
  it('is discarded with its phase, whose work it is based on', async () => {
    const project = makeProject({ files: { ...buildPlanFile('02-01'), ...buildFailingPlan('02-02') }, config });
    await project.expect(1, 'run', '2');
    await project.expect(0, 'skip', '02-02');
    await project.expect(0, 'discard', '2');
    assert.equal((await project.getStatus('02-02')).state, 'discarded');
    assert.equal(project.git('branch'), '* main');
  });

  it('lets the milestone continue once it is discarded', async () => {
    const project = makeProject({
      files: { ...TWO_PHASES, ...buildPlanFile('01-01'), ...buildFailingPlan('01-02') },
      config,
    });
    await project.expect(1, 'run', 'milestone');
    await project.expect(1, 'skip', '01-02');
    await project.expect(0, 'discard', '01-02');
    assert.equal((await project.waitUntilState('02-01', 'done')).plan, '02-01');
  });

  it('keeps its journal, which its phase reads, even if its own worktree set-up then fails', async () => {
    const project = makeProject({
      files: {
        ...buildFailingPlan('02-01'),
        ...buildPlanFile('02-02', { dependsOn: '01' }),
        ...buildPlanFile('02-03'),
      },
      config,
    });
    const { id } = (await project.expect(1, 'run', '2')).runs.find((run) => run.plan === '02-02');
    await project.expect(0, 'skip', '02-01');
    await project.expect(0, 'merge', '2');
    project.commit(buildPlanFile('02-02'));
    project.configure({ worktree: { setup: ['false'] } });
    await project.expect(1, 'resume', id);
    assert.equal((await project.getStatus(id)).plan, '02-02');
  });
});
