// Per-test results of a shell command: `prepareTestReport` before it runs, and `readTestResults` after it exits.
import fs from 'node:fs';
import path from 'node:path';
import { buildChildEnvironment } from '../../process/environment';
import { isInspection } from '../../shell/inspection';
import { tryOrNull } from '../../util/errors';
import { listDirectory, toRealPath, tryLstat } from '../../util/files';
import { getPackagePath } from '../../util/package-root';
import { stopsAtFailingPackage } from './early-exit';
import { readJsonLines } from './formats/json-lines';
import { readJunit } from './formats/junit';
import { MAX_REPORT_BYTES, readLines } from './formats/read-chunks';
import { readTap } from './formats/tap';
import { listReportFiles } from './formats/report-files';
import { collectResults } from './result-list';
import type { ReportReader, RunnerAdapter } from './runners/adapter';
import { prepareCargo } from './runners/cargo';
import { prepareGo } from './runners/go';
import { prepareGradle } from './runners/gradle';
import { prepareMaven } from './runners/maven';
import { prepareNode } from './runners/node';
import { preparePhpunit } from './runners/phpunit';
import { preparePytest } from './runners/pytest';
import { prepareRspec } from './runners/rspec';
import type { ReportedTest } from './formats/reported-test';
import type { TestResult } from './test-result';

const ADAPTERS: RunnerAdapter[] = [
  prepareNode,
  preparePytest,
  prepareGo,
  prepareCargo,
  prepareMaven,
  prepareGradle,
  prepareRspec,
  preparePhpunit,
];
const STDOUT_FILE = 'stdout';

interface TestReport {
  /** The command to run in place of the original. */
  command: string;
  /** To add to the process's environment. */
  env: Record<string, string>;
  /** To pass as the process's `onStdout`, since any command may print TAP or JUnit XML. */
  onStdout: (chunk: Buffer) => void;
  cwd: string;
  reportDirectory: string;
  /** The versions of the report files that existed before the run. */
  staleFiles: Map<string, string>;
  readers: ReportReader[];
}

/**
 * Makes the known test runners that `command` starts, directly or through any wrapper, report each test.
 * `reportDirectory` must be new or empty, outside the project and writable by the command. The caller deletes it.
 * `envOverrides` are the variables that the command gets in any case, which the report's variables extend.
 */
export function prepareTestReport(
  command: string,
  cwd: string,
  reportDirectory: string,
  envOverrides: Record<string, string> = {},
): TestReport {
  // A command such as `grep` starts no runner, and takes less time than installing the scripts does.
  const adapters = isInspection(command) ? [] : ADAPTERS;
  if (adapters.length) fs.cpSync(getPackagePath('templates', 'reporters'), reportDirectory, { recursive: true });
  // The scripts find their entries in the environment by their own paths, which Node.js resolves.
  reportDirectory = toRealPath(reportDirectory);
  const baseEnv = { ...buildChildEnvironment(), ...envOverrides };
  const env: Record<string, string> = {};
  const readers: ReportReader[] = [];
  for (const prepareRunner of adapters) {
    const changes = prepareRunner({ command, cwd, reportDirectory, env: { ...baseEnv, ...env } });
    command = changes.command ?? command;
    Object.assign(env, changes.env);
    if (changes.readReports) readers.push(changes.readReports);
  }

  let stdoutSize = 0;
  const onStdout = (chunk: Buffer): void => {
    if (stdoutSize > MAX_REPORT_BYTES) return;
    stdoutSize += chunk.length;
    // After a failed write the file has a gap, so nothing more is appended, and the document stays truncated.
    if (tryOrNull(() => fs.appendFileSync(path.join(reportDirectory, STDOUT_FILE), chunk)) === null)
      stdoutSize = Infinity;
  };
  return { command, env, onStdout, cwd, reportDirectory, readers, staleFiles: listReportFiles(command, cwd) };
}

/** File names start with the time, so duplicates are numbered in the order in which the runners started. */
function listRunnerReports({ reportDirectory }: TestReport): string[] {
  const names = listDirectory(reportDirectory).filter((name) => name.endsWith('.jsonl'));
  return names.sort().map((name) => path.join(reportDirectory, name));
}

export const countRunnerReports = (report: TestReport): number => listRunnerReports(report).length;

function* readRunnerReports(report: TestReport): Generator<ReportedTest> {
  for (const readReports of report.readers) yield* readReports(readStdout(report, readLines));
  for (const file of listRunnerReports(report)) yield* readJsonLines(file);
}

function* readReportFiles({ command, cwd, staleFiles }: TestReport): Generator<ReportedTest> {
  for (const [file, version] of listReportFiles(command, cwd))
    if (staleFiles.get(file) !== version) yield* file.endsWith('.tap') ? readTap(file) : readJunit(file);
}

function* readStdout<T>({ reportDirectory }: TestReport, readFormat: (file: string) => Iterable<T>): Generator<T> {
  const file = path.join(reportDirectory, STDOUT_FILE);
  if (tryLstat(file)) yield* readFormat(file);
}

/**
 * The results of a command that has exited. Undefined if it reported no test, if a report is truncated, malformed or
 * too large, or if a failure may have ended the command before its last package.
 */
export function readTestResults(report: TestReport): TestResult[] | undefined {
  // The first source with results is used, since a runner's own reporters repeat the same tests under other names.
  const sources = [
    readRunnerReports(report),
    readReportFiles(report),
    readStdout(report, readTap),
    readStdout(report, readJunit),
  ];
  const readFirstSource = (): TestResult[] | undefined =>
    sources
      .values()
      .map((tests) => collectResults(tests, report.cwd))
      .find((results) => results.length > 0);
  const results = tryOrNull(readFirstSource) ?? undefined;
  const hasFailure = results?.some(({ status }) => status === 'failed');
  return hasFailure && stopsAtFailingPackage(report.command, report.cwd) ? undefined : results;
}
