// Observes the events that Vitest sends to its reporters. `--reporter` would replace the project's reporters.
const fs = require('node:fs');
const path = require('node:path');
const { pathToFileURL } = require('node:url');
const { getMainScript, openReport, stopPreloading } = require('./report.cjs');

const STATUSES = { pass: 'passed', fail: 'failed' };

function writeTask(report, task, titles, file) {
  const add = (status) => report.add(titles, file.filepath, status, file.projectName || undefined);
  if (!task.tasks) return add(STATUSES[task.result?.state] ?? 'skipped');
  // A file that failed to load, or a suite whose hook failed.
  if (task.result?.state === 'fail' && task.result.errors?.length) add('failed');
  for (const child of task.tasks) writeTask(report, child, [...titles, child.name], file);
}

function writeResults(report, { state, config }) {
  const files = state.getFiles();
  for (const file of files) writeTask(report, file, [], file);
  if (state.getUnhandledErrors().length) report.add(['unhandled errors'], undefined, 'failed', config.root);
  if (!config.bail || !files.some(({ result }) => result?.state === 'fail')) report.end();
}

/** Writes `report` when `target`, an instance of Vitest or its prototype, first announces the end of a run. */
function observeEnd(target, report) {
  const sendEvent = target.report;
  target.report = function (event) {
    if (event === 'onTestRunEnd' || event === 'onFinished') {
      target.report = sendEvent;
      try {
        writeResults(report, this);
      } catch {
        // The report has no end record.
      }
    }
    return sendEvent.apply(this, arguments);
  };
}

async function observeModules(distDirectory, report) {
  const importFile = (...names) => import(pathToFileURL(path.join(distDirectory, ...names)).href);
  // The package exports the class only as a type.
  for (const name of fs.readdirSync(path.join(distDirectory, 'chunks')).filter((name) => name.startsWith('cli-api.'))) {
    const Vitest = Object.values(await importFile('chunks', name)).find((value) => value?.name === 'Vitest');
    if (Vitest) return observeEnd(Vitest.prototype, report);
  }
  // Before version 3 no chunk exports it, but the sequencer holds the instance.
  const { prototype } = (await importFile('node.js')).BaseSequencer;
  const { sort } = prototype;
  prototype.sort = function () {
    prototype.sort = sort;
    observeEnd(this.ctx, report);
    return sort.apply(this, arguments);
  };
}

exports.observeRunner = function observeRunner() {
  const script = getMainScript();
  const runsTests = !process.argv.some((arg) => /^(list|bench|init|--version|--help|-[vh])$/.test(arg));
  if (!script.endsWith('/vitest/vitest.mjs') || !runsTests) return;
  stopPreloading();
  observeModules(path.join(path.dirname(script), 'dist'), openReport()).catch(() => {});
};
