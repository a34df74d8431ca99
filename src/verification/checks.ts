// A run's commands, the form of their results in the journal, and what they write in the run's own worktree.
import { randomBytes } from 'node:crypto';
import path from 'node:path';
import type { TestResult } from '../checks/reports/test-result';
import { type CheckOptions, runCheck } from '../checks/run-check';
import { hasStoredTests, streamTestResults } from '../checks/stored-tests';
import type { CheckResult } from '../checks/types';
import { detectComponents } from '../config/components/detect';
import { listCheckCommands } from '../config/components/selection';
import { readStatus, type Status } from '../git/status';
import { relocateCommand } from '../plans/parsing/author-root';
import type { RunReader, RunWriter } from '../run-context/context';
import { createExecutor } from '../run-context/executor';
import { getWorkingCopy, getWorkspace } from '../run-context/locations';
import { layout } from '../runs/journal/layout';
import type { Check } from '../runs/model/events';
import type { Run } from '../runs/model/model';
import { getProjectDirectory } from '../runs/model/paths';
import { readJson, toPosix } from '../util/files';
import { buildWorktreeEnvironment } from '../worktrees/environment';
import { retryWithoutGeneratedFiles } from '../worktrees/file-backup';
import { findToolOutputs, watchToolOutputs } from '../worktrees/snapshot';
import { recordToolActivity } from '../worktrees/tool-activity';
import { computeFingerprint, toAbsolutePath } from '../worktrees/workspace';
import { excusePendingTests } from './acceptance-tests';
import { computeSandboxDigest } from './denied-checks';

/** The journal keeps this much of a check's output; its log has the rest. */
const MAX_JOURNAL_OUTPUT_LENGTH = { passed: 1000, otherwise: 6000 };

export const createCheckLogPath = ({ run, services }: RunReader): string =>
  path.join(layout.getLogsDirectory(services.stateDirectory, run.id), `check-${randomBytes(4).toString('hex')}.log`);

export const toJournalLogPath = ({ services }: RunReader, logFile: string): string =>
  toPosix(path.relative(services.stateDirectory, logFile));

/** The options for a command in the run's worktree, or in the check worktree at `checkWorktree`. */
export function buildCheckOptions(ctx: RunWriter, checkWorktree?: string): CheckOptions {
  const { run, config, signal } = ctx;
  const workingCopy = { ...getWorkingCopy(run), worktree: checkWorktree ?? run.worktree };
  return {
    execute: createExecutor(ctx, { checkWorktree }),
    cwd: path.join(workingCopy.worktree, workingCopy.subfolder),
    worktreeEnv: buildWorktreeEnvironment(workingCopy),
    timeoutMinutes: config.loop.checkTimeoutMinutes,
    logFile: createCheckLogPath(ctx),
    signal,
  };
}

/** Returns `command` as it is executed: in a plan's command, the author's paths are rewritten to the worktree. */
export function relocateRunCommand(run: Run, command: string): string {
  if (run.spec.validation?.includes(command)) return command;
  return relocateCommand(command, run.spec.authorRoots, getProjectDirectory(run));
}

export function listValidationCommands(run: Run, projectDirectory = getProjectDirectory(run)): string[] {
  if (run.spec.validation) return [...new Set(run.spec.validation)];
  return listCheckCommands(detectComponents(projectDirectory));
}

export function readPackageScripts(
  { run }: RunReader,
  projectDirectory = getProjectDirectory(run),
): Record<string, unknown> {
  const manifest = readJson(path.join(projectDirectory, 'package.json')) as { scripts?: object } | null;
  return { ...manifest?.scripts };
}

/** Returns null if `check` has no per-test results on this machine. */
export function streamCheckTests({ services }: RunReader, check: Check): IteratorObject<TestResult> | null {
  return streamTestResults(path.join(services.stateDirectory, check.log));
}

/** Whether `check` had per-test results that are not on this machine. */
export function hasMissingTestResults({ services }: RunReader, check: Check): boolean {
  return check.hasTestResults === true && !hasStoredTests(path.join(services.stateDirectory, check.log));
}

/** Like `streamCheckTests`, but holds every result in memory. */
export function loadCheckTests(ctx: RunReader, check: Check): TestResult[] | null {
  return streamCheckTests(ctx, check)?.toArray() ?? null;
}

/**
 * Runs `command` in the run's own worktree, where it sees ignored files beside those of `tree`. No agent may be working
 * there. The result is never reused.
 */
export async function runWorktreeCheck(ctx: RunWriter, command: string, tree: string): Promise<Check> {
  const [workspace, options] = [getWorkspace(ctx), buildCheckOptions(ctx)];
  const runOnce = (): Promise<CheckResult> =>
    recordToolActivity(workspace.root, () => runCheck(relocateRunCommand(ctx.run, command), options));
  const result = await trackToolOutputs(ctx, () =>
    retryWithoutGeneratedFiles(workspace, runOnce, ({ outcome, output }) => (outcome === 'failed' ? output : '')),
  );
  return toJournalCheck(ctx, result, { command, role: 'validation', tree: `${tree}+worktree` }, options.logFile);
}

/** Converts `result` to the form stored in the journal. */
export function toJournalCheck(
  ctx: RunReader,
  result: CheckResult,
  request: Pick<Check, 'command' | 'role' | 'tree'>,
  logFile: string,
): Check {
  const passed = result.outcome === 'passed';
  const output = result.output.slice(
    -(passed ? MAX_JOURNAL_OUTPUT_LENGTH.passed : MAX_JOURNAL_OUTPUT_LENGTH.otherwise),
  );
  const log = toJournalLogPath(ctx, logFile);
  const check: Check = { ...result, output, ...request, log, weight: passed ? 'pass' : 'fail' };
  if (check.denials) check.sandboxDigest = computeSandboxDigest(ctx.config);
  return excusePendingTests(ctx, check, () => loadCheckTests(ctx, check));
}

/** Records the files that tools wrote in the worktree, so that they are not attributed to an agent. */
export function recordToolOutputs(
  ctx: RunWriter,
  after: Status,
  wasRewritten: (file: string) => boolean,
  before?: Status,
): void {
  const files = findToolOutputs(getWorkspace(ctx), after, wasRewritten, before);
  if (Object.keys(files).length) ctx.record({ type: 'byproducts', files });
}

/** Records `files` as tool outputs, so that they are never treated as work to commit. */
export function excludeFromCommits(ctx: RunWriter, files: string[]): void {
  const fingerprints = files.map(
    (file) => [file, computeFingerprint(toAbsolutePath(getWorkspace(ctx), file))] as const,
  );
  if (files.length) ctx.record({ type: 'byproducts', files: Object.fromEntries(fingerprints) });
}

export async function trackToolOutputs<T>(ctx: RunWriter, task: () => Promise<T>): Promise<T> {
  const before = await readStatus(ctx.run.worktree);
  const wasRewritten = watchToolOutputs(getWorkspace(ctx));
  try {
    return await task();
  } finally {
    recordToolOutputs(ctx, await readStatus(ctx.run.worktree), wasRewritten, before);
  }
}
