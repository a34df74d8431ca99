// Claude Code's tool rules: those that allow a command or a file, and those that would lift a denial.
import { splitCommandParts } from '../../shell/syntax';
import { FORBIDDEN_COMMANDS, GUARDED_COMMANDS } from '../common/guarded-commands';
import type { Denial } from '../common/types';

export interface ToolInput {
  command?: string;
  file_path?: string;
  notebook_path?: string;
  path?: string;
  url?: string;
}

export const EDIT_TOOLS = ['Write', 'Edit', 'MultiEdit', 'NotebookEdit'];
const READ_TOOLS = ['Read', 'Glob', 'Grep'];
/** These tools need an interactive user, so allowing them would change nothing. */
const DIALOG_TOOLS = ['AskUserQuestion', 'EnterPlanMode', 'ExitPlanMode'];

// templates/hooks/permit.mjs has the same two functions.
const escapeRuleText = (text: string): string => text.replace(/[\\()*]/g, '\\$&');
const toRulePath = (file: string): string =>
  /^[A-Za-z]:/.test(file) ? `//${file.charAt(0).toLowerCase()}${file.slice(2).replaceAll('\\', '/')}` : `/${file}`;

export const buildExactRule = (command: string): string => `Bash(${escapeRuleText(command.trim())})`;
export const buildPrefixRule = (command: string): string => `Bash(${escapeRuleText(command)} *)`;
export const buildReadDirectoryRule = (directory: string): string =>
  `Read(${escapeRuleText(toRulePath(directory))}/**)`;

/** Whether `rule`, which may contain wildcards or be a bare tool name, allows what the rule `exact` does. */
export function matchesRule(rule: string, exact: string): boolean {
  if (exact.startsWith(`${rule}(`)) return true;
  const escapeLiteral = (piece: string): string => piece.replace(/[^\w\s]/g, '\\$&');
  const pattern = rule.replace(/[ :]\*\)$|\\.|\*+|[^]/g, (piece) =>
    /^[ :]\*\)$/.test(piece) ? '( .*)?\\)' : piece.startsWith('*') ? '.*' : escapeLiteral(piece),
  );
  return new RegExp(`^${pattern}$`, 's').test(exact);
}

const hasCommandPrefix = (part: string, prefixes: string[]): boolean =>
  prefixes.some((prefix) => `${part} `.startsWith(`${prefix} `));

function buildCommandDenial(command: string): Denial | null {
  const parts = splitCommandParts(command);
  const unlisted = parts.filter(
    (part) => !hasCommandPrefix(part, GUARDED_COMMANDS) || hasCommandPrefix(part, FORBIDDEN_COMMANDS),
  );
  const isReservedForRunner = (part: string): boolean =>
    /^(\w+=\S*\s+)*(git|gh)\s/.test(part) || hasCommandPrefix(part, FORBIDDEN_COMMANDS);
  const needed = unlisted.filter((part) => !isReservedForRunner(part));
  if (unlisted.length > 0 && needed.length === 0) return null;
  return { command, rules: [...new Set([command, ...needed].map(buildExactRule))] };
}

/** Null for a tool use whose denial could not have blocked the work. */
export function buildDenial(tool: string, input: ToolInput): Denial | null {
  if (DIALOG_TOOLS.includes(tool)) return null;
  if (tool === 'Bash' && input.command) return buildCommandDenial(input.command);
  const file = input.file_path ?? input.notebook_path ?? input.path;
  const access = EDIT_TOOLS.includes(tool) ? 'Edit' : READ_TOOLS.includes(tool) ? 'Read' : null;
  if (file && access) return { command: `${tool} ${file}`, rules: [`${access}(${escapeRuleText(toRulePath(file))})`] };
  if (tool === 'WebFetch' && input.url && URL.canParse(input.url)) {
    return { command: `${tool} ${input.url}`, rules: [`WebFetch(domain:${new URL(input.url).hostname})`] };
  }
  return { command: tool, rules: [tool] };
}
