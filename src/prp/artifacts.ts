import fs from 'node:fs';
import path from 'node:path';
import { tryOrNull } from '../util/errors';
import { isInside } from '../util/files';
import { decodeText } from '../util/text';
import { type Artifact, parseArtifact } from './parse';
import {
  type ArtifactKind,
  type ArtifactRef,
  ARTIFACTS_DIRECTORY,
  createArtifactRef,
  findArtifactKind,
  getArtifactSlug,
} from './paths';

const MAX_BYTES = 2 * 1024 * 1024;
const READING_ORDER: ArtifactKind[] = ['prd', 'investigation', 'plan', 'report', 'review', 'other'];

/** An artifact that is both open and completed is listed once, as completed. */
export function listArtifacts(projectDir: string): ArtifactRef[] {
  const refs = listFilesRecursively(projectDir, ARTIFACTS_DIRECTORY)
    .filter((file) => findArtifactKind(file) && resolveProjectFile(projectDir, file))
    .sort()
    .map(createArtifactRef);
  const completedPaths = new Set(
    refs.filter((ref) => ref.completed).map((ref) => ref.path.replace('/completed/', '/')),
  );
  return refs.filter((ref) => !completedPaths.has(ref.path));
}

/** Returns null unless `file` is a readable artifact of at most 2 MB whose real path is inside the project. */
export function readArtifact(projectDir: string, file: string): Artifact | null {
  const resolvedPath = findArtifactKind(file) && resolveProjectFile(projectDir, file);
  const bytes =
    resolvedPath &&
    tryOrNull(() => (fs.statSync(resolvedPath).size > MAX_BYTES ? null : fs.readFileSync(resolvedPath)));
  return bytes ? parseArtifact(file, decodeText(bytes)) : null;
}

/** Groups artifacts into work items, by the issue number or the slug in their names. */
export function groupArtifacts(refs: readonly ArtifactRef[]): { name: string; artifacts: ArtifactRef[] }[] {
  const sorted = refs.toSorted((a, b) => READING_ORDER.indexOf(a.kind) - READING_ORDER.indexOf(b.kind));
  return [...Map.groupBy(sorted, (ref) => getWorkItemName(ref.path))]
    .map(([name, artifacts]) => ({ name, artifacts }))
    .sort((a, b) => a.name.localeCompare(b.name, 'en', { numeric: true }));
}

function getWorkItemName(file: string): string {
  // Archived files have generic names such as plan.md and state.md, so use the directory's name.
  const slug = /\/ralph-archives\/(?:\d{4}-\d\d-\d\d-)?([^/]+)\//.exec(file)?.[1] ?? getArtifactSlug(file);
  const issue = /(?:^|-)issue-(\d+)(?:-|$)/i.exec(slug)?.[1];
  const pullRequest = /^pr-(\d+)(?:-|$)/i.exec(slug)?.[1];
  if (issue) return `Issue #${issue}`;
  return pullRequest ? `PR #${pullRequest}` : slug;
}

/** Does not follow symlinks to directories, so there are no cycles. */
function listFilesRecursively(projectDir: string, directory: string): string[] {
  const entries = tryOrNull(() => fs.readdirSync(path.join(projectDir, directory), { withFileTypes: true }));
  return (entries ?? []).flatMap((entry) =>
    entry.isDirectory()
      ? listFilesRecursively(projectDir, `${directory}/${entry.name}`)
      : [`${directory}/${entry.name}`],
  );
}

/** Artifacts are displayed and posted to issues, so a symlink must not resolve to a file outside the project. */
function resolveProjectFile(projectDir: string, file: string): string | null {
  return tryOrNull(() => {
    const resolvedPath = fs.realpathSync(path.join(projectDir, file));
    return isInside(fs.realpathSync(projectDir), resolvedPath) && fs.statSync(resolvedPath).isFile()
      ? resolvedPath
      : null;
  });
}
