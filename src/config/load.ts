import fs from 'node:fs';
import path from 'node:path';
import { type Document, isScalar, isSeq } from 'yaml';
import type * as z from 'zod';
import { expandHome, readText } from '../util/files';
import { AGENT_KEY_PATHS, findAgentConfig, validateAgentConfigs } from './agents';
import { createConfigError, getKeyOffset, parseConfig, resolveConfigPath, toConfigValue } from './document';
import { type ConfigSources, readGsdLoopSettings } from './gsd-config';
import { type Config, configSchema, getSubsections } from './schema';
import { countValidationErrors, toValidationErrors } from './validation-errors';

const COMMAND_KEY_PATHS = [
  ...AGENT_KEY_PATHS.map((keyPath) => [...keyPath, 'command']),
  ['notify', 'command'],
  ['loop', 'validation'],
  ['worktree', 'setup'],
];

type RawConfig = { [Section in keyof typeof configSchema.shape]?: Record<string, unknown> };

/**
 * Keeps command items as strings: `true` is a program and `1.10` an argument, although YAML parses them as a boolean
 * and a number.
 */
function keepCommandsAsText(document: Document): void {
  for (const keys of COMMAND_KEY_PATHS) {
    const list = document.getIn(keys);
    for (const item of isSeq(list) ? list.items : []) {
      if (isScalar(item) && ['boolean', 'number'].includes(typeof item.value)) item.value = item.source;
    }
  }
}

/** Treats a known key with a null value as omitted. */
function removeBlankKeys(value: unknown, section: z.ZodObject | undefined): unknown {
  if (!section || typeof value !== 'object' || Array.isArray(value)) return value;
  const sections = getSubsections(section);
  return Object.fromEntries(
    Object.entries(value ?? {})
      .filter(([key, child]) => child !== null || !Object.hasOwn(section.shape, key))
      .map(([key, child]) => [key, removeBlankKeys(child, sections.get(key))]),
  );
}

/** Resolves `program` against `projectRoot`, because the worktree's copy may be missing or modified by an agent. */
function locateProgram(program: string, projectRoot: string): string {
  const expanded = expandHome(program);
  const inProject = path.resolve(projectRoot, expanded);
  return /[\\/]/.test(expanded) && fs.existsSync(inProject) ? inProject : expanded;
}

function resolvePaths({ agent, worktree, prp, ...rest }: Config, projectRoot: string): Config {
  const toAbsolutePath = (file: string | null): string | null => file && path.resolve(projectRoot, expandHome(file));
  const { write, read, sockets } = typeof agent.sandbox === 'object' ? agent.sandbox : {};
  for (const files of [write, read, sockets]) {
    files?.forEach((file, index) => (files[index] = path.resolve(projectRoot, expandHome(file))));
  }
  for (const command of [
    ...AGENT_KEY_PATHS.map((keyPath) => findAgentConfig({ agent }, keyPath)?.command),
    rest.notify.command,
  ]) {
    if (command?.[0]) command[0] = locateProgram(command[0], projectRoot);
  }
  return {
    ...rest,
    agent,
    worktree: { ...worktree, root: expandHome(worktree.root) },
    prp: { ...prp, pluginPath: toAbsolutePath(prp.pluginPath), promptFile: toAbsolutePath(prp.promptFile) },
  };
}

/**
 * Loads the project's settings. A relative `worktree.root` stays relative, because it is resolved against the
 * repository root.
 */
export function loadConfig(
  projectRoot: string,
  sources: ConfigSources = { settings: projectRoot, code: projectRoot },
): Config {
  const text = readText(resolveConfigPath(sources.settings)) ?? '';
  const document = parseConfig(text);
  keepCommandsAsText(document);
  const rawConfig = removeBlankKeys(toConfigValue(document, text), configSchema) as RawConfig;

  const { data, error } = configSchema.safeParse(rawConfig, { reportInput: true });
  const [issues, agentErrors] = [error?.issues ?? [], validateAgentConfigs(rawConfig)];
  const validationErrors = [...issues.flatMap(toValidationErrors), ...agentErrors];
  if (!data || validationErrors.length) {
    const locatedErrors = validationErrors.map(({ path: keys, message }) => ({
      offset: getKeyOffset(document, keys),
      message,
    }));
    const errorCount = issues.reduce((sum, issue) => sum + countValidationErrors(issue), agentErrors.length);
    throw createConfigError(text, locatedErrors, errorCount);
  }
  const loop = { ...data.loop, ...readGsdLoopSettings(sources, rawConfig.loop ?? {}) };
  const config = resolvePaths({ ...data, loop }, projectRoot);
  return {
    ...config,
    ...(rawConfig.loop?.budgetUsd !== undefined && { isBudgetExplicit: true }),
  };
}
