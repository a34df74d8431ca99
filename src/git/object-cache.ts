// Caches queries about objects, which are immutable. An id means the same in every worktree, so no key has a directory.
import { LRUCache } from 'lru-cache';
import { runGit } from './git';

const MAX_CACHED_LENGTH = 2 ** 20;

const outputs = new LRUCache<string, string>({
  maxSize: MAX_CACHED_LENGTH,
  sizeCalculation: (output, key) => key.length + output.length,
});

function cacheOutput(key: string, output: string): string {
  outputs.set(key, output);
  return output;
}

/** Like `runGit`. Every revision in `args` must be an object id. */
export async function runGitCached(cwd: string, args: string[]): Promise<string> {
  const key = args.join('\0');
  return cacheOutput(key, outputs.get(key) ?? (await runGit(cwd, args)));
}

export function cacheCommitTree(commit: string, tree: string): string {
  return cacheOutput(`${commit}^{tree}`, tree);
}

export function findCachedTree(commit: string): string | undefined {
  return outputs.get(`${commit}^{tree}`);
}
