// Limits Claude Code to the tools that a task needs. Every request repeats each tool's description.
// A denylist would admit each release's new tools. `--system-prompt` would drop Claude Code's own guidance, and
// `--disable-slash-commands` the project's skills.
import path from 'node:path';
import { listDirectory } from '../../util/files';
import type { AgentRequest } from '../common/types';
import { getClaudeConfigDirectory } from './provider';

/** `ToolSearch` lets Claude Code defer the descriptions of MCP tools and of the last four. */
const TASK_TOOLS = [
  'Bash',
  'Read',
  'Edit',
  'Write',
  'Skill',
  'ToolSearch',
  'NotebookEdit',
  'WebFetch',
  'WebSearch',
  'LSP',
];

const TASK_ENV = {
  // The project's, the user's and plugins' skills remain.
  CLAUDE_CODE_DISABLE_BUNDLED_SKILLS: '1',
  // The runner commits and opens pull requests.
  CLAUDE_CODE_DISABLE_GIT_INSTRUCTIONS: '1',
};

/** GSD's subagents serve its own workflows, which a task does not start. */
function hasCustomSubagents({ cwd, worktree }: AgentRequest): boolean {
  return [path.join(cwd, '.claude'), path.join(worktree, '.claude'), getClaudeConfigDirectory()]
    .flatMap((directory) => listDirectory(path.join(directory, 'agents')))
    .some((name) => !/^(gsd-|\.)/.test(name));
}

/** `tools` is the value of `--tools`. GSD's planner and the PRP lifecycle may use any tool, and get no limit. */
export function selectTools(request: AgentRequest): { tools?: string; env?: Record<string, string> } {
  if (request.gsdDirectory || request.pluginDir || request.writesPrpArtifacts) return {};
  const allowedTools = request.config.allow.flatMap((rule) => /^[A-Z]\w*/.exec(rule) ?? []);
  const tools = new Set([...TASK_TOOLS, ...(hasCustomSubagents(request) ? ['Agent'] : []), ...allowedTools]);
  return { tools: [...tools].join(), env: TASK_ENV };
}
