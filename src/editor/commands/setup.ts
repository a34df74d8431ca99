import * as vscode from 'vscode';
import { ensureConfigFile, updateConfig } from '../../config/edit';
import { CONFIG_FILE } from '../../config/schema';
import { checkMachine, checkSetup as checkProject } from '../../setup/doctor';
import { createSample } from '../../setup/sample';
import { pluralize } from '../../util/format';
import { escapeUiText } from '../state/labels';
import { executeCommand } from '../ui/execute';
import { runWithCancel, runWithSpinner, showNotification } from '../ui/messages';
import { pickItem } from '../ui/quick-input';
import type { Projects } from '../workspace/projects';
import type { Chooser } from './chooser';

const SAMPLE_ROOT_KEY = 'sample';
const ICONS = { ok: '$(pass)', warning: '$(warning)', error: '$(error)' };

export async function checkSetup(chooser: Chooser, projects: Projects): Promise<void> {
  const target = projects.all.length ? { root: (await chooser.chooseProject()).root } : undefined;
  const findings = await runWithCancel('Checking the setup', (signal) =>
    target ? checkProject(target.root, signal) : checkMachine(),
  );
  const sortedFindings = ['error', 'warning', 'ok'].flatMap((status) =>
    findings.filter((candidate) => candidate.status === status),
  );
  const items = sortedFindings.map((finding) => ({
    finding,
    label: `${ICONS[finding.status]} ${finding.name}`,
    description: escapeUiText(finding.detail),
    detail: finding.cure ? escapeUiText(finding.cure) : undefined,
  }));
  const errorCount = findings.filter(({ status }) => status === 'error').length;
  const verdict = errorCount ? `${pluralize(errorCount, 'thing')} to fix` : 'ready to run';
  const title = `Setup: ${verdict}${target ? '' : '. Open a folder to check a project too'}`;
  const options = { title, placeHolder: 'Pick a line to read it in full', ignoreFocusOut: true };
  const { finding } = await pickItem(items, options);
  const offers = (finding.offers ?? []).map(({ title: offer, agent }): [string, () => unknown] => [
    offer,
    () => {
      updateConfig(target!.root, 'agent', agent);
      return executeCommand('checkSetup', target);
    },
  ]);
  showNotification(
    finding.status === 'ok' ? 'info' : finding.status,
    `${finding.name}: ${finding.detail} ${finding.cure ?? ''}`,
    {
      ...(target && Object.fromEntries(offers)),
      'Check Again': () => executeCommand('checkSetup', target),
      ...(target && { 'Open Configuration': () => executeCommand('openConfiguration', target) }),
    },
  );
}

export async function openConfiguration(chooser: Chooser): Promise<void> {
  const project = await chooser.chooseProject();
  ensureConfigFile(project.root);
  await vscode.window.showTextDocument(project.toUri(CONFIG_FILE));
}

export async function trySample(memento: vscode.Memento): Promise<void> {
  const directory = await runWithSpinner('Making the sample project', () => createSample({ gate: true }));
  await memento.update(SAMPLE_ROOT_KEY, directory);
  const forceNewWindow = Boolean(vscode.workspace.workspaceFolders?.length);
  await vscode.commands.executeCommand('vscode.openFolder', vscode.Uri.file(directory), { forceNewWindow });
}

/** Shows the first step in the window that Try the Sample Project has just opened. */
export async function showSampleWelcome(projects: Projects, memento: vscode.Memento): Promise<void> {
  const root = memento.get<string>(SAMPLE_ROOT_KEY);
  if (!root || !projects.findByRoot(root)) return;
  await memento.update(SAMPLE_ROOT_KEY, undefined);
  await vscode.commands.executeCommand('ralphWorktrees.plans.focus');
  showNotification(
    'info',
    'This sample uses a scripted agent, so it needs no account and costs nothing. Run its roadmap and watch.',
    {
      'Run Milestone': () => executeCommand('runMilestone', { root }),
    },
  );
}
