import type { Tracker } from './client';
import { isOurComment } from './comment-text';

type Answer = { approve: boolean; note: string };

/** An approval is a whole first line, so that "not approved" and "approved, but…" open no gate. */
export function readAnswer(body: string): Answer | null {
  const text = body.replace(/\r\n?/g, '\n').trim();
  const approval = /^(?:\/approve|approved|lgtm)[ \t]*(?:\n|$)/i.exec(text);
  if (approval) return { approve: true, note: text.slice(approval[0].length).trim() };
  const rejection = /^\/reject\w*[:,.]?/i.exec(text);
  return rejection && { approve: false, note: text.slice(rejection[0].length).trim() };
}

/** Returns the first answer after `afterCommentId` from an authorized author. */
export async function findAnswer(
  tracker: Tracker,
  issue: number,
  afterCommentId: number,
  onIgnored?: (author: string) => void,
): Promise<(Answer & { commentId: number; author: string }) | null> {
  const unauthorizedAuthors = new Set<string>();
  for (const comment of await tracker.listComments(issue)) {
    const answer = comment.id > afterCommentId && !isOurComment(comment) && readAnswer(comment.body);
    if (!answer || unauthorizedAuthors.has(comment.author)) continue;
    if (await tracker.isAuthorized(comment.author)) return { commentId: comment.id, author: comment.author, ...answer };
    unauthorizedAuthors.add(comment.author);
    onIgnored?.(comment.author);
  }
  return null;
}
