// Writes the format that src/checks/reports/formats/json-lines.ts reads. A failure here never fails the tests.
const fs = require('node:fs');
const path = require('node:path');

// Tests may mock these.
const { openSync, writeSync } = fs;
const { stringify } = JSON;

const SHIM_DIRECTORY = path.join(__dirname, '..', 'shims');

/** Creates a report. It is invalid until `end` is called. */
exports.openReport = function openReport() {
  let descriptor;
  try {
    descriptor = openSync(path.join(__dirname, '..', `${Date.now()}-${process.pid}-${Math.random()}.jsonl`), 'wx');
  } catch {
    // Without a file there are no per-test results.
  }
  const write = (record) => {
    try {
      if (descriptor !== undefined) writeSync(descriptor, `${stringify(record)}\n`);
    } catch {
      descriptor = undefined;
    }
  };
  return {
    add: (titles, file, status, scope) => write({ name: titles.filter(Boolean).join(' > '), file, status, scope }),
    end: () => write('end'),
  };
};

/** The `node` shim removes the shims from PATH, and the scripts that a package manager starts need them. */
exports.restoreShims = function restoreShims() {
  const { env } = process;
  if (env.PATH && !env.PATH.includes(SHIM_DIRECTORY) && fs.existsSync(path.join(SHIM_DIRECTORY, 'node')))
    env.PATH = SHIM_DIRECTORY + path.delimiter + env.PATH;
};

/** Restores the user's environment, so that a runner which a test starts does not report as the project's. */
exports.stopPreloading = function stopPreloading() {
  const { env } = process;
  const option = `--require ${stringify(path.join(__dirname, 'preload.cjs'))}`;
  env.NODE_OPTIONS = (env.NODE_OPTIONS ?? '').replaceAll(option, '').trim();
  if (!env.NODE_OPTIONS) delete env.NODE_OPTIONS;
  if (env.PATH) env.PATH = env.PATH.replaceAll(SHIM_DIRECTORY + path.delimiter, '');
};

/** The real path of this process's script, with forward slashes. Throws if it has none. */
exports.getMainScript = function getMainScript() {
  return fs.realpathSync(process.argv[1]).replaceAll('\\', '/');
};
