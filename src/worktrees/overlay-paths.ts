// Defines the overlay: the files that are added to a worktree outside of git.
import { isGsdPath, LEARNINGS, LOOP_STATE, PLANNING } from '../plans/formats/gsd/paths';
import { isPlanning } from '../plans/formats/registry';
import { TASK_PLAN } from '../plans/formats/task';

export interface Overlay {
  allPlanning: boolean;
  files: string[];
  links?: string[];
}

export { isPlanning, LEARNINGS, LOOP_STATE, PLANNING };

/** Where a project that does not use GSD has them. They are never committed. */
export const RUN_LOOP_STATE = '.ralph/LOOP-STATE.md';
export const RUN_LEARNINGS = '.ralph/LEARNINGS.md';
const RALPH_FILES = [
  '.ralph/PROMPT.md',
  '.ralph/fix_plan.md',
  '.ralph/AGENT.md',
  '.ralphrc',
  '.ralph/status.json',
] as const;
/** The PRP plugin's Stop hook captures any agent that finds this file. */
export const PRP_LOOP_STATE = '.claude/prp-ralph.state.md';
export const GENERATED: readonly string[] = [
  ...RALPH_FILES,
  LOOP_STATE,
  RUN_LOOP_STATE,
  RUN_LEARNINGS,
  TASK_PLAN,
  PRP_LOOP_STATE,
];

/** Whether no commit may contain the planning file, whoever creates it. */
export function isKeptOutOfGit({ allPlanning, links = [] }: Overlay, file: string): boolean {
  return (allPlanning && isGsdPath(file)) || links.some((link) => `${file}/`.startsWith(`${link}/`));
}

/** Lists the overlay's plans and documents of formats other than GSD. */
export function listOverlaySpecFiles({ files }: Overlay): string[] {
  return files.filter((file) => isPlanning(file) && !isGsdPath(file));
}

/** A project may track its own files in `.ralph/`. Untracked files there were written by `ralph`. */
export function isOverlay({ overlay }: { overlay: Overlay }, file: string, tracked = true): boolean {
  if (GENERATED.includes(file) || overlay.files.includes(file)) return true;
  return isKeptOutOfGit(overlay, file) || (!tracked && file.startsWith('.ralph/'));
}
