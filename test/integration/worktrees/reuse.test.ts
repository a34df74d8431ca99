import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { layout } from '../../../src/runs/journal/layout';
import { listDirectory } from '../../../src/util/files';
import { markAsOpen } from '../../../src/worktrees/in-use';
import { buildPlanFile, CHECKPOINT, makeProject } from '../../support/project';
import { registerCleanUp } from '../../support/temp';

const INSTALL = 'echo >> ../set-ups && mkdir -p node_modules/dep && cp yarn.lock node_modules/dep/index.js';
const PACKAGES = { 'yarn.lock': 'one', '.gitignore': 'node_modules/\ndist/\n*.log\n' };

const buildPlanChain = (phase, count) =>
  Object.assign(
    {},
    ...Array.from({ length: count }, (_, index) =>
      buildPlanFile(`${phase}-0${index + 1}`, { dependsOn: index ? `0${index}` : '' }),
    ),
  );
const countWorktrees = (project) => project.git('worktree', 'list').split('\n').length - 1;
const countSetUps = (project) => project.read('set-ups', project.root).length;
const getAgentDirectory = (project, id) => project.listAgentCalls().find((call) => call.plan === id).cwd;

describe('the worktree of an integrated plan', () => {
  it('is reused by a chain of eight plans across phases, keeping its packages and nothing else', async () => {
    const project = makeProject({
      files: {
        ...PACKAGES,
        ...buildPlanChain('01', 4),
        ...buildPlanChain('02', 3),
        ...buildPlanFile('03-01', { tasks: [{}, CHECKPOINT] }),
        '.planning/ROADMAP.md': '### Phase 1: Api\n### Phase 2: Api\n### Phase 3: Api\n',
      },
      config: { worktree: { setup: [INSTALL] }, loop: { validation: ['echo >> report.txt'] } },
      agent: ({ stage, plan: id, honest, write, read, raise, sh }) => {
        if (stage === 'repair') return write('fix.txt', read('node_modules/dep/index.js'));
        if (stage === 'task') {
          const listing = sh('git ls-files --others; cat report.txt .ralph/fix_plan.md; git reflog --format=%gs');
          raise(`found-${id}`, listing.replaceAll(id, 'own'));
          for (const file of ['dist/built.js', 'node_modules/.cache/result', 'node_modules/more/index.js', 'notes.log'])
            write(file, id);
        }
        honest();
      },
    });
    const { run, runs } = await project.expect(3, 'run', 'milestone');
    const listings = runs.flatMap(({ plan: id }) => (id ? project.read(`found-${id}`, project.control) : []));
    assert.equal(listings.length, 8);
    for (const text of listings) {
      assert.match(text, /^node_modules\/dep\/index\.js$/m);
      assert.doesNotMatch(text, /dist|\.cache|more|notes|\d\d-\d\d|plan-0\d to|\n\n\n|\[x\]/);
    }
    // The milestone's own, one for its phases, one for their plans and one for all checks.
    assert.deepEqual([new Set(project.listAgentCalls().map(({ cwd }) => cwd)).size, countSetUps(project)], [2, 4]);
    assert.deepEqual([countWorktrees(project), new Set(runs.map(({ worktree }) => worktree)).size], [1, runs.length]);
    const saved = project.listSavedRefs().find((ref) => ref.includes(runs[2].id));
    assert.equal(project.git('show', `${saved}:notes.log`), '01-01');

    assert.match((await project.expect(1, 'rewind', '01-01', '0')).error.message, /in the phase branch already/);
    await project.runCli('reject', 'milestone', '--item', run.review[0].id, '--note', 'Fix it');
    await project.expect(0, 'merge', 'milestone', '--allow-unreviewed');
    await project.expect(0, 'undo', 'milestone');
    await project.expect(0, 'merge', 'milestone', '--allow-unreviewed');
    assert.deepEqual([project.read('fix.txt'), project.git('ls-files', '*-1.txt').split('\n').length], ['one', 8]);
    await project.expect(0, 'clean');
    assert.deepEqual([countWorktrees(project), project.git('branch')], [0, '* main']);
  });

  it('is set up again once a manifest or an installed file has changed', async () => {
    const project = makeProject({
      files: { ...PACKAGES, ...buildPlanChain('02', 4), 'requirements.txt': 'old' },
      config: { worktree: { setup: [`${INSTALL} && touch node_modules/$(cat req*.txt)`] } },
      agent: ({ plan: id, honest, write, raise, sh }) => {
        raise(`found-${id}`, sh('ls node_modules; cat node_modules/dep/index.js'));
        if (id === '02-01') write('node_modules/dep/index.js', 'patched');
        if (id === '02-02') write('requirements.txt', 'new');
        honest();
      },
    });
    await project.expect(0, 'run', '2');
    assert.deepEqual(
      ['02-02', '02-03', '02-04'].map((id) => project.read(`found-${id}`, project.control)),
      ['dep\nold\none', 'dep\nnew\none', 'dep\nnew\none'],
    );
  });

  it('regains a file that set-up created once, even though a later set-up found it present', async () => {
    const project = makeProject({
      files: { ...PACKAGES, ...buildPlanChain('02', 2) },
      config: { worktree: { setup: [`${INSTALL} && cp -n yarn.lock made.log || true`] } },
      agent: ({ plan: id, honest, write, raise, sh }) => {
        if (id === '02-01') write('yarn.lock', 'two');
        if (id === '02-02') raise('found', sh('cat made.log || true'));
        honest();
      },
    });
    await project.expect(0, 'run', '2');
    assert.deepEqual(
      [project.read('found', project.control), getAgentDirectory(project, '02-02')],
      ['two', getAgentDirectory(project, '02-01')],
    );
  });

  it('is not reused if its plan has filled an ignored directory', async () => {
    const buildDistPlan = (id, files) =>
      buildPlanFile(id, { tasks: [{ files, verify: '<automated>ls dist/*.json</automated>' }] });
    const project = makeProject({
      files: { ...PACKAGES, ...buildDistPlan('02-01', 'dist/'), ...buildDistPlan('02-02', 'dist/*.json') },
      agent: ({ stage, honest, write }) => (stage === 'task' && write('dist/made.json', '{}'), honest()),
    });
    await project.expect(0, 'run', '2');
    for (const id of ['02-01', '02-02'])
      assert.equal(project.read('dist/made.json', getAgentDirectory(project, id)), '{}');
  });

  it('is kept while the user has it open or has work there, and is recreated when its plan gains a task', async function () {
    if (process.platform === 'win32') this.skip();
    const waiting = buildPlanFile('02-05', { dependsOn: '01, 02, 03, 04', tasks: [CHECKPOINT] });
    const project = makeProject({
      files: { '.gitignore': '.planning/\n', ...waiting, ...buildPlanFile('02-06', { dependsOn: '05' }) },
      config: { loop: { maxParallel: 4 } },
    });
    for (const id of ['02-01', '02-02', '02-03', '02-04']) project.write(buildPlanFile(id));
    const directories = [];
    for (const id of ['02-01', '02-02', '02-03'])
      directories.push((await project.expect(0, 'generate', id)).run.worktree);
    registerCleanUp(markAsOpen(directories[1]));
    const shell = spawn('cat', { cwd: directories[2] });
    registerCleanUp(() => void shell.kill());
    const closeWindow = markAsOpen(directories[0]);
    await project.expect(3, 'run', '2');
    closeWindow();
    project.write({ 'mine.txt': 'mine' }, directories[0]);
    await project.expect(0, 'approve', '02-05');
    await project.waitUntilState('2', 'done');
    assert.equal(getAgentDirectory(project, '02-06'), getAgentDirectory(project, '02-04'));
    assert.deepEqual([countWorktrees(project), project.read('mine.txt', directories[0])], [4, 'mine']);

    project.write(buildPlanFile('02-04', { tasks: 2 }));
    await project.expect(0, 'run', '2', '--merge');
    assert.equal(project.read('02-04-2.txt'), 'done\n');
    assert.match(project.read('.planning/phases/02-api/02-04-SUMMARY.md'), /02-04-2\.txt/);
    assert.ok(project.read('.planning/phases/02-api/02-06-SUMMARY.md'));
  });

  it("is recreated, with its phase's, in a milestone whose plan has gained a task", async () => {
    const project = makeProject({
      files: {
        ...buildPlanFile('01-01'),
        ...buildPlanFile('02-01'),
        '.planning/ROADMAP.md': '### Phase 1: Api\n### Phase 2: Api\n',
      },
    });
    await project.expect(0, 'run', 'milestone');
    project.commit(buildPlanFile('01-01', { tasks: 2 }));
    await project.expect(0, 'run', 'milestone', '--merge');
    assert.deepEqual([project.read('01-01-2.txt'), countWorktrees(project)], ['done\n', 1]);
  });

  it('is never reused with worktree.reuse off', async () => {
    const project = makeProject({ files: buildPlanChain('02', 2), config: { worktree: { reuse: false } } });
    await project.expect(0, 'run', '2');
    assert.equal(countWorktrees(project), 3);
  });
});

describe('clean', () => {
  it('returns once the trash is empty, including what a crash left there, and follows no symlink', async () => {
    const project = makeProject({
      files: { ...PACKAGES, ...buildPlanFile('02-01') },
      config: { worktree: { setup: [INSTALL] } },
    });
    const { run } = await project.expect(0, 'run', '02-01', '--merge');
    const trash = layout.getTrashDirectory(project.state);
    project.write({ 'left/by/a/crash': '' }, trash);
    fs.symlinkSync(project.repositoryRoot, path.join(run.worktree, 'node_modules/home'), 'junction');
    await project.expect(0, 'clean');
    assert.deepEqual([fs.existsSync(run.worktree), countWorktrees(project)], [false, 0]);
    assert.deepEqual([listDirectory(trash), project.findRunner()], [[], null]);
    assert.equal(project.read('yarn.lock'), 'one');
  });
});
