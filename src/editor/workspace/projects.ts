import path from 'node:path';
import { glob } from 'tinyglobby';
import * as vscode from 'vscode';
import { Client } from '../../client/client';
import { CONFIG_FILE } from '../../config/schema';
import { findRoadmapDirectory } from '../../plans/formats/gsd/paths';
import { PROJECT_MARKERS } from '../../plans/formats/registry';
import { findProjectRoot, type PlanStore } from '../../plans/project';
import type { Plan } from '../../plans/model/types';
import { getErrorMessage } from '../../util/errors';
import { toRealPath } from '../../util/files';
import { markAsOpen } from '../../worktrees/in-use';
import { findPlan } from '../state/lookups';
import { log } from './log';
import { Project } from './project';

const MARKERS = [...PROJECT_MARKERS, CONFIG_FILE];
const GLOB_OPTIONS = { deep: 3, dot: true, onlyFiles: false, expandDirectories: false, followSymbolicLinks: false };
const IGNORED_PATHS = [
  '**/node_modules/**',
  '**/.git/**',
  ...PROJECT_MARKERS.map((marker) => `**/${marker}/*/**`),
  '**/.venv/**',
  '**/vendor/**',
];

/** Returns the directory that has the marker at `markerPath`. */
function stripMarker(markerPath: string): string {
  const trimmedPath = markerPath.replace(/\/$/, '');
  const marker = MARKERS.find((candidate) => trimmedPath.endsWith(candidate)) ?? '';
  return trimmedPath.slice(0, trimmedPath.length - marker.length);
}

/**
 * The directories inside or above a workspace folder that have plans or a config; if there are none, `directory`
 * itself.
 */
async function findProjectDirectories(directory: string): Promise<string[]> {
  const markerPaths = await glob(
    MARKERS.map((marker) => `**/${marker}`),
    {
      ...GLOB_OPTIONS,
      cwd: directory,
      ignore: IGNORED_PATHS,
    },
  );
  const enclosingRoot = findProjectRoot(directory);
  const directories = [
    ...(enclosingRoot ? [enclosingRoot] : []),
    ...markerPaths.sort().map((markerPath) => path.resolve(directory, stripMarker(markerPath))),
  ];
  return directories.length ? [...new Set(directories)] : [directory];
}

/** Every project of this window. */
export class Projects implements vscode.Disposable {
  all: Project[] = [];
  /** Resolves once the projects of the current workspace are found and read. */
  ready: Promise<void> = Promise.resolve();

  private readonly changed = new vscode.EventEmitter<void>();
  /** Fires when a project is added, removed or changed. */
  readonly onDidChange = this.changed.event;
  private readonly subscriptions: vscode.Disposable[];
  /** Roots of projects below the search depth, discovered through a command on one of their plans. */
  private readonly explicitRoots = new Set<string>();
  private readonly releaseCallbacks: (() => void)[] = [];

  constructor(
    private readonly runnerPath: string,
    private readonly store?: PlanStore,
  ) {
    const requestRescan = (): void => void this.queueScan();
    const markerWatcher = vscode.workspace.createFileSystemWatcher(`**/{.git,${MARKERS.join()}}`, false, true, false);
    this.subscriptions = [
      this.changed,
      markerWatcher,
      markerWatcher.onDidCreate(requestRescan),
      markerWatcher.onDidDelete(requestRescan),
      vscode.workspace.onDidChangeWorkspaceFolders(requestRescan),
      vscode.workspace.onDidGrantWorkspaceTrust(requestRescan),
    ];
    requestRescan();
  }

  findByRoot(root: string): Project | undefined {
    return this.all.find((project) => project.root === root);
  }

  findPlanByUri(uri: vscode.Uri): { project: Project; plan: Plan } | undefined {
    if (uri.scheme !== 'file') return undefined;
    return this.all.flatMap((project) => {
      const plan = findPlan(project, project.findRelativePath(uri));
      return plan ? { project, plan } : [];
    })[0];
  }

  /** `roadmap` is the planning directory that contains it. */
  findRoadmapByUri(uri: vscode.Uri): { project: Project; roadmap: string } | undefined {
    if (uri.scheme !== 'file') return undefined;
    return this.all.flatMap((project) => {
      const roadmap = findRoadmapDirectory(project.findRelativePath(uri) ?? '');
      return roadmap ? { project, roadmap } : [];
    })[0];
  }

  /** Compensates for late or lost file events, as for a new repository or a new plan at `file`. */
  async refreshBeforeCommand(file?: vscode.Uri): Promise<void> {
    await this.ready;
    for (const project of this.all) project.refreshRuns();
    const isUnknownFile = file !== undefined && !this.findPlanByUri(file);
    if (isUnknownFile || this.all.some((project) => !project.client)) await this.queueScan(file);
    if (isUnknownFile) await Promise.all(this.all.map((project) => project.refresh()));
  }

  private queueScan(file?: vscode.Uri): Promise<void> {
    const root = file && vscode.workspace.getWorkspaceFolder(file) && findProjectRoot(path.dirname(file.fsPath));
    if (root) this.explicitRoots.add(root);
    return (this.ready = this.ready.then(() => this.scan()).catch(log.error));
  }

  dispose(): void {
    this.holdWorktrees([]);
    for (const disposable of [...this.subscriptions, ...this.all]) disposable.dispose();
  }

  private async scan(): Promise<void> {
    const workspace = (vscode.workspace.workspaceFolders ?? []).filter(({ uri }) => uri.scheme === 'file');
    // Each `await` lets other extensions load first, so clients for the obvious projects connect during the search.
    const clients = new Map(
      workspace
        .filter(({ uri }) => findProjectRoot(uri.fsPath) === uri.fsPath)
        .map(({ uri }) => [uri.fsPath, this.connect(uri.fsPath)]),
    );
    const searchResults = await Promise.all(workspace.map(({ uri }) => findProjectDirectories(uri.fsPath)));
    const directories = [...new Set([...searchResults.flat(), ...this.explicitRoots])];
    const opened = await Promise.all(
      directories.map(async (directory) => ({
        directory,
        client: await (clients.get(directory) ?? this.connect(directory)),
      })),
    );
    this.holdWorktrees(opened.flatMap(({ client }) => client ?? []));
    const getWorktreeRank = (client: Client | null): number => Number(Boolean(client?.localRunId));

    const next = new Map<string, Project>();
    // A checkout and its worktree are one project; the checkout's client takes precedence.
    for (const { directory, client } of opened.sort((a, b) => getWorktreeRank(a.client) - getWorktreeRank(b.client))) {
      const root = client?.projectRoot ?? toRealPath(directory);
      if (!next.has(root)) next.set(root, this.getOrCreateProject(root, directory, client));
    }
    const projects = [...next.values()];
    await Promise.all(projects.map((project) => project.loaded));
    for (const project of this.all) if (!projects.includes(project)) project.dispose();
    this.all = projects;
    this.changed.fire();
  }

  /** Marks this window's worktrees as open, so that no other plan reuses them. */
  private holdWorktrees(clients: Client[]): void {
    const runs = clients.flatMap((client) => (client.localRunId && client.findSummary(client.localRunId)) || []);
    try {
      for (const releaseHold of this.releaseCallbacks.splice(0)) releaseHold();
      for (const { worktree } of runs) this.releaseCallbacks.push(markAsOpen(worktree));
    } catch (error) {
      log.error(error);
    }
  }

  private getOrCreateProject(root: string, directory: string, client: Client | null): Project {
    const existing = this.findByRoot(root);
    const isUnchanged =
      existing?.client?.stateDirectory === client?.stateDirectory &&
      existing?.localRunId === (client?.localRunId ?? null);
    if (existing && isUnchanged) return existing;
    const project = new Project(root, toRealPath(directory) === root ? directory : root, client, this.store);
    // The scan fires the event for a new project. A second event would rebuild the trees just as their rows appear, and
    // a menu command clicked during a rebuild does not receive its row.
    project.onDidChange(() => {
      if (this.all.includes(project)) this.changed.fire();
    });
    return project;
  }

  /** Any git command in `directory` can run programs named in its config, so connecting also requires trust. */
  private async connect(directory: string): Promise<Client | null> {
    if (!vscode.workspace.isTrusted) return null;
    try {
      return await Client.open(directory, this.runnerPath);
    } catch (error) {
      log.info(getErrorMessage(error));
      return null;
    }
  }
}
