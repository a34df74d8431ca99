import fs from 'node:fs';
import path from 'node:path';
import { createEnvironmentError, getRetryPolicy } from '../checks/environment-failure';
import { type CheckOptions, runCheck } from '../checks/run-check';
import type { CheckResult } from '../checks/types';
import { detectComponents } from '../config/components/detect';
import { findUnfrozenInstall } from '../config/components/node-install';
import { listSetupCommands } from '../config/components/selection';
import type { Component } from '../config/components/types';
import {
  endCondition,
  listRunTree,
  recordNotice,
  type RunReader,
  type RunWriter,
  shouldReuseWorktrees,
} from '../run-context/context';
import { getTrashDirectory, getWorkingCopy } from '../run-context/locations';
import type { Run } from '../runs/model/model';
import { getProjectDirectory } from '../runs/model/paths';
import { RalphError } from '../util/errors';
import { convertMinutesToMs, truncateStart } from '../util/format';
import { retryWhile } from '../util/retry';
import { computeDigest } from '../util/text';
import type { WorkingCopy } from '../worktrees/environment';
import { runWithInventory, tryReuseSetUp } from '../worktrees/inventory';
import { createPythonEnvironment } from '../worktrees/python';
import { tryUpdateSubmodules } from '../worktrees/submodules';
import { recordToolActivity } from '../worktrees/tool-activity';
import { buildCheckOptions, trackToolOutputs } from './checks';
import { findSetUpInputs } from './setup-inputs';
import { runAsSetUp } from './shared-git';

const SUBMODULE_COMMAND = 'git submodule update --init --recursive';
const LOCKFILE_ERROR = /lock ?file|package-lock/i;
const MAKES_VENV = /-m\s+venv\b|(?<![\w-])virtualenv\b|\buv\s+(venv|sync)\b/;
/** `uv pip` needs no pip, and `--user` fails in a virtual environment. */
const RUNS_PIP = /(?<!\buv\s+)\bpip[\d.]*\s+(-\S+\s+)*install\b(?!.*\s--user\b)/;

/** Lists the commands that set up a worktree of the run, whose project is in `projectDirectory`. */
export function listSetUpCommands(
  { spec, origin }: { spec: Pick<Run['spec'], 'setup'>; origin: Pick<Run['origin'], 'subfolder'> },
  projectDirectory: string,
  getComponents = (): Component[] => detectComponents(projectDirectory),
): string[] {
  const root = path.resolve(projectDirectory, path.relative(origin.subfolder, ''));
  const submoduleCommands = fs.existsSync(path.join(root, '.gitmodules')) ? [SUBMODULE_COMMAND] : [];
  return spec.setup ?? [...submoduleCommands, ...listSetupCommands(getComponents())];
}

/** Call before `commands`, so that their installs do not reach the user's environment. */
export async function ensurePythonEnvironment(
  workingCopy: WorkingCopy,
  commands: string[],
  signal: AbortSignal,
): Promise<void> {
  if (commands.some((command) => MAKES_VENV.test(command))) return;
  await createPythonEnvironment(workingCopy, signal, { needsPip: commands.some((command) => RUNS_PIP.test(command)) });
}

/** Retries an environment failure, and throws `environment` if that persists. */
async function runWithRetries(command: string, options: CheckOptions): Promise<CheckResult> {
  const runOnce = (isExclusive: boolean): Promise<CheckResult> =>
    runCheck(command, { ...options, isSetUp: true, isExclusive });
  const first = await runOnce(false);
  const cause = first.outcome === 'failed' && first.environment;
  if (!cause) return first;
  const isBlocked = ({ outcome, environment }: CheckResult): boolean => outcome === 'failed' && environment === cause;
  const result = await retryWhile(
    () => runOnce(cause === 'resource'),
    isBlocked,
    getRetryPolicy(cause, options.signal),
  );
  if (isBlocked(result)) throw createEnvironmentError(command, cause, result.output);
  return result;
}

/**
 * Throws `environment` if the machine prevents `command`, and `setup` for any other failure. With
 * `allowsStaleLockfile`, a frozen install that rejects its lockfile is repeated unfrozen, and `isStale` is then true.
 */
export async function runSetUpCommand(
  command: string,
  { checkout, worktree }: WorkingCopy,
  options: CheckOptions,
  allowsStaleLockfile: boolean,
): Promise<{ isStale: boolean }> {
  const gitOptions = { timeoutMs: convertMinutesToMs(options.timeoutMinutes), signal: options.signal };
  if (command === SUBMODULE_COMMAND && (await tryUpdateSubmodules(checkout, worktree, gitOptions)))
    return { isStale: false };
  const first = await runWithRetries(command, options);
  const isRejected = allowsStaleLockfile && first.outcome === 'failed' && LOCKFILE_ERROR.test(first.output);
  const unfrozenCommand = isRejected ? findUnfrozenInstall(command) : null;
  const result = unfrozenCommand ? await runWithRetries(unfrozenCommand, options) : first;
  if (result.outcome === 'passed') return { isStale: unfrozenCommand !== null };
  const { denials } = result;
  const remediation =
    denials?.join(' ') ?? 'Fix it, or set worktree.setup in ralph-worktrees.yaml ([] for no set-up), then try again.';
  const output = result.output
    .split('\n')
    .filter((line) => !denials?.includes(line))
    .join('\n');
  throw new RalphError(
    'setup',
    `The set-up command \`${unfrozenCommand ?? command}\` failed (${result.detail}). ${remediation}\n${truncateStart(output, 2000)}`.trim(),
  );
}

/** Whether the lockfile of `command` was stale before any agent worked. Otherwise, a stale one is the work's defect. */
export function wasStaleAtBase(ctx: RunReader, command: string): boolean {
  return !ctx.run.spec.setup && listRunTree(ctx).some(({ staleInstalls }) => staleInstalls.includes(command));
}

export const describeStaleInstall = (command: string): string =>
  `\`${command}\` rejects the committed lockfile, so set-up runs \`${findUnfrozenInstall(command)}\`.`;

/** Resolves to the commands whose lockfiles are stale. */
async function runCommands(ctx: RunWriter, commands: string[]): Promise<string[]> {
  const { spec, iterations, pendingMerge, worktree } = ctx.run;
  const isAtBase = !spec.setup && !iterations.length && !pendingMerge;
  const staleInstalls: string[] = [];
  for (const command of commands) {
    recordNotice(ctx, `Setting up: ${command}`);
    const wasStale = wasStaleAtBase(ctx, command);
    const { isStale } = await recordToolActivity(worktree, () =>
      runAsSetUp(ctx, () =>
        runSetUpCommand(command, getWorkingCopy(ctx.run), buildCheckOptions(ctx), isAtBase || wasStale),
      ),
    );
    if (isStale) staleInstalls.push(command);
    if (isStale && !wasStale) recordNotice(ctx, describeStaleInstall(command));
  }
  return staleInstalls;
}

/**
 * Runs the set-up commands, unless they have already run here on the same inputs. `onlyIfReconfigured` is for a
 * worktree that may hold an agent's unfinished work, whose lockfiles are the agent's to install.
 */
export async function ensureSetUp(ctx: RunWriter, { onlyIfReconfigured = false } = {}): Promise<void> {
  const { run } = ctx;
  const configDigest = computeDigest(JSON.stringify(run.spec.setup));
  const midTask = run.iterations.at(-1)?.commit === null;
  const reconfigured = run.lockfiles ? !run.lockfiles.startsWith(configDigest) : run.spec.setup !== null;
  if (onlyIfReconfigured && midTask && !reconfigured) return;
  const commands = listSetUpCommands(run, getProjectDirectory(run));
  const lockfiles = `${configDigest}-${(await findSetUpInputs(getWorkingCopy(run), commands)).digest}`;
  const isInherited = !run.lockfiles && (await tryReuseSetUp(run.worktree, getTrashDirectory(ctx), lockfiles));
  const preparePython = (): Promise<void> =>
    recordToolActivity(run.worktree, () => ensurePythonEnvironment(getWorkingCopy(run), commands, ctx.signal));
  if (!commands.length || lockfiles === run.lockfiles)
    return preparePython().then(() => endCondition(ctx, 'set-up-failed'));
  let staleInstalls: string[] = [];
  const setUp = async (): Promise<void> => {
    await preparePython();
    staleInstalls = await trackToolOutputs(ctx, () => runCommands(ctx, commands));
  };
  if (isInherited) await preparePython();
  else await (run.parent && shouldReuseWorktrees(ctx) ? runWithInventory(run.worktree, lockfiles, setUp) : setUp());
  ctx.record({ type: 'set-up', lockfiles, ...(staleInstalls.length > 0 && { staleInstalls }) });
  endCondition(ctx, 'set-up-failed');
}
