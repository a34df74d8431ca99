// Relates the editor's documents to the runs whose work they show.
import type * as vscode from 'vscode';
import { readBlob } from '../../git/objects';
import type { RunSummary } from '../../runs/model/model';
import { isClosed } from '../../runs/model/queries';
import { findBranchOwner } from '../../runs/model/review-items';
import { isInside, toRealPath } from '../../util/files';
import { decodeText } from '../../util/text';
import { toProjectPath, toRepositoryPath } from '../../worktrees/workspace';
import { findRunById, getRunFinder } from '../state/lookups';
import type { Project } from '../workspace/project';
import type { Projects } from '../workspace/projects';
import { parseBlobUri } from './changes';

export interface ReviewDocument {
  project: Project;
  /** The run whose branch has the latest version of the work. */
  run: RunSummary;
  /** Relative to the project directory. */
  path: string;
}

function findFileRun(project: Project, uri: vscode.Uri, path: string): RunSummary | undefined {
  const openRuns = project.runs.filter((run) => !isClosed(run));
  const file = toRealPath(uri.fsPath);
  return (
    openRuns.find((run) => run.hasWorktree && isInside(run.worktree, file)) ??
    openRuns.find((run) => run.plan?.path === path)
  );
}

/** Resolves a side of a run's diff, a run's plan, or a file in a run's worktree. */
export function findReviewDocument(projects: Projects, uri: vscode.Uri): ReviewDocument | undefined {
  const blob = parseBlobUri(uri);
  for (const project of projects.all) {
    const filePath = uri.scheme === 'file' ? project.findRelativePath(uri) : null;
    const run = filePath
      ? findFileRun(project, uri, filePath)
      : blob?.root === project.root && findRunById(project, blob.runId);
    if (!run) continue;
    const path = filePath ?? toProjectPath(run.origin, blob?.gitPath ?? '');
    return { project, run: findBranchOwner(run, getRunFinder(project)), path };
  }
  return undefined;
}

/** Resolves to null if `revision` has no such file. */
export async function readRunFile({ origin }: RunSummary, revision: string, path: string): Promise<string | null> {
  const content = await readBlob(origin.checkout, revision, toRepositoryPath(origin, path));
  return content && decodeText(content);
}
