import assert from 'node:assert/strict';
import { buildClaudeEnv, startFakeModel } from '../../support/fake-model';
import { listTaskStates, makeProject } from '../../support/project';
import { makePrpProject, runPrpAgent } from '../../support/prp';
import { createTempDir, waitUntil } from '../../support/temp';
import { requireTool } from '../../support/tools';

const PLAN = '.claude/PRPs/plans/issue-7.plan.md';
const listStages = (project) => project.listAgentCalls().map(({ stage }) => stage);
const NO_WRITEBACK = { investigation: false, plan: false, implementation: false, pr: false };

/** Resolves once the runner has polled the issue's comments twice more, so it has read all existing comments. */
async function waitForTwoPolls(github) {
  const countPolls = () =>
    github.requests.filter(({ method, path }) => method === 'GET' && path.endsWith('/comments')).length;
  const before = countPolls();
  await waitUntil(() => countPolls() >= before + 2, 'two polls');
}

describe('the PRP lifecycle', () => {
  it('runs an issue through both gates to a pull request, and posts each comment once', async function () {
    const { project, github, remote, listCommentHeadings } = await makePrpProject(this, {
      prp: { gates: { plan: true, pr: true } },
    });
    const before = project.getCheckoutState();
    const first = (await project.expect(3, 'prp', '7')).run;
    assert.deepEqual([first.gate.kind, first.prpPhase, first.kind, first.plan], ['plan', 'plan_gate', 'prp', null]);

    const revised = (await project.expect(3, 'reject', first.id, '--note', 'Say it twice')).run;
    assert.notEqual(revised.gate.revision, first.gate.revision);
    assert.match(project.read(PLAN, first.worktree), /Task 2: Say it twice/);
    assert.equal(
      (await project.expect(1, 'approve', first.id, '--revision', first.gate.revision)).error.code,
      'stale-revision',
    );

    const runAtPrGate = (await project.expect(3, 'approve', first.id)).run;
    assert.deepEqual(
      [runAtPrGate.gate.kind, runAtPrGate.prpPhase, listTaskStates(runAtPrGate), github.pulls[0].draft],
      ['pr', 'pr_open', ['verified'], true],
    );
    assert.match(github.pulls[0].body, /People are greeted[^]*Closes #7[^]*grep -q hello/);
    await project.expect(0, 'approve', first.id);

    assert.deepEqual(
      github.pulls.map(({ draft, head, base }) => [draft, head, base]),
      [[false, 'prp/issue-7', 'main']],
    );
    assert.deepEqual(listStages(project), ['investigate', 'plan', 'plan', 'implement', 'review']);
    assert.equal(project.git('-C', remote, 'rev-parse', 'prp/issue-7'), project.git('rev-parse', 'prp/issue-7'));
    assert.deepEqual(listCommentHeadings(), [
      'Investigation',
      'Plan: Greeting',
      'Changes requested: the plan',
      'Approved: the plan',
      'Implementation: verified',
      'Pull request',
      'Approved: the pull request',
    ]);
    assert.match(github.comments[0].body, /Nobody is greeted[^]*1 file/);
    assert.match(github.comments[1].body, /2 tasks[^]*blob\/[0-9a-f]{40}\/\.claude/);
    assert.deepEqual(project.getCheckoutState(), before);
    assert.match((await project.expect(1, 'merge', first.id)).error.message, /pull request/);
  });

  it('is approved by a comment with no frontend open, under the real claude; no other comment approves the gate', async function () {
    const model = await startFakeModel(({ prompt, turn, cwd }) => {
      const buildWriteStep = (file, content) => ({ tool: 'Write', input: { file_path: `${cwd}/${file}`, content } });
      const steps = {
        investigate: buildWriteStep('.claude/PRPs/investigations/issue-7.md', '# Investigation: Greeting\n'),
        plan: buildWriteStep(
          PLAN,
          '# Feature: Greeting\n\n## Validation Commands\n\n```bash\ntest -f greet.txt\n```\n',
        ),
        implement: buildWriteStep('greet.txt', 'hello\n'),
        review: buildWriteStep('.claude/PRPs/reviews/pr-8-review.md', '# Review\n'),
      };
      return turn === 1 ? steps[/# Stage: (\w+)/.exec(prompt)[1]] : { text: 'EXIT_SIGNAL: TASK_COMPLETE' };
    });
    const env = buildClaudeEnv(model.url, createTempDir());
    const agent = { kind: 'claude', command: [requireTool(this, 'claude')] };
    const { project, github } = await makePrpProject(this, {
      prp: { gates: { plan: true }, writeback: NO_WRITEBACK },
      config: { agent },
      built: true,
      env,
    });
    const { id } = (await project.expect(3, 'prp', '7')).run;
    assert.match(model.requests[0].system, /The PRP lifecycle/);

    github.addComment(7, 'maintainer', 'not approved');
    github.addComment(7, 'passerby', 'approved');
    await waitForTwoPolls(github);
    assert.equal((await project.getStatus(id)).state, 'waiting');
    github.addComment(7, 'maintainer', 'LGTM\nThanks.');
    const done = await project.waitUntilState(id, 'done');
    assert.deepEqual([listTaskStates(done), github.pulls.length, done.costUsd > 0], [['verified'], 1, true]);
    assert.equal(github.comments.filter(({ author }) => author === 'runner-account').length, 1);
    github.squashAndMerge(github.pulls[0].number);
    assert.equal((await project.expect(0, 'pr', id)).run.state, 'merged');
    await waitUntil(() => !project.findRunner(), 'the runner to exit');
  });

  it('refuses an approval of a plan edited since, by CLI or comment, and runs the edited commands once approved', async function () {
    const { project, github } = await makePrpProject(this, {
      prp: { gates: { plan: true }, writeback: { ...NO_WRITEBACK, plan: true } },
    });
    const { id, worktree, gate } = (await project.expect(3, 'prp', '7')).run;
    project.write({ [PLAN]: project.read(PLAN, worktree).replace('grep -q hello', 'grep -qi HELLO') }, worktree);
    github.addComment(7, 'maintainer', '/approve');
    await waitUntil(() => github.comments.at(-1).body.includes('grep -qi HELLO'), 'the new revision on the issue');
    await waitForTwoPolls(github);
    assert.notEqual((await project.getStatus(id)).gate.revision, gate.revision);

    project.write(
      { [PLAN]: `${project.read(PLAN, worktree)}\nOne more thing.\n`.replace('CREATE greet', 'WRITE greet') },
      worktree,
    );
    assert.equal((await project.expect(1, 'approve', id)).error.code, 'stale-revision');
    assert.deepEqual(listStages(project), ['investigate', 'plan']);
    assert.match((await project.expect(0, 'approve', id)).run.tasks[0].reason, /grep -qi HELLO/);
    const [plan, ...gates] = github.comments.filter(({ author }) => author === 'runner-account');
    assert.match(plan.body, /WRITE greet/);
    assert.match(project.git('show', `${/blob\/(\w+)/.exec(plan.body)[1]}:${PLAN}`), /WRITE greet/);
    assert.match(gates[0].body, /^### Withdrawn/);
    for (const { body } of gates) assert.match(body, /no longer waits/);
  });

  it('warns of a closed issue, and reopens a gate when a second round produces the same text', async function () {
    const { project } = await makePrpProject(this, {
      prp: { gates: { plan: true, pr: true }, writeback: NO_WRITEBACK },
      github: { issues: [{ number: 7, title: 'Greet people', state: 'closed' }] },
      agent: `(tools) => tools.stage === 'repair' ? tools.write('greet.txt', 'hello you\\n') : (${runPrpAgent})(tools)`,
    });
    const { run, stderr } = await project.expect(3, 'prp', '7');
    assert.match(stderr, /Warning: issue #7 is closed/);
    assert.equal((await project.expect(3, 'reject', run.id, '--note', 'Think again')).run.gate.kind, 'plan');
    await project.expect(3, 'approve', run.id);
    assert.equal((await project.expect(3, 'reject', run.id, '--note', 'Be warmer')).run.gate.kind, 'pr');
    assert.deepEqual(listStages(project), ['investigate', 'plan', 'plan', 'implement', 'review', 'repair', 'review']);
  });

  it('starts exactly one agent when, after a crash at the gate, two approve at once', async function () {
    const { project } = await makePrpProject(this, {
      built: true,
      prp: { gates: { plan: true }, writeback: NO_WRITEBACK },
    });
    const { id } = (await project.expect(3, 'prp', '7')).run;
    await project.killRunner();
    assert.equal((await project.getStatus(id)).state, 'waiting');
    const results = await Promise.all([project.runCli('approve', id), project.runCli('approve', id)]);
    assert.deepEqual(results.map(({ code }) => code).sort(), [0, 1]);
    assert.deepEqual(listStages(project), ['investigate', 'plan', 'implement', 'review']);
  });

  it('posts a comment once when the runner dies just after posting it', async function () {
    const { project, github, listCommentHeadings } = await makePrpProject(this, {
      built: true,
      prp: { writeback: { ...NO_WRITEBACK, investigation: true } },
    });
    github.onComment = () => ((github.onComment = null), project.killRunner());
    const { id, state } = (await project.expect(1, 'prp', '7')).run;
    assert.equal(state, 'interrupted');
    await project.expect(0, 'resume', id);
    assert.deepEqual(listCommentHeadings(), ['Investigation']);
    assert.deepEqual(listStages(project), ['investigate', 'plan', 'implement', 'review']);
  });

  it('continues while comments are rate limited, and posts them later', async function () {
    const { project, github, listCommentHeadings } = await makePrpProject(this, {
      prp: { gates: { plan: true }, writeback: { ...NO_WRITEBACK, investigation: true } },
    });
    github.fail({
      path: /comments/,
      status: 403,
      headers: { 'retry-after': '16' },
      json: { message: 'secondary rate limit' },
    });
    await project.expect(3, 'prp', '7');
    assert.deepEqual(listStages(project), ['investigate', 'plan']);
    await waitUntil(() => listCommentHeadings().length === 2, 'the pending comments');
  });

  it('never pushes a failing implementation', async function () {
    const { project, github, remote } = await makePrpProject(this, {
      prp: { writeback: NO_WRITEBACK },
      config: { loop: { stuckThreshold: 2 } },
    });
    project.raise('wrong');
    assert.match((await project.expect(1, 'prp', '7')).run.reason, /grep -q hello/);
    assert.deepEqual([github.pulls, project.git('-C', remote, 'branch', '--list', 'prp/*')], [[], '']);
  });

  it('pushes no failing commit that the user added at the gate', async function () {
    const { project, github } = await makePrpProject(this, { prp: { gates: { pr: true }, writeback: NO_WRITEBACK } });
    const { id, worktree } = (await project.expect(3, 'prp', '7')).run;
    project.commit({ 'greet.txt': 'bye' }, 'Break it', worktree);
    await project.expect(1, 'approve', id);
    assert.match((await project.expect(1, 'approve', id)).run.reason, /not pushed: `grep -q hello/);
    assert.equal(github.pulls[0].draft, true);
  });

  it('says that the pull request is closed when its gate is approved, and can still be merged', async function () {
    const { project, github } = await makePrpProject(this, { prp: { gates: { pr: true }, writeback: NO_WRITEBACK } });
    const { id } = (await project.expect(3, 'prp', '7')).run;
    github.pulls[0].state = 'closed';
    await project.runCli('approve', id);
    const { state, code, reason } = await project.getStatus(id);
    assert.deepEqual([state, code], ['stopped', 'pr-closed']);
    assert.match(reason, /^Pull request #\d+ was closed/);
    assert.match((await project.runCli('approve', id)).error.message, /was closed/);
    await project.expect(0, 'merge', id);
    assert.equal(project.read('greet.txt'), 'hello\n');
  });

  it('repairs a rejected pull request, reviews it again and returns to the gate', async function () {
    const { project, remote } = await makePrpProject(this, { prp: { gates: { pr: true }, writeback: NO_WRITEBACK } });
    const { id, gate } = (await project.expect(3, 'prp', '7')).run;
    project.setAgent(
      `(tools) => tools.stage === 'repair' ? tools.write('more.txt', tools.prompt) : (${runPrpAgent})(tools)`,
    );
    assert.notEqual((await project.expect(3, 'reject', id, '--note', 'Add more')).run.gate.revision, gate.revision);
    assert.match(project.git('-C', remote, 'show', 'prp/issue-7:more.txt'), /Add more/);
    assert.deepEqual(listStages(project).slice(-3), ['review', 'repair', 'review']);
  });

  it('watches for the label: once per issue, only from a user with write access, and treats a malicious title as text', async function () {
    const issues = [
      { number: 1, title: '--help $(touch pwned)', labels: ['agent-work'], labelledBy: 'maintainer' },
      { number: 2, labels: ['agent-work'], labelledBy: 'passerby' },
      { number: 3 },
    ];
    const { project, github } = await makePrpProject(this, { prp: { writeback: NO_WRITEBACK }, github: { issues } });
    for (let round = 0; round < 2; round++) {
      const watch = project.spawn(['prp', '--watch']);
      await waitUntil(() => watch.out.stdout.includes('#2 is ignored'), 'the refusal');
      await project.waitUntilState('issue-1', 'done');
      watch.child.kill('SIGINT');
      assert.equal((await watch.done).code, 0);
    }
    const { runs } = await project.runCli('status');
    assert.deepEqual([runs.length, github.pulls.map(({ title }) => title)], [1, ['--help $(touch pwned)']]);
    assert.deepEqual([project.read('pwned'), project.read('pwned', runs[0].worktree)], [null, null]);
  });

  describe('without a tracker', () => {
    const createLocalProject = (prp = {}, projectOptions = {}) =>
      makeProject({
        agent: runPrpAgent,
        ...projectOptions,
        config: { loop: { stuckThreshold: 1 }, prp: { enabled: true, ...prp } },
      });

    it('finishes a free-text request on a branch that can be merged, and warns of the missing plugin', async () => {
      const project = createLocalProject({ pluginPath: '~/nowhere' });
      const { run, stderr } = await project.expect(0, 'prp', 'Greet people properly');
      assert.match(stderr, /Warning: .*home\/nowhere.*generic prompts/);
      assert.equal((await project.expect(0, 'prp', 'greet people  properly')).run.id, run.id);
      await project.expect(0, 'merge', run.id);
      assert.equal(project.read('greet.txt'), 'hello\n');
    });

    it("starts each prompt with the plugin's command, and describes the lifecycle with promptFile", async () => {
      const commands = ['prp-issue-investigate', 'prp-plan', 'prp-implement', 'prp-review'].map((name) => [
        `commands/${name}.md`,
        '',
      ]);
      const pluginPath = createTempDir({
        '.claude-plugin/plugin.json': '{"name":"prp-core"}',
        ...Object.fromEntries(commands),
      });
      const project = createLocalProject(
        { pluginPath, promptFile: 'house.md' },
        { files: { 'house.md': 'House rules.' } },
      );
      await project.expect(0, 'prp', 'Greet');
      assert.deepEqual(
        project.listAgentCalls().map(({ prompt }) => prompt.split(' ')[0].replace('/prp-core:prp-', '')),
        ['issue-investigate', 'plan', 'implement', 'review'],
      );
      assert.match(project.listAgentCalls()[0].prompt, /House rules/);
    });

    it('accepts no implementation whose own report says that it is blocked', async () => {
      const agent = `async (tools) => {
        await (${runPrpAgent})(tools);
        if (tools.stage === 'implement') tools.write('.claude/PRPs/reports/greet-report.md', '**Status:** BLOCKED\\n');
      }`;
      const project = makeProject({ agent, config: { prp: { enabled: true }, loop: { stuckThreshold: 1 } } });
      assert.match((await project.expect(1, 'prp', 'Greet')).run.reason, /marked BLOCKED/);
    });

    it('ignores the artifacts of earlier issues', async () => {
      const files = {
        '.claude/PRPs/issues/issue-3.md': '# Investigation: Old',
        '.claude/PRPs/plans/old.plan.md': '# Feature: Old',
      };
      const project = createLocalProject({}, { files });
      project.raise('idle');
      const { run } = await project.expect(1, 'prp', 'Greet');
      assert.deepEqual([run.prpPhase, listStages(project)], ['investigating', ['investigate']]);
    });

    it('backs up and removes what a planning agent implements, and shows it at the gate', async () => {
      const project = createLocalProject({ gates: { plan: true } });
      project.raise('eager');
      const { run } = await project.expect(3, 'prp', 'Greet');
      assert.match(run.gate.findings.join(), /early\.txt/);
      assert.equal(project.read('early.txt', run.worktree), null);
      assert.ok(project.listSavedRefs().some((ref) => project.git('ls-tree', ref).includes('early.txt')));
    });

    it('notifies the user of a stage that exceeds its timeout, and continues', async () => {
      const project = createLocalProject({ stageTimeoutMinutes: 0.002 });
      project.raise('slow');
      const running = project.expect(0, 'prp', 'Greet');
      await project.waitUntil(() => project.readJournals().join().includes('has taken longer'), 'the notice');
      project.raise('go');
      assert.match((await running).stderr, /investigate stage has taken longer/);
    });

    it('is refused while PRP is disabled, and for an issue', async () => {
      assert.match((await makeProject().expect(2, 'prp', 'Greet')).error.message, /prp\.enabled/);
      assert.equal((await createLocalProject().expect(1, 'prp', '7')).error.code, 'no-tracker');
    });
  });
});
