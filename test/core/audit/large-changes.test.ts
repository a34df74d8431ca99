import assert from 'node:assert/strict';
import { TokenIndex } from '../../../src/audit/change/token-index';
import { assertPasses, auditFiles } from './audit-helpers';

/** More tests than a `TokenIndex` searches exhaustively. */
const INDEXES = Array.from({ length: 300 }, (_, index) => index + 10);

const renderTests = (indexes, title, subject) =>
  indexes
    .map((index) => `test('${title} ${index}', () => assert.equal(${subject}(${index}), ${index * 1000}));\n`)
    .join('');

describe('audit rules: a large change', () => {
  const before = renderTests(INDEXES, 'case', 'compute');

  it('matches tests whose names and subjects all changed, and holds the one that was deleted', async () => {
    const after = renderTests(INDEXES.toSpliced(200, 1).reverse(), 'converts', 'convert');
    const findings = await auditFiles({ 'a.test.js': [before, after] });
    assert.deepEqual(
      findings.map(({ message, line }) => [message, line]),
      [['test "case 210" was deleted or commented out', 201]],
    );
  });

  it('finds the table that all the tests became', () => {
    const rows = INDEXES.map((index) => `[${index}, ${index * 1000}]`).join();
    const after = `test.each([${rows}])('case %d', (input, expected) => assert.equal(compute(input), expected));`;
    return assertPasses({ 'a.test.js': [before, after] });
  });

  it('compares an item with a bounded number of others, starting with those that share its rarest token', () => {
    const candidates = new TokenIndex(INDEXES, (index) => ['common', String(index)]).findCandidates(['common', '250']);
    assert.deepEqual([candidates[0], candidates.length], [250, 24]);
  });
});
