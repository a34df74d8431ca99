import path from 'node:path';
import { CONFIG_FILE } from '../../config/schema';
import { expandHome } from '../../util/files';
import { findKnownAgent } from './known-agents';
import type { AgentConfig } from './types';

export const AGENT_NAMES = { claude: 'Claude Code', codex: 'Codex', acp: 'The agent', command: 'The agent' } as const;

export const INSTALL_REMEDIATIONS = {
  claude: `Install it with \`npm install -g @anthropic-ai/claude-code\`, or set agent.command in ${CONFIG_FILE} to its path.`,
  codex: `Install it with \`npm install -g @openai/codex\`, or set agent.command in ${CONFIG_FILE} to its path.`,
  acp: `Install it, or set agent.command in ${CONFIG_FILE} to a program and the arguments that make it speak ACP.`,
  command: `Set agent.command in ${CONFIG_FILE} to a program and its arguments.`,
} as const;

export function getLoginRemediation({ kind, command }: Pick<AgentConfig, 'kind' | 'command'>): string {
  if (kind === 'claude') return 'Run `claude auth login`, or correct ANTHROPIC_API_KEY.';
  if (kind === 'codex') return 'Run `codex login`, or correct its API key.';
  return findKnownAgent(command)?.login ?? 'Start it in a terminal, and log in there.';
}

/** The program and its first arguments. Empty for a `command` agent that names none. */
export function getAgentArgv({ kind, command }: AgentConfig): string[] {
  const [program, ...args] = command ?? (kind === 'claude' || kind === 'codex' ? [kind] : []);
  if (program === undefined) return [];
  if (kind === 'acp' && !args.length) args.push(...(findKnownAgent(command)?.args ?? []));
  return [expandHome(program), ...args];
}

/** The agent's display name. For a script, this is the script's name rather than its interpreter's. */
export function getAgentName({ kind, command }: Pick<AgentConfig, 'kind' | 'command'>): string {
  if (kind === 'claude' || kind === 'codex') return AGENT_NAMES[kind];
  const knownAgent = kind === 'acp' && findKnownAgent(command);
  if (knownAgent) return knownAgent.name;
  const [program = '', script = ''] = command ?? [];
  return path.basename(/\.\w+$/.test(script) && !script.startsWith('-') ? script : program);
}
