// Transfers uncommitted planning files from one directory to another by three-way merge.
import path from 'node:path';
import { mergeFile } from '../../git/objects';
import { mergeLearnings } from '../../plans/formats/gsd/documents/learnings';
import { readBytes, toRealPath } from '../../util/files';
import { decodeText, editText } from '../../util/text';
import { isSameContent, putFile } from '../../worktrees/files';
import { LEARNINGS } from '../../worktrees/overlay-paths';
import { hasBlankLearnings, toAbsolutePath, type Workspace } from '../../worktrees/workspace';
import { getBaseCopyPath, getSavedCopyPath, listPlanningFiles } from './copy-overlay';

/** A null `before` or `after` means that the file does not exist. */
export interface FileEdit {
  file: string;
  before: Buffer | null;
  after: Buffer | null;
}

/**
 * Lists the overlay planning files that a run has modified. Uses the saved copy of a file that is missing from the
 * worktree.
 */
export function listOverlayEdits(workspace: Workspace): FileEdit[] {
  const directories = [toAbsolutePath(workspace), getSavedCopyPath(workspace, '')];
  return [...new Set(directories.flatMap((directory) => listPlanningFiles(workspace.overlay, directory)))]
    .filter((file) => file !== LEARNINGS || !hasBlankLearnings(workspace))
    .map((file) => ({
      file,
      before: readBytes(getBaseCopyPath(workspace, file)),
      after: readBytes(toAbsolutePath(workspace, file)) ?? readBytes(getSavedCopyPath(workspace, file)),
    }))
    .filter(({ before, after }) => after && !isSameContent(before, after));
}

export function mergeLearningsFile(base: Buffer | null, ours: Buffer, theirs: Buffer): Buffer {
  return editText(ours, (text) => mergeLearnings(base ? decodeText(base) : '', text, decodeText(theirs)));
}

/** Returns the content that results from applying the edit to `current`, or undefined if they conflict. */
async function computeEditedContent(
  { file, before, after }: FileEdit,
  current: Buffer | null,
): Promise<Buffer | null | undefined> {
  if (isSameContent(current, before) || isSameContent(current, after)) return after;
  if (!current || !after) return undefined;
  if (file === LEARNINGS) return mergeLearningsFile(before, current, after);
  // `git merge-tree` would write untracked files, which may contain secrets, to the object store.
  return (await mergeFile(before ?? Buffer.alloc(0), current, after)) ?? undefined;
}

export async function canApplyEdit(projectDir: string, edit: FileEdit): Promise<boolean> {
  return (await computeEditedContent(edit, readBytes(path.join(projectDir, edit.file)))) !== undefined;
}

/**
 * Applies `edits` to `projectDir`, idempotently. A conflicting file is left unchanged, and the other version is written
 * to `<file>.ralph`. Resolves to one message per conflict.
 */
export async function applyEdits(projectDir: string, edits: FileEdit[]): Promise<string[]> {
  const conflictMessages: string[] = [];
  for (const edit of edits) {
    const file = path.join(projectDir, edit.file);
    const before = readBytes(file);
    const after = await computeEditedContent(edit, before);
    if (after === undefined) {
      if (edit.after) putFile(`${file}.ralph`, edit.after);
      const otherVersionHint = edit.after ? ` The other version is beside it, as ${edit.file}.ralph.` : '';
      conflictMessages.push(`${edit.file} was changed on both sides, so it is left as it was.${otherVersionHint}`);
    } else if (!isSameContent(before, after)) {
      putFile(after ? toRealPath(file) : file, after);
    }
  }
  return conflictMessages;
}
