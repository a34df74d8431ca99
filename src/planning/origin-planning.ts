// Reads the user's planning files and settings for a run's origin branch, regardless of which branch is checked out.
import fs from 'node:fs';
import path from 'node:path';
import { loadConfig } from '../config/load';
import type { Config } from '../config/schema';
import { buildProgressFileEdits } from '../plans/formats/gsd/progress/edits';
import { readPlans } from '../plans/project';
import { readRoadmap, type Roadmap } from '../plans/formats/gsd/roadmap/read-roadmap';
import type { Plan } from '../plans/model/types';
import type { Origin } from '../runs/model/events';
import type { Run } from '../runs/model/model';
import { getOriginDirectory, getProjectDirectory } from '../runs/model/paths';
import { readText } from '../util/files';
import { formatLocalDate } from '../util/format';
import { capturePlanning, type PlanningSnapshot, type SnapshotEdits } from './snapshot';

/** Reads the plans in the snapshot `directory`. If `near` is a phase directory, only its plans and their dependencies. */
export function readSnapshotPlans(origin: Origin, directory: string, near?: string): Plan[] {
  return readPlans(directory, { near, checkoutRoot: getOriginDirectory(origin) });
}

export interface BranchPlanning extends PlanningSnapshot {
  readPlans: (near?: string) => Plan[];
  /** `root` is the planning directory with the ROADMAP.md. Throws `bad-roadmap`. */
  readRoadmap: (root: string) => Roadmap;
}

/** Omits `reports`, and reopens their plans in the progress files, as an undo would. */
function buildReopeningEdits(origin: Origin, directory: string, reports: string[]): SnapshotEdits {
  const plans = readSnapshotPlans(origin, directory);
  const readFile = (file: string): string | null => readText(path.join(directory, file));
  const merged = plans
    .filter(({ summaryPath }) => summaryPath && reports.includes(summaryPath))
    .map((plan) => plan.path);
  const date = formatLocalDate();
  const progressEdits = buildProgressFileEdits({
    plans,
    merged,
    verified: [],
    date,
    time: date,
    isUndo: true,
    readFile,
  });
  const edits: SnapshotEdits = new Map(reports.map((file) => [file, null]));
  for (const { file, edit } of progressEdits) {
    const text = readFile(file);
    if (text) edits.set(file, edit(text).text);
  }
  return edits;
}

/**
 * Resolves to the current plans and roadmap of `origin.branch`, as if `omittedReports` had never been merged. Does not
 * change what running workflows read.
 */
export async function loadBranchPlanning(origin: Origin, omittedReports: string[] = []): Promise<BranchPlanning> {
  let snapshot = await capturePlanning(origin);
  if (omittedReports.length)
    snapshot = await capturePlanning(origin, buildReopeningEdits(origin, snapshot.directory, omittedReports));
  return {
    ...snapshot,
    readPlans: (near) => readSnapshotPlans(origin, snapshot.directory, near),
    readRoadmap: (root) => readRoadmap(snapshot.directory, root),
  };
}

/** Loads the config from a snapshot. While another commit is checked out, only the run's worktree has the branch's code. */
export function loadOriginConfig(run: Run, { directory, isCheckedOut }: PlanningSnapshot): Config {
  const [checkoutDirectory, worktree] = [getOriginDirectory(run.origin), getProjectDirectory(run)];
  const code = !isCheckedOut && run.hasWorktree && fs.existsSync(worktree) ? worktree : checkoutDirectory;
  return loadConfig(checkoutDirectory, { settings: directory, code });
}
