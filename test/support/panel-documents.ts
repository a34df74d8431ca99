const FENCE = '```';

export const PLAN_PATH = '.claude/PRPs/plans/issue-7.plan.md';
export const REVIEW_PATH = '.claude/PRPs/reviews/pr-12-review.md';

export const PLAN = `---
issue: 7
---
# Feature: Round the total once

## Summary

Each line is rounded before the lines are added, so a long cart can be a cent off. Keep cents and round at the end.

## Files to Change

| File | Action | Lines |
| --- | --- | ---: |
| \`src/total.ts\` | UPDATE | 12 |
| \`src/receipt.ts\` | CREATE | 40 |

## Step-by-Step Tasks

### Task 1: Add up in cents

- **ACTION**: change \`src/total.ts:1\` as [the guide](https://example.invalid/money) says

${FENCE}typescript
// Cents are whole numbers.
export function total(prices: number[]): string {
  return format('EUR', sum(prices) / 100);
}
${FENCE}

### Task 2: Print the receipt

See [the summary](#summary).

## Validation Commands

### Level 1: UNIT_TESTS

${FENCE}bash
npm test
${FENCE}

### Level 2: MANUAL_VALIDATION

Buy three things.

## Acceptance Criteria

- [x] The fault is reproduced
- [ ] The total is right
`;

export const REVIEW = `---\nrecommendation: request-changes\n---\n# Review: Round the total once\n\n## Summary\n\nThe sum is right, but a test is skipped.\n`;
export const VERIFICATION = `---\nstatus: gaps_found\n---\n# Verification\n\n## Truths\n\n| Truth | Holds |\n|---|---|\n| The total is right | Yes |\n| The receipt shows the tax | No |\n`;

export const ARTIFACTS = {
  '.claude/PRPs/issues/issue-7.md':
    '# Investigation: A cent off\n\n## Problem Statement\n\nLines are rounded one by one.\n',
  [PLAN_PATH]: PLAN,
  [REVIEW_PATH]: REVIEW,
};

/** Each string must be rendered as literal text. */
export const MARKUP = [
  '<script>document.title = "ran"</script>',
  '<img src="https://example.invalid/a.png" onerror="document.title = 1">',
  '![chart](https://example.invalid/b.png)',
  '[run](command:workbench.action.terminal.new)',
  '[call](javascript:void(0))',
  '[open](vscode://file/notes.txt)',
  '<command:workbench.action.quit>',
  '<iframe src="https://example.invalid"></iframe>',
  '<style>main { display: none }</style>',
  '--title $(whoami)',
];
