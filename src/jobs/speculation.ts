// Overlaps an attempt's checks with the next job's agent. The attempt is committed provisionally, and that agent works
// on top of it. Anything but an acceptance cancels the speculation, and the attempt is then judged as usual.
import { runGit } from '../git/git';
import { hasPostCommitHook } from '../git/hook-directory';
import type { RunContext, RunReader } from '../run-context/context';
import { getWorkspace } from '../run-context/locations';
import type { Judgement } from '../runs/model/events';
import { assumeAccepted } from '../runs/model/fold-speculation';
import type { Iteration } from '../runs/model/model';
import { hasExternalEffects } from '../shell/external-effects';
import { getCacheKey, resolveCheckInputs } from '../verification/check-inputs';
import { readPackageScripts, recordToolOutputs } from '../verification/checks';
import type { AcceptanceCriteria } from '../verification/required-checks';
import type { CheckListener } from '../verification/results';
import { isOverlay } from '../worktrees/overlay-paths';
import { filterIgnored, watchToolOutputs } from '../worktrees/snapshot';
import { toRepositoryPath } from '../worktrees/workspace';
import { type AcceptedJob, commitProvisionally, finalizeCommit } from './accept';
import { saveIterationAttachments } from './attachments';
import { rollBackSpeculation } from './speculative-work';

/** The job that follows the one under judgement. */
export interface NextJob extends Pick<AcceptanceCriteria, 'files' | 'verify'> {
  /** Resolves once one agent has ended. `ctx` shows the run as if the provisional commit were accepted. */
  runFirstAttempt: (ctx: RunContext, runningCommands: string[]) => Promise<void>;
}

/** An attempt's staged work, and the commands that check it. */
interface StagedWork {
  tree: string;
  files: string[];
  commands: string[];
}

class NoFreeSlotError extends Error {}

/** Whether later work may start while an attempt is being checked. */
export function isPipelined({ config, services }: RunReader): boolean {
  // A `maxParallel` of 1 signals that tests cannot share the machine. A job host saves all work before each agent.
  return config.loop.pipeline && config.loop.maxParallel > 1 && services.host.isPersistent;
}

/** An attempt speculates at most once, so one that is judged again, as at a gate, does not. */
export function canSpeculate(ctx: RunReader, attempt: Iteration): boolean {
  return isPipelined(ctx) && attempt.number === ctx.run.iteration && !attempt.judgement;
}

/** Whether git can undo a provisional commit, and what the next job is meant to do. */
async function isReversible(ctx: RunReader, { files, verify }: NextJob): Promise<boolean> {
  const workspace = getWorkspace(ctx);
  const scripts = readPackageScripts(ctx);
  if (verify.some(({ command }) => hasExternalEffects(command, scripts))) return false;
  if (files.some((file) => isOverlay(workspace, file))) return false;
  // Such a hook may push the commit.
  for (const root of [workspace.root, ctx.run.origin.checkout]) if (await hasPostCommitHook(root)) return false;
  const gitPaths = files.map((file) => toRepositoryPath(workspace, file));
  return !(await filterIgnored(workspace.root, gitPaths)).length;
}

/** Identifies what the checks of `work` read from the run's worktree, where the speculative agent can change it. */
async function computeInputsKey(ctx: RunReader, { tree, commands }: StagedWork): Promise<string> {
  const [inputs, scripts] = [await resolveCheckInputs(ctx, tree, commands), readPackageScripts(ctx)];
  return JSON.stringify(
    commands.map((command) => [getCacheKey(inputs, command), hasExternalEffects(command, scripts)]),
  );
}

function createSpeculativeContext(ctx: RunContext, cancelSignal: AbortSignal): RunContext {
  const signal = AbortSignal.any([ctx.signal, cancelSignal]);
  return {
    ...ctx,
    signal,
    get run() {
      return assumeAccepted(ctx.run);
    },
    get interrupting() {
      return ctx.interrupting;
    },
    throwIfInterrupted: () => (signal.throwIfAborted(), ctx.throwIfInterrupted()),
    // A wait would show the run as queued or limited while its checks run.
    runWithAgentSlot: (agents, callback) =>
      ctx.hasFreeAgentSlot(agents) ? ctx.runWithAgentSlot(agents, callback) : Promise.reject(new NoFreeSlotError()),
  };
}

export class Speculation {
  private readonly abortController = new AbortController();
  private hasTried = false;
  /** Resolves to the error that ended the next job's attempt, if any. */
  private nextAttempt: Promise<unknown> = Promise.resolve();
  private detectInputChange: (() => Promise<boolean>) | undefined;
  private haveInputsChanged = false;

  constructor(
    private readonly ctx: RunContext,
    private readonly job: AcceptedJob,
    private readonly attempt: Iteration,
    private readonly nextJob: NextJob,
  ) {}

  createListener(work: StagedWork): CheckListener {
    return { onLikelyPass: () => this.start(work), onFailure: () => this.cancel() };
  }

  /** Records a passing `judgement` with its final commit. Resolves to false if it needs the worktree to do so. */
  async tryAccept(judgement: Judgement): Promise<boolean> {
    const { ctx, attempt } = this;
    if (!ctx.run.speculation) return false;
    const accepted = !(await this.updateInputChange()) && (await finalizeCommit(ctx, judgement, ctx.run.speculation));
    if (accepted) ctx.record({ type: 'judged', iteration: attempt.number, ...accepted });
    return Boolean(accepted);
  }

  /** Call after an acceptance. Rejects if the next job's attempt halts the run. */
  async waitForNextAttempt(): Promise<void> {
    const error = await this.nextAttempt;
    if (error && !this.abortController.signal.aborted && !(error instanceof NoFreeSlotError)) throw error as Error;
  }

  /** Stops the next job's agent and takes its work out of the worktree, unless the attempt is accepted. */
  async cancel(): Promise<void> {
    this.hasTried = true;
    if (!this.ctx.run.speculation) return;
    this.abortController.abort();
    await this.nextAttempt;
    await this.updateInputChange().finally(() => rollBackSpeculation(this.ctx));
  }

  /** Call after `cancel`. Whether a judgement of `tree` may not apply to the work that is now in the worktree. */
  async isOutdated({ verdict }: Judgement, tree: string): Promise<boolean> {
    // A commit hook may have rewritten the work, and an approval applies to one tree.
    const isRewritten = verdict === 'held' && (await runGit(this.ctx.run.worktree, ['write-tree'])) !== tree;
    return this.haveInputsChanged || isRewritten;
  }

  private async updateInputChange(): Promise<boolean> {
    return (this.haveInputsChanged ||= (await this.detectInputChange?.()) ?? false);
  }

  private async start(work: StagedWork): Promise<void> {
    const { ctx, job, attempt, nextJob } = this;
    if (this.hasTried) return;
    this.hasTried = true;
    const [inputsKey, isAllowed] = await Promise.all([computeInputsKey(ctx, work), isReversible(ctx, nextJob)]);
    if (!isAllowed || ctx.interrupting) return;
    const wasRewritten = watchToolOutputs(getWorkspace(ctx));
    const status = await commitProvisionally(ctx, job, work.files, wasRewritten);
    if (!status) return;
    recordToolOutputs(ctx, status, wasRewritten);
    saveIterationAttachments(ctx, attempt);
    ctx.record({ type: 'speculation-started', iteration: attempt.number, commit: status.head, files: work.files });
    this.detectInputChange = async () => (await computeInputsKey(ctx, work)) !== inputsKey;
    this.nextAttempt = nextJob
      .runFirstAttempt(createSpeculativeContext(ctx, this.abortController.signal), work.commands)
      .catch((error: unknown) => error);
  }
}
