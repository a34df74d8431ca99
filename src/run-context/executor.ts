// Starts a run's processes, and records what the sandbox denied them.
import type { Agent } from '../agents/drivers';
import { listAgentRequirements } from '../agents/requirements';
import { prepareAgentAccess } from '../agents/sandbox-access';
import { type Executor, runProcess } from '../process/run';
import { runGitWithSandboxedHooks } from '../sandbox/git-hooks';
import { prepareWorktreeAccess } from '../sandbox/worktree-access';
import { requireLinked } from '../worktrees/links';
import type { RunReader, RunWriter } from './context';
import { registerCopiedSecrets } from './copied-secrets';
import { getRunCommonDir, getWorkingCopy } from './locations';
import { buildProjectPolicy, type DenialListener, reportDenials, runInWorktree } from './worktree-process';

/** A denial is urgent if its process failed. */
function createDenialRecorder(ctx: RunWriter): DenialListener {
  return ({ text, grant }, urgent) => {
    const isRecorded = ctx.run.notices.some((notice) => notice.text === text && (notice.urgent || !urgent));
    if (!isRecorded) ctx.record({ type: 'noticed', text, urgent, grant });
  };
}

/** A job has the model's key in its environment only for the agent, whether or not the sandbox is on. */
function unsetModelKeys({ config, services }: RunReader): Record<string, undefined> {
  const names = services.host.isPersistent ? [] : listAgentRequirements(config).flatMap(({ secrets }) => secrets);
  return Object.fromEntries(names.map((name) => [name, undefined]));
}

interface ExecutorOptions {
  /** Undefined for set-up and checks, which get no agent credentials. */
  agent?: Agent;
  readOnly?: boolean;
  /** The root of the check worktree that the processes run in, instead of the run's worktree. */
  checkWorktree?: string;
}

/** Creates the executor through which all of a run's agents, set-up commands and checks start. */
export function createExecutor(ctx: RunWriter, { agent, readOnly, checkWorktree }: ExecutorOptions = {}): Executor {
  return async (spec) => {
    await registerCopiedSecrets(ctx.run.origin, ctx.run.base, ctx.run.overlay.files);
    const { run, config, services, signal } = ctx;
    const result = await runInWorktree(
      { signal, ...spec, env: { ...(!agent && unsetModelKeys(ctx)), ...spec.env } },
      {
        config,
        workingCopy: { ...getWorkingCopy(run), worktree: checkWorktree ?? run.worktree },
        stateDirectory: services.stateDirectory,
        onDenial: createDenialRecorder(ctx),
        branch: checkWorktree ? undefined : run.branch,
        readOnly,
        prepareAccess: agent && (() => prepareAgentAccess(agent.config)),
      },
    );
    if (!checkWorktree) requireLinked(getRunCommonDir(ctx), ctx.run);
    return result;
  };
}

/**
 * Creates the executor for git commands that start hooks. In a worktree a hook may run an agent's code, so it starts in
 * the sandbox. In the user's checkout it runs on work that the user has merged.
 */
export function createHookExecutor(ctx: RunWriter): Executor {
  return async (requestedSpec) => {
    const spec = { ...requestedSpec, env: { ...unsetModelKeys(ctx), ...requestedSpec.env } };
    const { run, config, services } = ctx;
    // `git worktree add` starts in the checkout, and runs its hook in the new worktree.
    const worktree = spec.argv.includes(run.worktree) ? run.worktree : spec.cwd;
    if (!config.agent.sandbox || worktree === run.origin.checkout) return runProcess(spec);
    const hookTarget = { worktree, stateDirectory: services.stateDirectory };
    const access = prepareWorktreeAccess({ worktree, branch: '' }, services.stateDirectory, true);
    const policy = buildProjectPolicy(config, run.origin, access);
    return reportDenials(await runGitWithSandboxedHooks(spec, policy, hookTarget), createDenialRecorder(ctx));
  };
}
