// Claude Code runs this before it denies a tool, with the request on stdin. No output keeps the denial.
// The one argument is a policy, as JSON in base64: see src/agents/claude/settings.ts.
import { createHash } from 'node:crypto';
import fs from 'node:fs';
import path from 'node:path';
import { json } from 'node:stream/consumers';

const EDIT_TOOLS = ['Write', 'Edit', 'MultiEdit', 'NotebookEdit'];
const READ_TOOLS = ['Read', 'Glob', 'Grep'];

const policy = JSON.parse(Buffer.from(process.argv[2], 'base64').toString());
const { tool_name: tool, tool_input: input, cwd } = await json(process.stdin);
const file = input.file_path ?? input.notebook_path ?? input.path;

/** The rule for exactly this request, spelled as src/agents/claude/rules.ts spells it. */
function buildExactRule() {
  const escapeRule = (text) => text.replace(/[\\()*]/g, '\\$&');
  if (tool === 'Bash') return `Bash(${escapeRule(input.command.trim())})`;
  const access = EDIT_TOOLS.includes(tool) ? 'Edit' : READ_TOOLS.includes(tool) ? 'Read' : null;
  if (!file || !access) return tool;
  const rulePath = /^[A-Za-z]:/.test(file)
    ? `//${file[0].toLowerCase()}${file.slice(2).replaceAll('\\', '/')}`
    : `/${file}`;
  return `${access}(${escapeRule(rulePath)})`;
}

/** Resolves the links in `target`, which need not exist yet. Throws for a broken link. */
function resolveLinks(target) {
  if (fs.lstatSync(target, { throwIfNoEntry: false })) return fs.realpathSync(target);
  return path.join(resolveLinks(path.dirname(target)), path.basename(target));
}

function isPrpPath(target) {
  // After a link, `..` does not lead where it seems to.
  if (target.split(/[\\/]/).includes('..')) return false;
  try {
    const directory = path.join(fs.realpathSync(policy.prpProject), '.claude', 'PRPs');
    return `${resolveLinks(path.resolve(cwd, target))}${path.sep}`.startsWith(`${directory}${path.sep}`);
  } catch {
    return false;
  }
}

/** The paths that a plain `mkdir` or `mv` touches, or null for any other command and for anything a shell expands. */
function listOperandPaths(command) {
  const operands = /^(?:mkdir(?: +-p)?|mv)((?: +(?:[\p{L}\p{N}_./:@+-]+|'[^']+'|"[^"$`\\]+"))+)$/u.exec(command)?.[1];
  const paths = operands?.match(/'[^']+'|"[^"]+"|\S+/g).map((word) => word.replace(/^(['"])(.*)\1$/s, '$2'));
  return paths?.some((word) => word.startsWith('-')) ? null : paths;
}

function writesOnlyPrpArtifacts() {
  if (EDIT_TOOLS.includes(tool)) return isPrpPath(file);
  return tool === 'Bash' && input.command.split('&&').every((part) => listOperandPaths(part.trim())?.every(isPrpPath));
}

/** Git's files and Claude Code's own settings would let an agent run anything. */
const NEVER_LISTED = /(^|[\\/])(\.git([\\/]|$)|\.claude[\\/]settings[^\\/]*$)/i;

function editsListedFile() {
  if (!EDIT_TOOLS.includes(tool) || file.split(/[\\/]/).includes('..')) return false;
  try {
    const toRelativePath = (target) => path.relative(policy.worktree, target);
    const target = path.relative(fs.realpathSync(policy.worktree), resolveLinks(path.resolve(cwd, file)));
    if (path.isAbsolute(target) || target.split(path.sep)[0] === '..' || NEVER_LISTED.test(target)) return false;
    return (policy.listedFiles ?? []).some((listed) =>
      `${target}${path.sep}`.startsWith(`${toRelativePath(listed)}${path.sep}`),
    );
  } catch {
    return false;
  }
}

/** A word that the shell does not expand. */
const LITERAL_WORD = String.raw`(?:[\w./:@%+,=-]|'[^']*'|"[^"$\x60\\]*")+`;
const SIMPLE_COMMAND = new RegExp(`^((?:\\w+=${LITERAL_WORD} +)*)(${LITERAL_WORD}(?: +${LITERAL_WORD})*)(?: +2>&1)?$`);
/** These would select another program, or make the shell or the loader run code. */
const UNSAFE_ASSIGNMENT = /(^| )(PATH|HOME|IFS|ENV|SHELLOPTS|PS4|(BASH|LD|DYLD|GIT)_\w*)=/;
const OUTPUT_FILTER = /^(head|tail)( -n ?\d+| -\d+)?$/;

/** Such as `CI=1 PORT=3000 npm test | tail -5`. No rule matches after an assignment. */
function runsToolchainWithVariables() {
  return input.command.split(/&&|\|/).every((part) => {
    const [, assignments, command] = SIMPLE_COMMAND.exec(part.trim()) ?? [];
    if (!command || UNSAFE_ASSIGNMENT.test(assignments)) return false;
    const isPrefix = (prefix) => `${command.replace(/['"]/g, '').replace(/ +/g, ' ')} `.startsWith(`${prefix} `);
    const { allowed, forbidden } = policy.commands;
    return OUTPUT_FILTER.test(command) || (allowed.some(isPrefix) && !forbidden.some(isPrefix));
  });
}

function isAllowed() {
  if (policy.everything) return tool !== 'AskUserQuestion';
  if (policy.rules.includes(createHash('sha256').update(buildExactRule()).digest('base64'))) return true;
  if (policy.gsd && tool === 'Bash' && /\bgsd(_run|-tools|-sdk)\b/.test(input.command)) return true;
  if (editsListedFile()) return true;
  if (tool === 'Bash' && /(^|&&) *\w+=/.test(input.command) && runsToolchainWithVariables()) return true;
  return policy.prpProject !== undefined && writesOnlyPrpArtifacts();
}

if (isAllowed()) {
  const decision = { behavior: 'allow' };
  console.log(JSON.stringify({ hookSpecificOutput: { hookEventName: 'PermissionRequest', decision } }));
}
