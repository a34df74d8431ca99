import fs from 'node:fs';
import path from 'node:path';
import * as z from 'zod';
import { getErrorMessage } from '../util/errors';
import { listDirectory, readJson, readText } from '../util/files';

export type PluginStage = 'investigate' | 'plan' | 'implement' | 'review';

export interface Plugin {
  /** The plugin's directory, which contains its manifest. */
  dir: string;
  /** The text that starts a stage's prompt, before its argument. */
  commands: Partial<Record<PluginStage, string>>;
}

interface PluginLookup {
  plugin: Plugin | null;
  warning: string | null;
}

const MANIFEST = path.join('.claude-plugin', 'plugin.json');
const REMEDIATION = 'Clone https://github.com/Wirasm/prp and set prp.pluginPath to that directory.';

/** Each stage's command names across the plugin's versions, in order of preference. */
const COMMANDS: [PluginStage, string[]][] = [
  ['investigate', ['prp-issue-investigate', 'prp-issue investigate', 'prp-debug --no-publish']],
  ['plan', ['prp-plan']],
  ['implement', ['prp-ralph', 'prp-implement']],
  ['review', ['prp-review']],
];

/**
 * Finds the PRP plugin at `pluginPath`: the plugin's directory, or the root of a repository that has it under
 * `plugins/`.
 */
export function findPlugin(pluginPath: string | null): PluginLookup {
  if (!pluginPath) return createNoPluginResult('prp.pluginPath is not set');
  const root = path.resolve(pluginPath);
  if (!fs.existsSync(root)) return createNoPluginResult(`prp.pluginPath is ${root}, which does not exist`);
  try {
    return findPluginInDirectory(root);
  } catch (error) {
    return createNoPluginResult(`The PRP plugin at ${root} cannot be read (${getErrorMessage(error)})`);
  }
}

function findPluginInDirectory(root: string): PluginLookup {
  const nested = listDirectory(path.join(root, 'plugins')).map((name) => path.join(root, 'plugins', name));
  const directories = [root, ...nested.sort()].filter((dir) => fs.existsSync(path.join(dir, MANIFEST)));
  if (directories.length === 0)
    return createNoPluginResult(`${root} holds no plugin (no ${MANIFEST}, there or under plugins)`);

  const [plugin] = directories
    .flatMap((dir) => readPlugin(dir) ?? [])
    .sort((a, b) => listMissingStages(a).length - listMissingStages(b).length);
  if (!plugin)
    return createNoPluginResult(`${path.join(directories[0] ?? root, MANIFEST)} is not JSON with a usable "name"`);

  const missing = listMissingStages(plugin);
  if (missing.length === COMMANDS.length)
    return createNoPluginResult(`The plugin at ${plugin.dir} has no PRP commands`);
  const missingMessage = `The PRP plugin at ${plugin.dir} has no command for: ${missing.join(', ')}. Generic prompts fill in.`;
  return { plugin, warning: missing.length > 0 ? `${missingMessage} ${REMEDIATION}` : null };
}

function readPlugin(dir: string): Plugin | null {
  // The name goes into a prompt's first line, where a space would end the command.
  const manifest = z.object({ name: z.string().regex(/^[\w.-]+$/) }).safeParse(readJson(path.join(dir, MANIFEST)));
  if (!manifest.success) return null;
  const commands: Plugin['commands'] = {};
  for (const [stage, candidates] of COMMANDS) {
    const command = candidates.find((candidate) => hasCommand(dir, candidate));
    if (command) commands[stage] = `/${manifest.data.name}:${command}`;
  }
  return { dir, commands };
}

function readCommandText(dir: string, name: string): string | null {
  return readText(path.join(dir, 'commands', `${name}.md`)) ?? readText(path.join(dir, 'skills', name, 'SKILL.md'));
}

/** Whether it keeps artifacts outside the project, under `PRP_HOME`, and publishes them itself. */
export function hasExternalStore({ dir }: Pick<Plugin, 'dir'>): boolean {
  return readCommandText(dir, 'prp-plan')?.includes('PRP_HOME') ?? false;
}

function hasCommand(dir: string, command: string): boolean {
  const [name = '', verb] = command.split(' ');
  const text = readCommandText(dir, name);
  if (text === null || verb !== 'investigate') return text !== null;
  // A later `prp-issue` has no subcommands, and would run the whole lifecycle up to a pull request.
  const hasVerb =
    fs.existsSync(path.join(dir, 'skills', name, 'workflows', `${verb}.md`)) ||
    /^argument-hint:.*\binvestigate\b/m.test(text);
  return hasVerb || !hasExternalStore({ dir });
}

function listMissingStages(plugin: Plugin): PluginStage[] {
  return COMMANDS.map(([stage]) => stage).filter((stage) => !plugin.commands[stage]);
}

function createNoPluginResult(cause: string): PluginLookup {
  return { plugin: null, warning: `${cause}, so the lifecycle uses short generic prompts. ${REMEDIATION}` };
}
