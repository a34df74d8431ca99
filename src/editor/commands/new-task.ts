import * as vscode from 'vscode';
import { createTaskTarget } from '../../runs/policy/targets';
import { executeCommand } from '../ui/execute';
import { requireAnswer, showCustomPicker } from '../ui/quick-input';
import type { Chooser } from './chooser';
import { startRun } from './loop';
import { requireClient } from './send';

const MODES = [
  { label: '$(play) Start', detail: 'One agent makes the change and adds a test for it.', planFirst: false },
  {
    label: '$(list-ordered) Plan first',
    detail: 'An agent splits it into tasks, for you to approve.',
    planFirst: true,
  },
].map((mode) => ({ ...mode, alwaysShow: true }));

/** One prompt takes both the description and the mode. Resolves to undefined if it is dismissed. */
function askForTask(): Promise<{ description: string; planFirst: boolean } | undefined> {
  const picker = vscode.window.createQuickPick<(typeof MODES)[number]>();
  const placeholder = 'Describe the change, such as: Reject a quantity below 1 in the cart';
  Object.assign(picker, { title: 'New Task', placeholder, items: MODES });
  return showCustomPicker(picker, () => {
    const description = picker.value.trim();
    return description ? { description, planFirst: picker.selectedItems[0]?.planFirst ?? false } : undefined;
  });
}

export async function startNewTask(chooser: Chooser): Promise<void> {
  const project = await chooser.chooseProject();
  await requireClient(project);
  const { description, planFirst } = await requireAnswer(askForTask);
  const runId = await startRun(project, createTaskTarget(description, planFirst), 'the task', {});
  if (runId) await executeCommand('showRun', { root: project.root, runId });
}
