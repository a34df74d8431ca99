// Records when set-up and checks ran in a worktree. A file that was created and last written during those intervals is
// their output, whatever its name. An interval costs two writes, where a listing would scan every installed package.
import fs from 'node:fs';
import { resolveInGitDirectory } from '../git/git-directory';
import { tryOrNull } from '../util/errors';
import { readText } from '../util/files';
import { walkPaths } from './files';
import { toAbsolutePath, type Workspace } from './workspace';

/** Stored in the worktree's administrative directory, so that it passes from run to run with the worktree. */
const getLogPath = (root: string): string => resolveInGitDirectory(root, 'ralph-tool-activity');

/** File timestamps come from the file system's clock, which can differ from `Date.now()`. */
function readFileSystemTime(logPath: string): number {
  fs.appendFileSync(logPath, '\n');
  return fs.statSync(logPath).ctimeMs;
}

/** No agent may work in the worktree at `root` while `runTool` runs. */
export async function recordToolActivity<T>(root: string, runTool: () => Promise<T>): Promise<T> {
  const logPath = getLogPath(root);
  // If the interval cannot be written, the tool's output is backed up like any other file.
  const startMs = tryOrNull(() => readFileSystemTime(logPath));
  try {
    return await runTool();
  } finally {
    if (startMs) tryOrNull(() => fs.appendFileSync(logPath, `${startMs} ${readFileSystemTime(logPath)}\n`));
  }
}

export interface Interval {
  startMs: number;
  endMs: number;
}

export function createToolOutputMatcher(root: string): (stats: fs.Stats) => boolean {
  const intervals = [...(readText(getLogPath(root)) ?? '').matchAll(/^([\d.]+) ([\d.]+)$/gm)].map(
    ([, startMs, endMs]) => ({ startMs: Number(startMs), endMs: Number(endMs) }),
  );
  return createIntervalMatcher(intervals);
}

/** Resolves to the `files` at or under which something other than set-up and checks wrote a file. */
export async function excludeToolOutputs(workspace: Workspace, files: string[]): Promise<string[]> {
  const isToolOutput = createToolOutputMatcher(workspace.root);
  const hasOtherFile = async (file: string): Promise<boolean> => {
    // A hard link's timestamps do not show who created it.
    for await (const { stats } of walkPaths(toAbsolutePath(workspace), file))
      if (!stats.isDirectory() && (stats.nlink > 1 || !isToolOutput(stats))) return true;
    return false;
  };
  const results = await Promise.all(files.map((file) => hasOtherFile(file).catch(() => true)));
  return files.filter((_file, index) => results[index]);
}

/** Matches the files that were created and last written during `intervals`. */
export function createIntervalMatcher(intervals: Interval[]): (stats: fs.Stats) => boolean {
  const isInInterval = (timeMs: number): boolean =>
    intervals.some(({ startMs, endMs }) => startMs <= timeMs && timeMs <= endMs);
  return ({ nlink, birthtimeMs, mtimeMs, ctimeMs }) => {
    // pnpm and uv hard-link files from a store, so their timestamps are those of another install.
    if (nlink > 1) return true;
    // `ctimeMs` is only a fallback, since a change of permissions or links updates it.
    if (!birthtimeMs) return isInInterval(ctimeMs);
    // A file that is extracted from an archive keeps an earlier `mtimeMs`.
    return isInInterval(birthtimeMs) && (mtimeMs <= birthtimeMs || isInInterval(mtimeMs));
  };
}
