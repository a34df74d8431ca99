// A PRP run's own artifacts, as opposed to those of earlier issues.
import fs from 'node:fs';
import path from 'node:path';
import { readBlobs } from '../../git/objects';
import type { Fingerprints } from '../../planning/overlay/fingerprints';
import { type ArtifactKind, findArtifactKind } from '../../prp/paths';
import type { RunReader } from '../../run-context/context';
import { getWorkspace } from '../../run-context/locations';
import type { PrpRun } from '../../runs/model/model';
import { readBytes, tryLstat } from '../../util/files';
import { isSameContent, listFilesRecursively, putFile } from '../../worktrees/files';
import { readModifiedTime, toAbsolutePath, toRepositoryPath } from '../../worktrees/workspace';

const ARTIFACT_DIRECTORY = '.claude/PRPs';

/**
 * Returns the agents' `PRP_HOME`. It is in a directory that they can already write to, whatever their permissions or
 * sandbox.
 */
export function getPluginStoreDirectory(ctx: RunReader): string {
  return toAbsolutePath(getWorkspace(ctx), `${ARTIFACT_DIRECTORY}/.home`);
}

/** Moves what the plugin wrote into its store, as `<project>/plans/…`, to where artifacts are committed from. */
export function flushPluginStore(ctx: RunReader): void {
  const store = getPluginStoreDirectory(ctx);
  for (const file of listFilesRecursively(store)) {
    const artifact = file.replace(/^[^/]+/, ARTIFACT_DIRECTORY);
    const source = path.join(store, file);
    if (findArtifactKind(artifact) && tryLstat(source)?.isFile())
      putFile(toAbsolutePath(getWorkspace(ctx), artifact), readBytes(source));
  }
  fs.rmSync(store, { recursive: true, force: true });
}

export function listArtifactFiles(ctx: RunReader<PrpRun>): string[] {
  return listFilesRecursively(toAbsolutePath(getWorkspace(ctx), ARTIFACT_DIRECTORY))
    .map((file) => `${ARTIFACT_DIRECTORY}/${file}`)
    .filter((file) => findArtifactKind(file) && tryLstat(toAbsolutePath(getWorkspace(ctx), file))?.isFile());
}

/**
 * Lists the artifacts of `kind` that the last accepted commit does not have, and the run's own if they were rewritten.
 * Newest first.
 */
export async function collectNewArtifacts(
  ctx: RunReader<PrpRun>,
  kind: ArtifactKind,
  fingerprints: Fingerprints,
): Promise<string[]> {
  flushPluginStore(ctx);
  const workspace = getWorkspace(ctx);
  const getWriteTime = (file: string): number => readModifiedTime(toAbsolutePath(workspace, file));
  // A second round may produce the same text as the first.
  const isRedone = (file: string): boolean =>
    Object.values(ctx.run.artifacts).includes(file) && fingerprints.wasRewritten(file);
  const files = listArtifactFiles(ctx)
    .filter((file) => findArtifactKind(file) === kind && (fingerprints.hasChanged(file) || isRedone(file)))
    .sort((a, b) => getWriteTime(b) - getWriteTime(a));
  const before = await readBlobs(
    workspace.root,
    files.map((file) => `${ctx.run.head}:${toRepositoryPath(workspace, file)}`),
  );
  return files.filter((file, index) => {
    const content = readBytes(toAbsolutePath(workspace, file));
    return content?.toString().trim() && (isRedone(file) || !isSameContent(content, before[index] ?? null));
  });
}
