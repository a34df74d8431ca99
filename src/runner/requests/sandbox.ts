// Refuses a request that would start agents where the sandbox cannot start.
import { loadConfig } from '../../config/load';
import type { Run } from '../../runs/model/model';
import { getOriginDirectory } from '../../runs/model/paths';
import type { RequestOf } from '../../runs/policy/requests';
import { requireSandbox } from '../../sandbox/sandbox';
import { findUnmergedRun } from '../../workflows/worktree/run-factory';
import type { Runner } from '../core/runner';

/** A run on GitHub Actions needs no sandbox on the user's machine. */
const isDelegated = (runner: Runner, host: Run['options']['on']): boolean =>
  host === 'actions' && runner.host.isPersistent;

export async function requireSandboxToResume(runner: Runner, id: string, host?: Run['options']['on']): Promise<void> {
  const { run, config } = runner.getContext(runner.getRootId(id));
  if (config.agent.sandbox && !isDelegated(runner, host ?? run.options.on)) await requireSandbox(run.origin.checkout);
}

export async function requireSandboxToStart(
  runner: Runner,
  { project, target, on }: RequestOf<'start'>,
): Promise<void> {
  const existing = findUnmergedRun(runner, project, target.path);
  if (existing) {
    await runner.reloadConfig(runner.getContext(existing.id));
    return requireSandboxToResume(runner, existing.id, on);
  }
  if (loadConfig(getOriginDirectory(project)).agent.sandbox && !isDelegated(runner, on))
    await requireSandbox(project.checkout);
}
