// How many tests ran, from the summary lines of common test runners. Skipped tests did not run.

type Reader = (output: string) => number[];

/** A count for each line that matches. */
function createLineReader(pattern: RegExp, count: (...groups: string[]) => number): Reader {
  return (output) => [...output.matchAll(pattern)].map((match) => count(...match.slice(1)));
}

/** Adds up the numbers before the given words: `2 passed, 1 failed`. */
function sumCounts(summary: string | undefined, words: string): number {
  const counts = [...(summary ?? '').matchAll(new RegExp(`(\\d+) (?:${words})\\b`, 'g'))];
  return counts.reduce((sum, [, count]) => sum + Number(count), 0);
}

const countExecuted = (summary: string): number => sumCounts(summary, 'passed|failed');
const countUnskipped = (total: string, skipped?: string): number => Math.max(0, Number(total) - Number(skipped ?? 0));
const returnZero = (): number => 0;

/** node:test counts a file that holds no test as one passing test, named after the file. */
const readNodeTestCounts: Reader = (output) => {
  const counts = createLineReader(/^[#ℹ] (?:pass|fail|cancelled) +(\d+)$/gm, Number)(output);
  const bareFiles = output.match(/^(?:ok \d+ -|✔) \S+\.[cm]?[jt]s(?: \([\d.]+ms\))?$/gm)?.length ?? 0;
  // Such a file may as well be a script of plain assertions, so it leaves the count unknown.
  return bareFiles && bareFiles >= counts.reduce((sum, count) => sum + count, 0) ? [NaN] : counts;
};

/** Without -v, `ok` says only that some test of the package ran. */
const readGoTestCounts: Reader = (output) => {
  const packages = [...output.matchAll(/^(?:(ok|FAIL|\?) *\t\S+[\t ](.*)|\t\S+\t+coverage: .*)$/gm)];
  if (!packages.length) return [];
  if (packages.some(([, , rest]) => /\[(build|setup) failed\]/.test(rest ?? ''))) return [NaN];
  if (/^=== RUN /m.test(output)) return [output.match(/^--- (PASS|FAIL): /gm)?.length ?? 0];
  return packages.map(([, status, rest = '']) => (!status || /\[no test(s to run| files)\]/.test(rest) ? 0 : NaN));
};

const UVU_SUMMARY = /^ {2}Total: +(\d+)\n {2}Passed: +\d+$/gm;
const UVU_SUITE_RESULT = /[•✘] {3}\(\d+ \/ \d+\)$/m;

/**
 * Whether `output` has a suite's result and no summary after it. uvu 0.5.2 exits with 0 when a test's promise
 * never settles, although the remaining tests did not run and earlier ones may have failed.
 */
export function hasUnfinishedTestRun(output: string): boolean {
  return UVU_SUITE_RESULT.test(output.replace(/\r\n?/g, '\n').split(UVU_SUMMARY).at(-1)!);
}

const READERS: Record<string, Reader[]> = {
  node: [readNodeTestCounts],
  jest: [
    createLineReader(/^Tests: +(.*\d+ total)$/gm, countExecuted),
    createLineReader(/^No tests found(?:,| related|$)/gm, returnZero),
  ],
  vitest: [
    createLineReader(/^ +Tests {2}(\d.*\(\d+\)|no tests)$/gm, countExecuted),
    createLineReader(/^No test files found, exiting/gm, returnZero),
  ],
  mocha: [
    createLineReader(/^ {2}(\d+) (?:passing \(\d+\w+\)|failing)$/gm, Number),
    createLineReader(/^Error: No test files found/gm, returnZero),
  ],
  ava: [
    createLineReader(/^ {2}(\d+) tests? (?:passed|failed)$/gm, Number),
    createLineReader(
      /^ {2}(?:\d+ tests? (?:skipped|todo)$|. Couldn.t find any (?:files to test|matching tests))/gm,
      returnZero,
    ),
  ],
  uvu: [createLineReader(UVU_SUMMARY, Number)],
  bun: [
    (output) =>
      /^Ran \d+ tests? across/m.test(output) ? createLineReader(/^ *(\d+) (?:pass|fail)$/gm, Number)(output) : [],
    createLineReader(/^(?:No tests found!|error: 0 test files matching)/gm, returnZero),
  ],
  pytest: [
    createLineReader(
      /^(?:=+ )?(no tests ran|\d+ (?:x?passed|x?failed|skipped|deselected|warnings?|errors?)(?:, \d+ [a-z ]+?)*) in [\d.]+s(?: \([\d:]+\))?(?: =+)?$/gm,
      (summary) =>
        // An error while collecting hides how many tests there are.
        sumCounts(summary, 'errors?') && !countExecuted(summary)
          ? NaN
          : sumCounts(summary, 'passed|failed|xpassed|errors?'),
    ),
  ],
  unittest: [createLineReader(/^Ran (\d+) tests? in [\d.]+s$(?:\s+[A-Z ]+\(.*?skipped=(\d+))?/gm, countUnskipped)],
  go: [
    readGoTestCounts,
    createLineReader(/^(?:go: warning: "\S+" matched no packages|no packages to test)$/gm, returnZero),
  ],
  cargo: [
    createLineReader(/^test result: \w+\. (.*)$/gm, countExecuted),
    createLineReader(/^ +Summary \[.*\] \d+ tests? run: (.*)$/gm, countExecuted),
  ],
  maven: [
    // The line for each class continues with its time; the module's total does not.
    createLineReader(
      /^(?:\[\w+\] )?Tests run: (\d+), Failures: \d+, Errors: \d+, Skipped: (\d+)(?:, Flakes: \d+)?$/gm,
      countUnskipped,
    ),
    createLineReader(/^\[INFO\] (?:No tests to run|Tests are skipped)\.$/gm, returnZero),
  ],
  gradle: [
    createLineReader(/^(\d+) tests? completed(?:, \d+ failed)?(?:, (\d+) skipped)?$/gm, countUnskipped),
    // Gradle counts only when something failed.
    (output) =>
      /^\d+ tests? completed/m.test(output)
        ? []
        : createLineReader(/^> Task \S*:test(?: (\S+))?$/gm, (state) => (/NO-SOURCE|SKIPPED/.test(state) ? 0 : NaN))(
            output,
          ),
  ],
  rspec: [createLineReader(/^(\d+) examples?, \d+ failures?(?:, (\d+) pending)?/gm, countUnskipped)],
  minitest: [createLineReader(/^(\d+) runs, \d+ assertions, \d+ failures, \d+ errors, (\d+) skips/gm, countUnskipped)],
  phpunit: [
    createLineReader(/^OK \((\d+) tests?, \d+ assertions?\)$/gm, Number),
    createLineReader(/^Tests: (\d+), Assertions: \d+(?:.*?Skipped: (\d+))?/gm, countUnskipped),
    createLineReader(/^No tests executed!$/gm, returnZero),
  ],
  exUnit: [
    createLineReader(/^((?:\d+ (?:doctests?|propert(?:y|ies)|tests?), )+\d+ failures?.*)$/gm, (summary) =>
      // Newer versions put the excluded tests in brackets, outside the total.
      Math.max(
        0,
        sumCounts(summary, 'doctests?|propert(?:y|ies)|tests?') - sumCounts(summary.split('(')[0], 'skipped|excluded'),
      ),
    ),
    createLineReader(/^There are no tests to run$/gm, returnZero),
  ],
};

/**
 * Null if no known test runner reports a count. `isTruncated` means that the start of `output` is missing, and maybe
 * other summaries with it.
 */
export function countTests(output: string, isTruncated: boolean): number | null {
  const text = output.replace(/\r\n?/g, '\n');
  const counts = Object.values(READERS).flatMap((readers) => readers.flatMap((read) => read(text)));
  const total = counts.reduce((sum, count) => sum + (count || 0), 0);
  if (total > 0) return total;
  return !counts.length || isTruncated || counts.some(Number.isNaN) ? null : 0;
}
