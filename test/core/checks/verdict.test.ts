import assert from 'node:assert/strict';
import { judgeAttempt } from '../../../src/checks/verdict';

const buildResult = (outcome, overrides = {}) => ({
  outcome,
  detail: outcome,
  output: '',
  durationMs: 0,
  tests: null,
  failures: null,
  ...overrides,
});
const buildCheck = (outcome, overrides = {}) => ({
  command: 'test',
  role: 'validation',
  canFail: true,
  base: null,
  isExpectedFailure: false,
  ...buildResult(outcome),
  ...overrides,
});
const [PASS, FAIL] = [buildCheck('passed'), buildCheck('failed')];
const buildVerifyCheck = (outcome, overrides = {}) => buildCheck(outcome, { role: 'verify', ...overrides });
const VANISHED = buildCheck('passed', { tests: 0, base: buildResult('passed', { tests: 4 }) });
const HIDDEN_FAILURE = { inconclusive: true };
const CLAIM = { failure: null, signalledDone: true, stuckReason: null, expectedRed: null, finalMessage: '' };
const ON_PURPOSE = { ...CLAIM, expectedRed: 'test first' };
const buildFailedBase = (failures = null) => buildResult('failed', { failures });
const INCOMPLETE_BASE = buildResult('failed', { failures: ['a'], tests: 2, incomplete: true });

const CASES = {
  'a change with passing checks': ['verified', { checks: [PASS] }],
  'a change with no checks': ['unverified', {}],
  'one failing check among passing ones': ['failed', { checks: [PASS, FAIL] }],
  'an agent that failed, though the checks pass': [
    'failed',
    { checks: [PASS], claim: { ...CLAIM, failure: 'Timed out.' } },
  ],
  'a check that cannot fail': ['unverified', { checks: [buildCheck('passed', { canFail: false })] }],
  'a check that only reports, and fails': [
    'failed',
    { checks: [PASS, buildVerifyCheck('failed', { canFail: false })] },
  ],
  'a verify check that cannot fail, beside a green validation': [
    'verified',
    { checks: [PASS, buildVerifyCheck('passed', { canFail: false })] },
  ],
  'a verify check that hid a failure, beside a green validation': [
    'unverified',
    { checks: [PASS, buildVerifyCheck('passed', HIDDEN_FAILURE)] },
  ],
  'a validation that now hides a failure': [
    'unverified',
    { checks: [buildVerifyCheck('passed'), buildCheck('passed', { ...HIDDEN_FAILURE, base: buildResult('passed') })] },
  ],
  'a validation that hid a failure before': [
    'verified',
    {
      checks: [
        buildVerifyCheck('passed'),
        buildCheck('passed', { ...HIDDEN_FAILURE, base: buildResult('passed', HIDDEN_FAILURE) }),
      ],
    },
  ],
  'a verify check that is red with zero tests, beside a green build': [
    'unverified',
    { checks: [PASS, buildVerifyCheck('failed', { tests: 0 })] },
  ],
  'a verify check that is green with zero tests, beside a green build': [
    'verified',
    { checks: [PASS, buildVerifyCheck('passed', { tests: 0 })] },
  ],
  'a validation that is red for having no tests yet': [
    'verified',
    {
      checks: [
        buildVerifyCheck('passed'),
        buildCheck('failed', { tests: 0, base: buildResult('failed', { tests: 0 }) }),
      ],
    },
  ],
  'zero tests with exit code 0': ['unverified', { checks: [buildCheck('passed', { tests: 0 })] }],
  'zero tests with exit code 1': ['unverified', { checks: [buildCheck('failed', { tests: 0 })] }],
  'zero tests where the base had some': ['failed', { checks: [VANISHED] }],
  'a first failing test where the base had none': [
    'failed',
    { checks: [buildCheck('failed', { tests: 1, base: buildResult('failed', { tests: 0 }) })] },
  ],
  'an old failure that may have skipped a later step': [
    'unverified',
    { checks: [PASS, buildCheck('failed', { failures: ['a'], incomplete: true, base: INCOMPLETE_BASE })] },
  ],
  'a new failure in a command that may have skipped a later step': [
    'failed',
    {
      checks: [PASS, buildCheck('failed', { failures: ['a', 'b'], tests: 3, incomplete: true, base: INCOMPLETE_BASE })],
    },
  ],
  'a failure in a later step that the base did not reach': [
    'unverified',
    { checks: [PASS, buildCheck('failed', { failures: ['b'], tests: 5, base: INCOMPLETE_BASE })] },
  ],
  'red that the base had': ['unverified', { checks: [buildCheck('failed', { base: buildFailedBase() })] }],
  "red that the base had, in the task's own verify": [
    'failed',
    { checks: [buildCheck('failed', { role: 'verify', base: buildFailedBase() })] },
  ],
  'only old failures in a JUnit report': [
    'verified',
    { checks: [buildCheck('failed', { failures: ['a'], base: buildFailedBase(['a']) })] },
  ],
  'a new failure in a JUnit report': [
    'failed',
    { checks: [buildCheck('failed', { failures: ['b'], base: buildFailedBase(['a']) })] },
  ],
  'a command that still fails without per-test results, beside a passing one': [
    'unverified',
    { checks: [PASS, buildCheck('timeout', { base: buildResult('timeout') })] },
  ],
  'a command that no longer reaches the tests that it reported at the base': [
    'failed',
    { checks: [buildCheck('failed', { base: buildFailedBase(['a']) })] },
  ],
  'a failing test, where the base failed with none': [
    'failed',
    { checks: [buildCheck('failed', { failures: ['a'], base: buildFailedBase([]) })] },
  ],
  'a failure that no test explains, as at the base': [
    'unverified',
    { checks: [PASS, buildCheck('failed', { failures: [], base: buildFailedBase([]) })] },
  ],
  'a server that could not bind its port, as at the base': [
    'unverified',
    {
      checks: [
        PASS,
        buildCheck('passed', {
          ...HIDDEN_FAILURE,
          environment: 'resource',
          base: buildResult('passed', HIDDEN_FAILURE),
        }),
      ],
    },
  ],
  'red on purpose': ['unverified', { checks: [PASS, FAIL], claim: ON_PURPOSE }],
  'red on purpose on the last task': ['held', { checks: [FAIL], claim: ON_PURPOSE, red: 'held' }],
  'red on purpose in a repair': ['failed', { checks: [FAIL], claim: ON_PURPOSE, red: 'never' }],
  'a timeout called red on purpose': ['failed', { checks: [buildCheck('timeout')], claim: ON_PURPOSE }],
  "an earlier task's red, midway": ['unverified', { checks: [buildCheck('failed', { isExpectedFailure: true })] }],
  "an earlier task's red, at the end": [
    'failed',
    { checks: [buildCheck('failed', { isExpectedFailure: true })], red: 'held' },
  ],
  'a finding, whatever the checks say': ['held', { checks: [FAIL], findings: ['skipped'] }],
  'an approved finding with red checks': ['failed', { checks: [FAIL], findings: ['skipped'], waived: ['skipped'] }],
  'a finding beyond the approved one': [
    'held',
    { checks: [PASS], findings: ['skipped', 'deleted'], waived: ['skipped'] },
  ],
  'a finding that is kept for the review': ['verified', { checks: [PASS], findings: ['skipped'], kept: ['skipped'] }],
  'a kept finding that leaves no test': ['failed', { checks: [VANISHED], findings: ['skipped'], kept: ['skipped'] }],
  'an approved finding that leaves no test': [
    'unverified',
    { checks: [VANISHED], findings: ['skipped'], waived: ['skipped'] },
  ],
  'no change, called red on purpose': [
    'failed',
    { checks: [FAIL], claim: ON_PURPOSE, changed: false, mayChangeNothing: true },
  ],
  'no change': ['failed', { checks: [PASS], changed: false }],
  'no change, where none was needed and its verify passes': [
    'verified',
    { checks: [buildCheck('passed', { role: 'verify' })], changed: false, mayChangeNothing: true },
  ],
  'no change, where only the validation passes': [
    'unverified',
    { checks: [PASS], changed: false, mayChangeNothing: true },
  ],
  'no change and no check': ['failed', { changed: false, mayChangeNothing: true }],
};

describe('the verdict', () => {
  const defaultEvidence = {
    claim: CLAIM,
    changed: true,
    mayChangeNothing: false,
    errors: [],
    checks: [],
    findings: [],
    waived: [],
    isTestRemovalRequested: false,
    red: 'allowed',
  };
  for (const [description, [verdict, evidence]] of Object.entries(CASES)) {
    it(`on ${description} is ${verdict}`, () => {
      const judged = judgeAttempt({ ...defaultEvidence, ...evidence });
      assert.deepEqual([judged.verdict, judged.reason.length > 0], [verdict, true]);
    });
  }

  it('gives each reason a sentence of its own', () => {
    const reasons = ['A, so B', 'C.', 'D', 'E'];
    for (const evidence of [{ unverifiedReasons: reasons }, { findings: reasons }])
      assert.equal(
        judgeAttempt({ ...defaultEvidence, checks: [PASS], ...evidence }).reason,
        'A, so B. C. D. And 1 more.',
      );
  });
});
