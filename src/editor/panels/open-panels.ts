import * as vscode from 'vscode';
import * as z from 'zod';
import { type PanelTarget, panelTargetSchema } from '../../webview/protocol/messages';
import type { ReviewStore } from '../state/review-store';
import type { Projects } from '../workspace/projects';
import { buildPageHtml } from './page';
import { PanelSession } from './session';
import { workbench } from './workbench';

/** Project change events trigger a refresh. Steps and artifacts raise none, so a visible panel also polls. */
const POLL_INTERVAL_MS = 500;

const savedStateSchema = z.object({ target: panelTargetSchema });

/** The panels that are open, one for each target, tied to their sessions. */
export class OpenPanels implements vscode.Disposable {
  private readonly entries = new Map<
    string,
    { panel: vscode.WebviewPanel; session: PanelSession; detach: () => void }
  >();

  constructor(
    private readonly extensionUri: vscode.Uri,
    private readonly projects: Projects,
    private readonly reviewStore: ReviewStore,
  ) {}

  show(target: PanelTarget, iteration?: number): void {
    const existing = this.entries.get(getPanelKey(target));
    existing?.panel.reveal();
    const session = existing?.session ?? this.attach(createPanel(target), target);
    if (iteration !== undefined) session.reveal(iteration);
  }

  async restore(panel: vscode.WebviewPanel, state: unknown): Promise<void> {
    await this.projects.ready;
    const target = savedStateSchema.safeParse(state).data?.target;
    // A tab is restored only when it becomes visible, and by then a command may have opened a duplicate.
    if (target) this.entries.get(getPanelKey(target))?.panel.dispose();
    if (target) this.attach(panel, target);
    else panel.dispose();
  }

  findActiveTarget(): PanelTarget | undefined {
    return [...this.entries.values()].find(({ panel }) => panel.active)?.session.target;
  }

  /** Leaves the tabs open, so that they can be restored. */
  dispose(): void {
    for (const { detach } of [...this.entries.values()]) detach();
  }

  private attach(panel: vscode.WebviewPanel, target: PanelTarget): PanelSession {
    const { webview } = panel;
    const session = new PanelSession(target, {
      getProject: () => this.projects.findByRoot(target.root),
      post: (message) => void webview.postMessage(message),
      setTitle: (title) => (panel.title = title),
      workbench,
      reviewStore: this.reviewStore,
    });
    const refresh = (): void => {
      if (panel.visible) void session.refresh();
    };
    const pollTimer = setInterval(refresh, POLL_INTERVAL_MS);
    const detach = (): void => {
      this.entries.delete(getPanelKey(target));
      clearInterval(pollTimer);
      session.close();
      for (const listener of listeners) listener.dispose();
    };
    const listeners = [
      webview.onDidReceiveMessage((message) => session.receive(message)),
      this.projects.onDidChange(refresh),
      panel.onDidChangeViewState(() => panel.visible || session.markPageUnloaded()),
      panel.onDidDispose(detach),
    ];
    this.entries.set(getPanelKey(target), { panel, session, detach });

    const getAssetUri = (file: string): vscode.Uri => vscode.Uri.joinPath(this.extensionUri, file);
    panel.iconPath = getAssetUri('media/icon.png');
    webview.options = {
      enableScripts: true,
      enableForms: false,
      localResourceRoots: [getAssetUri('dist')],
    };
    webview.html = buildPageHtml(webview.cspSource, (file) => webview.asWebviewUri(getAssetUri(file)).toString());
    // Names the tab, and reads what the view needs while the page loads.
    refresh();
    return session;
  }
}

function createPanel({ panel }: PanelTarget): vscode.WebviewPanel {
  return vscode.window.createWebviewPanel(`ralphWorktrees.${panel}`, 'Ralph', vscode.ViewColumn.Active, {
    enableFindWidget: true,
  });
}

function getPanelKey(target: PanelTarget): string {
  const { panel, root, ...subject } = target;
  return JSON.stringify([panel, root, subject]);
}
