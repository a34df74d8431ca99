// Captures a branch's plans, roadmap, config, templates and conventions as one git tree, whatever is checked out.
import fs from 'node:fs';
import path from 'node:path';
import PQueue from 'p-queue';
import { runGit } from '../git/git';
import { importTree, type TreeEntry } from '../git/import-tree';
import { listChangedFiles, readBlobs } from '../git/objects';
import { readFileStamp } from '../plans/file-cache';
import { getStateDirectory, layout } from '../runs/journal/layout';
import type { Origin } from '../runs/model/events';
import { getOriginDirectory } from '../runs/model/paths';
import { toPosix } from '../util/files';
import { computeDigest } from '../util/text';
import { PLANNING } from '../worktrees/overlay-paths';
import { toProjectPath } from '../worktrees/workspace';
import { isPlanningInput, listPlanningInputs, tryRealPath } from './planning-inputs';
import { materializeTree } from './snapshot-cache';

export interface PlanningSnapshot {
  /** Its paths are relative to the project root. */
  tree: string;
  /** A read-only project directory that has the files of `tree`, and no code. */
  directory: string;
  /** False if the checkout is on another commit than the branch, and so may have other code. */
  isCheckedOut: boolean;
}

/** Replaces the text of files in the snapshot only. Null omits a file. */
export type SnapshotEdits = Map<string, string | null>;

/** Not under `refs/ralph-worktrees/`, which holds backups and is pushed with a remote run. */
const REF_PREFIX = 'refs/ralph-planning';
const MAX_FILE_BYTES = 16 * 2 ** 20;

/** The last capture for each ref, with the state of the inputs that it is valid for. */
const lastCaptures = new Map<string, { inputState: string; snapshot: PlanningSnapshot }>();
const captureQueue = new PQueue({ concurrency: 1 });

/** A file that cannot be copied becomes a link to the original, so that its reader reports the cause. */
function readEntry(file: string): TreeEntry {
  try {
    const stats = fs.statSync(file);
    if (stats.isFile() && stats.size <= MAX_FILE_BYTES) return fs.readFileSync(file);
  } catch {
    // Linked below.
  }
  return { linkTarget: file };
}

/** Replaces the inputs that differ between the commits `head` and `tip` with their versions in `tip`. */
async function applyBranchDifferences(
  origin: Origin,
  head: string,
  tip: string,
  entries: Map<string, TreeEntry>,
): Promise<void> {
  // If `.planning` links to a directory of the repository, git has its files under that directory's path.
  const realPlanning = tryRealPath(path.join(getOriginDirectory(origin), PLANNING));
  const planningPrefix = realPlanning && `${toPosix(path.relative(origin.checkout, realPlanning))}/`;
  const toInputPath = (gitPath: string): string =>
    planningPrefix && gitPath.startsWith(planningPrefix)
      ? `${PLANNING}/${gitPath.slice(planningPrefix.length)}`
      : toProjectPath(origin, gitPath);
  const changes = (await listChangedFiles(origin.checkout, head, tip))
    .map((change) => ({ file: toInputPath(change.path), blob: change.after }))
    .filter(({ file }) => isPlanningInput(file));
  const contents = await readBlobs(
    origin.checkout,
    changes.map(({ blob }) => blob),
    MAX_FILE_BYTES,
  );
  for (const [index, { file }] of changes.entries()) {
    const content = contents[index];
    if (content) entries.set(file, content);
    else entries.delete(file);
  }
}

async function captureSerially(origin: Origin, edits: SnapshotEdits): Promise<PlanningSnapshot> {
  const { checkout, branch } = origin;
  const projectDirectory = getOriginDirectory(origin);
  // `tip` is missing if HEAD has no commit yet, or the branch is deleted. There is then nothing to compare.
  const args = ['rev-parse', '--git-common-dir', '--revs-only', 'HEAD', `refs/heads/${branch}`];
  const [commonDir = '', head = '', tip = head] = (await runGit(checkout, args)).split('\n');
  const isCheckedOut = head === tip;
  const files = listPlanningInputs(projectDirectory);
  const stamps = files.map((file) => [file, readFileStamp(path.join(projectDirectory, file))]);
  const inputState = computeDigest(JSON.stringify([isCheckedOut || [head, tip], stamps, [...edits]]));
  const ref = `${REF_PREFIX}/${computeDigest(JSON.stringify([projectDirectory, branch, edits.size > 0]))}`;
  const lastCapture = lastCaptures.get(ref);
  if (lastCapture?.inputState === inputState && fs.existsSync(lastCapture.snapshot.directory))
    return lastCapture.snapshot;

  const entries = new Map(files.map((file) => [file, readEntry(path.join(projectDirectory, file))]));
  if (!isCheckedOut) await applyBranchDifferences(origin, head, tip, entries);
  for (const [file, text] of edits) {
    if (text === null) entries.delete(file);
    else entries.set(file, Buffer.from(text));
  }
  const tree = await importTree(checkout, ref, entries);
  const cacheDirectory = layout.getPlanningCacheDirectory(getStateDirectory(path.resolve(checkout, commonDir)));
  const snapshot = { tree, directory: materializeTree(cacheDirectory, tree, entries), isCheckedOut };
  lastCaptures.set(ref, { inputState, snapshot });
  return snapshot;
}

/**
 * Captures the planning files as they would be after a switch to `origin.branch`: as in git, uncommitted and ignored
 * files carry over. Costs one git call if no input has changed since the last capture, and otherwise two, or five while
 * another commit is checked out.
 */
export function capturePlanning(origin: Origin, edits: SnapshotEdits = new Map()): Promise<PlanningSnapshot> {
  return captureQueue.add(() => captureSerially(origin, edits));
}
