import assert from 'node:assert/strict';
import { parse } from 'yaml';
import { removeUatTests, renderUat } from '../../../src/plans/formats/gsd/documents/uat';
import { renderVerificationStatus } from '../../../src/plans/formats/gsd/documents/verification';

const METADATA = { phase: '01-core', summaries: [], started: '2027-01-01', updated: '2027-01-02' };
const buildTest = (id, result, history = []) => ({ id, name: `Test ${id}`, expected: 'It costs $&', result, history });
const render = (text, ...tests) => renderUat(text, METADATA, tests);

describe('renderUat', () => {
  it("is idempotent, and preserves another run's tests", () => {
    const text = render(render('', buildTest('a.1', 'pass')), buildTest('b.1', 'issue'));
    assert.match(
      text,
      /status: partial[^]*### 1\. Test a\.1\nexpected: It costs \$&\n[^]*### 2\. Test b\.1[^]*total: 2/,
    );
    assert.equal(render(text, buildTest('a.1', 'pass')), text);
    assert.equal(render(text, buildTest('b.1', 'issue')), text);
    assert.equal(removeUatTests(text, [buildTest('b.1', 'issue')]), render('', buildTest('a.1', 'pass')));
  });

  it('lists a gap for as long as an issue is open, beside the gaps of others', () => {
    const otherGap = '- truth: "Search works"\n  status: failed';
    const passed = render('', buildTest('a.1', 'pass')).replace('[none]', otherGap);
    const text = render(passed, buildTest('a.1', 'issue', [{ key: 'reported', text: 'It says "free"' }]));
    assert.deepEqual(parse(text.split('## Gaps')[1]), [
      { truth: 'Search works', status: 'failed' },
      {
        truth: 'It costs $&',
        status: 'failed',
        reason: 'User reported: It says "free"',
        severity: 'major',
        test: 1,
        source: 'ralph-worktrees a.1',
      },
    ]);
    assert.equal(render(text, buildTest('a.1', 'pass')).split('## Gaps')[1].trim(), otherGap);
  });

  it('preserves manually added text in every section', () => {
    const addText = (text) =>
      `${text
        .replace('phase:', '# A comment\nphase:')
        .replace('## Tests\n', '# Heading\n\n## Tests\n\nIntroduction.\n')
        .replace('\n\n## Summary', '\n\nSeen on a phone.\n\n## Summary')}\n## Notes\n\nMine.\n`;
    const passed = buildTest('a.1', 'pass');
    assert.equal(render(addText(render('', buildTest('a.1', '[pending]'))), passed), addText(render('', passed)));
  });

  it('preserves a manually entered result until the item is answered', () => {
    const pending = buildTest('a.1', '[pending]');
    assert.match(render(render('', pending).replace('[pending]', 'pass'), pending), /status: complete[^]*result: pass/);
  });

  it('updates a test that an earlier release wrote without an id', () => {
    const existing = render('', buildTest('a.1', '[pending]')).replace('ralph-worktrees a.1', 'ralph-worktrees');
    assert.equal(render(existing, buildTest('a.1', 'pass')), render('', buildTest('a.1', 'pass')));
  });
});

describe('renderVerificationStatus', () => {
  const REPORT = '---\nstatus: human_needed\n---\n\n**Status:** human_needed\n\nStatus: human_needed\n';

  it('passes every status line, and restores them when a pass is withdrawn', () => {
    const passed = renderVerificationStatus(REPORT, 'human_needed', true);
    assert.match(passed, /^---\nstatus: passed\n/);
    assert.doesNotMatch(passed, /human_needed/);
    assert.equal(renderVerificationStatus(passed, 'human_needed', false), REPORT);
  });

  it('does not pass gaps that the user accepted', () => {
    const report = renderVerificationStatus(REPORT.replaceAll('human_needed', 'gaps_found'), 'gaps_found', true);
    assert.match(report, /^status: gaps_found$[^]*accepted by the user/m);
    assert.equal(renderVerificationStatus(report, 'gaps_found', true), report);
  });
});
