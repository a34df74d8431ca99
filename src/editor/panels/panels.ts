import * as vscode from 'vscode';
import { findGateOwner, findRootRun } from '../../runs/model/tree';
import type { PanelTarget } from '../../webview/protocol/messages';
import type { CommandTarget } from '../state/project-state';
import type { ReviewStore } from '../state/review-store';
import type { Project } from '../workspace/project';
import type { Projects } from '../workspace/projects';
import type { OpenPanels } from './open-panels';

const PANELS: readonly PanelTarget['panel'][] = ['run', 'gate', 'artifacts', 'graph', 'review'];

/** The panels. Their implementation is loaded lazily with the first one, so that activation stays fast. */
export class Panels implements vscode.Disposable {
  private readonly serializers: vscode.Disposable[];
  private openPanels: Promise<OpenPanels> | undefined;

  constructor(
    private readonly context: vscode.ExtensionContext,
    private readonly projects: Projects,
    private readonly reviewStore: ReviewStore,
  ) {
    this.serializers = PANELS.map((name) =>
      vscode.window.registerWebviewPanelSerializer(`ralphWorktrees.${name}`, {
        deserializeWebviewPanel: async (panel, state) => (await this.load()).restore(panel, state),
      }),
    );
  }

  showRun({ root }: Project, runId: string, iteration?: number): void {
    this.show({ panel: 'run', root, runId }, iteration);
  }

  /** A group's gate usually belongs to one of its members. The panel is then bound to that member permanently. */
  showGate({ root, client }: Project, runId: string): void {
    const run = client?.findRun(runId);
    this.show({ panel: 'gate', root, runId: (client && run && findGateOwner(run, client.findRun)?.id) ?? runId });
  }

  /** A review covers the whole run tree. */
  showReview({ root, client }: Project, runId: string): void {
    const run = client?.findSummary(runId);
    this.show({ panel: 'review', root, runId: client && run ? findRootRun(run, client.findSummary).id : runId });
  }

  showArtifacts({ root }: Project, subject: { runId: string } | { paths: string[] }): void {
    this.show({ panel: 'artifacts', root, ...subject });
  }

  showGraph({ root }: Project, subject: { phaseFolder: string } | { roadmap: string }): void {
    this.show({ panel: 'graph', root, ...subject });
  }

  /** The target of the focused panel. */
  async findActiveTarget(): Promise<(CommandTarget & Pick<PanelTarget, 'panel'>) | undefined> {
    return (await this.openPanels)?.findActiveTarget();
  }

  dispose(): void {
    for (const serializer of this.serializers) serializer.dispose();
    void this.openPanels?.then((panels) => panels.dispose());
  }

  private show(target: PanelTarget, iteration?: number): void {
    void this.load().then((panels) => panels.show(target, iteration));
  }

  private load(): Promise<OpenPanels> {
    this.openPanels ??= import('./open-panels').then(
      ({ OpenPanels }) => new OpenPanels(this.context.extensionUri, this.projects, this.reviewStore),
    );
    return this.openPanels;
  }
}
