// Copies uncommitted planning files to the checkout on merge, and reverts them on undo. The edits are stored first, so
// that they can be replayed after a crash and outlive the worktree.
import fs from 'node:fs';
import path from 'node:path';
import { isProgressFile } from '../../plans/formats/registry';
import { readBytes, readJson, writeFileAtomic } from '../../util/files';
import type { Workspace } from '../../worktrees/workspace';
import { applyEdits, canApplyEdit, type FileEdit, listOverlayEdits } from './edits';
import { followMovedDirectories } from './moved-directories';

type StoreName = 'planning' | 'ticks';
type StoredEdit = { file: string; before: string | null; after: string | null };

const getStorePath = ({ storage }: Pick<Workspace, 'storage'>, name: StoreName): string =>
  path.join(storage, `home-${name}.json`);

function saveEdits(file: string, edits: FileEdit[]): FileEdit[] {
  const encodeContent = (content: Buffer | null): string | null => content && content.toString('base64');
  const stored = edits.map((edit): StoredEdit => ({
    file: edit.file,
    before: encodeContent(edit.before),
    after: encodeContent(edit.after),
  }));
  if (edits.length) writeFileAtomic(file, JSON.stringify(stored));
  return edits;
}

function loadEdits(file: string): FileEdit[] {
  const decodeContent = (text: string | null): Buffer | null => (text === null ? null : Buffer.from(text, 'base64'));
  const stored = (readJson(file) ?? []) as StoredEdit[];
  return stored.map((edit) => ({
    file: edit.file,
    before: decodeContent(edit.before),
    after: decodeContent(edit.after),
  }));
}

const selectLatestEdits = (edits: FileEdit[]): FileEdit[] => [
  ...new Map(edits.map((edit) => [edit.file, edit])).values(),
];

/** Returns the content that the run with the directory `storage` last wrote to each file of the checkout. */
export function readCopiedFiles(storage: string): Map<string, Buffer | null> {
  const edits = (['planning', 'ticks'] as const).flatMap((name) => loadEdits(getStorePath({ storage }, name)));
  return new Map(edits.map(({ file, after }) => [file, after]));
}

/**
 * Calls `computeProgressEdits` after the planning files are copied to the checkout. The run's new files overwrite
 * `replaceableFiles`. Resolves to one message per conflict.
 */
export async function copyOverlayToCheckout(
  workspace: Workspace,
  checkoutDirectory: string,
  replaceableFiles: string[],
  computeProgressEdits: () => Promise<FileEdit[]>,
): Promise<string[]> {
  const [planningStorePath, progressStorePath] = [
    getStorePath(workspace, 'planning'),
    getStorePath(workspace, 'ticks'),
  ];
  const { edits, messages } = followMovedDirectories(workspace, checkoutDirectory, [
    ...loadEdits(planningStorePath),
    ...listOverlayEdits(workspace).map((edit) =>
      !edit.before && replaceableFiles.includes(edit.file)
        ? { ...edit, before: readBytes(path.join(checkoutDirectory, edit.file)) }
        : edit,
    ),
  ]);
  const planningEdits = saveEdits(planningStorePath, selectLatestEdits(edits));
  // On a replay, only each file's latest edit can still apply.
  if (fs.existsSync(progressStorePath)) {
    const replayedEdits = selectLatestEdits([...planningEdits, ...loadEdits(progressStorePath)]);
    return [...messages, ...(await applyEdits(checkoutDirectory, replayedEdits))];
  }
  messages.push(...(await applyEdits(checkoutDirectory, planningEdits)));
  const progressEdits = followMovedDirectories(workspace, checkoutDirectory, await computeProgressEdits()).edits;
  return [...messages, ...(await applyEdits(checkoutDirectory, saveEdits(progressStorePath, progressEdits)))];
}

/** Applies progress edits after the merge, and stores them so that an undo reverts them too. */
export function appendCheckoutEdits(
  workspace: Workspace,
  checkoutDirectory: string,
  edits: FileEdit[],
): Promise<string[]> {
  const storePath = getStorePath(workspace, 'ticks');
  saveEdits(storePath, [...loadEdits(storePath), ...edits]);
  return applyEdits(checkoutDirectory, edits);
}

/**
 * Calls `computeProgressReverts` if the merge's edits to the progress files cannot simply be reversed: those have changed
 * since, or the run's plans are archived. `obsoleteFiles` are deleted, even if the merge replaced them. `sharedFiles` are
 * kept, even if it created them.
 */
export async function revertOverlayInCheckout(
  workspace: Workspace,
  checkoutDirectory: string,
  { obsoleteFiles, sharedFiles, isArchived }: { obsoleteFiles: string[]; sharedFiles: string[]; isArchived: boolean },
  computeProgressReverts: () => Promise<FileEdit[]>,
): Promise<string[]> {
  const loadReversedEdits = (name: StoreName): FileEdit[] =>
    loadEdits(getStorePath(workspace, name))
      .reverse()
      .map(({ file, before, after }) => ({ file, before: after, after: before }))
      .filter(({ file, after }) => after || !sharedFiles.includes(file));
  const conflictMessages: string[] = [];
  let hasSkippedEdit = false;
  // A file may have several edits, so each is tested against the result of the one before.
  for (const edit of loadReversedEdits('ticks')) {
    if (!isProgressFile(edit.file) || (!isArchived && (await canApplyEdit(checkoutDirectory, edit))))
      conflictMessages.push(...(await applyEdits(checkoutDirectory, [edit])));
    else hasSkippedEdit = true;
  }
  const planningEdits = loadReversedEdits('planning').map((edit) =>
    obsoleteFiles.includes(edit.file) ? { ...edit, after: null } : edit,
  );
  conflictMessages.push(...(await applyEdits(checkoutDirectory, planningEdits)));
  if (isArchived || hasSkippedEdit)
    conflictMessages.push(...(await applyEdits(checkoutDirectory, await computeProgressReverts())));
  fs.rmSync(getStorePath(workspace, 'ticks'), { force: true });
  return conflictMessages;
}
