import assert from 'node:assert/strict';
import { isPlanPath } from '../../../src/plans/formats/gsd/discover';
import { groupPlansIntoPhases } from '../../../src/plans/model/phases';
import { buildPlanText, listSeriousProblems, readPlansFromFiles } from './fixtures';

describe('finding plans', () => {
  const LOCATION_CASES = [
    ['phases/02-api/02-01-PLAN.md', { id: '02-01', phase: '02', number: '01', archived: false, root: '.planning' }],
    ['phases/04.1-fix/04.1-01-PLAN.md', { id: '04.1-01', phase: '04.1' }],
    ['phases/12.1.2-fix/12.1.2-03-PLAN.md', { id: '12.1.2-03', phase: '12.1.2' }],
    ['phases/03A-x/03A-01-PLAN.md', { id: '03A-01', phase: '03A', number: '01' }],
    ['phases/100-api/100-01-PLAN.md', { id: '100-01', phase: '100' }],
    ['phases/06/06-02-PLAN.md', { id: '06-02', phase: '06' }],
    ['phases/CK-04-x/CK-04-02-PLAN.md', { id: '04-02', phase: '04' }],
    ['phases/CK.02-05.03-x/05.03-01-PLAN.md', { id: '05.03-01', phase: '05.03' }],
    ['phases/phase-2/02-01-PLAN.md', { id: '02-01', phase: '2' }],
    ['phases/07-01-x/07-01-02-PLAN.md', { id: '07-01-02', phase: '07-01', number: '02' }],
    ['phases/10-24-7-ops/10-01-PLAN.md', { id: '10-01', phase: '10' }],
    ['phases/09-2026-road/09-01-PLAN.md', { id: '09-01', phase: '09' }],
    ['phases/AUTH-auth/AUTH-02-PLAN.md', { id: 'AUTH-02', phase: 'AUTH', number: '02' }],
    ['phases/05-polish-&-ship/05-01-PLAN.md', { id: '05-01' }],
    ['phases/01-購物車/01-01-PLAN.md', { id: '01-01' }],
    ['phases/01-x/PLAN.md', { id: '01-01', summaryPath: '.planning/phases/01-x/SUMMARY.md' }],
    ['phases/03-x/03-PLAN.md', { id: '03-01' }],
    ['phases/03-x/02-PLAN.md', { id: '03-02' }],
    ['phases/01-x/01-PLAN-02.md', { id: '01-02' }],
    ['phases/01-x/PLAN-02.md', { id: '01-02' }],
    ['phases/01-x/PLAN-02-slug.md', { id: '01-02' }],
    ['phases/01-x/plans/PLAN-12.md', { id: '01-12', folder: '.planning/phases/01-x' }],
    ['phases/01-x/01-01a-PLAN.md', { id: '01-01a', number: '01a' }],
    ['phases/01-x/01-05-auth-PLAN.md', { id: '01-05' }],
    ['phases/06-x/06-gap-fixes-PLAN.md', { id: '06-gap-fixes', number: 'gap-fixes' }],
    ['phases/08-x/08-00-PLAN.md', { id: '08-00' }],
    ['milestones/v1.0-phases/02-api/02-01-PLAN.md', { archived: true, milestone: 'v1.0' }],
    ['milestones/ws-ui-0301/phases/02-api/02-01-PLAN.md', { archived: true, milestone: 'ws-ui-0301' }],
    ['milestones/v1.0-quick/7-fix/7-PLAN.md', { archived: true, id: '7', phase: null }],
    ['quick/260301-abc-fix/260301-abc-PLAN.md', { id: '260301-abc', phase: null }],
    ['quick/260301-abc-fix/PLAN.md', { id: '260301-abc', phase: null }],
    ['workstreams/ui/phases/01-x/01-01-PLAN.md', { workstream: 'ui', root: '.planning/workstreams/ui' }],
    ['shop/workstreams/ui/quick/001-x/001-PLAN.md', { id: '001', root: '.planning/shop/workstreams/ui' }],
  ];
  for (const [file, expected] of LOCATION_CASES) {
    it(`reads ${file}`, () => {
      const [discovered, ...others] = readPlansFromFiles({ [file]: buildPlanText() });
      assert.deepEqual(Object.fromEntries(Object.keys(expected).map((key) => [key, discovered[key]])), expected);
      assert.deepEqual([others, listSeriousProblems(discovered), isPlanPath(discovered.path)], [[], [], true]);
    });
  }

  it('excludes other documents and superseded plans', () => {
    const names = ['02-RESEARCH-PLAN.md', '02-PLAN-CHECK.md', 'PLAN-INDEX.md', 'PLAN-02-SUMMARY.md', 'plan.md'];
    names.push(
      '02-PLAN-OUTLINE.md',
      'PLAN-02.pre-bounce.md',
      '02-01-plan-review.md',
      'FIX_PLAN.md',
      '02-03-SUMMARY.md',
    );
    const files = ['v2.1-PLAN.md', 'research/02-01-PLAN.md', ...names.map((name) => `phases/02-x/${name}`)];
    const superseded = { 'phases/02-x/02-09-PLAN.md': buildPlanText('status: superseded') };
    assert.deepEqual(
      readPlansFromFiles({ ...Object.fromEntries(files.map((file) => [file, buildPlanText()])), ...superseded }),
      [],
    );
    assert.deepEqual(
      files.filter((file) => isPlanPath(`.planning/${file}`)),
      [],
    );
  });

  it('orders phases as GSD does, and distinguishes two with the same number', () => {
    const directories = ['2-a', '02.1-b', 'CK-02.2-c', '02.10-d', '02A-e', '09-fix', '09-safety-net', '100-g'];
    const phases = groupPlansIntoPhases(
      readPlansFromFiles(
        Object.fromEntries(directories.toReversed().map((name) => [`phases/${name}/PLAN.md`, buildPlanText()])),
      ),
    );
    assert.deepEqual(
      phases.map(({ name }) => name),
      ['A', 'B', 'C', 'D', 'E', 'Fix', 'Safety net', 'G'],
    );
  });

  it('warns of a bare PLAN.md beside numbered plans, and gives it none of their summaries', () => {
    const [numbered, bare] = readPlansFromFiles({
      'phases/02-x/PLAN.md': buildPlanText(),
      'phases/02-x/02-01-PLAN.md': buildPlanText(),
      'phases/02-x/02-01-SUMMARY.md': '',
    });
    assert.deepEqual([numbered.done, bare.done, bare.leftOutOfPhase], [true, false, true]);
    assert.deepEqual(listSeriousProblems(bare), [[1, 'warning']]);
  });

  for (const [name, summary, text, done] of [
    ['01-01-PLAN.md', '01-01-SUMMARY.md', '', true],
    ['01-01-auth-PLAN.md', '01-01-SUMMARY.md', '', true],
    ['01-01-auth-PLAN.md', '01-01-auth-SUMMARY.md', '', true],
    ['01-PLAN.md', '01-01-SUMMARY.md', '', true],
    ['PLAN-02-slug.md', 'PLAN-02-SUMMARY.md', '', true],
    ['plans/PLAN-02.md', 'plans/SUMMARY-02.md', '', true],
    ['01-01-PLAN.md', '01-01-SUMMARY.md', '---\r\nstatus: "blocked"\r\n---\r\n', false],
    ['01-01-PLAN.md', '01-01-SUMMARY.md', '# Summary\nstatus: blocked\n', true],
    ['01-01-PLAN.md', '01-SUMMARY.md', '', false],
    ['01-01-PLAN.md', 'EXECUTION-SUMMARY.md', '', false],
  ]) {
    it(`counts ${name} as ${done ? 'done' : 'open'} beside ${summary} ${JSON.stringify(text)}`, () => {
      assert.equal(
        readPlansFromFiles({ [`phases/01-x/${name}`]: buildPlanText(), [`phases/01-x/${summary}`]: text })[0].done,
        done,
      );
    });
  }
});
