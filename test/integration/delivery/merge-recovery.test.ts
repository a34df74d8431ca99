import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { advanceBranch } from '../../../src/worktrees/branches';
import { createRestorePoint, returnToRestorePoint } from '../../../src/worktrees/restore-point';
import { buildPlanFile, buildRoadmapFile, DECISION, makeProject } from '../../support/project';

const WORK_FILE = '02-01-1.txt';

async function createFinishedRun(options = {}) {
  const project = makeProject({
    ...options,
    files: { ...buildPlanFile('02-01'), 'a.txt': 'a\n', ...options['files'] },
  });
  return { project, run: (await project.expect(0, 'run', '02-01')).run };
}

function installHook(project, name, body) {
  fs.writeFileSync(path.join(project.repositoryRoot, '.git', 'hooks', name), `#!/bin/sh\n${body}\n`, { mode: 0o755 });
}

describe('moving a checked-out branch', () => {
  const failureCauses = {
    'a filter that fails': (project) => {
      for (const [key, value] of Object.entries({ clean: 'cat', smudge: 'false', required: 'true' }))
        project.git('config', `filter.big.${key}`, value);
    },
    'a stale lock on the branch': (project) => project.write({ '.git/refs/heads/main.lock': '' }),
    'a hook that refuses': (project) =>
      installHook(project, 'reference-transaction', '[ "$1" != prepared ] || ! grep -q refs/heads/main'),
  };
  for (const [name, injectFailure] of Object.entries(failureCauses)) {
    it(`leaves the checkout as it was after ${name}`, async () => {
      const project = makeProject({
        files: { '.gitattributes': '*.bin filter=big', a: '1', b: '1', mine: '1', 'z.bin': '1' },
      });
      project.git('switch', '-qc', 'next');
      project.git('rm', '-q', 'b');
      project.commit({ a: '2', 'b/new': '2', 'z.bin': '2' });
      project.git('switch', '-q', 'main');
      project.write({ mine: 'staged' });
      project.git('add', 'mine');
      injectFailure(project);
      const before = project.getCheckoutState();
      const [from, to] = ['main', 'next'].map((branch) => project.git('rev-parse', branch));
      const hooks = { checkout: project.repositoryRoot, timeoutMs: 600_000, signal: new AbortController().signal };
      await assert.rejects(advanceBranch(project.repositoryRoot, 'main', from, to, hooks), /main was not moved/);
      assert.deepEqual([project.getCheckoutState(), project.read('z.bin')], [before, '1']);
    });
  }
});

describe('a branch move interrupted by a crash', () => {
  it('is reverted, except for files that the user has edited since', async () => {
    const project = makeProject({ files: { a: '1', b: '1', gone: '1' } });
    project.git('switch', '-qc', 'next');
    project.git('rm', '-q', 'gone');
    project.commit({ a: '2', b: '2', 'new/c': '2' });
    project.git('switch', '-q', 'main');
    await createRestorePoint(
      project.repositoryRoot,
      project.git('rev-parse', 'main'),
      project.git('rev-parse', 'next'),
    );
    project.git('read-tree', '-m', '-u', 'main', 'next');
    project.write({ b: 'mine' });
    await returnToRestorePoint(project.repositoryRoot, { afterCrash: true });
    assert.deepEqual(
      [project.git('diff', '--name-only', 'HEAD'), project.read('b'), project.read('new/c')],
      ['b', 'mine', null],
    );
  });
});

describe("the user's merge hooks", () => {
  it("see the merge staged on the user's branch, and may reject it or edit its message", async () => {
    const { project, run } = await createFinishedRun();
    installHook(project, 'pre-merge-commit', 'git branch --show-current; git diff --cached --name-only; exit 1');
    const before = project.getCheckoutState();
    assert.match((await project.expect(1, 'merge', run.id)).run.reason, /pre-merge-commit.*\nmain\n[^]*02-01-1\.txt/);
    assert.deepEqual(project.getCheckoutState(), before);
    installHook(project, 'pre-merge-commit', 'true');
    installHook(project, 'commit-msg', 'grep -q "^Merge branch" "$1" && printf "\\nChange-Id: 1" >> "$1"');
    await project.expect(0, 'merge', run.id);
    assert.equal(project.git('log', '-1', '--format=%B'), `Merge branch '${run.branch}'\n\nChange-Id: 1`);
  });
});

describe('a strategy', () => {
  const subjects = {
    squash: [/^feat\(02-01\): Build part/],
    rebase: [/^feat\(02-01\): Write/, /^docs/, /complete the merge/],
  };
  for (const [strategy, expected] of Object.entries(subjects)) {
    it(`${strategy} keeps history linear, and is undone, merged again and cleaned up`, async () => {
      const files = { '.planning/ROADMAP.md': '- [ ] 02-01: one\n' };
      const { project, run } = await createFinishedRun({ files, config: { merge: { strategy: 'squash' } } });
      project.commit({ 'later.txt': 'mine' });
      const start = project.git('rev-parse', 'HEAD');
      await project.expect(0, 'merge', run.id, ...(strategy === 'squash' ? [] : ['--strategy', strategy]));
      const mergedSubjects = project.listCommitSubjects(`${start}..main`);
      assert.deepEqual(
        mergedSubjects.map((subject, index) => expected[index]?.test(subject)),
        expected.map(() => true),
        mergedSubjects.join(),
      );
      assert.equal(project.git('rev-list', '--merges', 'main'), '');
      await project.expect(0, 'undo', run.id);
      assert.equal(project.git('diff', start, 'main'), '');
      if (strategy === 'squash') assert.deepEqual(project.listCommitSubjects('-1'), [`Revert "${mergedSubjects[0]}"`]);
      await project.expect(0, 'merge', run.id, '--strategy', strategy);
      assert.match((await project.expect(0, 'clean')).messages.join(), /^Removed/);
      assert.deepEqual(
        [project.read(WORK_FILE), project.read('.planning/ROADMAP.md')],
        ['done\n', '- [x] 02-01: one\n'],
      );
    });
  }
});

describe('a merge that was undone', () => {
  const FIRST_PHASE = { ...buildPlanFile('01-01'), ...buildPlanFile('01-02', { dependsOn: '01' }) };
  const listWorkFiles = (project) => project.git('ls-files', '*.txt').split('\n');

  it('restores all its work when merged again, even if a rebase had kept some of its commits unchanged', async () => {
    const project = makeProject({ files: FIRST_PHASE });
    await project.expect(0, 'run', '1');
    for (const strategy of ['rebase', 'squash', 'merge']) {
      await project.expect(0, 'merge', '1', '--strategy', strategy);
      assert.deepEqual(listWorkFiles(project), ['01-01-1.txt', '01-02-1.txt'], strategy);
      await project.expect(0, 'undo', '1');
    }
  });

  for (const [target, strategy, added] of [
    ['1', 'merge', '01-03'],
    ['1', 'rebase', '01-03'],
    ['milestone', 'merge', '02-01'],
    ['milestone', 'squash', '02-01'],
  ]) {
    it(`keeps its work when ${target} merges from the undone ${strategy}, to run ${added}`, async () => {
      const project = makeProject({ files: { ...buildRoadmapFile('Nothing'), ...FIRST_PHASE } });
      await project.expect(0, 'run', target);
      await project.expect(0, 'merge', target, '--strategy', strategy);
      await project.expect(0, 'undo', target);
      const verify = `<automated>test -f 01-01-1.txt && test -f fix.js && test -f ${added}-1.txt</automated>`;
      project.commit({
        ...buildRoadmapFile('Nothing', 'Phase 1'),
        ...buildPlanFile(added, { tasks: [{ verify }] }),
        'fix.js': '',
      });
      await project.expect(0, 'run', target, '--merge');
      assert.deepEqual(listWorkFiles(project), ['01-01-1.txt', '01-02-1.txt', `${added}-1.txt`]);
      assert.deepEqual(
        project.listAgentCalls().filter(({ stage }) => stage === 'repair'),
        [],
      );
      assert.match(project.read('.planning/ROADMAP.md'), /\[x\] \*\*Phase 1/);
    });
  }
});

describe('history that the user rewrites', () => {
  /**
   * Each phase but the last waits for a decision, so that the branch can be changed before the next phase merges from
   * it.
   */
  function createMilestoneProject(phaseCount) {
    const numbers = Array.from({ length: phaseCount }, (_, index) => index + 1);
    const plans = numbers.map((number) =>
      buildPlanFile(`0${number}-01`, { tasks: number < phaseCount ? [{}, DECISION] : 1 }),
    );
    return makeProject({
      files: Object.assign(
        buildRoadmapFile(...numbers.map((number) => (number > 1 ? `Phase ${number - 1}` : 'Nothing'))),
        ...plans,
      ),
    });
  }

  it('does not regain a file that an amend removed after a milestone had merged from it', async () => {
    const project = createMilestoneProject(3);
    await project.expect(3, 'run', 'milestone');
    project.commit({ 'mine.js': '', 'password.txt': 'secret' });
    await project.expect(3, 'approve', 'milestone', '--note', 'Redis');
    project.git('rm', '-q', 'password.txt');
    project.git('commit', '-q', '--amend', '--no-edit');
    await project.expect(0, 'approve', 'milestone', '--note', 'Redis');
    await project.expect(0, 'merge', 'milestone');
    assert.equal(project.git('log', '--full-history', 'main', '--', 'password.txt'), '');
    assert.equal(project.git('ls-files', '*.txt', '*.js'), '01-01-1.txt\n02-01-1.txt\n03-01-1.txt\nmine.js');
  });

  it('does not regain a change that was reverted after a milestone had merged from the rebased branch', async () => {
    const project = createMilestoneProject(2);
    project.git('switch', '-qc', 'upstream');
    project.commit({ 'theirs.js': '' });
    project.git('switch', '-q', 'main');
    project.commit({ 'mine.js': '' });
    await project.expect(3, 'run', 'milestone');
    project.git('rebase', '-q', 'upstream');
    await project.expect(0, 'approve', 'milestone', '--note', 'Redis');
    project.git('revert', '--no-edit', 'upstream');
    await project.expect(0, 'merge', 'milestone');
    assert.equal(project.git('ls-files', '*.txt', '*.js'), '01-01-1.txt\n02-01-1.txt\nmine.js');
  });

  it('does not regain a dropped commit, and can be undone after being flattened', async () => {
    const project = makeProject({ files: buildPlanFile('02-01') });
    project.commit({ 'password.txt': 'secret' });
    await project.expect(0, 'run', '02-01');
    project.git('reset', '-q', '--hard', 'HEAD~');
    await project.expect(0, 'merge', '02-01');
    assert.deepEqual(
      [project.git('log', '--full-history', 'main', '--', 'password.txt'), project.read(WORK_FILE)],
      ['', 'done\n'],
    );
    project.git('rebase', '-q', '--force-rebase', 'main~');
    await project.expect(0, 'undo', '02-01');
    assert.equal(project.read(WORK_FILE), null);
  });

  it('overrides the journal: work merged by other means counts as merged, and work removed by a reset does not', async () => {
    const { project, run } = await createFinishedRun();
    project.commit({ 'later.txt': 'mine' });
    const start = project.git('rev-parse', 'HEAD');
    const commandSequences = [
      [
        ['merge', '--squash', run.branch],
        ['commit', '-m', 'Squashed'],
      ],
      [['cherry-pick', `main..${run.branch}`]],
      [['merge', '--no-edit', run.branch]],
    ];
    for (const commands of commandSequences) {
      for (const command of commands) project.git(...command);
      project.commit({ [WORK_FILE]: 'built on' });
      assert.equal((await project.getStatus(run.id)).state, 'merged', commands[0][0]);
      project.git('reset', '-q', '--hard', start);
      assert.equal((await project.getStatus(run.id)).state, 'done', commands[0][0]);
    }
    await project.expect(0, 'undo', run.id);
  });
});

describe("a conflict with the user's commit", () => {
  it('names its sides and files, accepts no approval while markers remain, and reports what an agent resolved', async () => {
    const { project, run } = await createFinishedRun({
      config: { loop: { stuckThreshold: 1 } },
      agent: ({ honest, stage, write, prompt }) => {
        if (stage === 'task') return (honest(), write('a.txt', 'agent\n'));
        if (prompt.includes('Keep both')) write('a.txt', 'both\n');
      },
    });
    project.commit({ 'a.txt': 'mine\n' });
    const { gate } = (await project.expect(3, 'merge', run.id)).run;
    assert.deepEqual(gate.files, ['a.txt']);
    assert.equal(project.read('a.txt', run.worktree), `<<<<<<< main\nmine\n=======\nagent\n>>>>>>> ${run.branch}\n`);
    assert.match((await project.expect(1, 'approve', run.id)).error.message, /markers remain in a\.txt/);
    assert.equal(project.listAgentCalls().length, 2);
    const { reason } = (await project.expect(0, 'reject', run.id, '--note', 'Keep both')).run;
    const [, diff] = /An agent resolved a conflict with your commits on main.*a\.txt.*`git (diff .*)`/.exec(reason);
    assert.match(project.git(...diff.split(' ')), /^\+both/m);
  });
});

describe('a merge whose first attempt does not succeed', () => {
  it("checks the user's later commit before it is retried", async () => {
    const { project, run } = await createFinishedRun();
    project.write({ [WORK_FILE]: 'in the way' });
    assert.match((await project.expect(1, 'merge', run.id)).run.reason, /^Not merged/);
    project.write({ [WORK_FILE]: null });
    project.git('-C', run.worktree, 'mv', WORK_FILE, 'renamed.txt');
    project.git('-C', run.worktree, 'commit', '-qm', 'Break its check');
    const retriedRun = (await project.expect(3, 'merge', run.id)).run;
    assert.deepEqual(
      [retriedRun.code, retriedRun.tasks[0].state, project.read('renamed.txt')],
      ['unverified', 'unverified', null],
    );
  });

  it('keeps an untracked file out of the repair, as its notice states', async () => {
    const { project, run } = await createFinishedRun({
      agent: ({ honest, stage, write }) => (honest(), write('a.txt', stage === 'task' ? 'agent\n' : 'both\n')),
    });
    project.write({ 'scratch.txt': 'mine' }, run.worktree);
    project.commit({ 'a.txt': 'mine\n' });
    assert.match((await project.expect(0, 'merge', run.id)).run.notices.join(), /left out of the merge: scratch\.txt/);
    assert.deepEqual(
      [project.read('a.txt'), project.read('scratch.txt'), project.read('scratch.txt', run.worktree)],
      ['both\n', null, 'mine'],
    );
  });
});
