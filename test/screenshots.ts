// `npm run screenshots` regenerates the README's images in a real VS Code. The agents are scripts, and the review shows
// a synthetic journal. Arguments, as in `npm run screenshots -- review`, select which to regenerate.
import fs from 'node:fs';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { createSample } from '../src/setup/sample';
import { waitForPanel } from './e2e/editor/panels-window';
import { makePrpProject } from './support/prp';
import { createShopFixture } from './support/shop';
import { createTempDir, registerCleanUp, runCleanUps, writeFiles } from './support/temp';
import { findTool } from './support/tools';
import { createUnattendedRun } from './support/unattended-run';
import { buildVsix, launchEditor, REPOSITORY } from './support/vscode';

const IMAGES = path.join(REPOSITORY, 'docs', 'images');
const SAMPLE = path.join(REPOSITORY, 'templates', 'sample', 'shop');
const SIDE_BAR_WIDTH = 400;

/** Prepended to the sample's agent, which imports `fs` and `sleep`: a task waits while its `hold-` file exists. */
const HOLD = 'while (fs.existsSync(`../hold-${process.env.RALPH_PLAN}-${process.env.RALPH_TASK}`)) await sleep(100);\n';

const ISSUE = { number: 42, title: 'Accept discount codes', body: 'TEATIME should take 10% off the order.' };

const INVESTIGATION = `# Investigation: Discount codes

## Problem Statement

The shop knows only list prices, so nothing can take a code.
`;

const PLAN = `# Feature: Discount codes

## Summary

Take a percentage off the whole order, rounded once to a cent. An unknown or expired code is refused with its reason.

## Files to Change

| File | Action | Why |
|---|---|---|
| \`src/catalogue.mjs\` | UPDATE | The codes, with their rates and last days |
| \`src/discount.mjs\` | CREATE | Applies a code to a total in cents |
| \`test/discount.test.mjs\` | CREATE | Rounding, expiry and unknown codes |

## Step-by-Step Tasks

### Task 1: List the codes in the catalogue

Export \`codes\`, keyed in upper case.

### Task 2: Apply a code to a total

\`\`\`js
export function discounted(cents, { percent }) {
  return Math.round((cents * (100 - percent)) / 100);
}
\`\`\`

### Task 3: Refuse unknown and expired codes

A code holds until the end of its last day.

## Validation Commands

### Level 1: UNIT_TESTS

\`\`\`bash
node --test test/discount.test.mjs
\`\`\`

### Level 2: FULL_SUITE

\`\`\`bash
npm test
\`\`\`
`;

/** Runs in the agent's process: see test/support/scripted-agent.mjs. */
function writeArtifact({ stage, prompt, control, read, write }) {
  write(/(?:Write|write) `(\.claude\/PRPs\/[^`]+)`/.exec(prompt)[1], read(`${control}/${stage}.md`));
}

const setViewport = (page, height, width = 1360) => page.setViewportSize({ width, height });

async function openSizedWindow(editor, directory, height, pageWidth?) {
  const window = await editor.open(directory, { beforeOpen: (page) => setViewport(page, height, pageWidth) });
  await window.showViewContainer('Ralph');
  const { x, width } = await window.page.locator('.part.sidebar').boundingBox();
  await window.page.mouse.move(x + width, 400);
  await window.page.mouse.down();
  await window.page.mouse.move(x + SIDE_BAR_WIDTH, 400, { steps: 4 });
  await window.page.mouse.up();
  return window;
}

async function captureScreenshot(window, name) {
  await window.runPaletteCommand('Notifications: Clear All Notifications');
  await window.page.mouse.move(0, 0);
  await sleep(500);
  await window.saveScreenshot(path.join(IMAGES, name));
  console.log(`Wrote docs/images/${name}`);
}

/** The sample's phase, whose agent gets one task wrong at first. */
async function captureSamplePhase(editor) {
  const directory = await createSample({ gate: true });
  const parent = path.dirname(directory);
  registerCleanUp(() => fs.rmSync(parent, { recursive: true, force: true, maxRetries: 10 }));
  registerCleanUp(createShopFixture(parent).stopRuns);
  const agent = path.join(parent, 'scripted-agent', 'agent.mjs');
  fs.writeFileSync(agent, HOLD + fs.readFileSync(agent, 'utf8'));
  writeFiles(parent, { 'hold-01-01-2': '', 'hold-01-03-1': '' });

  const window = await openSizedWindow(editor, directory, 620);
  await window.runPaletteCommand('Ralph: Run Phase');
  await window.readStatusBar('01-01 · task 2/2');
  await window.runPaletteCommand('Ralph: Show Phase Graph');
  const graph = await waitForPanel(window, 'Graph of phase 01');
  for (const text of ['1/2 tasks', 'In the phase branch']) await graph.getByText(text).waitFor();
  await captureScreenshot(window, 'graph.png');

  await setViewport(window.page, 1000);
  writeFiles(parent, { 'hold-01-01-2': null });
  await window.readStatusBar('01-03 · task 1/');

  await window.expand(window.locateRow('01-01', 'Plans'));
  await window.expand(window.locateRow('01-01', 'Runs'));
  await window.clickRow(window.locateRow('01-01', 'Runs'));
  const run = await waitForPanel(window, 'Run 01-01');
  for (const number of [2, 3]) await run.locator(`#iteration-${number}`).click();
  // Only the checks' verdicts, so that both attempts fit.
  const expandedSections = run.locator('.fold > [aria-expanded=true]');
  while (await expandedSections.count()) await expandedSections.first().click();
  await run.getByRole('heading', { level: 1 }).click();
  await captureScreenshot(window, 'run.png');
  await window.page.close();
}

async function capturePlanGate(editor, project) {
  const window = await openSizedWindow(editor, project.dir, 900);
  await window.runPaletteCommand('Ralph: Start PRP from Issue');
  await window.pick(ISSUE.title);
  await window.clickRow(window.locateRow('Review the plan', 'Runs'));
  await (await waitForPanel(window, `Gate #${ISSUE.number}`)).getByText('At a glance').waitFor();
  await captureScreenshot(window, 'gate.png');
}

async function captureReviewReport(editor) {
  const { root } = createUnattendedRun(path.join(createTempDir({ 'tea-shop/README.md': '' }), 'tea-shop'));
  const window = await openSizedWindow(editor, root, 1204, 1520);
  await window.clickRow(window.locateRow('Review', 'Runs'));
  const review = await waitForPanel(window, 'Review of milestone');
  await review.getByText('product-page.tsx (new)').waitFor();
  await captureScreenshot(window, 'review.png');
  await window.page.close();
}

async function main() {
  if (!findTool('gh')) throw new Error('gh is missing: run .ci/install-tools');
  const sampleFiles = fs
    .readdirSync(SAMPLE, { recursive: true, encoding: 'utf8' })
    .filter((file) => /\.(md|mjs|json)$/.test(file))
    .map((file) => [file, fs.readFileSync(path.join(SAMPLE, file))]);
  const { project, github } = await makePrpProject(null, {
    files: Object.fromEntries(sampleFiles),
    agent: writeArtifact,
    prp: { gates: { plan: true } },
    github: { issues: [ISSUE] },
  });
  writeFiles(project.control, { 'investigate.md': INVESTIGATION, 'plan.md': PLAN });

  const env = { ...github.env, PATH: [github.bin, '/usr/bin', '/bin'].join(path.delimiter) };
  const editor = await launchEditor({ vsix: buildVsix(), folder: null, env, settings: { 'scm.countBadge': 'off' } });
  registerCleanUp(editor.close);
  await editor.page.close();
  const scenarios = { review: captureReviewReport, run: captureSamplePhase, gate: capturePlanGate };
  const names = process.argv.slice(2);
  for (const name of names.length ? names : Object.keys(scenarios)) await scenarios[name](editor, project);
}

main()
  .finally(runCleanUps)
  .catch((error) => {
    console.error(error);
    process.exitCode = 1;
  });
