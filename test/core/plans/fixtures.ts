import { readPlans } from '../../../src/plans/project';
import { createTempDir } from '../../support/temp';

export const buildTaskXml = (name = 'Task 1: Build it', verify = 'npm test') =>
  `<task type="auto">\n  <name>${name}</name>\n  <verify><automated>${verify}</automated></verify>\n</task>\n`;

export const buildPlanText = (keys = 'wave: 1', body = `<tasks>\n${buildTaskXml()}</tasks>\n`) =>
  `---\n${keys}\n---\n${body}`;

/** Creates a project whose `.planning` contains `files`. */
export const createPlanningProject = (files) =>
  createTempDir(Object.fromEntries(Object.entries(files).map(([name, text]) => [`.planning/${name}`, text])));

export const readPlansFromFiles = (files) => readPlans(createPlanningProject(files));

export const readSinglePlan = (text) => readPlansFromFiles({ 'phases/02-api/02-01-PLAN.md': text })[0];

export const listSeriousProblems = ({ problems }) =>
  problems.filter(({ severity }) => severity !== 'info').map(({ line, severity }) => [line, severity]);

export const FULL_PLAN = `---
phase: 02-api
plan: 01
type: execute
wave: 2
depends_on: []
files_modified: [src/корзина.ts]
files_deleted:
  - src/old.ts
must_haves:
  truths:
    - The cart adds up
  artifacts:
    - path: src/корзина.ts
      provides: Totals
      contains: total
      min_lines: 10
  key_links:
    - from: src/app.ts
      to: src/корзина.ts
      via: import
      pattern: "import.*корзина"
---

<objective>
Build the 購物車 cart.
</objective>

<context>
@.planning/STATE.md
@src/app.ts (the entry point)
</context>

<tasks>

<task type="tracer" tdd="true">
  <name>Task 1: Добавить итог</name>
  <files>\`src/корзина.ts\` (new, small), src/app.ts</files>
  <action>Return Vec<T> while a < b && c.</action>
  <verify>
    <automated>cd /Users/sam/shop &amp;&amp; npm test \\
      --silent 2>&1 | tail -5</automated>
  </verify>
</task>

<task type="checkpoint:human-verify" gate="blocking">
  <what-built>The cart page</what-built>
  <how-to-verify>
    1. Open it
    2. Add a pear
  </how-to-verify>
</task>

</tasks>

<verification>
- [ ] Build passes
</verification>
`;
