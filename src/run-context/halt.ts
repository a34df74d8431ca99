// How a workflow returns control to the runner.
import type { EventOf } from '../runs/model/events';

/** The state of a run after its workflow returns. */
export type Outcome = Pick<EventOf<'state'>, 'state' | 'reason' | 'code'>;

type HaltCode =
  | 'agent-unavailable'
  | 'attempts'
  | 'blocked'
  | 'budget'
  | 'conflict'
  | 'denied'
  | 'iterations'
  | 'missing-tool'
  | 'unplanned';

/** Ends a workflow early, in a state from which the user or the parent group can resume it. */
export class Halt extends Error implements Outcome {
  constructor(
    readonly state: 'waiting' | 'stuck' | 'paused' | 'stopped' | 'interrupted',
    readonly reason: string,
    readonly code?: HaltCode,
  ) {
    super(reason);
  }
}

export function createBudgetHalt(budgetUsd: number): Halt {
  const remediation = 'Raise loop.budgetUsd in ralph-worktrees.yaml, then resume.';
  return new Halt('stuck', `The spend cap (a budget of $${budgetUsd}) is reached. ${remediation}`, 'budget');
}

export function createTokenBudgetHalt(budgetTokens: number): Halt {
  const remediation = 'Raise loop.budgetTokens in ralph-worktrees.yaml, then resume.';
  const budget = budgetTokens.toLocaleString('en-US');
  return new Halt('stuck', `The token cap (a budget of ${budget} tokens) is reached. ${remediation}`, 'budget');
}
