// What a process in the sandbox may reach.
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { isSecretVariable } from '../redaction/secret-variables';
import { findRecognisedSecrets } from '../redaction/secretlint';
import { tryOrNull } from '../util/errors';
import { isInside, readText } from '../util/files';
import { splitWords } from '../util/format';

/** What is allowed beyond the defaults. Paths are absolute. */
export interface Access {
  network?: string[];
  write?: string[];
  /** Paths that stay read-only, although they are under one of `write`. */
  protect?: string[];
  /** Those of `protect` that may be missing or a symlink. On Linux, a change to one is then reverted afterwards. */
  restore?: string[];
  /** Directories among `write` that git also writes from outside the sandbox. Their symlinks are removed afterwards. */
  unlink?: string[];
  /** Directories of which the process gets an empty, private instance, on Linux. */
  isolate?: string[];
  /** Credentials that the process may read anyway. */
  read?: string[];
  /** Variables that are kept, although they look like credentials. A trailing `*` is a wildcard. */
  env?: string[];
  /** The host's Unix sockets that the process may connect to. */
  sockets?: string[];
  /** Variables that a tool needs only in the sandbox. */
  variables?: Record<string, string>;
  /** Where `restore` and `unlink` are recorded, so that they also apply after a crash. */
  stateDirectory?: string;
}

export interface Policy {
  network: string[];
  write: string[];
  protect: string[];
  restore: string[];
  unlink: string[];
  isolate: string[];
  hiddenFiles: string[];
  /** Paths that may be read, even in a hidden directory. */
  read: string[];
  hiddenVariables: string[];
  sockets: string[];
  variables: Record<string, string>;
  stateDirectory?: string;
}

export const resolveUserPath = (name: string): string => path.join(os.homedir(), name);

/** Only an existing path can be made writable. */
export function tryCreateDirectory(directory: string): void {
  tryOrNull(() => fs.mkdirSync(directory, { recursive: true }));
}

const CREDENTIALS = splitWords(`
  .ssh .gnupg .netrc .git-credentials .config/git/credentials .config/gh .config/glab-cli .password-store .pgpass
  .aws .azure .config/gcloud .kube .docker/config.json .terraform.d .terraformrc .vault-token .config/op .config/sops
  .oci .s3cfg .boto .config/rclone .config/doctl .fly .config/stripe .config/hub .config/github-copilot .my.cnf
  .pypirc .cargo/credentials .cargo/credentials.toml .gem/credentials .config/composer/auth.json .cache/huggingface/token
  .bash_history .zsh_history .local/share/keyrings Library/Keychains .mozilla .config/google-chrome .config/chromium
  .claude/.credentials.json .claude.json .codex .gemini .local/share/opencode .copilot .kimi`);

/** Variables that move a tool's credentials out of their usual location. */
const CREDENTIAL_PATH_VARIABLES = splitWords(`
  GNUPGHOME NETRC GH_CONFIG_DIR PASSWORD_STORE_DIR PGPASSFILE AWS_SHARED_CREDENTIALS_FILE AZURE_CONFIG_DIR CLOUDSDK_CONFIG
  GOOGLE_APPLICATION_CREDENTIALS KUBECONFIG CODEX_HOME`);
/** Installs need these, even if their URLs hold a login. */
const PACKAGE_SOURCE_VARIABLE = /proxy|registry|index|^GIT_CONFIG_/i;
const LOOPBACK_URL = /^[\w+:]+:\/\/[^/\s]*@(localhost|127\.0\.0\.1|\[::1\])([:/?]|$)/;

/** Settings that tools need, and which are hidden only if they hold a secret too. */
export const REGISTRY_LOGIN_FILES = splitWords('.npmrc .yarnrc.yml .m2/settings.xml .gradle/gradle.properties');
/** A reference to a variable is not a secret. */
const HOLDS_SECRET = /^(?!\s*[#;])(?!.*\$\{).*(_auth|AuthToken|password)/im;

const matchesName = (name: string, pattern: string): boolean =>
  pattern.endsWith('*') ? name.startsWith(pattern.slice(0, -1)) : name === pattern;

function listCredentialPaths(): string[] {
  const { XDG_CONFIG_HOME } = process.env;
  const movedPaths = [
    ...CREDENTIALS.flatMap((name) =>
      XDG_CONFIG_HOME && name.startsWith('.config/') ? path.join(XDG_CONFIG_HOME, path.relative('.config', name)) : [],
    ),
    ...CREDENTIAL_PATH_VARIABLES.flatMap((name) => process.env[name]?.split(path.delimiter) ?? []),
  ].filter((file) => path.isAbsolute(file) && !isInside(file, os.homedir()) && file !== os.devNull);
  const loginFiles = REGISTRY_LOGIN_FILES.filter((name) => HOLDS_SECRET.test(readText(resolveUserPath(name)) ?? ''));
  return [...new Set([...[...CREDENTIALS, ...loginFiles].map(resolveUserPath), ...movedPaths])];
}

/** Whether a variable is named like a secret, or holds one. A login for a loopback server is a test's setting. */
function shouldHideVariable([name, value = '']: [string, string | undefined]): boolean {
  if (isSecretVariable(name)) return true;
  return !PACKAGE_SOURCE_VARIABLE.test(name) && !LOOPBACK_URL.test(value) && findRecognisedSecrets(value).length > 0;
}

export function buildPolicy(...accesses: Access[]): Policy {
  const collectAccess = (key: Exclude<keyof Access, 'variables' | 'stateDirectory'>): string[] => [
    ...new Set(accesses.flatMap((access) => access[key] ?? [])),
  ];
  const isReadable = (file: string): boolean => collectAccess('read').some((allowed) => isInside(allowed, file));
  return {
    network: collectAccess('network'),
    write: collectAccess('write'),
    protect: collectAccess('protect'),
    restore: collectAccess('restore'),
    unlink: collectAccess('unlink'),
    isolate: collectAccess('isolate'),
    hiddenFiles: listCredentialPaths().filter((file) => fs.existsSync(file) && !isReadable(file)),
    read: collectAccess('read'),
    hiddenVariables: Object.entries(process.env)
      .filter(shouldHideVariable)
      .map(([name]) => name)
      .filter((name) => !collectAccess('env').some((pattern) => matchesName(name, pattern))),
    sockets: collectAccess('sockets'),
    variables: Object.fromEntries(accesses.flatMap(({ variables = {} }) => Object.entries(variables))),
    stateDirectory: accesses.find((access) => access.stateDirectory)?.stateDirectory,
  };
}

/** The localhost ports that are listed in `network`. */
export function listLocalPorts({ network }: Policy): number[] {
  return [...new Set(network.flatMap((host) => /^(?:localhost|127\.0\.0\.1):(\d+)$/.exec(host)?.[1] ?? []))].map(
    Number,
  );
}
