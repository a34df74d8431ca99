import assert from 'node:assert/strict';
import { createChangedLineFinder, findChangedLine } from '../../../src/audit/settings/entries';

describe('the line of a finding about a setting', () => {
  it('is the first changed line with one of the words, or else the first changed line', () => {
    const findLine = createChangedLineFinder('lint\ntest', 'lint\n\nbuild\ntest\nlint fast\ndocs');
    const searches = [['lint'], ['docs', 'fast'], ['docs'], ['test'], []];
    assert.deepEqual(searches.map(findLine), [5, 5, 6, 3, 3]);
  });

  it('is where lines were removed, if none was added', () => {
    assert.deepEqual([findChangedLine('a\nb\nc', 'a\nc'), findChangedLine('a', null)], [2, 1]);
  });
});
