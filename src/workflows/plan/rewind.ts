import { saveCommitRef } from '../../git/objects';
import { findMergeBase, resolveBranchTip } from '../../git/repository';
import { revertCompletionFiles, syncCheckboxes } from '../../planning/planning-files';
import type { RunContext } from '../../run-context/context';
import { getWorkspace } from '../../run-context/locations';
import type { PlanRun } from '../../runs/model/model';
import { findIteration } from '../../runs/model/queries';
import { RalphError } from '../../util/errors';
import { moveWorktreeTo } from '../../worktrees/move';
import { prepareWorktree } from '../worktree/prepare-worktree';

/** Resets to the commit after `iteration` (0 for the start), and reopens the later tasks. */
export async function rewindRun(ctx: RunContext<PlanRun>, iteration: number): Promise<string> {
  const { id, branch, iterations } = ctx.run;
  const chosen = findIteration(ctx.run, iteration);
  if (iteration > 0 && (!chosen || chosen.rewound)) {
    const availableNumbers = iterations.filter((candidate) => !candidate.rewound).map((candidate) => candidate.number);
    throw new RalphError(
      'unknown-iteration',
      `There is no iteration ${iteration} to return to. Choose from ${[0, ...availableNumbers].join(', ')}.`,
    );
  }
  await prepareWorktree(ctx);
  const accepted = iterations
    .filter(({ number }) => number <= iteration)
    .findLast((candidate) => candidate.commit && !candidate.rewound && !candidate.job.startsWith('merge-'));
  const commit = accepted?.commit ?? ctx.run.base;
  const ref = await saveCommitRef(ctx.run.worktree, id, 'rewound', await resolveBranchTip(ctx.run.worktree, branch));
  const uncommittedRef = await moveWorktreeTo(getWorkspace(ctx), { commit, branch }, { discard: true });
  // Also drops work that the plan has merged from its group since then.
  ctx.record({
    type: 'rewound',
    iteration,
    commit,
    base: (await findMergeBase(ctx.run.worktree, commit, ctx.run.base)) ?? undefined,
  });
  await revertCompletionFiles(ctx);
  syncCheckboxes(ctx);
  const reason = `Rewound to iteration ${iteration}. The later work is saved as ${uncommittedRef ?? ref}. Resume to continue.`;
  ctx.record({ type: 'state', state: 'paused', reason });
  return reason;
}
