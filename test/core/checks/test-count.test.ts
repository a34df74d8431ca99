import assert from 'node:assert/strict';
import { countTests } from '../../../src/checks/test-count';

const formatCargoSummary = (passed, ignored) =>
  `test result: ok. ${passed} passed; 0 failed; ${ignored} ignored; 0 measured; 0 filtered out; finished in 0.00s\n`;

const SUMMARIES = {
  jest: [
    ['Tests:       1 failed, 2 skipped, 3 passed, 6 total', 4],
    ['Tests:       2 skipped, 2 total', 0],
    ['No tests found, exiting with code 0', 0],
  ],
  vitest: [
    [' Test Files  1 passed (1)\n      Tests  1 failed | 2 passed | 1 skipped (4)', 3],
    ['No test files found, exiting with code 1', 0],
  ],
  mocha: [
    ['  3 passing (9ms)\r\n  1 pending\r\n  2 failing\r\n', 5],
    ['  0 passing (1ms)\n  2 pending', 0],
  ],
  ava: [
    ['  2 tests passed\n  1 test skipped', 2],
    ['  1 test skipped', 0],
  ],
  uvu: [['  Total:     3\n  Passed:    2\n  Skipped:   1', 3]],
  bun: [[' 2 pass\n 1 skip\n 1 fail\nRan 4 tests across 1 file. [9.00ms]', 3]],
  pytest: [
    ['==== 1 failed, 2 passed, 1 warning in 0.12s ====', 3],
    ['no tests ran in 0.01s', 0],
    ['2 skipped, 1 deselected in 0.01s', 0],
    ['=== 1 error in 0.1s ===', null],
  ],
  unittest: [
    ['Ran 3 tests in 0.001s\n\nOK (skipped=1)', 2],
    ['Ran 0 tests in 0.000s\n\nNO TESTS RAN', 0],
  ],
  go: [
    ['?   \ta\t[no test files]\nok  \tb\t0.1s [no tests to run]', 0],
    ['?   \ta\t[no test files]\nok  \tb\t0.1s', null],
    ['FAIL\ta [build failed]\n?   \tb\t[no test files]', null],
    ['=== RUN   TestA\n--- PASS: TestA (0.00s)\n=== RUN   TestB\n--- SKIP: TestB (0.00s)\nok  \ta\t0.1s', 1],
  ],
  cargo: [
    [formatCargoSummary(2, 0) + formatCargoSummary(3, 1) + formatCargoSummary(0, 0), 5],
    [formatCargoSummary(0, 4), 0],
  ],
  Maven: [
    [
      '[INFO] Tests run: 3, Failures: 0, Errors: 0, Skipped: 1, Time elapsed: 0.1 s\n[INFO] Tests run: 3, Failures: 0, Errors: 0, Skipped: 1',
      2,
    ],
    ['[INFO] No tests to run.', 0],
  ],
  Gradle: [
    ['> Task :test FAILED\n5 tests completed, 1 failed, 2 skipped', 3],
    ['> Task :test NO-SOURCE', 0],
    ['> Task :a:test NO-SOURCE\n> Task :b:test', null],
  ],
  rspec: [['4 examples, 1 failure, 1 pending', 3]],
  minitest: [['2 runs, 0 assertions, 0 failures, 0 errors, 2 skips', 0]],
  PHPUnit: [
    ['OK (3 tests, 4 assertions)', 3],
    ['Tests: 3, Assertions: 2, Failures: 1, Skipped: 1.', 2],
    ['No tests executed!', 0],
  ],
  ExUnit: [['1 doctest, 4 tests, 0 failures, 2 skipped', 3]],
  'other programs': [
    ['Compiled successfully', null],
    ['12 modules in 0.4s', null],
  ],
};

describe('countTests', () => {
  for (const [runner, summaries] of Object.entries(SUMMARIES)) {
    it(`reads ${runner}`, () => {
      for (const [output, count] of summaries) assert.equal(countTests(output, false), count, output);
    });
  }
});
