import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { buildPlanFile, buildRoadmapFile, CHECKPOINT, DECISION, makeProject } from '../../support/project';
import { requireTool } from '../../support/tools';

const [SUMMARY, UAT, VERIFICATION] = ['01-SUMMARY', 'UAT', 'VERIFICATION'].map(
  (name) => `.planning/phases/02-api/02-${name}.md`,
);
const CHECKPOINT_PLAN = buildPlanFile('02-01', { tasks: [{}, CHECKPOINT] });
const config = { loop: { review: 'later' } };
const getItemArgs = (run) => [run.id, '--item', run.review[0].id];

describe('summaries, UAT files and verification reports', () => {
  for (const isTracked of [true, false])
    it(`get an answer after the merge, and are removed by Undo (${isTracked ? 'tracked' : 'ignored'})`, async () => {
      const files = { ...CHECKPOINT_PLAN, ...(!isTracked && { '.gitignore': '.planning/\n' }) };
      const project = makeProject({ files, config });
      const { run } = await project.expect(3, 'run', '2');
      await project.expect(0, 'merge', '2', '--allow-unreviewed');
      assert.match(project.read(SUMMARY), /1 task needs review[^]*Pending review: Checkpoint/);
      assert.doesNotMatch(project.read(SUMMARY), /Every task/);

      const tip = project.git('rev-parse', 'main');
      assert.match((await project.expect(0, 'approve', ...getItemArgs(run))).stderr, /SUMMARY\.md, .*02-UAT\.md/);
      assert.equal(project.git('rev-parse', 'main'), tip);
      await project.expect(0, 'merge', run.id);
      assert.match(project.read(SUMMARY), /1 task approved[^]*Passed in review: Checkpoint/);
      assert.doesNotMatch(project.read(SUMMARY) + project.read(UAT), /needs review|Pending review|\[pending\]/);

      await project.expect(0, 'undo', run.id);
      assert.deepEqual([project.read(SUMMARY), project.read(UAT), project.read('02-01-1.txt')], [null, null, null]);
      await project.expect(0, 'merge', run.id);
      assert.match(project.read(SUMMARY) + project.read(UAT), /1 task approved[^]*result: pass/);
      assert.equal(project.git('status', '--porcelain'), '');
    });

  it('share one UAT file between separately merged plans, through an undo', async () => {
    const files = { ...CHECKPOINT_PLAN, ...buildPlanFile('02-02', { tasks: [{}, CHECKPOINT] }) };
    const project = makeProject({ files, config });
    for (const id of ['02-01', '02-02']) await project.expect(3, 'run', id);
    for (const id of ['02-01', '02-02']) await project.expect(0, 'merge', id, '--allow-unreviewed');
    assert.deepEqual(project.read(UAT).match(/(?<=### )\d\. [\d-]+/g), ['1. 02-01', '2. 02-02']);
    await project.expect(0, 'undo', '02-01');
    assert.deepEqual(project.read(UAT).match(/(?<=### )\d\. [\d-]+/g), ['1. 02-02']);
  });

  it('record an issue whose item was passed during the repair, with no commit for the review', async function () {
    const tool = requireTool(this, 'gsd');
    const project = makeProject({
      files: CHECKPOINT_PLAN,
      config,
      agent: async ({ stage, honest, raise, waitFor, write }) => {
        if (stage !== 'repair') return honest();
        raise('repairing');
        await waitFor('go');
        write('teal.txt', 'teal');
      },
    });
    const { run } = await project.expect(3, 'run', '2');
    await project.expect(0, 'reject', ...getItemArgs(run), '--note', 'It is red', '--detach');
    await project.waitUntilRaised('repairing');
    await project.expect(0, 'approve', ...getItemArgs(run), '--detach');
    project.raise('go');
    assert.equal((await project.waitUntilState(run.id, 'waiting')).review[0].state, 'open');
    assert.equal((await project.getStatus('02-01')).tasks[1].state, 'deferred');

    await project.expect(0, 'merge', run.id, '--allow-unreviewed');
    assert.match(project.read(UAT), /result: \[pending\]\nreported: "It is red"\nrepair: "Repaired\./);
    assert.equal(project.git('log', '--no-merges', '--format=%s', '--', UAT), '');
    const output = execFileSync(process.execPath, [tool, 'audit-uat', '--cwd', project.dir], { env: project.env });
    assert.equal(JSON.parse(output.toString()).summary.total_items, 1);
  });

  it('say that a repair restored held work', async () => {
    const project = makeProject({
      files: { ...buildPlanFile('02-01'), 'a.test.js': "test('adds', () => { expect(add(1, 2)).toBe(3); });\n" },
      config,
      agent: ({ stage, honest, read, write }) => {
        if (stage === 'repair') return write('a.test.js', read('a.test.js').replace('test.skip(', 'test('));
        honest();
        write('a.test.js', read('a.test.js').replace('test(', 'test.skip('));
      },
    });
    const { run } = await project.expect(3, 'run', '02-01');
    const repaired = await project.expect(3, 'reject', ...getItemArgs(run), '--note', 'Restore it');
    assert.deepEqual(
      repaired.run.review.map(({ title }) => title),
      ['A repair restored a.test.js'],
    );
    await project.expect(0, 'approve', ...getItemArgs(run));
    await project.expect(0, 'merge', run.id);
    for (const file of [SUMMARY, UAT]) {
      assert.match(project.read(file), /A repair restored a\.test\.js/);
      assert.doesNotMatch(project.read(file), /skip(?!ped: 0)/i);
    }
  });

  it('are verified again after the user fixes a gap at the gate', async () => {
    const frontmatter = 'must_haves:\n  artifacts:\n    - path: help.md';
    const project = makeProject({ files: buildPlanFile('02-01', { frontmatter }) });
    const { run } = await project.expect(3, 'run', '2', '--merge');
    project.write({ 'help.md': '# Help\n' }, run.worktree);
    assert.equal((await project.runCli('approve', '2')).error.code, 'stale-revision');
    await project.expect(0, 'approve', '2');
    assert.match(project.read(VERIFICATION), /^status: passed$/m);
  });

  it('attribute an accepted task to its iterations', async () => {
    const project = makeProject({
      files: buildPlanFile('02-01', { tasks: [{ verify: '<automated>test -f never</automated>' }] }),
      config: { loop: { stuckThreshold: 1 } },
    });
    await project.expect(1, 'run', '02-01');
    await project.runCli('accept', '02-01');
    await project.expect(0, 'merge', '02-01', '--allow-unverified');
    assert.match(project.read(SUMMARY), /Accepted or finished by the user, after 1 iteration\./);
  });
});

describe('a notice about a condition', () => {
  it("ends when a milestone's failing set-up is corrected", async () => {
    const project = makeProject({
      files: {
        ...buildRoadmapFile('Nothing', 'Phase 1'),
        ...buildPlanFile('02-01', { tasks: [DECISION, {}] }),
        ...buildPlanFile('01-01', { tasks: [{}, CHECKPOINT] }),
      },
      config: { worktree: { setup: ['! git branch --show-current | grep -q milestone'] } },
    });
    const hasSetUpError = ({ notices }) => notices.some((text) => /set-up command .* failed/.test(text));
    const { run } = await project.expect(3, 'run', 'milestone');
    assert.ok(hasSetUpError(run));
    project.configure({ worktree: { setup: [] } });
    assert.ok(!hasSetUpError((await project.expect(3, 'run', 'milestone')).run));
  });
});
