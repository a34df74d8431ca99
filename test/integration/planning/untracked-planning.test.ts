// Planning files that git does not track reach the checkout only on merge, and only where the user keeps them.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { buildPlanFile, buildRoadmapFile, makeProject } from '../../support/project';

const PHASE = '.planning/phases/01-api';
const SUMMARY = '01-01-SUMMARY.md';
const PLANNING_FILES = { ...buildRoadmapFile('Nothing'), ...buildPlanFile('01-01') };

describe('an ignored phase directory', () => {
  async function finishPhase() {
    const project = makeProject({ files: { '.gitignore': '.planning/\n', ...PLANNING_FILES } });
    return { project, id: (await project.expect(0, 'run', '1')).run.id };
  }

  it('stays archived after a merge, and gets its summary there', async () => {
    const { project, id } = await finishPhase();
    const archive = '.planning/milestones/v1.0-phases/01-api';
    fs.mkdirSync(path.dirname(path.join(project.dir, archive)), { recursive: true });
    fs.renameSync(path.join(project.dir, PHASE), path.join(project.dir, archive));
    await project.expect(0, 'merge', id);
    assert.ok(!fs.existsSync(path.join(project.dir, PHASE)));
    assert.ok(project.read(`${archive}/${SUMMARY}`));
    await project.expect(0, 'undo', id);
    assert.equal(project.read(`${archive}/${SUMMARY}`), null);
  });

  it('stays deleted after a merge, which says where its summary is saved', async () => {
    const { project, id } = await finishPhase();
    fs.rmSync(path.join(project.dir, PHASE), { recursive: true });
    const { run } = await project.expect(0, 'merge', id);
    assert.ok(!fs.existsSync(path.join(project.dir, PHASE)));
    assert.ok(fs.existsSync(/SUMMARY\.md is saved as (.*)\. Copy/.exec(run.notices.join('\n'))[1]));
  });
});

describe('a .planning that is a committed symbolic link', () => {
  for (const [description, target, agent] of [
    ['a plan', '01-01', ({ honest }) => honest()],
    [
      'a phase whose agents commit everything',
      '1',
      ({ honest, sh }) => (honest(), void sh('git add -A && git commit -qm Work')),
    ],
  ]) {
    it(`gets the summary of ${description} only on merge`, async () => {
      const project = makeProject({ agent });
      project.write(PLANNING_FILES, project.root);
      fs.symlinkSync(path.join(project.root, '.planning'), path.join(project.dir, '.planning'));
      project.git('add', '.planning');
      project.git('commit', '-qm', 'Link the plans');
      await project.expect(0, 'run', target);
      assert.equal(project.read(`${PHASE}/${SUMMARY}`), null);
      await project.expect(0, 'merge', target);
      assert.ok(project.read(`${PHASE}/${SUMMARY}`));
      assert.match(project.git('ls-tree', 'main', '.planning'), /^120000/);
      assert.equal(project.git('status', '--porcelain'), '');
    });
  }
});

describe('a committed symbolic link below .planning', () => {
  for (const [link, isRelative] of [
    ['.planning/phases', false],
    [PHASE, true],
    ['.planning/ROADMAP.md', false],
  ]) {
    it(`at ${link} is written through only on merge, and stays a link`, async () => {
      const project = makeProject({ files: PLANNING_FILES });
      const [linkPath, target] = [
        path.join(project.dir, link),
        path.join(isRelative ? project.dir : project.root, 'shared'),
      ];
      fs.renameSync(linkPath, target);
      fs.symlinkSync(isRelative ? path.relative(path.dirname(linkPath), target) : target, linkPath);
      project.git('add', '-A');
      project.git('commit', '-qm', 'Link the plans');
      await project.expect(0, 'run', '1');
      assert.equal(project.read(`${PHASE}/${SUMMARY}`), null);
      await project.expect(0, 'merge', '1');
      assert.ok(project.read(`${PHASE}/${SUMMARY}`));
      assert.match(project.read('.planning/ROADMAP.md'), /\[x\] \*\*Phase 1/);
      assert.match(project.git('ls-tree', 'main', link), /^120000/);
      assert.ok(fs.lstatSync(linkPath).isSymbolicLink());
    });
  }
});

describe('a phase with ignored planning files that is merged into a feature branch', () => {
  async function mergeIntoFeatureBranch(files = {}) {
    const project = makeProject({ files: { '.gitignore': '.planning/\n', ...PLANNING_FILES, ...files } });
    project.git('switch', '-qc', 'feature');
    await project.expect(0, 'run', '1', '--merge');
    project.git('switch', '-q', 'main');
    return project;
  }
  const isDone = async (project) => (await project.runCli('plans')).plans[0].done;

  it('is open on main, runs there, and has no summary once both merges are undone', async () => {
    const project = await mergeIntoFeatureBranch();
    assert.equal(await isDone(project), false);
    await project.expect(0, 'run', 'milestone', '--merge');
    assert.deepEqual([project.read('01-01-1.txt'), await isDone(project)], ['done\n', true]);
    assert.equal(project.read(`${PHASE}/${SUMMARY}.ralph`), null);
    project.git('switch', '-q', 'feature');
    assert.equal(await isDone(project), true);
    const roots = (await project.runCli('status')).runs.filter(({ parent }) => !parent);
    for (const { id } of roots.reverse()) await project.expect(0, 'undo', id);
    assert.equal(project.read(`${PHASE}/${SUMMARY}`), null);
  });

  it('has only the plans done on main whose work is there', async () => {
    const project = await mergeIntoFeatureBranch(buildPlanFile('01-02'));
    project.git('checkout', 'feature', '--', '01-01-1.txt');
    project.git('commit', '-qm', 'Take one plan');
    assert.deepEqual(
      (await project.runCli('plans')).plans.map(({ done }) => done),
      [true, false],
    );
  });

  it('is done on main once the feature branch is squashed into it', async () => {
    const project = await mergeIntoFeatureBranch();
    project.git('merge', '-q', '--squash', 'feature');
    project.git('commit', '-qm', 'Add the feature');
    project.commit({ '01-01-1.txt': 'rewritten\n' });
    assert.equal(await isDone(project), true);
    assert.match((await project.expect(0, 'run', '1')).stderr, /finished already/);
  });
});
