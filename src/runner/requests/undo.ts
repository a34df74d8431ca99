// The `undo` request.
import { undoMerge } from '../../delivery/merge/undo';
import type { Reply } from '../../runs/policy/requests';
import { prepareWorktree } from '../../workflows/worktree/prepare-worktree';
import type { Runner } from '../core/runner';
import { handleRequest } from './pipeline';

export function handleUndo(runner: Runner, id: string): Promise<Reply> {
  return handleRequest(runner, id, 'undo', (ctx) => undoMerge(ctx, () => prepareWorktree(ctx)));
}
