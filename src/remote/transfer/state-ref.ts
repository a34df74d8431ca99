// A remote run is one commit, the state commit, on one ref of the remote. Its tree has the run state, and its parents
// keep the code reachable. A push is never forced, so of two writers one wins, and the other must fetch again.
import { setTimeout as sleep } from 'node:timers/promises';
import { appendRemediation } from '../../delivery/pull-request/connection';
import { runGit } from '../../git/git';
import { runGitWithHooks } from '../../git/hooks';
import { listChangedFiles, listTree, readBlob, readBlobs } from '../../git/objects';
import { resolveRevision } from '../../git/repository';
import { parseLine } from '../../runs/journal/lines';
import { RalphError } from '../../util/errors';
import { type RetryPolicy, retryWhile } from '../../util/retry';
import { type Manifest, manifestSchema } from './manifest';
import { appendPushTime, computePushDelayMs } from './push-pacing';

const MANIFEST = 'manifest.json';
const TIMEOUT_MS = 15 * 60_000;
const MAX_RACE_RETRIES = 100;
/** Matches a rejection of the push's content, as opposed to a ref locked by another writer or a server failure. */
const REJECTED_PATTERN =
  /\[remote rejected\](?!.*\((cannot lock|failed to (lock|update ref)|failure|Internal Server Error|.*due to timeout))/;

export interface StateCommit {
  commit: string;
  manifest: Manifest;
}

export interface StateCommitContents {
  manifest: Manifest;
  /** Directories that are removed before the files are added. An empty name is the whole tree. */
  removedDirectories?: string[];
  files?: Map<string, Buffer>;
  /** Commits to push with it, as its parents. */
  commits?: string[];
}

export interface RemoteRoute {
  /** Any directory of the repository. */
  cwd: string;
  remote: string;
  env: Record<string, string>;
  /** Applies to a failed fetch or push. */
  retryPolicy: RetryPolicy;
  /** If set, pushes are paced until this aborts. */
  pacingSignal?: AbortSignal;
}

/** Reads the files of a state commit that `shouldInclude` selects, among those that differ from `since`. */
export async function readStateFiles(
  cwd: string,
  { commit }: StateCommit,
  shouldInclude: (name: string) => boolean,
  since?: StateCommit | null,
): Promise<Map<string, Buffer>> {
  const allNames = since
    ? (await listChangedFiles(cwd, since.commit, commit)).map(({ path }) => path)
    : await listTree(cwd, commit, []);
  const names = allNames.filter((name) => shouldInclude(name) && !name.split(/[\\/]/).includes('..'));
  const blobs = await readBlobs(
    cwd,
    names.map((name) => `${commit}:${name}`),
    Infinity,
  );
  return new Map(names.flatMap((name, index) => (blobs[index] ? [[name, blobs[index]]] : [])));
}

export class StateRef {
  private readonly ref: string;

  constructor(
    private readonly route: RemoteRoute,
    rootId: string,
  ) {
    this.ref = `refs/ralph-actions/${rootId}`;
  }

  /** Resolves to null if the remote has no state commit. */
  async fetch(flags: string[] = []): Promise<StateCommit | null> {
    const { remote, retryPolicy } = this.route;
    const args = ['fetch', '--quiet', '--no-tags', '--no-write-fetch-head', '--no-recurse-submodules', ...flags];
    const isRefMissing = (errorOutput: string): boolean => errorOutput.includes("couldn't find remote ref");
    const errorOutput = await retryWhile(
      () => this.runRemoteGitCommand([...args, remote, `+${this.ref}:${this.ref}`]),
      (output) => output !== null && !isRefMissing(output),
      retryPolicy,
    );
    if (errorOutput === null) return this.readLastFetched();
    if (isRefMissing(errorOutput)) return null;
    throw this.createTransferError('fetched', errorOutput);
  }

  async readLastFetched(): Promise<StateCommit | null> {
    const { cwd, remote } = this.route;
    const commit = await resolveRevision(cwd, this.ref);
    if (!commit) return null;
    const manifest = manifestSchema.safeParse(parseLine(String(await readBlob(cwd, commit, MANIFEST)))).data;
    if (manifest) return { commit, manifest };
    const remediation = `Continue with the version that sent it, or discard its remote work: git push ${remote} :${this.ref}`;
    throw new RalphError('actions', `${this.ref} on the remote cannot be read by this version. ${remediation}`);
  }

  /**
   * Pushes what `buildContents` returns for the latest state commit, unless that is null, and resolves to the resulting
   * state commit. `buildContents` is called again whenever another writer was first, and may then receive its own push.
   * `userPush` is set for the user's first push, which runs their hooks.
   */
  async update(
    buildContents: (stateCommit: StateCommit | null) => StateCommitContents | null,
    userPush?: { signal: AbortSignal },
  ): Promise<StateCommit | null> {
    const { remote, retryPolicy } = this.route;
    let stateCommit = await this.fetch();
    let raceCount = 0;
    /** Pushes again after each lost race. Resolves to the error of a push that failed for another reason. */
    const pushChange = async (): Promise<StateCommit | RalphError | null> => {
      const contents = buildContents(stateCommit);
      if (!contents) return stateCommit;
      const pushTimes = stateCommit?.manifest.pushTimes ?? [];
      await this.waitForPushSlot(pushTimes);
      const manifest = { ...contents.manifest, pushTimes: appendPushTime(pushTimes, Date.now()) };
      const commit = await this.createCommit({ ...contents, manifest }, stateCommit);
      const flags = ['--quiet', '--no-follow-tags', '--recurse-submodules=no', ...(userPush ? [] : ['--no-verify'])];
      // A search for deltas among the program's grammars takes a second, and finds none.
      const push = ['-c', `pack.window=${userPush ? 0 : 10}`, 'push', ...flags, remote, `${commit}:${this.ref}`];
      const errorOutput = await this.runRemoteGitCommand(push, userPush?.signal);
      if (errorOutput === null) return { commit, manifest };
      await sleep(Math.random() * 100 * raceCount);
      const before = stateCommit;
      stateCommit = await this.fetch();
      const failure = this.createTransferError('pushed', errorOutput);
      if (stateCommit?.commit === before?.commit) return failure;
      if (++raceCount > MAX_RACE_RETRIES) throw failure;
      return pushChange();
    };
    const isTransient = (result: unknown): boolean => result instanceof RalphError && result.code !== 'push-refused';
    const result = await retryWhile(pushChange, isTransient, retryPolicy);
    if (result instanceof RalphError) throw result;
    return result;
  }

  /** If this fails, an idle state commit remains, which no job will touch. */
  async remove(stateCommit: StateCommit | null): Promise<void> {
    const { cwd, remote } = this.route;
    const lease = `--force-with-lease=${this.ref}:${stateCommit?.commit}`;
    if (stateCommit) await this.runRemoteGitCommand(['push', '--quiet', '--no-verify', lease, remote, `:${this.ref}`]);
    await runGit(cwd, ['update-ref', '-d', this.ref]);
  }

  private async waitForPushSlot(pushTimes: number[]): Promise<void> {
    const signal = this.route.pacingSignal;
    if (signal) await sleep(computePushDelayMs(pushTimes, Date.now()), undefined, { signal }).catch(() => undefined);
  }

  /** fast-import makes the commit in one process, however many files it has. */
  private async createCommit(
    { manifest, removedDirectories = [], files = new Map<string, Buffer>(), commits = [] }: StateCommitContents,
    onto: StateCommit | null,
  ): Promise<string> {
    const encodeFile = (name: string, content: Buffer): (string | Buffer)[] => [
      `M 100644 inline ${JSON.stringify(name)}\ndata ${content.length}\n`,
      content,
    ];
    const script = [
      `commit ${this.ref}\nmark :1\ncommitter Ralph Worktrees <ralph-worktrees@localhost> now\ndata 0\n`,
      onto ? `from ${onto.commit}\n` : '',
      ...[...new Set(commits)].map((commit) => `merge ${commit}\n`),
      ...removedDirectories.map((directory) => (directory ? `D ${JSON.stringify(directory)}\n` : 'deleteall\n')),
      ...[...files].flatMap(([name, content]) => encodeFile(name, content)),
      ...encodeFile(MANIFEST, Buffer.from(JSON.stringify(manifest, null, 1))),
      '\nget-mark :1\n',
    ];
    const input = Buffer.concat(script.map((part) => Buffer.from(part)));
    return runGit(this.route.cwd, ['fast-import', '--quiet', '--force', '--date-format=now'], { input });
  }

  private runRemoteGitCommand(args: string[], signal = new AbortController().signal): Promise<string | null> {
    const { cwd, env } = this.route;
    return runGitWithHooks(cwd, args, { checkout: cwd, timeoutMs: TIMEOUT_MS, signal, env });
  }

  private createTransferError(verb: string, errorOutput: string): RalphError {
    const code = REJECTED_PATTERN.test(errorOutput) ? 'push-refused' : 'push';
    return new RalphError(code, `${this.ref} could not be ${verb}: ${appendRemediation(errorOutput)}`);
  }
}
