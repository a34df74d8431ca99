// Plan first: an agent splits a New Task's description into tasks, which wait at the plan gate.
import { wasAccepted } from '../../jobs/agent';
import { produceDocument } from '../../jobs/document';
import { renderValidation } from '../../jobs/feedback';
import { raiseItem } from '../../jobs/raise-review-items';
import { buildRunSpec, formatPlanErrors } from '../../planning/run-spec';
import { buildTaskPlan, buildTaskPlanGate, readDraftTaskPlanText } from '../../planning/task-plan';
import { isTaskPlan, TASK_PLAN } from '../../plans/formats/task';
import { formatCodeBlock } from '../../prompts/markdown';
import { openGate, type RunContext } from '../../run-context/context';
import { loadRunTemplates } from '../../run-context/locations';
import type { JobKey } from '../../runs/model/events';
import type { PlanRun } from '../../runs/model/model';
import { isAccepted } from '../../runs/model/queries';
import { getOriginDirectory } from '../../runs/model/paths';
import { listGateAnswers } from '../../runs/model/questions';

function writeTaskPlan(ctx: RunContext<PlanRun>, key: JobKey): Promise<void> {
  const formatErrors = (): string => formatPlanErrors(buildTaskPlan(ctx.run.request, readDraftTaskPlanText(ctx.run)));
  return produceDocument(ctx, {
    key,
    stage: 'plan',
    title: 'Plan the task',
    subject: 'docs: plan the task',
    describeExpected: () => `the plan in ${TASK_PLAN}${formatErrors() && `, which cannot run:\n${formatErrors()}`}`,
    buildPrompt: (common) =>
      loadRunTemplates(ctx.run).render('plan-task.md', {
        ...common,
        PLAN_PATH: TASK_PLAN,
        VALIDATION: renderValidation(ctx),
        REQUEST: formatCodeBlock(ctx.run.request, 'text'),
      }),
    find: () => (formatErrors() ? [] : [TASK_PLAN]),
  });
}

function needsPlanning({ plan, options, approvedPlan, iterations, tasks }: PlanRun): boolean {
  const hasBegun = iterations.some(({ stage }) => stage === 'task') || tasks.some(isAccepted);
  return isTaskPlan(plan) && options.planning !== undefined && approvedPlan === null && !hasBegun;
}

/** Resolves once the run has the tasks of an approved plan, or needs none. Otherwise throws a `Halt`. */
export async function ensureTaskPlan(ctx: RunContext<PlanRun>): Promise<void> {
  if (!needsPlanning(ctx.run)) return;
  const answers = listGateAnswers(ctx.run, 'plan');
  const key = `plan-${answers.filter(({ approved }) => !approved).length + 1}` as const;
  if (!wasAccepted(ctx.run, key)) await writeTaskPlan(ctx, key);

  const { request, origin, spec, options, head } = ctx.run;
  const latest = answers.at(-1);
  const gate = buildTaskPlanGate(ctx.run, latest?.question.document?.text);
  if (!latest && options.planning === 'auto')
    raiseItem(ctx, { ...gate, kind: 'plans', title: 'The plan, which nobody approved', reason: '' });
  else if (!latest?.approved || latest.question.revision !== gate.revision || gate.findings?.length)
    openGate(ctx, gate);

  const text = readDraftTaskPlanText(ctx.run);
  const commands = { validation: spec.validation, setup: spec.setup };
  ctx.record({ type: 'plan-approved', text, commit: head });
  ctx.record({
    type: 'specified',
    spec: buildRunSpec(getOriginDirectory(origin), commands, buildTaskPlan(request, text)),
  });
}
