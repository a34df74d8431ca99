// Plans that record progress in their own checkboxes, from the run to its undo.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { makeActionsProject } from '../../support/actions';
import { encodeText } from '../../support/encodings';
import { makeProject } from '../../support/project';
import { makePullRequestProject } from '../../support/pull-request';

const DIRECTORY = '.kiro/specs/search';
const PLAN = `${DIRECTORY}/tasks.md`;
const TEXT = '# 検索\n\n- [x] 1. Sketch\n- [ ] 2. Index\n  - [ ] 2.1 Tokenize\n';
const MERGED_TEXT = TEXT.replaceAll('[ ]', '[x]');
const CONFIG = { loop: { validation: ['test -f README.md'] } };
const encodePlan = (text) => encodeText({ text, encoding: 'utf16le', lineEnd: '\r\n' });

describe('a plan with its own checkboxes', () => {
  for (const storage of ['committed', 'modified', 'untracked', 'ignored']) {
    it(`has only its boxes changed by a merge and its undo, if it is ${storage}`, async () => {
      const planFiles = { [PLAN]: encodePlan(TEXT), [`${DIRECTORY}/design.md`]: 'Use a trie.\n' };
      const trackedFiles = {
        committed: planFiles,
        modified: { [PLAN]: '- [ ] 1. Draft\n' },
        ignored: { '.gitignore': '.kiro/\n' },
      };
      const project = makeProject({
        files: { 'README.md': '', ...trackedFiles[storage] },
        config: CONFIG,
        agent: ({ write, read, prompt }) => {
          write('index.txt', read('.kiro/specs/search/design.md'));
          write('.kiro/specs/search/tasks.md', '- [x] 2. Rewritten by the agent\n');
          write(/decision to `(.*?)`/.exec(prompt)[1], '- Tries are fast\n');
        },
      });
      project.write(planFiles);
      const readPlanBytes = () => fs.readFileSync(path.join(project.dir, PLAN));
      const status = project.git('status', '--porcelain', '-uall');

      const { run } = await project.expect(0, 'run', PLAN, '--merge', '--allow-unverified');
      assert.deepEqual(readPlanBytes(), encodePlan(MERGED_TEXT));
      assert.deepEqual([project.read('index.txt'), project.listAgentCalls().length], ['Use a trie.\n', 1]);
      assert.deepEqual(project.git('diff', '--name-only', 'HEAD^', 'HEAD').split('\n'), [
        ...(storage === 'committed' ? [PLAN] : []),
        'index.txt',
      ]);
      assert.equal(project.git('status', '--porcelain', '-uall'), status);
      for (const directory of [project.dir, run.worktree]) assert.ok(!fs.existsSync(path.join(directory, '.planning')));

      await project.expect(0, 'undo', run.id);
      assert.deepEqual([readPlanBytes(), project.read('index.txt')], [encodePlan(TEXT), null]);
    });
  }

  it('keeps a later edit beside its boxes through an undo and a second merge', async () => {
    const project = makeProject({ files: { 'README.md': '', [PLAN]: TEXT }, config: CONFIG, subdirectory: 'web' });
    const { run } = await project.expect(0, 'run', 'search', '--merge', '--allow-unverified');
    project.commit({ [PLAN]: `${MERGED_TEXT}## Notes\n` });
    await project.expect(0, 'undo', run.id);
    assert.equal(project.read(PLAN), `${TEXT}## Notes\n`);
    await project.expect(0, 'merge', run.id, '--allow-unverified');
    assert.equal(project.read(PLAN), `${MERGED_TEXT}## Notes\n`);
  });

  for (const storage of ['committed', 'moved without a commit', 'ignored']) {
    it(`has its boxes cleared by an undo in OpenSpec's archive, if it is ${storage}`, async () => {
      const [change, archive] = ['openspec/changes/query', 'openspec/changes/archive/2026-03-01-query'];
      const text = '## 1. Query\n- [ ] 1.1 Parse the query\n- [x] 1.2 Choose the syntax of a query\n';
      const planFiles = { [`${change}/tasks.md`]: text };
      const trackedFiles = storage === 'ignored' ? { '.gitignore': 'openspec/\n' } : planFiles;
      const project = makeProject({ files: { 'README.md': '', ...trackedFiles }, config: CONFIG });
      project.write(planFiles);
      const { run } = await project.expect(0, 'run', 'query', '--merge', '--allow-unverified');
      fs.mkdirSync(path.dirname(path.join(project.dir, archive)));
      fs.renameSync(path.join(project.dir, change), path.join(project.dir, archive));
      if (storage === 'committed') {
        project.git('add', 'openspec');
        project.git('commit', '-m', 'Archive');
      }
      const status = project.git('status', '--porcelain');

      await project.expect(0, 'undo', run.id);
      assert.deepEqual([project.read(`${archive}/tasks.md`), project.read(`${change}/tasks.md`)], [text, null]);
      assert.equal(project.git('status', '--porcelain'), status);
      if (storage !== 'committed') return;
      await project.expect(0, 'merge', run.id, '--allow-unverified');
      assert.deepEqual(
        [project.read(`${archive}/tasks.md`), project.read(`${change}/tasks.md`)],
        [text.replace('[ ]', '[x]'), null],
      );
    });
  }

  for (const storage of ['committed', 'ignored']) {
    it(`is told apart from OpenSpec changes that had or reuse its name, if they are ${storage}`, async () => {
      const [earlier, archived, current] = ['archive/2026-01-01-query', 'archive/2026-03-01-query', 'query'].map(
        (directory) => `openspec/changes/${directory}/tasks.md`,
      );
      const [open, done] = [' ', 'x'].map((mark) => `## 1. Query\n- [${mark}] 1.1 Parse the query\n`);
      const project = makeProject({
        files: { '.gitignore': storage === 'ignored' ? 'openspec/\n' : '' },
        config: CONFIG,
      });
      const save = storage === 'ignored' ? project.write : project.commit;
      const readPlans = () => [earlier, archived, current].map((file) => project.read(file));
      save({ [earlier]: done, [current]: open });
      const { run } = await project.expect(0, 'run', 'query', '--merge', '--allow-unverified');
      const reused = `${done}\n## 2. Ranking\n- [ ] 2.1 Rank the results\n`;
      save({ [archived]: done, [current]: reused });

      await project.expect(0, 'undo', run.id);
      assert.deepEqual(readPlans(), [done, open, reused]);
      if (storage === 'ignored') return;
      assert.match((await project.expect(1, 'run', 'query')).error.message, /is of an earlier plan named query/);
      await project.expect(0, 'merge', run.id, '--allow-unverified');
      assert.deepEqual([readPlans(), project.listAgentCalls().length], [[done, done, reused], 1]);
    });
  }

  it('is done while its run is merged if it has none, and counts an edit of an untracked document as work', async () => {
    const design = `${DIRECTORY}/design.md`;
    const project = makeProject({
      files: { 'README.md': '' },
      config: CONFIG,
      agent: ({ write }) => write('.kiro/specs/search/design.md', 'Use a trie.\n'),
    });
    project.write({ [PLAN]: '## Task 1: Choose the index\n', [design]: 'Undecided.\n' });
    const isDone = async () => (await project.runCli('plans')).plans[0].done;
    const { run } = await project.expect(0, 'run', PLAN, '--merge', '--allow-unverified');
    assert.deepEqual([project.read(design), await isDone()], ['Use a trie.\n', true]);
    project.write({ [PLAN]: '## Task 1: Choose the index\n## Task 2: Build it\n' });
    assert.equal(await isDone(), false);
    project.write({ [PLAN]: '## Task 1: Choose the index\n' });
    await project.expect(0, 'undo', run.id);
    assert.deepEqual([project.read(design), await isDone()], ['Undecided.\n', false]);
  });

  it('runs an old Superpowers plan only once the user confirms that it is unfinished', async () => {
    const plan = 'docs/superpowers/plans/2020-02-02-search.md';
    const project = makeProject({
      files: { 'README.md': '', [plan]: '### Task 1: Index\n\n- [ ] Step 1\n' },
      config: CONFIG,
    });
    assert.equal((await project.expect(2, 'run', plan)).error.code, 'may-be-finished');
    assert.deepEqual(project.listAgentCalls(), []);
    await project.expect(0, 'run', plan, '--unfinished');
  });
});

describe('a plan that is not GSD, away from the checkout', function () {
  it("has its boxes checked on a pull request's branch", async function () {
    const { project, github, runRemoteGit } = await makePullRequestProject(this, { files: { [PLAN]: TEXT } });
    const { run } = await project.expect(0, 'run', PLAN, '--pr');
    assert.deepEqual([github.pulls[0].title, project.read(PLAN)], ['search: 検索', TEXT]);
    assert.equal(runRemoteGit('show', `${run.branch}:${PLAN}`), MERGED_TEXT.trim());
  });

  it('runs on GitHub Actions while it is uncommitted, and so does a description', async function () {
    const { project, runAllRounds } = await makeActionsProject(this, { files: { 'README.md': '' }, config: CONFIG });
    project.write({ [PLAN]: TEXT });
    for (const target of [[PLAN], ['--task', 'Rank']]) {
      const { run } = await project.expect(0, 'run', ...target, '--on', 'actions', '--publish');
      await runAllRounds();
      await project.expect(0, 'merge', run.id);
    }
    assert.deepEqual(
      [PLAN, 'search-2.txt', 'rank-1.txt'].map((file) => project.read(file)),
      [MERGED_TEXT, 'done\n', 'done\n'],
    );
  });
});
