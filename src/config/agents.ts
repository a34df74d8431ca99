// The config keys that specify an agent: the default agent, each stage's, `escalate` and `fallback`.
import { type AgentOverride, type Config, STAGES } from './schema';

type AgentConfig = Config['agent'];

export const AGENT_KEY_PATHS = [
  ['agent'],
  ...STAGES.map((stage) => ['agent', 'stages', stage]),
  ['agent', 'escalate'],
  ['agent', 'fallback'],
];

/** These agent kinds have no default executable. */
const needsCommand = (kind: unknown): boolean => kind === 'acp' || kind === 'command';

/**
 * Applies `override` to `defaultAgent`. `command` and `model` are not inherited if the override selects a different
 * agent.
 */
export function applyAgentOverride(defaultAgent: AgentConfig, override: AgentOverride = {}): AgentConfig {
  const isOtherKind = override.kind !== undefined && override.kind !== defaultAgent.kind;
  const isOtherProgram =
    needsCommand(defaultAgent.kind) && !!override.command && String(override.command) !== String(defaultAgent.command);
  const inherited = isOtherKind || isOtherProgram ? { ...defaultAgent, command: null, model: null } : defaultAgent;
  return { ...inherited, ...override, command: override.command ?? inherited.command };
}

/** Returns the unvalidated value at `keyPath` in `config`. */
export function findAgentConfig(config: unknown, keyPath: string[]): AgentOverride | undefined {
  return keyPath.reduce((section, key) => (section as Record<string, unknown> | undefined)?.[key], config) ?? undefined;
}

export function validateAgentConfigs(rawConfig: unknown): { path: PropertyKey[]; message: string }[] {
  const defaultAgent = findAgentConfig(rawConfig, ['agent']);
  return AGENT_KEY_PATHS.flatMap((keyPath) => {
    const agent = findAgentConfig(rawConfig, keyPath);
    const { kind, command } = agent ?? {};
    const name = keyPath.join('.');
    if (needsCommand(kind) && !command && (agent === defaultAgent || kind !== defaultAgent?.kind)) {
      const example = kind === 'acp' ? '[gemini, --acp]' : '[node, agent.js]';
      const message = `${name}.kind is "${kind}", so ${name}.command is needed. Add one, such as command: ${example}.`;
      return { path: [...keyPath, 'kind'], message };
    }
    if (!Array.isArray(command) || String(command[0]).trim() !== '') return [];
    return { path: [...keyPath, 'command', 0], message: `${name}.command[0] is empty. Name the program there.` };
  });
}
