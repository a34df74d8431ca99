import assert from 'node:assert/strict';
import {
  buildPlanFile,
  buildRoadmapFile,
  CHECKPOINT,
  DECISION,
  getPlanFixturePath,
  makeProject,
} from '../../support/project';

const summarizeRuns = (runs) => runs.map(({ kind, plan: id, phase, state }) => `${id ?? phase ?? kind} ${state}`);

/** Writes one plan for a phase, whose check needs the first phase's file. */
const runPlanningAgent = ({ stage, honest, write, iteration }) => {
  if (stage !== 'plan') return honest();
  const phase = process.env.RALPH_PHASE;
  const verify = `test -f 01-01-1.txt && test -f ${phase}-01-1.txt`;
  write('too-early.js', '');
  write(
    `.planning/phases/${phase}-own-name/${phase}-01-PLAN.md`,
    `<objective>Round ${iteration}</objective>\n<task type="auto"><name>Do it</name><verify><automated>${verify}</automated></verify></task>`,
  );
};

/** Starts a milestone whose first agent blocks until `go` is raised. */
async function startBlockedMilestone(files, config = {}) {
  const waitThenPlan = async ({ stage, honest, raise, waitFor, write }) => {
    raise('began');
    await waitFor('go');
    const phase = process.env.RALPH_PHASE;
    if (stage !== 'plan') return honest();
    write(`.planning/phases/${phase}-api/${phase}-01-PLAN.md`, '<task type="auto"><name>Do it</name></task>');
  };
  const project = makeProject({ files: { ...buildPlanFile('01-01'), ...files }, agent: waitThenPlan, config });
  await project.expect(0, 'run', 'milestone', '--detach');
  await project.waitUntilRaised('began');
  return project;
}

describe('a milestone', () => {
  it("plans each phase on the previous phase's code, and is merged only once it is reviewed", async () => {
    const project = makeProject({
      files: { ...buildRoadmapFile('Nothing', 'Phase 1'), ...buildPlanFile('01-01') },
      agent: runPlanningAgent,
    });
    const before = project.getCheckoutState();
    const { run, runs } = await project.expect(3, 'run', 'milestone', '--planning', 'auto');
    assert.deepEqual(summarizeRuns(runs), ['milestone waiting', '01 done', '01-01 done', '02 done', '02-01 done']);
    assert.deepEqual(
      [run.code, run.gate, run.review.map(({ kind, phase, state }) => [kind, phase, state])],
      ['review', null, [['plans', '02', 'open']]],
    );
    assert.match(project.listAgentCalls().find(({ stage }) => stage === 'plan').prompt, /Goal 2/);
    await project.expect(3, 'merge', 'milestone');
    assert.deepEqual(project.getCheckoutState(), before);

    await project.expect(0, 'approve', 'milestone', '--item', run.review[0].id);
    const merged = await project.expect(0, 'merge', 'milestone');
    assert.ok(merged.runs.every(({ state }) => state === 'merged'));
    assert.deepEqual([project.read('02-01-1.txt'), project.read('too-early.js')], ['done\n', null]);
    assert.match(project.read('.planning/phases/02-own-name/02-UAT.md'), /status: complete[^]*result: pass/);
    assert.equal(project.read('.planning/ROADMAP.md').match(/\[x\]/g).length, 2);
    assert.deepEqual(
      project.listCommitSubjects('main').flatMap((subject) => /^Merge [^:]+/.exec(subject) ?? []),
      ['Merge phase 01', 'Merge phase 02', 'Merge milestone'],
    );

    await project.expect(0, 'undo', 'milestone');
    assert.equal(project.git('diff', before[0], 'main'), '');
    assert.match((await project.expect(0, 'run', 'milestone')).stderr, /Finished work exists.*start afresh/);
  });

  it('holds a phase that needs one with a skipped plan, until that plan is done', async () => {
    const failingPlan = buildPlanFile('01-02', { tasks: [{ verify: '<automated>test -f never</automated>' }] });
    const project = makeProject({
      files: {
        ...buildRoadmapFile('Nothing', 'Phase 1'),
        ...buildPlanFile('01-01'),
        ...failingPlan,
        ...buildPlanFile('02-01'),
      },
      config: { loop: { stuckThreshold: 1 } },
    });
    await project.expect(1, 'run', 'milestone');
    const { run, runs } = await project.expect(1, 'skip', '01-02');
    assert.deepEqual(summarizeRuns(runs), ['milestone stuck', '01 done', '01-01 done', '02 queued']);
    assert.match(run.reason, /phase 02 is blocked\. Phase 01 lacks 01-02\. Resume what was skipped, or discard/);

    project.commit(buildPlanFile('01-02'));
    await project.expect(0, 'resume', '01-02');
    await project.expect(0, 'merge', 'milestone');
    assert.deepEqual([project.read('01-02-1.txt'), project.read('02-01-1.txt')], ['done\n', 'done\n']);
    assert.equal(project.read('.planning/ROADMAP.md').match(/\[x\]/g).length, 2);
  });

  describe('whose first phase is merged early without a skipped plan', () => {
    async function createPartialMerge() {
      const failingPlan = buildPlanFile('01-02', { tasks: [{ verify: '<automated>test -f never</automated>' }] });
      const project = makeProject({
        files: {
          ...buildRoadmapFile('Nothing', 'Phase 1'),
          ...buildPlanFile('01-01'),
          ...failingPlan,
          ...buildPlanFile('02-01'),
        },
        config: { loop: { stuckThreshold: 1 } },
      });
      await project.expect(1, 'run', 'milestone');
      const { run } = await project.expect(1, 'skip', '01-02');
      await project.expect(0, 'merge', run.id);
      return { project, id: run.id };
    }

    it('continues once that plan is discarded, and still warns of it in the review report', async () => {
      const { project, id } = await createPartialMerge();
      await project.expect(0, 'discard', '01-02');
      await project.waitUntilState(id, 'done');
      assert.match(
        (await project.start(['review', id]).done).stdout,
        /1 warning[^]*01-02 was skipped, so phase 01 was merged without it\. If it is still to do, run the phase/,
      );
    });

    it('holds the next phase, and explains how to complete both', async () => {
      const { project, id } = await createPartialMerge();
      const { run } = await project.expect(1, 'resume', id);
      assert.match(
        run.reason,
        /phase 02 is blocked\. Phase 01 lacks 01-02\. Run that phase again and merge it, then resume/,
      );
      project.commit(buildPlanFile('01-02'));
      await project.expect(0, 'run', '1', '--merge');
      await project.expect(0, 'resume', id);
      assert.match((await project.start(['review', id]).done).stdout, /Nothing needs you/);
      await project.expect(0, 'merge', id);
      assert.equal(project.read('.planning/ROADMAP.md').match(/\[x\]/g).length, 2);
    });

    it('does not offer to resume that plan while the merge is undone', async () => {
      const { project, id } = await createPartialMerge();
      await project.expect(0, 'undo', (await project.getStatus('1')).parent);
      assert.match(
        (await project.start(['review', id]).done).stdout,
        /phase 01 is not complete\. Run the phase again once that is merged/,
      );
    });

    it('reports the remaining steps when the user resumes that plan', async () => {
      const { project } = await createPartialMerge();
      project.commit(buildPlanFile('01-02'));
      assert.match(
        (await project.start(['resume', '01-02']).done).stdout,
        /01-02 continues alone, since phase 01 is merged.* run the phase to verify it\. Then resume the milestone\./,
      );
    });
  });

  it('says that a phase whose plans were merged one by one is not verified, and a run of it completes it', async () => {
    const state = { '.planning/STATE.md': '## Current Position\n\nPhase: 1 of 1\nLast activity: none\n' };
    const project = makeProject({ files: { ...buildRoadmapFile('Nothing'), ...buildPlanFile('01-01'), ...state } });
    await project.expect(0, 'run', '01-01', '--merge');
    assert.match(
      (await project.expect(0, 'run', 'milestone')).stderr,
      /phase 01 are all merged, but it is not verified/,
    );
    assert.equal((await project.expect(0, 'run', '1')).run.reason, 'Verified, with its plans merged already.');
    await project.expect(0, 'merge', '1');
    assert.match(project.read('.planning/ROADMAP.md'), /\[x\] \*\*Phase 1/);
    assert.match(project.read('.planning/STATE.md'), /Verified phase 1/);
    assert.match((await project.expect(0, 'run', '1')).stderr, /finished already/);
    assert.deepEqual(
      project.listAgentCalls().map(({ stage }) => stage),
      ['task', 'verify'],
    );
  });

  it('marks a verified task unverified when a later phase breaks it', async () => {
    const deleteEarlierOutput = ({ stage, plan: id, honest, sh }) => {
      if (stage === 'task' && id === '02-01') sh('rm 01-01-1.txt');
      honest();
    };
    const project = makeProject({
      files: { ...buildRoadmapFile('Nothing', 'Phase 1'), ...buildPlanFile('01-01'), ...buildPlanFile('02-01') },
      agent: deleteEarlierOutput,
    });
    const { run, runs } = await project.expect(3, 'run', 'milestone');
    assert.equal(runs.find(({ plan: id }) => id === '01-01').tasks[0].state, 'unverified');
    assert.deepEqual(
      run.review.map(({ kind, plan: id }) => [kind, id]),
      [['unverified', '01-01']],
    );
  });

  for (const tracked of [true, false]) {
    it(`merges the phases that are ready while later ones wait, with plans ${tracked ? 'in' : 'out of'} git`, async () => {
      const task =
        '<task type="auto"><name>Do it</name><verify><automated>test -f 01-01-1.txt</automated></verify></task>';
      const files = {
        ...buildRoadmapFile('Nothing', 'Phase 1', 'Phase 2'),
        ...buildPlanFile('01-01'),
        [getPlanFixturePath('02-01')]: task.replace('01-01', '02-01') + CHECKPOINT,
        [getPlanFixturePath('03-01')]: DECISION + task,
        ...(!tracked && { '.gitignore': '.planning/\n' }),
      };
      const project = makeProject({ files });
      const countCheckedBoxes = () => project.read('.planning/ROADMAP.md').match(/\[x\]/g)?.length;
      const { run } = await project.expect(3, 'run', 'milestone');

      const first = await project.expect(0, 'merge', 'milestone');
      assert.deepEqual(summarizeRuns(first.runs), ['milestone merged', '01 merged', '01-01 merged']);
      assert.deepEqual(
        [project.read('01-01-1.txt'), project.read('02-01-1.txt'), countCheckedBoxes()],
        ['done\n', null, 1],
      );
      assert.ok(project.read(getPlanFixturePath('01-01').replace('PLAN', 'SUMMARY')));
      assert.equal(project.read(getPlanFixturePath('02-01').replace('PLAN', 'SUMMARY')), null);
      assert.match(
        (await project.expect(3, 'merge', 'milestone')).error.message,
        /review of phase 02 has unanswered items/,
      );

      await project.expect(0, 'undo', first.run.id);
      await project.runCli('approve', 'milestone', '--item', run.review[0].id);
      assert.match(
        (await project.waitUntilState('milestone', 'stuck')).reason,
        /built on phase 01, which is not on main/,
      );
      assert.equal((await project.expect(0, 'merge', 'milestone')).run.id, first.run.id);
      const second = await project.expect(0, 'merge', 'milestone');
      assert.deepEqual(
        [summarizeRuns(second.runs)[1], project.read('02-01-1.txt'), countCheckedBoxes()],
        ['02 merged', 'done\n', 2],
      );

      await project.expect(0, 'approve', 'milestone', '--note', 'Files');
      const finalMerge = await project.expect(0, 'merge', 'milestone');
      assert.deepEqual(
        [finalMerge.run.id, summarizeRuns(finalMerge.runs)[1], countCheckedBoxes()],
        [run.id, '03 merged', 3],
      );
      assert.match(project.read(getPlanFixturePath('02-01').replace('02-01-PLAN', '02-UAT')), /result: pass/);
      assert.match((await project.expect(1, 'undo', second.run.id)).error.message, /is built on this work/);
    });
  }

  it("holds an agent's plans at a gate, where they can be rejected or edited", async () => {
    const project = makeProject({
      files: { ...buildRoadmapFile('Nothing', 'Phase 1'), ...buildPlanFile('01-01') },
      agent: runPlanningAgent,
    });
    assert.equal((await project.expect(3, 'run', 'milestone')).run.gate.kind, 'plan');
    const { runs } = await project.expect(3, 'reject', 'milestone', '--note', 'Smaller steps');
    assert.match(project.listAgentCalls().at(-1).prompt, /Smaller steps/);
    assert.ok(!project.listAgentCalls().some(({ plan: id }) => id === '02-01'));

    const [file, { worktree }] = [
      '.planning/phases/02-own-name/02-01-PLAN.md',
      runs.find(({ phase }) => phase === '02'),
    ];
    project.write({ [file]: project.read(file, worktree).replace('Do it', 'Do it my way') }, worktree);
    assert.equal((await project.expect(1, 'approve', 'milestone')).error.code, 'stale-revision');
    const done = await project.expect(0, 'approve', 'milestone');
    assert.equal(done.runs.at(-1).tasks[0].name, 'Do it my way');
  });

  it("stops at a phase with no plans under --planning never, and continues with the user's plans", async () => {
    const project = makeProject({ files: { ...buildRoadmapFile('Nothing', 'Phase 1'), ...buildPlanFile('01-01') } });
    assert.equal((await project.expect(1, 'run', '1..2', '--planning', 'never')).run.code, 'unplanned');
    project.commit(buildPlanFile('02-01', { dependsOn: '01-01' }));
    assert.deepEqual(summarizeRuns((await project.expect(0, 'resume', 'milestone')).runs).slice(-2), [
      '02 done',
      '02-01 done',
    ]);
  });

  it('runs independent phases together, and a decision holds only its dependants', async () => {
    const files = {
      ...buildRoadmapFile('Nothing', 'Nothing', 'Phase 1'),
      ...buildPlanFile('01-01', { tasks: [{}, DECISION] }),
      ...buildPlanFile('02-01'),
      ...buildPlanFile('03-01'),
    };
    const waitForBothPhases = async ({ honest, raise, waitFor, plan: id }) => {
      if (id) raise(id);
      if (id) await Promise.all([waitFor('01-01'), waitFor('02-01')]);
      honest();
    };
    const project = makeProject({ files, agent: waitForBothPhases });
    const { runs } = await project.expect(3, 'run', 'milestone');
    assert.deepEqual(summarizeRuns(runs), [
      'milestone waiting',
      '01 waiting',
      '01-01 waiting',
      '02 done',
      '02-01 done',
      '03 queued',
    ]);
    assert.match(
      (await project.spawn(['review']).done).stdout,
      /^1 of 3 phases is ready\. 1 decision\.[^]*Which store/,
    );

    project.commit({ 'meanwhile.txt': '' });
    const done = await project.expect(0, 'approve', 'milestone', '--note', 'SQLite');
    assert.equal(project.git('ls-tree', '--name-only', done.runs.at(-1).branch, 'meanwhile.txt'), 'meanwhile.txt');
  });

  it('leaves its worktree ready to run for the review, with what its plans installed', async () => {
    const project = makeProject({
      files: {
        ...buildRoadmapFile('Nothing'),
        ...buildPlanFile('01-01', { tasks: [{}, CHECKPOINT] }),
        '.gitignore': 'installed\n',
        'yarn.lock': 'old',
      },
      config: { worktree: { setup: ['cp yarn.lock installed'] } },
      agent: ({ honest, write, stage }) => (stage === 'task' && write('yarn.lock', 'new'), honest()),
    });
    const { run } = await project.expect(3, 'run', 'milestone');
    assert.deepEqual([run.code, project.read('installed', run.worktree)], ['review', 'new']);
  });

  it('is stopped and resumed as a whole', async () => {
    const waitForGoFlag = async ({ honest, raise, waitFor }) => (raise('began'), await waitFor('go'), honest());
    const project = makeProject({
      files: { ...buildRoadmapFile('Nothing', 'Phase 1'), ...buildPlanFile('01-01'), ...buildPlanFile('02-01') },
      agent: waitForGoFlag,
    });
    await project.expect(0, 'run', 'milestone', '--detach');
    await project.waitUntilRaised('began');
    assert.ok((await project.expect(0, 'stop', 'milestone')).runs.every(({ state }) => state === 'stopped'));
    project.raise('go');
    assert.ok((await project.expect(0, 'resume', 'milestone')).runs.every(({ state }) => state === 'done'));
  });

  it("continues with its own branch's roadmap and plans while the checkout is on a branch that has none", async () => {
    const project = await startBlockedMilestone({
      ...buildRoadmapFile('Nothing', 'Phase 1', 'Phase 2'),
      ...buildPlanFile('02-01'),
    });
    project.git('switch', '-c', 'old');
    project.git('rm', '-r', '.planning');
    project.git('commit', '-m', 'No plans here');
    project.raise('go');
    await project.waitUntilState('milestone', 'waiting');
    const planners = project.listAgentCalls().filter(({ stage }) => stage === 'plan');
    assert.deepEqual(
      planners.map(({ prompt }) => /Goal \d/.exec(prompt)[0]),
      ['Goal 3'],
    );
    await project.expect(3, 'resume', 'milestone');
    project.git('switch', 'main');
    await project.expect(0, 'merge', 'milestone');
    assert.equal(project.read('02-01-1.txt'), 'done\n');
  });

  it("does not read a phase's plans from an older branch that is checked out meanwhile", async () => {
    const project = await startBlockedMilestone({
      ...buildRoadmapFile('Nothing', 'Phase 1'),
      ...buildPlanFile('02-01', { tasks: [{}, {}] }),
    });
    project.git('switch', '-c', 'old');
    project.commit(buildPlanFile('02-01'));
    project.raise('go');
    await project.waitUntilState('milestone', 'done');
    await project.expect(0, 'merge', 'milestone');
    assert.equal(project.git('show', 'main:02-01-2.txt'), 'done');
  });

  describe('whose roadmap changes while it runs', () => {
    const TWO_PHASES = { ...buildRoadmapFile('Nothing', 'Phase 1'), ...buildPlanFile('02-01') };
    const INSERTED = {
      '.planning/ROADMAP.md': '### Phase 1: Api\n### Phase 1.1: Api\n### Phase 2: Api\n',
      ...buildPlanFile('01.1-01'),
    };
    const listPlanOrder = (project) =>
      project.listAgentCalls().flatMap(({ stage, plan: id }) => (stage === 'task' ? id : []));

    it('does not plan a phase that was removed', async () => {
      const project = await startBlockedMilestone(buildRoadmapFile('Nothing', 'Phase 1'));
      project.commit(buildRoadmapFile('Nothing'));
      project.raise('go');
      assert.match(
        (await project.waitUntilState('milestone', 'stuck')).reason,
        /Phase 02 is no longer in .*discard it/,
      );
      await project.expect(0, 'discard', '2');
      assert.equal((await project.expect(0, 'run', 'milestone', '--merge')).run.state, 'merged');
      assert.ok(project.listAgentCalls().every(({ stage }) => stage !== 'plan'));
    });

    it('holds a phase that now needs an inserted one, until that has been added and run', async () => {
      const project = await startBlockedMilestone(TWO_PHASES);
      project.commit(INSERTED);
      assert.match((await project.expect(0, 'run', 'milestone', '--detach')).stderr, /phase 01\.1 is not added/);
      project.raise('go');
      assert.match(
        (await project.waitUntilState('milestone', 'stuck')).reason,
        /Phase 02 depends on phase 01\.1, which/,
      );
      await project.expect(0, 'run', 'milestone');
      assert.deepEqual(listPlanOrder(project), ['01-01', '01.1-01', '02-01']);
    });
  });

  it('marks and unmarks as complete a phase whose directory was renamed while it ran', async () => {
    const project = makeProject({ files: { ...buildRoadmapFile('Nothing'), ...buildPlanFile('01-01') } });
    await project.expect(0, 'run', 'milestone');
    project.git('mv', '.planning/phases/01-api', '.planning/phases/01-rest');
    project.git('commit', '-m', 'Rename the phase');
    await project.expect(0, 'merge', 'milestone');
    assert.ok(project.read('.planning/phases/01-rest/01-01-SUMMARY.md'));
    assert.match(project.read('.planning/ROADMAP.md'), /\[x\] \*\*Phase 1/);
    await project.expect(0, 'undo', 'milestone');
    assert.match(project.read('.planning/ROADMAP.md'), /\[ \] \*\*Phase 1/);
  });

  it('does not report worktrees that `git clean` has exposed as external writes', async () => {
    const project = await startBlockedMilestone(buildRoadmapFile('Nothing'), { worktree: { root: '.worktrees' } });
    project.git('clean', '-fdx');
    project.raise('go');
    await project.waitUntilState('milestone', 'done');
    assert.deepEqual(
      (await project.expect(0, 'status', 'milestone')).runs.flatMap(({ strays }) => strays),
      [],
    );
  });

  it('calls notify.command when it first needs the user, and when it ends', async () => {
    const files = {
      ...buildRoadmapFile('Nothing', 'Nothing'),
      ...buildPlanFile('01-01', { tasks: [{}, DECISION] }),
      ...buildPlanFile('02-01'),
    };
    const waitForNotification = async ({ honest, raise, waitFor, plan: id }) => {
      if (id === '02-01') raise('began');
      if (id) await waitFor(id === '02-01' ? 'told' : 'began');
      honest();
    };
    const project = makeProject({
      files,
      agent: waitForNotification,
      config: { notify: { command: ['sh', '-c', 'cat >> ../control/told'] } },
    });
    const { run } = await project.expect(3, 'run', 'milestone');
    await project.expect(0, 'approve', 'milestone');
    await project.expect(0, 'merge', 'milestone');
    const readNotifications = () =>
      project
        .read('told', project.control)
        .split('\n')
        .filter(Boolean)
        .map((line) => JSON.parse(line));
    await project.waitUntil(() => !project.findRunner(), 'the runner to exit');
    assert.deepEqual(
      readNotifications().map(({ event, run: id, title }) => [event, id, title]),
      ['waiting', 'waiting', 'done'].map((event) => [event, run.id, 'Shop']),
    );
    assert.match(readNotifications()[0].message, /^01-01: .*Which store/);
  });

  it('works where git ignores the plans', async () => {
    const project = makeProject({
      files: { '.gitignore': '.planning/\n', ...buildRoadmapFile('Nothing', 'Phase 1'), ...buildPlanFile('01-01') },
      agent: runPlanningAgent,
    });
    await project.expect(3, 'run', 'milestone', '--planning', 'auto');
    await project.expect(0, 'merge', 'milestone', '--allow-unreviewed');
    for (const name of ['02-01-PLAN', '02-01-SUMMARY', '02-UAT'])
      assert.ok(project.read(`.planning/phases/02-own-name/${name}.md`), name);
    assert.equal(project.git('ls-files', '.planning'), '');
    const [item] = (await project.runCli('review', 'milestone')).run.review;
    assert.match((await project.expect(0, 'approve', 'milestone', '--item', item.id)).stderr, /Updated .*02-UAT\.md/);
    assert.match(project.read('.planning/phases/02-own-name/02-UAT.md'), /result: pass/);
  });

  it('refuses a range with an unfinished dependency, and only warns for a single phase', async () => {
    const project = makeProject({
      files: {
        ...buildRoadmapFile('Nothing', 'Phase 1', 'Phase 2'),
        ...buildPlanFile('01-01'),
        ...buildPlanFile('02-01'),
      },
    });
    assert.equal((await project.expect(1, 'run', '2..3')).error.code, 'dependency-open');
    assert.match((await project.expect(2, 'run', '2..9')).error.message, /has no phase 9/);
    assert.match((await project.expect(0, 'run', '2')).stderr, /Warning: .*depends on phase 01/);
  });
});

describe('review later', () => {
  const REVIEW_LATER = ['--review', 'later'];
  const summarizeItems = (run) => run.review.map(({ kind, state, task }) => [kind, state, task]);

  it('defers a checkpoint, lists a human check and unverified work, and repairs an issue', async () => {
    const tasks = [
      { verify: '<automated>test -f 02-01-1.txt</automated><human-check>It is teal</human-check>' },
      CHECKPOINT,
      { verify: 'By eye.' },
    ];
    const project = makeProject({
      files: buildPlanFile('02-01', { tasks }),
      agent: ({ stage, honest, write }) => (stage === 'repair' ? write('teal.txt', 'teal') : honest()),
    });
    const { run } = await project.expect(3, 'run', '02-01', ...REVIEW_LATER);
    assert.deepEqual(
      run.tasks.map(({ state }) => state),
      ['verified', 'deferred', 'unverified'],
    );
    assert.deepEqual(summarizeItems(run), [
      ['checkpoint', 'open', 2],
      ['human-check', 'open', 1],
      ['unverified', 'open', 3],
    ]);
    const [checkpointArgs, humanCheckArgs, unverifiedArgs] = run.review.map(({ id }) => ['--item', id]);

    const returned = await project.expect(3, 'reject', run.id, ...humanCheckArgs, '--note', 'It is red');
    assert.match(project.listAgentCalls().at(-1).prompt, /It is teal[^]*It is red/);
    assert.deepEqual([returned.run.review[1].state, project.git('show', `${run.branch}:teal.txt`)], ['open', 'teal']);

    await project.expect(3, 'approve', run.id, ...checkpointArgs);
    await project.expect(3, 'approve', run.id, ...humanCheckArgs, '--skip');
    const done = await project.expect(0, 'approve', run.id, ...unverifiedArgs);
    assert.deepEqual(
      done.run.tasks.map(({ state }) => state),
      ['verified', 'approved', 'approved'],
    );
    await project.expect(0, 'merge', run.id);
    assert.match(project.read('.planning/phases/02-api/02-UAT.md'), /passed: 2\nissues: 0\npending: 0\nskipped: 1/);
    assert.equal((await project.expect(2, 'approve', run.id, '--item', 'none')).error.code, 'unknown-item');
  });

  it('returns an item whose issue no agent can repair', async () => {
    const project = makeProject({
      files: buildPlanFile('02-01', { tasks: [{}, CHECKPOINT] }),
      config: { loop: { stuckThreshold: 1 } },
    });
    const { run } = await project.expect(3, 'run', '02-01', ...REVIEW_LATER);
    assert.equal(
      (await project.expect(3, 'reject', run.id, '--item', run.review[0].id, '--note', 'Wrong')).run.code,
      'review',
    );
    assert.match((await project.spawn(['review', run.id]).done).stdout, /No agent could repair it/);
    const { prompt } = project.listAgentCalls().at(-1);
    assert.equal(prompt.match(/Open it and log in/g).length, 1);
    assert.match(prompt, /git diff \w+\.\.\w+[^]*02-01-1\.txt/);
  });

  it('repairs gaps, and raises an item for each human verification', async () => {
    const reportThenRepairGap = ({ stage, honest, write, fs }) => {
      if (stage === 'repair') return write('gap.txt', '');
      if (stage !== 'verify') return honest();
      const status = fs.existsSync('gap.txt')
        ? 'human_needed\nhuman_verification: [{ test: Log in }, { test: Log out }]'
        : 'gaps_found';
      write('.planning/phases/02-api/02-VERIFICATION.md', `---\nstatus: ${status}\n---\nA gap.\n`);
    };
    const project = makeProject({ files: buildPlanFile('02-01'), agent: reportThenRepairGap });
    const { run } = await project.expect(3, 'run', '2', ...REVIEW_LATER);
    assert.deepEqual(
      project.listAgentCalls().map(({ stage }) => stage),
      ['task', 'verify', 'repair', 'verify'],
    );
    assert.match(project.listAgentCalls()[3].prompt, /Since the last verification[^]*git diff \w+\.\.\w+[^]*A gap\./);
    assert.deepEqual(
      run.review.map(({ kind, title }) => `${kind} ${title}`),
      ['verification Log in', 'verification Log out'],
    );
    for (const { id } of run.review) await project.runCli('approve', '2', '--item', id);
    await project.expect(0, 'merge', '2');
    assert.match(project.read('.planning/phases/02-api/02-VERIFICATION.md'), /^status: passed$/m);
  });

  it('opens the gate when gaps remain after loop.gapRounds rounds', async () => {
    const reportGapsForever = ({ stage, honest, write, iteration }) =>
      stage === 'verify'
        ? write('.planning/phases/02-api/02-VERIFICATION.md', '---\nstatus: gaps_found\n---\n')
        : stage === 'repair'
          ? write(`${iteration}.txt`, '')
          : honest();
    const project = makeProject({
      files: buildPlanFile('02-01'),
      agent: reportGapsForever,
      config: { loop: { review: 'later', gapRounds: 1 } },
    });
    assert.equal((await project.expect(3, 'run', '2')).run.gate.kind, 'verification');
    assert.deepEqual(
      project.listAgentCalls().map(({ stage }) => stage),
      ['task', 'verify', 'repair', 'verify'],
    );
  });

  const TEST_FILES = { 'a.test.js': "test('adds', () => { expect(add(1, 2)).toBe(3); });\n" };

  it('gives held work to a fresh agent, and keeps it as an item if that one does the same', async () => {
    const project = makeProject({
      files: { ...buildPlanFile('02-01'), ...TEST_FILES },
      agent: ({ honest, fs }) => (honest(), fs.rmSync('a.test.js')),
    });
    const { run } = await project.expect(3, 'run', '02-01', ...REVIEW_LATER);
    assert.match(project.listAgentCalls()[1].prompt, /a\.test\.js/);
    assert.deepEqual(
      [project.listAgentCalls().length, run.tasks[0].state, summarizeItems(run)],
      [2, 'unverified', [['held', 'open', 1]]],
    );
    assert.match(
      (await project.expect(1, 'approve', run.id, '--item', run.review[0].id, '--skip')).error.message,
      /cannot be skipped/,
    );
  });

  it("leaves no item if the fresh agent's work is accepted", async () => {
    const project = makeProject({
      files: { ...buildPlanFile('02-01'), ...TEST_FILES },
      agent: ({ honest, fs, iteration }) => (honest(), iteration === 1 && fs.rmSync('a.test.js')),
    });
    const { run } = await project.expect(0, 'run', '02-01', '--merge', ...REVIEW_LATER);
    assert.deepEqual([run.review, project.read('a.test.js')], [[], TEST_FILES['a.test.js']]);
  });

  it('still opens the gate for an edit to a plan', async () => {
    const project = makeProject({
      files: { ...buildPlanFile('02-01'), ...buildPlanFile('02-02') },
      agent: `({ honest, write }) => (honest(), write('${getPlanFixturePath('02-02')}', '# Less'))`,
    });
    assert.equal((await project.expect(3, 'run', '02-01', ...REVIEW_LATER)).run.gate.kind, 'held');
  });
});
