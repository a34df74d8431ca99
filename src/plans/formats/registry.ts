import type { PlanFormat } from './common/types';
import { gsd } from './gsd';
import { isGsdProgressFile } from './gsd/progress/edits';
import { kiro } from './kiro';
import { openspec } from './openspec';
import { speckit } from './speckit';
import { superpowers } from './superpowers';
import { task } from './task';

/** Plans are listed in this order. */
export const FORMATS: readonly PlanFormat[] = [gsd, speckit, openspec, kiro, superpowers, task];

export const PLAN_DIRECTORIES = FORMATS.flatMap(({ directories }) => directories);
export const PROJECT_MARKERS = FORMATS.flatMap(({ markers }) => markers);

/** Whether `file`, relative to the project root, is a plan or one of its documents in any format. */
export const isPlanning = (file: string): boolean => FORMATS.some((format) => format.ownsPath(file));

export function getPlanFormat(planPath: string): PlanFormat {
  return FORMATS.find((format) => format.ownsPath(planPath)) ?? gsd;
}

/** Whether a merge records progress in `gitPath`, which may be in a project at any depth. */
export function isProgressFile(gitPath: string): boolean {
  const suffixes = gitPath.split('/').map((_name, depth, names) => names.slice(depth).join('/'));
  const isCheckboxPlan = FORMATS.some(({ parseSummary, isPlanPath }) => !parseSummary && suffixes.some(isPlanPath));
  return isCheckboxPlan || isGsdProgressFile(gitPath);
}
