// Presets for agents known to support ACP, so that the user need not look up flags. Any other agent works with its full
// command.
import path from 'node:path';
import { splitWords } from '../../util/format';
import type { ConfigLayout } from './config-directory';

interface KnownAgent {
  name: string;
  program: string;
  /** The arguments that enable ACP mode. */
  args: string[];
  login: string;
  env?: Record<string, string>;
  /**
   * Sandbox access. `directories` are relative to the home directory, and `layout` describes the first of them.
   * The agent fails without `requiredFiles`, and may not write beside them.
   */
  needs: {
    hosts: string[];
    variables: string[];
    directories: string[];
    layout?: ConfigLayout;
    requiredFiles?: string[];
  };
}

export const KNOWN_AGENTS: KnownAgent[] = [
  {
    name: 'Gemini CLI',
    program: 'gemini',
    args: ['--acp'],
    login: 'Run `gemini` once and sign in, or correct GEMINI_API_KEY.',
    // Each worktree is a new directory, and Gemini does not read GEMINI.md in an untrusted one.
    env: { GEMINI_CLI_TRUST_WORKSPACE: 'true' },
    needs: {
      hosts: [
        'generativelanguage.googleapis.com',
        'cloudcode-pa.googleapis.com',
        'oauth2.googleapis.com',
        'www.googleapis.com',
      ],
      variables: ['GEMINI_API_KEY', 'GOOGLE_API_KEY'],
      directories: ['.gemini'],
      layout: {
        placeholders: splitWords(`settings.json trustedFolders.json trusted_hooks.json GEMINI.md
          agents/ commands/ extensions/ hooks/ policies/ skills/`),
        // It would take precedence over ~/.env.
        reserved: ['.env'],
      },
    },
  },
  {
    name: 'OpenCode',
    program: 'opencode',
    args: ['acp'],
    login: 'Run `opencode auth login`.',
    // By default, OpenCode requests permission for none of these.
    env: { OPENCODE_PERMISSION: JSON.stringify({ bash: 'ask', edit: 'ask', webfetch: 'ask' }) },
    needs: {
      hosts: ['opencode.ai', 'models.dev', 'api.anthropic.com', 'api.openai.com', 'openrouter.ai'],
      variables: ['OPENCODE_*', 'ANTHROPIC_API_KEY', 'OPENAI_API_KEY', 'OPENROUTER_API_KEY'],
      directories: ['.local/share/opencode', '.local/state/opencode'],
      requiredFiles: ['.config/opencode/.gitignore'],
    },
  },
  {
    name: 'GitHub Copilot',
    program: 'copilot',
    args: ['--acp'],
    login: 'Run `copilot login`.',
    needs: {
      hosts: ['*.githubcopilot.com', 'api.github.com'],
      variables: ['COPILOT_*'],
      directories: ['.copilot'],
      layout: {
        placeholders: splitWords('config.json copilot-instructions.md agents/ commands/ extensions/ hooks/ skills/'),
        reserved: ['settings.json', 'mcp-config.json', 'lsp-config.json'],
      },
    },
  },
  {
    name: 'Kimi Code',
    program: 'kimi',
    args: ['acp'],
    login: 'Run `kimi login`.',
    needs: {
      hosts: ['*.kimi.com', 'api.moonshot.ai'],
      variables: ['KIMI_*'],
      directories: ['.kimi'],
      layout: { placeholders: splitWords('config.toml commands/ extensions/ skills/'), reserved: ['mcp.json'] },
    },
  },
];

/** Also matches a command that starts with a launcher such as `npx` and names the agent's package. */
export function findKnownAgent(command: string[] | null): KnownAgent | undefined {
  const names = (command ?? [])
    .slice(0, 3)
    .map((word) => /^[a-z]+(?=(-cli|-ai)?([.@]|$))/.exec(path.basename(word))?.[0]);
  return KNOWN_AGENTS.find(({ program }) => names.includes(program));
}
