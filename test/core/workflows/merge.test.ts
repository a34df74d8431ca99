import assert from 'node:assert/strict';
import fs from 'node:fs';
import { buildPlanFile, listTaskStates, makeProject } from '../../support/project';

async function createFinishedRun(options = {}) {
  const project = makeProject({
    ...options,
    files: { ...buildPlanFile('02-01'), 'a.txt': 'a\n', ...options['files'] },
  });
  return { project, run: (await project.expect(0, 'run', '02-01')).run };
}

describe('merge', () => {
  it("refuses to overwrite the user's edits, reports the blocking files, and merges once they are removed", async () => {
    const { project, run } = await createFinishedRun({
      agent: ({ honest, write }) => (honest(), write('a.txt', 'agent\n')),
    });
    project.git('config', 'merge.autoStash', 'true');
    for (const file of ['a.txt', '02-01-1.txt']) {
      project.write({ 'a.txt': 'a\n', [file]: 'mine\n' });
      const before = project.getCheckoutState();
      const refused = (await project.expect(1, 'merge', run.id)).run;
      assert.deepEqual([refused.state, refused.reason.includes(file), project.read(file)], ['done', true, 'mine\n']);
      assert.deepEqual(project.getCheckoutState(), before);
    }
    project.write({ '02-01-1.txt': null, 'unrelated.txt': 'mine\n' });
    await project.expect(0, 'merge', run.id);
    assert.deepEqual([project.read('a.txt'), project.git('status', '--porcelain')], ['agent\n', '?? unrelated.txt']);
  });

  it('moves only the ref when the user has switched branch', async () => {
    const { project, run } = await createFinishedRun();
    project.git('switch', '-qc', 'other');
    const before = project.getCheckoutState();
    await project.expect(0, 'merge', run.id);
    assert.deepEqual([project.getCheckoutState(), project.git('show', 'main:02-01-1.txt')], [before, 'done']);
  });

  it('marks the plan complete in a roadmap with uncommitted edits, and keeps those edits', async () => {
    const { project, run } = await createFinishedRun({ files: { '.planning/ROADMAP.md': '- [ ] 02-01: one\n' } });
    project.write({ '.planning/ROADMAP.md': '- [ ] 02-01: one\n- [ ] 03-01: mine\n' });
    await project.expect(0, 'merge', run.id);
    assert.equal(project.read('.planning/ROADMAP.md'), '- [x] 02-01: one\n- [ ] 03-01: mine\n');
  });

  it("never makes the user's branch fail validation in combination with their later commits", async () => {
    const { project, run } = await createFinishedRun({
      config: { loop: { stuckThreshold: 1, validation: ['test ! -f strict || test ! -f 02-01-1.txt'] } },
    });
    project.commit({ strict: '' });
    const before = project.getCheckoutState();
    assert.equal((await project.expect(3, 'merge', run.id)).run.gate.kind, 'conflict');
    await project.expect(3, 'approve', run.id);
    assert.deepEqual(project.getCheckoutState(), before);
  });

  it("keeps the user's later commit through Undo, and restores the work with Merge", async () => {
    const { project, run } = await createFinishedRun();
    const readMergeState = async () => [
      project.read('02-01-1.txt'),
      project.read('later.txt'),
      (await project.runCli('plans')).plans[0].done,
    ];
    await project.expect(1, 'undo', run.id);
    await project.expect(0, 'merge', run.id);
    project.commit({ 'later.txt': 'mine' });
    for (let round = 0; round < 2; round++) {
      assert.equal((await project.expect(0, 'undo', '02-01')).run.state, 'done');
      assert.deepEqual(await readMergeState(), [null, 'mine', false]);
      await project.expect(0, 'merge', '02-01');
      assert.deepEqual(await readMergeState(), ['done\n', 'mine', true]);
    }
    project.commit({ '02-01-1.txt': 'built on\n' });
    assert.match((await project.expect(1, 'undo', run.id)).error.message, /conflict.*02-01-1\.txt/);
  });

  it('checks and merges a manually finished worktree, excluding overlay files that were committed', async () => {
    const project = makeProject({ files: buildPlanFile('02-01', { tasks: 2 }) });
    const { id, worktree } = (await project.expect(0, 'generate', '02-01')).run;
    assert.match((await project.expect(1, 'merge', id)).run.reason, /Nothing has changed/);
    project.write({ '02-01-1.txt': '', '.ralph/logs/ralph.log': '' }, worktree);
    project.git('-C', worktree, 'add', '-A');
    project.git('-C', worktree, 'commit', '-qm', 'By hand');
    assert.match((await project.expect(1, 'merge', id)).run.reason, /Task 2.*is not done/);
    project.write({ '02-01-2.txt': '' }, worktree);
    assert.deepEqual(listTaskStates((await project.expect(0, 'merge', id)).run), ['verified', 'verified']);
    assert.doesNotMatch(project.git('ls-files'), /\.ralph/);
    assert.deepEqual(
      [project.read('02-01-2.txt'), (await project.runCli('plans')).plans[0].done, project.listAgentCalls()],
      ['', true, []],
    );
  });

  it('does not verify manual work by a passing validation when its own check hid a failure', async () => {
    const project = makeProject({
      files: buildPlanFile('02-01', {
        tasks: [{ verify: '<automated>sh -c "echo total; exit 1" | grep total</automated>' }],
      }),
      config: { loop: { validation: ['true'] } },
    });
    const { id, worktree } = (await project.expect(0, 'generate', '02-01')).run;
    project.write({ '02-01-1.txt': '' }, worktree);
    const { run } = await project.runCli('merge', id);
    assert.deepEqual(listTaskStates(run), ['unverified']);
    assert.match(run.tasks[0].reason, /a program in it failed/);
  });

  it('integrates a plan finished under ralph into its phase without rerunning it', async () => {
    const project = makeProject({
      files: { ...buildPlanFile('02-01'), ...buildPlanFile('02-02', { dependsOn: '01' }) },
    });
    const { worktree } = (await project.expect(0, 'generate', '02-02')).run;
    project.commit({ '02-02-1.txt': 'by ralph' }, 'Under ralph', worktree);
    project.write({ '.ralph/fix_plan.md': '- [x] Task 1' }, worktree);
    await project.expect(0, 'run', '2', '--merge');
    assert.deepEqual(
      [project.read('02-02-1.txt'), project.listAgentCalls().map((call) => call.plan)],
      ['by ralph', ['02-01', undefined]],
    );
  });
});

describe('clean', () => {
  it('keeps and names a worktree that is unmerged, or has an untracked file or an unmerged commit', async () => {
    const { project, run } = await createFinishedRun();
    project.git('worktree', 'add', '-q', '../shop-mine');
    const runClean = async () => (await project.expect(0, 'clean')).messages.join();
    assert.match(await runClean(), /Kept .*shop-p2-01: it is not merged|has commits that are not merged/);
    await project.expect(0, 'merge', run.id);
    project.write({ 'notes.txt': '' }, run.worktree);
    assert.match(await runClean(), /Kept .*notes\.txt/);
    project.commit({ 'notes.txt': '' }, 'Notes', run.worktree);
    assert.match(await runClean(), /Kept .*not merged into main/);
    project.git('merge', '-q', '--no-edit', run.branch);
    project.write({ '.git/info/exclude': '*.local\n' });
    project.write({ 'mine.local': '' }, run.worktree);
    assert.match(await runClean(), /Removed/);
    assert.ok(project.listSavedRefs().some((ref) => project.git('ls-tree', ref).includes('mine.local')));
    assert.deepEqual(
      fs.readdirSync(project.root).filter((name) => name.startsWith('shop-')),
      ['shop-mine'],
    );
  });
});

describe('a merge with conflicts or failures', () => {
  const SINGLE_ATTEMPT = { stuckThreshold: 1 };

  it('accepts no repair that drops the work, and is rebuilt once the cause is removed', async () => {
    const { project, run } = await createFinishedRun({
      files: buildPlanFile('02-01', { tasks: [{ files: 'a.txt', verify: '<automated>grep agent a.txt</automated>' }] }),
      config: { loop: SINGLE_ATTEMPT },
      agent: ({ stage, write }) => write('a.txt', stage === 'task' ? 'agent\n' : 'mine\n'),
    });
    project.commit({ 'a.txt': 'mine\n' });
    assert.match((await project.expect(3, 'merge', run.id)).run.gate.findings.join(), /grep agent a\.txt/);
    project.git('revert', '--no-edit', 'HEAD');
    project.git('-C', run.worktree, 'checkout', 'HEAD', '--', 'a.txt');
    await project.expect(0, 'approve', run.id);
    assert.equal(project.read('a.txt'), 'agent\n');
  });

  it('repairs a lockfile conflict, and sets up again', async () => {
    const { project, run } = await createFinishedRun({
      files: { 'Cargo.lock': 'old\n', '.gitignore': 'installed\n' },
      config: {
        loop: { ...SINGLE_ATTEMPT, validation: ['cmp Cargo.lock installed'] },
        worktree: { setup: ['! grep "<<<" Cargo.lock && cp Cargo.lock installed'] },
      },
      agent: ({ honest, stage, write }) => (
        honest(),
        stage === 'task'
          ? ['Cargo.lock', 'installed'].forEach((file) => write(file, 'agent\n'))
          : write('Cargo.lock', 'both\n')
      ),
    });
    project.commit({ 'Cargo.lock': 'mine\n' });
    await project.expect(0, 'merge', run.id);
    assert.equal(project.read('Cargo.lock'), 'both\n');
  });

  it('does not pass validation because of an untracked file', async () => {
    const { project, run } = await createFinishedRun({
      files: { 'ok.sh': 'true' },
      config: { loop: { ...SINGLE_ATTEMPT, validation: ['bash ok.sh'] } },
    });
    project.commit({ 'ok.sh': '. ./helper.sh' }, 'Use a helper', run.worktree);
    project.write({ 'helper.sh': 'true' }, run.worktree);
    assert.match((await project.expect(0, 'merge', run.id)).run.notices.join(), /fails without helper\.sh/);
    assert.deepEqual([project.listAgentCalls().at(-1).stage, project.read('helper.sh')], ['repair', 'true']);
  });

  it("waits for the user's rebase", async () => {
    const { project, run } = await createFinishedRun();
    project.commit({ 'b.txt': '' });
    assert.throws(() => project.git('rebase', '--exec', 'false', 'HEAD~'));
    assert.match((await project.expect(1, 'merge', run.id)).run.reason, /being rebased/);
    project.git('rebase', '--continue');
    await project.expect(0, 'merge', run.id);
  });

  it('restores only the new work after a manual revert and a rewind', async () => {
    const { project, run } = await createFinishedRun({
      agent: ({ honest, write, iteration }) => (honest(), write(`try-${iteration}`, `${iteration}`)),
    });
    await project.expect(0, 'merge', run.id);
    project.git('revert', '--no-edit', '-m', '1', 'HEAD');
    for (const args of [['undo'], ['rewind', '0'], ['resume'], ['merge']])
      await project.expect(0, args[0], run.id, ...args.slice(1));
    assert.equal(project.git('ls-files', 'try-*', '*.txt'), '02-01-1.txt\na.txt\ntry-2');
  });

  it('is not undone while a merged plan depends on it', async () => {
    const project = makeProject({
      files: { ...buildPlanFile('02-01'), ...buildPlanFile('02-02', { dependsOn: '01' }) },
    });
    for (const id of ['02-01', '02-02']) await project.expect(0, 'run', id, '--merge');
    assert.match((await project.expect(1, 'undo', '02-01')).error.message, /02-02 depends on/);
  });
});
