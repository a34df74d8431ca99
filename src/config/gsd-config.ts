import path from 'node:path';
import * as z from 'zod';
import { GSD_CONFIG, isResearchFile } from '../plans/formats/gsd/paths';
import { getErrorMessage, RalphError } from '../util/errors';
import { listDirectory, readText } from '../util/files';
import { detectProject } from './detect';
import type { Config } from './schema';

const toObject = (value: unknown): Record<string, unknown> => (typeof value === 'object' ? { ...value } : {});

function readGsdConfig(projectRoot: string): Record<string, unknown> {
  const text = readText(path.join(projectRoot, GSD_CONFIG))?.trim();
  try {
    return text ? toObject(JSON.parse(text)) : {};
  } catch (error) {
    throw new RalphError(
      'config',
      `${GSD_CONFIG} is not valid JSON (${getErrorMessage(error)}). Correct it and try again.`,
    );
  }
}

/** Whether changes to `.planning` belong in commits. */
export function shouldCommitDocs(projectRoot: string): boolean {
  const config = readGsdConfig(projectRoot);
  return String(config.commit_docs ?? toObject(config.planning).commit_docs) !== 'false';
}

/** The project directories that a config is read from. They differ while the checkout is not on the run's branch. */
export interface ConfigSources {
  settings: string;
  code: string;
}

/** Reads GSD's values for the loop settings that `overrides` omits. Only values that would be used are validated. */
export function readGsdLoopSettings(sources: ConfigSources, overrides: object): Partial<Config['loop']> {
  const config = readGsdConfig(sources.settings);
  const loop = toObject(config.loop);
  const parallel = toObject(config.parallelization);
  const sequential = [config.parallelization, parallel.enabled, parallel.plan_level].includes(false);
  const settings: Partial<Config['loop']> = {};

  function applySetting<Key extends keyof Config['loop']>(
    key: Key,
    gsdKey: string,
    value: unknown,
    [schema, expected]: [z.ZodType<Config['loop'][Key]>, string],
  ): void {
    if (key in overrides || value === undefined || value === null) return;
    const { success, data } = schema.safeParse(value);
    if (!success) {
      throw new RalphError('config', `${GSD_CONFIG}: ${gsdKey} is ${JSON.stringify(value)}. Make it ${expected}.`);
    }
    settings[key] = data;
  }

  const countRule: [z.ZodType<number>, string] = [z.coerce.number().int().positive(), 'a whole number above 0'];
  const commands = z.array(z.string()).transform((list) => {
    const nonEmpty = list.filter((command) => command.trim());
    return nonEmpty.length ? nonEmpty : null;
  });
  applySetting('maxIterations', 'loop.max_iterations', loop.max_iterations, countRule);
  applySetting('stuckThreshold', 'loop.stuck_threshold', loop.stuck_threshold, countRule);
  applySetting('validation', 'loop.validation_commands', loop.validation_commands, [commands, 'a list of commands']);
  const { test_command: test, build_command: build } = toObject(config.workflow);
  if (!settings.validation && (test || build)) {
    // As in GSD, the command that is not configured is detected.
    const detected = detectProject(sources.code);
    const workflowCommands = [...(build ? [build] : detected.build), ...(test ? [test] : detected.test)];
    applySetting('validation', 'workflow.test_command or build_command', workflowCommands, [
      commands,
      'a command, in quotes',
    ]);
  }
  applySetting(
    'maxParallel',
    'parallelization.max_concurrent_agents',
    sequential ? 1 : parallel.max_concurrent_agents,
    countRule,
  );
  return settings;
}

/**
 * The flags that minimize the prompts of GSD's plan-phase. `--auto` is omitted because it also executes the phase, and
 * `--research` would repeat the research that `phaseDirectory` already has.
 */
export function getUnattendedPlanningFlags(projectRoot: string, phaseDirectory: string): string[] {
  const isResearchEnabled = String(toObject(readGsdConfig(projectRoot).workflow).research) !== 'false';
  const hasResearch = listDirectory(path.join(projectRoot, phaseDirectory)).some(isResearchFile);
  return [...(hasResearch ? [] : [isResearchEnabled ? '--research' : '--skip-research']), '--skip-ui', '--text'];
}
