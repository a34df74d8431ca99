// The journal's annotations, as comments on the lines of the open documents.
import * as vscode from 'vscode';
import type { RunSummary } from '../../runs/model/model';
import { memoize } from '../../util/memoize';
import { createLineMapper, type LineMapper } from '../state/line-mapping';
import { Memo } from '../state/memo';
import { listProjectRunTree } from '../state/project-state';
import { type Annotation, listAnnotations } from '../state/review-annotations';
import type { Project } from '../workspace/project';
import type { Projects } from '../workspace/projects';
import { parseBlobUri } from './changes';
import { findReviewDocument, readRunFile } from './review-documents';

/** VS Code passes it back to the commands of its menu. A string `body` is rendered as plain text. */
export interface ReviewComment extends vscode.Comment {
  uri: string;
  /** One-based. */
  line: number;
  draftId?: string;
  mutantId?: string;
}

function groupAnnotationsByPath(project: Project, run: RunSummary): Map<string, Annotation[]> {
  const runTree = listProjectRunTree(project, run).flatMap(({ id }) => project.run(id) ?? []);
  return Map.groupBy(listAnnotations(runTree), ({ path }) => path);
}

function toReviewComments({ comments }: Annotation, uri: vscode.Uri, line: number): ReviewComment[] {
  return comments.map(({ author, ...comment }) => ({
    ...comment,
    uri: uri.toString(),
    line,
    mode: vscode.CommentMode.Preview,
    author: { name: author },
    contextValue: comment.mutantId && 'mutant',
  }));
}

/** A document that is opened again restarts at version 1, so each instance has its own cache. */
const getDocumentMemo = memoize<vscode.TextDocument, Memo>(() => new Memo());

/** Maps the lines of the annotation's commit to `textDocument`. Null for the left side of a diff that has two sides. */
function loadLineMapper(
  run: RunSummary,
  { commit, path }: Annotation,
  textDocument: vscode.TextDocument,
): Promise<LineMapper | null> {
  return getDocumentMemo(textDocument).get<LineMapper | null>(commit, String(textDocument.version), async () => {
    const text = await readRunFile(run, commit, path);
    // A deleted file has only a left side.
    if (text === null) return (line) => Math.min(line, textDocument.lineCount);
    return parseBlobUri(textDocument.uri)?.isOriginal ? null : createLineMapper(text, textDocument.getText());
  });
}

/** The journal's comments appear in every open version of their file, except the left side of a diff. */
export async function listJournalComments(
  projects: Projects,
  textDocuments: readonly vscode.TextDocument[],
): Promise<ReviewComment[]> {
  const annotationsByRun = new Map<RunSummary, Map<string, Annotation[]>>();
  const results = textDocuments.map(async (textDocument) => {
    const document = findReviewDocument(projects, textDocument.uri);
    if (!document) return [];
    const { project, run, path } = document;
    const annotationsByPath = annotationsByRun.get(run) ?? groupAnnotationsByPath(project, run);
    annotationsByRun.set(run, annotationsByPath);
    const comments: ReviewComment[] = [];
    for (const annotation of annotationsByPath.get(path) ?? []) {
      const mapLine = await loadLineMapper(run, annotation, textDocument);
      if (mapLine) comments.push(...toReviewComments(annotation, textDocument.uri, mapLine(annotation.line)));
    }
    return comments;
  });
  return (await Promise.all(results)).flat();
}
