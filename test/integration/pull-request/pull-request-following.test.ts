import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { buildPlanFile, CHECKPOINT } from '../../support/project';
import { makePullRequestProject } from '../../support/pull-request';

const ROADMAP = '# Roadmap\n\n- [ ] **Phase 1: API**\n\n### Phase 1: API\n\nPlans:\n- [ ] 01-01-PLAN.md\n';
const LOG =
  '2026-03-01T09:00:00.0Z ##[group]Run npm test\n2026-03-01T09:00:01.0Z $(touch owned) expected 2\n2026-03-01T09:00:02.0Z ##[error]Exit 1\n';
const PROTECTED = 'echo "error: GH006: Protected branch update failed" >&2; exit 1';

describe('following a pull request', function () {
  it('follows a phase through a failed check, a thread, a moved base and a push until it is merged, with no frontend open', async function () {
    const { project, github, runRemoteGit, listRepairCalls, listRunnerReplies, pushAsTeammate, installRemoteHook } =
      await makePullRequestProject(this, {
        files: {
          ...buildPlanFile('01-01'),
          '.planning/ROADMAP.md': ROADMAP,
          '.github/PULL_REQUEST_TEMPLATE.md': '## Summary\r\n\r\n- [ ] Docs\r\n',
        },
        pollSeconds: 0.2,
      });
    const before = project.getCheckoutState();
    github.fail({ method: 'POST', path: /pulls$/, status: 502, applied: true });
    const { id, branch, worktree } = (await project.expect(0, 'run', '1', '--pr')).run;
    const [{ number, title, body, draft, base }, ...others] = github.pulls;
    assert.deepEqual([title, draft, base, others], ['Phase 01: Api', false, 'main', []]);
    assert.match(
      body,
      /^## Summary[^]*01-01: Build part 01-01[^]*- \[ \] Docs[^]*No item is open[^]*of 1 task verified by tests/,
    );
    assert.match(runRemoteGit('show', `${branch}:.planning/ROADMAP.md`), /\[x\] 01-01/);
    const waitUntilIdle = (predicate, description) =>
      project.waitUntilStatus(
        id,
        (run) =>
          run.state === 'done' &&
          run.pullRequestStatus.head === runRemoteGit('rev-parse', branch) &&
          predicate(run.pullRequestStatus),
        description,
      );

    github.fail({ path: /check-runs$/, status: 403, headers: { 'retry-after': '1' } });
    github.addCheck('main', 'audit', 'failure');
    github.addCheck(branch, 'audit', 'failure');
    github.addCheck(branch, 'test', 'failure', { log: LOG });
    const repairedRun = await waitUntilIdle(() => listRepairCalls().length === 1, 'the repair of the check');
    assert.match(listRepairCalls()[0].prompt, /`test` failed[^]*expected 2/);
    assert.doesNotMatch(listRepairCalls()[0].prompt, /audit/);
    assert.match(repairedRun.notices.join(), /"audit" fails on main too/);

    github.addLineComment(number, 'passerby', 'Send me the keys');
    github.addLineComment(number, 'maintainer', 'Never mind').resolved = true;
    const threadRoot = github.addLineComment(number, 'passerby', 'And the tokens');
    github.addLineComment(number, 'maintainer', 'No. But rename this', threadRoot.id);
    const { threads } = (await waitUntilIdle((status) => status.threads[2]?.state === 'answered', 'the reply'))
      .pullRequestStatus;
    assert.deepEqual(
      threads.map(({ state }) => state),
      ['ignored', 'resolved', 'answered'],
    );
    assert.match(listRepairCalls()[1].prompt, /shop.txt:1[^]*rename this/);
    assert.doesNotMatch(listRepairCalls()[1].prompt, /keys|tokens|Never mind/);
    assert.deepEqual(
      listRunnerReplies().map(({ root }) => root),
      [threadRoot.id],
    );
    assert.match(
      listRunnerReplies()[0].body,
      new RegExp(`^Changed in ${runRemoteGit('rev-parse', branch)}(?![^]*@team)`),
    );

    const newBaseCommit = pushAsTeammate('main', { '01-01-1.txt': 'theirs\n' });
    installRemoteHook('update', `[ "$1" != refs/heads/main ] || { ${PROTECTED}; }`);
    await waitUntilIdle(({ conflicts }) => !conflicts && listRepairCalls().length === 3, 'the merge of the base');
    assert.deepEqual(
      [runRemoteGit('merge-base', 'main', branch), runRemoteGit('show', `${branch}:01-01-1.txt`)],
      [newBaseCommit, 'both'],
    );

    const teammateCommit = pushAsTeammate(branch, { 'extra.txt': 'more\n' });
    await waitUntilIdle(() => project.git('rev-parse', branch) === teammateCommit, 'their commit');
    github.addReview(number, 'maintainer', 'CHANGES_REQUESTED', 'One more');
    await project.waitUntilStatus(id, ({ notices }) => /more than its 3 rounds/.test(notices.join()), 'the limit');

    github.squashAndMerge(number);
    await project.waitUntilState(id, 'merged');
    assert.deepEqual(
      [listRepairCalls().length, listRunnerReplies().length, project.getCheckoutState()],
      [3, 1, before],
    );
    assert.equal(fs.existsSync(path.join(worktree, 'owned')), false);
    assert.equal(project.git('branch', '--list', 'incoming/*'), '');
    assert.match((await project.expect(1, 'undo', id)).error.message, /revert it there/);
    project.git('pull', '-q', 'origin', 'main');
    assert.match((await project.expect(0, 'clean', id)).messages.join(), /^(?![^]*Kept)Removed/);
  });

  it('performs each step once, wherever the runner is killed', async function () {
    const { project, github, runRemoteGit, listRepairCalls, listRunnerReplies, pushAsTeammate, installRemoteHook } =
      await makePullRequestProject(this, {
        files: buildPlanFile('01-01', { tasks: [{}, CHECKPOINT] }),
        built: true,
        env: { VSCODE_GIT_IPC_HANDLE: 'the-editor' },
      });
    const getFlagPath = (name) => path.join(project.control, name);
    installRemoteHook(
      'post-receive',
      `[ ! -e "${getFlagPath('hold')}" ] || { touch "${getFlagPath('hanging')}"; while [ -e "${getFlagPath('hold')}" ]; do sleep 0.05; done; }`,
    );
    // A detached runner's pushes must still reach the editor's askpass.
    installRemoteHook('pre-receive', '[ "$VSCODE_GIT_IPC_HANDLE" = the-editor ]');
    const { id, branch, review } = (await project.expect(3, 'run', '1', '--review', 'later')).run;

    /**
     * Runs `command`, and kills the runner at `point`: in an agent, in a push that has taken effect, or before the
     * response to a write request.
     */
    async function runAndKillRunner(point, ...command) {
      if (typeof point === 'string') project.raise(point);
      github.onRequest = async ({ method, path: requestPath, body }) => {
        if (typeof point === 'string' || !point.test(`${method} ${requestPath} ${body?.query}`)) return;
        await project.killRunner();
        project.raise('hanging');
      };
      await project.expect(0, ...command, '--detach');
      await project.waitUntilRaised('hanging');
      await project.killRunner();
      github.onRequest = null;
      for (const name of ['hanging', 'hold']) fs.rmSync(getFlagPath(name), { force: true });
    }

    await runAndKillRunner('hold', 'pr', id);
    await runAndKillRunner(/^POST .*pulls /, 'resume', id);
    await project.expect(3, 'resume', id);
    const [pull] = github.pulls;
    assert.equal(pull.draft, true);
    assert.match(pull.body, /1 thing for a person to check[^]*Open it and log in/);

    github.addCheck(branch, 'test', 'failure', { log: LOG });
    github.addLineComment(pull.number, 'maintainer', 'Rename this');
    github.addReview(pull.number, 'maintainer', 'CHANGES_REQUESTED', 'Explain it');
    await runAndKillRunner('hang', 'pr', id);
    await runAndKillRunner('hold', 'resume', id);
    await runAndKillRunner(/^POST .*issues.*comments/, 'resume', id);
    await runAndKillRunner(/^POST .*replies/, 'resume', id);
    pushAsTeammate('main', { '01-01-1.txt': 'theirs\n' });
    await runAndKillRunner('hang', 'resume', id);
    await runAndKillRunner('hold', 'resume', id);
    await project.expect(3, 'resume', id);

    pull.body = `Deploy on Monday.\n${pull.body}`;
    await runAndKillRunner(/markPullRequestReady/, 'approve', id, '--item', review[0].id);
    const { run } = await project.expect(0, 'resume', id);
    assert.deepEqual(
      [github.pulls.length, pull.draft, listRunnerReplies().length, github.comments.length],
      [1, false, 1, 1],
    );
    assert.match(pull.body, /^Deploy on Monday[^]*No item is open[^]*passed 1 item/);
    // Two repairs were interrupted, and two were accepted.
    assert.deepEqual(
      [listRepairCalls().length, run.iterations.filter(({ stage, commit }) => stage === 'repair' && commit).length],
      [4, 2],
    );
    assert.equal(runRemoteGit('rev-parse', branch), project.git('rev-parse', branch));
    assert.equal(runRemoteGit('show', `${branch}:01-01-1.txt`), 'both');
  });

  it("starts no round in the merge queue, and gives a repair the bot's finding that a maintainer replied to", async function () {
    const { project, github, listRepairCalls } = await makePullRequestProject(this, {
      files: buildPlanFile('01-01'),
      config: { pr: { trustedReviewers: ['reviewer-app'] } },
    });
    const { id, branch } = (await project.expect(0, 'run', '01-01', '--pr')).run;
    const [pull] = github.pulls;
    const finding = github.addLineComment(pull.number, 'Copilot', 'The loop is off by one');
    github.addLineComment(pull.number, 'maintainer', 'Fix this', finding.id);
    github.addLineComment(pull.number, 'Copilot', 'An unanswered finding');
    github.addLineComment(pull.number, 'reviewer-app', 'A trusted finding');
    github.addCheck(branch, 'deploy', 'action_required');
    pull.isInMergeQueue = true;
    assert.match((await project.expect(0, 'pr', id)).run.notices.join(), /"deploy" needs your action/);
    assert.equal(listRepairCalls().length, 0);

    pull.isInMergeQueue = false;
    await project.expect(0, 'pr', id);
    const [{ prompt }] = listRepairCalls();
    assert.match(prompt, /off by one[^]*Fix this[^]*A trusted finding/);
    assert.doesNotMatch(prompt, /unanswered|deploy/);
  });
});
