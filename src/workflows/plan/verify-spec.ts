// A plan that has a spec is verified against its acceptance criteria, as a phase is against the roadmap's.
import type { RunContext } from '../../run-context/context';
import type { PlanRun } from '../../runs/model/model';
import { runAssessment } from '../review/assessment';

export async function verifySpec(ctx: RunContext<PlanRun>): Promise<void> {
  const { plan, head, criteria, summarised, merge } = ctx.run;
  // A user who merges work that they finished by hand has not requested an agent.
  if (!criteria.length || summarised || merge.wanted === 'now') return;
  await runAssessment(ctx, {
    key: `verify-${head.slice(0, 8)}`,
    title: `Verify ${plan.id}`,
    template: 'verify-spec.md',
    values: { PLAN_ID: plan.id, PLAN_PATH: plan.path },
    owners: [ctx.run],
  });
}
