// Commands that need only the plans. They work without git, and start no runner.
import path from 'node:path';
import { findProjectRoot, readPlans } from '../plans/project';
import { hasErrors } from '../plans/model/phases';
import { resolveTarget } from '../plans/target';
import type { Plan } from '../plans/model/types';
import { writeFileAtomic } from '../util/files';
import { pluralize, toSingleLine } from '../util/format';
import { EXIT, type Output } from './output';
import { formatProblem } from './problem-format';

function toPlanJson({
  path: file,
  format,
  items,
  id,
  phase,
  wave,
  dependsOn,
  done,
  archived,
  form,
  tasks,
  problems,
  title,
}: Plan): object {
  return {
    path: file,
    format,
    items,
    id,
    phase,
    title,
    wave,
    dependsOn,
    done,
    archived,
    form,
    tasks: tasks.map(({ name, gsdName, type, human, verify }) => ({
      name: gsdName ?? name,
      title: name,
      type,
      human,
      verify: verify.map(({ command }) => command),
    })),
    // Omit `info` hints, which are for the editor: a script treats any problem as a defect.
    problems: problems.filter(({ severity }) => severity !== 'info'),
  };
}

function formatPlanLines(plan: Plan, previous: Plan | undefined): string[] {
  const problems = plan.problems.filter(({ severity }) => severity !== 'info');
  const state = plan.done ? 'done' : hasErrors(plan) ? 'blocked' : 'open';
  return [
    ...(plan.folder === previous?.folder ? [] : [`${plan.folder}${plan.archived ? ' (archived)' : ''}`]),
    `  ${plan.id.padEnd(8)} ${state.padEnd(8)} ${pluralize(plan.tasks.length, 'task').padEnd(9)} ${toSingleLine(plan.title, 70)}`,
    ...problems.map((problem) => `    ${formatProblem(plan, problem)}`),
  ];
}

export const getProjectRoot = (): string => findProjectRoot(process.cwd()) ?? process.cwd();

/** Corrects `done` where the files do not show whether the branch has a plan's work. */
async function reconcileWithRuns(output: Output, plans: Plan[]): Promise<Plan[]> {
  if (!plans.some(({ done, lacksCheckboxes }) => done || lacksCheckboxes)) return plans;
  const [{ Client }, { listCheckoutReportsWithoutWork, markMergedPlans, reopenPlans }] = await Promise.all([
    import('../client/client'),
    import('../delivery/merge/branch-planning'),
  ]);
  const client = await Client.open(process.cwd(), output.host.runner).catch(() => null);
  if (!client || client.localRunId) return plans;
  return reopenPlans(await markMergedPlans(client, plans), await listCheckoutReportsWithoutWork(client));
}

export async function listPlans(output: Output): Promise<number> {
  const plans = await reconcileWithRuns(output, readPlans(getProjectRoot()));
  const emptyMessage = `No plans in ${getProjectRoot()}. \`ralph-worktrees run --task TEXT\` needs none, and \`ralph-worktrees sample\` shows a project that has some.`;
  output.printResult(
    { plans: plans.map(toPlanJson) },
    () => plans.flatMap((plan, index) => formatPlanLines(plan, plans[index - 1])).join('\n') || emptyMessage,
  );
  return EXIT.done;
}

export async function generateFiles(output: Output, target: string, outputDir: string): Promise<number> {
  const [{ renderPreviewFiles }, { requireTasks }] = await Promise.all([
    import('../planning/preview'),
    import('../planning/run-spec'),
  ]);
  const plans = readPlans(getProjectRoot());
  const resolvedTarget = resolveTarget(plans, target, { projectRoot: getProjectRoot(), cwd: process.cwd() });
  const selectedPlans =
    resolvedTarget.kind === 'plan'
      ? [resolvedTarget.plan]
      : resolvedTarget.phase.plans.filter((plan) => !plan.leftOutOfPhase);
  selectedPlans.forEach(requireTasks);
  // Render all files before writing any, so that an invalid template leaves no partial output.
  const rendered = selectedPlans.map((plan) => ({
    plan,
    directory: path.resolve(outputDir, plan.id),
    files: renderPreviewFiles(getProjectRoot(), plan, plans),
  }));
  for (const { directory, files } of rendered)
    for (const [name, text] of files) writeFileAtomic(path.join(directory, name), text);
  const runs = rendered.map(({ plan, directory }) => ({
    id: null,
    kind: 'plan',
    plan: plan.id,
    worktree: directory,
    branch: null,
    state: 'ready',
    reason: 'Files only.',
    iteration: 0,
    costUsd: null,
    prpPhase: null,
    gate: null,
    tasks: plan.tasks.map(({ name }) => ({ name, state: 'pending', commit: null })),
  }));
  output.printResult({ runs }, () =>
    rendered
      .map(({ plan, directory }) => `${plan.id}: ${pluralize(plan.tasks.length, 'task')}, in ${directory}`)
      .join('\n'),
  );
  return EXIT.done;
}
