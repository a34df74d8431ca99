import { createHash } from 'node:crypto';
import path from 'node:path';
import { quoteShell } from '../../process/shell';
import { splitCommandParts } from '../../shell/syntax';
import { toPosix } from '../../util/files';
import { getPackagePath } from '../../util/package-root';
import { FORBIDDEN_COMMANDS, GUARDED_COMMANDS, TOOL_DIRECTORIES, TOOLCHAIN_COMMANDS } from '../common/guarded-commands';
import type { AgentRequest } from '../common/types';
import { readLocalRules } from './local-settings';
import { buildExactRule, buildPrefixRule, buildReadDirectoryRule, EDIT_TOOLS } from './rules';

/** With arguments added, these would allow every command. */
const COMMAND_LAUNCHER = /^((ba|z|da)?sh|env|xargs|sudo|eval|exec)$/;

const GSD_DIRECTORIES = ['gsd-core', 'get-shit-done', 'agents', 'skills', 'commands'];

/** What templates/hooks/permit.mjs allows. */
interface HookPolicy {
  everything?: boolean;
  /** The SHA-256 of each exact rule, since a command may exceed the maximum argument length. */
  rules?: string[];
  /** The project whose `.claude/PRPs/` may be written. */
  prpProject?: string;
  /** Allows GSD's scripts. They use function definitions and substitutions, which no rule can allow. */
  gsd?: boolean;
  /** The files and directories that the task lists. Claude Code protects some, such as `.npmrc`, from every rule. */
  listedFiles?: string[];
  /** Command prefixes that are allowed after variable assignments too, and those that never are. */
  commands?: { allowed: string[]; forbidden: string[] };
  worktree?: string;
}

/**
 * No rule can allow a write under `.claude/`, or a command with a substitution or a loop. Claude Code calls this hook
 * before it denies them.
 */
function buildPermissionHook(policy: HookPolicy): object {
  // Windows collapses a doubled backslash in a command passed to bash, so the command must contain none.
  const encoded = Buffer.from(JSON.stringify(policy)).toString('base64');
  const argv = [toPosix(process.execPath), toPosix(getPackagePath('templates/hooks/permit.mjs')), encoded];
  const command = `ELECTRON_RUN_AS_NODE=1 ${argv.map(quoteShell).join(' ')}`;
  return { PermissionRequest: [{ hooks: [{ type: 'command', command }] }] };
}

/** The rules for the run's checks and for what the user has allowed. */
export function listGrantedRules({ config, allowedCommands, allowedRules }: AgentRequest): string[] {
  return [...allowedCommands.map(buildExactRule), ...allowedRules, ...config.allow];
}

export function listGuardedRules(request: AgentRequest): string[] {
  const { allowedCommands, pluginDir, gsdDirectory } = request;
  return [
    ...GUARDED_COMMANDS.map(buildPrefixRule),
    ...allowedCommands
      .flatMap(splitCommandParts)
      .map((part) => (COMMAND_LAUNCHER.test(part) ? buildExactRule : buildPrefixRule)(part)),
    ...TOOL_DIRECTORIES.map((directory) => `Bash(${directory}*)`),
    ...(pluginDir ? [buildReadDirectoryRule(path.resolve(pluginDir))] : []),
    ...(gsdDirectory ? GSD_DIRECTORIES.map((name) => buildReadDirectoryRule(path.join(gsdDirectory, name))) : []),
    // GSD's researcher needs it.
    ...(gsdDirectory ? ['WebSearch'] : []),
    'Skill',
    ...listGrantedRules(request),
  ];
}

interface ClaudeSettings {
  permissions: { allow: string[]; deny?: string[]; ask?: string[] };
  hooks?: object;
}

function buildRunSettings(request: AgentRequest): ClaudeSettings {
  if (request.readOnly) {
    // Claude Code itself knows which other commands are read-only, and runs those without a rule.
    const allow = ['Read', ...['git diff', 'git log', 'git show'].map(buildPrefixRule)];
    return { permissions: { allow, deny: [...EDIT_TOOLS, ...FORBIDDEN_COMMANDS.map(buildPrefixRule)] } };
  }
  if (request.config.permissions === 'full') {
    // Claude Code's bypass mode refuses to start as root, which is usual in a container.
    const allow = ['Bash', 'Read', 'Edit', 'WebFetch', 'WebSearch'];
    return { permissions: { allow }, hooks: buildPermissionHook({ everything: true }) };
  }
  return {
    permissions: { allow: [...new Set(listGuardedRules(request))], deny: FORBIDDEN_COMMANDS.map(buildPrefixRule) },
    hooks: buildPermissionHook({
      rules: listGrantedRules(request).map((rule) => createHash('sha256').update(rule).digest('base64')),
      gsd: request.gsdDirectory !== undefined,
      worktree: request.worktree,
      listedFiles: request.listedFiles?.map((file) => path.resolve(request.cwd, file)),
      commands: { allowed: TOOLCHAIN_COMMANDS, forbidden: FORBIDDEN_COMMANDS },
      prpProject: request.writesPrpArtifacts ? request.cwd : undefined,
    }),
  };
}

/** The value of `--settings`. */
export function buildClaudeSettings(request: AgentRequest): ClaudeSettings {
  const settings = buildRunSettings(request);
  for (const kind of ['deny', 'ask'] as const) {
    const localRules = readLocalRules(request.checkoutDirectories ?? [], kind);
    if (localRules.length) settings.permissions[kind] = [...(settings.permissions[kind] ?? []), ...localRules];
  }
  return settings;
}
