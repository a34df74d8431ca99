import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { CONFIG_FILE } from '../../config/schema';
import type { ActivityFeed } from '../common/activity';
import { runEventAgent } from '../common/event-agent';
import { getAgentArgv } from '../common/program';
import { escapeFileMentions } from '../common/prompt';
import type { AgentRequest, AgentResult } from '../common/types';
import { createClaudeEventReader } from './events';
import { buildClaudeSettings } from './settings';
import { selectTools } from './tools';

/** Linux allows 128 KB per argument; a `.cmd` on Windows allows 8 KB in total. */
const MAX_ARGUMENT_BYTES = process.platform === 'win32' ? 0 : 64 * 2 ** 10;

const CLAUDE_ENV = {
  // A background task would keep the process alive after its result.
  CLAUDE_CODE_DISABLE_BACKGROUND_TASKS: '1',
  // Its memory is per repository, so an agent's notes would reach the user's own sessions.
  CLAUDE_CODE_DISABLE_AUTO_MEMORY: '1',
  // Our rules, like the plans' commands, are written for bash.
  CLAUDE_CODE_USE_POWERSHELL_TOOL: '0',
};

function buildClaudeArguments(request: AgentRequest, extraOptions: Record<string, string | undefined>): string[] {
  const { config, cwd, worktree, budgetUsd } = request;
  const options = {
    '--output-format': 'stream-json',
    '--permission-mode': request.readOnly ? 'default' : 'acceptEdits',
    ...extraOptions,
    '--add-dir': worktree === cwd ? undefined : worktree,
    '--model': config.model,
    '--plugin-dir': request.pluginDir,
    '--max-budget-usd': Number.isFinite(budgetUsd) ? String(Math.max(0.0001, Number(budgetUsd.toFixed(4)))) : undefined,
  };
  const optionArgs = Object.entries(options).flatMap(([name, value]) => (value ? [name, value] : []));
  return ['-p', '--verbose', '--include-partial-messages', '--no-session-persistence', ...optionArgs];
}

/** Claude Code drops the project's `permissions.allow` in a repository that the user has never trusted. */
function reportIgnoredRules(stderr: string, feed: ActivityFeed): void {
  const warning = /^.*permissions\.allow.*has not been trusted\./m.exec(stderr)?.[0];
  if (warning) feed.add('notice', `${warning} List the rules under agent.allow in ${CONFIG_FILE}.`);
}

export async function runClaude(request: AgentRequest, feed: ActivityFeed): Promise<AgentResult> {
  const { tools, env: toolEnv } = selectTools(request);
  const runWithOptions = (textOptions: Record<string, string | undefined>): Promise<AgentResult> =>
    runEventAgent(request, {
      argv: [...getAgentArgv(request.config), ...buildClaudeArguments(request, { ...textOptions, '--tools': tools })],
      // The sandbox would block its telemetry, and report each attempt to the user.
      env: {
        ...CLAUDE_ENV,
        ...toolEnv,
        ...(request.config.sandbox && { CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: '1' }),
      },
      input: escapeFileMentions(request.prompt, request.cwd),
      interruptFirst: true,
      unlogged: /^\{"type":"stream_event"/,
      readStderr: (text) => reportIgnoredRules(text, feed),
      read: createClaudeEventReader(request.cwd, feed),
    });

  const settings = JSON.stringify({
    ...buildClaudeSettings(request),
    // Claude Code's own sandbox cannot start inside ours.
    ...(request.config.sandbox && { sandbox: { enabled: false } }),
  });
  const { systemPrompt = '' } = request;
  if (Buffer.byteLength(settings + systemPrompt) <= MAX_ARGUMENT_BYTES)
    return runWithOptions({ '--settings': settings, '--append-system-prompt': systemPrompt });
  const directory = fs.mkdtempSync(path.join(os.tmpdir(), 'ralph-claude-'));
  const writeOptionFile = (name: string, text: string): string => {
    fs.writeFileSync(path.join(directory, name), text);
    return path.join(directory, name);
  };
  try {
    return await runWithOptions({
      '--settings': writeOptionFile('settings.json', settings),
      '--append-system-prompt-file': systemPrompt && writeOptionFile('system-prompt.md', systemPrompt),
    });
  } finally {
    fs.rmSync(directory, { recursive: true, force: true });
  }
}
