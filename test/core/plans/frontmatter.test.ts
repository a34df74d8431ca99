import assert from 'node:assert/strict';
import { readFrontmatter } from '../../../src/plans/parsing/frontmatter';
import { buildPlanText, buildTaskXml, listSeriousProblems, readSinglePlan } from './fixtures';

describe('frontmatter', () => {
  it('keeps every scalar as text', () => {
    assert.deepEqual(readFrontmatter('---\nplan: 01\nok: true\nall: [01]\n---\nBody'), {
      data: { plan: '01', ok: 'true', all: ['01'] },
      body: 'Body',
      bodyLine: 6,
      problems: [],
    });
    assert.equal(readSinglePlan(buildPlanText('wave: 0')).wave, 0);
  });

  it('treats pasted no-break spaces as spaces', () => {
    const text = '---\nwave:_2\nx:\n  -_a_b\n__-_c d\n---\n'.replaceAll('_', '\u00a0');
    assert.deepEqual(readFrontmatter(text).data, { wave: '2', x: ['a b', 'c d'] });
  });

  it('may be absent or empty', () => {
    assert.deepEqual(readFrontmatter('# Phase 2\n---\na: b\n---').data, {});
    assert.deepEqual(readFrontmatter('---\n---\nBody'), { data: {}, body: 'Body', bodyLine: 3, problems: [] });
  });

  for (const [invalidYaml, line, expected] of [
    ['x:\n  - `a.json` is written', 4, ['`a.json` is written']],
    ['x:\n  - "npm test" exits 0', 4, ['"npm test" exits 0']],
    ['x:\n  - D-1: on; D-2: off', 4, [{ 'D-1': 'on; D-2: off' }]],
    ['x:\n  contains: "a", "b"', 4, { contains: ['a', 'b'] }],
    ['x:\n  - a\n</must_haves>', 5, ['a']],
    ['x:\n  - from: a\n    to: b\n    to: c', 6, [{ from: 'a', to: 'b' }]],
    ['x: [a, @b/c]', 3, ['a', '@b/c']],
    ['x: [src/app/[id]/page.tsx, b.ts]', 3, ['src/app/[id]/page.tsx', 'b.ts']],
    ['x: [*.ts]', 3, ['*.ts']],
    ['x: a\nx: b', 4, 'b'],
  ]) {
    it(`recovers from ${JSON.stringify(invalidYaml)}, with a warning at its line`, () => {
      const parsed = readFrontmatter(`---\nwave: 2\n${invalidYaml}\ndepends_on: [01]\n---\n`);
      assert.deepEqual(parsed.data, { wave: '2', x: expected, depends_on: ['01'] });
      assert.deepEqual(listSeriousProblems(parsed), [[line, 'warning']]);
    });
  }

  for (const body of [
    `<objective>\nGo\n</objective>\n\n---\n${buildTaskXml()}`,
    `# Go\n\nProse.\n\n---\n${buildTaskXml()}`,
  ]) {
    it(`ends where ${body.split('\n')[0]} begins if it is never closed`, () => {
      const parsed = readSinglePlan(`---\nwave: 3\n\n${body}`);
      assert.deepEqual(
        [parsed.wave, parsed.title, parsed.tasks[0].line, listSeriousProblems(parsed)],
        [3, 'Go', 9, [[1, 'warning']]],
      );
    });
  }

  for (const language of ['js', 'javascript']) {
    it(`never evaluates ---${language}`, () => {
      const { problems } = readFrontmatter(`---${language}\n{ wave: (globalThis.evaluated = 1) }\n---\n`);
      assert.equal(globalThis.evaluated, undefined);
      assert.match(problems[0].message, /only ever read as YAML/);
    });
  }

  it('blocks a plan whose frontmatter is over the limit', () => {
    assert.deepEqual(listSeriousProblems(readSinglePlan(buildPlanText('a: b\n'.repeat(3000)))), [[2, 'error']]);
  });
});
