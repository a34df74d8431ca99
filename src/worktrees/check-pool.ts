// The check worktrees of one root run. Each is a sibling of the run's worktree, so that relative paths and config in
// parent directories resolve in the same way.
import fs from 'node:fs';
import path from 'node:path';
import { CHECK_GIT_DIRECTORIES, findGitDirectory } from '../git/git-directory';
import { getErrorCode } from '../util/errors';
import { listDirectory, toRealPath } from '../util/files';
import { computeDigest } from '../util/text';
import { type BuildState, CheckWorktree } from './check-worktree';
import { readLinkedWorktreePath } from './links';
import { moveToTrash } from './trash';

export interface PoolStorage {
  commonDir: string;
  trash: string;
}

interface WorktreeRequest {
  /** Identifies the files to check out. */
  contentKey: string;
  /** Identifies the files whose builds may serve for them. */
  buildKey: string;
  /** No later work starts from these files, so the worktree is the first to be given other ones. */
  isAlteredTree?: boolean;
  signal: AbortSignal;
}

const getGitDirectory = ({ commonDir }: PoolStorage, root: string): string =>
  path.join(commonDir, CHECK_GIT_DIRECTORIES, computeDigest(root));

async function removeCheckWorktree(storage: PoolStorage, root: string): Promise<void> {
  await moveToTrash(storage.trash, root);
  await moveToTrash(storage.trash, getGitDirectory(storage, root));
}

/** Removes the check worktrees that a dead runner left. Call it before any pool is used. */
export async function removeOrphanedCheckWorktrees({ commonDir, trash }: PoolStorage): Promise<void> {
  const parentDirectory = path.join(commonDir, CHECK_GIT_DIRECTORIES);
  for (const gitDir of listDirectory(parentDirectory).map((name) => path.join(parentDirectory, name))) {
    const root = readLinkedWorktreePath(gitDir);
    // In a copy of the repository, the recorded path is a check worktree of the original.
    if (root && findGitDirectory(root) === toRealPath(gitDir)) await moveToTrash(trash, root);
    await moveToTrash(trash, gitDir);
  }
}

export class CheckPool {
  private readonly idleWorktrees: CheckWorktree[] = [];
  /** Content keys whose builds are still needed. A key is listed once for each caller that retains it. */
  private readonly retainedKeys: string[] = [];
  private isClosed = false;

  /** `pathPrefix` is the path of each worktree without its `-check-<n>` suffix. */
  constructor(
    private readonly pathPrefix: string,
    private readonly storage: PoolStorage,
  ) {}

  /** Gives `task` exclusive use of a worktree, preferably one that has the files or the builds that it needs. */
  async useWorktree<T>(request: WorktreeRequest, task: (worktree: CheckWorktree) => Promise<T>): Promise<T> {
    const worktree = this.takeIdleWorktree(request) ?? this.createWorktree();
    let isReusable = false;
    try {
      const result = await task(worktree);
      isReusable = true;
      return result;
    } catch (error) {
      // An aborted command leaves only what a checkout removes. After any other error, the directory's contents are unknown.
      isReusable = request.signal.aborted && worktree.setUp !== null;
      worktree.state = null;
      throw error;
    } finally {
      if (isReusable && !this.isClosed) this.idleWorktrees[request.isAlteredTree ? 'unshift' : 'push'](worktree);
      else await removeCheckWorktree(this.storage, worktree.root);
    }
  }

  listIdleBuilds(): BuildState[] {
    return this.idleWorktrees.flatMap(({ builds }) => builds ?? []);
  }

  /** While `task` runs, other files get a new worktree in preference to one that has the builds of `contentKey`. */
  async retainBuilds<T>(contentKey: string, task: () => Promise<T>): Promise<T> {
    this.retainedKeys.push(contentKey);
    try {
      return await task();
    } finally {
      this.retainedKeys.splice(this.retainedKeys.indexOf(contentKey), 1);
    }
  }

  /** Removes the idle worktrees now, and the others once their tasks end. */
  async close(): Promise<void> {
    this.isClosed = true;
    for (const { root } of this.idleWorktrees.splice(0)) await removeCheckWorktree(this.storage, root);
  }

  private takeIdleWorktree(request: WorktreeRequest): CheckWorktree | undefined {
    const { idleWorktrees } = this;
    const worktree =
      idleWorktrees.findLast(({ state }) => state?.contentKey === request.contentKey) ??
      idleWorktrees.findLast(({ builds }) => builds?.contentKey === request.buildKey) ??
      idleWorktrees.findLast(({ state, builds }) => !state && !builds) ??
      // The least recently used.
      idleWorktrees.find(({ builds }) => !builds || !this.retainedKeys.includes(builds.contentKey));
    if (!worktree) return undefined;
    idleWorktrees.splice(idleWorktrees.indexOf(worktree), 1);
    return fs.existsSync(path.join(worktree.root, '.git')) ? worktree : this.takeIdleWorktree(request);
  }

  /** Uses the lowest free number, since many tools key their global caches by path. */
  private createWorktree(): CheckWorktree {
    fs.mkdirSync(path.dirname(this.pathPrefix), { recursive: true });
    for (let number = 1; ; number++) {
      const root = `${this.pathPrefix}-check-${number}`;
      try {
        fs.mkdirSync(root);
      } catch (error) {
        if (getErrorCode(error) === 'EEXIST') continue;
        throw error;
      }
      const gitDir = getGitDirectory(this.storage, root);
      // An index that outlived its directory would describe files that are not there.
      fs.rmSync(gitDir, { recursive: true, force: true });
      return new CheckWorktree(root, gitDir, this.storage);
    }
  }
}
