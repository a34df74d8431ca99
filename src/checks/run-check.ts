import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { stripVTControlCharacters } from 'node:util';
import { CONFIG_FILE } from '../config/schema';
import type { Executor, ProcessResult } from '../process/run';
import { runShell } from '../process/shell';
import { hasHiddenFailure, hasPrintedFailure, wrapToReportHiddenFailures } from '../shell/hidden-failures';
import { convertMinutesToMs, pluralize, toSingleLine } from '../util/format';
import { runConcurrently, runExclusively } from './check-lock';
import { findEnvironmentCause, hasBindFailure } from './environment-failure';
import { describeMissingTool } from './missing-tool';
import { mayHaveSkippedSteps } from './reports/early-exit';
import { countRunnerReports, prepareTestReport, readTestResults } from './reports/test-report';
import type { TestResult } from './reports/test-result';
import { saveTestResults } from './stored-tests';
import { countTests, hasUnfinishedTestRun } from './test-count';
import type { CheckResult } from './types';

/** Test runners then neither watch nor ask questions. */
const NON_INTERACTIVE_ENV = { CI: 'true', NO_COLOR: '1', FORCE_COLOR: '0', CARGO_TERM_COLOR: 'never' };
/** An output of this size may have been truncated at its start. */
const TRUNCATION_THRESHOLD_BYTES = 60_000;

export interface CheckOptions {
  execute: Executor;
  cwd: string;
  /** The variables that point at the worktree, which `execute` sets. */
  worktreeEnv?: Record<string, string>;
  timeoutMinutes: number;
  logFile: string;
  signal: AbortSignal;
  /** No other check may run meanwhile. */
  isExclusive?: boolean;
  /** The command runs no tests, so it runs exactly as it is given. */
  isSetUp?: boolean;
}

/**
 * Runs one shell command and returns its result. Per-test results are stored beside `logFile`. Throws the signal's
 * reason if it is aborted.
 */
export async function runCheck(command: string, options: CheckOptions): Promise<CheckResult> {
  const runWithLock = options.isExclusive ? runExclusively : runConcurrently;
  const { run, testResults, incomplete } = await runWithLock(() => runCommand(command, options), options.signal);
  options.signal.throwIfAborted();
  const result = interpretRun(command, run, testResults, options);
  if (!testResults) return result;
  saveTestResults(options.logFile, testResults);
  return { ...result, hasTestResults: true, ...(incomplete && { incomplete }) };
}

async function runCommand(
  command: string,
  { cwd, timeoutMinutes, logFile, signal, execute, isSetUp, worktreeEnv }: CheckOptions,
): Promise<{ run: ProcessResult; testResults?: TestResult[]; incomplete?: boolean }> {
  const spec = { cwd, env: NON_INTERACTIVE_ENV, timeoutMs: convertMinutesToMs(timeoutMinutes), signal, logFile };
  if (isSetUp) return { run: await runShell(wrapToReportHiddenFailures(command), spec, execute) };
  const reportDirectory = fs.realpathSync(fs.mkdtempSync(path.join(os.tmpdir(), 'ralph-report-')));
  try {
    const report = prepareTestReport(command, cwd, reportDirectory, worktreeEnv);
    const run = await runShell(
      wrapToReportHiddenFailures(report.command),
      { ...spec, env: { ...spec.env, ...report.env }, onStdout: report.onStdout, writablePaths: [reportDirectory] },
      execute,
    );
    const testResults = run.ending === 'exited' ? readTestResults(report) : undefined;
    const incomplete =
      run.exitCode !== 0 &&
      testResults?.some(({ status }) => status === 'failed') &&
      mayHaveSkippedSteps(command, cwd, countRunnerReports(report));
    return { run, testResults, incomplete };
  } finally {
    fs.rmSync(reportDirectory, { recursive: true, force: true, maxRetries: 3 });
  }
}

function interpretRun(
  command: string,
  run: ProcessResult,
  testResults: TestResult[] | undefined,
  { cwd, timeoutMinutes }: CheckOptions,
): CheckResult {
  const output = stripVTControlCharacters(run.output);
  const denials = run.denialMessages;
  const result = { output, durationMs: run.durationMs, tests: null, failures: null, ...(denials && { denials }) };
  if (run.ending === 'not-found') {
    return { ...result, outcome: 'missing-tool', detail: `bash could not be started: ${toSingleLine(output)}` };
  }
  if (run.ending !== 'exited') {
    const remediation = `If it runs in watch mode, make it run once; if it is just slow, raise loop.checkTimeoutMinutes in ${CONFIG_FILE}`;
    return {
      ...result,
      outcome: 'timeout',
      detail: `still running after ${pluralize(timeoutMinutes, 'minute')}. ${remediation}`,
    };
  }

  const executedCount = testResults?.filter(({ status, name, file }) => status !== 'skipped' && name !== file).length;
  const tests =
    countTests(output, Buffer.byteLength(run.output) >= TRUNCATION_THRESHOLD_BYTES) ?? (executedCount || null);
  const detail = run.exitCode === null ? 'ended by a signal' : `exit code ${run.exitCode}`;
  if (run.exitCode === 0 && hasPrintedFailure(command, output))
    return { ...result, outcome: 'failed', detail: 'it printed FAIL', tests };
  if (run.exitCode === 0 && hasUnfinishedTestRun(output))
    return {
      ...result,
      outcome: 'failed',
      detail: 'exit code 0, but the test runner exited before its summary',
      tests,
    };
  if (run.exitCode === 0 && hasHiddenFailure(output))
    return { ...result, outcome: 'passed', detail: 'passed, but a program in it failed', tests, inconclusive: true };
  if (run.exitCode === 0 && hasBindFailure(output)) {
    const warning = 'passed, but a server in it could not bind its port, so another server may have answered';
    return { ...result, outcome: 'passed', detail: warning, tests, inconclusive: true, environment: 'resource' };
  }
  if (run.exitCode === 0) return { ...result, outcome: 'passed', detail, tests };
  const missing = describeMissingTool(command, output, cwd);
  if (missing) return { ...result, outcome: 'missing-tool', detail: missing };
  const failures = testResults?.filter(({ status }) => status === 'failed').map(({ id }) => id) ?? null;
  const cause = findEnvironmentCause(output);
  // A denied connection prints the errors of an outage, but no retry can help.
  const environment = denials && cause === 'network' ? undefined : cause;
  return { ...result, outcome: 'failed', detail, tests, failures, environment };
}
