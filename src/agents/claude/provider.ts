import os from 'node:os';
import path from 'node:path';
import { readJson } from '../../util/files';

const OTHER_PROVIDER = /^(ANTHROPIC_AUTH_TOKEN|CLAUDE_CODE_USE_(BEDROCK|VERTEX|FOUNDRY))$/;

export function getClaudeConfigDirectory(): string {
  return process.env.CLAUDE_CONFIG_DIR ?? path.join(os.homedir(), '.claude');
}

/** Claude Code's environment: `process.env`, plus `env` from the user's settings. */
export function readClaudeEnvironment(): NodeJS.ProcessEnv {
  const settings = readJson(path.join(getClaudeConfigDirectory(), 'settings.json')) as {
    env?: NodeJS.ProcessEnv;
  } | null;
  return { ...process.env, ...settings?.env };
}

/** A cloud provider or a gateway also needs no API key, but still bills per token. */
export function usesOtherProvider(): boolean {
  return Object.entries(readClaudeEnvironment()).some(
    ([name, value]) => OTHER_PROVIDER.test(name) && value && value !== '0',
  );
}
