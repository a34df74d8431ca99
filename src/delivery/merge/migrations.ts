import { type AddedFile, findMigrationConflicts, isAlembicRevision } from '../../checks/migration-conflicts';
import { listChangedFiles, readBlobs } from '../../git/objects';
import type { PendingMerge } from '../../runs/model/events';
import { toProjectPath, type Workspace } from '../../worktrees/workspace';

/** Describes the migrations that conflict in `tree`, a merge of `source` into `onto`. */
export async function listMigrationErrors(
  workspace: Workspace,
  { onto, source }: Pick<PendingMerge, 'onto' | 'source'>,
  tree: string,
): Promise<string[]> {
  const listAddedFiles = async (parent: string): Promise<AddedFile[]> => {
    const added = (await listChangedFiles(workspace.root, parent, tree)).filter(({ status }) => status === 'added');
    const revisions = added.filter(({ path }) => isAlembicRevision(path)).map(({ after }) => after);
    const blobs = await readBlobs(workspace.root, revisions);
    return added.map(({ path, after }) => ({
      path: toProjectPath(workspace, path),
      text: blobs[revisions.indexOf(after)]?.toString(),
    }));
  };
  const notInSource = await listAddedFiles(source);
  return notInSource.length ? findMigrationConflicts(await listAddedFiles(onto), notInSource) : [];
}
