// The git state that all worktrees of a repository share, so that an agent's change to it affects the user.
import path from 'node:path';
import { listDirectory, readBytes, readText, tryLstat } from '../util/files';
import { computeDigest } from '../util/text';
import { runGit, splitNulSeparated, tryGit } from './git';

export interface SharedGitState {
  /** Branches and tags: name to commit. */
  refs: Map<string, string>;
  /** Commit to message. */
  stash: Map<string, string>;
  config: string;
  /** Name to a fingerprint of its content and mode. */
  hooks: Map<string, string>;
}

async function readKeyValueOutput(cwd: string, args: string[]): Promise<Map<string, string>> {
  return new Map(
    [...(await runGit(cwd, args)).matchAll(/^(\S+) (.*)$/gm)].map(([, key = '', value = '']) => [key, value]),
  );
}

export async function readSharedGitState(checkout: string, commonDir: string): Promise<SharedGitState> {
  const roots = ['refs/heads', 'refs/tags', 'refs/stash'];
  const refs = await readKeyValueOutput(checkout, ['for-each-ref', '--format=%(refname) %(objectname)', ...roots]);
  const stash = refs.delete('refs/stash')
    ? await readKeyValueOutput(checkout, ['stash', 'list', '--format=%H %gs'])
    : new Map<string, string>();
  return { refs, stash, ...readSharedSettings(commonDir) };
}

export function readSharedSettings(commonDir: string): Pick<SharedGitState, 'config' | 'hooks'> {
  const hooks = listDirectory(path.join(commonDir, 'hooks'))
    .filter((name) => !name.endsWith('.sample'))
    .map((name) => {
      const file = path.join(commonDir, 'hooks', name);
      return [name, `${tryLstat(file)?.mode} ${computeDigest(readBytes(file) ?? '')}`] as const;
    });
  return { config: readText(path.join(commonDir, 'config')) ?? '', hooks: new Map(hooks) };
}

/** A config file's settings, by key. */
export async function parseGitConfig(cwd: string, text: string): Promise<Map<string, string>> {
  const { stdout } = await tryGit(cwd, ['config', '--file', '-', '--list', '-z'], { input: text });
  return new Map(splitNulSeparated(stdout.toString()).map((entry) => [entry.split('\n')[0] ?? '', entry]));
}

export function listChangedKeys(before: Map<string, string>, after: Map<string, string>): string[] {
  return [...new Set([...before.keys(), ...after.keys()])].filter((key) => before.get(key) !== after.get(key));
}
