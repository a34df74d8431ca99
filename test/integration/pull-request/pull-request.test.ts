import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { buildPlanFile, CHECKPOINT, makeProject } from '../../support/project';
import { makePrpProject } from '../../support/prp';
import { makePullRequestProject } from '../../support/pull-request';

const PROTECTED = 'echo "error: GH006: Protected branch update failed" >&2; exit 1';

describe('a pull request', function () {
  it('is not opened for failing work, a refused push or a branch of the same name, and leaves the run finished', async function () {
    const { project, github, runRemoteGit, pushAsTeammate, installRemoteHook } = await makePullRequestProject(this, {
      files: buildPlanFile('01-01'),
      config: { pr: { maxRounds: 0 } },
      env: { VSCODE_GIT_IPC_HANDLE: 'the-editor' },
    });
    const { id, branch, worktree } = (await project.expect(0, 'run', '01-01')).run;
    const assertRefused = async (expectedReason) => {
      const { run } = await project.expect(1, 'pr', id);
      assert.match(run.reason, expectedReason);
      assert.deepEqual([run.state, github.pulls], ['done', []]);
    };
    for (const command of [
      ['pr', id],
      ['run', '01-01', '--pr'],
    ]) {
      const { stdout } = await project.spawn([...command, '--json'], { env: { RALPH_RUN: id } }).done;
      assert.equal(JSON.parse(stdout).error.code, 'inside-agent');
    }

    project.commit({ broken: '' }, 'By hand', worktree);
    await assertRefused(/was not pushed: `test ! -e broken` fails/);
    project.git('-C', worktree, 'revert', '--no-edit', 'HEAD');
    pushAsTeammate(branch, { 'other.txt': '' }, 'main');
    await assertRefused(/has another branch called/);
    runRemoteGit('branch', '-D', branch);
    installRemoteHook('pre-receive', `echo "asked $VSCODE_GIT_IPC_HANDLE" >&2; ${PROTECTED}`);
    await assertRefused(/asked the-editor[^]*GH006[^]*rules protect that branch/);

    installRemoteHook('pre-receive', 'exit 0');
    const { run } = await project.expect(0, 'pr', id);
    assert.deepEqual([github.pulls.length, run.pullRequestStatus.state], [1, 'open']);
    for (const command of [
      ['merge', id],
      ['run', '01-01', '--merge'],
      ['rewind', id, '0'],
    ])
      await project.expect(1, ...command);
  });

  it('receives no failing repair, loses no commit, and stops when it is closed', async function () {
    const { project, github, runRemoteGit, listRepairCalls, listRunnerReplies, pushAsTeammate, installRemoteHook } =
      await makePullRequestProject(this, {
        files: buildPlanFile('01-01'),
        config: { loop: { stuckThreshold: 1 } },
      });
    const { id, branch, worktree } = (await project.expect(0, 'run', '01-01', '--pr')).run;
    const [pull] = github.pulls;
    const initialHead = runRemoteGit('rev-parse', branch);
    github.addLineComment(pull.number, 'maintainer', 'Rename this');
    project.raise('breaks');
    assert.equal((await project.expect(1, 'pr', id)).run.state, 'stuck');
    assert.deepEqual([runRemoteGit('rev-parse', branch), listRunnerReplies()], [initialHead, []]);

    fs.rmSync(path.join(project.control, 'breaks'));
    fs.rmSync(path.join(worktree, 'broken'));
    const teammateCommit = pushAsTeammate(branch, { 'extra.txt': 'more\n' });
    installRemoteHook('pre-receive', PROTECTED);
    assert.match((await project.expect(1, 'resume', id)).run.reason, /GH006/);
    installRemoteHook('pre-receive', 'exit 0');
    await project.expect(0, 'resume', id);
    assert.deepEqual(
      [runRemoteGit('merge-base', teammateCommit, branch), listRepairCalls().length, listRunnerReplies().length],
      [teammateCommit, 2, 1],
    );

    const runnerCommit = runRemoteGit('rev-parse', branch);
    const rewritten = pushAsTeammate(branch, { '01-01-1.txt': 'redone\n' }, 'main');
    await project.expect(0, 'pr', id);
    assert.deepEqual([project.git('rev-parse', branch), runRemoteGit('rev-parse', branch)], [rewritten, rewritten]);
    assert.ok(project.listSavedRefs().some((ref) => project.git('rev-parse', ref) === runnerCommit));

    pull.state = 'closed';
    assert.deepEqual((await project.expect(4, 'pr', id)).run.code, 'pr-closed');
    assert.equal((await project.expect(0, 'merge', id)).run.state, 'merged');
  });

  it('contains a whole milestone, as a draft that lists what is still to check', async function () {
    const { project, github, runRemoteGit } = await makePullRequestProject(this, {
      files: {
        ...buildPlanFile('01-01', { tasks: [{}, CHECKPOINT] }),
        '.planning/ROADMAP.md':
          '# Roadmap\n\n- [ ] **Phase 1: API**\n\n### Phase 1: API\n\nPlans:\n- [ ] 01-01-PLAN.md\n',
      },
      config: { pr: { maxRounds: 0 } },
    });
    const { run } = await project.expect(3, 'run', 'milestone', '--pr');
    const [{ title, draft, head, body }] = github.pulls;
    assert.deepEqual([run.code, title, draft, head], ['review', 'Milestone: API', true, run.branch]);
    assert.match(
      body,
      /- Phase 01: API\n {2}- 01-01: Build[^]*01-01-1\.txt \(\+1 −0\)[^]*Open it and log in[^]*0 of 1 task verified by tests[^]*checks passed[^]*`test -f 01-01-1\.txt\\`/i,
    );
    assert.match(runRemoteGit('show', `${head}:.planning/ROADMAP.md`), /\[x\] \*\*Phase 1/);
  });

  it('lists current success criteria, which are assessed again only after a round', async function () {
    const { project, github } = await makePullRequestProject(this, {
      files: {
        '.kiro/specs/cart/tasks.md': '- [ ] 1. Add the cart\n',
        '.kiro/specs/cart/requirements.md': '#### Acceptance Criteria\n\n1. It counts\n',
      },
      agent: ({ stage, write, read }) =>
        stage === 'verify'
          ? `\`\`\`yaml\ncriteria: [{ id: 1, status: met, evidence: After the ${read('cart.txt')} }]\n\`\`\``
          : write('cart.txt', stage),
    });
    const { id } = (await project.expect(0, 'run', '.kiro/specs/cart/tasks.md', '--pr')).run;
    const [pull] = github.pulls;
    assert.match(pull.body, /1 of 1 criterion met[^]*After the task/);
    github.addLineComment(pull.number, 'maintainer', 'Rename this');
    await project.expect(0, 'pr', id);
    assert.match(pull.body, /1 of 1 criterion met[^]*After the repair/);
    assert.deepEqual(
      project.listAgentCalls().map(({ stage }) => stage),
      ['task', 'verify', 'repair', 'verify'],
    );
  });

  it('is followed until it is merged with pr.maxRounds 0, and starts no repair', async function () {
    const { project, github, listRepairCalls } = await makePullRequestProject(this, {
      files: buildPlanFile('01-01'),
      config: { pr: { maxRounds: 0 } },
      pollSeconds: 0.2,
    });
    const { id, branch } = (await project.expect(0, 'run', '01-01', '--pr')).run;
    github.addCheck(branch, 'test', 'failure', { log: 'not ok' });
    const run = await project.waitUntilStatus(
      id,
      ({ notices }) => /needs a repair, but pr\.maxRounds is 0/.test(notices.join()),
      'the notice',
    );
    assert.deepEqual([run.state, run.pullRequestStatus.checks[0].state], ['done', 'failed']);
    github.squashAndMerge(github.pulls[0].number);
    await project.waitUntilStatus(id, ({ state }) => state === 'merged', 'the merge');
    assert.deepEqual(listRepairCalls(), []);
  });

  it('is refused before any work where there is no GitHub', async () => {
    const project = makeProject({ files: buildPlanFile('01-01') });
    assert.match((await project.expect(1, 'run', '01-01', '--pr')).error.message, /no remote/);
    assert.deepEqual([project.listAgentCalls(), project.readJournals()], [[], []]);
  });

  it('is followed for a PRP run by default, at its gate too, and a repair may change nothing', async function () {
    const { project, github } = await makePrpProject(this, {
      prp: { gates: { pr: true }, writeback: { investigation: false, plan: false, implementation: false, pr: false } },
      env: { RALPH_POLL_SECONDS: '0.2' },
    });
    const { id, branch } = (await project.expect(3, 'prp', '7')).run;
    project.setAgent(() => 'The runner ran out of disk.\nEXIT_SIGNAL: TASK_COMPLETE');
    github.addCheck(branch, 'ci/other', 'error', { legacy: true, summary: 'No space left' });
    const run = await project.waitUntilStatus(
      id,
      ({ state, notices }) => state === 'waiting' && /changed nothing/.test(notices.join()),
      'the repair',
    );
    assert.equal(run.gate.kind, 'pr');
    await project.expect(0, 'approve', id);
    const repairs = project.listAgentCalls().filter(({ stage }) => stage === 'repair');
    assert.deepEqual([repairs.length, github.pulls[0].draft], [1, false]);
    assert.match(repairs[0].prompt, /No space left/);
  });
});
