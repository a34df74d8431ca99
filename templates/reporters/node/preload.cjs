// Loaded into every Node.js process of a check, through NODE_OPTIONS.
function ignoreErrors(step) {
  try {
    step();
  } catch {
    // An unsupported version of Node.js or of a runner gives no per-test results.
  }
}

if (require('worker_threads').isMainThread) {
  ignoreErrors(() => require('./report.cjs').restoreShims());
  for (const runner of ['node-test', 'jest', 'vitest', 'mocha'])
    ignoreErrors(() => require(`./${runner}.cjs`).observeRunner());
}
