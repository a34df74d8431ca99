import assert from 'node:assert/strict';
import path from 'node:path';
import {
  computeRemainingChainWeights,
  findCriticalPath,
  listOpenDependencies,
  listSharedFiles,
} from '../../../src/plans/model/phases';
import { buildPlanText, buildTaskXml, listSeriousProblems, readPlansFromFiles } from './fixtures';

const toFileNames = (paths) => paths.map((file) => path.posix.basename(file));

/** Plans 02-01, 02-02 and so on, from their frontmatter. */
const readPhasePlans = (keys, others = {}) =>
  readPlansFromFiles({
    ...Object.fromEntries(keys.map((text, index) => [`phases/02-x/02-0${index + 1}-PLAN.md`, buildPlanText(text)])),
    ...others,
  });

describe('dependencies', () => {
  const OTHER_PLANS = {
    'milestones/v1-phases/01-old/01-01-PLAN.md': buildPlanText(),
    'milestones/v1-phases/00-zero/00-01-PLAN.md': buildPlanText(),
    'phases/01-base/01-01-PLAN.md': buildPlanText(),
    'phases/01-base/01-01-SUMMARY.md': '',
    'phases/02-x/02-01-PLAN.md': buildPlanText(),
    'phases/02-x/02-02a-PLAN.md': buildPlanText(),
    'phases/02-x/02-03-auth-PLAN.md': buildPlanText(),
    'phases/02-x/PLAN-04-slug.md': buildPlanText(),
    'phases/02-x/02-PLAN-05.md': buildPlanText(),
    'phases/02-x/02-06-PLAN.md': buildPlanText('status: superseded'),
  };
  for (const [declared, files, problems = []] of [
    ...['[01]', '["02-01"]', '02-01', '[1]', '[2-1]', '[02-01-PLAN.md]', '\n  - 02-01 (the schema)', 'Plan 01'].map(
      (text) => [text, ['02-01-PLAN.md']],
    ),
    ['02-01, 02-02A', ['02-01-PLAN.md', '02-02a-PLAN.md']],
    ...[
      'Plan 01, Plan 02a',
      'Plans 01 and 02a',
      '01 & 02a',
      '02-01 and 02-02a.',
      '02-01 then 02-02a, 02-01 first',
      '02-01, Plan 02a',
      '01 (tables 7, 8), 02a (the API)',
      'Plan 01 - tables 7 and 8, Plan 02a - the API',
      'Phase 2, plans 01 and 02a',
    ].map((text) => [text, ['02-01-PLAN.md', '02-02a-PLAN.md']]),
    ['Phases 0 and 1', ['00-01-PLAN.md', '01-01-PLAN.md']],
    ['Phase 1, Plan 01', ['01-01-PLAN.md']],
    ['Plan 01, Plan 08', ['02-01-PLAN.md'], [[2, 'error']]],
    ...['Plan 01 and 3 fixtures', '02-01, 3 API keys', '3 fixtures and Plan 01'].map((text) => [
      `["${text}"]`,
      ['02-01-PLAN.md'],
      [[2, 'warning']],
    ]),
    ...['Plans 1 and 3 complete', 'Plan 01 and 03 schemas'].map((text) => [
      text,
      ['02-01-PLAN.md', '02-03-auth-PLAN.md'],
    ]),
    ['Postgres 15, 16 or later', [], [[2, 'warning']]],
    ['[02-03, 02-03-auth]', ['02-03-auth-PLAN.md']],
    ['[PLAN-04-slug, 02-PLAN-05]', ['PLAN-04-slug.md', '02-PLAN-05.md']],
    ...['[01-01]', '[01-base]', '[phase-1]', 'Phase 1 complete'].map((text) => [text, ['01-01-PLAN.md']]),
    ['[00-01]', ['00-01-PLAN.md']],
    ['none', []],
    ['[02-06]', [], [[2, 'warning']]],
    ['a running database', [], [[2, 'warning']]],
    ['\n  - 02-01\n  - 02-08', ['02-01-PLAN.md'], [[4, 'error']]],
  ]) {
    it(`resolves ${JSON.stringify(declared)}`, () => {
      const plans = readPlansFromFiles({
        ...OTHER_PLANS,
        'phases/02-x/02-09-PLAN.md': buildPlanText(`depends_on: ${declared}`),
      });
      const dependant = plans.find(({ id }) => id === '02-09');
      assert.deepEqual([toFileNames(dependant.dependencies), listSeriousProblems(dependant)], [files, problems]);
      assert.equal(
        listOpenDependencies(dependant, plans).length,
        files.filter((name) => name !== '01-01-PLAN.md').length,
      );
    });
  }

  it('blocks the plans of a cycle, and names it', () => {
    const plans = readPhasePlans(['depends_on: [02]', 'depends_on: [01]', 'depends_on: [01]', 'depends_on: [04]']);
    assert.deepEqual(plans.map(listSeriousProblems), [[[2, 'error']], [[2, 'error']], [], [[2, 'error']]]);
    assert.match(plans[0].problems[0].message, /02-01 → 02-02 → 02-01/);
    assert.deepEqual(findCriticalPath(plans), []);
  });

  it('blocks every plan that depends on a halted plan', () => {
    const halted = { 'phases/02-x/02-01-SUMMARY.md': '---\nstatus: halted\n---\n' };
    const plans = readPhasePlans(['wave: 1', 'depends_on: [01]', 'depends_on: [02]', 'wave: 1'], halted);
    assert.deepEqual(plans.map(listSeriousProblems), [[[1, 'warning']], [[2, 'error']], [[2, 'error']], []]);
  });

  it('warns of a file in two plans only if neither depends on the other', () => {
    const file = 'files_modified: [a.ts]';
    assert.deepEqual(readPhasePlans([file, 'depends_on: [01]', `${file}\ndepends_on: [02]`]).map(listSeriousProblems), [
      [],
      [],
      [],
    ]);
    const plans = readPhasePlans([file, `wave: 1\n${file}`]);
    assert.deepEqual(
      [plans.map(listSeriousProblems), listSharedFiles(...plans)],
      [[[[2, 'warning']], [[3, 'warning']]], ['a.ts']],
    );
  });

  it('notes a task that no command can verify, until the plan is done', () => {
    const files = {
      'phases/01-x/PLAN.md': buildTaskXml('A') + buildTaskXml('B', 'It works.') + buildTaskXml('C', 'ls || true'),
    };
    assert.deepEqual(
      readPlansFromFiles(files)[0].problems.map(({ line, severity }) => [line, severity]),
      [
        [5, 'info'],
        [9, 'info'],
      ],
    );
    assert.deepEqual(readPlansFromFiles({ ...files, 'phases/01-x/SUMMARY.md': 'Built.' })[0].problems, []);
  });

  it('computes the weights of the remaining dependency chains', () => {
    const plans = readPhasePlans(['wave: 1', 'depends_on: [01]', 'depends_on: [01]', 'depends_on: [02, 03]'], {
      'phases/02-x/02-01-SUMMARY.md': '',
      'phases/02-x/02-03-PLAN.md': buildPlanText('depends_on: [01]', buildTaskXml().repeat(3)),
    });
    assert.deepEqual([...computeRemainingChainWeights(plans).values()], [0, 2, 4, 1]);
    assert.deepEqual([...computeRemainingChainWeights(plans, () => 10).values()], [0, 20, 20, 10]);
    assert.deepEqual(toFileNames(findCriticalPath(plans)), ['02-03-PLAN.md', '02-04-PLAN.md']);
  });
});
