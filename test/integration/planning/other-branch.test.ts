import assert from 'node:assert/strict';
import { stopInProcessRunner } from '../../support/in-process';
import { buildPlanFile, buildRoadmapFile, DECISION, makeProject } from '../../support/project';

const frontmatter = 'must_haves:\n  artifacts:\n    - path: greet.js';

/** Creates a phase whose agents are stuck until `go` is raised. */
async function createStuckPhase(files, options = {}) {
  const project = makeProject({
    files,
    agent: ({ honest, isRaised, plan, stage, read, write }) => {
      if (!isRaised('go')) return 'EXIT_SIGNAL: STUCK: not yet';
      if (stage === 'task') write(`${plan}-boxes.txt`, read('.ralph/fix_plan.md'));
      honest();
    },
    ...options,
  });
  await project.expect(1, 'run', '2');
  return project;
}

function checkOutOtherBranch(project, files?) {
  project.git('switch', '-qc', 'other');
  if (files) project.commit(files);
}

describe('a phase whose checkout is on another branch', () => {
  const PLANS = {
    ...buildPlanFile('02-01'),
    '.planning/phases/02-api/02-01-SUMMARY.md': '',
    ...buildPlanFile('02-02', { dependsOn: '01' }),
    ...buildPlanFile('02-03', { dependsOn: '01, 02', tasks: [{ name: 'Greet people' }], frontmatter }),
  };

  for (const [branchContents, verb, files] of [
    ['no plans', 'resume', { '.planning': null }],
    ['older plans', 'resume', buildPlanFile('02-03')],
    ['fewer plans', 'run', { '.planning/phases/02-api/02-03-PLAN.md': null }],
  ]) {
    it(`uses its own plans on ${verb}, even if the other branch has ${branchContents}`, async () => {
      const project = await createStuckPhase(PLANS);
      checkOutOtherBranch(project, files);
      project.raise('go');
      const { run } = await project.expect(3, verb, '2');
      assert.match(run.reason, /found 1 gap/);
      assert.match(project.read('02-03-boxes.txt', run.worktree), /Greet people/);
    });
  }

  for (const [description, edit] of [
    [
      'committed on its branch',
      (project) => (
        project.commit(buildPlanFile('02-01', { frontmatter })),
        checkOutOtherBranch(project, buildPlanFile('02-01'))
      ),
    ],
    [
      'not committed',
      (project) => (
        project.write(buildPlanFile('02-01', { frontmatter })),
        checkOutOtherBranch(project, { 'x.txt': '' })
      ),
    ],
  ]) {
    it(`has a must-have that was added since it began, and ${description}`, async () => {
      const project = await createStuckPhase(buildPlanFile('02-01'));
      edit(project);
      project.raise('go');
      assert.match((await project.expect(3, 'resume', '2')).run.reason, /found 1 gap/);
    });
  }

  it('skips the dependants that its own plans name', async () => {
    const project = await createStuckPhase({
      ...buildPlanFile('02-01'),
      ...buildPlanFile('02-02', { dependsOn: '01' }),
    });
    checkOutOtherBranch(project, buildPlanFile('02-02'));
    await project.runCli('skip', '02-01');
    assert.match((await project.getStatus('02-02')).reason, /^Skipped/);
  });

  it("keeps its own branch's config", async () => {
    const project = await createStuckPhase(buildPlanFile('02-01', { tasks: 3 }), {
      config: { loop: { maxIterations: 1 } },
    });
    project.git('switch', '-qc', 'other');
    project.configure({ loop: { maxIterations: 50 } });
    project.git('commit', '-qam', 'Allow more');
    project.raise('go');
    assert.equal((await project.expect(1, 'resume', '2')).run.code, 'iterations');
  });

  const buildLearningsFile = (command) => ({
    '.planning/LEARNINGS.md': `## Validation Commands\n\n\`\`\`sh\n${command}\n\`\`\`\n`,
  });
  const listLastChecks = (project) =>
    project
      .listEvents()
      .findLast(({ type, checks }) => type === 'judged' && checks.length)
      .checks.map(({ command }) => command);

  for (const [description, prepare] of [
    ['an existing plan', async () => undefined],
    ['a plan that restarts', (project) => project.expect(0, 'discard', '02-01')],
  ]) {
    it(`validates ${description} as its own LEARNINGS.md says`, async () => {
      const project = await createStuckPhase({ ...buildPlanFile('02-01'), ...buildLearningsFile('test -d .planning') });
      await prepare(project);
      checkOutOtherBranch(project, buildLearningsFile('test -e .git'));
      project.raise('go');
      await project.expect(0, 'resume', '2');
      assert.deepEqual(listLastChecks(project), ['test -f 02-01-1.txt', 'test -d .planning']);
    });
  }

  it("still runs the tests that are detected beside GSD's build command", async () => {
    const project = await createStuckPhase({
      ...buildPlanFile('02-01'),
      'package.json': JSON.stringify({ scripts: { test: 'node -e 0' } }),
      '.planning/config.json': JSON.stringify({ workflow: { build_command: 'test -d .planning' } }),
    });
    checkOutOtherBranch(project, { 'package.json': null });
    project.raise('go');
    await project.expect(0, 'resume', '2');
    assert.deepEqual(listLastChecks(project), ['test -f 02-01-1.txt', 'test -d .planning', 'npm test']);
  });
});

it('a plan keeps its conventions and templates if another branch is checked out while it runs', async () => {
  const project = makeProject({
    files: { ...buildPlanFile('02-01', { tasks: 2 }), '.ralph/CONVENTIONS.md': 'Use tabs.' },
    agent: async ({ honest, raise, waitFor }) => (raise('began'), await waitFor('go'), honest()),
  });
  const running = project.expect(0, 'run', '02-01');
  await project.waitUntilRaised('began');
  checkOutOtherBranch(project, { '.ralph/CONVENTIONS.md': 'Use spaces.', '.ralph/templates/commit.txt': 'OTHER' });
  project.raise('go');
  const { run } = await running;
  assert.match(project.listAgentCalls()[1].prompt, /Use tabs/);
  assert.ok(!project.listCommitSubjects(run.branch).includes('OTHER'));
});

it('a merge from another branch finds a task that was added on its own', async () => {
  const project = makeProject({ files: buildPlanFile('02-01') });
  await project.expect(0, 'run', '02-01');
  project.commit(buildPlanFile('02-01', { tasks: 2 }));
  checkOutOtherBranch(project, buildPlanFile('02-01'));
  assert.match((await project.expect(1, 'merge', '02-01')).error.message, /a task that has not been run/);
});

it("a phase's must-haves hold though its plans are stashed before it is verified", async () => {
  const project = makeProject({
    agent: async ({ honest, raise, waitFor }) => (raise('began'), await waitFor('go'), honest()),
  });
  project.write(buildPlanFile('02-01', { frontmatter }));
  await project.expect(0, 'run', '2', '--detach');
  await project.waitUntilRaised('began');
  project.git('stash', '-u');
  project.raise('go');
  const { reason } = await project.waitUntilStatus(
    '2',
    ({ state }) => state === 'waiting' || state === 'done',
    'the end',
  );
  assert.match(reason, /found 1 gap/);
});

it('a milestone that is run again from another branch adds no phase of that branch', async () => {
  const project = makeProject({
    files: { ...buildRoadmapFile('Nothing'), ...buildPlanFile('01-01') },
    agent: () => 'EXIT_SIGNAL: STUCK: no',
  });
  await project.expect(1, 'run', 'milestone');
  checkOutOtherBranch(project, { ...buildRoadmapFile('Nothing', 'Nothing'), ...buildPlanFile('02-01') });
  const { runs } = await project.expect(1, 'run', 'milestone');
  assert.deepEqual(
    runs.map(({ phase }) => phase),
    [null, '01', '01'],
  );
});

it('a milestone that a discard resumes from another branch uses its own config', async () => {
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
  await project.expect(1, 'skip', '01-02');
  await stopInProcessRunner();
  project.git('switch', '-qc', 'other');
  project.configure({ loop: { validation: ['test -e .git'] } });
  project.git('commit', '-qam', 'Validate otherwise');
  await project.expect(0, 'discard', '01-02');
  await project.waitUntilState('milestone', 'done');
  assert.doesNotMatch(project.readJournals().join(''), /test -e \.git/);
});

describe('a milestone whose planning files are stashed', () => {
  function createUncommittedProject(files) {
    const project = makeProject();
    project.write({ ...buildRoadmapFile('Nothing', 'Phase 1'), ...buildPlanFile('02-01'), ...files });
    return project;
  }

  it('continues with its own copy of them', async () => {
    const project = createUncommittedProject(buildPlanFile('01-01', { tasks: [{}, DECISION] }));
    await project.expect(3, 'run', 'milestone', '--planning', 'auto');
    project.git('stash', '-u');
    await project.expect(0, 'approve', 'milestone', '--note', 'Redis');
    assert.deepEqual(
      project.listAgentCalls().map(({ plan, stage }) => plan ?? stage),
      ['01-01', 'verify', '02-01', 'verify'],
    );
  });

  it('reports that its merge is not recorded, and records it once they are restored', async () => {
    const project = createUncommittedProject(buildPlanFile('01-01'));
    await project.expect(0, 'run', 'milestone');
    project.git('stash', '-u');
    assert.match((await project.expect(0, 'merge', 'milestone')).run.reason, /is missing \.planning\/ROADMAP\.md/);
    assert.match((await project.start(['review']).done).stdout, /^2 of 2 phases are merged\. 1 warning/);
    project.git('stash', 'pop');
    assert.equal((await project.expect(0, 'merge', 'milestone')).run.reason, 'Merged into main.');
    assert.equal(project.read('.planning/ROADMAP.md').match(/\[x\]/g).length, 2);
  });
});
