// Times each feature in the editor, at a usual size and at ten times that: from the last input until the result shows.
import os from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';
import { RunStore } from '../../src/runs/journal/store';
import { waitUntil } from '../support/temp';
import { buildVsix, launchEditor } from '../support/vscode';
import { compareSizes, createFeatureRepository, PLAN_BUILDERS } from './feature-fixtures';
import { computeMedian, createBenchRepository, measureDuration, printMeasurement } from './harness';
import { MINIMAL_EXTENSION, withMinimalExtension } from './minimal-extension';

/** The panel lists only the first few of many changed files. */
const MODULE_NAME = /^JOB\d+-[ab]\.js$/;

/** Playwright's own waits back off to 500 ms between polls. */
const waitUntilVisible = (locator) => waitUntil(() => locator.first().isVisible(), `${locator} to be visible`);

/** A window loads its other extensions for some seconds after it appears. Gives up on a machine with other work. */
async function waitUntilCpusIdle(timeoutMs = 6000, intervalMs = 250) {
  const sumIdleMs = () => os.cpus().reduce((sum, { times }) => sum + times.idle, 0);
  for (const deadline = Date.now() + timeoutMs; Date.now() < deadline;) {
    const previousIdleMs = sumIdleMs();
    await sleep(intervalMs);
    if (sumIdleMs() - previousIdleMs > intervalMs * (os.cpus().length - 0.4)) return;
  }
}

async function waitForPanelText(window, title, text) {
  await waitUntilVisible(window.page.locator('.tab.active', { hasText: title }));
  // The locator is ambiguous until the previous panel is hidden.
  const isTextVisible = () => window.locateWebview().getByText(text).first().isVisible();
  await waitUntil(() => isTextVisible().catch(() => false), `${text} in the panel "${title}"`);
}

async function openIdleWindow(editor, directory) {
  const window = await editor.open(directory);
  await window.readStatusBar(/Ralph/);
  await waitUntilCpusIdle();
  return window;
}

/** Uses a window of its own, so that it and Show Run each open the first panel of a window. */
async function measureEmptyPanel(editor, directory) {
  const { command, panelTitle, panelText } = MINIMAL_EXTENSION;
  const window = await openIdleWindow(editor, directory);
  await window.runPaletteCommand(command);
  const durationMs = await measureDuration(() => waitForPanelText(window, panelTitle, panelText));
  await window.page.close();
  return durationMs;
}

async function addDraftComments(window, count) {
  const { page } = window;
  for (let number = 1; number <= count; number++) {
    await page.locator('.editor.modified .view-line', { hasText: `exports.add${number} =` }).click();
    await window.runPaletteCommand('Comments: Add Comment on Current Selection');
    const thread = page.locator('.review-widget:visible', { hasText: 'Start discussion' });
    await thread.locator('.monaco-editor').click();
    await page.keyboard.insertText(`State unit ${number}.`);
    await thread.getByRole('button', { name: 'Add Comment' }).click();
    await page
      .locator('.review-widget:visible', { hasText: `State unit ${number}.` })
      .getByText('Draft')
      .waitFor();
    await window.runPaletteCommand('Comments: Collapse All Comments');
  }
}

async function* measureFeatures(window, repository, scale) {
  const waitForToast = (text) => waitUntilVisible(window.page.locator('.notification-toast', { hasText: text }));
  async function measureStep(label, sendInput, waitForResult, isReadOnly = false) {
    await repository.idle();
    await window.runPaletteCommand('Notifications: Clear All Notifications');
    await sendInput();
    return { label, isReadOnly, ms: await measureDuration(async () => void (await waitForResult())) };
  }
  const measureCommand = (title, waitForResult, isReadOnly?) =>
    measureStep(title, () => window.runPaletteCommand(`Ralph: ${title}`), waitForResult, isReadOnly);
  // One store reads only what was appended, so polling it takes little CPU from the measured work.
  const store = new RunStore(repository.state);
  const readRun = () => store.findRun(store.list()[0].id);

  yield measureCommand('Show Run', () => waitForPanelText(window, '02-01', 'JOB1'), true);
  yield measureCommand('Show Review', () => waitForPanelText(window, 'Review of 02-01', MODULE_NAME), true);
  await window.locateWebview().getByRole('button', { name: MODULE_NAME }).first().click();
  await addDraftComments(window, scale);
  const isRepaired = () => readRun().changeRequests[0]?.result && readRun().state === 'done';
  yield measureStep(
    'Request Changes, and its repair',
    () => window.runPaletteCommand('Ralph: Request Changes'),
    () => waitUntil(isRepaired, 'the repair'),
  );
  const chooseBranch = async () => {
    await window.runPaletteCommand('Ralph: Audit Branch');
    await window.pick(readRun().branch);
  };
  yield measureStep('Audit Branch', chooseBranch, () => waitForToast('would be flagged'), true);
  yield measureCommand('Merge', () => waitForToast('is merged into main'));
  const confirmUndo = async () => {
    await window.runPaletteCommand('Ralph: Undo Merge');
    await window.clickDialogButton('Undo Merge');
  };
  yield measureStep('Undo Merge', confirmUndo, () => waitForToast('is undone'));
  const describeTask = async () => {
    await window.runPaletteCommand('Ralph: New Task');
    await window.submitInput('Plan first', 'Add two modules');
  };
  const isTaskDone = () => readRun().plan.id === 'add-two-modules' && readRun().state === 'done';
  yield measureStep('New Task', describeTask, () => waitUntil(isTaskDone, 'the task'));
}

export async function runEditorFeaturesBenchmark() {
  // A JavaScript file would start the TypeScript server, which then competes with the measured work.
  const settings = { 'files.associations': { '*.js': 'plaintext' } };
  const editor = await launchEditor({
    vsix: buildVsix(),
    folder: createBenchRepository(PLAN_BUILDERS.GSD(1)).cwd,
    settings,
  });
  try {
    // Warm up: a browser's first webview installs a service worker.
    await editor.runPaletteCommand('Ralph: Show Phase Graph');
    await waitForPanelText(editor, 'Graph of', '01-01');
    await editor.page.close();
    const emptyPanelDurations = [];
    await compareSizes(3, async function* (scale) {
      const repository = createFeatureRepository(scale);
      await measureDuration(() => repository.ours('run', '02-01'));
      const window = await openIdleWindow(editor, repository.cwd);
      yield* measureFeatures(window, repository, scale);
      await window.page.close();
      await repository.idle();
      const { cwd } = createBenchRepository(PLAN_BUILDERS.GSD(1));
      emptyPanelDurations.push(await withMinimalExtension(editor, () => measureEmptyPanel(editor, cwd)));
    });
    printMeasurement('The empty panel of a minimal extension', computeMedian(emptyPanelDurations));
  } finally {
    await editor.close();
  }
}
