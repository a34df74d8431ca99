// The plan gate of a PRP run.
import { commitFiles } from '../../jobs/commit';
import { getCommitScope } from '../../jobs/repair';
import type { RunReader, RunWriter } from '../../run-context/context';
import { getWorkspace } from '../../run-context/locations';
import type { QuestionSpec } from '../../runs/model/events';
import type { PrpRun } from '../../runs/model/model';
import { QUESTIONS } from '../../runs/model/questions';
import { RalphError } from '../../util/errors';
import { readText } from '../../util/files';
import { toSingleLine } from '../../util/format';
import { computeDigest } from '../../util/text';
import { toAbsolutePath } from '../../worktrees/workspace';

/** Reads the plan from the worktree, where the user may have edited it. */
export function readCurrentPlan(ctx: RunReader<PrpRun>): { path: string; text: string } {
  const path = ctx.run.artifacts.plan ?? '';
  const text = readText(toAbsolutePath(getWorkspace(ctx), path));
  if (text !== null) return { path, text };
  throw new RalphError(
    'plan-gone',
    `The plan ${path} is missing from ${ctx.run.worktree}. Restore it there with \`git restore\`, then try again.`,
  );
}

/** Resolves to HEAD. */
export function commitPlanEdits(ctx: RunWriter<PrpRun>): Promise<string> {
  return commitFiles(ctx, [readCurrentPlan(ctx).path], `docs(${getCommitScope(ctx.run)}): edit the plan`);
}

export function buildPlanGate(ctx: RunReader<PrpRun>, previous: string | undefined): QuestionSpec {
  const plan = readCurrentPlan(ctx);
  const earlyIteration = ctx.run.iterations.findLast((iteration) => iteration.snapshot);
  const messages = ctx.run.iterations.flatMap((iteration) =>
    iteration.snapshot ? (iteration.judgement?.remarks ?? []) : [],
  );
  return {
    kind: 'plan',
    revision: computeDigest(plan.text),
    title: `The plan for "${toSingleLine(ctx.run.title, 80)}" awaits approval`,
    reason: QUESTIONS.plan.answers,
    document: { ...plan, previous: previous === plan.text ? undefined : previous },
    findings: messages,
    diff: earlyIteration?.snapshot
      ? { from: earlyIteration.commit ?? earlyIteration.from, to: earlyIteration.snapshot }
      : undefined,
  };
}
