// The package manager of a Node.js package, and the command that installs its dependencies.
import path from 'node:path';
import { LOCKS } from 'package-manager-detector/constants';
import picomatch from 'picomatch';
import { parse } from 'yaml';
import { tryOrNull } from '../../util/errors';
import { toPosix } from '../../util/files';
import { isRealScript } from './node-scripts';
import type { ProjectDirectory } from './project-directory';
import type { Toolchain } from './types';

/** In order of precedence. */
const MANAGERS = ['pnpm', 'yarn', 'bun', 'npm'] as const;
export type Manager = (typeof MANAGERS)[number];

/**
 * `frozen` requires a current lockfile. `unfrozen` also accepts a stale or absent one, which only pnpm and Yarn 2 or
 * later then write.
 */
const INSTALL_COMMANDS = {
  npm: { frozen: 'npm ci', unfrozen: 'npm install --no-save' },
  pnpm: { frozen: 'pnpm install --frozen-lockfile', unfrozen: 'pnpm install --no-frozen-lockfile' },
  yarn: { frozen: 'yarn install --frozen-lockfile', unfrozen: 'yarn install --pure-lockfile' },
  modernYarn: { frozen: 'yarn install --immutable', unfrozen: 'yarn install --no-immutable' },
  bun: { frozen: 'bun install --frozen-lockfile', unfrozen: 'bun install --no-save' },
};

/** `LOCKS` also lists workspace manifests, which do not permit a frozen install. */
const listLockfiles = (manager: Manager): string[] =>
  Object.keys(LOCKS).filter((file) => LOCKS[file] === manager && !file.endsWith('-workspace.yaml'));

export const NODE_LOCKFILES = MANAGERS.flatMap(listLockfiles);

/** Returns the unfrozen form of a detected set-up `command`, or null if it is no frozen install. */
export function findUnfrozenInstall(command: string): string | null {
  const suffix = command.endsWith(')') ? ')' : '';
  const install = Object.values(INSTALL_COMMANDS).find(({ frozen }) => ` ${command}`.endsWith(` ${frozen}${suffix}`));
  return install ? `${command.slice(0, command.lastIndexOf(install.frozen))}${install.unfrozen}${suffix}` : null;
}

export function isWorkspaceMember(root: ProjectDirectory, relativePath: string): boolean {
  const getPackageGlobs = (value: unknown): unknown =>
    Array.isArray(value) ? value : (value as { packages?: unknown } | null)?.packages;
  const globs = getPackageGlobs(root.readPackageJson().workspaces) ?? getPackageGlobs(readPnpmWorkspace(root));
  const patterns = (Array.isArray(globs) ? globs : []).map((glob) => String(glob).replace(/\/$/, ''));
  const isMatch = (pattern: string): boolean => Boolean(pattern) && picomatch.isMatch(relativePath, pattern);
  return (
    patterns.some((pattern) => !pattern.startsWith('!') && isMatch(pattern)) &&
    !patterns.some((pattern) => pattern.startsWith('!') && isMatch(pattern.slice(1)))
  );
}

/** Returns null for a syntax error, which pnpm reports itself. */
function readPnpmWorkspace(root: ProjectDirectory): unknown {
  return tryOrNull((): unknown => parse(root.readFiles('pnpm-workspace.yaml'), { logLevel: 'error' }));
}

function hasDependencies(location: ProjectDirectory): boolean {
  const { dependencies, devDependencies } = location.readPackageJson();
  return Object.keys({ ...dependencies, ...devDependencies }).length > 0;
}

/** Returns the directory whose install provides the dependencies of the package in `location`. */
function findInstallDirectory(location: ProjectDirectory): ProjectDirectory {
  const directories = location.listUpToRepositoryRoot();
  const isWorkspaceRoot = (root: ProjectDirectory): boolean =>
    root !== location &&
    (root.hasEntry('lerna.json') || isWorkspaceMember(root, toPosix(path.relative(root.dir, location.dir))));
  const workspaceRoot = directories.find(isWorkspaceRoot);
  const lockfileDirectory = directories.find((directory) => directory.hasEntry(...NODE_LOCKFILES));
  const { scripts } = location.readPackageJson();
  // An enclosing install omits the dependencies of a package that is no member of its workspace.
  const isSeparate = !workspaceRoot && hasDependencies(location) && [scripts?.build, scripts?.test].some(isRealScript);
  return isSeparate ? location : (lockfileDirectory ?? workspaceRoot ?? location);
}

export function detectManager(location: ProjectDirectory): { manager: Manager; setup: Toolchain['setup'] } {
  const root = findInstallDirectory(location);
  const directories = location.listUpToRepositoryRoot();
  const hasLockfile = (manager: Manager): boolean => root.hasEntry(...listLockfiles(manager));
  const rootIndex = directories.findIndex(({ dir }) => dir === root.dir);
  const declaration = directories
    .slice(0, MANAGERS.some(hasLockfile) ? rootIndex + 1 : undefined)
    .map((directory) => /^(npm|pnpm|yarn|bun)\b(?:@(\d+))?/.exec(String(directory.readPackageJson().packageManager)))
    .find(Boolean);
  const manager =
    (declaration?.[1] as Manager | undefined) ??
    MANAGERS.find(hasLockfile) ??
    (root.hasEntry('pnpm-workspace.yaml') ? 'pnpm' : 'npm');
  const isModernYarn =
    manager === 'yarn' && (Number(declaration?.[2]) > 1 || /^__metadata:/m.test(root.readFiles('yarn.lock')));
  const { frozen, unfrozen } = INSTALL_COMMANDS[isModernYarn ? 'modernYarn' : manager];
  if (hasLockfile(manager)) return { manager, setup: { command: frozen, location: root } };
  return { manager, setup: hasDependencies(location) ? { command: unfrozen, location: root } : null };
}
