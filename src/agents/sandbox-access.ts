// What each agent needs inside the sandbox: its API hosts, its credentials and its state directory.
import fs from 'node:fs';
import path from 'node:path';
import { parse as parseToml } from 'smol-toml';
import * as z from 'zod';
import { type Access, resolveUserPath } from '../sandbox/policy';
import { tryOrNull } from '../util/errors';
import { readText, writeFileAtomic } from '../util/files';
import { splitWords } from '../util/format';
import { getClaudeConfigDirectory, readClaudeEnvironment } from './claude/provider';
import { type ConfigLayout, prepareConfigDirectory } from './common/config-directory';
import { findKnownAgent } from './common/known-agents';
import type { AgentConfig } from './common/types';

/** The hosts of custom API URLs in the variables that match `namePattern`. */
function listApiHosts(variables: NodeJS.ProcessEnv, namePattern: RegExp): string[] {
  const urls = Object.entries(variables).flatMap(([key, url = '']) =>
    namePattern.test(key) && URL.canParse(url) ? url : [],
  );
  return urls.map((url) => new URL(url).host);
}

const CLAUDE_LAYOUT: ConfigLayout = {
  // `projects` has the memory that the user's own sessions load.
  placeholders: splitWords(`settings.json settings.local.json CLAUDE.md
    agents/ agent-memory/ commands/ hooks/ output-styles/ plugins/ projects/ routines/ rules/ skills/ workflows/`),
  // It would replace ~/.claude.json, which lists MCP servers.
  reserved: ['.config.json'],
  sessionDirectories: ['shell-snapshots/', 'session-env/'],
};

const CODEX_LAYOUT: ConfigLayout = {
  placeholders: splitWords('config.toml .env AGENTS.md AGENTS.override.md hooks.json agents/ prompts/ rules/ skills/'),
  sessionDirectories: ['shell_snapshots/'],
};

/** What Claude Code needs to reach a cloud provider, by the variable that selects it. */
const CLAUDE_PROVIDERS: Record<
  string,
  { hosts: string[]; files: string[]; fileVariables: string[]; variables: string[] }
> = {
  CLAUDE_CODE_USE_BEDROCK: {
    hosts: ['*.amazonaws.com'],
    files: ['.aws'],
    fileVariables: ['AWS_SHARED_CREDENTIALS_FILE'],
    variables: ['AWS_*'],
  },
  CLAUDE_CODE_USE_VERTEX: {
    hosts: ['*.googleapis.com'],
    files: ['.config/gcloud'],
    fileVariables: ['GOOGLE_APPLICATION_CREDENTIALS', 'CLOUDSDK_CONFIG'],
    variables: ['GOOGLE_*'],
  },
  CLAUDE_CODE_USE_FOUNDRY: {
    hosts: ['*.services.ai.azure.com', 'login.microsoftonline.com'],
    files: ['.azure'],
    fileVariables: ['AZURE_CONFIG_DIR'],
    variables: ['AZURE_*'],
  },
};

function listClaudeProviderAccess(): Access[] {
  const variables = readClaudeEnvironment();
  return Object.entries(CLAUDE_PROVIDERS)
    .filter(([name]) => variables[name] && variables[name] !== '0')
    .map(([, provider]) => ({
      network: provider.hosts,
      read: [
        ...provider.files.map(resolveUserPath),
        ...provider.fileVariables.flatMap((name) => variables[name] || []),
      ],
      env: provider.variables,
    }));
}

function prepareClaudeAccess(): Access[] {
  // CLAUDE_CONFIG_DIR moves ~/.claude.json into the directory.
  const placeholders = [...CLAUDE_LAYOUT.placeholders, ...(process.env.CLAUDE_CONFIG_DIR ? ['.claude.json'] : [])];
  return [
    ...listClaudeProviderAccess(),
    prepareConfigDirectory(getClaudeConfigDirectory(), { ...CLAUDE_LAYOUT, placeholders }),
    {
      network: [
        'api.anthropic.com',
        'platform.claude.com',
        'console.anthropic.com',
        ...listApiHosts(readClaudeEnvironment(), /^ANTHROPIC_.*BASE_URL$/),
      ],
      read: [resolveUserPath('.claude.json'), resolveUserPath('Library/Keychains')],
      env: ['ANTHROPIC_*', 'CLAUDE_CODE_*'],
    },
  ];
}

/** The API and the key of the provider that Codex's settings select. */
function readCodexProviderAccess(directory: string): Access {
  const provider = z.object({ base_url: z.string().optional(), env_key: z.string().optional() });
  const schema = z.object({
    model_provider: z.string().default(''),
    openai_base_url: z.string().optional(),
    model_providers: z.record(z.string(), provider).default({}),
  });
  const settings = tryOrNull(() => schema.parse(parseToml(readText(path.join(directory, 'config.toml')) ?? '')));
  const { base_url = settings?.openai_base_url, env_key } = settings?.model_providers[settings.model_provider] ?? {};
  return { network: listApiHosts({ base_url }, /./), env: env_key ? [env_key] : [] };
}

function prepareCodexAccess(): Access[] {
  const directory = process.env.CODEX_HOME ?? resolveUserPath('.codex');
  return [
    readCodexProviderAccess(directory),
    prepareConfigDirectory(directory, CODEX_LAYOUT),
    {
      network: ['api.openai.com', 'auth.openai.com', 'chatgpt.com', ...listApiHosts(process.env, /^OPENAI_BASE_URL$/)],
      env: ['OPENAI_*', 'CODEX_*'],
    },
  ];
}

/** Empty for an unknown program: the user configures its access. */
export function prepareAgentAccess({ kind, command }: AgentConfig): Access[] {
  if (kind === 'claude') return prepareClaudeAccess();
  if (kind === 'codex') return prepareCodexAccess();
  const needs = kind === 'acp' && findKnownAgent(command)?.needs;
  if (!needs) return [];
  const directories = needs.directories.map(resolveUserPath);
  directories.forEach((directory) => fs.mkdirSync(directory, { recursive: true }));
  for (const file of needs.requiredFiles?.map(resolveUserPath) ?? [])
    if (!fs.existsSync(file)) writeFileAtomic(file, '');
  const [configDirectory = ''] = directories;
  return [
    needs.layout ? prepareConfigDirectory(configDirectory, needs.layout) : {},
    {
      network: [...needs.hosts, ...listApiHosts(process.env, /^(ANTHROPIC|OPENAI|GOOGLE|KIMI)_.*BASE_URL$/)],
      env: needs.variables,
      read: directories,
      write: directories,
    },
  ];
}
