import assert from 'node:assert/strict';
import { findEnvironmentCause, hasBindFailure } from '../../../src/checks/environment-failure';
import { combineRuns, hasOnlyFlakyFailures } from '../../../src/checks/flaky';

const buildRun = (outcome, failures = null, environment = undefined) => ({
  outcome,
  failures,
  environment,
  detail: '',
  output: '',
  durationMs: 0,
  tests: null,
});
const PASSED = buildRun('passed');

describe('two runs of a command on one tree', () => {
  const CASES = {
    'a test that passes the second time': [buildRun('failed', ['a']), PASSED, 'passed', null, ['a']],
    'a command without per-test results': [buildRun('failed'), PASSED, 'passed', null, ['make']],
    'a flaky test beside a failing one': [
      buildRun('failed', ['a']),
      buildRun('failed', ['a', 'b']),
      'failed',
      ['a'],
      ['b'],
    ],
    'a repeated failure': [buildRun('failed', ['a']), buildRun('failed', ['a']), 'failed', ['a'], undefined],
    'a port that was in use': [buildRun('failed', ['a'], 'resource'), PASSED, 'passed', null, undefined],
    'a rerun that times out': [buildRun('failed', ['a']), buildRun('timeout'), 'failed', ['a'], undefined],
  };
  for (const [description, [first, second, ...expected]] of Object.entries(CASES)) {
    it(`are combined for ${description}`, () => {
      const result = combineRuns('make', first as never, second as never) as ReturnType<typeof combineRuns>;
      assert.deepEqual([result.outcome, result.failures, result.flaky], expected);
      assert.equal(hasOnlyFlakyFailures(result), false);
    });
  }

  it('need a third if no test failed in both', () => {
    assert.ok(hasOnlyFlakyFailures(combineRuns('make', buildRun('failed', ['a']), buildRun('failed', ['b']))));
  });
});

describe("a check's output", () => {
  it('names an environment failure, except in the title of a passing test', () => {
    const outputs = [
      'OSError: [Errno 28] No space left on device',
      'npm error network read ECONNRESET',
      "fatal: unable to access 'https://example.invalid/': Could not resolve host",
      'ERROR:  database "shop_test" is being accessed by other users',
      '✔ retries after ECONNRESET (2ms)\n✖ adds',
    ];
    assert.deepEqual(outputs.map(findEnvironmentCause), ['no-space', 'network', 'network', 'resource', undefined]);
  });

  it('shows that a server could not bind its port', () => {
    const outputs = [
      'Error: listen EADDRINUSE: address already in use 127.0.0.1:3000',
      'OSError: [Errno 98] Address already in use',
      'Port 5173 is in use, trying another one...',
      'ok 1 - reports listen EADDRINUSE',
    ];
    assert.deepEqual(outputs.map(hasBindFailure), [true, true, true, false]);
  });
});
