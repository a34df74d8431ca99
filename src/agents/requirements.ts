// What each agent needs on a new machine: its package and its model's key.
import { AGENT_KEY_PATHS, findAgentConfig } from '../config/agents';
import type { Config } from '../config/schema';
import { findKnownAgent } from './common/known-agents';
import { resolveAgent } from './drivers';

export interface AgentRequirements {
  npmPackage?: string;
  /** Any one of them is sufficient. */
  secrets: string[];
}

const AGENT_REQUIREMENTS: Record<string, AgentRequirements> = {
  claude: { npmPackage: '@anthropic-ai/claude-code', secrets: ['ANTHROPIC_API_KEY', 'CLAUDE_CODE_OAUTH_TOKEN'] },
  codex: { npmPackage: '@openai/codex', secrets: ['CODEX_API_KEY'] },
  gemini: { npmPackage: '@google/gemini-cli', secrets: ['GEMINI_API_KEY'] },
  opencode: { npmPackage: 'opencode-ai', secrets: ['ANTHROPIC_API_KEY', 'OPENAI_API_KEY', 'OPENROUTER_API_KEY'] },
};

/**
 * Lists the requirements of each configured agent. For an unknown agent they are empty, and the user must supply them.
 */
export function listAgentRequirements(config: Config): AgentRequirements[] {
  const agents = AGENT_KEY_PATHS.map((keyPath) => resolveAgent(config.agent, findAgentConfig(config, keyPath)).config);
  const names = agents.map(({ kind, command }) => (kind === 'acp' ? findKnownAgent(command)?.program : kind));
  return [...new Set(names)].map((name) => AGENT_REQUIREMENTS[name ?? ''] ?? { secrets: [] });
}
