import path from 'node:path';
import { listPhaseDirectories } from '../../planning/preview';
import { loadRunPlans } from '../../planning/run-plans';
import { getStoredTaskPlanText } from '../../planning/task-plan';
import { isTaskPlan } from '../../plans/formats/task';
import { renderRalphFiles } from '../../prompts/ralph-files';
import type { RunReader } from '../../run-context/context';
import { getWorkspace } from '../../run-context/locations';
import { getPlanningDirectory } from '../../run-context/planning-directory';
import { getOriginDirectory, getProjectDirectory } from '../../runs/model/paths';
import { isRunInProject } from '../../runs/policy/requests';
import { readText, writeFileAtomic } from '../../util/files';
import { readRalphProgress } from '../../worktrees/ralph-progress';

const PROGRESS_FILES = ['.ralph/fix_plan.md', '.ralph/status.json'];

/** Writes the five Ralph files. Preserves progress, and any file that the user has edited since it was generated. */
export function writeRalphFiles(ctx: RunReader): void {
  const plans = loadRunPlans(ctx);
  const { run, config, services } = ctx;
  const [projectDir, worktreeProjectDir] = [getOriginDirectory(run.origin), getProjectDirectory(run)];
  const plan = plans.find(({ path: planPath }) => planPath === run.plan?.path);
  if (!plan) return;
  const runs = services.listRuns().filter((other) => isRunInProject(other, run.origin));
  const phase = listPhaseDirectories(run.origin, config, plan, plans, runs);
  const files = renderRalphFiles(plan, {
    projectDir,
    planningDirectory: getPlanningDirectory(run.origin),
    config,
    validation: run.spec.validation,
    phase,
  });
  if (run.plan && isTaskPlan(run.plan)) files.set(run.plan.path, getStoredTaskPlanText(run));
  const hasProgress = run.hasWorktree && (run.iteration > 0 || readRalphProgress(worktreeProjectDir) !== null);
  for (const [name, text] of files) {
    const generatedCopyPath = path.join(getWorkspace(ctx).storage, 'generated', name);
    const current = run.hasWorktree ? readText(path.join(worktreeProjectDir, name)) : null;
    const shouldKeep = PROGRESS_FILES.includes(name) ? hasProgress : current !== readText(generatedCopyPath);
    if (current !== null && (shouldKeep || current === text)) continue;
    writeFileAtomic(path.join(worktreeProjectDir, name), text);
    if (!PROGRESS_FILES.includes(name)) writeFileAtomic(generatedCopyPath, text);
  }
}
