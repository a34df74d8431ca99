// The agent kinds, and which agent a stage uses. No code outside this directory depends on an agent's kind.
import { applyAgentOverride } from '../config/agents';
import { type AgentOverride, type Config, STAGES } from '../config/schema';
import type * as Acp from './acp/acp';
import { runClaude } from './claude/claude';
import { runCodex } from './codex';
import { runCommand } from './command';
import { ActivityFeed } from './common/activity';
import { type AgentProbe, probeCommand, probeLogin } from './common/probe';
import { getAgentArgv, getAgentName, INSTALL_REMEDIATIONS } from './common/program';
import { EMPTY_RESULT_FIELDS, OVER_BUDGET } from './common/report';
import type { AgentConfig, AgentRequest, AgentResult } from './common/types';

/**
 * Loaded lazily: the ACP SDK builds hundreds of schemas on import, which would slow every start of the editor, the CLI
 * and the runner.
 */
// eslint-disable-next-line @typescript-eslint/no-require-imports
const loadAcpModule = (): typeof Acp => require('./acp/acp') as typeof Acp;

interface AgentDriver {
  run: (request: AgentRequest, feed: ActivityFeed) => Promise<AgentResult>;
  /** Whether the agent is installed and logged in. Makes no model request, so it cannot detect an invalid key. */
  probe: (config: AgentConfig, cwd: string) => AgentProbe | Promise<AgentProbe>;
  /** The agent supports Claude Code's plugins and slash commands, or may forward them. */
  loadsPlugins: boolean;
  /** The agent's output includes its actions, and not only its final message. */
  hasTranscript: boolean;
  /** The `ralph` CLI runs the same program, so model names mean the same there. */
  sharedWithRalph: boolean;
}

const DRIVERS: Record<AgentConfig['kind'], AgentDriver> = {
  claude: { run: runClaude, probe: probeLogin, loadsPlugins: true, hasTranscript: true, sharedWithRalph: true },
  codex: { run: runCodex, probe: probeLogin, loadsPlugins: false, hasTranscript: true, sharedWithRalph: false },
  acp: {
    run: (...args) => loadAcpModule().runAcp(...args),
    probe: (...args) => loadAcpModule().probeAcp(...args),
    loadsPlugins: false,
    hasTranscript: true,
    sharedWithRalph: false,
  },
  command: {
    run: runCommand,
    probe: probeCommand,
    loadsPlugins: true,
    hasTranscript: false,
    sharedWithRalph: false,
  },
};

export interface Agent {
  driver: AgentDriver;
  config: AgentConfig;
  name: string;
  /** Equal for agents that are known to share a usage limit. */
  id: string;
}

export function resolveAgent(defaultConfig: AgentConfig, override?: AgentOverride): Agent {
  const config = applyAgentOverride(defaultConfig, override);
  const id = JSON.stringify([config.kind, config.command, config.model]);
  return { driver: DRIVERS[config.kind], config, name: getAgentName(config), id };
}

export function resolveStageAgent({ agent }: Pick<Config, 'agent'>, stage: (typeof STAGES)[number]): Agent {
  return resolveAgent(agent, agent.stages[stage]);
}

/** Runs one agent process to completion. When this settles, none of its descendants is alive. */
export async function runAgent(request: AgentRequest): Promise<AgentResult> {
  if (getAgentArgv(request.config).length === 0) {
    return {
      ...EMPTY_RESULT_FIELDS,
      outcome: 'unavailable',
      reason: `No agent is named. ${INSTALL_REMEDIATIONS.command}`,
    };
  }
  if (request.budgetUsd <= 0) return { ...EMPTY_RESULT_FIELDS, ...OVER_BUDGET };
  return DRIVERS[request.config.kind].run(request, new ActivityFeed(request.onActivity));
}
