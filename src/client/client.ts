import fs from 'node:fs';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { CONFIG_FILE } from '../config/schema';
import { findRepository } from '../git/repository';
import { findProjectRoot } from '../plans/project';
import { getStateDirectory, layout } from '../runs/journal/layout';
import { isLockClosing, readLock } from '../runs/journal/lock';
import { RunStore } from '../runs/journal/store';
import { watchDirectories } from '../runs/journal/watch';
import type { Run, RunSummary } from '../runs/model/model';
import { isActive } from '../runs/model/queries';
import { getOriginDirectory } from '../runs/model/paths';
import { isFollowed } from '../runs/model/pull-request';
import { createRunFinder, type Finder } from '../runs/model/tree';
import type { ProjectRef, Reply, Request } from '../runs/policy/requests';
import { buildDisplayState } from '../runs/report/display-state';
import { RalphError } from '../util/errors';
import { isInside, toPosix } from '../util/files';
import { type RunnerStart, sendRequest } from './send';

const POLL_MS = 1000;
const RUNNER_IDLE_TIMEOUT_MS = 1000;

/** Requests that are refused inside an agent: it must not answer for the user, or move the user's branches. */
const USER_ONLY_REQUESTS: readonly Request['type'][] = [
  'approve',
  'reject',
  'review',
  'request-changes',
  'add-tests',
  'accept',
  'skip',
  'merge',
  'undo',
  'rewind',
  'clean',
  'discard',
];

function findUserOnlyAction(request: Request): string | undefined {
  if (request.type === 'start' && request.on === 'actions') return 'push a run to GitHub Actions';
  const verb = request.type !== 'start' ? request.type : request.merge ? 'merge' : request.pr ? 'pr' : 'start';
  return verb === 'pr' ? 'open a pull request' : USER_ONLY_REQUESTS.find((requestType) => requestType === verb);
}

function findNearestConfigDirectory(from: string, repositoryRoot: string): string {
  const isMatch =
    from === repositoryRoot || !isInside(repositoryRoot, from) || fs.existsSync(path.join(from, CONFIG_FILE));
  return isMatch ? from : findNearestConfigDirectory(path.dirname(from), repositoryRoot);
}

/**
 * The client for one project's runs, used by the editor and the CLI. It reads the journals and sends requests to the
 * runner.
 */
export class Client {
  private constructor(
    private readonly store: RunStore,
    private readonly runner: RunnerStart,
    /**
     * The project that runs start from. If the client was opened inside a run's worktree, this is that run's origin.
     */
    readonly project: ProjectRef,
    /** The id of the run in whose worktree the client was opened, or null. */
    readonly localRunId: string | null,
  ) {}

  /** Opens the project that contains `directory`. Rejects with `no-repository` or `no-git`. */
  static async open(directory: string, runner: RunnerStart): Promise<Client> {
    const from = fs.realpathSync.native(directory);
    const { root: repositoryRoot, commonDir, linked } = await findRepository(from);
    const store = new RunStore(getStateDirectory(commonDir));
    const localRun = linked
      ? store.list().find((run) => run.hasWorktree && run.worktree === repositoryRoot)
      : undefined;
    const subdirectory = toPosix(
      path.relative(repositoryRoot, findProjectRoot(from) ?? findNearestConfigDirectory(from, repositoryRoot)),
    );
    const project = localRun
      ? { checkout: localRun.origin.checkout, subfolder: localRun.origin.subfolder }
      : { checkout: repositoryRoot, subfolder: subdirectory };
    return new Client(store, runner, project, localRun?.id ?? null);
  }

  get stateDirectory(): string {
    return this.store.directory;
  }

  /** The project directory in the origin checkout, which contains the plans and the config. */
  get projectRoot(): string {
    return getOriginDirectory(this.project);
  }

  /** The project's runs, newest first. */
  list(): RunSummary[] {
    const [runs, isRunnerAlive] = this.readWithRunnerStatus(() => this.store.list());
    const find = createRunFinder(runs);
    return runs
      .filter((run) => run.origin.subfolder === this.project.subfolder)
      .map((run) => buildDisplayState(run, find, isRunnerAlive));
  }

  /** Whether any run is on GitHub Actions. */
  get hasRemoteRuns(): boolean {
    return this.store.list().some(({ remoteSession }) => remoteSession !== null);
  }

  listUnreadableRuns(): ReturnType<RunStore['listUnreadableRuns']> {
    return this.store.listUnreadableRuns();
  }

  /** Returns the full state of a run, or null if the id is unknown. */
  readonly findRun: Finder<Run> = (id) => this.readRun(() => this.store.findRun(id));

  readonly findSummary: Finder<RunSummary> = (id) => this.readRun(() => this.store.findSummary(id));

  private readRun<T extends RunSummary>(read: () => T | null): T | null {
    const [run, isRunnerAlive] = this.readWithRunnerStatus(read);
    return run && buildDisplayState(run, (id) => this.store.findSummary(id), isRunnerAlive);
  }

  /**
   * Resolves once the runner has completed `request` or, for long-running work, has started it. Rejects with a
   * RalphError.
   */
  async send(request: Request, signal?: AbortSignal): Promise<Reply> {
    const action = process.env.RALPH_RUN && findUserOnlyAction(request);
    if (action)
      throw new RalphError('inside-agent', `An agent may not ${action}. The user does that, from their own shell.`);
    return sendRequest(this.stateDirectory, this.runner, request, signal);
  }

  /**
   * Waits for an idle runner to clean up and unlock, so that a script's next step finds a state directory that no
   * longer changes. A runner that is not idle within `RUNNER_IDLE_TIMEOUT_MS` has other work.
   */
  async waitForRunnerExit(signal?: AbortSignal): Promise<void> {
    const needsRunner = (run: RunSummary): boolean =>
      isActive(run) || isFollowed(run) || run.remoteSession !== null || (Boolean(run.issue) && run.state === 'waiting');
    for (const deadline = Date.now() + RUNNER_IDLE_TIMEOUT_MS; readLock(this.stateDirectory).owner; await sleep(2)) {
      if (signal?.aborted) return;
      if (isLockClosing(this.stateDirectory)) continue;
      if (Date.now() > deadline || this.store.list().some(needsRunner)) return;
    }
  }

  /**
   * Calls `onChange` with the list of runs, immediately and on every change. Returns a function that stops watching.
   */
  watch(onChange: (runs: RunSummary[]) => void): () => void {
    const stateDirectory = this.stateDirectory;
    let runs: RunSummary[] = [];
    let previousJson: string | undefined;
    const listDirectories = (): string[] => [
      layout.getRunsDirectory(stateDirectory),
      layout.getRepliesDirectory(stateDirectory),
      ...runs.filter(isActive).map((run) => layout.getRunDirectory(stateDirectory, run.id)),
    ];
    return watchDirectories(listDirectories, POLL_MS, () => {
      runs = this.list();
      const currentJson = JSON.stringify(runs);
      if (currentJson !== previousJson) onChange(runs);
      previousJson = currentJson;
    });
  }

  /** A runner that starts or ends during the read must not make a live run look interrupted. */
  private readWithRunnerStatus<T>(read: () => T): [T, boolean] {
    const before = readLock(this.stateDirectory);
    const value = read();
    return [value, before.owner !== null || readLock(this.stateDirectory).generation !== before.generation];
  }
}
