import type { Config } from '../../config/schema';
import type { Executor } from '../../process/run';

export type AgentConfig = Config['agent'];

/** One message or action of an agent, short enough to show in a list. */
export interface Activity {
  kind: 'message' | 'tool' | 'error' | 'notice';
  text: string;
}

export interface AgentRequest {
  config: AgentConfig;
  execute: Executor;
  /** The project directory inside the worktree. */
  cwd: string;
  /** The worktree root. The agent may write anywhere under it. */
  worktree: string;
  /** The directories of the user's checkout that may hold an agent's local settings. */
  checkoutDirectories?: string[];
  prompt: string;
  /** Instructions that many prompts share. An agent that takes no system prompt gets them before `prompt`. */
  systemPrompt?: string;
  /** Added to the agent's environment. */
  env: Record<string, string>;
  /** Shell commands that `guarded` must allow: the run's checks, and what the user has allowed. */
  allowedCommands: string[];
  /** The `rule` of each denial that the user has allowed. */
  allowedRules: string[];
  /** The files that the task lists, relative to `cwd`. */
  listedFiles?: string[];
  /** Lets the agent write under `.claude/PRPs/`, and nowhere else under `.claude/`. */
  writesPrpArtifacts?: boolean;
  /** The agent must not write. Anything that it writes anyway is backed up and removed. */
  readOnly?: boolean;
  /** Where GSD is installed, for an agent that is to run one of its commands. */
  gsdDirectory?: string;
  /** A Claude Code plugin to load and let the agent read. */
  pluginDir?: string;
  /** The remaining budget. */
  budgetUsd: number;
  /** Gets the raw output, capped. */
  logFile: string;
  onActivity: (activity: Activity) => void;
  signal: AbortSignal;
}

export interface Denial {
  /** What the user is shown: the exact command, or the tool and its file. */
  command: string;
  /** The tool rules that would allow it. */
  rules: string[];
}

export const AGENT_OUTCOMES = [
  'finished',
  'failed',
  'timeout',
  'silent',
  /** The request's signal was aborted. */
  'stopped',
  /** A usage or rate limit, or an overloaded or unreachable service: wait and retry. */
  'limited',
  'over-budget',
  /** Not installed, logged out or out of credit: trying again cannot help. */
  'unavailable',
] as const;

export interface AgentResult {
  outcome: (typeof AGENT_OUTCOMES)[number];
  /**
   * The cause and the remediation, for any outcome but `finished`. For `finished`, empty or an informational message.
   */
  reason: string;
  /** The final message, truncated. */
  message: string;
  costUsd: number | null;
  /** A subscription covers the tokens, so `costUsd` is notional. */
  onSubscription?: boolean;
  /** The model that the agent reports. */
  model?: string;
  tokens: { input: number; output: number } | null;
  /** When a usage limit resets, in epoch ms, if the agent reported it. */
  resetsAt: number | null;
  /** Denied tools that could have blocked the work. Git writes and `gh` are the runner's job and are not among them. */
  denials: Denial[];
}
