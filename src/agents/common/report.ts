import type { AgentResult } from './types';

/** How an agent's work ended, as the agent reports it. */
export interface AgentOutcome {
  outcome: AgentResult['outcome'];
  reason: string;
  /** The failure is certain before the agent stops retrying, so it is terminated at once. */
  isFatal?: boolean;
}

export const FINISHED: AgentOutcome = { outcome: 'finished', reason: '' };
export const OVER_BUDGET: AgentOutcome = {
  outcome: 'over-budget',
  reason: 'The spend cap was reached. Raise loop.budgetUsd to go on.',
};

/** The state accumulated from an agent's events. */
export interface AgentReport extends Omit<AgentResult, 'outcome' | 'reason'> {
  /** Null while the agent is working. */
  ending: AgentOutcome | null;
  /** How long the agent is now expected to produce no output. */
  quietMs?: number;
}

export const EMPTY_RESULT_FIELDS: Omit<AgentReport, 'ending'> = {
  message: '',
  costUsd: null,
  tokens: null,
  resetsAt: null,
  denials: [],
};

/** An agent that prints one JSON event per line. */
export interface EventAgent {
  argv: string[];
  env?: Record<string, string>;
  input: string;
  /** Whether it reports its cost when interrupted. */
  interruptFirst?: boolean;
  /** Matches keep-alive lines, which are not logged because they would fill the capped log. */
  unlogged?: RegExp;
  /** Receives the end of its stderr, once it has exited. */
  readStderr?: (text: string) => void;
  /** Applies one event, of any shape, to `report`. */
  read: (event: unknown, report: AgentReport) => void;
}
