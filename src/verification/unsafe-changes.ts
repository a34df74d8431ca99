// Detects changes that must not be committed unattended, even if the checks pass.
import path from 'node:path';
import { getFileRole } from '../audit/change/file-roles';
import type { Finding } from '../audit/change/types';
import { formatConflictMarkerError, hasConflictMarkers } from '../checks/conflict-markers';
import { detectSecret } from '../checks/secrets';
import { readBlobs } from '../git/objects';
import { isReportFile } from '../plans/formats/gsd/paths';
import type { RunReader } from '../run-context/context';
import { getWorkspace } from '../run-context/locations';
import { readText, tryLstat } from '../util/files';
import { formatList } from '../util/format';
import { isPlanning } from '../worktrees/overlay-paths';
import type { Snapshot } from '../worktrees/snapshot';
import { isNamed, toAbsolutePath, toRepositoryPath, type Workspace } from '../worktrees/workspace';
import { createOutOfBoundsFinding } from './findings';
import { detectHookEdits } from './hook-edits';

const MAX_READ_BYTES = 2 * 2 ** 20;
const MASS_DELETION_THRESHOLD = 10;
const FENCED_BLOCK = /^ *(`{3,}|~{3,})[^]*?^ *\1/gm;

type Task = { text: string; files: string[] };

/**
 * Finds the files that contain a secret or conflict markers, and did not at commit `from`. Spawns git only if there are
 * candidates.
 */
export async function findUncommittableFiles(
  workspace: Workspace,
  files: string[],
  from: string,
): Promise<{ secrets: { path: string; what: string }[]; marked: string[] }> {
  const candidates = files.flatMap((file) => {
    const stat = tryLstat(toAbsolutePath(workspace, file));
    const after =
      stat?.isFile() && stat.size <= MAX_READ_BYTES ? (readText(toAbsolutePath(workspace, file)) ?? '') : '';
    return hasConflictMarkers(after) || detectSecret({ path: file, before: null, after }) ? { path: file, after } : [];
  });
  const blobs = await readBlobs(
    workspace.root,
    candidates.map((candidate) => `${from}:${toRepositoryPath(workspace, candidate.path)}`),
  );
  const changes = candidates.map((candidate, index) => ({ ...candidate, before: blobs[index]?.toString() ?? null }));
  return {
    secrets: changes.flatMap((change) => {
      const secretKind = detectSecret(change);
      return secretKind ? { path: change.path, what: secretKind } : [];
    }),
    marked: changes.flatMap(({ path: file, before, after }) =>
      hasConflictMarkers(after) && !hasConflictMarkers(before ?? '') ? file : [],
    ),
  };
}

/** Whether `text` contains `file` as a whole word: `.env` is in neither `process.env` nor `.env.example`. */
function containsPath(text: string, file: string): boolean {
  const words = text.split(/[\s`'"<>(),;:]+/).map((word) => word.replace(/^\.\/|[/*.]+$/g, ''));
  return file !== '' && words.includes(file);
}

function isNamedByTask(task: Task, file: string): boolean {
  return (
    isNamed(task.files, file) || containsPath(task.text, file) || containsPath(task.text, path.posix.basename(file))
  );
}

/** A task requests the deletion of a file by naming it, or a directory above it that is now deleted entirely. */
function isRemovalRequested(workspace: Workspace, task: Task, file: string): boolean {
  const directories = file.split('/').map((_name, depth, parts) => parts.slice(0, depth).join('/'));
  return (
    isNamedByTask(task, file) ||
    directories.some(
      (directory) => containsPath(task.text, directory) && !tryLstat(toAbsolutePath(workspace, directory)),
    )
  );
}

/**
 * Omits the `files` whose conflict markers are data: those in a document's code blocks, and those in a test or a
 * fixture that the task names or that is new since `from`.
 */
async function omitConflictExamples(
  workspace: Workspace,
  files: string[],
  from: string,
  task: Task,
): Promise<string[]> {
  const originals = await readBlobs(
    workspace.root,
    files.map((file) => `${from}:${toRepositoryPath(workspace, file)}`),
  );
  return files.filter((file, index) => {
    const role = getFileRole(file);
    if (role === 'fixture' || role === 'test') return originals[index] && !isNamedByTask(task, file);
    const text = readText(toAbsolutePath(workspace, file)) ?? '';
    return role !== 'prose' || hasConflictMarkers(text.replace(FENCED_BLOCK, ''));
  });
}

const createUnsafeFinding = (file: string, message: string, shouldHold: boolean): Finding => ({
  ...createOutOfBoundsFinding(file, message),
  severity: shouldHold ? 'held' : 'note',
  alwaysAsks: shouldHold,
});

function detectMassDeletion(workspace: Workspace, files: string[], task: Task): Finding[] {
  const missingFiles = new Set(files.filter((file) => !tryLstat(toAbsolutePath(workspace, file))));
  const presentNames = new Set(
    files.filter((file) => !missingFiles.has(file)).map((file) => path.posix.parse(file).name),
  );
  const deleted = [...missingFiles].filter((file) => !presentNames.has(path.posix.parse(file).name));
  if (deleted.length < MASS_DELETION_THRESHOLD) return [];
  const unnamed = deleted.filter((file) => !isRemovalRequested(workspace, task, file));
  const shouldHold = unnamed.length >= MASS_DELETION_THRESHOLD;
  const reportedFiles = shouldHold ? unnamed : deleted;
  const message = `${reportedFiles.length} files ${shouldHold ? 'that the task does not name ' : ''}are deleted: ${formatList(reportedFiles)}`;
  return [createUnsafeFinding(reportedFiles[0] ?? '', message, shouldHold)];
}

/**
 * GSD derives what is complete from the planning files, and no check reads them. Reports those that are deleted, and
 * other phases' progress files that are overwritten, unless the task names them.
 */
async function detectPlanningLoss(ctx: RunReader, files: string[], from: string, task: Task): Promise<Finding[]> {
  const workspace = getWorkspace(ctx);
  const planPath = ctx.run.plan?.path;
  const isDeleted = (file: string): boolean => !tryLstat(toAbsolutePath(workspace, file));
  const isOtherPhaseProgress = (file: string): boolean =>
    planPath !== undefined && isReportFile(file) && path.posix.dirname(file) !== path.posix.dirname(planPath);
  const candidates = files.filter(
    (file) =>
      isPlanning(file) && (isDeleted(file) || isOtherPhaseProgress(file)) && !isRemovalRequested(workspace, task, file),
  );
  const originals = await readBlobs(
    workspace.root,
    candidates.map((file) => `${from}:${toRepositoryPath(workspace, file)}`),
  );
  return candidates
    .filter((_file, index) => originals[index])
    .map((file) =>
      createUnsafeFinding(
        file,
        `${file}, a planning file that the task does not name, is ${isDeleted(file) ? 'deleted' : 'changed'}`,
        true,
      ),
    );
}

/** `faults` fail the attempt, and `findings` are for the user to judge. */
export async function findUnsafeChanges(
  ctx: RunReader,
  change: Pick<Snapshot, 'files' | 'forced'> & { from: string },
  task: Task,
): Promise<{ faults: string[]; findings: Finding[] }> {
  const workspace = getWorkspace(ctx);
  const { secrets, marked } = await findUncommittableFiles(workspace, change.files, change.from);
  const named = secrets.filter((secret) => isNamedByTask(task, secret.path));
  const forced = change.forced.filter((file) => !secrets.some((secret) => secret.path === file));
  const taskWithPlanFiles = { ...task, files: [...task.files, ...ctx.run.spec.files] };
  const conflicted = await omitConflictExamples(workspace, marked, change.from, task);
  return {
    faults: [
      ...(conflicted.length ? [formatConflictMarkerError(conflicted)] : []),
      ...secrets
        .filter((secret) => !named.includes(secret))
        .map(
          ({ path: file, what: secretKind }) =>
            `${file} holds ${secretKind}, so it is not committed. Have .gitignore list it, or remove it.`,
        ),
    ],
    findings: [
      // SSH and TLS tests include dummy keys.
      ...named.map(({ path: file, what: secretKind }) =>
        createUnsafeFinding(file, `${file} holds ${secretKind}`, getFileRole(file) !== 'test'),
      ),
      ...forced.map((file) =>
        createUnsafeFinding(file, `${file} is ignored by git, and was added by force`, !isNamedByTask(task, file)),
      ),
      ...detectMassDeletion(workspace, change.files, taskWithPlanFiles),
      ...(await detectHookEdits(workspace, change.files, taskWithPlanFiles.files)),
      ...(await detectPlanningLoss(ctx, change.files, change.from, taskWithPlanFiles)),
    ],
  };
}
