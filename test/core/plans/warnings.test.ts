import assert from 'node:assert/strict';
import { extractDeviations } from '../../../src/plans/formats/gsd/documents/summary';
import { buildPlanText, buildTaskXml, readPlansFromFiles, readSinglePlan } from './fixtures';

const listWarnings = ({ problems }) =>
  problems.flatMap(({ severity, message }) => (severity === 'info' ? [] : message));
const buildPlanWithBody = (text) => buildPlanText('wave: 1', text);

describe('a plan that may be misparsed', () => {
  for (const [text, warning] of [
    [buildPlanWithBody('### Tarefa 1: a\n### Tarefa 2: b\n'), /"Tarefa 1: a" is not read as a task/],
    [buildPlanWithBody('## 任务1\n## 任务2\n'), /whole plan is one task/],
    [buildPlanWithBody('### 1. Schritt\n### 2. Schritt\n'), /whole plan is one task/],
    [buildPlanWithBody('**Task 1: a**\n\n**Task 2: b**\n'), /whole plan is one task/],
    [buildPlanWithBody('### Task 1: a\n### Taks 2: b\n'), /"Taks 2: b" is not read/],
    [buildPlanWithBody(`${buildTaskXml()}<tarefa type="auto">\n</tarefa>`), /Name it <task>/],
    [buildPlanWithBody('<task type="human-verify">\n</task>'), /start it with "checkpoint:"/],
    [buildPlanWithBody('<task>\n<verification>npm test</verification>\n</task>'), /name it <verify>/],
    [
      buildPlanWithBody('<task>\n<allow>test-removed, test-gone</allow>\n</task>'),
      /unknown finding kind.*: "test-gone"/,
    ],
    [buildPlanWithBody(`**Depends on:** 02-00\n${buildTaskXml()}`), /not waited for/],
    [
      buildPlanWithBody(`${buildTaskXml()}<checkpoint type="human-verify">\n</checkpoint>`),
      /Nothing stops for a person/,
    ],
    [buildPlanWithBody(`${buildTaskXml()}## Checkpoint: look at it\n`), /Nothing stops for a person/],
    [buildPlanWithBody('### Task 1: a\n#### Checkpoint - human verification\n'), /Nothing stops for a person/],
    [`# Cart\n${buildPlanText('depends_on: [02-00]')}`, /Move it to the top/],
    [`<!-- generated -->\n${buildPlanText('depends_on:\n  - 02-00')}`, /Move it to the top/],
    [`\`\`\`yaml\ndepends_on: [02-00]\n\`\`\`\n${buildTaskXml()}`, /Move it to the top/],
    [buildPlanText('dependencies: [02-00]'), /"dependencies" is not read.*depends_on/],
    [buildPlanText('depend_on: [02-00]'), /depends_on/],
    [buildPlanText('must_have:\n  truths: [a]'), /must_haves/],
  ]) {
    it(`warns for ${JSON.stringify(text.slice(4, 60))}`, () =>
      assert.match(listWarnings(readSinglePlan(text)).join(), warning));
  }

  it('does not warn about steps inside a task, an example or an empty key', () => {
    const text = '### Task 1: a\n#### Step 1\n#### Step 2\n```\n### Tarefa 1\n```\n### Task 2: b\n## Notes\n';
    assert.deepEqual(listWarnings(readSinglePlan(buildPlanText('dependencies: []', text))), []);
  });

  it('reads a key in any naming style', () => {
    const parsedPlan = readSinglePlan(
      buildPlanText('dependsOn: [03-01]\nFiles Modified: [a.js]\nmust-haves:\n  keyLinks:\n    - from: a.js'),
    );
    assert.deepEqual(
      [parsedPlan.dependsOn, parsedPlan.files, parsedPlan.mustHaves.keyLinks.length],
      [['03-01'], ['a.js'], 1],
    );
  });

  it("warns of a duplicate id, and is not completed by the duplicate's summary", () => {
    const [first, duplicate] = readPlansFromFiles({
      'phases/01-x/01-01-PLAN.md': buildPlanText(),
      'phases/01-x/01-01-SUMMARY.md': 'Built.',
      'phases/01-x/01-01-coupons-PLAN.md': buildPlanText(),
    });
    assert.deepEqual([first.done, duplicate.done], [true, false]);
    assert.match(listWarnings(duplicate).join(), /01-01-PLAN.md has the same id/);
  });

  for (const [summary, expectedWarning] of [
    ['---\nstatus: partial\n---\nHalf.', /"partial"/],
    ['---\nStatus: "FAILED" # sadly\n---\n', /"FAILED"/],
    ['---\nstatus: parcial\n---\n', /"parcial"/],
    ['---\nstatus: complete with gaps\n---\n', /with gaps/],
    ['---\nstatus: complete-with-gaps\n---\n', /with-gaps/],
    ['---\nstatus: completed_with_failures\n---\n', /with_failures/],
    ['---\nstatus: done (partial)\n---\n', /partial/],
    ['# Cart\n**Status:** Complete with gaps\n', /with gaps/],
    ['---\nstatus: complete_without_issues\n---\n', /^$/],
    ['# Cart\n**Status:** Incomplete\n', /"Incomplete"/],
    ['Built.\n## Self-Check: FAILED\n', /self-check failed/],
    [' \n---\n---\n', /is empty/],
    ['---\nstatus: ✅ Completed\n---\n', /^$/],
    ['# Cart\nA blocked coupon gets a partial refund.\n', /^$/],
  ]) {
    it(`is done beside ${JSON.stringify(summary)}, with the warning ${expectedWarning}`, () => {
      const [parsedPlan] = readPlansFromFiles({
        'phases/01-x/01-01-PLAN.md': buildPlanText(),
        'phases/01-x/01-01-SUMMARY.md': summary,
      });
      assert.equal(parsedPlan.done, true);
      assert.match(listWarnings(parsedPlan).join(), expectedWarning);
    });
  }
});

describe("deviations in an agent's final message", () => {
  for (const [finalMessage, ...expected] of [
    ['Built it. I used a Map instead of a list. Tests pass.', 'I used a Map instead of a list.'],
    ['**Deviation:** the file is now b.js', 'the file is now b.js'],
    ['## Deviations from plan\n- No cache\n- Added zod\n## Tests\n- Green', 'No cache', 'Added zod'],
    ['The plan said v2, which is gone.', 'The plan said v2, which is gone.'],
    ['Deviations: none.'],
    ['Done, with no deviations from the plan.'],
    ['Built it as asked.'],
  ]) {
    it(`are found in ${JSON.stringify(finalMessage)}`, () =>
      assert.deepEqual(extractDeviations(finalMessage), expected));
  }
});
