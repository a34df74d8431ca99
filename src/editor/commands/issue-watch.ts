import * as vscode from 'vscode';
import { watchIssues } from '../../client/issues';
import { loadConfig } from '../../config/load';
import { getErrorCode, getErrorMessage, RalphError } from '../../util/errors';
import { escapeUiText, formatRunTitle } from '../state/labels';
import { executeCommand, getCommandId } from '../ui/execute';
import { reportError, showNotification } from '../ui/messages';
import type { Project } from '../workspace/project';
import type { Chooser } from './chooser';
import { requirePrp } from './prp';
import { requireClient } from './send';

const WATCHED_ROOTS_KEY = 'watched';

/** Starts a lifecycle for each labelled issue while this workspace is open, until `stop` is called. */
export class IssueWatch implements vscode.Disposable {
  private readonly watches = new Map<string, { label: string; controller: AbortController }>();
  private readonly statusBarItem = vscode.window.createStatusBarItem('watching', vscode.StatusBarAlignment.Left);

  /** `memento` is the workspace state. */
  constructor(private readonly memento: vscode.Memento) {
    this.statusBarItem.name = 'Ralph: Labelled Issues';
    this.statusBarItem.tooltip = 'Each issue with this label gets a PRP run. Click to stop watching.';
    this.statusBarItem.command = getCommandId('stopWatchingIssues');
  }

  async start(chooser: Chooser): Promise<void> {
    const project = await chooser.chooseProject();
    await requireClient(project);
    const label = await requirePrp(project);
    this.watch(project);
    await this.memento.update(WATCHED_ROOTS_KEY, [...new Set([...this.listSavedRoots(), project.root])]);
    showNotification('info', `Whenever this workspace is open, each issue labelled "${label}" gets a PRP run.`, {
      'Stop Watching': () => executeCommand('stopWatchingIssues'),
    });
  }

  /** Restarts the watches that a reload or a restart ended. */
  restore(projects: Project[]): void {
    for (const project of projects) if (this.listSavedRoots().includes(project.root)) this.watch(project);
  }

  async stop(): Promise<void> {
    this.abort();
    await this.memento.update(WATCHED_ROOTS_KEY, undefined);
    showNotification('info', 'Labelled issues are no longer watched. The runs that were started continue.');
  }

  dispose(): void {
    this.abort();
    this.statusBarItem.dispose();
  }

  private listSavedRoots(): string[] {
    return this.memento.get<string[]>(WATCHED_ROOTS_KEY, []);
  }

  private abort(): void {
    for (const { controller } of this.watches.values()) controller.abort();
    this.watches.clear();
    this.updateStatusBar();
  }

  private watch(project: Project): void {
    const { root, client } = project;
    if (!client) return;
    this.watches.get(root)?.controller.abort();
    const controller = new AbortController();
    const onStarted = (runId: string): void => {
      const run = project.run(runId);
      showNotification('info', `Started ${run ? formatRunTitle(run) : runId}.`, {
        'Show Run': () => executeCommand('showRun', { root, runId }),
      });
    };
    const watchUntilStopped = async (): Promise<void> => {
      this.watches.set(root, { label: loadConfig(root).prp.label, controller });
      this.updateStatusBar();
      await watchIssues(client, {
        signal: controller.signal,
        onStarted,
        onMessage: (text) => showNotification('warning', text),
      });
    };
    watchUntilStopped().catch(async (error: unknown) => {
      if (controller.signal.aborted) return;
      this.watches.delete(root);
      this.updateStatusBar();
      reportError(
        new RalphError(getErrorCode(error) ?? 'watch', `Labelled issues are not watched. ${getErrorMessage(error)}`),
        {
          root,
        },
      );
      await this.memento.update(
        WATCHED_ROOTS_KEY,
        this.listSavedRoots().filter((watchedRoot) => watchedRoot !== root),
      );
    });
  }

  private updateStatusBar(): void {
    const labels = new Set([...this.watches.values()].map(({ label }) => label));
    this.statusBarItem.text = `$(eye) Watching ${escapeUiText([...labels].join(', '))}`;
    if (labels.size) this.statusBarItem.show();
    else this.statusBarItem.hide();
    void vscode.commands.executeCommand('setContext', 'ralphWorktrees.watching', labels.size > 0);
  }
}
