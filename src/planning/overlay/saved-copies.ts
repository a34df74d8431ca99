// Overlay planning files are never committed, so accepted changes to them are saved as copies in the run's storage
// directory.
import { readBytes, tryLstat } from '../../util/files';
import { isSameContent, putFile } from '../../worktrees/files';
import type { Workspace } from '../../worktrees/workspace';
import { getBaseCopyPath, getSavedCopyPath, listPlanningFiles } from './copy-overlay';
import { type FileEdit, listOverlayEdits } from './edits';

export interface StoredFile {
  file: string;
  /** Path of the file's newest copy. */
  copyPath: string;
  /** True if the run created the file, rather than receiving it with the overlay. */
  isNew: boolean;
}

export function saveOverlayEdits(workspace: Workspace): void {
  const edits = new Map(listOverlayEdits(workspace).map(({ file, after }) => [file, after]));
  for (const file of new Set([
    ...edits.keys(),
    ...listPlanningFiles(workspace.overlay, getSavedCopyPath(workspace, '')),
  ])) {
    const [copy, content] = [getSavedCopyPath(workspace, file), edits.get(file) ?? null];
    if (!isSameContent(readBytes(copy), content)) putFile(copy, content);
  }
}

/** Lists the edits that were made after the last `saveOverlayEdits`. */
export function listUnsavedOverlayEdits(workspace: Workspace): FileEdit[] {
  return listOverlayEdits(workspace)
    .map((edit) => ({ ...edit, before: readBytes(getSavedCopyPath(workspace, edit.file)) ?? edit.before }))
    .filter(({ before, after }) => !isSameContent(before, after));
}

export function deleteSavedEdit(workspace: Workspace, file: string): void {
  putFile(getSavedCopyPath(workspace, file), null);
}

/** Lists every planning file that the run received or has saved. */
export function listStoredFiles(workspace: Workspace): StoredFile[] {
  const directories = [getBaseCopyPath(workspace, ''), getSavedCopyPath(workspace, '')];
  return [...new Set(directories.flatMap((directory) => listPlanningFiles(workspace.overlay, directory)))].flatMap(
    (file) => {
      const base = getBaseCopyPath(workspace, file);
      const copy = [getSavedCopyPath(workspace, file), base].find((candidate) => tryLstat(candidate)?.isFile());
      return copy ? { file, copyPath: copy, isNew: !tryLstat(base) } : [];
    },
  );
}
