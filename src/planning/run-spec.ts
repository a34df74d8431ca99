import path from 'node:path';
import type { Config } from '../config/schema';
import { parseLearnedValidationCommands } from '../plans/formats/gsd/documents/learnings';
import type { Plan } from '../plans/model/types';
import type { Spec } from '../runs/model/events';
import { RalphError } from '../util/errors';
import { readText } from '../util/files';
import { LEARNINGS } from '../worktrees/overlay-paths';

/** What every run of a project executes, whatever its plan. */
export type ProjectCommands = Pick<Spec, 'validation' | 'setup'>;

/** Returns the validation commands that the user has specified, or null if they are to be detected. */
export function readConfiguredValidation(projectDir: string, config: Config): string[] | null {
  if (config.loop.validation) return config.loop.validation;
  const learned = parseLearnedValidationCommands(readText(path.join(projectDir, LEARNINGS)) ?? '');
  return learned.length ? learned : null;
}

export function readProjectCommands(planningDirectory: string, config: Config): ProjectCommands {
  return { validation: readConfiguredValidation(planningDirectory, config), setup: config.worktree.setup };
}

/** Everything that a run may execute. */
export function buildRunSpec(projectDir: string, commands: ProjectCommands, plan?: Plan): Spec {
  return {
    tasks: (plan?.tasks ?? []).map(({ name, type, human, text, files, verify, sections, options, ticked, allow }) => ({
      name,
      type,
      human,
      text,
      files,
      verify,
      sections,
      options,
      ticked,
      ...(allow && { allow }),
    })),
    checklist: plan?.form === 'checklist',
    files: plan?.files ?? [],
    context: plan?.context ?? [],
    authorRoots: [...new Set([...(plan?.authorRoots ?? []), projectDir])],
    ...commands,
  };
}

export function formatPlanErrors(plan: Plan): string {
  const errors = plan.problems.filter((problem) => problem.severity === 'error');
  return errors.map(({ line, message }) => `${plan.path}:${line}: ${message}`).join('\n');
}

export function requireTasks(plan: Plan): void {
  if (!plan.tasks.length) throw new RalphError('bad-plan', formatPlanErrors(plan) || `${plan.path} has no tasks.`);
}
