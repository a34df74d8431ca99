import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { findProjectRoot, PlanIndex, readPlans } from '../../../src/plans/project';
import { MAX_PLAN_BYTES } from '../../../src/plans/model/limits';
import { resolveTarget } from '../../../src/plans/target';
import { createTempDir, writeFiles } from '../../support/temp';
import { buildPlanText, createPlanningProject } from './fixtures';

const listIds = (plans) => plans.map(({ id }) => id);

describe('a project', () => {
  it('is the nearest directory with .planning, within the repository', () => {
    const root = createTempDir({
      '.planning/a': '',
      'src/deep/a': '',
      'src/.planning': '',
      'other/.git': '',
      'other/src/a': '',
    });
    assert.equal(findProjectRoot(path.join(root, 'src/deep')), root);
    assert.equal(findProjectRoot(path.join(root, 'other/src')), null);
    assert.deepEqual(readPlans(path.join(root, 'nowhere')), []);
  });

  it('lists each unreadable plan with its error, and loads the rest', function () {
    if (process.platform === 'win32') this.skip();
    const root = createPlanningProject({
      'phases/01-x/01-01-PLAN.md': buildPlanText(),
      'phases/01-x/01-02-PLAN.md': Buffer.from([137, 80, 78, 71, 0, 0, 0]),
      'phases/01-x/01-03-PLAN.md': 'a'.repeat(MAX_PLAN_BYTES + 1),
    });
    const resolveInPhase = (name) => path.join(root, '.planning/phases/01-x', name);
    execFileSync('mkfifo', [resolveInPhase('01-04-PLAN.md'), resolveInPhase('01-01-SUMMARY.md')]);
    fs.symlinkSync('01-05-PLAN.md', resolveInPhase('01-05-PLAN.md'));
    fs.symlinkSync('gone', resolveInPhase('01-06-PLAN.md'));
    fs.symlinkSync('.', resolveInPhase('../../again'));
    fs.symlinkSync('01-x', resolveInPhase('../current'));
    const [good, ...bad] = readPlans(root);
    assert.deepEqual([good.problems.length, good.summaryWarning, bad.length], [1, 'cannot be read', 5]);
    for (const [index, cause] of [
      /binary/,
      /over the limit/,
      /not a regular file/,
      /forms a loop/,
      /broken link/,
    ].entries()) {
      assert.match(bad[index].problems[0].message, cause);
      assert.equal(bad[index].problems[0].severity, 'error');
    }
  });

  it('reads only the `near` directory and its dependencies', () => {
    const root = createPlanningProject({
      'phases/01-x/01-01-PLAN.md': buildPlanText(),
      'phases/01-x/01-02-PLAN.md': buildPlanText(),
      'phases/02-y/02-01-PLAN.md': buildPlanText('depends_on: [01-02]'),
    });
    assert.deepEqual(listIds(readPlans(root, { near: '.planning/phases/02-y' })), ['01-02', '02-01']);
  });

  it('is tracked by an index that rereads only changed files', async () => {
    const root = createPlanningProject({
      'phases/01-x/01-01-PLAN.md': buildPlanText(),
      'phases/01-x/01-02-PLAN.md': buildPlanText(),
    });
    const index = new PlanIndex(root);
    assert.deepEqual(await Promise.all([index.refresh(), index.refresh()]), [true, false]);
    const { tasks } = index.plans[0];
    for (const change of [
      { '01-02-PLAN.md': buildPlanText('wave: 22') },
      { '01-01-SUMMARY.md': '' },
      { '01-02-PLAN.md': null },
    ]) {
      writeFiles(path.join(root, '.planning/phases/01-x'), change);
      assert.equal(await index.refresh(), true);
      assert.deepEqual(index.plans, readPlans(root));
      assert.equal(index.plans[0].tasks, tasks);
    }
  });

  it('is parsed again after a restart only where the plan or the program has changed', async () => {
    const root = createPlanningProject({
      'phases/01-x/01-01-PLAN.md': buildPlanText('type: first'),
      'phases/01-x/01-02-PLAN.md': buildPlanText(),
    });
    const directory = createTempDir({ program: '1' });
    const readAfterRestart = async () => {
      const index = new PlanIndex(root, { directory, program: path.join(directory, 'program') });
      await index.refresh();
      index.save();
      return index.plans;
    };
    await readAfterRestart();
    assert.deepEqual(await readAfterRestart(), readPlans(root));
    const storePath = path.join(
      directory,
      fs.readdirSync(directory).find((name) => name !== 'program'),
    );
    fs.writeFileSync(storePath, fs.readFileSync(storePath, 'utf8').replace('"first"', '"stored"'));
    writeFiles(root, { '.planning/phases/01-x/01-02-PLAN.md': buildPlanText('type: edited') });
    assert.deepEqual(
      (await readAfterRestart()).map(({ type }) => type),
      ['stored', 'edited'],
    );
    writeFiles(directory, { program: '22' });
    assert.deepEqual(await readAfterRestart(), readPlans(root));
    fs.truncateSync(storePath, 50);
    assert.deepEqual(await readAfterRestart(), readPlans(root));
  });
});

describe('a target', () => {
  const FILES = ['phases/02-api/02-01-PLAN.md', 'phases/02-api/PLAN.md', 'phases/04.1-fix/04.1-01-PLAN.md'];
  FILES.push('milestones/v1-phases/02-old/02-01-PLAN.md', 'milestones/v1-phases/01-old/01-01-PLAN.md');
  FILES.push(
    'phases/09-a/09-01-PLAN.md',
    'phases/09-b/09-01-PLAN.md',
    'quick/2-x/2-PLAN.md',
    'quick/260301-abc-x/PLAN.md',
  );
  const resolveTargetPath = (target) => {
    const projectRoot = createPlanningProject(Object.fromEntries(FILES.map((file) => [file, buildPlanText()])));
    const cwd = path.join(projectRoot, '.planning/phases');
    const resolved = resolveTarget(readPlans(projectRoot), target.replace('ROOT', projectRoot), { projectRoot, cwd });
    return (resolved.plan?.path ?? resolved.phase.folder).replace('.planning/', '');
  };

  for (const [expected, ...targets] of [
    [
      FILES[0],
      '02-01',
      '2-1',
      '02-api/02-01-PLAN.md',
      '.planning\\phases\\02-api\\02-01-PLAN.md',
      `ROOT/.planning/${FILES[0]}`,
    ],
    ['phases/02-api', '2', '02', '02-api/', 'phase-2'],
    ['phases/04.1-fix', '4.1'],
    [FILES[4], '01-01'],
    [FILES[8], '260301-abc', '.planning/quick/260301-abc-x'],
  ]) {
    for (const target of targets) it(`finds ${target}`, () => assert.equal(resolveTargetPath(target), expected));
  }

  it('is rejected if it matches several, or none', () => {
    assert.throws(() => resolveTargetPath('9'), { code: 'ambiguous-target', message: /09-a, .*09-b/ });
    assert.throws(() => resolveTargetPath('09-01'), { code: 'ambiguous-target' });
    for (const target of ['4.10', '', 'nope'])
      assert.throws(() => resolveTargetPath(target), { code: 'unknown-target' });
  });
});
