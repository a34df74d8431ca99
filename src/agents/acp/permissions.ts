// Answers an ACP agent's permission requests with the rules that Claude Code is given.
import fs from 'node:fs';
import path from 'node:path';
import type { ToolCallUpdate } from '@agentclientprotocol/sdk';
import type { SyntaxNode } from 'unbash';
import * as z from 'zod';
import { quoteShell } from '../../process/shell';
import { listShellNodes, parseLines, splitCommandParts } from '../../shell/syntax';
import { isInside, tryLstat } from '../../util/files';
import { buildDenial, buildExactRule, buildPrefixRule, matchesRule, type ToolInput } from '../claude/rules';
import { listGrantedRules, listGuardedRules } from '../claude/settings';
import { FILE_ARGUMENT_COMMANDS, FORBIDDEN_COMMANDS, READ_ONLY_COMMANDS } from '../common/guarded-commands';
import type { AgentRequest, Denial } from '../common/types';

/** Resolves symlinks and `..` in `file`, which need not exist yet. */
function resolveRealPath(file: string): string | null {
  const parent = path.dirname(file);
  try {
    if (tryLstat(file) || parent === file) return fs.realpathSync.native(file);
  } catch {
    return null;
  }
  const realParent = resolveRealPath(parent);
  return realParent && path.join(realParent, path.basename(file));
}

function isInWorktree({ cwd, worktree }: AgentRequest, file: string): boolean {
  const realPath = resolveRealPath(path.isAbsolute(file) ? file : `${cwd}${path.sep}${file}`);
  const worktreeRoot = fs.realpathSync.native(worktree);
  return realPath !== null && isInside(worktreeRoot, realPath) && !isInside(path.join(worktreeRoot, '.git'), realPath);
}

/** Claude Code checks these paths itself. A word with a shell expansion could be any path. */
function isConfinedToWorktree(request: AgentRequest, script: string): boolean {
  const nodes = parseLines(script)?.flatMap((line) => listShellNodes(line));
  if (!nodes || nodes.some(({ type }) => type === 'CommandExpansion' || type === 'ProcessSubstitution')) return false;
  const files = nodes.flatMap((node): readonly SyntaxNode[] => {
    if (node.type === 'Redirect') return node.target ? [node.target] : [];
    return node.type === 'Command' && FILE_ARGUMENT_COMMANDS.includes(node.name?.value ?? '') ? node.args : [];
  });
  return files.every((word) => {
    if (word.type !== 'Word' || word.value === '/dev/null') return true;
    const expands = /^~|\{.*,/.test(word.text) || listShellNodes(word).some(({ type }) => type.endsWith('Expansion'));
    return !expands && isInWorktree(request, word.value.replace(/^--[\w-]+=/, ''));
  });
}

function mayRun(request: AgentRequest, command: string): boolean {
  const matchesRules = (rules: string[]) => (part: string) =>
    rules.some((rule) => matchesRule(rule, buildExactRule(part)));
  const parts = splitCommandParts(command);
  if (request.readOnly) {
    const writes = /[>]|--output/.test(command.replace(/\d?>(&\d| *\/dev\/null)/g, ''));
    return (
      !writes &&
      parts.every(matchesRules(READ_ONLY_COMMANDS.map(buildPrefixRule))) &&
      isConfinedToWorktree(request, command)
    );
  }
  if (parts.some(matchesRules(FORBIDDEN_COMMANDS.map(buildPrefixRule)))) return false;
  if (listGrantedRules(request).includes(buildExactRule(command))) return true;
  return (
    parts.length > 0 && parts.every(matchesRules(listGuardedRules(request))) && isConfinedToWorktree(request, command)
  );
}

const text = z.string().optional().catch(undefined);
/** The protocol leaves a tool's input schema to each agent. These are the common field names. */
const inputSchema = z
  .object({
    command: z
      .union([z.string(), z.array(z.string()).transform((argv) => argv.map(quoteWord).join(' '))])
      .optional()
      .catch(undefined),
    file_path: text,
    filePath: text,
    filepath: text,
    path: text,
    url: text,
  })
  .catch({});

function quoteWord(word: string): string {
  return /^[\w./=:@-]+$/.test(word) ? word : quoteShell(word);
}

/** Maps an ACP tool call to the equivalent Claude Code tool uses. */
function toClaudeToolUses({
  kind,
  title,
  rawInput,
  locations,
  content,
}: ToolCallUpdate): [tool: string, input: ToolInput][] {
  const { command, url, ...pathFields } = inputSchema.parse(rawInput);
  if (kind === 'execute') return [['Bash', { command: command ?? title ?? '' }]];
  if (kind === 'fetch') return [['WebFetch', { url }]];
  const reportedFiles = [
    ...(locations ?? []),
    ...(content ?? []).flatMap((item) => (item.type === 'diff' ? item : [])),
  ];
  const files = new Set(
    reportedFiles.length
      ? reportedFiles.map((item) => item.path)
      : Object.values(pathFields).flatMap((file) => file ?? []),
  );
  const tool =
    kind === 'read' || kind === 'search' ? 'Read' : ['edit', 'delete', 'move'].includes(kind ?? '') ? 'Edit' : null;
  return tool && files.size ? [...files].map((file) => [tool, { file_path: file }]) : [[title ?? 'A tool', {}]];
}

function isAllowed(request: AgentRequest, [tool, input]: [string, ToolInput]): boolean {
  if (tool === 'Bash') return mayRun(request, input.command ?? '');
  if (request.readOnly && tool !== 'Read') return false;
  if (input.file_path && isInWorktree(request, input.file_path)) return true;
  const file_path = input.file_path && path.resolve(request.cwd, input.file_path);
  const [requiredRule = ''] = buildDenial(tool, { ...input, file_path })?.rules ?? [];
  return listGrantedRules(request).some((rule) => matchesRule(rule, requiredRule));
}

/** Null if `call` is allowed. Otherwise the denials that the user could allow, which may be none. */
export function checkToolPermission(request: AgentRequest, call: ToolCallUpdate): Denial[] | null {
  // Another mode might stop requesting permission.
  if (call.kind === 'switch_mode') return [];
  if (call.kind === 'think' || (request.config.permissions === 'full' && !request.readOnly)) return null;
  const refused = toClaudeToolUses(call).filter((use) => !isAllowed(request, use));
  return refused.length ? refused.flatMap(([tool, input]) => buildDenial(tool, input) ?? []) : null;
}
