import path from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import * as vscode from 'vscode';
import type { Client } from '../../client/client';
import { loadConfig } from '../../config/load';
import { CONFIG_FILE } from '../../config/schema';
import { listCheckoutReportsWithoutWork, markMergedPlans, reopenPlans } from '../../delivery/merge/branch-planning';
import { checkMerges } from '../../delivery/merge/check-merges';
import { listUnpulledRuns } from '../../delivery/pull-request/unpulled';
import { PLAN_DIRECTORIES } from '../../plans/formats/registry';
import { PlanIndex, type PlanStore } from '../../plans/project';
import { findRoadmapRoot, readRoadmap, type Roadmap } from '../../plans/formats/gsd/roadmap/read-roadmap';
import type { Plan } from '../../plans/model/types';
import { listArtifacts } from '../../prp/artifacts';
import { type ArtifactRef, ARTIFACTS_DIRECTORY } from '../../prp/paths';
import type { Run, RunSummary } from '../../runs/model/model';
import { getProjectDirectory } from '../../runs/model/paths';
import { flattenRunTree } from '../../runs/model/tree';
import { getErrorMessage, RalphError } from '../../util/errors';
import { isInside, toPosix, toRealPath } from '../../util/files';
import { findPlan } from '../state/lookups';
import type { ProjectState } from '../state/project-state';
import { log } from './log';
import { listManuallyChangedRuns } from './manual-changes';

const DEBOUNCE_MS = 100;
/** File events can be lost, especially in new directories. */
const POLL_INTERVAL_MS = 5000;

/** One project's plans and runs, kept up to date. */
export class Project implements ProjectState, vscode.Disposable {
  readonly name: string;
  plans: Plan[] = [];
  roadmap: Roadmap | undefined;
  runs: RunSummary[] = [];
  artifacts: ArtifactRef[] = [];
  manuallyChangedRunIds: string[] = [];
  unpulledRunIds: string[] = [];
  configError: string | null = null;
  /** Resolves once the plans have been read for the first time. */
  readonly loaded: Promise<void>;

  private readonly changed = new vscode.EventEmitter<void>();
  readonly onDidChange = this.changed.event;
  private reportsWithoutWork: string[] = [];
  private markedPlans: Plan[] = [];
  private readonly index: PlanIndex;
  private readonly subscriptions: vscode.Disposable[] = [this.changed];
  private timer: NodeJS.Timeout | undefined;
  private disposed = false;

  constructor(
    /** The project's directory in the origin checkout, even in a window on one of its worktrees. */
    readonly root: string,
    /** The workspace's path to the same directory, which may contain a symlink. */
    private readonly workspaceRoot: string,
    /** Null without git or without trust. */
    readonly client: Client | null,
    store?: PlanStore,
  ) {
    this.name = path.basename(root);
    this.index = new PlanIndex(root, store);
    this.watchFiles();
    if (client) this.subscriptions.push({ dispose: client.watch((runs) => this.setRuns(runs)) });
    this.refreshRuns();
    this.loaded = this.refresh();
    this.refreshManualChanges().catch(log.error);
    // Saves the index as soon as the plans are shown, since a window may close without warning.
    void this.loaded.then(() => setTimeout(() => this.index.save(), DEBOUNCE_MS));
  }

  get localRunId(): string | null {
    return this.client?.localRunId ?? null;
  }

  run(id: string): Run | null {
    return this.client?.findRun(id) ?? null;
  }

  toUri(relativePath: string): vscode.Uri {
    return vscode.Uri.file(path.join(this.workspaceRoot, relativePath));
  }

  /**
   * A file's path relative to the project directory, in the checkout or in a run's worktree; null if it is in neither.
   */
  findRelativePath(uri: vscode.Uri): string | null {
    const directories = [...this.runs.map(getProjectDirectory), this.root, this.workspaceRoot];
    for (const file of [uri.fsPath, toRealPath(uri.fsPath)]) {
      const directory = directories.find((candidate) => isInside(candidate, file));
      if (directory) return toPosix(path.relative(directory, file));
    }
    return null;
  }

  /** Rereads whatever has changed on disk. */
  async refresh(): Promise<void> {
    try {
      const getOtherState = (): unknown[] => [
        this.artifacts,
        this.configError,
        this.roadmap,
        this.unpulledRunIds,
        this.plans.map(({ done }) => done),
      ];
      const before = getOtherState();
      const [plansChanged, unpulledRunIds] = await Promise.all([this.index.refresh(), this.listUnpulledRunIds()]);
      this.unpulledRunIds = unpulledRunIds;
      this.markedPlans = this.client ? await markMergedPlans(this.client, this.index.plans) : this.index.plans;
      this.plans = reopenPlans(this.markedPlans, this.reportsWithoutWork);
      this.roadmap = this.readRoadmap();
      this.artifacts = listArtifacts(this.root);
      this.configError = this.checkConfig();
      if (plansChanged || !isDeepStrictEqual(before, getOtherState())) this.changed.fire();
    } catch (error) {
      log.error(error);
    }
    this.scheduleRefresh(POLL_INTERVAL_MS);
  }

  /** Runs git in each idle worktree, so the poll skips it while the window is unfocused. */
  async refreshManualChanges(): Promise<void> {
    if (this.client && vscode.workspace.isTrusted) await checkMerges(this.client, this.runs);
    const runIds = this.client ? await listManuallyChangedRuns(this.client, this.runs) : [];
    const reports = this.client ? await listCheckoutReportsWithoutWork(this.client) : [];
    if (this.disposed || isDeepStrictEqual([runIds, reports], [this.manuallyChangedRunIds, this.reportsWithoutWork]))
      return;
    this.manuallyChangedRunIds = runIds;
    this.reportsWithoutWork = reports;
    this.plans = reopenPlans(this.markedPlans, reports);
    this.changed.fire();
  }

  refreshRuns(): void {
    this.setRuns(this.client?.list() ?? []);
  }

  dispose(): void {
    this.disposed = true;
    clearTimeout(this.timer);
    this.index.save();
    for (const subscription of this.subscriptions) subscription.dispose();
  }

  /** A run that is cleaned up may be so old that git has pruned its commit, so it counts only while a plan is open. */
  private async listUnpulledRunIds(): Promise<string[]> {
    const { client } = this;
    if (!client) return [];
    const hasOpenPlan = ({ plan }: RunSummary): boolean => findPlan(this, plan?.path)?.done === false;
    const runs = await listUnpulledRuns(client.project.checkout, this.runs, client.findRun).catch(() => []);
    return runs
      .map((run) => flattenRunTree<RunSummary>(run, client.findSummary))
      .filter((members) => members.some((member) => member.hasWorktree || hasOpenPlan(member)))
      .flatMap((members) => members.map(({ id }) => id));
  }

  /** Returns undefined for an unreadable roadmap; Run Milestone reports the error. */
  private readRoadmap(): Roadmap | undefined {
    try {
      return readRoadmap(this.root, findRoadmapRoot(this.root));
    } catch (error) {
      if (error instanceof RalphError) return undefined;
      throw error;
    }
  }

  private checkConfig(): string | null {
    try {
      loadConfig(this.root);
      return null;
    } catch (error) {
      return error instanceof RalphError ? error.message : `${CONFIG_FILE} cannot be read: ${getErrorMessage(error)}`;
    }
  }

  private scheduleRefresh(delayMs: number): void {
    clearTimeout(this.timer);
    const poll = async (): Promise<void> => {
      if (delayMs === POLL_INTERVAL_MS && vscode.window.state.focused)
        await this.refreshManualChanges().catch(log.error);
      await this.refresh();
    };
    if (!this.disposed) this.timer = setTimeout(() => void poll(), delayMs);
  }

  private watchFiles(): void {
    const onFileEvent = (): void => this.scheduleRefresh(DEBOUNCE_MS);
    // Narrow bases, since in a window on a worktree the origin lies outside the workspace and costs its own watcher.
    const topLevelNames = new Set([...PLAN_DIRECTORIES.map((directory) => directory.split('/')[0]), CONFIG_FILE]);
    const patterns = {
      ...Object.fromEntries([...PLAN_DIRECTORIES, ARTIFACTS_DIRECTORY].map((directory) => [directory, '**'])),
      '.': `{${[...topLevelNames].join()}}`,
    };
    for (const [base, glob] of Object.entries(patterns)) {
      const watcher = vscode.workspace.createFileSystemWatcher(new vscode.RelativePattern(this.toUri(base), glob));
      this.subscriptions.push(
        watcher,
        watcher.onDidCreate(onFileEvent),
        watcher.onDidChange(onFileEvent),
        watcher.onDidDelete(onFileEvent),
      );
    }
  }

  private setRuns(runs: RunSummary[]): void {
    if (isDeepStrictEqual(runs, this.runs)) return;
    const countMerged = (summaries: RunSummary[]): number => summaries.filter((run) => run.state === 'merged').length;
    if (countMerged(runs) !== countMerged(this.runs)) this.scheduleRefresh(0);
    this.runs = runs;
    this.changed.fire();
  }
}
