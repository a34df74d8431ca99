// Under `planning: auto`, an agent's plan that is stuck gets one revision before it waits for the user.
import { tryOptionalWork, wasAccepted } from '../../jobs/agent';
import { parseAgentClaim } from '../../jobs/agent-report';
import { discardWorkWithBackup } from '../../jobs/discard-work';
import { produceDocument } from '../../jobs/document';
import { formatFailingOutput, renderValidation } from '../../jobs/feedback';
import { comparePlan } from '../../planning/compare-plan';
import { findObsoleteQuestions } from '../../planning/obsolete-questions';
import { loadRunPlans } from '../../planning/run-plans';
import { buildRunSpec, formatPlanErrors } from '../../planning/run-spec';
import type { Plan } from '../../plans/model/types';
import { formatCodeBlock } from '../../prompts/markdown';
import { recordNotice, type RunContext } from '../../run-context/context';
import { checkOutRunBranch, listOpenMembers } from '../../run-context/group';
import { loadRunTemplates } from '../../run-context/locations';
import type { JobKey } from '../../runs/model/events';
import type { PhaseRun, PlanRun, Run } from '../../runs/model/model';
import { getOriginDirectory } from '../../runs/model/paths';
import { listGateAnswers } from '../../runs/model/questions';
import { toSingleLine } from '../../util/format';
import { ensureSetUp } from '../../verification/setup-commands';
import { getPlanningMode, readWorktreePlans } from './planning';

type PhaseContext = RunContext<PhaseRun>;

const getReplanKey = ({ id }: Run): JobKey => `replan-${id}`;

/** The plan is a possible cause if the task's agent gave up, or the task's own command kept failing. */
function mayHaveWrongPlan(run: Run): run is PlanRun {
  const attempt = run.iterations.at(-1);
  if (run.state !== 'stuck' || run.code !== 'attempts' || attempt?.stage !== 'task') return false;
  const hasFailingVerify = attempt.judgement?.checks.some(({ role, weight }) => role === 'verify' && weight === 'fail');
  return parseAgentClaim(attempt).stuckReason !== null || hasFailingVerify === true;
}

/** A revision that was interrupted continues. One that has ended, in any way, is not repeated. */
function isReplanDue({ iterations, midJob }: PhaseRun, key: JobKey): boolean {
  return !iterations.some(({ job }) => job === key) || (midJob && iterations.at(-1)?.job === key);
}

async function revisePlan(ctx: PhaseContext, member: PlanRun): Promise<void> {
  const { path, id } = member.plan;
  const attempt = member.iterations.at(-1);
  const formatErrors = (): string => {
    const plan = readWorktreePlans(ctx).find((candidate) => candidate.path === path);
    return plan ? formatPlanErrors(plan) : 'It is missing.';
  };
  await checkOutRunBranch(ctx);
  await ensureSetUp(ctx, { onlyIfReconfigured: true });
  const failure = await tryOptionalWork(ctx, (onGiveUp) =>
    produceDocument(ctx, {
      key: getReplanKey(member),
      stage: 'plan',
      title: `Revise plan ${id}`,
      subject: `docs(${id}): revise the plan`,
      describeExpected: () => `${path}${formatErrors() && `, which cannot run:\n${formatErrors()}`}`,
      buildPrompt: (common) =>
        loadRunTemplates(ctx.run).render('replan.md', {
          ...common,
          PLAN_ID: id,
          PLAN_PATH: path,
          BRANCH: member.branch,
          TASK_NAME: toSingleLine(attempt?.title ?? ''),
          REASON: formatCodeBlock(attempt?.judgement?.reason ?? member.reason, 'text'),
          OUTPUT: formatFailingOutput(attempt?.judgement?.checks ?? []),
          VALIDATION: renderValidation(ctx),
        }),
      find: () => (formatErrors() ? [] : [path]),
      onGiveUp,
    }),
  );
  if (failure) await discardWorkWithBackup(ctx, `The attempt to revise ${id}`);
}

/** Queues `member` with the tasks of `plan`. Returns false if they are unchanged. */
function applyRevision(member: RunContext, plan: Plan): boolean {
  const { origin, spec: oldSpec, maxIterations } = member.run;
  const spec = buildRunSpec(getOriginDirectory(origin), { validation: oldSpec.validation, setup: oldSpec.setup }, plan);
  const change = comparePlan(member.run, spec.tasks);
  const { tasks, from, doubts, descriptions } = change;
  if (!descriptions.length) return false;
  recordNotice(member, `It was stuck, so an agent revised its plan: ${descriptions.join('; ')}.`, true);
  member.record({
    type: 'specified',
    spec: { ...spec, tasks },
    from,
    doubts,
    ...findObsoleteQuestions(member.run, change),
  });
  member.record({ type: 'started', maxIterations, freshAttempts: true });
  member.record({ type: 'state', state: 'queued', reason: '' });
  return true;
}

/** Resolves to whether any plan was revised and can run again. No member may be executing. */
export async function reviseStuckPlans(ctx: PhaseContext): Promise<boolean> {
  const isUnapproved = wasAccepted(ctx.run, 'plan-1') && !listGateAnswers(ctx.run, 'plan').length;
  if (!isUnapproved || getPlanningMode(ctx) !== 'auto') return false;
  let hasRevised = false;
  for (const member of listOpenMembers(ctx).filter(mayHaveWrongPlan)) {
    if (!isReplanDue(ctx.run, getReplanKey(member))) continue;
    await revisePlan(ctx, member);
    const plan = loadRunPlans(ctx).find(({ path }) => path === member.plan.path);
    if (plan && applyRevision(ctx.services.getContext(member.id), plan)) hasRevised = true;
  }
  return hasRevised;
}
