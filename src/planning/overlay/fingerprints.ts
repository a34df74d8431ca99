// Tracks which uncommitted files have changed since a job began.
import path from 'node:path';
import { readStatus, type Status } from '../../git/status';
import type { JobKey } from '../../runs/model/events';
import { readJson, writeFileAtomic } from '../../util/files';
import {
  computeFingerprint,
  readModifiedTime,
  toAbsolutePath,
  toProjectPath,
  type Workspace,
} from '../../worktrees/workspace';

interface StoredFingerprints {
  files: Record<string, { fingerprint: string; stamp: number }>;
  ignored: string[];
}

/** Paths are relative to the project root. A file without a fingerprint counts as changed. */
export interface Fingerprints {
  hasChanged: (file: string) => boolean;
  /** True if the file changed, or was rewritten with the same content. */
  wasRewritten: (file: string) => boolean;
  wasIgnored: (file: string) => boolean;
}

const getStorePath = ({ storage }: Workspace, job: JobKey): string => path.join(storage, 'marks', `${job}.json`);

function computeFingerprints(workspace: Workspace, files: string[]): StoredFingerprints['files'] {
  const computeEntry = (file: string): StoredFingerprints['files'][string] => ({
    fingerprint: computeFingerprint(file),
    stamp: readModifiedTime(file),
  });
  return Object.fromEntries(files.map((file) => [file, computeEntry(toAbsolutePath(workspace, file))]));
}

/** Resolves to the worktree's status, including ignored files. */
export async function saveFingerprints(workspace: Workspace, job: JobKey, watched: string[]): Promise<Status> {
  const status = await readStatus(workspace.root, ['--ignored=matching']);
  const stored: StoredFingerprints = {
    files: computeFingerprints(workspace, watched),
    ignored: status.ignored.map((file) => toProjectPath(workspace, file)),
  };
  writeFileAtomic(getStorePath(workspace, job), JSON.stringify(stored));
  return status;
}

/** For files that the runner wrote, which would otherwise be attributed to the agent. */
export function updateFingerprints(workspace: Workspace, job: JobKey, files: string[]): void {
  const stored = readJson(getStorePath(workspace, job)) as StoredFingerprints | null;
  if (!stored) return;
  const updated: StoredFingerprints = {
    ...stored,
    files: { ...stored.files, ...computeFingerprints(workspace, files) },
  };
  writeFileAtomic(getStorePath(workspace, job), JSON.stringify(updated));
}

export function loadFingerprints(workspace: Workspace, job: JobKey | undefined): Fingerprints {
  const { files, ignored } = ((job && readJson(getStorePath(workspace, job))) ?? {
    files: {},
    ignored: [],
  }) as StoredFingerprints;
  const ignoredFiles = new Set(ignored);
  const hasChanged = (file: string): boolean =>
    files[file]?.fingerprint !== computeFingerprint(toAbsolutePath(workspace, file));
  return {
    hasChanged,
    wasRewritten: (file) =>
      hasChanged(file) || files[file]?.stamp !== readModifiedTime(toAbsolutePath(workspace, file)),
    wasIgnored: (file) => ignoredFiles.has(file),
  };
}
