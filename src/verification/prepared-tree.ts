// One use of a check worktree: checks a tree out, copies the local files, runs set-up and builds, then runs commands.
import fs from 'node:fs';
import path from 'node:path';
import { type CheckOptions, runCheck } from '../checks/run-check';
import { detectComponents } from '../config/components/detect';
import type { Component } from '../config/components/types';
import { isGsdPath } from '../plans/formats/gsd/paths';
import { relocateCommand, relocateText } from '../plans/parsing/author-root';
import type { RunWriter } from '../run-context/context';
import { getRunPosition, getWorkingCopy } from '../run-context/locations';
import type { Check } from '../runs/model/events';
import { getProjectDirectory } from '../runs/model/paths';
import { getCommandIdentity } from '../shell/check-steps';
import { hasExternalEffects } from '../shell/external-effects';
import { isInspection } from '../shell/inspection';
import { tryLstat } from '../util/files';
import type { CheckWorktree } from '../worktrees/check-worktree';
import { findVenv, type WorkingCopy } from '../worktrees/environment';
import { copyFile } from '../worktrees/files';
import { isBuildOutput } from '../worktrees/inventory';
import { PLANNING } from '../worktrees/overlay-paths';
import { toProjectPath, toRepositoryPath } from '../worktrees/workspace';
import { type CheckInputs, getCacheKey, readsPlanningFiles } from './check-inputs';
import { getCheckSession } from './check-session';
import { buildCheckOptions, readPackageScripts, toJournalCheck } from './checks';
import { ensurePythonEnvironment, listSetUpCommands, runSetUpCommand, wasStaleAtBase } from './setup-commands';
import { findSetUpInputs } from './setup-inputs';
import { runAsSetUp } from './shared-git';

/** Among configured validation commands, one whose output a later command may need. */
const BUILD_COMMAND = /^(?!.*(test|noEmit))(.*\b(build|compile|generate|codegen|tsc)\b|make$)/s;

interface PreparationOptions {
  signal: AbortSignal;
  /** If set, only the builds among these commands run first. */
  scope?: string[];
  /** Set-up must have run on these very files. */
  needsFreshSetUp?: boolean;
  /** Receives the output of every command, in place of a new log for each. */
  logFile?: string;
}

export class PreparedTree {
  private readonly workingCopy: WorkingCopy;
  readonly projectDirectory: string;
  private preparationMs = 0;

  constructor(
    private readonly ctx: RunWriter,
    readonly worktree: CheckWorktree,
    readonly inputs: CheckInputs,
    private options: PreparationOptions,
  ) {
    this.workingCopy = { ...getWorkingCopy(ctx.run), worktree: worktree.root };
    this.projectDirectory = path.join(worktree.root, ctx.run.origin.subfolder);
  }

  /** Throws `setup` if set-up fails on the tree. */
  async prepare(): Promise<void> {
    const { worktree, inputs, options } = this;
    const { contentKey, exactKey, tree, planningFiles } = inputs;
    const { state } = worktree;
    if (state?.exactKey === exactKey && !(options.needsFreshSetUp && (this.isSetUpReused || state.hasOlderBuilds)))
      return;
    // Only GSD's planning files differ, so the builds are kept, as their cached results are.
    const hasOlderBuilds =
      state?.contentKey === contentKey && !options.needsFreshSetUp && !planningFiles.keys().some(isGsdPath);
    if (hasOlderBuilds) await worktree.restoreTrackedFiles(tree);
    else if (!options.needsFreshSetUp && (await worktree.hasIntactBuilds(inputs.buildKey)))
      await this.checkOut({ keepsBuilds: true });
    else await this.setUp();
    worktree.state = { contentKey, exactKey, hasOlderBuilds: hasOlderBuilds || worktree.builds !== null };
  }

  /** Makes the next command run on a clean checkout. The builds' output is kept if no command has changed it. */
  reset(): void {
    this.worktree.state = null;
  }

  /** Like `reset`, but the builds run again, since they may also write outside the worktree. */
  discardBuilds(): void {
    this.reset();
    this.worktree.builds = null;
  }

  /** Stops reusing set-up and skipping builds, which could make a command fail. Resolves to false if neither was done. */
  async disableOptimizations(): Promise<boolean> {
    await this.prepare();
    const mayBeStale = this.isSetUpReused && this.worktree.setUp?.runsProjectCode === true;
    const hasSkippedBuilds = this.listBuildCommands().some((command) => !this.isInScope(command));
    this.options = { signal: this.options.signal, needsFreshSetUp: this.options.needsFreshSetUp || mayBeStale };
    return mayBeStale || hasSkippedBuilds;
  }

  /** Runs the builds that precede `command`, or all of them. `onBuilt` receives the result of each. */
  async runBuilds(command: string | undefined, onBuilt: (result: Check) => void): Promise<void> {
    await this.prepare();
    for (const build of this.listPendingBuilds(command))
      onBuilt(await this.measurePreparation(() => this.runCommand(build)));
  }

  /** Call after `prepare`. */
  isBuild(command: string): boolean {
    return this.listBuildCommands().includes(command);
  }

  /** Whether what `command` writes is in the worktree. Any later command may replace that, unless it is a build's. */
  hasOutputOf(command: string): boolean {
    const { executedCommands, lastCommand } = this.worktree;
    if (this.isBuild(command)) return executedCommands.has(command);
    return lastCommand !== null && getCommandIdentity(lastCommand) === getCommandIdentity(command);
  }

  /**
   * Call after `runBuilds`. The result is recorded for the tree, so tracked files that an earlier command rewrote are
   * restored first, unless the command `continuesChain`.
   */
  async runCommand(command: string, { isExclusive = false, continuesChain = false } = {}): Promise<Check> {
    const { ctx, worktree, inputs } = this;
    if (worktree.executedCommands.size && !continuesChain) {
      await worktree.restoreTrackedFiles(inputs.tree);
      this.copyPlanningFiles();
    }
    const result = await this.execute(command, isExclusive);
    if (!this.isBuild(command)) return result;
    if (result.outcome !== 'passed') worktree.failedBuilds.add(command);
    // Another tree's build may replace an output that is outside the worktree, such as an image.
    else if (result.isPureBuild && !hasExternalEffects(command, readPackageScripts(ctx, this.projectDirectory)))
      await worktree.recordBuild(
        result,
        inputs.contentKey,
        new Set(this.toRepositoryPaths(inputs.planningFiles.keys())),
      );
    return result;
  }

  /** Runs `command` after its builds, or resolves to null if one fails. `timeoutMinutes` applies to `command` alone. */
  async runIfBuilt(command: string, timeoutMinutes?: number): Promise<Check | null> {
    await this.prepare();
    for (const build of this.listPendingBuilds(command))
      if ((await this.execute(build, false)).outcome !== 'passed') return null;
    return this.execute(command, false, timeoutMinutes);
  }

  private async setUp(): Promise<void> {
    const [session, earlierMs] = [getCheckSession(this.ctx), this.preparationMs];
    await this.measurePreparation(() => this.checkOut().then(() => this.ensureSetUp()));
    session.maxSetUpMs = Math.max(session.maxSetUpMs, this.preparationMs - earlierMs);
  }

  private async measurePreparation<T>(task: () => Promise<T>): Promise<T> {
    const [session, startTime] = [getCheckSession(this.ctx), Date.now()];
    const result = await task();
    this.preparationMs += Date.now() - startTime;
    session.maxPreparationMs = Math.max(session.maxPreparationMs, this.preparationMs);
    return result;
  }

  private listPendingBuilds(command = ''): string[] {
    const builds = [...new Set(this.listBuildCommands())];
    return builds
      .slice(0, builds.includes(command) ? builds.indexOf(command) : undefined)
      .filter((build) => this.isInScope(build) && !this.worktree.executedCommands.has(build));
  }

  private get isSetUpReused(): boolean {
    const { setUp } = this.worktree;
    return setUp?.hasCommands === true && setUp.contentKey !== this.inputs.contentKey;
  }

  private isInScope(command: string): boolean {
    return this.options.scope?.includes(command) ?? true;
  }

  /** Detection depends only on the files, so its result is kept with them. */
  private getComponents(hiddenPaths?: string[]): Component[] {
    const { componentsByContent } = getCheckSession(this.ctx);
    const components =
      componentsByContent.get(this.inputs.contentKey) ?? detectComponents(this.projectDirectory, hiddenPaths);
    componentsByContent.set(this.inputs.contentKey, components);
    return components;
  }

  private listBuildCommands(): string[] {
    const { validation } = this.ctx.run.spec;
    return (
      validation?.filter((command) => BUILD_COMMAND.test(command)) ?? this.getComponents().flatMap(({ build }) => build)
    );
  }

  private buildCheckOptions(mayWrite = true): CheckOptions {
    if (mayWrite) this.worktree.invalidateUntrackedPaths();
    const { signal, logFile } = this.options;
    return { ...buildCheckOptions(this.ctx, this.worktree.root), signal, ...(logFile && { logFile }) };
  }

  private async execute(command: string, isExclusive: boolean, timeoutMinutes?: number): Promise<Check> {
    const { ctx, worktree, inputs } = this;
    const { spec, worktree: runWorktree } = ctx.run;
    await worktree.restoreRewrittenLockfiles();
    const roots = spec.validation?.includes(command) ? [] : [...spec.authorRoots, getProjectDirectory(ctx.run)];
    const mayWrite = this.isBuild(command) || !isInspection(command);
    const options = { ...this.buildCheckOptions(mayWrite), isExclusive, ...(timeoutMinutes && { timeoutMinutes }) };
    const result = await runCheck(relocateCommand(command, roots, this.projectDirectory), options);
    if (mayWrite) worktree.executedCommands.add(command);
    worktree.lastCommand = command;
    const seesOverlay = readsPlanningFiles(command) && inputs.planningFiles.keys().some(isGsdPath);
    const tree = seesOverlay ? `${inputs.tree}+${inputs.exactKey}` : inputs.tree;
    // An agent reads the output, and must edit the files of its own worktree.
    const output = relocateText(result.output, [worktree.root], runWorktree);
    return {
      ...toJournalCheck(ctx, { ...result, output }, { command, role: 'validation', tree }, options.logFile),
      inputs: getCacheKey(inputs, command),
      reusedSetUp: this.isSetUpReused || undefined,
      isPureBuild: (this.isBuild(command) && !(await this.hasModifiedSource())) || undefined,
    };
  }

  private async hasModifiedSource(): Promise<boolean> {
    const gitPaths = await this.worktree.listFiles('--modified');
    return gitPaths.some((gitPath) => !this.inputs.planningFiles.has(toProjectPath(this.ctx.run.origin, gitPath)));
  }

  private toRepositoryPaths(files: Iterable<string>): string[] {
    return [...files].map((file) => toRepositoryPath(this.workingCopy, file));
  }

  private async checkOut(options?: { keepsBuilds: boolean }): Promise<void> {
    await this.worktree.checkOut(this.inputs.tree, getRunPosition(this.ctx.run).commit, options);
    for (const [file, source] of this.inputs.copies) {
      const target = path.join(this.projectDirectory, file);
      if (!tryLstat(target)) this.copyLocalFile(source, target);
    }
    this.copyPlanningFiles();
  }

  private copyLocalFile(source: string, target: string): void {
    this.worktree.invalidateUntrackedPaths();
    copyFile(source, target);
  }

  private copyPlanningFiles(): void {
    const planningDirectory = path.join(this.projectDirectory, PLANNING);
    // A tracked link may lead to the user's own planning files.
    const hasGsdFiles = this.inputs.planningFiles.keys().some(isGsdPath);
    if (hasGsdFiles && tryLstat(planningDirectory)?.isSymbolicLink()) fs.rmSync(planningDirectory);
    for (const [file, source] of this.inputs.planningFiles)
      this.copyLocalFile(source, path.join(this.projectDirectory, file));
  }

  private async ensureSetUp(): Promise<void> {
    const { ctx, worktree, workingCopy, inputs, options } = this;
    const previous = worktree.setUp;
    if (previous?.contentKey === inputs.contentKey) return;
    // A lockfile that an earlier set-up wrote is not the project's, and must not select a frozen install.
    const generatedLockfiles = await worktree.listGeneratedLockfiles();
    const commands = listSetUpCommands(ctx.run, this.projectDirectory, () => this.getComponents(generatedLockfiles));
    const { digest, runsProjectCode } = await findSetUpInputs(workingCopy, commands);
    const recipe = `${digest}-${inputs.copiesDigest}`;
    const keepsPackages = previous?.recipe === recipe && !(options.needsFreshSetUp && commands.length);
    if (keepsPackages && !previous.buildOutputs.length) return;
    const staleOutputs = (keepsPackages ? previous.buildOutputs : previous?.outputs) ?? [];
    if (staleOutputs.length) await worktree.removePaths(staleOutputs).then(() => this.checkOut());

    worktree.setUp = null;
    await ensurePythonEnvironment(workingCopy, commands, options.signal);
    let hasStaleLockfile = false;
    for (const command of commands) {
      const { isStale } = await runAsSetUp(ctx, () =>
        runSetUpCommand(command, workingCopy, this.buildCheckOptions(), wasStaleAtBase(ctx, command)),
      );
      hasStaleLockfile ||= isStale;
    }
    const lockfileEntries = hasStaleLockfile ? await worktree.stageRewrittenLockfiles() : [];
    const hasVenv = findVenv(worktree.root, workingCopy, process.env) !== undefined;
    if (hasVenv) worktree.invalidateUntrackedPaths();
    const planningPaths = this.toRepositoryPaths(inputs.planningFiles.keys());
    const outputs = (commands.length || hasVenv ? await worktree.listSetUpOutputs() : []).filter(
      (output) => !planningPaths.some((gitPath) => gitPath.startsWith(output)),
    );
    const copiedPaths = this.toRepositoryPaths(inputs.copies.keys());
    const isCopy = (output: string): boolean => copiedPaths.some((gitPath) => gitPath.startsWith(output));
    const buildOutputs = outputs.filter(
      (output) => commands.length && !isCopy(output) && isBuildOutput(worktree.root, output),
    );
    const hasCommands = commands.length > 0;
    worktree.setUp = {
      recipe,
      contentKey: inputs.contentKey,
      outputs,
      buildOutputs,
      hasCommands,
      runsProjectCode,
      lockfileEntries,
    };
  }
}
