import path from 'node:path';
import { findProgram } from '../../process/detach';
import { captureProcess } from '../../process/run';
import { toSingleLine } from '../../util/format';
import { KNOWN_AGENTS } from './known-agents';
import { AGENT_NAMES, getAgentArgv, getAgentName, getLoginRemediation, INSTALL_REMEDIATIONS } from './program';
import type { AgentConfig } from './types';

export interface AgentProbe {
  ok: boolean;
  detail: string;
  cure: string | null;
}

const PROBE_TIMEOUT_MS = 20_000;

/** Only checks that a `command` agent's program exists: starting it would start its work. */
export function probeCommand(config: AgentConfig, cwd: string): AgentProbe {
  const [program] = getAgentArgv(config);
  if (!program) return { ok: false, detail: 'No agent is named.', cure: INSTALL_REMEDIATIONS.command };
  const programPath = findProgram(/[\\/]/.test(program) ? path.resolve(cwd, program) : program);
  if (!programPath)
    return {
      ok: false,
      detail: `${program} was not found, or is not executable.`,
      cure: INSTALL_REMEDIATIONS[config.kind],
    };
  return { ok: true, detail: programPath, cure: null };
}

export async function probeLogin(config: AgentConfig, cwd: string): Promise<AgentProbe> {
  const kind = config.kind === 'codex' ? 'codex' : 'claude';
  const statusArgs = { claude: ['auth', 'status'], codex: process.env.CODEX_API_KEY ? null : ['login', 'status'] }[
    kind
  ];
  const runWithArgs = (args: string[]): ReturnType<typeof captureProcess> =>
    captureProcess({ argv: [...getAgentArgv(config), ...args], cwd, timeoutMs: PROBE_TIMEOUT_MS });
  const version = await runWithArgs(['--version']);
  if (version.exitCode !== 0) {
    const cause = toSingleLine(version.output) || 'it gave no version.';
    return { ok: false, detail: `${AGENT_NAMES[kind]} does not start: ${cause}`, cure: INSTALL_REMEDIATIONS[kind] };
  }
  const name = [AGENT_NAMES[kind], ...(/\d+\.\d+\S*/.exec(version.stdout) ?? [])].join(' ');
  if (!statusArgs || (await runWithArgs(statusArgs)).exitCode === 0)
    return { ok: true, detail: `${name}, logged in`, cure: null };
  return { ok: false, detail: `${name} is not logged in.`, cure: getLoginRemediation(config) };
}

/** The agents on the PATH, each with the config that selects it. */
export function listInstalledAgents(): { name: string; kind: AgentConfig['kind']; command: string[] | null }[] {
  const native = (['claude', 'codex'] as const).map((kind) => ({ kind, command: null }));
  const acpAgents = KNOWN_AGENTS.map(({ program, args }) => ({ kind: 'acp' as const, command: [program, ...args] }));
  return [...native, ...acpAgents]
    .filter(({ kind, command }) => findProgram(command?.[0] ?? kind))
    .map((agent) => ({ name: getAgentName(agent), ...agent }));
}
