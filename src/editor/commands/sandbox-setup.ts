// The user's choice where the sandbox cannot start.
import * as vscode from 'vscode';
import { updateConfig } from '../../config/edit';
import { findSetupCommand, listMissingPackages } from '../../sandbox/start-error';
import { escapeUiText } from '../state/labels';

const RUN_WITHOUT = 'Run Without Sandbox';

/**
 * Resolves once the user has turned the sandbox off. Throws `CancellationError` after any other answer, including the
 * one that starts the installation in a terminal.
 */
export async function askForSandboxChoice(projectRoot: string, startError: string): Promise<void> {
  const command = findSetupCommand();
  const setUpTitle = listMissingPackages().length ? 'Install in Terminal' : 'Fix in Terminal';
  const answer = await vscode.window.showWarningMessage(
    'Set up the sandbox, or run without it?',
    { modal: true, detail: escapeUiText(startError.replaceAll('`', '"')) },
    ...(command ? [setUpTitle] : []),
    RUN_WITHOUT,
  );
  if (answer === RUN_WITHOUT) return updateConfig(projectRoot, 'agent', { sandbox: false });
  if (answer && command) {
    const terminal = vscode.window.createTerminal('Ralph: sandbox');
    terminal.show();
    terminal.sendText(`${command} && echo 'The sandbox is set up. Start the run again.'`);
  }
  throw new vscode.CancellationError();
}
