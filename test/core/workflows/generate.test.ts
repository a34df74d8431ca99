import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { buildPlanFile, CHECKPOINT, getPlanFixturePath, makeProject } from '../../support/project';
import { waitUntil } from '../../support/temp';

const GENERATED_FILES = ['.ralph/PROMPT.md', '.ralph/fix_plan.md', '.ralph/AGENT.md', '.ralphrc', '.ralph/status.json'];

function assertNothingLeft(project) {
  assert.equal(project.git('worktree', 'list').split('\n').length, 1);
  assert.equal(project.git('branch', '--format=%(refname:short)'), 'main');
  assert.deepEqual(
    fs.readdirSync(project.root).filter((name) => name.startsWith('shop-')),
    [],
  );
  assert.deepEqual(project.listAgentCalls(), []);
}

describe('generate', () => {
  it('makes the worktree and its five files, with a note for a human task', async () => {
    const files = { ...buildPlanFile('02-01', { tasks: [{}, CHECKPOINT, {}] }), '.ralph/CONVENTIONS.md': 'Use tabs.' };
    const project = makeProject({ files });
    const { run } = await project.expect(0, 'generate', '02-01');
    assert.deepEqual(
      [run.worktree, run.branch, run.state],
      [path.join(project.root, 'shop-p2-01'), 'phase/2/plan-01', 'ready'],
    );
    for (const file of GENERATED_FILES) assert.doesNotMatch(project.read(file, run.worktree), /\{\{/);
    assert.equal(project.read('.ralph/fix_plan.md', run.worktree).match(/^- \[ \]/gm).length, 2);
    assert.match(project.read('.ralph/fix_plan.md', run.worktree), /For a person: .*login page/);
    assert.match(project.read('.ralph/PROMPT.md', run.worktree), /Use tabs/);
    assert.doesNotMatch(project.read('.ralph/PROMPT.md', run.worktree), /Merge order/);
    assert.match((await project.start(['generate', '02-01']).done).stdout, /02-01: 3 tasks/);
  });

  it('keeps a path and a test command byte for byte, and .ralphrc runs nothing', async () => {
    const command = `echo "it's $& $(echo hi) {{X}}" > /dev/null && test ! -f $(touch ran; echo nope)`;
    const project = makeProject({
      name: 'R&D app',
      files: buildPlanFile('02-01'),
      config: { loop: { validation: [command] } },
    });
    const { worktree } = (await project.expect(0, 'generate', '2')).run;
    for (const file of ['.ralph/PROMPT.md', '.ralph/AGENT.md'])
      assert.ok(project.read(file, worktree).includes(command));
    const sourced = execFileSync(
      'bash',
      ['-c', '. ./.ralphrc; printf "%s\\n" "$TEST_CMD" "$PROJECT_NAME" $SESSION_CONTINUITY'],
      { cwd: worktree },
    );
    assert.equal(String(sourced), `${command}\nR&D app\nfalse\n`);
    assert.equal(project.read('ran', worktree), null);
    await project.expect(0, 'run', '02-01');
    assert.ok(project.listAgentCalls()[0].prompt.includes(command));
  });

  it('omits the build instruction if there is no build script', async () => {
    const project = makeProject({
      files: { ...buildPlanFile('02-01'), 'package.json': '{"scripts":{"test":"node --test"}}' },
    });
    await project.expect(0, 'generate', '02-01', '--output-dir', '../out');
    const agentFile = project.read('out/02-01/.ralph/AGENT.md', project.root);
    assert.match(agentFile, /npm test/);
    assert.doesNotMatch(agentFile, /Build:|```bash\n\n/);
    assertNothingLeft(project);
  });

  it('names the real peers, the merge order, the contracts and the shared files', async () => {
    const contracts = { '.planning/phases/02-api/CONTRACTS.md': 'Ids are strings.' };
    const project = makeProject({
      files: {
        ...buildPlanFile('02-01', { dependsOn: '07', files: 'x.js' }),
        ...buildPlanFile('02-03', { files: 'x.js' }),
        ...buildPlanFile('02-07'),
        ...contracts,
      },
    });
    const { runs } = await project.expect(0, 'generate', '02');
    assert.deepEqual(
      runs.map((run) => run.plan),
      ['02-01', '02-03', '02-07'],
    );
    const prompt = project.read('.ralph/PROMPT.md', runs[0].worktree);
    assert.deepEqual(
      [...prompt.matchAll(/^- (\S+): status in `(.*?)`/gm)].map((peer) => peer.slice(1)),
      runs.slice(1).map((run) => [run.plan, path.join(run.worktree, '.ralph/status.json')]),
    );
    assert.match(prompt, /1\. 02-07\n2\. 02-01 \(this plan\)\n3\. 02-03[^]*Ids are strings[^]*`x\.js`, with 02-03/);
  });

  it('starts from a dirty feature branch and an untracked plan, and leaves the checkout alone', async () => {
    const project = makeProject({
      files: { 'a.txt': 'a', '.gitignore': '.env\n' },
      config: { worktree: { copy: ['.env'] } },
    });
    project.git('switch', '-qc', 'feature');
    project.commit({ 'b.txt': 'b' });
    project.write({ ...buildPlanFile('02-01'), 'a.txt': 'edited', '.env': 'KEY=1' });
    const before = project.getCheckoutState();
    const { worktree, branch } = (await project.expect(0, 'generate', getPlanFixturePath('02-01'))).run;
    assert.equal(project.git('rev-parse', branch), project.git('rev-parse', 'feature'));
    assert.deepEqual(
      [getPlanFixturePath('02-01'), 'a.txt', '.env'].map((file) => project.read(file, worktree)),
      [project.read(getPlanFixturePath('02-01')), 'a', 'KEY=1'],
    );
    await project.expect(0, 'run', '02-01');
    assert.deepEqual(project.getCheckoutState(), before);
    assert.deepEqual(project.git('diff', '--name-only', 'feature', branch).split('\n'), [
      '.planning/phases/02-api/02-01-SUMMARY.md',
      '02-01-1.txt',
    ]);
  });

  it('never commits the overlay, though the project tracks a .ralph of its own', async () => {
    const project = makeProject({
      files: { ...buildPlanFile('02-01'), '.ralph/PROMPT.md': 'Mine', '.ralphrc': 'MINE=1' },
    });
    const { run } = await project.expect(0, 'run', '02-01', '--merge');
    assert.deepEqual(
      [project.read('.ralph/PROMPT.md'), project.read('.ralphrc'), project.git('status', '--porcelain')],
      ['Mine', 'MINE=1', ''],
    );
    assert.match(project.read('.ralph/PROMPT.md', run.worktree), /Scope lock/);
  });

  for (const command of ['generate', 'run']) {
    it(`${command} leaves no partial state when set-up fails`, async () => {
      const project = makeProject({
        files: buildPlanFile('02-01'),
        config: { worktree: { setup: ['touch junk; echo no network; exit 3'] } },
      });
      assert.match((await project.expect(1, command, '02-01')).error.message, /worktree\.setup[^]*no network/);
      assertNothingLeft(project);
      assert.deepEqual((await project.runCli('status')).runs, []);
    });
  }

  it('leaves no partial state when the worktree cannot be created', async () => {
    const project = makeProject({
      files: { ...buildPlanFile('02-01'), file: '' },
      config: { worktree: { root: 'file/under' } },
    });
    for (const target of ['02-01', '2'])
      assert.match((await project.expect(1, 'run', target)).error.message, /worktree\.root/);
    assertNothingLeft(project);
  });

  it('aborts set-up on Ctrl-C', async () => {
    const project = makeProject({
      files: buildPlanFile('02-01'),
      config: { worktree: { setup: ['touch ../control/began; sleep 600'] } },
    });
    const generating = project.spawn(['generate', '02-01']);
    await project.waitUntilRaised('began');
    generating.child.kill('SIGINT');
    assert.equal((await generating.done).code, 4);
    await waitUntil(() => !project.findRunner(), 'the runner to exit');
    assertNothingLeft(project);
  });

  it('refuses a detached or unborn HEAD with a remediation', async () => {
    const project = makeProject({ files: buildPlanFile('02-01') });
    project.git('switch', '-q', '--detach');
    assert.match((await project.expect(1, 'generate', '02-01')).error.message, /git switch/);
    project.git('checkout', '-q', '--orphan', 'new');
    assert.match((await project.expect(1, 'generate', '02-01')).error.message, /first commit/);
  });

  it('chooses other names for a duplicate id and a conflicting branch', async () => {
    const duplicatePath = '.planning/phases/02-other/02-01-PLAN.md';
    const project = makeProject({
      files: { ...buildPlanFile('02-01'), [duplicatePath]: buildPlanFile('02-01')[getPlanFixturePath('02-01')] },
    });
    project.git('branch', 'phase/2');
    assert.match((await project.expect(1, 'generate', '02-01')).error.message, /02-api[^]*02-other/);
    const generatedRuns = [
      (await project.expect(0, 'generate', getPlanFixturePath('02-01'))).run,
      (await project.expect(0, 'generate', duplicatePath)).run,
    ];
    assert.deepEqual(
      generatedRuns.map((run) => [path.basename(run.worktree), run.branch]),
      [
        ['shop-p2-01', 'phase-2-plan-01'],
        ['shop-p2-01-2', 'phase-2-plan-01-2'],
      ],
    );
  });

  it("keeps progress and the user's edits when generating again, and shows ralph's progress", async () => {
    const project = makeProject({ files: buildPlanFile('02-01', { tasks: 2 }) });
    const { id, worktree } = (await project.expect(0, 'generate', '02-01')).run;
    const edits = {
      '.ralph/fix_plan.md': project.read('.ralph/fix_plan.md', worktree).replace('[ ]', '[x]'),
      '.ralph/status.json': '{"loop_count":2,"status":"running"}',
      '.ralph/PROMPT.md': 'Tuned',
    };
    project.write(edits, worktree);
    const { run } = await project.expect(0, 'generate', '02-01');
    assert.deepEqual([run.id, run.reason], [id, 'Under ralph: running, loop 2, 1 of 2 boxes ticked.']);
    for (const [file, text] of Object.entries(edits)) assert.equal(project.read(file, worktree), text);
    assert.match((await project.expect(1, 'run', '02-01')).error.message, /ralph CLI is at work/);
  });

  it("uses the project's templates, and refuses an unknown placeholder", async () => {
    const project = makeProject({
      files: { ...buildPlanFile('02-01'), '.ralph/templates/AGENT.md': 'For {{PLAN_ID}} {{NOPE}}' },
    });
    assert.match((await project.expect(2, 'generate', '02-01')).error.message, /AGENT\.md uses \{\{NOPE\}\}/);
    assertNothingLeft(project);
    project.write({ '.ralph/templates/AGENT.md': 'For {{PLAN_ID}}\r\n' });
    assert.equal(
      project.read('.ralph/AGENT.md', (await project.expect(0, 'generate', '02-01')).run.worktree),
      'For 02-01\n',
    );
  });

  it('works in a subdirectory, and finds the same run from its worktree', async () => {
    const project = makeProject({ subdirectory: 'apps/web', files: buildPlanFile('02-01') });
    const { id, worktree } = (await project.expect(0, 'generate', '02-01')).run;
    const cwd = path.join(worktree, 'apps/web');
    const { runs } = JSON.parse((await project.start(['run', '02-01', '--merge', '--json'], { cwd }).done).stdout);
    assert.deepEqual(
      [runs[0].id, runs[0].state, project.listAgentCalls()[0].cwd, project.read('02-01-1.txt')],
      [id, 'merged', cwd, 'done\n'],
    );
  });

  it('keeps a worktree root inside the checkout out of git status', async () => {
    const project = makeProject({ files: buildPlanFile('02-01'), config: { worktree: { root: '.worktrees' } } });
    await project.expect(0, 'run', '02-01', '--merge');
    assert.equal(project.git('status', '--porcelain'), '');
  });
});
