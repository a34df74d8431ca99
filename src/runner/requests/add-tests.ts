// The `add-tests` request: one repair for surviving mutants of finished work.
import { formatRunLabel } from '../../runs/model/queries';
import { summarizeMutation } from '../../runs/model/mutation';
import type { Reply, RequestOf } from '../../runs/policy/requests';
import { RalphError } from '../../util/errors';
import type { Runner } from '../core/runner';
import { handleRepairRequest } from './repair-request';

export function handleAddTests(runner: Runner, request: RequestOf<'add-tests'>): Promise<Reply> {
  return handleRepairRequest(runner, request, () => {
    const run = runner.getRun(request.run);
    const survivorIds = summarizeMutation(run, runner.getRun)?.survived.map(({ id }) => id) ?? [];
    const unknownId = request.mutants?.find((id) => !survivorIds.includes(id));
    if (unknownId !== undefined)
      throw new RalphError(
        'usage',
        `${formatRunLabel(run)} has no surviving mutant ${unknownId}. \`ralph-worktrees review ${run.id}\` lists them.`,
      );
    return { type: 'tests-requested', mutantIds: request.mutants ?? survivorIds };
  });
}
