import fs from 'node:fs';
import path from 'node:path';
import type { AgentRequest } from './types';

/** The input of an agent that takes no system prompt: `systemPrompt` comes first. */
export function joinPrompts({ prompt, systemPrompt }: Pick<AgentRequest, 'prompt' | 'systemPrompt'>): string {
  if (!systemPrompt) return prompt;
  // A slash command expands only at the very start.
  const command = /^\/.*\n+/.exec(prompt)?.[0] ?? '';
  return `${command}${systemPrompt.trimEnd()}\n\n${prompt.slice(command.length)}`;
}

const MENTION = /(?<=^|[\s。、？！])@(\S+)/g;

/**
 * Claude Code reads any `@path` in a prompt into the conversation, asking no permission. Issue text must stay text, so
 * a mention that could name a file gets a backslash. Others, such as `@types/node`, stay as they are.
 */
export function escapeFileMentions(prompt: string, cwd: string): string {
  return prompt.replace(MENTION, (mention, name: string) => {
    const firstPart = name.split(/[/\\#]/)[0]?.replace(/\W+$/, '') ?? '';
    const mayBeFile =
      /^([/\\~."]|\w:)|\.\.[/\\]/.test(name) || (firstPart !== '' && fs.existsSync(path.join(cwd, firstPart)));
    return mayBeFile ? `\\${mention}` : mention;
  });
}
