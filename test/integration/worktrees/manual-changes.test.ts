import assert from 'node:assert/strict';
import { buildPlanFile, CHECKPOINT, listTaskStates, makeProject } from '../../support/project';

const config = { loop: { stuckThreshold: 1 } };
const listCommitFiles = (project, commit) => project.git('show', '--name-only', '--format=', commit).split('\n');

async function runToCheckpoint(tasks: unknown[] = [{}, CHECKPOINT, {}]) {
  const project = makeProject({ files: buildPlanFile('02-01', { tasks }), config });
  const { run } = await project.expect(3, 'run', '02-01');
  return { project, run, runWorktreeGit: (...args) => project.git('-C', run.worktree, ...args) };
}

describe("an agent's git operations", () => {
  it('keeps accepted work through a reset, a checkout, an amend and an unfinished operation', async () => {
    const project = makeProject({
      files: buildPlanFile('02-01', { tasks: 5 }),
      config,
      agent: ({ honest, sh, task }) => {
        if (task === 2) sh('git reset -q --hard HEAD~1');
        if (task === 3) sh('git checkout -q --detach main');
        if (task === 4) sh('echo better > 02-01-3.txt && git commit -qa --amend --no-edit');
        if (task === 5) sh('! git rebase -q --exec false HEAD~2 2>/dev/null');
        honest();
      },
    });
    const { run } = await project.expect(0, 'run', '02-01', '--merge');
    assert.deepEqual(
      run.tasks.map(({ commit }) => listCommitFiles(project, commit).join()),
      ['02-01-1.txt', '02-01-2.txt', '02-01-3.txt', '02-01-3.txt,02-01-4.txt', '02-01-5.txt'],
    );
    assert.equal(project.read('02-01-3.txt'), 'better\n');
  });

  it("loses no commit that it abandons, whether the user's or its own", async () => {
    const project = makeProject({
      files: buildPlanFile('02-01'),
      config,
      agent: ({ honest, sh, iteration }) => {
        if (iteration === 1) return;
        sh(
          'git reset -q --hard HEAD~1 && git commit -q --allow-empty -m "By the agent" && git checkout -q --detach main',
        );
        honest();
      },
    });
    const { run } = await project.expect(1, 'run', '02-01');
    project.commit({ 'hint.txt': 'mine\n' }, 'By a person', run.worktree);
    await project.expect(0, 'resume', '02-01');
    const subjects = project.listCommitSubjects('--all');
    assert.ok(subjects.includes('By a person') && subjects.includes('By the agent'), subjects.join());
  });

  it('fails the conflict markers of an unfinished merge, and does not let them be accepted', async () => {
    const project = makeProject({
      files: buildPlanFile('02-01'),
      config,
      agent: ({ honest, sh }) => (sh('! git merge side'), honest()),
    });
    project.git('switch', '-qc', 'side');
    project.commit({ 'notes.md': 'side\n' });
    project.git('switch', '-q', 'main');
    project.commit({ 'notes.md': 'main\n' });
    assert.match((await project.expect(1, 'run', '02-01')).run.reason, /Conflict markers remain in notes\.md/);
    assert.match((await project.expect(1, 'accept', '02-01')).error.message, /Conflict markers remain/);
  });

  it('reports changes to shared git state, and does not merge unattended', async () => {
    const project = makeProject({
      files: buildPlanFile('02-01'),
      agent: ({ honest, sh, checkout }) => {
        sh('git stash drop -q && git config core.hooksPath /dev/null && git branch -qD old');
        sh(`rm ${checkout}/.git/hooks/pre-push && git switch -q free && git commit -q --allow-empty -m mine`);
        honest();
      },
    });
    project.write({ '.git/hooks/pre-push': 'exit 0\n', 'draft.txt': 'mine\n' });
    project.git('stash', '-qu', '-m', 'my draft');
    for (const branch of ['old', 'free']) project.git('branch', branch);
    const { run } = await project.expect(3, 'run', '02-01', '--merge');
    const gitPaths = ['refs/heads/free', 'refs/heads/old', 'refs/stash', 'config', 'hooks/pre-push'];
    assert.deepEqual([run.code, run.strays], ['strayed', gitPaths.map((gitPath) => `.git/${gitPath}`)]);
    assert.equal(
      project.git('show', `${project.listSavedRefs().find((ref) => /stash/.test(ref))}^3:draft.txt`),
      'mine',
    );
  });

  for (const file of ['tracked.txt', 'draft.txt']) {
    it(`does not merge the user's stashed ${file} unattended after an agent applies it`, async () => {
      const project = makeProject({
        files: { ...buildPlanFile('02-01'), 'tracked.txt': 'old\n' },
        agent: ({ honest, sh }) => (sh('git stash apply -q && echo more >> tracked.txt'), honest()),
      });
      project.write({ [file]: 'experiment\n' });
      project.git('stash', '-qu', '-m', 'my draft');
      const { run } = await project.expect(3, 'run', '02-01', '--merge');
      assert.deepEqual([run.code, project.read('02-01-1.txt')], ['strayed', null]);
      assert.ok(run.notices.join().includes(`my draft" was applied to ${file}`));
    });
  }

  it("holds a change that deletes or overwrites an earlier phase's summaries", async () => {
    const project = makeProject({
      files: {
        ...buildPlanFile('02-01'),
        '.planning/phases/01-api/01-01-SUMMARY.md': 'Built.\n',
        '.planning/phases/01-api/01-02-SUMMARY.md': 'Built.\n',
      },
      agent: ({ honest, sh }) => (sh('cd .planning/phases/01-api && rm 01-01-* && : > 01-02-SUMMARY.md'), honest()),
    });
    const { gate } = (await project.expect(3, 'run', '02-01', '--merge')).run;
    assert.equal(gate.kind, 'held');
    assert.match(gate.findings.join(), /01-01-SUMMARY\.md.* is deleted.*01-02-SUMMARY\.md.* is changed/);
  });

  it('attributes a concurrent commit, stash and new branch to the user', async () => {
    const project = makeProject({
      files: buildPlanFile('02-01'),
      agent: async ({ honest, raise, waitFor }) => (raise('working'), await waitFor('go'), honest()),
    });
    const running = project.expect(0, 'run', '02-01', '--merge');
    await project.waitUntilRaised('working');
    project.commit({ 'news.txt': 'news\n' });
    project.write({ 'news.txt': 'draft\n' });
    project.git('stash', '-q');
    project.git('branch', '--track', 'next', 'main');
    project.raise('go');
    assert.deepEqual((await running).run.strays, []);
  });
});

describe('manual changes in a worktree', () => {
  it('continues from an amended and rebased branch, and rewinds within it', async () => {
    const { project, run, runWorktreeGit } = await runToCheckpoint();
    project.commit({ 'news.txt': 'news\n' });
    runWorktreeGit('commit', '-q', '--amend', '-m', 'My wording');
    runWorktreeGit('rebase', '-q', 'main');
    const userCommit = project.git('rev-parse', run.branch);
    assert.equal((await project.expect(1, 'approve', '02-01')).error.code, 'stale-revision');
    const { tasks } = (await project.expect(0, 'approve', '02-01')).run;
    assert.deepEqual([tasks[0].commit, listCommitFiles(project, tasks[2].commit)], [userCommit, ['02-01-3.txt']]);
    await project.expect(0, 'rewind', '02-01', '1');
    assert.equal(project.git('rev-parse', run.branch), userCommit);
  });

  it("includes a commit made in an idle phase's worktree, and reports where an uncommitted edit was saved", async () => {
    const project = makeProject({ files: { ...buildPlanFile('02-01', { tasks: [CHECKPOINT, {}] }), 'a.txt': 'a' } });
    const { worktree } = (await project.expect(3, 'run', '2')).run;
    project.commit({ 'mine.txt': 'mine' }, 'Mine', worktree);
    project.write({ 'a.txt': 'edited' }, worktree);
    const [, ref] = /is kept as (\S+)\./.exec((await project.expect(0, 'approve', '2')).run.notices.join(' '));
    await project.expect(0, 'merge', '2');
    assert.deepEqual([project.read('mine.txt'), project.git('show', `${ref}:a.txt`)], ['mine', 'edited']);
  });

  it('reruns a task whose commit the user has dropped', async () => {
    const { project, runWorktreeGit } = await runToCheckpoint();
    runWorktreeGit('reset', '-q', '--hard', 'HEAD~1');
    await project.expect(1, 'approve', '02-01');
    const { run } = await project.expect(0, 'approve', '02-01', '--note', 'fine');
    assert.deepEqual(listTaskStates(run), ['verified', 'approved', 'verified']);
    assert.deepEqual(listCommitFiles(project, run.tasks[0].commit), ['02-01-1.txt']);
    assert.equal(project.listAgentCalls().length, 3);
  });

  it('refuses an approval while a git operation is unfinished, or another branch is checked out', async () => {
    const { project, runWorktreeGit } = await runToCheckpoint();
    assert.throws(() => runWorktreeGit('rebase', '--exec', 'false', 'HEAD~1'));
    assert.match((await project.expect(1, 'approve', '02-01')).error.message, /A git rebase is unfinished/);
    runWorktreeGit('rebase', '--abort');
    runWorktreeGit('switch', '-qc', 'mine');
    assert.match((await project.expect(1, 'approve', '02-01')).error.message, /git switch phase\/2\/plan-01/);
  });

  it('commits edits made at a gate, but no secret, and checks them', async () => {
    const { project, run } = await runToCheckpoint([{ verify: 'grep -q done 02-01-1.txt' }, CHECKPOINT]);
    project.write({ '02-01-1.txt': 'changed\n', 'fix.txt': 'fix\n', '.env': 'TOKEN=abc\n' }, run.worktree);
    const { error } = await project.expect(1, 'approve', '02-01');
    assert.match(error.message, /Your changes to 02-01-1\.txt, fix\.txt are now part of it/);
    assert.deepEqual(listCommitFiles(project, run.branch), ['02-01-1.txt', 'fix.txt']);
    assert.deepEqual(listTaskStates((await project.expect(0, 'approve', '02-01')).run), ['unverified', 'approved']);
    assert.equal(project.read('.env', run.worktree), 'TOKEN=abc\n');
  });
});
