import { getErrorMessage } from '../../util/errors';
import { type FromHost, fromPageSchema, type PanelTarget, type View } from '../../webview/protocol/messages';
import { buildPathArtifactsView, buildRunArtifactsView } from './artifacts-view';
import { buildGateView } from './gate-view';
import { buildPhaseGraphView, loadPhasePlans } from './graph-view';
import type { PanelHost } from './host';
import { executeIntent } from './intents';
import { coalesceCalls } from '../state/coalesce';
import { Memo } from '../state/memo';
import { buildReviewView } from './review-view';
import { buildRoadmapView } from './roadmap-view';
import { buildRunView } from './run-view';
import { StepFeed } from './step-feed';
import { requireProject, requireRun } from './subject';

const TITLES: Record<PanelTarget['panel'], string> = {
  run: 'Run',
  gate: 'Gate',
  artifacts: 'PRP',
  graph: 'Graph of',
  review: 'Review of',
};

/**
 * The message exchange between one panel and its webview. The host owns the state, and sends a view only when it has
 * changed.
 */
export class PanelSession {
  private readonly memo = new Memo();
  private readonly feed = new StepFeed();
  private hasPage = false;
  private closed = false;
  private lastViewJson: string | null = null;
  private iterationToReveal: number | null = null;
  private itemId: string | null = null;

  constructor(
    readonly target: PanelTarget,
    private readonly host: PanelHost,
  ) {}

  readonly refresh = coalesceCalls(() =>
    this.update().catch((error) => this.postViewIfChanged({ kind: 'missing', message: getErrorMessage(error) })),
  );

  reveal(iteration: number): void {
    this.iterationToReveal = iteration;
    void this.refresh();
  }

  /** A hidden panel's page is unloaded. An iteration to reveal then waits for the next page's `ready`. */
  markPageUnloaded(): void {
    this.hasPage = false;
  }

  close(): void {
    this.closed = true;
  }

  async receive(message: unknown): Promise<void> {
    const { data } = fromPageSchema.safeParse(message);
    if (!data) return;
    const { id, intent } = data;
    let error: string | null = null;
    try {
      if (intent.type === 'ready') this.handlePageReady();
      else if (intent.type === 'follow') this.feed.follow(intent.iterations);
      else if (intent.type === 'select-item') this.itemId = intent.item;
      else await executeIntent(intent, this.target, requireProject(this.host.getProject()), this.host);
    } catch (failure) {
      error = getErrorMessage(failure);
    }
    // The view is sent first, so that a refused answer is shown beside the revision that replaced it.
    await this.refresh();
    this.post({ type: 'reply', id, error });
  }

  private handlePageReady(): void {
    this.hasPage = true;
    this.lastViewJson = null;
    this.feed.follow([]);
  }

  private async update(): Promise<void> {
    const view = await this.buildView();
    this.postViewIfChanged(view);
    const stateDirectory = this.host.getProject()?.client?.stateDirectory;
    if (!this.hasPage || view.kind !== 'run' || !stateDirectory || !('runId' in this.target)) return;
    for (const steps of this.feed.readUpdates(stateDirectory, this.target.runId))
      this.post({ type: 'steps', ...steps });
    if (this.iterationToReveal !== null) this.post({ type: 'reveal', iteration: this.iterationToReveal });
    this.iterationToReveal = null;
  }

  private postViewIfChanged(view: View): void {
    const json = JSON.stringify(view);
    if (this.closed || json === this.lastViewJson) return;
    this.lastViewJson = json;
    // A later run of the same subject has the same label.
    const suffix = 'state' in view && view.state === 'discarded' ? ' (discarded)' : '';
    if (view.kind !== 'missing') this.host.setTitle(`${TITLES[this.target.panel]} ${view.label}${suffix}`);
    this.post({ type: 'view', target: this.target, view });
  }

  private async buildView(): Promise<View> {
    const { target, memo } = this;
    const project = requireProject(this.host.getProject());
    if ('phaseFolder' in target)
      return buildPhaseGraphView(await loadPhasePlans(project, target.phaseFolder, memo), target.phaseFolder);
    if ('roadmap' in target) return buildRoadmapView(project, target.roadmap);
    if ('paths' in target) return buildPathArtifactsView(project.root, target.paths, memo);
    const { client, run } = requireRun(project, target.runId);
    if (target.panel === 'run') return buildRunView(project, client, run);
    if (target.panel === 'review')
      return buildReviewView(project, client, run, { itemId: this.itemId, memo, store: this.host.reviewStore });
    if (target.panel === 'gate') return buildGateView(client, run, memo);
    return run.kind === 'prp'
      ? buildRunArtifactsView(client, run, memo)
      : buildPathArtifactsView(project.root, [], memo);
  }

  private post(message: FromHost): void {
    if (!this.closed) this.host.post(message);
  }
}
