// A relative `core.hooksPath`, as husky sets it, makes git run hooks from the worktree, where an agent may have edited
// them and where the user's ignored hook files are missing.
import fs from 'node:fs';
import path from 'node:path';
import { tryOrNull } from '../util/errors';
import { isInside, listDirectory, readBytes, toPosix, tryLstat } from '../util/files';
import { runGit, splitNulSeparated } from './git';
import { readBlobs } from './objects';

/** `mode` is git's: 100644, 100755, or 120000 for a symbolic link, whose content is its target. */
interface HookFile {
  mode: string;
  content: Buffer | null;
}

const COPY_PREFIX = '.ralph-hooks-';
const SYMLINK_MODE = '120000';
const EXECUTABLE_MODE = '100755';

const hooksPathCache = new Map<string, { configFile: string; configTime?: number; hooksPath: string }>();

/** Set-up may install hooks at any time, so a cached value lasts only until the repository's config is written. */
async function readHooksPath(worktree: string): Promise<string> {
  const cached = hooksPathCache.get(worktree);
  if (cached && tryLstat(cached.configFile)?.mtimeMs === cached.configTime) return cached.hooksPath;
  const output = await runGit(worktree, ['rev-parse', '--git-path', 'hooks', '--git-path', 'config'], {
    usesHooks: true,
  });
  const [hooksPath = '', configFile = ''] = output.split('\n').map((file) => path.resolve(worktree, file));
  hooksPathCache.set(worktree, { configFile, configTime: tryLstat(configFile)?.mtimeMs, hooksPath });
  return hooksPath;
}

/**
 * The directory in `worktree` that has its hooks, relative to it, or null if they are elsewhere. `subdirectory` is
 * husky's `_`, whose generated scripts run the hooks in `directory`.
 */
export async function findHookDirectory(worktree: string): Promise<{ directory: string; subdirectory: string } | null> {
  const hooksPath = await readHooksPath(worktree);
  const relativePath = toPosix(path.relative(worktree, hooksPath));
  if (!isInside(worktree, hooksPath) || /^(\.git(\/|$)|$)/.test(relativePath)) return null;
  return relativePath.endsWith('/_')
    ? { directory: path.posix.dirname(relativePath), subdirectory: '_' }
    : { directory: relativePath, subdirectory: '' };
}

/** Whether `worktree` has a post-commit hook. Git LFS's own, which only updates file permissions, does not count. */
export async function hasPostCommitHook(worktree: string): Promise<boolean> {
  const hooksPath = await readHooksPath(worktree);
  const directory = path.basename(hooksPath) === '_' ? path.dirname(hooksPath) : hooksPath;
  const lines = readBytes(path.join(directory, 'post-commit'))?.toString().split('\n') ?? [];
  return lines.some((line) => !/^\s*(#|$|command -v git-lfs |git lfs post-commit "\$@"\s*$)/.test(line));
}

function readHookFile(file: string): HookFile {
  const stats = tryLstat(file);
  if (stats?.isSymbolicLink()) return { mode: SYMLINK_MODE, content: fs.readlinkSync(file, 'buffer') };
  return {
    mode: stats && stats.mode & 0o100 ? EXECUTABLE_MODE : '100644',
    content: stats?.isFile() ? readBytes(file) : null,
  };
}

async function listUntrackedFiles(root: string, directory: string, flags: string[] = []): Promise<string[]> {
  return splitNulSeparated(await runGit(root, ['ls-files', '-z', '--others', ...flags, '--', `${directory}/`]));
}

/** The files of `directory` at `base`, and the untracked ones of the checkout, or else those that set-up generated. */
async function readUserHooks(
  worktree: string,
  checkout: string,
  base: string,
  directory: string,
): Promise<Map<string, HookFile>> {
  const readFiles = (root: string, files: string[]): [string, HookFile][] =>
    files.map((file) => [file, readHookFile(path.join(root, file))]);
  const userFiles = readFiles(checkout, await listUntrackedFiles(checkout, directory));
  const untrackedFiles = userFiles.length
    ? userFiles
    : readFiles(worktree, await listUntrackedFiles(worktree, directory, ['--ignored', '--exclude-standard']));
  const entries = splitNulSeparated(await runGit(worktree, ['ls-tree', '-r', '-z', base, '--', `${directory}/`])).map(
    (entry) => ({ fields: entry.split(/[ \t]/, 3), file: entry.slice(entry.indexOf('\t') + 1) }),
  );
  // A submodule's files are in no tree, so they are the checkout's.
  const submoduleFiles = entries
    .filter(({ fields }) => fields[1] === 'commit')
    .flatMap(({ file }) => readFiles(checkout, listFiles(checkout, file)));
  const blobs = entries.filter(({ fields }) => fields[1] === 'blob');
  const contents = await readBlobs(
    worktree,
    blobs.map(({ fields }) => fields[2]!),
    Infinity,
  );
  const trackedFiles = blobs.map(({ file, fields }, index): [string, HookFile] => [
    file,
    { mode: fields[0]!, content: contents[index] ?? null },
  ]);
  return new Map([...untrackedFiles, ...submoduleFiles, ...trackedFiles]);
}

function listFiles(root: string, relativePath: string): string[] {
  if (!tryLstat(path.join(root, relativePath))?.isDirectory()) return [relativePath];
  return listDirectory(path.join(root, relativePath)).flatMap((name) => listFiles(root, `${relativePath}/${name}`));
}

function hasSameFiles(worktree: string, directory: string, expectedFiles: Map<string, HookFile>): boolean {
  return [...new Set([...listFiles(worktree, directory), ...expectedFiles.keys()])].every((file) => {
    const [actual, expected] = [readHookFile(path.join(worktree, file)), expectedFiles.get(file)];
    if (!actual.content || !expected?.content) return !actual.content && !expected?.content;
    return actual.content.equals(expected.content) && (actual.mode === expected.mode || process.platform === 'win32');
  });
}

function writeHookFile(file: string, { mode, content }: HookFile): void {
  if (!content) return;
  fs.mkdirSync(path.dirname(file), { recursive: true });
  // Windows may forbid links, and git then writes the target as a file too.
  if (mode === SYMLINK_MODE && tryOrNull(() => fs.symlinkSync(content, file)) !== null) return;
  fs.writeFileSync(file, content, { mode: mode === EXECUTABLE_MODE ? 0o755 : 0o644 });
}

/**
 * Calls `task` with the git settings under which `worktree` runs the hooks of the commit `base`. If its own differ, a
 * temporary copy is written beside them, where a hook's paths relative to its own directory still resolve.
 */
export async function useBaseHooks<T>(
  worktree: string,
  checkout: string,
  base: string,
  task: (settings: string[]) => Promise<T>,
): Promise<T> {
  const location = worktree === checkout ? null : await findHookDirectory(worktree);
  if (!location) return task([]);
  const { directory, subdirectory } = location;
  const files = await readUserHooks(worktree, checkout, base, directory);
  if (hasSameFiles(worktree, directory, files)) return task([]);

  const parent = path.dirname(path.join(worktree, directory));
  const removeCopy = (name: string): void => fs.rmSync(path.resolve(parent, name), { recursive: true, force: true });
  const processPrefix = `${COPY_PREFIX}${process.pid}-`;
  // Left by a runner that crashed.
  listDirectory(parent)
    .filter((name) => name.startsWith(COPY_PREFIX) && !name.startsWith(processPrefix))
    .forEach(removeCopy);
  fs.mkdirSync(parent, { recursive: true });
  const copy = fs.mkdtempSync(path.join(parent, processPrefix));
  try {
    fs.writeFileSync(path.join(copy, '.gitignore'), '*\n');
    for (const [file, hookFile] of files) {
      const name = file.slice(directory.length + 1);
      if (name !== '.gitignore') writeHookFile(path.join(copy, name), hookFile);
    }
    return await task([`core.hooksPath=${path.join(copy, subdirectory)}`]);
  } finally {
    removeCopy(copy);
  }
}
