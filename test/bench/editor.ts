// Benchmarks the packaged extension in a real VS Code.
import fs from 'node:fs';
import { globSync } from 'tinyglobby';
import { waitUntil } from '../support/temp';
import { buildVsix, launchEditor } from '../support/vscode';
import { compareSizes, PLAN_BUILDERS, USUAL_PLAN_COUNT } from './feature-fixtures';
import {
  buildSequentialFiles,
  computeMedian,
  createBenchRepository,
  listJobNames,
  measureDuration,
  printMeasurement,
  WRITE_FILE,
} from './harness';
import { findEntryPoint, MINIMAL_EXTENSION, withMinimalExtension } from './minimal-extension';

/**
 * A log channel timestamps its first lines when its file opens, up to a second late. This patch appends the exact time
 * to each line.
 */
const LOG_TIMESTAMP_PATCH = `;{
  const { window } = require('vscode');
  const create = window.createOutputChannel;
  window.createOutputChannel = (...args) => {
    const channel = create(...args);
    const { info } = channel;
    return Object.assign(channel, { info: (text) => info(text + ' at ' + Date.now()) });
  };
}`;

async function launchWithTimestamps(vsix) {
  const editor = await launchEditor({ vsix, folder: null });
  await editor.page.close();
  fs.appendFileSync(findEntryPoint(editor), LOG_TIMESTAMP_PATCH);
  return editor;
}

/** Returns the time of the first log line at or after `since` that matches `pattern`. */
function findLogTime(editor, since, pattern) {
  const files = globSync('data/logs/**/*.log', { cwd: editor.dir, absolute: true });
  return files
    .flatMap((file) => fs.readFileSync(file, 'utf8').split('\n'))
    .filter((line) => pattern.test(line))
    .map((line) => Number(/ at (\d+)$/.exec(line)?.[1] ?? Date.parse(line.slice(0, 23))))
    .find((timestamp) => timestamp >= since);
}

/** Measures from the start of activation until the extension logs `logLine`. */
async function measureActivation(editor, { cwd }, logLine) {
  const since = Date.now();
  const window = await editor.open(cwd);
  const readyTime = await waitUntil(
    () => findLogTime(editor, since, new RegExp(`${logLine} at`)),
    `the log line "${logLine}"`,
  );
  const activationTime = await waitUntil(
    () => findLogTime(editor, since, /_doActivateExtension ralph-worktrees/),
    'the activation',
  );
  await window.readStatusBar(/Ralph/);
  await window.page.close();
  await waitUntil(() => findLogTime(editor, readyTime, /Extension host with pid \d+ exiting/), 'the end of the window');
  return readyTime - activationTime;
}

const measureReadTime = (editor, repository, planCount) =>
  measureActivation(editor, repository, `Read ${planCount} plans.`);

async function measureStatusBarDelays(editor) {
  const repository = createBenchRepository(buildSequentialFiles(listJobNames(15)), `sleep 0.7; ${WRITE_FILE}`);
  const window = await editor.open(repository.cwd);
  await window.readStatusBar(/Ralph/);
  await window.page.evaluate(`{
    window.seen = {};
    const bar = document.querySelector('.part.statusbar');
    new MutationObserver(() => (seen[/iteration (\\d+)/.exec(bar.textContent)?.[1]] ??= Date.now()))
      .observe(bar, { subtree: true, childList: true, characterData: true });
  }`);
  await measureDuration(() => repository.ours('run', '02-01'));
  const displayTimes = await window.page.evaluate('seen');
  return repository
    .readRun()
    .iterations.map(({ number, startedAt }) => (displayTimes[number] ?? Infinity) - Date.parse(startedAt));
}

export async function runActivationBenchmark() {
  const instance = await launchWithTimestamps(buildVsix());
  try {
    // Warm up: a server's first window is slow for unrelated reasons. It also writes the extension's code cache.
    await measureReadTime(instance, createBenchRepository(PLAN_BUILDERS.GSD(1)), 1);
    const minimalDurations = [];
    await compareSizes(3, async function* (scale) {
      const measureMinimal = () =>
        measureActivation(instance, createBenchRepository(PLAN_BUILDERS.GSD(1)), MINIMAL_EXTENSION.logLine);
      minimalDurations.push(await withMinimalExtension(instance, measureMinimal));
      const planCount = USUAL_PLAN_COUNT * scale;
      for (const [format, buildPlans] of Object.entries(PLAN_BUILDERS)) {
        const repository = createBenchRepository(buildPlans(planCount));
        const label = `Activation until the ${format} plans are read`;
        yield { label, ms: await measureReadTime(instance, repository, planCount), isReadOnly: true };
        if (format === 'GSD')
          yield {
            label: 'The same, in a later window',
            ms: await measureReadTime(instance, repository, planCount),
            isReadOnly: true,
          };
      }
    });
    printMeasurement('Activation of a minimal extension', computeMedian(minimalDurations));
    printMeasurement('Journal event to status bar', computeMedian(await measureStatusBarDelays(instance)));
  } finally {
    await instance.close();
  }
}
