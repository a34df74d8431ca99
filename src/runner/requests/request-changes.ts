// The `request-changes` request: a note and line comments on finished work.
import type { Reply, RequestOf } from '../../runs/policy/requests';
import { RalphError } from '../../util/errors';
import { addCommentExcerpts } from '../../workflows/review/change-requests';
import type { Runner } from '../core/runner';
import { handleRepairRequest } from './repair-request';

export async function handleChangeRequest(runner: Runner, request: RequestOf<'request-changes'>): Promise<Reply> {
  const note = request.note.trim();
  if (!note && !request.comments.length)
    throw new RalphError('usage', 'Say what should change: a change request needs a note or a comment.');
  return handleRepairRequest(runner, request, async (owner) => ({
    type: 'changes-requested',
    note,
    comments: await addCommentExcerpts(owner, request.comments),
  }));
}
