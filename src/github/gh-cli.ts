// Reads the version, the login and the connection settings of the user's gh.
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { captureProcess } from '../process/run';
import { RalphError, tryOrNull } from '../util/errors';
import { toSingleLine } from '../util/format';
import { type GhSettings, INSTALL_GH, formatLoginRemediation, TransientError } from './errors';

/** The first release with `gh auth token`. */
const MIN_GH_VERSION = '2.17.0';
const GH_TIMEOUT_MS = 30_000;
const GH_ENVIRONMENT = {
  NO_COLOR: '1',
  CLICOLOR_FORCE: '0',
  GH_FORCE_TTY: '',
  GH_DEBUG: '0',
  GH_PROMPT_DISABLED: '1',
  GH_NO_UPDATE_NOTIFIER: '1',
};

/** `stdout` is empty unless gh exits with 0. It may hold a token, so it must not reach an error message. */
async function runGh(
  { program, cwd, signal }: GhSettings,
  args: string[],
): Promise<{ stdout: string; stderr: string }> {
  const { ending, exitCode, stdout, stderr } = await captureProcess({
    argv: [program, ...args],
    cwd,
    env: GH_ENVIRONMENT,
    timeoutMs: GH_TIMEOUT_MS,
    signal,
  });
  signal?.throwIfAborted();
  if (ending === 'not-found') throw new RalphError('tracker-refused', `gh could not be started. ${INSTALL_GH}`);
  if (ending !== 'exited') throw new TransientError(`"gh ${args.join(' ')}" timed out.`);
  return { stdout: exitCode === 0 ? stdout.trim() : '', stderr };
}

/** Throws `tracker-refused` if gh is older than MIN_GH_VERSION. A development build has no version, and is accepted. */
export async function requireGhVersion(settings: GhSettings): Promise<void> {
  const version = /^gh version v?(\d+\.\d+\.\d+)/.exec((await runGh(settings, ['--version'])).stdout)?.[1];
  if (version && version.localeCompare(MIN_GH_VERSION, 'en', { numeric: true }) < 0)
    throw new RalphError(
      'tracker-refused',
      `gh ${version} is installed, but ${MIN_GH_VERSION} or later is required. Upgrade it from https://cli.github.com.`,
    );
}

export async function readToken(settings: GhSettings, host: string): Promise<string> {
  const { stdout: token, stderr } = await runGh(settings, ['auth', 'token', '--hostname', host]);
  if (!token)
    throw new RalphError(
      'tracker-refused',
      `gh is logged out (${toSingleLine(stderr)}). ${formatLoginRemediation(host)}`,
    );
  // fetch would quote an invalid header value in its error message.
  if (!/^[!-~]+$/.test(token))
    throw new RalphError(
      'tracker-refused',
      `gh's token for ${host} has invalid characters. ${formatLoginRemediation(host)}`,
    );
  return token;
}

/** gh's `http_unix_socket` setting, or null if it is unset. */
export async function readSocketPath(settings: GhSettings): Promise<string | null> {
  return (await runGh(settings, ['config', 'get', 'http_unix_socket'])).stdout || null;
}

function getConfigDirectory(): string {
  const { GH_CONFIG_DIR, XDG_CONFIG_HOME, APPDATA } = process.env;
  if (GH_CONFIG_DIR) return GH_CONFIG_DIR;
  if (XDG_CONFIG_HOME) return path.join(XDG_CONFIG_HOME, 'gh');
  if (process.platform === 'win32' && APPDATA) return path.join(APPDATA, 'GitHub CLI');
  return path.join(os.homedir(), '.config', 'gh');
}

/** GH_HOST, or else the only host that gh is logged in to, or else github.com. No gh command prints this offline. */
export async function getDefaultHost(): Promise<string> {
  if (process.env.GH_HOST) return process.env.GH_HOST;
  const { parse } = await import('yaml');
  const hostsFile = path.join(getConfigDirectory(), 'hosts.yml');
  // The file may hold tokens, and the parser's warnings quote its lines.
  const hosts = tryOrNull(() =>
    Object.keys(parse(fs.readFileSync(hostsFile, 'utf8'), { logLevel: 'error' }) as object),
  );
  return hosts?.length === 1 ? hosts[0]! : 'github.com';
}
