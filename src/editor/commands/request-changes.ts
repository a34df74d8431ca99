// Requests for a repair of finished work: draft comments and their submission, and tests for surviving mutants.
import * as vscode from 'vscode';
import { type LineComment, MAX_COMMENT_LENGTH } from '../../runs/model/change-requests';
import type { RunSummary } from '../../runs/model/model';
import { RalphError } from '../../util/errors';
import { formatRunName } from '../state/labels';
import { createLineMapper, type LineMapper } from '../state/line-mapping';
import type { DraftComment } from '../state/review-store';
import { runWithSpinner } from '../ui/messages';
import { askForText } from '../ui/quick-input';
import type { ReviewComment } from '../views/journal-comments';
import type { ReviewComments } from '../views/review-comments';
import { readRunFile, type ReviewDocument } from '../views/review-documents';
import type { Chooser } from './chooser';
import { sendRequest } from './send';

function isCommentReply(argument: unknown): argument is vscode.CommentReply {
  return typeof argument === 'object' && argument !== null && 'thread' in argument;
}

/** Saves the text of `reply`, if it has any, as a draft. */
async function saveDraft(comments: ReviewComments, { thread, text }: vscode.CommentReply): Promise<ReviewDocument> {
  const document = comments.findDocument(thread.uri);
  if (!document) throw new RalphError('nothing-to-do', 'This file no longer belongs to an open run.');
  const line = (thread.range?.end.line ?? 0) + 1;
  const draft = { uri: thread.uri.toString(), path: document.path, line };
  // The editor clears the input even if the command fails, so an overlong text is split rather than refused.
  for (let start = 0; start < text.length; start += MAX_COMMENT_LENGTH) {
    const body = text.slice(start, start + MAX_COMMENT_LENGTH).trim();
    if (body) await comments.store.addDraft(document.run, { ...draft, body });
  }
  // The editor created this thread for the input. The rendered one replaces it.
  if (!thread.comments.length) thread.dispose();
  await comments.render();
  return document;
}

export async function addComment(comments: ReviewComments, argument: unknown): Promise<void> {
  if (isCommentReply(argument)) await saveDraft(comments, argument);
}

export async function setCommentEditing(
  comments: ReviewComments,
  argument: unknown,
  isEditing: boolean,
): Promise<void> {
  const { draftId } = (argument ?? {}) as Partial<ReviewComment>;
  if (draftId) await comments.setDraftEditing(draftId, isEditing);
}

/** VS Code has set the `body` of `argument` to the edited text. If that is refused, the input stays open. */
export async function saveComment(comments: ReviewComments, argument: unknown): Promise<void> {
  const { uri, draftId, body } = (argument ?? {}) as Partial<ReviewComment>;
  const document = uri && comments.findDocument(vscode.Uri.parse(uri));
  if (!document || !draftId || typeof body !== 'string') return;
  const text = body.trim();
  if (!text || text.length > MAX_COMMENT_LENGTH)
    throw new RalphError('usage', `A comment must have 1 to ${MAX_COMMENT_LENGTH} characters, not ${text.length}.`);
  await comments.store.setDraftBody(document.run, draftId, text);
  await comments.setDraftEditing(draftId, false);
}

export async function deleteComment(comments: ReviewComments, argument: unknown): Promise<void> {
  const { uri, draftId } = (argument ?? {}) as Partial<ReviewComment>;
  const document = uri && comments.findDocument(vscode.Uri.parse(uri));
  if (document && draftId) await comments.store.removeDrafts(document.run, [draftId]);
  await comments.render();
}

/** A draft may be on any version of its file, and the runner needs its line on the run's branch. */
async function loadBranchLineMapper(run: RunSummary, { uri, path }: DraftComment): Promise<LineMapper> {
  const branchText = await readRunFile(run, `refs/heads/${run.branch}`, path);
  if (branchText === null) return (line) => line;
  // A worktree's file may no longer exist.
  const draftText = await vscode.workspace.openTextDocument(vscode.Uri.parse(uri)).then(
    (document) => document.getText(),
    () => branchText,
  );
  return createLineMapper(draftText, branchText);
}

async function toLineComments(run: RunSummary, drafts: DraftComment[]): Promise<LineComment[]> {
  const mappers = new Map<string, Promise<LineMapper>>();
  const comments = drafts.map(async (draft) => {
    const { uri, path, line, body } = draft;
    const mapper = mappers.get(uri) ?? loadBranchLineMapper(run, draft);
    mappers.set(uri, mapper);
    return { path, line: (await mapper)(line), body };
  });
  return Promise.all(comments);
}

/** Submits the run's draft comments or, if it has none, asks for a note. */
export async function requestChanges(chooser: Chooser, comments: ReviewComments, argument: unknown): Promise<void> {
  const { project, run } = isCommentReply(argument)
    ? await saveDraft(comments, argument)
    : await chooser.chooseRun('requestChanges', 'request changes to', 'No finished run is waiting to be merged.');
  const drafts = comments.store.listDrafts(run);
  const note = drafts.length
    ? ''
    : await askForText({
        title: `Request Changes to ${formatRunName(run)}`,
        prompt: 'Describe the change. To point at code instead, comment on lines of the diff first.',
        validateInput: (text) => (text.trim() ? null : 'Say what should change.'),
      });
  const lineComments = await toLineComments(run, drafts);
  await runWithSpinner(`Requesting changes to ${formatRunName(run)}`, () =>
    sendRequest(project, { type: 'request-changes', run: run.id, note, comments: lineComments }),
  );
  await comments.store.removeDrafts(
    run,
    drafts.map(({ id }) => id),
  );
  project.refreshRuns();
  await comments.render();
}

/** `argument` is a mutant's comment, or a command target. */
export async function addTests(chooser: Chooser, comments: ReviewComments, argument: unknown): Promise<void> {
  const { uri, mutantId } = (argument ?? {}) as Partial<ReviewComment>;
  const { project, run } =
    (uri ? comments.findDocument(vscode.Uri.parse(uri)) : undefined) ??
    (await chooser.chooseRun('addTests', 'add tests to', 'No finished run has a surviving mutant.'));
  await runWithSpinner(`Adding tests to ${formatRunName(run)}`, () =>
    sendRequest(project, { type: 'add-tests', run: run.id, mutants: mutantId ? [mutantId] : undefined }),
  );
}
