import assert from 'node:assert/strict';
import { parseArtifact } from '../../../src/prp/parse';

const buildPlanText = (rows) => `# Carts can be emptied

**Plan ID:** \`empty-cart\`

## Outcome

**Problem:** A full cart stays full.

## Implementation Context

### 1. Not a task

| File | Why it matters |
|---|---|
| \`src/read-only.ts:3\` | Precedent |

## Implementation

### 1. The cart forgets

**Files and integration points**
- \`src/cart.ts:12\` — UPDATE
- \`test/cart.test.ts\` — CREATE

**Validation**
- \`npm run focused\` — passes

### 2. The page shows it

## Validation

| Gate | Command or procedure | Proves |
|---|---|---|
${rows.map(([gate, cell]) => `| ${gate} | ${cell} | AC1 |`).join('\n')}
`;

describe("artifacts of the plugin's current layout", () => {
  const parsePlanWithRows = (rows) => parseArtifact('.claude/PRPs/plans/cart.plan.md', buildPlanText(rows));

  it("reads a plan's title, outcome, tasks and files", () => {
    const { title, summary, tasks, files } = parsePlanWithRows([]);
    assert.deepEqual(
      [title, summary, tasks.map(({ name }) => name), files],
      [
        'Carts can be emptied',
        '**Problem:** A full cart stays full.',
        ['The cart forgets', 'The page shows it'],
        ['src/cart.ts', 'test/cart.test.ts'],
      ],
    );
  });

  it('runs the commands of the validation table, and no code that a procedure quotes', () => {
    for (const [gate, cell, commands] of [
      ['Focused', '`npm test -- cart`', ['npm test -- cart']],
      ['Project', '`npm run lint`, then `npm test`', ['npm run lint', 'npm test']],
      ['Piped', '`cat log \\| grep -q ok`', ['cat log | grep -q ok']],
      ['Remarked', '`npm test` (not `npm run wipe`)', ['npm test']],
      ['Elsewhere', '`cd web` && `npm test`', ['cd web && npm test']],
      ['Runtime', 'Open the page, and run `rm -r cache` if it is stale', []],
      ['Runtime', '`/cart` shows nothing afterwards', []],
      ['Runtime / manual', '`npm run demo`', []],
      ['Unfilled', '`{command}`', []],
    ]) {
      const [level] = parsePlanWithRows([[gate, cell]]).validation;
      assert.deepEqual([level.title, level.commands.map(({ command }) => command)], [gate, commands], cell);
    }
  });

  it("reads a review's verdict from its leading comment", () => {
    const verdicts = {
      'READY TO MERGE': 'approve',
      'NEEDS FIXES': 'request-changes',
      'REVIEW INCOMPLETE': 'review incomplete',
    };
    for (const [verdict, recommendation] of Object.entries(verdicts)) {
      const text = `<!--\r\npr: 8\r\nverdict: ${verdict}\r\n-->\r\n\r\n## ${verdict}\r\n\r\nIn short.\r\n`;
      const review = parseArtifact('.claude/PRPs/reviews/pr-8-review.md', text);
      assert.deepEqual([review.recommendation, review.summary], [recommendation, 'In short.']);
    }
  });

  it('distinguishes a blocked report from one that only uses the word', () => {
    const isBlocked = (text) => parseArtifact('.claude/PRPs/reports/cart-report.md', text).blocked;
    assert.equal(isBlocked('# Implementation Report\n\n**Status:** `BLOCKED`\n'), true);
    assert.equal(isBlocked('**Status:** `COMPLETE`\n\nBlocked users are refused.\n'), false);
  });
});
