const { openReport, stopPreloading } = require('./report.cjs');

stopPreloading();
// If a file fails to load, Mocha runs no test, and the report has no end record.
const report = process.env.MOCHA_WORKER_ID === undefined ? openReport() : undefined;

/** Mocha calls a global fixture with its Runner as `this`. */
exports.mochaGlobalSetup = function mochaGlobalSetup() {
  if (!report || typeof this?.on !== 'function') return;
  const addResult = (test, status) => report.add(test.titlePath?.() ?? [test.title], test.file, status);
  this.on('pass', (test) => addResult(test, 'passed'));
  this.on('fail', (test) => addResult(test, 'failed'));
  this.on('pending', (test) => addResult(test, 'skipped'));
  this.once('end', () => {
    if (!this.suite.bail() || !this.stats?.failures) report.end();
  });
};
