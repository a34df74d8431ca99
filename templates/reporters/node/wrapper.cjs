// Shared by the scripts that run in place of `go test` and `cargo test`.
const { spawn } = require('node:child_process');
const { constants } = require('node:os');
const { createInterface } = require('node:readline');
const { stopPreloading } = require('./report.cjs');

/** Runs `argv`, and exits as it does. With `listener`, calls `onLine` for each line of stdout, then `onExit`. */
exports.runProgram = function runProgram([program, ...args], listener) {
  stopPreloading();
  delete process.env.ELECTRON_RUN_AS_NODE;
  // The reader of a pipeline, such as `grep -q`, may exit first.
  process.stdout.on('error', () => {});
  const child = spawn(program, args, { stdio: ['inherit', listener ? 'pipe' : 'inherit', 'inherit'] });
  if (listener) createInterface({ input: child.stdout, crlfDelay: Infinity }).on('line', listener.onLine);
  child.on('error', (error) => console.error(`${program}: ${error.message}`));
  child.on('close', (code, signal) => {
    process.exitCode = signal ? 128 + constants.signals[signal] : code < 0 ? 127 : code;
    listener?.onExit(process.exitCode);
  });
};
