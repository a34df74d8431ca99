import * as vscode from 'vscode';
import { hasErrors } from '../../plans/model/phases';
import { createQueueTarget } from '../../runs/policy/targets';
import { RalphError } from '../../util/errors';
import { pluralize, toSingleLine } from '../../util/format';
import { escapeUiText } from '../state/labels';
import { isOpenPlan } from '../state/offers';
import type { CommandTarget } from '../state/project-state';
import { executeCommand } from '../ui/execute';
import { requireAnswer } from '../ui/quick-input';
import type { Project } from '../workspace/project';
import type { Chooser } from './chooser';
import { startRun } from './loop';

async function pickPlanPaths({ plans }: Project): Promise<string[]> {
  const items = plans
    .filter((plan) => isOpenPlan(plan) && !hasErrors(plan))
    .map(({ id, title, path }) => ({ label: escapeUiText(id), description: escapeUiText(toSingleLine(title)), path }));
  if (!items.length) throw new RalphError('nothing-to-do', 'There is no plan to run.');
  const options = { canPickMany: true, placeHolder: 'Which plans do you want to run?', ignoreFocusOut: true } as const;
  return (await requireAnswer(() => vscode.window.showQuickPick(items, options))).map(({ path }) => path);
}

/** `selection` has the selected rows of the Plans view, if the command comes from its context menu. */
export async function runPlans(chooser: Chooser, selection: CommandTarget[]): Promise<void> {
  const project = await chooser.chooseProject();
  if (selection.some(({ root }) => root !== project.root))
    throw new RalphError('usage', 'Select plans of one project only.');
  const selectedPaths = selection.flatMap(({ planPath }) => planPath ?? []);
  const planPaths = selectedPaths.length ? selectedPaths : await pickPlanPaths(project);
  if (!planPaths.length) return;
  const runId = await startRun(project, createQueueTarget(planPaths), pluralize(planPaths.length, 'plan'), {});
  if (runId) await executeCommand('showRun', { root: project.root, runId });
}
