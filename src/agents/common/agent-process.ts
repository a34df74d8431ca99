// Shared by all agent kinds: their limits, and the outcomes that follow from the process result alone.
import fs from 'node:fs';
import { stripVTControlCharacters } from 'node:util';
import type { ProcessResult, ProcessSpec } from '../../process/run';
import { convertMinutesToMs, formatDuration, truncateStart } from '../../util/format';
import { AGENT_NAMES, getAgentName, INSTALL_REMEDIATIONS } from './program';
import type { AgentOutcome } from './report';
import type { AgentRequest } from './types';

export const MESSAGE_LIMIT = 16_000;
export const STDERR_LIMIT = 2000;
export const MAX_DENIALS = 20;
const TIMEOUT_REMEDIATION = 'Raise agent.timeoutMinutes, or split the task.';
const IDLE_REMEDIATION = 'If it needs longer, raise agent.idleMinutes.';

export function buildAgentProcessSpec({ config, cwd, env, logFile, signal }: AgentRequest): Omit<ProcessSpec, 'argv'> {
  const timeoutMs = convertMinutesToMs(config.timeoutMinutes);
  return { cwd, env, logFile, signal, timeoutMs, idleMs: convertMinutesToMs(config.idleMinutes) };
}

/** The outcome of an agent that did not finish, and reported no cause other than `stderr`. */
export function classifyUnfinishedExit(
  { config, cwd }: AgentRequest,
  result: ProcessResult,
  stderr: string,
): AgentOutcome {
  const name = config.kind === 'command' ? AGENT_NAMES.command : getAgentName(config);
  const [timeout, idle] = [config.timeoutMinutes, config.idleMinutes].map(convertMinutesToMs).map(formatDuration);
  switch (result.ending) {
    case 'aborted':
      return { outcome: 'stopped', reason: `${name} was stopped.` };
    case 'timeout':
      return { outcome: 'timeout', reason: `${name} timed out after ${timeout}. ${TIMEOUT_REMEDIATION}` };
    case 'silent':
      return { outcome: 'silent', reason: `${name} was silent for ${idle}. ${IDLE_REMEDIATION}` };
    case 'not-found': {
      const remediation = fs.existsSync(cwd) ? INSTALL_REMEDIATIONS[config.kind] : 'Generate the worktree again.';
      return { outcome: 'unavailable', reason: `${result.output} ${remediation}` };
    }
    case 'exited': {
      const exit = result.exitCode === 0 ? 'exited without a result' : `exited with code ${result.exitCode}`;
      const exitDescription = result.exitCode === null ? 'was killed' : exit;
      const errorOutput = truncateStart(stripVTControlCharacters(stderr).trim(), STDERR_LIMIT);
      return {
        outcome: 'failed',
        reason: errorOutput ? `${name} ${exitDescription}: ${errorOutput}` : `${name} ${exitDescription}.`,
      };
    }
  }
}
