// A change request: the user's note and line comments on finished work, which get one repair together.
import * as z from 'zod';

export const MAX_COMMENT_LENGTH = 8000;
const MAX_COMMENT_COUNT = 200;

const lineCommentSchema = z.object({
  /** Relative to the project root. */
  path: z.string().min(1),
  /** One-based, in the file as the run's branch has it. */
  line: z.int().positive(),
  body: z.string().trim().min(1).max(MAX_COMMENT_LENGTH),
});

export const lineCommentsSchema = z.array(lineCommentSchema).max(MAX_COMMENT_COUNT);

export const changeRequestSchema = z.object({
  note: z.string(),
  /** `excerpt` has the numbered lines around the comment's line, as they were when it was submitted. */
  comments: z.array(z.object({ path: z.string(), line: z.int(), body: z.string(), excerpt: z.string() })),
});

export type LineComment = z.infer<typeof lineCommentSchema>;

export interface ChangeRequest extends z.infer<typeof changeRequestSchema> {
  /** Counts the run's change requests from 1. */
  number: number;
  /** Null until the repair has ended. `replies` has one entry per comment, and then one for a note. */
  result: { outcome: string; replies: string[]; repair?: { from: string; to: string } } | null;
}

/** Lists the request's threads in the order of its replies. `location` is empty for the note. */
export function listRequestThreads({ note, comments, result }: ChangeRequest): {
  location: string;
  excerpt: string;
  body: string;
  reply: string | null;
}[] {
  return [
    ...comments.map(({ path, line, excerpt, body }) => ({ location: `${path}:${line}`, excerpt, body })),
    ...(note ? [{ location: '', excerpt: '', body: note }] : []),
  ].map((thread, index) => ({ ...thread, reply: result?.replies[index] ?? null }));
}
