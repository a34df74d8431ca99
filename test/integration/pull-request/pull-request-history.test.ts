// How a pull request interacts with other changes to the run, to the user's branch and to the base.
import assert from 'node:assert/strict';
import { buildPlanFile, buildRoadmapFile, DECISION } from '../../support/project';
import { makePullRequestProject } from '../../support/pull-request';

const ROADMAP = '.planning/ROADMAP.md';
const TWO_PHASES = { ...buildRoadmapFile('Nothing', 'Phase 1'), ...buildPlanFile('01-01'), ...buildPlanFile('02-01') };
/** Plan 01-02 is stuck until `go` is raised. */
const STUCK_PLAN_OPTIONS = {
  config: { loop: { stuckThreshold: 1 } },
  files: { ...TWO_PHASES, ...buildPlanFile('01-02') },
  agent: ({ plan, isRaised, honest }) => (plan === '01-02' && !isRaised('go') ? undefined : honest()),
};
const readStdout = async (project, ...args) => (await project.start(args).done).stdout;

describe('a pull request, as history changes', function () {
  it('publishes no commit that the user has replaced by an amend', async function () {
    const { project, runRemoteGit } = await makePullRequestProject(this, { files: TWO_PHASES });
    project.commit({ 'notes.md': '', 'dump.sql': 'private' });
    const { branch } = (await project.expect(0, 'run', '1')).run;
    project.git('rm', '-q', 'dump.sql');
    project.git('commit', '-q', '--amend', '--no-edit');
    assert.match((await project.runCli('pr', '1')).run.reason, /Push main first/);
    project.git('push', '-q', 'origin', 'main');
    await project.expect(0, 'pr', '1');
    assert.equal(runRemoteGit('log', '--all', '--full-history', '--', 'dump.sql'), '');
    assert.match(runRemoteGit('ls-tree', '--name-only', branch), /01-01-1\.txt[^]*notes\.md/);
    assert.match(runRemoteGit('show', `${branch}:${ROADMAP}`), /\[x\] \*\*Phase 1/);
  });

  it('publishes no dropped commit that a skipped plan adds later, and explains how to merge that plan', async function () {
    const { project, github, runRemoteGit } = await makePullRequestProject(this, STUCK_PLAN_OPTIONS);
    project.commit({ 'dump.sql': 'private' });
    const { id } = (await project.expect(1, 'run', '1')).run;
    await project.expect(0, 'skip', '01-02');
    project.git('reset', '-q', '--hard', 'HEAD~');
    await project.expect(0, 'pr', id);
    project.raise('go');
    await project.runCli('resume', '01-02');
    assert.match(
      (await project.waitUntilState(id, 'stuck')).reason,
      /dropped from main\. Close its pull request, resume/,
    );
    github.pulls[0].state = 'closed';
    await project.expect(4, 'resume', id);
    await project.expect(0, 'merge', id);
    assert.equal(runRemoteGit('log', '--all', '--full-history', '--', 'dump.sql'), '');
    assert.deepEqual([project.read('01-02-1.txt'), project.read('dump.sql')], ['done\n', null]);
  });

  it('is opened against a branch that is left only on the remote', async function () {
    const { project, github } = await makePullRequestProject(this, { files: buildPlanFile('01-01') });
    project.git('switch', '-qc', 'feature');
    project.git('push', '-q', 'origin', 'feature');
    await project.expect(0, 'run', '01-01');
    project.git('switch', '-q', 'main');
    project.git('branch', '-qD', 'feature');
    await project.expect(0, 'pr', '01-01');
    assert.equal(github.pulls.length, 1);
  });

  it('counts a plan that the base has gained, though the user has not pulled', async function () {
    const table = '| Phase | Plans | Status |\n|-|-|-|\n| 1. Api | 0/2 | Not started |\n';
    const { project, github, runRemoteGit } = await makePullRequestProject(this, {
      files: {
        [ROADMAP]: `### Phase 1: Api\n- [ ] 01-01\n- [ ] 01-02\n\n${table}`,
        ...buildPlanFile('01-01'),
        ...buildPlanFile('01-02'),
      },
    });
    await project.expect(0, 'run', '01-01', '--pr');
    const { branch } = (await project.expect(0, 'run', '01-02', '--pr')).run;
    github.squashAndMerge(github.pulls[0].number);
    await project.expect(0, 'pr', '01-02');
    assert.match(runRemoteGit('show', `${branch}:${ROADMAP}`), /\[x\] 01-01\n- \[x\] 01-02[^]*2\/2/);
  });

  it('reports that it contains unpushed commits which a milestone merged in', async function () {
    const { project } = await makePullRequestProject(this, {
      files: { ...TWO_PHASES, ...buildPlanFile('01-01', { tasks: [{}, DECISION] }) },
    });
    await project.expect(3, 'run', 'milestone');
    project.commit({ 'draft.md': '' });
    await project.expect(0, 'approve', 'milestone', '--note', 'Redis');
    assert.match(await readStdout(project, 'pr', 'milestone'), /main had commits that origin lacks/);
  });

  it("needs no agent if only its progress updates conflict with another merge's", async function () {
    const { project, runRemoteGit, listRepairCalls } = await makePullRequestProject(this, {
      files: { ...TWO_PHASES, ...buildPlanFile('02-01', { tasks: [{}, DECISION] }) },
    });
    const { id, branch } = (await project.expect(3, 'run', 'milestone')).run;
    await project.expect(0, 'merge', id);
    project.git('push', '-q', 'origin', 'main');
    await project.expect(0, 'approve', id, '--note', 'Redis');
    const { run } = await project.expect(0, 'pr', id);
    assert.deepEqual([listRepairCalls(), run.pullRequestStatus.conflicts], [[], false]);
    assert.equal(runRemoteGit('show', `${branch}:${ROADMAP}`).match(/\[x\]/g).length, 2);
  });

  it('names a skipped plan, and marks its phase complete once that plan is integrated', async function () {
    const { project, github, runRemoteGit } = await makePullRequestProject(this, STUCK_PLAN_OPTIONS);
    const { id, branch } = (await project.expect(1, 'run', '1')).run;
    await project.expect(0, 'skip', '01-02');
    await project.expect(0, 'pr', id);
    assert.match(github.pulls[0].body, /Plans that were skipped[^]*01-02/);
    project.raise('go');
    await project.expect(0, 'resume', '01-02');
    await project.expect(0, 'pr', id);
    assert.match(runRemoteGit('show', `${branch}:${ROADMAP}`), /\[x\] \*\*Phase 1/);
    assert.doesNotMatch(github.pulls[0].body, /Plans that were skipped/);
  });

  it('that is merged while a later plan is running leaves that plan to be merged locally', async function () {
    const { project, github } = await makePullRequestProject(this, { files: TWO_PHASES, pollSeconds: 0.3 });
    const { id } = (await project.expect(0, 'run', '1', '--pr')).run;
    project.commit(buildPlanFile('01-02', { tasks: [{}, DECISION] }));
    project.git('push', '-q', 'origin', 'main');
    await project.expect(3, 'resume', id);
    github.squashAndMerge(github.pulls[0].number);
    await project.waitUntilEvent('pr-outlived');
    assert.equal((await project.expect(0, 'approve', id, '--note', 'Redis')).run.state, 'done');
    project.git('pull', '-q', 'origin', 'main');
    await project.expect(0, 'merge', id);
    assert.deepEqual([project.read('01-01-1.txt'), project.read('01-02-1.txt')], ['done\n', 'done\n']);
  });

  it('that is merged before a later plan is pushed copies no summary of it to the checkout, and another can follow', async function () {
    const { project, github, runRemoteGit } = await makePullRequestProject(this, {
      files: { '.gitignore': '.planning/\n', ...TWO_PHASES },
    });
    const { id, branch } = (await project.expect(0, 'run', '1', '--pr')).run;
    project.write(buildPlanFile('01-02'));
    github.squashAndMerge(github.pulls[0].number);
    assert.match((await project.expect(0, 'run', '1')).run.reason, /merged without the run's latest work/);
    assert.equal(project.read('.planning/phases/01-api/01-02-SUMMARY.md'), null);
    await project.expect(0, 'pr', id);
    assert.deepEqual([github.pulls.length, runRemoteGit('show', `${branch}:01-02-1.txt`)], [2, 'done']);
  });

  it('that is merged is not rerun before the pull, and other runs warn of it', async function () {
    const { project, github } = await makePullRequestProject(this, { files: TWO_PHASES });
    await project.expect(0, 'run', '1', '--pr');
    github.squashAndMerge(github.pulls[0].number);
    await project.expect(0, 'pr', '1');
    assert.match((await project.runCli('run', 'milestone')).error.message, /phase 01 was merged on GitHub.*Pull first/);
    assert.match((await project.expect(0, 'run', '02-01')).stderr, /Warning: phase 01 was merged on GitHub/);
    project.git('pull', '-q', 'origin', 'main');
    // This removes the merge's own commit, but keeps its changes.
    project.git('commit', '-q', '--amend', '-m', 'Reworded');
    project.git('push', '-qf', 'origin', 'main');
    assert.doesNotMatch((await project.expect(0, 'run', 'milestone')).stderr, /GitHub/);
  });

  async function createClosedPullRequest(mochaContext) {
    const harness = await makePullRequestProject(mochaContext, { files: buildPlanFile('01-01') });
    await harness.project.expect(0, 'run', '01-01', '--pr');
    harness.github.pulls[0].state = 'closed';
    await harness.project.expect(4, 'pr', '01-01');
    return harness;
  }

  it('that was closed, and then reopened and merged, is not duplicated', async function () {
    const { project, github } = await createClosedPullRequest(this);
    github.pulls[0].state = 'open';
    github.squashAndMerge(github.pulls[0].number);
    assert.deepEqual([(await project.expect(0, 'pr', '01-01')).run.state, github.pulls.length], ['merged', 1]);
  });

  it('that was closed allows a normal local merge, which a reset undoes', async function () {
    const { project } = await createClosedPullRequest(this);
    await project.expect(0, 'merge', '01-01');
    project.git('reset', '--hard', 'origin/main');
    assert.equal((await project.getStatus('01-01')).state, 'done');
  });

  it('that fails a check with no round left needs the user in the review report', async function () {
    const { project, github } = await makePullRequestProject(this, {
      files: buildPlanFile('01-01'),
      config: { pr: { maxRounds: 1 } },
    });
    const { branch } = (await project.expect(0, 'run', '01-01', '--pr')).run;
    for (const expected of [/Nothing needs you/, /1 warning[^]*needs you: 1 check failed/]) {
      github.addCheck(branch, 'ci', 'failure', { summary: 'red' });
      await project.expect(0, 'pr', '01-01');
      assert.match(await readStdout(project, 'review', '01-01'), expected);
    }
  });
});
