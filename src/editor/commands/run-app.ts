import * as vscode from 'vscode';
import { detectAppCommand } from '../../config/components/app-command';
import { loadConfig } from '../../config/load';
import { CONFIG_FILE } from '../../config/schema';
import { findFreePort } from '../../run-context/app';
import { getProjectDirectory } from '../../runs/model/paths';
import { RalphError } from '../../util/errors';
import { formatRunName } from '../state/labels';
import { runWithCancel, showNotification } from '../ui/messages';
import { AppTerminal } from '../views/app-terminal';
import type { Chooser } from './chooser';
import { requireClient, savePlans, sendRequest } from './send';

export class AppRunner implements vscode.Disposable {
  /** By worktree. */
  private readonly apps = new Map<string, vscode.Disposable>();

  dispose(): void {
    for (const app of this.apps.values()) app.dispose();
  }

  /** Sets up the run's worktree and starts the application there, replacing the one that it started there before. */
  async runApp(chooser: Chooser): Promise<void> {
    const { project, run } = await chooser.chooseRun('runApp', 'run the app of', 'No finished run has a worktree.');
    const name = formatRunName(run);
    await savePlans(project);
    this.apps.get(run.worktree)?.dispose();
    await runWithCancel(`Setting up the worktree of ${name}`, (signal) =>
      sendRequest(project, { type: 'set-up', run: run.id }, signal),
    );
    const config = loadConfig(project.root);
    const command = config.review.app ?? detectAppCommand(getProjectDirectory(run));
    if (!command)
      throw new RalphError('config', `No command that starts the app was found. Set review.app in ${CONFIG_FILE}.`);

    const { stateDirectory } = await requireClient(project);
    const port = await findFreePort();
    const pty = new AppTerminal({ run, config, stateDirectory, command, port });
    const terminal = vscode.window.createTerminal({ name: `App: ${name}`, pty, isTransient: true });
    this.apps.set(run.worktree, vscode.Disposable.from({ dispose: () => pty.close() }, terminal));
    terminal.show();
    showNotification('info', `The app of ${name} is starting with PORT=${port}.`, {
      'Open in Browser': () => vscode.env.openExternal(vscode.Uri.parse(`http://localhost:${port}`)),
    });
  }
}
