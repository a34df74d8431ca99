// Renders the generated files without a worktree. Frontends call this directly: it needs neither git nor the runner.
import path from 'node:path';
import { loadConfig } from '../config/load';
import type { Config } from '../config/schema';
import type { Plan } from '../plans/model/types';
import { type PlanRenderContext, renderRalphFiles } from '../prompts/ralph-files';
import type { RunSummary } from '../runs/model/model';
import { getProjectDirectory } from '../runs/model/paths';
import type { ProjectRef } from '../runs/policy/requests';
import { getPreferredNames, resolveWorktreeRoot, toPlanSubject } from '../worktrees/names';
import { readConfiguredValidation } from './run-spec';

/** Lists the current or future working directory of each plan in the phase of `plan`. */
export function listPhaseDirectories(
  project: ProjectRef,
  config: Config,
  plan: Plan,
  plans: Plan[],
  runs: RunSummary[],
): PlanRenderContext['phase'] {
  const location = { checkout: project.checkout, root: resolveWorktreeRoot(project.checkout, config.worktree.root) };
  return plans
    .filter((other) => other === plan || (other.folder === plan.folder && !other.leftOutOfPhase))
    .map((peer) => {
      const run = runs.find((candidate) => candidate.plan?.path === peer.path);
      const { worktree } = getPreferredNames(toPlanSubject(peer), location);
      return { plan: peer, directory: run ? getProjectDirectory(run) : path.join(worktree, project.subfolder) };
    });
}

/** The five files by their paths from the project root. */
export function renderPreviewFiles(projectRoot: string, plan: Plan, plans: Plan[]): Map<string, string> {
  const config = loadConfig(projectRoot);
  const phase = listPhaseDirectories({ checkout: projectRoot, subfolder: '' }, config, plan, plans, []);
  return renderRalphFiles(plan, {
    projectDir: projectRoot,
    config,
    validation: readConfiguredValidation(projectRoot, config),
    phase,
  });
}
