import assert from 'node:assert/strict';
import * as fc from 'fast-check';
import { parseArtifact } from '../../../src/prp/parse';

const parseLines = (directory, ...lines) => parseArtifact(`.claude/PRPs/${directory}/cart.md`, lines.join('\n'));

describe('parsing an artifact', () => {
  it('reads a plan', () => {
    const plan = parseLines(
      'plans',
      '---\r\nowner: me\r\n---',
      '# Feature: A `cart`',
      '## Problem Statement\nNo cart.',
      '## Summary\nAdds a **cart**.\n---',
      '### Task 1: CREATE `src/cart.ts`',
      '- [ ] not a task',
      '### `[x]` Task 2.1 — Edit __init__.py',
      '### Step 1: within the task',
      '```md\n### Task 9: an example\n```',
      '## Files to Change',
      '| Action | File |\n|-|-|\n| CREATE | `src/cart.ts:1-9` (for `main`) |\n| UPDATE | pkg/__init__.py |\n| | `a b.ts`, `Makefile` |\n| | N/A |',
    );
    assert.equal(plan.title, 'A cart');
    assert.equal(plan.summary, 'Adds a **cart**.');
    assert.match(plan.body, /^# Feature/);
    assert.deepEqual(plan.tasks, [
      { name: 'CREATE src/cart.ts', line: 10 },
      { name: 'Edit __init__.py', line: 12 },
    ]);
    assert.deepEqual(plan.files, ['src/cart.ts', 'pkg/__init__.py', 'a b.ts', 'Makefile']);
  });

  it('reads an investigation, whose steps are its tasks', () => {
    const investigation = parseLines(
      'issues',
      '# Investigation: Totals\n**Issue**: #7',
      '## Analysis\n### Root Cause\nIt rounds twice.',
      '### Affected Files\n- `src/sum.ts`: see `round`\n  - `nested`\n- ./src/tax.ts: the rate\n- Nothing else',
      '### Step 1: Round once',
    );
    assert.equal(investigation.summary, 'It rounds twice.');
    assert.deepEqual(investigation.files, ['src/sum.ts', 'src/tax.ts']);
    assert.deepEqual(investigation.tasks, [{ name: 'Round once', line: 11 }]);
  });

  it('finds no tasks or validation in a report', () => {
    const { tasks, validation } = parseLines('reports', '### Task 1: Done', '## Validation', '```bash\nnpm test\n```');
    assert.deepEqual([tasks, validation], [[], []]);
  });

  it("finds a review's recommendation in any supported position", () => {
    assert.equal(
      parseLines('reviews', '---\nrecommendation: block\n---\n**Decision**: APPROVE').recommendation,
      'block',
    );
    assert.equal(parseLines('reviews', '**By**: me\n**Decision**: ✅ APPROVED').recommendation, 'approve');
    assert.equal(
      parseLines('reviews', '## Recommendation\n**REQUEST CHANGES**\n\nWhy.').recommendation,
      'request-changes',
    );
    assert.equal(parseLines('reviews', 'Verdict: do not approve').recommendation, 'do not approve');
    assert.equal(parseLines('reviews', '# Review').recommendation, null);
  });

  it('falls back on the name and the opening words, and keeps a summary short', () => {
    assert.equal(parseLines('plans', '').title, 'cart');
    assert.equal(parseLines('plans', '# T', 'Just this.').summary, 'Just this.');
    assert.equal(parseLines('plans', '## Summary', 'First.', '', 'word '.repeat(400)).summary, 'First.');
    assert.equal(parseLines('plans', '## Summary', 'word '.repeat(400)).summary.length, 1200);
  });

  it('never throws', async () => {
    const lines = [
      '---',
      'title: [',
      '#',
      '## Validation',
      '## Files',
      '### Task 1',
      '```bash',
      '```',
      '|',
      '|-|',
      '-',
      '> #',
      'a "',
      'cat <<E',
      'if (',
      '\\',
    ];
    const document = fc.array(fc.oneof(fc.constantFrom(...lines), fc.string()), { maxLength: 30 });
    const hasParsedTitle = (directory, parts) => parseLines(directory, ...parts).title !== '';
    await fc.assert(fc.property(fc.constantFrom('plans', 'reviews'), document, hasParsedTitle), {
      seed: 1,
      numRuns: 300,
    });
  });
});
