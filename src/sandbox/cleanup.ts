// Reverts what a sandboxed process could change in spite of its policy. The work is recorded before the process starts,
// so that the next runner does it if this one dies.
import { randomUUID } from 'node:crypto';
import fs from 'node:fs';
import path from 'node:path';
import { confirmAlive, getCurrentProcessId, type ProcessId } from '../process/identity';
import { getErrorMessage } from '../util/errors';
import { listDirectory, readJson, writeFileAtomic } from '../util/files';
import type { Policy } from './policy';
import { type Baseline, removeSymlinks, restorePath, trackUnmountablePaths } from './protected-paths';

interface CleanupRecord {
  owner: ProcessId;
  baselines: Baseline[];
  unlink: string[];
}

const getRecordDirectory = (stateDirectory: string): string => path.join(stateDirectory, 'sandbox-cleanups');

/**
 * Returns a message for each protected path that had changed. The record is deleted once its paths are restored, so that
 * a failure after that cannot make a later runner revert the user's own changes.
 */
function runCleanup({ baselines, unlink }: CleanupRecord, recordFile: string | undefined): string[] {
  const messages = baselines.flatMap((baseline) => restorePath(baseline) ?? []);
  try {
    removeSymlinks(unlink);
  } finally {
    if (recordFile) fs.rmSync(recordFile, { force: true });
  }
  return messages;
}

/** Calls `startProcess`, and cleans up after it. `messages` name the protected paths that had changed. */
export async function runWithCleanup<T>(
  { restore, unlink, stateDirectory }: Pick<Policy, 'restore' | 'unlink' | 'stateDirectory'>,
  startProcess: () => Promise<T>,
): Promise<{ result: T; messages: string[] }> {
  const { baselines, release } = trackUnmountablePaths(restore);
  const record: CleanupRecord = { owner: getCurrentProcessId(), baselines, unlink };
  const recordFile = stateDirectory && path.join(getRecordDirectory(stateDirectory), `${randomUUID()}.json`);
  const messages: string[] = [];
  try {
    if (recordFile) writeFileAtomic(recordFile, JSON.stringify(record));
    return { result: await startProcess(), messages };
  } finally {
    release();
    messages.push(...runCleanup(record, recordFile));
  }
}

/**
 * Runs the cleanups whose owner has died. Its processes must have been terminated. Resolves to a message for each
 * protected path that had changed.
 */
export async function runOrphanedCleanups(stateDirectory: string): Promise<string[]> {
  const directory = getRecordDirectory(stateDirectory);
  const messages: string[] = [];
  for (const name of listDirectory(directory).filter((entry) => entry.endsWith('.json'))) {
    const recordFile = path.join(directory, name);
    const record = readJson(recordFile) as CleanupRecord | null;
    if (!record || (await confirmAlive(record.owner))) continue;
    try {
      messages.push(...runCleanup(record, recordFile));
    } catch (error) {
      messages.push(`The cleanup after a sandboxed process failed: ${getErrorMessage(error)}`);
    }
  }
  return messages;
}
