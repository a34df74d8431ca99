import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { loadBranchPlanning } from '../../../src/planning/origin-planning';
import { capturePlanning } from '../../../src/planning/snapshot';
import { buildPlanFile, buildRoadmapFile, getPlanFixturePath, makeProject } from '../../support/project';

const CONVENTIONS = '.ralph/CONVENTIONS.md';
const getOrigin = (project, subdirectory = '') => ({ checkout: project.dir, subfolder: subdirectory, branch: 'main' });
const listTreeFiles = (project, tree) =>
  project.git('ls-tree', '-r', '-z', '--name-only', tree).split('\0').filter(Boolean);
const listPlanIds = async (project) => (await loadBranchPlanning(getOrigin(project))).readPlans().map(({ id }) => id);

describe('a planning snapshot', () => {
  it('has uncommitted and ignored planning files under a private ref, and no code or .env', async () => {
    const project = makeProject({ files: { '.gitignore': '.planning/\n.env\n', 'index.js': '' } });
    project.write({
      ...buildPlanFile('02-01'),
      [CONVENTIONS]: 'Use tabs.',
      '.ralph/templates/commit.txt': '{{SUBJECT}}',
      '.env': 'TOKEN=dummy',
      '.planning/.env': 'TOKEN=dummy',
      '.ralph/templates/.env.local': 'TOKEN=dummy',
    });
    const checkoutState = project.getCheckoutState();
    const { tree } = await capturePlanning(getOrigin(project));
    assert.deepEqual(listTreeFiles(project, tree), [
      getPlanFixturePath('02-01'),
      CONVENTIONS,
      '.ralph/templates/commit.txt',
      'ralph-worktrees.yaml',
    ]);
    assert.equal(project.git('for-each-ref', '--format=%(tree)', 'refs/ralph-planning'), tree);
    assert.deepEqual(project.getCheckoutState(), checkoutState);
  });

  it('is unaffected by later edits, and is reused until a planning file changes', async () => {
    const project = makeProject({ files: { [CONVENTIONS]: 'Use tabs.' } });
    const first = await capturePlanning(getOrigin(project));
    project.commit({ 'index.js': '' });
    assert.equal(await capturePlanning(getOrigin(project)), first);
    project.write({ [CONVENTIONS]: 'Use spaces.' });
    const second = await capturePlanning(getOrigin(project));
    assert.deepEqual(
      [first, second].map(({ directory }) => project.read(CONVENTIONS, directory)),
      ['Use tabs.', 'Use spaces.'],
    );
  });

  it('is an empty tree for a project without planning files', async () => {
    const project = makeProject();
    assert.deepEqual(listTreeFiles(project, (await capturePlanning(getOrigin(project, 'app'))).tree), []);
  });

  it('has the plans and roadmap of its branch while another is checked out', async () => {
    const project = makeProject({ files: { ...buildRoadmapFile('Nothing'), ...buildPlanFile('01-01') } });
    project.git('switch', '-qc', 'other');
    project.commit({
      ...buildRoadmapFile('Nothing', 'Nothing'),
      [getPlanFixturePath('01-01')]: null,
      ...buildPlanFile('02-01'),
    });
    assert.deepEqual(await listPlanIds(project), ['01-01']);
    assert.equal((await loadBranchPlanning(getOrigin(project))).readRoadmap('.planning').phases.length, 1);
  });

  it("has its branch's plans if .planning links to a committed directory", async () => {
    const project = makeProject({ files: { 'docs/phases/01-api/01-01-PLAN.md': '' } });
    fs.symlinkSync('docs', path.join(project.dir, '.planning'));
    project.git('switch', '-qc', 'other');
    project.commit({ 'docs/phases/01-api/01-02-PLAN.md': '' });
    assert.deepEqual(await listPlanIds(project), ['01-01']);
  });

  it('keeps an unreadable plan with its cause, and lists no plan twice through a link', async () => {
    const project = makeProject({ files: buildPlanFile('02-01') });
    fs.symlinkSync('missing.md', path.join(project.dir, getPlanFixturePath('02-02')));
    fs.symlinkSync('02-api', path.join(project.dir, '.planning/phases/current'));
    const plans = (await loadBranchPlanning(getOrigin(project))).readPlans();
    assert.deepEqual(
      plans.map(({ id }) => id),
      ['02-01', '02-02'],
    );
    assert.match(plans[1].problems[0].message, /broken link/);
  });
});
