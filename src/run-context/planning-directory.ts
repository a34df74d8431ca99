// The one place from which workflows read plans, roadmap, templates and conventions.
import type { Origin } from '../runs/model/events';
import { getOriginDirectory } from '../runs/model/paths';

const snapshotDirectories = new Map<string, string>();

const getOriginKey = ({ checkout, subfolder, branch }: Origin): string => JSON.stringify([checkout, subfolder, branch]);

export function setPlanningDirectory(origin: Origin, directory: string): void {
  snapshotDirectories.set(getOriginKey(origin), directory);
}

/**
 * Returns the directory of the planning snapshot that the runs of `origin` read. Every local request takes one. A job
 * host starts without a request, and reads its checkout, which nobody edits.
 */
export function getPlanningDirectory(origin: Origin): string {
  return snapshotDirectories.get(getOriginKey(origin)) ?? getOriginDirectory(origin);
}
