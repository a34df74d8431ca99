// Detects whether the user is using a worktree: in a window, a shell, or a server that they started.
import fs from 'node:fs';
import path from 'node:path';
import { findGitDirectory, resolveInGitDirectory } from '../git/git-directory';
import { getCurrentProcessId, isAlive, type ProcessId } from '../process/identity';
import { runProcess } from '../process/run';
import { isInside, listDirectory, readJson, writeFileAtomic } from '../util/files';

const WINDOW_MARKERS_DIRECTORY = 'ralph-windows';

function findProcessMarkerPath(worktree: string): string | null {
  const adminDirectory = findGitDirectory(worktree);
  return adminDirectory ? path.join(adminDirectory, WINDOW_MARKERS_DIRECTORY, `${process.pid}.json`) : null;
}

/** Marks the worktree as open in this process, until it exits or calls the returned function. */
export function markAsOpen(worktree: string): () => void {
  const markerPath = findProcessMarkerPath(worktree);
  if (!markerPath) return () => undefined;
  writeFileAtomic(markerPath, JSON.stringify(getCurrentProcessId()));
  return () => fs.rmSync(markerPath, { force: true });
}

/** Removes this process's markers while `action` runs, so that a window can remove its own worktree. */
export async function runWithoutWindowMarkers(worktrees: string[], action: () => Promise<unknown>): Promise<void> {
  for (const markerPath of worktrees.flatMap((worktree) => findProcessMarkerPath(worktree) ?? []))
    fs.rmSync(markerPath, { force: true });
  try {
    await action();
  } finally {
    for (const worktree of worktrees.filter((candidate) => fs.existsSync(candidate))) markAsOpen(worktree);
  }
}

export function hasWindow(worktree: string): boolean {
  const markerDirectory = resolveInGitDirectory(worktree, WINDOW_MARKERS_DIRECTORY);
  return listDirectory(markerDirectory).some((name) => {
    const owner = readJson(path.join(markerDirectory, name)) as ProcessId | null;
    return owner !== null && isAlive(owner);
  });
}

function readProcessCwd(pid: string): string[] {
  try {
    return [fs.readlinkSync(`/proc/${pid}/cwd`)];
  } catch {
    // It has ended, or is another user's.
    return [];
  }
}

/** Returns an empty list on Windows, which does not expose working directories. */
async function listProcessCwds(): Promise<string[]> {
  if (process.platform === 'linux')
    return listDirectory('/proc').flatMap((name) => (/^\d+$/.test(name) ? readProcessCwd(name) : []));
  if (process.platform === 'win32') return [];
  const chunks: Buffer[] = [];
  const onStdout = (chunk: Buffer): void => void chunks.push(chunk);
  await runProcess({ argv: ['lsof', '-w', '-d', 'cwd', '-Fn'], cwd: '/', timeoutMs: 10_000, onStdout });
  return (
    Buffer.concat(chunks)
      .toString()
      .match(/(?<=^n).+/gm) ?? []
  );
}

export async function isInUse(worktree: string): Promise<boolean> {
  return hasWindow(worktree) || (await listProcessCwds()).some((directory) => isInside(worktree, directory));
}
