// A per-file inventory of what set-up installed in a worktree. When the worktree is reused, these are the only
// untracked files that are kept.
import fs from 'node:fs';
import path from 'node:path';
import { setImmediate as yieldToEventLoop } from 'node:timers/promises';
import { globSync } from 'tinyglobby';
import { isLockfile } from '../config/detect';
import { runGit, splitNulSeparated } from '../git/git';
import { resolveInGitDirectory } from '../git/git-directory';
import { decodeNames, encodeNames } from '../util/file-names';
import { readJson, tryLstat, writeFileAtomic } from '../util/files';
import { listFilesRecursively } from './files';
import { moveToTrash } from './trash';

/** A stamp for each git path. A directory precedes its contents. */
type Stamps = Map<string, string>;

interface Inventory {
  /** Identifies the set-up commands and their input files. */
  recipe: string;
  /** True if set-up also built the project's own code, which is valid for no other commit. */
  builds: boolean;
  files: [string, string][];
}

const DIRECTORY_STAMP = 'folder';
const ENTRIES_PER_YIELD = 2000;
/**
 * Where installers put third-party code. A Python environment can have any name, and is recognised by its pyvenv.cfg.
 */
const PACKAGES =
  /(^|\/)(node_modules|bower_components|vendor|deps|Pods|__pypackages__|[^/]+\.egg-info|\.(yarn|pnpm-store|bundle|terraform|dart_tool|husky))\/|(^|\/)\.p(np\.[^/]+|dm-python)$/;
/** Stamp files with which a script or a makefile records a completed install. */
const STAMP_FILE_PATTERN = /(^|[/._-])(installed|stamp|set-?up[._-]done)$/i;

/** Stored in the worktree's administrative directory, so that it passes from run to run with the worktree. */
const getInventoryPath = (root: string): string => resolveInGitDirectory(root, 'ralph-inventory.json');
const readInventory = (root: string): Inventory | null => readJson(getInventoryPath(root)) as Inventory | null;

/**
 * Stamps all untracked paths, ignored or not. A directory for which `shouldEnter` is false is listed without its
 * contents.
 */
async function scanUntracked(
  root: string,
  extraArgs: string[],
  shouldEnter: (directory: string) => boolean = () => true,
): Promise<Stamps> {
  const listed = splitNulSeparated(await runGit(root, ['ls-files', '-z', '--others', '--directory', ...extraArgs]));
  const queue = listed.map((gitPath) => gitPath.replace(/\/$/, ''));
  const stamps: Stamps = new Map();
  for (const gitPath of queue) {
    const file = path.join(root, gitPath);
    const stat = tryLstat(file);
    // No ctime: pnpm and uv link one file into many worktrees.
    stamps.set(
      gitPath,
      stat?.isDirectory() ? DIRECTORY_STAMP : `${stat?.ino} ${stat?.size} ${stat?.mtimeMs} ${stat?.mode}`,
    );
    if (stat?.isDirectory() && shouldEnter(gitPath))
      for (const name of fs.readdirSync(encodeNames(file), 'buffer')) queue.push(`${gitPath}/${decodeNames(name)}`);
    if (stamps.size % ENTRIES_PER_YIELD === 0) await yieldToEventLoop();
  }
  return stamps;
}

function createPackageMatcher(stamps: Stamps): (gitPath: string) => boolean {
  const venvs = [...stamps.keys()].flatMap((gitPath) => /^(.+\/)pyvenv\.cfg$/.exec(gitPath)?.[1] ?? []);
  return (gitPath) => PACKAGES.test(gitPath) || venvs.some((venv) => gitPath.startsWith(venv));
}

/** `pip install .` copies the project's code in among the packages, and notes where it came from. */
function isCopyOfProject(root: string, gitPath: string): boolean {
  if (!gitPath.endsWith('.dist-info/direct_url.json')) return false;
  const source = readJson(path.join(root, gitPath)) as { dir_info?: { editable?: boolean } } | null;
  return source?.dir_info !== undefined && !source.dir_info.editable;
}

/**
 * Whether an untracked path that set-up created may derive from the project's source, and not only from its manifests.
 * The `gitPath` of a directory ends in "/".
 */
export function isBuildOutput(root: string, gitPath: string): boolean {
  const cwd = path.join(root, gitPath);
  if (!gitPath.endsWith('/'))
    return !PACKAGES.test(gitPath) && !STAMP_FILE_PATTERN.test(gitPath) && !isLockfile(gitPath);
  if (tryLstat(path.join(cwd, 'pyvenv.cfg')))
    return globSync('{lib/*,Lib}/site-packages/*.dist-info/direct_url.json', { cwd }).some((file) =>
      isCopyOfProject(cwd, file),
    );
  return !PACKAGES.test(gitPath) && !gitPath.endsWith('__pycache__/') && listFilesRecursively(cwd).length > 0;
}

/** Runs `setUp`, and records what it installs. Writes no inventory if its packages are mixed with other files. */
export async function runWithInventory(root: string, recipe: string, setUp: () => Promise<void>): Promise<void> {
  const previous = readInventory(root);
  // What another recipe installed, and this one leaves alone, may be a package that is no longer asked for.
  const sameRecipeInventory = previous?.recipe === recipe ? previous : null;
  fs.rmSync(getInventoryPath(root), { force: true });
  // A container may leave an unreadable directory.
  const scanAll = (): Promise<Stamps | null> => scanUntracked(root, ['--modified']).catch(() => null);
  const before = await scanAll();
  await setUp();
  const after = await scanAll();
  if (!before || !after) return;
  const [previousStamps, isPackage] = [new Map(sameRecipeInventory?.files), createPackageMatcher(after)];
  const files = [...after.keys()].filter((gitPath) => after.get(gitPath) !== DIRECTORY_STAMP);
  const isSetUpOutput = (gitPath: string): boolean =>
    after.get(gitPath) !== before.get(gitPath) || after.get(gitPath) === previousStamps.get(gitPath);
  if (files.filter(isPackage).some((gitPath) => !isSetUpOutput(gitPath) || isCopyOfProject(root, gitPath))) return;
  const others = files.filter((gitPath) => !isPackage(gitPath) && isSetUpOutput(gitPath));
  const builds = previous?.builds === true || others.some((gitPath) => !STAMP_FILE_PATTERN.test(gitPath));
  // A stamp file would make a set-up that must run again skip its work.
  const kept = new Set([...files.filter(isPackage), ...(builds ? [] : others)]);
  for (const [gitPath, stamp] of after) if (stamp === DIRECTORY_STAMP && isSetUpOutput(gitPath)) kept.add(gitPath);
  for (const gitPath of kept) kept.add(path.posix.dirname(gitPath));
  const inventory: Inventory = { recipe, builds, files: [...after].filter(([gitPath]) => kept.has(gitPath)) };
  writeFileAtomic(getInventoryPath(root), JSON.stringify(inventory));
}

async function moveAllToTrash(root: string, trash: string, gitPaths: string[]): Promise<void> {
  const removedPaths = new Set(gitPaths);
  for (const gitPath of gitPaths.filter((candidate) => !removedPaths.has(path.posix.dirname(candidate))))
    await moveToTrash(trash, path.join(root, gitPath));
}

/**
 * Removes all untracked files except those in the inventory. Removes those too if any of them was changed or deleted.
 * Resolves to the retained paths.
 */
export async function keepOnlyInventory(root: string, trash: string): Promise<Set<string>> {
  const listed: Stamps = new Map(readInventory(root)?.files);
  const present = await scanUntracked(root, [], (directory) => listed.has(directory));
  const isUnchanged = ([gitPath, stamp]: [string, string]): boolean =>
    // A directory may have gained a tracked file, and git then no longer lists it.
    stamp === DIRECTORY_STAMP
      ? tryLstat(path.join(root, gitPath))?.isDirectory() === true
      : present.get(gitPath) === stamp;
  if (![...listed].every(isUnchanged)) {
    fs.rmSync(getInventoryPath(root));
    listed.clear();
  }
  const others = [...present.keys()].filter((gitPath) => !listed.has(gitPath));
  await moveAllToTrash(root, trash, others);
  return new Set(listed.keys());
}

/**
 * Resolves to whether an earlier run left everything that `recipe` would install. Removes what a different recipe
 * installed.
 */
export async function tryReuseSetUp(root: string, trash: string, recipe: string): Promise<boolean> {
  const inventory = readInventory(root);
  if (!inventory) return false;
  if (inventory.recipe === recipe) return !inventory.builds;
  const stamps: Stamps = new Map(inventory.files);
  const isPackage = createPackageMatcher(stamps);
  const installed = [...stamps.keys()].filter(
    (candidate) => stamps.get(candidate) !== DIRECTORY_STAMP || isPackage(`${candidate}/`),
  );
  // Files that the project has since committed there are kept.
  const tracked = new Set(splitNulSeparated(await runGit(root, ['ls-files', '-z'])));
  for (const gitPath of tracked) tracked.add(path.posix.dirname(gitPath));
  await moveAllToTrash(
    root,
    trash,
    installed.filter((gitPath) => !tracked.has(gitPath)),
  );
  fs.rmSync(getInventoryPath(root));
  return false;
}
