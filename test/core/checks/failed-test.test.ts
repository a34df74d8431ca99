import assert from 'node:assert/strict';
import { hasFailedTest } from '../../../src/checks/failed-test';

const listMisclassified = (expected: boolean, outputs: string[]): string[] =>
  outputs.filter((output) => hasFailedTest({ output, failures: null }) !== expected);

describe('hasFailedTest', () => {
  it('is true if the test runner reports a failed test', () => {
    const outputs = [
      '# pass 1\n# fail 1',
      'Tests:       1 failed, 2 passed, 3 total',
      '  2 passing (4ms)\n  1 failing',
      '1 error in 0.05s',
      'FAILED (failures=1)',
      '--- FAIL: TestAdd (0.00s)',
      'test result: FAILED. 1 passed; 1 failed; 0 ignored',
      'Tests run: 2, Failures: 1, Errors: 0, Skipped: 0',
      'Failed!  - Failed:     1, Passed:     1',
      '2 examples, 1 failure',
    ];
    assert.deepEqual(listMisclassified(true, outputs), []);
    assert.ok(hasFailedTest({ output: '', failures: ['adds'] }));
  });

  it('is false if the test does not exist, or the command fails for another reason', () => {
    const outputs = [
      '# pass 2\n# fail 0',
      'No test files found, exiting with code 1',
      'ERROR: not found: tests/test_a.py::test_new\nno tests ran in 0.01s',
      'ERROR: test_new (unittest.loader._FailedTest.test_new)\nFAILED (errors=1)',
      'AssertionError [ERR_ASSERTION]: no such test\n    at [eval]:1:1',
      '2 passed in 0.1s\nFAIL Required test coverage of 90% not reached.',
      '0 examples, 0 failures, 1 error occurred outside of examples',
    ];
    assert.deepEqual(listMisclassified(false, outputs), []);
  });
});
