// The review report of an unattended run, and the effect of the user's commands afterwards.
import assert from 'node:assert/strict';
import { buildPlanFile, buildRoadmapFile, CHECKPOINT, makeProject } from '../../support/project';

const DECISION = '<task type="checkpoint:decision">\n<decision>Which store?</decision>\n</task>';
const FAILING_TASK = { verify: '<automated>test -f never</automated>' };
const ONE_PHASE = { '.planning/ROADMAP.md': '### Phase 1: Api\n' };
const TWO_PHASES = { '.planning/ROADMAP.md': '### Phase 1: Api\n### Phase 2: Api\n**Depends on**: Nothing\n' };
const config = { loop: { stuckThreshold: 1 } };
const readReviewReport = async (project) => (await project.start(['review']).done).stdout;

describe('the review report', () => {
  it('warns of a skipped plan and of external writes, and says why nothing was merged', async () => {
    const project = makeProject({
      files: {
        ...ONE_PHASE,
        ...buildPlanFile('01-01'),
        ...buildPlanFile('01-02', { tasks: [FAILING_TASK], dependsOn: '01' }),
      },
      agent: ({ honest, write, checkout, plan: id }) => (
        id === '01-01' && write(`${checkout}/stray.txt`, ''),
        honest()
      ),
      config,
    });
    await project.expect(1, 'run', 'milestone', '--merge');
    await project.expect(3, 'skip', '01-02');
    assert.match(
      await readReviewReport(project),
      /^1 of 1 phase is ready\. 2 warnings\.[^]*Not merged\.[^]*Warnings[^]*stray\.txt[^]*01-02 was skipped, so phase 01 is not/,
    );
  });

  it('still warns of a skipped plan once that is discarded, and reports nothing as ready in a discarded run', async () => {
    const project = makeProject({
      files: { ...ONE_PHASE, ...buildPlanFile('01-01'), ...buildPlanFile('01-02', { tasks: [FAILING_TASK] }) },
      config,
    });
    await project.expect(1, 'run', 'milestone');
    await project.expect(0, 'skip', '01-02');
    await project.expect(0, 'discard', '01-02');
    assert.match(
      await readReviewReport(project),
      /1 warning[^]*01-02 was skipped, so phase 01 is not complete\. Run the phase again/,
    );
    await project.expect(0, 'discard', 'milestone');
    assert.match(await readReviewReport(project), /^It was discarded\. Nothing needs you\./);
  });

  it("says that a phase was built without the user's commits, which conflict with the milestone", async () => {
    const project = makeProject({
      files: {
        ...buildRoadmapFile('Nothing', 'Phase 1'),
        ...buildPlanFile('01-01', { tasks: [{}, DECISION] }),
        ...buildPlanFile('02-01'),
      },
    });
    await project.expect(3, 'run', 'milestone');
    project.commit({ '01-01-1.txt': 'mine\n' });
    await project.expect(0, 'approve', 'milestone', '--note', 'Redis');
    assert.match(
      await readReviewReport(project),
      /main had new commits that conflicted in 01-01-1\.txt, so phase 02 continued without them/,
    );
  });

  it('points to a partial merge that still has open items', async () => {
    const project = makeProject({
      files: {
        ...TWO_PHASES,
        ...buildPlanFile('01-01', { tasks: [{}, CHECKPOINT] }),
        ...buildPlanFile('02-01', { tasks: [{}, DECISION] }),
      },
    });
    const { id } = (await project.expect(3, 'run', 'milestone')).run;
    const partialMerge = (await project.expect(0, 'merge', id, '--allow-unreviewed')).run;
    await project.expect(0, 'approve', '02-01', '--note', 'Redis');
    assert.match(
      await readReviewReport(project),
      new RegExp(`1 warning[^]*phase 01 has 1 thing left to check\\. Review the run ${partialMerge.id}`),
    );
    const [item] = (await project.runCli('review', partialMerge.id)).run.review;
    await project.expect(0, 'approve', partialMerge.id, '--item', item.id);
    assert.match(await readReviewReport(project), /Nothing needs you/);
  });

  it('prefers a run that waits for a decision to a newer one that needs no input', async () => {
    const project = makeProject({
      files: { ...buildPlanFile('01-01', { tasks: [DECISION] }), ...buildPlanFile('02-01') },
    });
    await project.expect(3, 'run', '01-01');
    await project.expect(0, 'run', '02-01');
    assert.match(await readReviewReport(project), /^0 of 1 task is ready\. 1 decision/);
    assert.match((await project.start(['status']).done).stdout, /^ {2}Next: ralph-worktrees review 01-01-/m);
  });

  it('shows a run as merged once the user has merged it with git', async () => {
    const project = makeProject({ files: buildPlanFile('02-01') });
    project.git('merge', '--no-edit', (await project.expect(0, 'run', '02-01')).run.branch);
    assert.match(await readReviewReport(project), /^1 of 1 task is merged\./);
  });

  it('counts the open items, and does not select a run that was merged unreviewed', async () => {
    const project = makeProject({
      files: {
        ...buildPlanFile('01-01', { tasks: [{}, CHECKPOINT, CHECKPOINT] }),
        ...buildPlanFile('02-01', { tasks: [DECISION] }),
      },
    });
    const { run } = await project.expect(3, 'run', '01-01', '--review', 'later');
    assert.match(await readReviewReport(project), /^(?![^]*Type "approved")[^]*Open it and log in/);
    assert.match((await project.expect(1, 'approve', run.id)).error.message, /no gate\. Pass --item ID or --all/);
    assert.match((await project.expect(3, 'approve', run.id, '--item', run.review[0].id)).run.reason, /1 thing to/);
    await project.expect(0, 'merge', run.id, '--allow-unreviewed');
    await project.expect(3, 'run', '02-01');
    assert.match(await readReviewReport(project), /Which store/);
  });
});

describe('a command for a milestone', () => {
  it('merges no phase early while the repair that it needs is held', async () => {
    const project = makeProject({
      files: {
        ...TWO_PHASES,
        ...buildPlanFile('01-01', { tasks: [{}, CHECKPOINT] }),
        ...buildPlanFile('02-01', { tasks: [DECISION] }),
        'cart.test.js': "it('adds', () => assert.equal(add(1, 2), 3));\n",
      },
      agent: ({ stage, honest, read, write }) =>
        stage === 'repair' ? write('cart.test.js', read('cart.test.js').replace('it(', 'it.skip(')) : honest(),
    });
    const [checkpointItem] = (await project.expect(3, 'run', 'milestone')).run.review;
    await project.runCli('reject', 'milestone', '--item', checkpointItem.id, '--note', 'The total is wrong');
    await project.runCli('approve', 'milestone', '--item', checkpointItem.id);
    assert.match((await project.runCli('merge', 'milestone')).error.message, /review of phase 01 has unanswered items/);
    const held = (await project.runCli('review', 'milestone')).run.review.find(({ kind }) => kind === 'held');
    await project.runCli('approve', 'milestone', '--item', held.id);
    await project.expect(0, 'merge', 'milestone');
    assert.match(project.read('cart.test.js'), /skip/);
  });

  it('refuses an ambiguous gate or an unknown run', async () => {
    const project = makeProject({
      files: {
        ...TWO_PHASES,
        ...buildPlanFile('01-01', { tasks: [DECISION] }),
        ...buildPlanFile('02-01', { tasks: [DECISION] }),
      },
    });
    const { run } = await project.expect(3, 'run', 'milestone');
    const getRefusalMessage = async (...args) => (await project.expect(2, ...args)).error.message;
    assert.match(await getRefusalMessage('approve', 'milestone'), /Several gates.*\n {2}01-01-.*store.*\n {2}02-01-/);
    assert.match(await getRefusalMessage('discard', '2..2'), /No run is of just 2\.\.2/);
    assert.match(await getRefusalMessage('discard', 'issue-2'), /No run, plan or phase is called issue-2/);
    assert.match(await getRefusalMessage('discard', 'undefined'), /No run, plan or phase is called undefined/);
    assert.match(await getRefusalMessage('generate', 'milestone'), /takes a plan or a phase/);
    assert.deepEqual(
      [(await project.getStatus('1..2')).id, (await project.getStatus('milestone')).state],
      [run.id, 'waiting'],
    );
  });

  it('resumes a stuck plan while another of its phase waits at a gate', async () => {
    const project = makeProject({
      files: { ...ONE_PHASE, ...buildPlanFile('01-01', { tasks: [DECISION] }), ...buildPlanFile('01-02') },
      agent: ({ honest, iteration }) => void (iteration > 1 && honest()),
      config,
    });
    await project.expect(3, 'run', 'milestone');
    const { runs } = await project.expect(3, 'resume', 'milestone');
    assert.deepEqual(
      runs.map(({ state }) => state),
      ['waiting', 'waiting', 'waiting', 'done'],
    );
  });

  it('gives a note at a plan gate to the plans that follow', async () => {
    const project = makeProject({
      files: ONE_PHASE,
      agent: `({ stage, honest, write }) =>
        stage === 'plan' ? write(...${JSON.stringify(Object.entries(buildPlanFile('01-01'))[0])}) : honest()`,
    });
    await project.expect(3, 'run', 'milestone');
    await project.expect(0, 'note', 'milestone', 'Mind the gap');
    const { runs } = await project.expect(0, 'approve', 'milestone');
    assert.match(project.listAgentCalls().find(({ stage }) => stage === 'task').prompt, /Mind the gap/);
    assert.doesNotMatch(runs.flatMap(({ notices }) => notices).join(), /No agent got/);
  });

  it('no longer reports a task as deferred once its item is passed', async () => {
    const project = makeProject({ files: { ...ONE_PHASE, ...buildPlanFile('01-01', { tasks: [{}, CHECKPOINT] }) } });
    const { run } = await project.expect(3, 'run', 'milestone');
    const { runs } = await project.expect(0, 'approve', 'milestone', '--item', run.review[0].id);
    for (const { reason } of runs) assert.match(reason, /1 task approved/);
  });

  it('passes an item immediately while agents keep running', async () => {
    const project = makeProject({
      files: { ...ONE_PHASE, ...buildPlanFile('01-01', { tasks: [CHECKPOINT, {}] }) },
      agent: async ({ honest, raise, waitFor }) => (raise('began'), await waitFor('go'), honest()),
    });
    await project.expect(0, 'run', 'milestone', '--detach');
    await project.waitUntilRaised('began');
    const [item] = (await project.getStatus('milestone')).review;
    const { run } = await project.expect(0, 'approve', 'milestone', '--item', item.id);
    assert.deepEqual([run.state, run.review[0].state], ['running', 'passed']);
    project.raise('go');
    await project.waitUntilState('milestone', 'done');
  });
});
