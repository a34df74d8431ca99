// Merges commits, and applies a change from one history to another, in memory.
import { runGit } from '../../git/git';
import { createInternalCommit, editTree, mergeTrees, readBlobs, TOOL_IDENTITY } from '../../git/objects';
import { mergeLearningsFile } from '../../planning/overlay/edits';
import type { Change } from '../../runs/model/events';
import { editText } from '../../util/text';
import { LEARNINGS } from '../../worktrees/overlay-paths';
import { toRepositoryPath } from '../../worktrees/workspace';

export interface MergedTree {
  tree: string;
  /** Relative to the repository root. */
  conflicts: string[];
}

/** What conflict markers call the two sides. */
export type Sides = readonly [ours: string, theirs: string];

/** Git labels each side with whatever it was given, which is a hash. */
async function renameConflictMarkers(
  cwd: string,
  { tree, conflicts }: MergedTree,
  commits: Sides,
  sides: Sides,
): Promise<string> {
  const contents = await readBlobs(
    cwd,
    conflicts.map((file) => `${tree}:${file}`),
  );
  const renameMarkers = (text: string): string =>
    text.replace(/^([<>]{7,} )([0-9a-f]{40,64})/gm, (whole, marker: string, hash: string) =>
      commits.includes(hash) ? marker + sides[commits.indexOf(hash)] : whole,
    );
  const edits = conflicts.flatMap((file, index) => {
    const content = contents[index];
    return content?.includes(commits[0]) ? [[file, editText(content, renameMarkers)] as const] : [];
  });
  return editTree(cwd, tree, new Map(edits));
}

/** Merges two commits. LEARNINGS.md, which every plan adds to, is merged entry by entry and never conflicts. */
export async function mergeCommits(
  cwd: string,
  subdirectory: string,
  ours: string,
  theirs: string,
  sides?: Sides,
): Promise<MergedTree> {
  const plain = await mergeTrees(cwd, ours, theirs);
  const { conflicts } = plain;
  const tree = sides ? await renameConflictMarkers(cwd, plain, [ours, theirs], sides) : plain.tree;
  const learnings = toRepositoryPath({ subfolder: subdirectory }, LEARNINGS);
  if (!conflicts.includes(learnings)) return { tree, conflicts };
  const base = await runGit(cwd, ['merge-base', ours, theirs]);
  const [baseContent = null, ourContent, theirContent] = await readBlobs(
    cwd,
    [base, ours, theirs].map((commit) => `${commit}:${learnings}`),
  );
  const merged =
    ourContent && theirContent
      ? mergeLearningsFile(baseContent, ourContent, theirContent)
      : (ourContent ?? theirContent ?? null);
  return {
    tree: await editTree(cwd, tree, new Map([[learnings, merged]])),
    conflicts: conflicts.filter((file) => file !== learnings),
  };
}

/** What `onto` becomes with these changes, as by cherry-picks. They need share no history with it. */
export async function applyChanges(
  cwd: string,
  subdirectory: string,
  onto: string,
  changes: Change[],
  sides?: Sides,
): Promise<MergedTree> {
  const createSideCommit = (revision: string, parents: string[]): Promise<string> =>
    createInternalCommit(cwd, `${revision}^{tree}`, parents, 'A side of a merge', TOOL_IDENTITY);
  let result: MergedTree = { tree: onto, conflicts: [] };
  for (const { from, to } of changes) {
    const base = await createSideCommit(from, []);
    const [ours, theirs] = await Promise.all([createSideCommit(result.tree, [base]), createSideCommit(to, [base])]);
    const { tree, conflicts } = await mergeCommits(cwd, subdirectory, ours, theirs, sides);
    result = { tree, conflicts: [...new Set([...result.conflicts, ...conflicts])] };
  }
  return result;
}

/** Returns `merged` with `files` as they are in `commit`, and removed from its conflicts. */
export async function restoreFilesFrom(
  cwd: string,
  commit: string,
  files: string[],
  merged: MergedTree,
): Promise<MergedTree> {
  const originals = await readBlobs(
    cwd,
    files.map((file) => `${commit}:${file}`),
    Infinity,
  );
  return {
    tree: await editTree(cwd, merged.tree, new Map(files.map((file, index) => [file, originals[index] ?? null]))),
    conflicts: merged.conflicts.filter((file) => !files.includes(file)),
  };
}

export function invertChanges(changes: Change[]): Change[] {
  return changes.map(({ from, to }) => ({ from: to, to: from })).reverse();
}
