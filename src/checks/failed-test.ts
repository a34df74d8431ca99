// Whether a failed command ran a test that failed, as opposed to finding no such test or failing for another reason.
import type { CheckResult } from './types';

const FAILED_TEST_PATTERNS = [
  /^[#ℹ] fail +[1-9]|^ *[1-9]\d* fail$/m,
  /\b[1-9]\d* (tests? )?(failed|failing|failures?)\b/,
  /\b(Failures|Errors|Failed): +[1-9]|\bassertions, \d+ failures, [1-9]/,
  /^\s*--- FAIL: |^FAILED \((failures|errors)=|\b[1-9]\d* errors? in [\d.]+s/m,
  /\bAssertionError\b/,
];
/** unittest reports a name that it cannot load as a failed test, and code on a command line is not a project test. */
const NO_SUCH_TEST = /\b_FailedTest\b|\[eval\]|File "<(string|stdin)>", line \d+, in <module>/;

export function hasFailedTest({ output, failures }: Pick<CheckResult, 'output' | 'failures'>): boolean {
  return (
    !NO_SUCH_TEST.test(output) &&
    (Boolean(failures?.length) || FAILED_TEST_PATTERNS.some((pattern) => pattern.test(output)))
  );
}
