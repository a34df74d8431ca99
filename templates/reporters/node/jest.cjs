// Observes what `runCLI` of @jest/core resolves to. `--reporters` would replace the project's reporters.
const Module = require('node:module');
const { openReport, stopPreloading } = require('./report.cjs');

const STATUSES = { passed: 'passed', failed: 'failed' };

function writeResults(report, { testResults, wasInterrupted }) {
  for (const { testFilePath, displayName, testResults: tests, testExecError } of testResults) {
    const project = displayName?.name;
    for (const { ancestorTitles, title, status } of tests)
      report.add([...ancestorTitles, title], testFilePath, STATUSES[status] ?? 'skipped', project);
    if (testExecError) report.add([], testFilePath, 'failed', project);
  }
  if (!wasInterrupted) report.end();
}

function wrapRunCli(runCli) {
  return async (options, ...rest) => {
    if (options.listTests || options.showConfig || options.clearCache) return runCli(options, ...rest);
    stopPreloading();
    // With `bail`, Jest exits inside runCli, and the report has no end record.
    const report = openReport();
    const outcome = await runCli(options, ...rest);
    try {
      writeResults(report, outcome.results);
    } catch {
      // The report has no end record.
    }
    return outcome;
  };
}

exports.observeRunner = function observeRunner() {
  const { load } = Module.prototype;
  Module.prototype.load = function (file) {
    const result = load.apply(this, arguments);
    if (/@jest[\\/]core[\\/]build[\\/](index|jest)\.js$/.test(file) && this.exports.runCLI) {
      // The exports are getters that cannot be redefined.
      const runCLI = { value: wrapRunCli(this.exports.runCLI), enumerable: true };
      this.exports = Object.defineProperties({}, { ...Object.getOwnPropertyDescriptors(this.exports), runCLI });
    }
    return result;
  };
};
