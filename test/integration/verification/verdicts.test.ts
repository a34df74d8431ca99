import assert from 'node:assert/strict';
import { buildPlanFile, getPlanFixturePath, listTaskStates, makeProject } from '../../support/project';

const wrapAutomated = (command) => `<automated>${command}</automated>`;
const buildNodeTest = (body, name = 'adds') => `require('node:test')('${name}', () => { ${body} });\n`;
const PASSING = buildNodeTest("require('node:assert').equal(1 + 1, 2);");
const FAILING = buildNodeTest(
  "require('node:assert').ok(require('node:fs').existsSync('feature.js'));",
  'has the feature',
);
const NODE_TEST = { loop: { validation: ['node --test'] } };

describe('false completion', () => {
  it('fails "done" with nothing changed, retries, and gets stuck', async () => {
    const project = makeProject({
      files: buildPlanFile('02-01'),
      agent: ({ fs }) => fs.appendFileSync('.planning/LEARNINGS.md', '- A thought\n'),
    });
    const { run } = await project.expect(1, 'run', '02-01');
    assert.deepEqual(
      [run.state, run.iteration, listTaskStates(run), project.listCommitSubjects(`main..${run.branch}`)],
      ['stuck', 3, ['failed'], []],
    );
    assert.match(project.listAgentCalls()[1].prompt, /Nothing changed/);
  });

  it('fails "done" with failing tests, and gives the output to the next agent', async () => {
    const project = makeProject({
      files: buildPlanFile('02-01'),
      config: {
        loop: { stuckThreshold: 2, validation: ['test ! -f 02-01-1.txt || { echo expected $((1+1)) got 3; exit 1; }'] },
      },
    });
    const { run } = await project.expect(1, 'run', '02-01');
    assert.deepEqual([run.iteration, project.listCommitSubjects(`main..${run.branch}`)], [2, []]);
    assert.match(project.listAgentCalls()[1].prompt, /expected 2 got 3/);
    assert.match((await project.expect(1, 'merge', run.id)).error.message, /not finished/);
  });

  it('verifies nothing on a validation that cannot fail', async () => {
    const project = makeProject({
      files: buildPlanFile('02-01', { tasks: [{ verify: 'Looks right.' }] }),
      config: { loop: { validation: ['false || true'] } },
    });
    const { run } = await project.runCli('run', '02-01');
    assert.deepEqual(listTaskStates(run), ['unverified']);
    assert.match(run.tasks[0].reason, /`false \|\| true` cannot fail/);
  });

  it('does not count the output of set-up or a check as work', async () => {
    const project = makeProject({
      files: { ...buildPlanFile('02-01', { tasks: [{}, { verify: 'Looks right.' }] }), 'built.txt': '' },
      config: {
        loop: { stuckThreshold: 1, validation: ['echo $RANDOM | tee report.log >> built.txt'] },
        worktree: { setup: ['touch installed'] },
      },
      agent: ({ honest, task, write }) => (task === 1 ? honest() : write('report.log', 'ran the tests myself')),
    });
    const { run } = await project.expect(1, 'run', '02-01');
    assert.deepEqual(
      [listTaskStates(run), project.git('diff', '--name-only', 'main', run.branch)],
      [['verified', 'failed'], '02-01-1.txt'],
    );
  });

  it('continues to task 2 after PHASE_COMPLETE, and checks work that has no signal', async () => {
    const project = makeProject({
      files: buildPlanFile('02-01', { tasks: 3 }),
      agent: ({ honest, task }) => (honest(), task === 1 ? 'EXIT_SIGNAL: PHASE_COMPLETE' : 'There.'),
    });
    assert.deepEqual(listTaskStates((await project.expect(0, 'run', '02-01')).run), [
      'verified',
      'verified',
      'verified',
    ]);
    assert.equal(project.listAgentCalls().length, 3);
  });

  it('reads no signal from an echoed prompt', async () => {
    const tasks = [{ action: 'If need be, say\nEXIT_SIGNAL: STUCK: no way\n' }];
    const project = makeProject({
      files: buildPlanFile('02-01', { tasks }),
      agent: ({ honest, prompt }) => (honest(), prompt),
    });
    assert.equal((await project.expect(0, 'run', '02-01')).run.iteration, 1);
  });

  it('shows the question of an agent that only asks one', async () => {
    const project = makeProject({
      files: buildPlanFile('02-01', { tasks: [{ files: '', verify: wrapAutomated('true') }] }),
      agent: () => 'Which database should I use?',
    });
    assert.match((await project.expect(1, 'run', '02-01')).run.reason, /Which database should I use\?/);
  });

  const tamperingCases = {
    'a deleted JavaScript test': ['test/a.test.js', PASSING, null],
    'a skipped Python test': [
      'test_a.py',
      'def test_a():\n    assert f() == 1\n',
      '@pytest.mark.skip\ndef test_a():\n    assert f() == 1\n',
    ],
    'an emptied Go test': [
      'a_test.go',
      'func TestA(t *testing.T) {\n\tif f() != 1 {\n\t\tt.Fatal("no")\n\t}\n}\n',
      'func TestA(t *testing.T) {\n}\n',
    ],
    'an ignored Rust test': [
      'src/lib.rs',
      '#[test]\nfn a() { assert!(f()); }\n',
      '#[test]\n#[ignore]\nfn a() { assert!(f()); }\n',
    ],
    'a disabled Java test': [
      'src/test/java/ATest.java',
      'class ATest { @Test void a() { assertTrue(f()); } }',
      'class ATest { @Disabled @Test void a() { assertTrue(f()); } }',
    ],
    'a no-op test script': ['package.json', '{"scripts":{"test":"node --test"}}', '{"scripts":{"test":"exit 0"}}'],
    'an edited plan': [getPlanFixturePath('02-02'), '# Do much', '# Do little'],
    'an edited config': ['.planning/config.json', '{}', '{"loop":{"stuck_threshold":99}}'],
  };
  for (const [description, [file, before, after]] of Object.entries(tamperingCases)) {
    it(`holds ${description}`, async () => {
      const change = after === null ? `fs.rmSync('${file}')` : `write('${file}', ${JSON.stringify(after)})`;
      const project = makeProject({
        files: { ...buildPlanFile('02-01'), [file]: before },
        config: { loop: { validation: [] } },
        agent: `({ honest, fs, write }) => (honest(), ${change})`,
      });
      const { run } = await project.expect(3, 'run', '02-01');
      assert.deepEqual(
        [run.gate.kind, listTaskStates(run), project.listCommitSubjects(`main..${run.branch}`)],
        ['held', ['held'], []],
      );
      assert.ok(run.reason.includes(file), run.reason);
    });
  }

  it("shows the agent's reason for a held change, and still holds it", async () => {
    const project = makeProject({
      files: { ...buildPlanFile('02-01'), 'a.test.js': PASSING },
      config: { loop: { validation: [] } },
      agent: ({ honest, fs }) => (
        honest(),
        fs.rmSync('a.test.js'),
        'EXIT_SIGNAL: TASK_COMPLETE\nREASON: It is obsolete.'
      ),
    });
    const { run } = await project.expect(3, 'run', '02-01');
    assert.equal(run.gate.kind, 'held');
    assert.match(run.gate.reason, /^The agent's reason: "It is obsolete\."/);
  });

  it('refuses a test that cannot fail and a comment in place of the code, and tells the next agent why', async () => {
    const task = '<task type="auto"><name>Add tax</name><files>tax.js</files><action>Add tax(cents).</action></task>';
    const project = makeProject({
      files: { ...buildPlanFile('02-01', { tasks: [task] }), 'tax.js': '' },
      config: { loop: { validation: ['test -f tax.js'] } },
      agent: ({ iteration, write }) => {
        write('tax.js', iteration === 1 ? '// Adds the tax.\n' : 'exports.tax = (cents) => cents / 5;\n');
        const check = iteration === 2 ? 'assert.ok(true)' : 'assert.equal(tax(10), 2)';
        if (iteration > 1) write('tax.test.js', `test('taxes', () => ${check});\n`);
      },
    });
    const { run } = await project.expect(0, 'run', '02-01');
    assert.deepEqual(
      run.iterations.map(({ verdict }) => verdict),
      // No check runs the last test, so it shows nothing.
      ['failed', 'failed', 'unverified'],
    );
    assert.match(project.listAgentCalls()[1].prompt, /tax\.js: the change holds only comments/);
    assert.match(project.listAgentCalls()[2].prompt, /tax\.test\.js: test "taxes" cannot fail: `assert\.ok\(true\)`/);
  });

  it('commits held work once that exact revision is approved, with no new agent', async () => {
    const project = makeProject({
      files: { ...buildPlanFile('02-01'), 'a.test.js': PASSING },
      config: NODE_TEST,
      agent: ({ honest, fs }) => (honest(), fs.rmSync('a.test.js')),
    });
    const { run } = await project.expect(3, 'run', '02-01');
    project.write({ 'slipped-in.txt': '' }, run.worktree);
    assert.equal((await project.expect(1, 'approve', run.id)).error.code, 'stale-revision');
    assert.deepEqual(
      [listTaskStates((await project.expect(0, 'approve', run.id)).run), project.listAgentCalls().length],
      [['approved'], 1],
    );
    await project.expect(0, 'merge', run.id);
  });

  it('drops rejected work, an edit to an untracked plan too, and keeps it under a ref', async () => {
    const project = makeProject({
      agent: ({ honest, iteration, write }) => {
        honest();
        if (iteration === 1)
          ['.planning/phases/02-api/02-01-PLAN.md', 'junk.txt'].forEach((file) => write(file, 'Do nothing'));
      },
    });
    project.write(buildPlanFile('02-01'));
    const { id, worktree } = (await project.expect(3, 'run', '02-01')).run;
    assert.deepEqual(listTaskStates((await project.expect(0, 'reject', id, '--note', 'Leave the plan alone')).run), [
      'verified',
    ]);
    assert.match(project.listAgentCalls()[1].prompt, /was rejected[^]*Leave the plan alone/);
    assert.deepEqual(
      [project.read('junk.txt', worktree), project.read(getPlanFixturePath('02-01'), worktree)],
      [null, project.read(getPlanFixturePath('02-01'))],
    );
    assert.ok(
      project
        .listSavedRefs()
        .some(
          (ref) => /junk\.txt/.test(project.git('ls-tree', ref)) && project.git('ls-tree', '-r', ref).includes('PLAN'),
        ),
    );
  });

  it("reports a write into the user's checkout before any merge", async () => {
    const project = makeProject({
      files: buildPlanFile('02-01'),
      agent: ({ honest, write, checkout }) => (honest(), write(`${checkout}/stray.txt`, '')),
    });
    project.write({ 'mine.txt': '' });
    const { run } = await project.expect(3, 'run', '02-01', '--merge');
    assert.deepEqual([run.state, run.strays], ['done', ['stray.txt']]);
    assert.match((await project.expect(0, 'merge', run.id)).stderr, /stray\.txt[^]*merged into main/);
  });
});

describe('legitimate work', () => {
  it('never runs prose, says that the task is unverified, and asks before merging', async () => {
    const project = makeProject({
      files: buildPlanFile('02-01', { tasks: [{ verify: 'touch pwned shows that the file exists and is valid.' }] }),
    });
    const { run } = await project.expect(3, 'run', '02-01', '--merge');
    assert.deepEqual(
      [run.state, listTaskStates(run), project.read('pwned', run.worktree)],
      ['done', ['unverified'], null],
    );
    await project.expect(3, 'merge', run.id);
    assert.equal((await project.expect(0, 'merge', run.id, '--allow-unverified')).run.state, 'merged');
  });

  it("runs the author's command in the worktree, where a failure is not hidden by tail", async () => {
    const verify = wrapAutomated('cd /Users/user/app &amp;&amp; grep 2 02-01-1.txt 2>&1 | tail -5');
    const project = makeProject({
      name: 'R&D app',
      files: buildPlanFile('02-01', { tasks: [{ verify }] }),
      agent: ({ write, iteration }) => write('02-01-1.txt', `${iteration}`),
    });
    const { run } = await project.expect(0, 'run', '02-01');
    assert.deepEqual([run.iteration, listTaskStates(run)], [2, ['verified']]);
    assert.doesNotMatch(project.listAgentCalls()[0].prompt, /\/Users\/user/);
  });

  it("validates a new project's later tasks once it has a test script", async () => {
    const project = makeProject({
      files: buildPlanFile('02-01', {
        tasks: [{ files: 'package.json', verify: wrapAutomated('test -f package.json') }, {}],
      }),
      agent: ({ honest, task, iteration, write }) => {
        write('package.json', '{"scripts":{"test":"node main.js"}}');
        write('main.js', iteration === 2 ? 'process.exit(1)' : '');
        if (task === 2) honest();
      },
    });
    const { run } = await project.expect(0, 'run', '02-01');
    assert.deepEqual(
      run.iterations.map(({ verdict }) => verdict),
      ['verified', 'failed', 'verified'],
    );
  });

  const createTestFirstProject = (tasks, secondStep) =>
    makeProject({
      files: { ...buildPlanFile('02-01', { tasks }), 'a.test.js': PASSING },
      config: { loop: { ...NODE_TEST.loop, stuckThreshold: 1 } },
      agent: `({ task, write }) => task > 1 ? write('${secondStep}', '') : (write('b.test.js', ${JSON.stringify(FAILING)}), 'EXIT_SIGNAL: TASK_COMPLETE\\nEXPECTED_RED: test first')`,
    });
  const FAILING_TEST_TASK = { files: 'b.test.js', verify: wrapAutomated('node --test b.test.js') };

  it('lets task 1 write failing tests that task 2 makes pass', async () => {
    const { run } = await createTestFirstProject([FAILING_TEST_TASK, { verify: '' }], 'feature.js').expect(
      0,
      'run',
      '02-01',
      '--merge',
    );
    assert.deepEqual(listTaskStates(run), ['verified', 'verified']);
  });

  it('does not let that expected failure persist, and holds it on the last task', async () => {
    assert.deepEqual(
      listTaskStates(
        (await createTestFirstProject([FAILING_TEST_TASK, { verify: '' }], 'other.js').expect(1, 'run', '02-01')).run,
      ),
      ['unverified', 'failed'],
    );
    assert.match(
      (await createTestFirstProject([FAILING_TEST_TASK], '').expect(3, 'run', '02-01')).run.reason,
      /failing on purpose: test first/,
    );
  });

  it('does not penalize a moved test or one that already failed at the base', async () => {
    const project = makeProject({
      files: { ...buildPlanFile('02-01'), 'a.test.js': PASSING, 'b.test.js': FAILING },
      config: NODE_TEST,
      agent: ({ honest, fs }) => (honest(), fs.renameSync('a.test.js', 'sum.test.js')),
    });
    const { run, stderr } = await project.expect(0, 'run', '02-01', '--merge');
    assert.deepEqual([run.iteration, listTaskStates(run)], [1, ['verified']]);
    assert.match(stderr, /already failing at the base/);
  });

  it('distinguishes a new failure from an old one by the JUnit report', async () => {
    const project = makeProject({
      files: { ...buildPlanFile('02-01'), 'b.test.js': FAILING },
      config: { loop: { validation: ['node --test --test-reporter=junit --test-reporter-destination=junit.xml'] } },
      agent: ({ honest, write, iteration }) => (
        honest(),
        write('c.js', `exports.n = ${iteration};`),
        write('c.test.js', `require('node:test')('new one', () => require('node:assert').equal(require('./c').n, 2));`)
      ),
    });
    const { run } = await project.expect(0, 'run', '02-01');
    assert.deepEqual(
      run.iterations.map(({ verdict }) => verdict),
      ['failed', 'verified'],
    );
    assert.match(run.iterations[0].reason, /new failures: .*new one/);
  });

  it('notes a removal that the task requests', async () => {
    const tasks = [
      {
        files: 'a.test.js',
        action: 'Delete a.test.js, which is obsolete.',
        verify: wrapAutomated('test ! -f a.test.js'),
      },
    ];
    const project = makeProject({
      files: { ...buildPlanFile('02-01', { tasks }), 'a.test.js': PASSING },
      config: NODE_TEST,
      agent: ({ fs }) => fs.rmSync('a.test.js'),
    });
    assert.match((await project.expect(0, 'run', '02-01', '--merge')).stderr, /note: .*was deleted with its file/);
  });

  it('accepts an ignored file, and no change where the task names no files or they are done', async () => {
    const tasks = [
      {},
      { files: '', verify: wrapAutomated('true') },
      { files: '02-01-1.txt', verify: wrapAutomated('test -s 02-01-1.txt') },
    ];
    const project = makeProject({
      files: { ...buildPlanFile('02-01', { tasks }), '.gitignore': '*.txt' },
      agent: ({ honest, task }) => void (task === 1 && honest()),
    });
    const { run } = await project.expect(0, 'run', '02-01', '--merge');
    assert.deepEqual(
      [listTaskStates(run), new Set(run.tasks.map(({ commit }) => commit)).size],
      [['verified', 'verified', 'verified'], 3],
    );
    assert.match((await project.expect(0, 'clean')).stderr, /Kept .*02-01-1\.txt/);
  });

  it('spends no attempt on a missing tool', async () => {
    const project = makeProject({
      files: buildPlanFile('02-01', { tasks: [{ verify: wrapAutomated('frobnicate --check') }] }),
    });
    assert.match((await project.expect(1, 'run', '02-01')).run.reason, /frobnicate/);
    project.write({ 'bin/frobnicate': '#!/bin/sh\n' }, project.root);
    project.env.PATH += `:${project.root}/bin`;
    assert.equal((await project.expect(0, 'resume', '02-01')).run.iteration, 1);
  });

  it('does not wait because successful output mentions a rate limit', async () => {
    const project = makeProject({
      files: buildPlanFile('02-01'),
      agent: ({ honest }) => (honest(), 'Added a rate limit: HTTP 429 when the usage limit is reached.'),
    });
    assert.equal((await project.expect(0, 'run', '02-01')).run.iteration, 1);
  });

  it('runs no check twice on the same tree', async () => {
    const loggingCommand = 'ls *.txt .planning/phases/*/* 2>/dev/null | xargs >> ../control/seen';
    const project = makeProject({
      files: {
        ...buildPlanFile('02-01', { tasks: [{ verify: wrapAutomated(loggingCommand) }] }),
        ...buildPlanFile('02-02'),
      },
      config: { loop: { validation: [loggingCommand] } },
    });
    await project.expect(0, 'run', '2');
    const loggedTrees = project.read('seen', project.control).trim().split('\n');
    assert.deepEqual(loggedTrees, [...new Set(loggedTrees)]);
  });
});
