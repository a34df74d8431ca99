// Runs one process in a worktree, in the sandbox if it is enabled.
import path from 'node:path';
import type { Config } from '../config/schema';
import { type ProcessResult, type ProcessSpec, runProcess } from '../process/run';
import { getOriginDirectory } from '../runs/model/paths';
import type { SandboxDenial } from '../sandbox/denials';
import { type Access, buildPolicy, type Policy, tryCreateDirectory } from '../sandbox/policy';
import { runSandboxed, type SandboxResult } from '../sandbox/sandbox';
import { prepareToolchainAccess } from '../sandbox/toolchains';
import { prepareWorktreeAccess } from '../sandbox/worktree-access';
import { buildWorktreeEnvironment, type WorkingCopy } from '../worktrees/environment';

/** `hasFailed` is false if the process succeeded anyway, as many tools do without their telemetry or their cache. */
export type DenialListener = (denial: SandboxDenial, hasFailed: boolean) => void;

interface WorktreeProcessOptions {
  config: Config;
  workingCopy: WorkingCopy;
  stateDirectory: string;
  onDenial: DenialListener;
  /** The branch that the process may move. */
  branch?: string;
  readOnly?: boolean;
  /** Further access. It is called only if the sandbox is enabled, since it may create files. */
  prepareAccess?: () => Access[];
  startSandbox?: typeof runSandboxed;
}

export function buildProjectPolicy(
  { agent: { sandbox } }: Config,
  project: Pick<WorkingCopy, 'checkout' | 'subfolder'>,
  ...accesses: Access[]
): Policy {
  const grants = typeof sandbox === 'object' ? sandbox : {};
  // A name with an extension may be meant as a file.
  grants.write?.filter((file) => !path.extname(file)).forEach(tryCreateDirectory);
  return buildPolicy(prepareToolchainAccess([project.checkout, getOriginDirectory(project)]), grants, ...accesses);
}

/** Passes each denial to `onDenial`. If the process failed, they also end its output, which the next agent reads. */
export function reportDenials({ denials, ...result }: SandboxResult, onDenial: DenialListener): ProcessResult {
  const hasFailed = result.ending !== 'aborted' && result.exitCode !== 0;
  for (const denial of denials) onDenial(denial, hasFailed);
  if (!hasFailed || !denials.length) return result;
  const denialMessages = denials.map(({ text }) => text);
  return { ...result, denialMessages, output: [result.output, ...denialMessages].join('\n') };
}

export async function runInWorktree(spec: ProcessSpec, options: WorktreeProcessOptions): Promise<ProcessResult> {
  const { config, workingCopy, stateDirectory, branch = '', readOnly, startSandbox = runSandboxed } = options;
  const worktreeSpec = { redactsOutput: true, ...spec, env: { ...buildWorktreeEnvironment(workingCopy), ...spec.env } };
  if (!config.agent.sandbox) return runProcess(worktreeSpec);
  const policy = buildProjectPolicy(
    config,
    workingCopy,
    prepareWorktreeAccess({ worktree: workingCopy.worktree, branch }, stateDirectory, readOnly),
    ...(options.prepareAccess?.() ?? []),
    { write: spec.writablePaths },
  );
  return reportDenials(await startSandbox(worktreeSpec, policy), options.onDenial);
}
