// The runner's lock. Each contender creates the next numbered directory, so two that find the same dead owner cannot
// both acquire it. An owner is dead when its process has exited, not after a timeout, so a suspended laptop keeps its
// lock and a crash causes no wait. Lock libraries use a timeout.
import fs from 'node:fs';
import path from 'node:path';
import { getCurrentProcessId, isAlive, type ProcessId } from '../../process/identity';
import { getErrorCode, tryOrNull } from '../../util/errors';
import { listDirectory, readJson, writeFileAtomic } from '../../util/files';
import { layout } from './layout';

interface LockState {
  generation: number;
  owner: ProcessId | null;
}

function listGenerations(stateDirectory: string): number[] {
  return listDirectory(layout.getLocksDirectory(stateDirectory)).map(Number).filter(Number.isInteger);
}

function getLockDirectory(stateDirectory: string, generation: number): string {
  return path.join(layout.getLocksDirectory(stateDirectory), String(generation));
}

export function readLock(stateDirectory: string): LockState {
  const generation = Math.max(0, ...listGenerations(stateDirectory));
  const owner = readJson(path.join(getLockDirectory(stateDirectory, generation), 'holder.json')) as ProcessId | null;
  return { generation, owner: owner && isAlive(owner) ? owner : null };
}

function getClosingMarkerPath(stateDirectory: string): string {
  return path.join(getLockDirectory(stateDirectory, Math.max(0, ...listGenerations(stateDirectory))), 'closing');
}

/** Whether the lock's owner has no work left, and only cleans up before it unlocks. */
export function isLockClosing(stateDirectory: string): boolean {
  return fs.existsSync(getClosingMarkerPath(stateDirectory));
}

/** For the lock's owner. The marker is only a hint, so a full disk or a deleted state directory is not an error. */
export function setLockClosing(stateDirectory: string, isClosing: boolean): void {
  const marker = getClosingMarkerPath(stateDirectory);
  if (isClosing !== fs.existsSync(marker))
    tryOrNull(() => (isClosing ? fs.writeFileSync(marker, '') : fs.rmSync(marker)));
}

/** Returns a function that releases the lock, or null if another runner holds it. */
export function acquireLock(stateDirectory: string): (() => void) | null {
  const { generation, owner } = readLock(stateDirectory);
  if (owner) return null;
  const lockDirectory = getLockDirectory(stateDirectory, generation + 1);
  const temporaryDirectory = `${lockDirectory}-${process.pid}`;
  writeFileAtomic(path.join(temporaryDirectory, 'holder.json'), JSON.stringify(getCurrentProcessId()));
  try {
    // Renaming onto a non-empty directory fails on every platform.
    fs.renameSync(temporaryDirectory, lockDirectory);
  } catch (error) {
    fs.rmSync(temporaryDirectory, { recursive: true, force: true });
    if (['ENOTEMPTY', 'EEXIST', 'EPERM'].includes(getErrorCode(error) ?? '')) return null;
    throw error;
  }
  const others = listGenerations(stateDirectory).filter((other) => other !== generation + 1);
  if (others.some((other) => other > generation + 1)) return null;
  for (const old of others) fs.rmSync(getLockDirectory(stateDirectory, old), { recursive: true, force: true });
  return () => fs.renameSync(path.join(lockDirectory, 'holder.json'), path.join(lockDirectory, 'released.json'));
}
