// Locates a checkout's git directory without spawning git.
import fs from 'node:fs';
import path from 'node:path';
import { readText, toRealPath } from '../util/files';

/** The directory, in the git common directory, that holds the git directories of check worktrees. */
export const CHECK_GIT_DIRECTORIES = 'ralph-checks';

/** Reads the path in a `.git` file, or in the `gitdir` file of a worktree's administrative directory. */
export function readGitLink(file: string): string | null {
  const target = readText(file)
    ?.replace(/^gitdir: /, '')
    .trim();
  return target ? toRealPath(path.resolve(path.dirname(file), target)) : null;
}

/** Returns the git directory that a checkout's `.git` is or points to. The target may be missing. */
export function findGitDirectory(checkout: string): string | null {
  const dotGit = path.join(checkout, '.git');
  return fs.existsSync(dotGit) ? (readGitLink(dotGit) ?? toRealPath(dotGit)) : null;
}

export function resolveInGitDirectory(checkout: string, name: string): string {
  return path.join(findGitDirectory(checkout) ?? path.join(checkout, '.git'), name);
}
