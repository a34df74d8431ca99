// What a git hook may write in the sandbox: the worktree, its index, git's objects, and a private copy of the refs.
import fs from 'node:fs';
import path from 'node:path';
import { isInside, listDirectory, toRealPath } from '../util/files';
import type { LaunchRequest } from './launch-request';
import { prepareWorktreeAccess, protectGitDirectory } from './worktree-access';

/** The storage of refs, in either of git's formats. */
const COPIED_ENTRIES = ['HEAD', 'refs', 'packed-refs', 'reftable'];
const OMITTED_ENTRIES = ['commondir', 'logs', 'worktrees'];

function mirrorGitDirectory(source: string, target: string): void {
  fs.mkdirSync(target, { recursive: true });
  for (const name of listDirectory(source).filter((entry) => !OMITTED_ENTRIES.includes(entry))) {
    const [from, to] = [path.join(source, name), path.join(target, name)];
    if (COPIED_ENTRIES.includes(name)) copyRefs(from, to);
    else if (!name.endsWith('.lock')) fs.symlinkSync(from, to);
  }
}

/** Another run's git may delete a lock file or a table during the copy. */
function copyRefs(from: string, to: string, remainingAttempts = 5): void {
  try {
    fs.cpSync(from, to, { recursive: true, filter: (file) => !file.endsWith('.lock') });
  } catch (error) {
    if (remainingAttempts === 0) throw error;
    copyRefs(from, to, remainingAttempts - 1);
  }
}

/**
 * Extends `request` for the hook that git is starting. A hook such as lint-staged writes to the stash, and the real refs
 * cannot be made writable one by one, so `GIT_DIR` points to a mirror in `tempDirectory`.
 */
export function addHookAccess(request: LaunchRequest, tempDirectory: string): LaunchRequest {
  if (!request.hookTarget) return request;
  const { policy, hookTarget } = request;
  const commonDirectory = path.dirname(hookTarget.stateDirectory);
  const access = prepareWorktreeAccess({ worktree: hookTarget.worktree, branch: '' }, hookTarget.stateDirectory);
  const write = [...policy.write, ...(access.write ?? [])];
  const unlink = [...policy.unlink, ...(access.unlink ?? [])];
  let protect = [...policy.protect, ...(access.protect ?? [])];
  const env = { ...request.env };
  const gitDirectory = toRealPath(path.resolve(process.env.GIT_DIR ?? commonDirectory));
  if (gitDirectory !== toRealPath(commonDirectory)) {
    const commonMirror = path.join(tempDirectory, 'git');
    env.GIT_DIR = path.join(commonMirror, 'worktrees', path.basename(gitDirectory));
    mirrorGitDirectory(commonDirectory, commonMirror);
    mirrorGitDirectory(gitDirectory, env.GIT_DIR);
    fs.writeFileSync(path.join(env.GIT_DIR, 'commondir'), `${commonMirror}\n`);
    // It holds the index and the commit message. For a merge, it is in the state directory.
    write.push(gitDirectory);
    unlink.push(gitDirectory);
    protect = [...protect.filter((file) => !isInside(file, gitDirectory)), ...protectGitDirectory(gitDirectory)];
  }
  return { ...request, env, policy: { ...policy, write, protect, unlink } };
}
