import assert from 'node:assert/strict';
import { parseFiles } from '../../../src/audit/change/parsed-files';
import { Comparison } from '../../../src/audit/tests/comparison';
import { filterUnreplacedTests } from '../../../src/verification/replaced-tests';

const FILE = 'sum.test.js';
const buildSource = (name, body = 'assert.equal(sum(1, 2), 3)') => `test('${name}', () => { ${body}; });\n`;
const OTHER_SOURCE = buildSource('formats', "assert.match(format('x'), /y/)");

/** Each test is `name` or `file#name`, with the suffix " skipped" if it did not run. */
const buildResults = (tests) =>
  tests.map((test) => {
    const [, file = FILE, name, skipped] = /^(?:(.*)#)?(.*?)( skipped)?$/.exec(test);
    return { id: `${file} > ${name}`, name, file, status: skipped ? 'skipped' : 'passed' };
  });

const CASES = {
  'a renamed test': {
    before: ['adds'],
    after: ['sums'],
    edit: [buildSource('adds'), buildSource('sums')],
    unreplaced: [],
  },
  'a test in a renamed suite or file': { before: ['old > adds'], after: ['b.test.js#new > adds'], unreplaced: [] },
  'a generated test with a new parameter': {
    before: ['zone a', 'zone b'],
    after: ['zone a', 'zone c'],
    unreplaced: [],
  },
  'two generated tests that become one': { before: ['zone a', 'zone b'], after: ['zone c'], unreplaced: ['zone b'] },
  'a skipped test beside a new one': { before: ['adds'], after: ['adds skipped', 'other'], unreplaced: ['adds'] },
  'a deleted test beside an unrelated new one': {
    before: ['adds'],
    after: ['formats'],
    edit: [buildSource('adds'), OTHER_SOURCE],
    unreplaced: ['adds'],
  },
  'a generated test that vanishes beside a written one': {
    before: ['zone a'],
    after: ['formats'],
    edit: ['', OTHER_SOURCE],
    unreplaced: ['zone a'],
  },
};

describe('a test that no longer runs', () => {
  for (const [description, { before, after, edit, unreplaced }] of Object.entries<Record<string, string[]>>(CASES)) {
    it(`is ${unreplaced.length ? 'not ' : ''}replaced for ${description}`, async () => {
      const comparison = new Comparison(
        await parseFiles(edit ? [{ path: FILE, before: edit[0], after: edit[1] }] : []),
      );
      const tests = filterUnreplacedTests(buildResults(before), buildResults(after), comparison);
      assert.deepEqual(
        tests.map(({ name }) => name),
        unreplaced,
      );
    });
  }
});
