import * as vscode from 'vscode';
import { initActions } from '../../setup/actions';
import { formatRunName } from '../state/labels';
import type { ReviewStore } from '../state/review-store';
import { executeCommand } from '../ui/execute';
import { runWithSpinner, showNotification } from '../ui/messages';
import { type Chooser, pickOne } from './chooser';
import { runPhase, startLoop } from './loop';
import { runMilestone } from './milestone';
import { savePlans, sendRequest } from './send';

const ON_ACTIONS = { on: 'actions' } as const;

export async function setUpActions(chooser: Chooser): Promise<void> {
  const project = await chooser.chooseProject();
  await savePlans(project);
  const { file, messages } = await initActions(project.root);
  await vscode.window.showTextDocument(vscode.Uri.file(file));
  showNotification('info', messages.join(' '), {
    'Check Setup': () => executeCommand('checkSetup', { root: project.root }),
  });
}

export async function runOnActions(chooser: Chooser, store: ReviewStore): Promise<void> {
  const milestone = { label: 'The milestone', start: () => runMilestone(chooser, store, ON_ACTIONS) };
  const phase = { label: 'A phase…', start: () => runPhase(chooser, ON_ACTIONS) };
  const plan = { label: 'A plan…', start: () => startLoop(chooser, ON_ACTIONS) };
  const { target } = chooser;
  if (!target?.roadmap && !chooser.isSpecific)
    return (await pickOne([milestone, phase, plan], 'What do you want to run on GitHub Actions?', '')).start();
  const run = chooser.findNamedRun(await chooser.chooseProject());
  if (target?.roadmap ?? run?.milestone) return milestone.start();
  return ((target?.planPath ?? run?.plan) ? plan : phase).start();
}

export async function returnRunToLocalHost(chooser: Chooser): Promise<void> {
  const { project, run } = await chooser.chooseRun('home', 'bring home', 'No run is on GitHub Actions.');
  await runWithSpinner(`Bringing ${formatRunName(run)} home`, () =>
    sendRequest(project, { type: 'home', run: run.id }),
  );
}
