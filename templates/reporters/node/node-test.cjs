// Observes the events of node:test's TestsStream. `--test-reporter` is no use: with a project's own reporter flag, the
// numbers of reporters and destinations would differ, which is an error.
const { Readable } = require('node:stream');
const path = require('node:path');
const { fileURLToPath } = require('node:url');
const { openReport, stopPreloading } = require('./report.cjs');

const IS_TEST_CLI = process.execArgv.includes('--test');

function createListener() {
  const report = openReport();
  const cwd = process.cwd();
  const titles = [];
  return (type, { name, nesting, file: location, skip, todo, details }) => {
    if (type === 'test:start') titles.splice(nesting, Infinity, name);
    // Under --test, a file's own plan may precede that of the whole run.
    if (type === 'test:plan' && nesting === 0 && !(IS_TEST_CLI && location)) report.end();
    if (type !== 'test:pass' && type !== 'test:fail') return;
    const file = location?.startsWith('file:') ? fileURLToPath(location) : location;
    const isSkipped = [skip, todo].some((reason) => reason !== undefined && reason !== false);
    const status = isSkipped ? 'skipped' : type === 'test:pass' ? 'passed' : 'failed';
    // A file is reported as a test if it failed outside its tests, or has none.
    if (nesting === 0 && path.resolve(cwd, name) === file) return report.add([], file, status);
    const isSubtestFailure = details?.error?.failureType === 'subtestsFailed';
    if (details?.type === 'suite' && (status === 'passed' || isSubtestFailure)) return;
    report.add([...titles.slice(0, nesting), name], file, status);
  };
}

exports.observeRunner = function observeRunner() {
  // The parent of this process reports its tests.
  if (process.env.NODE_TEST_CONTEXT) return stopPreloading();
  if (IS_TEST_CLI) stopPreloading();
  const listeners = new WeakMap();
  const parent = Object.getPrototypeOf(Readable.prototype);
  function emit(type, data) {
    if (typeof type === 'string' && type.startsWith('test:') && this.constructor.name === 'TestsStream') {
      try {
        if (!listeners.has(this)) {
          stopPreloading();
          listeners.set(this, createListener());
        }
        listeners.get(this)(type, data ?? {});
      } catch {
        // The report then has no end record.
        listeners.set(this, () => {});
      }
    }
    return parent.emit.apply(this, arguments);
  }
  Object.defineProperty(Readable.prototype, 'emit', { value: emit, writable: true, configurable: true });
};
