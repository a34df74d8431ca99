import assert from 'node:assert/strict';
import { extractErrorLine } from '../../../src/checks/failing-line';
import { buildPlanFile, listTaskStates, makeProject } from '../../support/project';

const FAILING_TASK = { verify: '<automated>ls no-such-file</automated>' };
const config = { loop: { stuckThreshold: 1 } };

describe('stuck-run actions', () => {
  it('shows the failing line and the next commands, and accepts the work as unverified', async () => {
    const project = makeProject({ files: buildPlanFile('02-01', { tasks: [FAILING_TASK, {}] }), config });
    await project.expect(1, 'run', '02-01');
    const { stdout } = await project.start(['status']).done;
    assert.match(stdout, /It printed: "ls: .*no-such-file[^]*ralph-worktrees resume 02-01-[^]*ralph-worktrees accept/);
    assert.match((await project.expect(1, 'skip', '02-01')).error.message, /Discard it instead/);

    const { run } = await project.expect(0, 'accept', '02-01');
    assert.deepEqual([listTaskStates(run), project.listAgentCalls().length], [['unverified', 'verified'], 2]);
    assert.equal(project.git('show', '--name-only', '--format=', run.tasks[0].commit), '02-01-1.txt');
    await project.expect(3, 'merge', '02-01');
    assert.match((await project.expect(1, 'accept', '02-01')).error.message, /Only a stuck plan/);
  });

  it('does not ask again about an accepted task under review: later, and discards in one line', async () => {
    const project = makeProject({ files: buildPlanFile('02-01', { tasks: [FAILING_TASK] }), config });
    await project.expect(1, 'run', '02-01', '--review', 'later');
    const { run } = await project.expect(0, 'accept', '02-01');
    assert.deepEqual(run.review, []);

    const { stderr } = await project.expect(0, 'discard', '02-01');
    const [, restoreArgs] = /^Discarded 02-01\. To restore its work: git (.*)\n$/.exec(stderr) ?? [];
    project.git(...restoreArgs.split(' '));
    assert.equal(project.git('show', `${run.branch}:02-01-1.txt`), 'done');
  });

  it('skips a plan and its dependants, merges the rest, and runs them in a later phase run', async () => {
    const files = {
      ...buildPlanFile('02-01'),
      ...buildPlanFile('02-02', { tasks: [FAILING_TASK] }),
      ...buildPlanFile('02-03', { dependsOn: '02' }),
    };
    const project = makeProject({ files, config });
    await project.expect(1, 'run', '2');
    assert.match((await project.expect(0, 'skip', '2')).run.reason, /Not complete: 02-02, 02-03 skipped/);
    await project.expect(0, 'run', '2', '--merge');
    const listDoneFlags = async () => (await project.runCli('plans')).plans.map((planEntry) => planEntry.done);
    assert.deepEqual(await listDoneFlags(), [true, false, false]);
    assert.doesNotMatch(project.git('ls-tree', '-r', 'main'), /02-02-1|VERIFICATION/);

    project.commit(buildPlanFile('02-02', { tasks: [{}] }));
    await project.expect(0, 'resume', '02-02');
    await project.expect(0, 'run', '2', '--merge');
    assert.deepEqual(await listDoneFlags(), [true, true, true]);
  });

  it('returns a skipped plan to its phase when it is resumed', async () => {
    const project = makeProject({
      files: { ...buildPlanFile('02-01'), ...buildPlanFile('02-02', { tasks: [FAILING_TASK] }) },
      config,
    });
    await project.expect(1, 'run', '2');
    await project.expect(0, 'skip', '02-02');
    project.commit(buildPlanFile('02-02'));
    await project.expect(0, 'resume', '02-02');
    assert.match((await project.getStatus('2')).reason, /^2 plans in the phase branch. 2 tasks with checks passed/);
  });

  it('refuses them, and run --merge, from inside an agent', async () => {
    const project = makeProject({ files: buildPlanFile('02-01', { tasks: [FAILING_TASK] }), config });
    await project.expect(1, 'run', '02-01');
    Object.assign(project.env, { RALPH_RUN: 'some-run' });
    for (const args of [['accept'], ['skip'], ['run', '--merge']])
      assert.equal((await project.runCli(...args, '02-01')).error.code, 'inside-agent');
  });

  it('picks the line of output that says what failed', () => {
    const outputs = {
      'AssertionError [ERR_ASSERTION]: 2 == 3': 'not ok 1 - adds\n  AssertionError [ERR_ASSERTION]: 2 == 3\n# fail 1',
      'E assert 1 == 2': 'F [100%]\nE       assert 1 == 2\n1 failed',
      "a.ts(1,1): error TS2304: Cannot find name 'x'.":
        "> tsc\na.ts(1,1): error TS2304: Cannot find name 'x'.\nnpm error code 2",
      'last words': 'first\nlast words\n',
      '': '',
    };
    for (const [line, output] of Object.entries(outputs)) assert.equal(extractErrorLine(output), line);
  });

  it("adds a failed assertion's values, and not those of the next failure", () => {
    const outputs = {
      'AssertionError: Not equal: actual: 2, expected: 3':
        '✖ adds\n  AssertionError: Not equal:\n\n  2 !== 3\n\n    at a.js:2:16 {\n  actual: 2,\n  expected: 3,\n  diff: 1\n}',
      'AssertionError: Not equal: + actual - expected, + 2, - 3':
        'AssertionError: Not equal:\n  + actual - expected\n\n    [\n  +   2\n  -   3\n    ]\n  actual: [ 2 ],',
      'not ok 1 - adds expected: 3, actual: 2':
        'not ok 1 - adds\n  ---\n  error: |-\n    Not equal:\n  expected: 3\n  actual: 2\nnot ok 2 - more\n  expected: 5',
      'FAIL a.test.js Expected: 3, Received: 2':
        'FAIL a.test.js\n  ● adds\n\n    expect(received).toBe(expected)\n\n    Expected: 3\n    Received: 2\n',
      "thread 'adds' panicked at lib.rs:4:5: left: 2, right: 3":
        "thread 'adds' panicked at lib.rs:4:5:\nassertion `left == right` failed\n  left: 2\n right: 3",
      '--- FAIL: TestAdd (0.00s) add_test.go:9: got 2, want 3':
        '--- FAIL: TestAdd (0.00s)\n    add_test.go:9: got 2, want 3\nFAIL',
      'TypeError: add is not a function':
        'TypeError: add is not a function\n  at a.js:1:1\nAssertionError: Not equal\n  actual: 2,\n  expected: 3',
    };
    for (const [line, output] of Object.entries(outputs)) assert.equal(extractErrorLine(output), line);
  });
});
