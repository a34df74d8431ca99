// Chooses the remote to push to, and the repository that has the issues and pull requests. From a fork they differ.
import { readRemote, type Repository } from './repository';

export interface GitHubRemotes {
  /** The name of the remote that branches are pushed to, or null if there is no remote. */
  pushRemote: string | null;
  pushUrl: string | null;
  baseUrl: string | null;
}

export function isSameRepository(a: Pick<Repository, 'owner' | 'name'> | null, b: typeof a): boolean {
  return Boolean(a && b) && `${a?.owner}/${a?.name}`.toLowerCase() === `${b?.owner}/${b?.name}`.toLowerCase();
}

/** Lists each remote's name and URL, from git's `remote.*` settings. */
export function listRemotes(settings: Map<string, string>): { name: string; url: string }[] {
  return [...settings].flatMap(([key, url]) => {
    const name = /^remote\.(.+)\.url$/.exec(key)?.[1];
    return name ? { name, url } : [];
  });
}

/**
 * `settings` are git's `remote.*` and `branch.*` settings. A run's existing issue or pull request, at `itemUrl`, keeps
 * its repository when gh's default changes.
 */
export function selectRemotes(settings: Map<string, string>, branch: string | null, itemUrl?: string): GitHubRemotes {
  const remotes = listRemotes(settings);
  const findFirst = (...names: (string | undefined)[]): (typeof remotes)[number] | undefined =>
    names.flatMap((name) => remotes.find((remote) => remote.name === name) ?? [])[0];
  const tracked = findFirst(settings.get(`branch.${branch}.remote`), 'origin', remotes[0]?.name);
  if (!tracked) return { pushRemote: null, pushUrl: null, baseUrl: null };

  // `gh repo set-default` and `gh repo fork` store `base`, or the name of a repository that has no remote.
  const getResolution = (name: string): string | undefined => settings.get(`remote.${name}.gh-resolved`);
  const resolved = remotes.find(({ name }) => getResolution(name));
  const base = resolved ?? tracked;
  const baseName = (resolved && getResolution(resolved.name)) ?? 'base';
  const baseHost = readRemote(base.url)?.host;
  // After `gh repo fork` the branch still tracks the upstream, and `origin` is the fork.
  const fork = resolved && remotes.find(({ name, url }) => name === 'origin' && readRemote(url)?.host === baseHost);
  const push =
    findFirst(settings.get(`branch.${branch}.pushremote`), settings.get('remote.pushdefault'), fork?.name) ?? tracked;

  const itemRepository = readRemote(itemUrl?.replace(/\/(pull|issues)\/\d+$/, '') ?? '');
  const itemRemote = [base, push, ...remotes].find(({ url }) => isSameRepository(readRemote(url), itemRepository));
  const defaultUrl =
    baseName === 'base'
      ? base.url
      : base.url.replace(/[^/:]+\/[^/]+\/*$/, () => baseName.split('/').slice(-2).join('/'));
  return { pushRemote: push.name, pushUrl: push.url, baseUrl: itemRemote?.url ?? defaultUrl };
}
