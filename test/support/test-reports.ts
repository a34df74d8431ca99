import { prepareTestReport, readTestResults } from '../../src/checks/reports/test-report';
import { runShell } from '../../src/process/shell';
import path from 'node:path';
import { createTempDir } from './temp';

/** Runs `command` in `cwd` with per-test reporting. `statuses` maps each result's id to its status. */
export async function runWithReport(command, cwd) {
  const report = prepareTestReport(command, cwd, path.join(createTempDir(), 'test reports'));
  const env = { CI: 'true', NO_COLOR: '1', ...report.env };
  const { exitCode, output } = await runShell(report.command, { cwd, env, onStdout: report.onStdout });
  const results = readTestResults(report);
  const statuses = results && Object.fromEntries(results.map(({ id, status }) => [id, status]));
  return { exitCode, output, results, statuses };
}
