// Runs tests against mutants of a run's head, within a time budget. A mutant exists only as a tree that no ref points to.
import { editTree, readBlob, resolveTree } from '../git/objects';
import type { RunContext } from '../run-context/context';
import { Halt } from '../run-context/halt';
import type { Check } from '../runs/model/events';
import type { Iteration } from '../runs/model/model';
import { hasExternalEffects } from '../shell/external-effects';
import { editText } from '../util/text';
import { CheckRunner } from '../verification/check-runner';
import { readPackageScripts } from '../verification/checks';
import { toRepositoryPath } from '../worktrees/workspace';
import { applyMutant } from './operators';
import type { FileMutant } from './selection';
import { classifyMutantResult, listTestChecksForFile, type MutantStatus } from './test-commands';

const MIN_BUDGET_MS = 60_000;
const AGENT_TIME_FRACTION = 0.2;
/** A command times out after this multiple of its duration on the unmutated tree, plus the margin. */
const TIMEOUT_FACTOR = 3;
const TIMEOUT_MARGIN_MS = 5000;
/** A recorded duration may include a first compilation, so the command may now be faster by this factor. */
const MAX_CACHE_SPEEDUP = 2;

export function computeBudgetMs(iterations: Pick<Iteration, 'startedAt' | 'endedAt'>[]): number {
  const agentTimeMs = iterations.reduce(
    (sum, { startedAt, endedAt }) => sum + Date.parse(endedAt ?? startedAt) - Date.parse(startedAt),
    0,
  );
  return Math.max(MIN_BUDGET_MS, Math.round(agentTimeMs * AGENT_TIME_FRACTION));
}

class MutantTester {
  /** Starts after the first run on the unmutated tree, which may include a set-up and a first compilation. */
  private budget: { deadline: number; signal: AbortSignal } | undefined;
  /** By command, its result on the unmutated tree. */
  private readonly controls = new Map<string, Check | null>();

  constructor(
    private readonly ctx: RunContext,
    private readonly tree: string,
    private readonly passedCommands: string[],
    private readonly budgetMs: number,
  ) {}

  get isBudgetExpired(): boolean {
    return this.budget?.signal.aborted === true;
  }

  /** Resolves to null if the command fails without a mutant, or if the remaining budget is too small for it. */
  async testMutant(mutant: FileMutant, { command, durationMs }: Check): Promise<MutantStatus | null> {
    const hasTimeFor = (expectedMs: number): boolean =>
      expectedMs < (this.budget ? this.budget.deadline - Date.now() : this.budgetMs);
    if (!this.controls.has(command) && hasTimeFor(durationMs / MAX_CACHE_SPEEDUP))
      this.controls.set(command, await this.runEphemeralCheck(this.tree, command));
    this.budget ??= { deadline: Date.now() + this.budgetMs, signal: AbortSignal.timeout(this.budgetMs) };
    const control = this.controls.get(command);
    if (control?.outcome !== 'passed' || !hasTimeFor(control.durationMs)) return null;
    const timeoutMs = TIMEOUT_FACTOR * control.durationMs + TIMEOUT_MARGIN_MS;
    const result = await this.runEphemeralCheck(await this.createMutantTree(mutant), command, timeoutMs);
    return classifyMutantResult(result, this.ctx.run.flakyTests);
  }

  private runEphemeralCheck(tree: string, command: string, timeoutMs?: number): Promise<Check | null> {
    this.ctx.throwIfInterrupted();
    const options = { scope: this.passedCommands, signal: this.budget?.signal, timeoutMs };
    return new CheckRunner(this.ctx).runEphemeralCheck(tree, command, options);
  }

  private async createMutantTree(mutant: FileMutant): Promise<string> {
    const { origin } = this.ctx.run;
    const gitPath = toRepositoryPath(origin, mutant.path);
    const original = await readBlob(origin.checkout, this.tree, gitPath);
    const content = original && editText(original, (text) => applyMutant(text, mutant));
    return editTree(origin.checkout, this.tree, new Map([[gitPath, content]]));
  }
}

/**
 * Resolves to the status of each of `mutants` that was tested within `budgetMs`, with the commands that passed in
 * `iterations`. Each mutant first gets its narrowest command. Survivors then get the others, which may cover its line.
 */
export async function testMutants(
  ctx: RunContext,
  mutants: FileMutant[],
  iterations: Iteration[],
  budgetMs: number,
): Promise<Map<FileMutant, MutantStatus>> {
  const { origin, head } = ctx.run;
  const passedCommands = iterations
    .flatMap(({ judgement }) => judgement?.checks ?? [])
    .flatMap(({ command, outcome }) => (outcome === 'passed' ? command : []));
  const tester = new MutantTester(ctx, await resolveTree(origin.checkout, head), passedCommands, budgetMs);
  const scripts = readPackageScripts(ctx);
  const queue = mutants.map((mutant) => ({
    mutant,
    checks: listTestChecksForFile(iterations, mutant.path).filter(
      ({ command }) => !hasExternalEffects(command, scripts),
    ),
  }));
  const statuses = new Map<FileMutant, MutantStatus>();
  try {
    for (let entry = queue.shift(); entry; entry = queue.shift()) {
      const { mutant, checks } = entry;
      const check = statuses.has(mutant) ? checks.pop() : checks.shift();
      if (!check) continue;
      const status = await tester.testMutant(mutant, check);
      if (status) statuses.set(mutant, status);
      if (!status || status === 'survived') queue.push(entry);
    }
  } catch (error) {
    ctx.signal.throwIfAborted();
    if (error instanceof Halt || !tester.isBudgetExpired) throw error;
  }
  return statuses;
}
