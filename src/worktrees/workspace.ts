// Classifies a worktree's files: the project's work, the overlay, or tool outputs.
import fs from 'node:fs';
import path from 'node:path';
import type { StatusEntry } from '../git/status';
import { listDirectory, readBytes, tryLstat } from '../util/files';
import { coversPath } from '../util/glob';
import { computeDigest } from '../util/text';
import { isOverlay, LEARNINGS, type Overlay } from './overlay-paths';

/** A run's worktree. Paths are relative to the project root, unless they come directly from git. */
export interface Workspace {
  runId: string;
  root: string;
  subfolder: string;
  overlay: Overlay;
  toolOutputs: Record<string, string>;
  /** A directory outside the worktree for the overlay's copies. */
  storage: string;
}

const CACHES = /(^|\/)(__pycache__|\.(pytest|mypy|ruff)_cache|\.venv|\.tox|\.gradle|\.DS_Store)(\/|$)/;
const PACKAGES = /^((?:.*?\/)??)node_modules(\/|$)/;
const TEST_DATA = /(^|\/)_*(tests?|specs?|fixtures?|testdata|mocks?)_*\//i;
const BUILD_DIRECTORY = /^(.*\/)?target\//;
const MAX_HASHED_BYTES = 2 ** 20;

/** The fingerprint of a tool output that a check wrote in a check worktree. It matches no file. */
export const CHECK_OUTPUT_FINGERPRINT = 'check';

export function toRepositoryPath({ subfolder }: Pick<Workspace, 'subfolder'>, file: string): string {
  return path.posix.join(subfolder, file);
}

export function toProjectPath({ subfolder }: Pick<Workspace, 'subfolder'>, gitPath: string): string {
  return subfolder ? path.posix.relative(`/${subfolder}`, `/${gitPath}`) : gitPath;
}

export function toAbsolutePath(workspace: Workspace, file = ''): string {
  return path.join(workspace.root, workspace.subfolder, file);
}

/** A module resolver's tests may have a handwritten `node_modules`, which is not installed. */
function isInstalled({ root, subfolder }: Workspace, gitPath: string): boolean {
  const parentDirectory = PACKAGES.exec(gitPath)?.[1];
  if (parentDirectory === undefined) return false;
  if (parentDirectory === '' || parentDirectory === `${subfolder}/`) return true;
  const hasInstallerFiles = listDirectory(path.join(root, parentDirectory, 'node_modules')).some((name) =>
    name.startsWith('.'),
  );
  return (
    hasInstallerFiles ||
    (!TEST_DATA.test(parentDirectory) && fs.existsSync(path.join(root, parentDirectory, 'package.json')))
  );
}

/** Whether an entry is an installed or compiled file that the project does not ignore yet. */
export function isCache(workspace: Workspace, { path: gitPath, tracked }: StatusEntry): boolean {
  if (tracked) return false;
  if (isInstalled(workspace, gitPath)) return true;
  const build = BUILD_DIRECTORY.exec(gitPath);
  const hasManifest = (manifest: string): boolean =>
    fs.existsSync(path.join(workspace.root, build?.[1] ?? '', manifest));
  return CACHES.test(gitPath) || (build !== null && ['Cargo.toml', 'pom.xml'].some(hasManifest));
}

/** Differs once a file has been written again, even with the same content. It is compared with itself, never with a clock. */
export function readModifiedTime(file: string): number {
  return tryLstat(file)?.mtimeMs ?? 0;
}

export function computeFingerprint(file: string): string {
  const stat = tryLstat(file);
  if (!stat) return 'absent';
  return stat.isFile() && stat.size <= MAX_HASHED_BYTES
    ? computeDigest(readBytes(file) ?? '')
    : `${stat.size}@${stat.mtimeMs}`;
}

/** Whether LEARNINGS.md is unchanged since the runner or a tool wrote it. */
export function hasBlankLearnings(workspace: Workspace): boolean {
  return workspace.toolOutputs[LEARNINGS] === computeFingerprint(toAbsolutePath(workspace, LEARNINGS));
}

/** Whether `named`, a plan's list of files and directories, covers `file`. */
export function isNamed(named: readonly string[], file: string): boolean {
  return named.some((entry) => coversPath(path.posix.normalize(entry), file));
}

/**
 * Whether a difference from the last commit is work by an agent or the user. `named` files count even if a tool created
 * them.
 */
export function isWork(workspace: Workspace, entry: StatusEntry, named: readonly string[] = []): boolean {
  const file = toProjectPath(workspace, entry.path);
  if (isOverlay(workspace, file, entry.tracked)) return false;
  if (isCache(workspace, entry)) return named.includes(file);
  const outputFingerprint = workspace.toolOutputs[file];
  if (outputFingerprint === undefined) return true;
  // A report or a log differs every time that the tests run, and is still not work.
  const editable = entry.tracked || file === LEARNINGS || isNamed(named, file);
  return editable && computeFingerprint(toAbsolutePath(workspace, file)) !== outputFingerprint;
}
