// A directory in which checks run on any tree. It shares the repository's objects and config, but git does not list it
// as a worktree, and it never contains the only copy of anything.
import fs from 'node:fs';
import path from 'node:path';
import { isLockfile } from '../config/detect';
import { runGit, splitNulSeparated } from '../git/git';
import { tryLstat } from '../util/files';
import { copyGitCryptKeys } from './add-remove';
import { computeStampsDigest } from './file-stamps';
import { linkWorktree } from './links';
import { moveToTrash } from './trash';

/** Caches that their tools invalidate correctly, besides those with a CACHEDIR.TAG, such as Cargo's `target`. */
const TOOL_CACHE = /(^|\/)(\.gradle|\.turbo|_build)\/$/;

/** What the last successful set-up did. */
interface SetUpState {
  /** Identifies the commands and their known inputs. */
  recipe: string;
  /** Identifies the files that it ran on. */
  contentKey: string;
  /** The untracked paths that it created. */
  outputs: string[];
  /** Those of `outputs` that may derive from any source file. */
  buildOutputs: string[];
  hasCommands: boolean;
  /** It ran the project's own scripts, so it may have inputs that `recipe` does not cover. */
  runsProjectCode: boolean;
  /** Index entries of the stale lockfiles that it updated. Yarn and pnpm run no script with a stale one. */
  lockfileEntries: string[];
}

/** The builds that have passed since the last checkout, before any other command ran. */
export interface BuildState {
  /** Identifies the files that they ran on. */
  contentKey: string;
  commands: string[];
  durationMs: number;
  /** The untracked paths after them, besides those of set-up. */
  outputs: string[];
  /** The git paths of the files among `outputs` that are copied again before each command. */
  copiedPaths: Set<string>;
  stampsDigest: string;
}

const isWithin = (entry: string, gitPath: string): boolean =>
  entry === gitPath || (entry.endsWith('/') && gitPath.startsWith(entry));

export class CheckWorktree {
  /** Identifies the checked-out files. Null if they must be checked out again before the next command. */
  state: { contentKey: string; exactKey: string; hasOlderBuilds: boolean } | null = null;
  setUp: SetUpState | null = null;
  builds: BuildState | null = null;
  /** The commands that have run since the last checkout, except those that only inspect files. */
  executedCommands = new Set<string>();
  /** Those of them that are builds, and did not pass. */
  readonly failedBuilds = new Set<string>();
  /** The command after which no other has run, and no file has been restored. */
  lastCommand: string | null = null;
  /** Null if a process has run since the last scan. */
  private untrackedPaths: string[] | null = [];

  constructor(
    readonly root: string,
    private readonly gitDir: string,
    private readonly storage: { commonDir: string; trash: string },
  ) {}

  /** Call before any process starts in the directory. */
  invalidateUntrackedPaths(): void {
    this.untrackedPaths = null;
  }

  /** Lists the untracked paths, ignored or not. A directory without tracked files is one entry, which ends in "/". */
  private async listUntrackedPaths(): Promise<string[]> {
    return (this.untrackedPaths ??= await this.listFiles('--others', '--directory'));
  }

  /** Call right after set-up. Tool caches that survive a checkout are omitted, unless they are Python environments. */
  async listSetUpOutputs(): Promise<string[]> {
    return (await this.listUntrackedPaths()).filter(
      (gitPath) => !this.isToolCache(gitPath) || tryLstat(path.join(this.root, gitPath, 'pyvenv.cfg')),
    );
  }

  /** Lists the untracked paths that set-up did not create. */
  private async listCheckOutputs(): Promise<string[]> {
    const outputs = this.setUp?.outputs ?? [];
    return (await this.listUntrackedPaths()).filter(
      (gitPath) => !outputs.some((output) => isWithin(output, gitPath) || isWithin(gitPath, output)),
    );
  }

  /** Lists the files under `listCheckOutputs` that git does not ignore. */
  async listUnignoredCheckOutputs(): Promise<string[]> {
    const outputs = await this.listCheckOutputs();
    const files = outputs.length ? await this.listFiles('--others', '--exclude-standard') : [];
    return files.filter((file) => outputs.some((output) => isWithin(output, file)));
  }

  /** Call after a build has passed. It is recorded only if nothing but the recorded builds ran before it. */
  async recordBuild(
    { command, durationMs }: { command: string; durationMs: number },
    contentKey: string,
    copiedPaths: Set<string>,
  ): Promise<void> {
    const commands = [...(this.builds?.commands ?? []), command];
    if (!this.executedCommands.isSubsetOf(new Set(commands))) return;
    const outputs = await this.listRemovablePaths();
    this.builds = {
      contentKey,
      commands,
      durationMs: (this.builds?.durationMs ?? 0) + durationMs,
      outputs,
      copiedPaths,
      stampsDigest: await this.computeBuildDigest({ outputs, copiedPaths }),
    };
  }

  /** Whether the builds of `contentKey` have run here, and nothing has changed their output since. */
  async hasIntactBuilds(contentKey: string): Promise<boolean> {
    const { builds } = this;
    return builds?.contentKey === contentKey && builds.stampsDigest === (await this.computeBuildDigest(builds));
  }

  /** Removes what checks have written, and checks out `tree` as a change that is staged on the commit `head`. */
  async checkOut(tree: string, head: string, { keepsBuilds = false } = {}): Promise<void> {
    this.state = null;
    if (!keepsBuilds) this.builds = null;
    this.executedCommands = new Set(this.builds?.commands);
    this.failedBuilds.clear();
    await this.writeGitDirectory(head);
    const keptPaths = new Set(this.builds?.outputs);
    await this.removePaths((await this.listRemovablePaths()).filter((gitPath) => !keptPaths.has(gitPath)));
    await this.restoreTrackedFiles(tree);
  }

  private async listRemovablePaths(): Promise<string[]> {
    return (await this.listCheckOutputs()).filter((gitPath) => !this.isToolCache(gitPath));
  }

  private computeBuildDigest({ outputs, copiedPaths }: Pick<BuildState, 'outputs' | 'copiedPaths'>): Promise<string> {
    return computeStampsDigest(this.root, [...outputs, ...(this.setUp?.buildOutputs ?? [])], copiedPaths);
  }

  /** Makes the index and the tracked files match `tree`. Untracked files, such as a build's output, remain. */
  async restoreTrackedFiles(tree: string): Promise<void> {
    this.lastCommand = null;
    await this.runGit(['read-tree', '--no-recurse-submodules', '--reset', '-u', tree]);
  }

  /** Stages the tracked lockfiles that set-up has just rewritten, and resolves to their index entries. */
  async stageRewrittenLockfiles(): Promise<string[]> {
    const gitPaths = (await this.listFiles('--modified')).filter(isLockfile);
    if (!gitPaths.length) return [];
    await this.runGit(['update-index', '--remove', '--', ...gitPaths]);
    return this.listFiles('--stage', '--', ...gitPaths.map((gitPath) => `:(literal)${gitPath}`));
  }

  /** Resolves to the absolute paths of the lockfiles that the last set-up created, and the current tree lacks. */
  async listGeneratedLockfiles(): Promise<string[]> {
    const pathspecs = (this.setUp?.outputs ?? []).filter(isLockfile).map((gitPath) => `:(literal)${gitPath}`);
    const gitPaths = pathspecs.length ? await this.listFiles('--others', '--', ...pathspecs) : [];
    return gitPaths.map((gitPath) => path.join(this.root, gitPath));
  }

  async restoreRewrittenLockfiles(): Promise<void> {
    const entries = this.setUp?.lockfileEntries ?? [];
    if (!entries.length) return;
    await this.runGit(['update-index', '-z', '--index-info'], `${entries.join('\0')}\0`);
    const gitPaths = entries.map((entry) => entry.slice(entry.indexOf('\t') + 1));
    await this.runGit(['checkout-index', '--force', '--index', '--', ...gitPaths]);
  }

  /** Removes the untracked `gitPaths`. Call `checkOut` afterwards if the tree may have files under them. */
  async removePaths(gitPaths: string[]): Promise<void> {
    for (const gitPath of gitPaths)
      await moveToTrash(this.storage.trash, path.join(this.root, gitPath.replace(/\/$/, '')));
    const removedPaths = new Set(gitPaths);
    this.untrackedPaths &&= this.untrackedPaths.filter((gitPath) => !removedPaths.has(gitPath));
  }

  private isToolCache(gitPath: string): boolean {
    return TOOL_CACHE.test(gitPath) || tryLstat(path.join(this.root, gitPath, 'CACHEDIR.TAG')) !== null;
  }

  private async writeGitDirectory(head: string): Promise<void> {
    const { gitDir, storage } = this;
    fs.mkdirSync(gitDir, { recursive: true });
    fs.writeFileSync(path.join(gitDir, 'HEAD'), `${head}\n`);
    fs.writeFileSync(path.join(gitDir, 'commondir'), `${storage.commonDir}\n`);
    fs.rmSync(path.join(this.root, '.git'), { recursive: true, force: true });
    linkWorktree(gitDir, this.root);
    copyGitCryptKeys(storage.commonDir, gitDir);
    // With reftable, git ignores the content of the HEAD file.
    if (!tryLstat(path.join(storage.commonDir, 'reftable'))) return;
    fs.mkdirSync(path.join(gitDir, 'reftable'), { recursive: true });
    await this.runGit(['update-ref', '--no-deref', 'HEAD', head]);
  }

  async listFiles(...flags: string[]): Promise<string[]> {
    return splitNulSeparated(await this.runGit(['ls-files', '-z', ...flags]));
  }

  /** Explicit paths keep git from discovering an enclosing checkout, if a check has damaged `.git`. */
  private runGit(args: string[], input?: string): Promise<string> {
    const env = { GIT_DIR: this.gitDir, GIT_WORK_TREE: this.root };
    return runGit(this.root, ['-c', 'core.fsmonitor=false', ...args], { env, input });
  }
}
