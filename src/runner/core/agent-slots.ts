// What all runs share before an agent may start: the slots, the usage limit and, within a tree of runs, the budget.
import type { Agent } from '../../agents/drivers';
import type { RunContext, RunReader } from '../../run-context/context';
import { createBudgetHalt, createTokenBudgetHalt } from '../../run-context/halt';
import type { AgentEnding, EventOf } from '../../runs/model/events';
import { listAllIterations, sumCosts } from '../../runs/model/queries';
import { findRootRun, listBudgetRuns } from '../../runs/model/tree';
import { formatDuration, formatTime } from '../../util/format';

const INITIAL_BACKOFF_MS = 60_000;
const MAX_BACKOFF_MS = 15 * 60_000;
/** Timers do not advance while a laptop sleeps, so a long wait checks the clock at this interval. */
const CLOCK_CHECK_MS = 30_000;

/** The key for a usage limit whose agent is unknown. */
export const EVERY_AGENT = '*';

interface Limit {
  until: number;
  reason: string;
}

function listAgentEndings({ run, services }: RunReader): AgentEnding[] {
  return listBudgetRuns(findRootRun(run, services.getRun), services.listRuns()).flatMap(({ id }) =>
    listAllIterations(services.getRun(id)).flatMap(({ agent }) => agent ?? []),
  );
}

function sumUnpricedTokens(endings: AgentEnding[]): number {
  return endings.reduce((sum, { costUsd, tokens }) => sum + (!costUsd && tokens ? tokens.input + tokens.output : 0), 0);
}

/**
 * The default budget exists to bound a bill, so subscription usage counts only against a budget that the user chose.
 */
function sumBilledCost(ctx: RunReader, endings: AgentEnding[]): number {
  const billedEndings = endings.filter(({ onSubscription }) => !onSubscription || ctx.config.isBudgetExplicit);
  return sumCosts(billedEndings) ?? 0;
}

/** Returns the remaining budget in USD. Halts the run if it or the token budget is exhausted. */
export function requireRemainingBudget(ctx: RunReader): number {
  const endings = listAgentEndings(ctx);
  const { budgetTokens } = ctx.config.loop;
  if (sumUnpricedTokens(endings) >= budgetTokens) throw createTokenBudgetHalt(budgetTokens);
  const remainingUsd = ctx.config.loop.budgetUsd - sumBilledCost(ctx, endings);
  // Sums of cents are not exact in binary.
  if (remainingUsd < 1e-9) throw createBudgetHalt(ctx.config.loop.budgetUsd);
  return remainingUsd;
}

export class AgentSlots {
  private usedSlotCount = 0;
  /** By agent id. */
  private readonly limits = new Map<string, Limit>();

  constructor(private readonly notifyChange: () => void) {}

  reportLimit(agentId: string, reason: string, resetsAt: number | null, consecutiveCount: number): void {
    const backOff = Math.min(INITIAL_BACKOFF_MS * 2 ** (consecutiveCount - 1), MAX_BACKOFF_MS);
    // A `resetsAt` in the past is trusted once, since the two clocks may differ slightly.
    const isResetTimeTrusted = resetsAt !== null && (resetsAt > Date.now() || consecutiveCount === 1);
    const until = isResetTimeTrusted ? resetsAt : Date.now() + backOff;
    this.limits.set(agentId, { until: Math.max(until, this.limits.get(agentId)?.until ?? 0), reason });
  }

  endLimit(): void {
    this.limits.clear();
    this.notifyChange();
  }

  hasFreeSlot(ctx: RunReader, agents: Agent[]): boolean {
    return this.findWaitState(ctx, agents) === null;
  }

  async runWithSlot<T>(
    ctx: RunContext,
    agents: Agent[],
    use: (agent: Agent, budgetUsd: number) => Promise<T>,
  ): Promise<T> {
    for (let wait = this.findWaitState(ctx, agents); wait; wait = this.findWaitState(ctx, agents)) {
      if (ctx.run.state !== wait.state || ctx.run.limitedUntil !== (wait.until ?? null)) ctx.record(wait);
      const timer = wait.until && setTimeout(this.notifyChange, Math.min(wait.until - Date.now(), CLOCK_CHECK_MS));
      await ctx.services.waitForChange();
      if (timer) clearTimeout(timer);
      ctx.throwIfInterrupted();
    }
    const remainingUsd = requireRemainingBudget(ctx);
    if (ctx.run.state !== 'running') ctx.record({ type: 'state', state: 'running', reason: '' });
    this.usedSlotCount++;
    try {
      return await use(agents.find((agent) => !this.findActiveLimit(agent)) ?? agents[0]!, remainingUsd);
    } finally {
      this.usedSlotCount--;
      // Deferred, so that the caller can first report a limit.
      setImmediate(this.notifyChange);
    }
  }

  private findActiveLimit({ id }: Agent): Limit | undefined {
    return [id, EVERY_AGENT].map((key) => this.limits.get(key)).find((limit) => limit && limit.until > Date.now());
  }

  private findWaitState({ config }: RunReader, agents: Agent[]): EventOf<'state'> | null {
    const limits = agents.flatMap((agent) => this.findActiveLimit(agent) ?? []);
    const [limit] = limits.toSorted((a, b) => a.until - b.until);
    if (limit && limits.length === agents.length) {
      const retryTimeText = `${formatTime(limit.until)}, in ${formatDuration(limit.until - Date.now())}`;
      const reason = `${limit.reason} Trying again at ${retryTimeText}; Retry Now (\`retry\`) ends the wait.`;
      return { type: 'state', state: 'limited', reason, until: limit.until };
    }
    return this.usedSlotCount < config.loop.maxParallel
      ? null
      : { type: 'state', state: 'queued', reason: 'Waits for a free slot.' };
  }
}
