// Runs checks on a git tree, in a pooled worktree that contains nothing that an agent left.
import fs from 'node:fs';
import path from 'node:path';
import { waitForSettled } from '../checks/check-lock';
import { createEnvironmentError, getRetryPolicy } from '../checks/environment-failure';
import { combineRuns, hasOnlyFlakyFailures } from '../checks/flaky';
import { removeRejectedOption } from '../checks/rejected-option';
import type { RunWriter } from '../run-context/context';
import { layout } from '../runs/journal/layout';
import type { Check } from '../runs/model/events';
import { hasExternalEffects } from '../shell/external-effects';
import { getErrorCode, RalphError } from '../util/errors';
import { retryWhile } from '../util/retry';
import { CHECK_OUTPUT_FINGERPRINT, toProjectPath } from '../worktrees/workspace';
import { type CheckInputs, resolveCheckInputs, withBuildsOf } from './check-inputs';
import { type CheckSession, getCheckSession } from './check-session';
import { readPackageScripts } from './checks';
import { PreparedTree } from './prepared-tree';
import { type CacheOptions, findCachedResult } from './result-cache';
import { runBuilds, runBySteps, runWhole } from './run-steps';

export interface RunOptions extends CacheOptions {
  /** Selects the failures that are rerun, to detect flaky tests and environment failures. By default, all. */
  shouldConfirm?: (failure: Check) => boolean;
  /** A tree without the change under test. An environment failure that repeats there throws `environment`. */
  baseTree?: string;
  /** A tree whose builds serve in place of new ones, if a worktree still has them. */
  buildTree?: string;
  /** `tree` is no commit's and no attempt's, so its builds are not worth keeping. */
  isAlteredTree?: boolean;
  /** Skips the remaining commands once this is true of a result. */
  shouldStop?: (result: Check) => boolean;
  /** Awaited before a command executes, with the results so far. */
  beforeCommand?: (results: Check[]) => Promise<void> | undefined;
  /** Awaited before a failure is rerun. */
  beforeRerun?: () => Promise<void>;
  /** If set, only the builds among these commands run first. */
  scope?: string[];
  /** Does not wait for other calls on the same files, which must have other commands. */
  isConcurrent?: boolean;
  /**
   * Records the unignored files that the commands write as the run's tool outputs. After a failure, an agent may need
   * to commit its own version of one.
   */
  recordsOutputs?: 'always' | 'if-passed';
  /** Aborts this call. The run's own signal always does. */
  signal?: AbortSignal;
}

/** A failure, or a pass whose server could not bind its port. */
const isFailedOrBlocked = ({ outcome, environment }: Check): boolean =>
  outcome === 'failed' || environment !== undefined;

/** A tool that rejects an option does so every time, and has written nothing. */
const mayDifferOnRerun = (result: Check): boolean =>
  isFailedOrBlocked(result) && !removeRejectedOption(result.command, result.output);

/** Calls may be concurrent: each gets its own worktree, and calls on the same files share their results. */
export class CheckRunner {
  private readonly session: CheckSession;

  constructor(private readonly ctx: RunWriter) {
    this.session = getCheckSession(ctx);
  }

  /**
   * Resolves to the results of `commands`, which run in order after the project's builds. Throws `setup` if set-up
   * fails on `tree`, and `environment` if the machine prevents a result.
   */
  async run(tree: string, commands: string[], options: RunOptions = {}): Promise<Check[]> {
    if (!commands.length) return [];
    const { ctx } = this;
    let inputs = await resolveCheckInputs(ctx, tree, commands);
    if (options.buildTree) inputs = withBuildsOf(inputs, await resolveCheckInputs(ctx, options.buildTree, []));
    const { activeCalls } = this.session;
    const key = options.isConcurrent ? `${inputs.contentKey} ${commands[0]}` : inputs.contentKey;
    while (activeCalls.has(key)) await waitForSettled([activeCalls.get(key)!], this.getSignal(options));
    const call = this.runUncached(inputs, commands, options).finally(() => activeCalls.delete(key));
    activeCalls.set(key, call);
    const results = await call;
    if (options.recordsOutputs) this.recordOutputs(inputs);
    const tests = results.flatMap(({ flaky = [] }) => flaky).filter((id) => !ctx.run.flakyTests.includes(id));
    if (tests.length) ctx.record({ type: 'flaky-tests', tests });
    return results;
  }

  /** Like `run`, for a tree that may lack what set-up needs. It then resolves to no results. */
  async runIfSetUp(tree: string, commands: string[], options: RunOptions): Promise<Check[]> {
    try {
      return await this.run(tree, commands, options);
    } catch (error) {
      if (getErrorCode(error) !== 'setup') throw error;
      return [];
    }
  }

  /**
   * Runs `command` once, with no cache, no rerun and no lasting log. Resolves to null if set-up or a build fails on
   * `tree`. A run makes one such call at a time.
   */
  async runEphemeralCheck(
    tree: string,
    command: string,
    { timeoutMs, ...options }: Pick<RunOptions, 'scope' | 'signal'> & { timeoutMs?: number },
  ): Promise<Check | null> {
    const { ctx } = this;
    const logDirectory = path.join(layout.getLogsDirectory(ctx.services.stateDirectory, ctx.run.id), 'ephemeral');
    const logFile = path.join(logDirectory, 'check.log');
    const inputs = await resolveCheckInputs(ctx, tree, [command]);
    try {
      return await this.usePreparedTree(inputs, { ...options, logFile, isAlteredTree: true }, async (prepared) => {
        const result = await prepared.runIfBuilt(command, timeoutMs && timeoutMs / 60_000);
        if (result?.outcome !== 'passed') prepared.reset();
        return result;
      });
    } catch (error) {
      if (error instanceof RalphError && ['setup', 'environment'].includes(error.code)) return null;
      throw error;
    } finally {
      fs.rmSync(logDirectory, { recursive: true, force: true, maxRetries: 3 });
    }
  }

  /** Leaves a worktree with `tree` set up, and with the builds among `scope` done. */
  async build(tree: string, scope: string[]): Promise<void> {
    const inputs = await resolveCheckInputs(this.ctx, tree, scope);
    await this.usePreparedTree(inputs, { scope }, (prepared) => runBuilds(this.ctx, prepared));
  }

  /** Calls `read` with the project directory of a check worktree in which `tree` is checked out and set up. */
  async inspect<T>(tree: string, read: (projectDirectory: string) => T): Promise<T> {
    return this.usePreparedTree(await resolveCheckInputs(this.ctx, tree, []), {}, async (prepared) => {
      await prepared.prepare();
      return read(prepared.projectDirectory);
    });
  }

  private getSignal({ signal }: RunOptions): AbortSignal {
    return signal ? AbortSignal.any([this.ctx.signal, signal]) : this.ctx.signal;
  }

  private usePreparedTree<T>(
    inputs: CheckInputs,
    options: RunOptions & { logFile?: string },
    task: (prepared: PreparedTree) => Promise<T>,
  ): Promise<T> {
    const { scope, logFile, isAlteredTree, isDelivery } = options;
    const signal = this.getSignal(options);
    const preparation = { signal, scope, logFile, needsFreshSetUp: isDelivery };
    return this.session.pool.useWorktree({ ...inputs, signal, isAlteredTree }, (worktree) =>
      task(new PreparedTree(this.ctx, worktree, inputs, preparation)),
    );
  }

  private async runUncached(inputs: CheckInputs, commands: string[], options: RunOptions): Promise<Check[]> {
    const isConfirmed = (result: Check): boolean | undefined =>
      result.repeated ?? (options.rerunsInPlace && result.repeatedInPlace);
    const needsRerun = (result: Check): boolean =>
      mayDifferOnRerun(result) && !isConfirmed(result) && (options.shouldConfirm?.(result) ?? true);
    const results: Check[] = [];
    const isStopped = (): boolean => results.some((result) => options.shouldStop?.(result));
    for (const command of commands) {
      const cached = findCachedResult(this.ctx, inputs, command, options);
      if (!cached || needsRerun(cached) || isStopped()) break;
      results.push(cached);
    }
    if (results.length === commands.length || isStopped()) return results;
    return this.usePreparedTree(inputs, options, async (prepared) => {
      for (const command of commands.slice(results.length)) {
        const cached = findCachedResult(this.ctx, inputs, command, options);
        if (!cached) await options.beforeCommand?.(results);
        const first = cached ?? (await runBySteps(this.ctx, prepared, command, options));
        if (needsRerun(first)) await options.beforeRerun?.();
        const result = needsRerun(first) ? await this.confirmFailure(prepared, first, options) : first;
        this.session.results.push(result);
        results.push(result);
        if (isStopped()) break;
      }
      if (options.recordsOutputs === 'always' || (options.recordsOutputs && !results.some(isFailedOrBlocked)))
        this.session.outputs.set(inputs.contentKey, await prepared.worktree.listUnignoredCheckOutputs());
      // A command that fails may have rewritten files so that it would pass next time.
      if (results.some((result) => mayDifferOnRerun(result) || result.repeatedInPlace)) prepared.reset();
      return results;
    });
  }

  /** Reruns the command of `failure` alone, on a clean checkout. */
  private async confirmFailure(prepared: PreparedTree, failure: Check, options: RunOptions): Promise<Check> {
    const { command } = failure;
    const isRepeatable = !hasExternalEffects(command, readPackageScripts(this.ctx));
    if (!isRepeatable && !failure.environment) return failure;
    const { rerunsInPlace } = options;
    const rerun = (): Promise<Check> =>
      rerunsInPlace
        ? runBySteps(this.ctx, prepared, command, { ...options, isExclusive: true })
        : (prepared.discardBuilds(), runWhole(this.ctx, prepared, command, true));
    const wasOptimized = !rerunsInPlace && ((await prepared.disableOptimizations()) || failure.steps !== undefined);
    const first = wasOptimized ? await rerun() : failure;
    if (!isFailedOrBlocked(first)) return first;
    let result = combineRuns(command, first, await rerun());
    if (hasOnlyFlakyFailures(result)) result = combineRuns(command, result, await rerun());
    const cause = result.outcome === 'failed' && result.environment;
    if (cause && (await this.isEnvironmentFailure(result, isRepeatable ? options : {}))) {
      const isBlocked = ({ outcome, environment }: Check): boolean => outcome === 'failed' && environment === cause;
      const policy = getRetryPolicy(cause, this.getSignal(options));
      if (policy.retries) result = await retryWhile(rerun, isBlocked, policy);
      if (isBlocked(result)) throw createEnvironmentError(command, cause, result.output);
    }
    if (rerunsInPlace) return { ...result, repeatedInPlace: true };
    return isFailedOrBlocked(result) ? { ...result, repeated: true } : result;
  }

  /** Tests print environment errors too, so `failure` is compared with a new run on the base tree. */
  private async isEnvironmentFailure(failure: Check, options: RunOptions): Promise<boolean> {
    const { command, environment, failures } = failure;
    if (!options.baseTree) return environment === 'no-space' && !failures?.length;
    const inputs = await resolveCheckInputs(this.ctx, options.baseTree, [command]);
    const control = await this.usePreparedTree(inputs, { signal: options.signal }, (prepared) =>
      runWhole(this.ctx, prepared, command, true),
    );
    if (control.outcome === 'passed') return false;
    if (control.environment !== environment) return environment === 'no-space';
    return !control.failures?.length || (failures ?? []).every((id) => control.failures?.includes(id));
  }

  /** An agent that runs the same commands writes the same files, which are then not committed as its work. */
  private recordOutputs({ contentKey, planningFiles }: CheckInputs): void {
    const { origin, toolOutputs } = this.ctx.run;
    const files = (this.session.outputs.get(contentKey) ?? [])
      .map((gitPath) => toProjectPath(origin, gitPath))
      .filter((file) => !Object.hasOwn(toolOutputs, file) && !planningFiles.has(file));
    const fingerprints = files.map((file) => [file, CHECK_OUTPUT_FINGERPRINT] as const);
    if (files.length) this.ctx.record({ type: 'byproducts', files: Object.fromEntries(fingerprints) });
  }
}
