import { captureProcess } from '../process/run';

export interface Repository {
  /** Null selects gh's default host: see `getDefaultHost`. */
  host: string | null;
  owner: string;
  name: string;
  /** The host came from an ssh address, so it may be an alias from the user's ssh settings. */
  ssh: boolean;
}

const HOST = /^\w[\w.-]*$/;
const NAME = /^(?!\.+$)[\w.-]+$/;
const OTHER_SERVICES = /(?:^|\.)(?:gitlab\.com|bitbucket\.org|codeberg\.org|gitee\.com|sr\.ht|azure\.com)$/;
const REMEDIATION = 'Point origin at GitHub, or set GH_REPO to owner/repo.';

/** The repository that GH_REPO names, or else the remote's; or why there is none. */
export function findRepository(remoteUrl: string | null, ghRepo: string | undefined): Repository | string {
  if (ghRepo)
    return readName(ghRepo) ?? 'GH_REPO does not name a repository. Set it to [host/]owner/repo, or unset it.';
  if (!remoteUrl) return `The repository has no remote. ${REMEDIATION}`;
  const repository = readRemote(remoteUrl);
  // The address is not quoted, because it may hold a token.
  const isGitHub = repository && !OTHER_SERVICES.test(repository.host ?? '');
  return isGitHub ? repository : `The repository's remote is not on GitHub. ${REMEDIATION}`;
}

export function readRemote(remoteUrl: string): Repository | null {
  const address = remoteUrl.trim();
  const url = /^(https?|git|ssh|git\+ssh|ssh\+git):\/\/(?:[^/]*@)?([^/:]+)(?::\d*)?\/(.+)$/i.exec(address);
  if (url) return parseRepository(url[2]!, url[3]!, /ssh/i.test(url[1]!));
  // One letter before the colon is a drive.
  const scp = /^(?:[^@/]+@)?([^/:\\]{2,}):\/?([^/].*)$/.exec(address);
  return scp && parseRepository(scp[1]!, scp[2]!, true);
}

function readName(ghRepo: string): Repository | null {
  if (ghRepo.includes(':')) return readRemote(ghRepo);
  const parts = ghRepo.split('/');
  return parseRepository(parts.length === 3 ? parts.shift()! : null, parts.join('/'), false);
}

function parseRepository(host: string | null, path: string, ssh: boolean): Repository | null {
  const [owner = '', name = '', ...rest] = path.replace(/(?:\.git)?\/*$/, '').split('/');
  if (rest.length > 0 || !NAME.test(owner) || !NAME.test(name) || (host !== null && !HOST.test(host))) return null;
  return { host: host && (ssh ? host : normalizeHost(host)), owner, name, ssh };
}

/** False for GitHub Enterprise Server. */
export const isGitHubHosted = (host: string): boolean => host === 'github.com' || host.endsWith('.ghe.com');

function normalizeHost(host: string): string {
  return host.toLowerCase().replace(/^(?:www|ssh)\.(?=github\.com$)/, '');
}

/** The host to ask, with an ssh alias such as `github-work` looked up. Null leaves the choice to gh. */
export async function resolveHost({ host, ssh }: Repository, cwd: string): Promise<string | null> {
  if (!host || !ssh) return host;
  if (['github.com', process.env.GH_HOST?.toLowerCase()].includes(normalizeHost(host))) return normalizeHost(host);
  // -G prints the settings for a host and connects to nothing.
  const { stdout } = await captureProcess({ argv: ['ssh', '-G', host], cwd, timeoutMs: 5000 });
  const resolvedHost = normalizeHost(/^hostname (\S+)/m.exec(stdout)?.[1] ?? host);
  const stillAnAlias = !resolvedHost.includes('.') || /^github\.com[-_]/.test(resolvedHost);
  return stillAnAlias ? null : resolvedHost;
}
