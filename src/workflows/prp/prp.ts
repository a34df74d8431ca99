// investigate → plan → [gate] → implement → PR → self-review → [gate]
import { listImplementationChecks } from '../../delivery/pull-request/branch';
import { publishPrpRun } from '../../delivery/pull-request/open';
import { wasAccepted } from '../../jobs/agent';
import { repairAsRequested } from '../../jobs/repair';
import { readCommittedArtifact } from '../../planning/committed-artifacts';
import { formatBulletList, formatInlineCode } from '../../prompts/markdown';
import { parseArtifact } from '../../prp/parse';
import { openGate, recordNotice, type RunContext, type RunWriter } from '../../run-context/context';
import { loadRunTemplates } from '../../run-context/locations';
import type { JobKey, PrpPhase } from '../../runs/model/events';
import type { PrpRun } from '../../runs/model/model';
import { listGateAnswers } from '../../runs/model/questions';
import { describeCheck } from '../../runs/report/describe';
import { convertMinutesToMs } from '../../util/format';
import { computeDigest } from '../../util/text';
import { flushPluginStore } from './artifacts';
import { syncComments } from './comments';
import { buildPlanGate, commitPlanEdits, readCurrentPlan } from './gates';
import { Stages } from './stages';

/** Each request for changes starts a new round of a stage. */
function getRoundNumber(run: PrpRun, kind: 'plan' | 'pr'): number {
  return listGateAnswers(run, kind).filter(({ approved }) => !approved).length + 1;
}

function enterPhase(ctx: RunWriter<PrpRun>, phase: PrpPhase): void {
  if (ctx.run.prpPhase !== phase) ctx.record({ type: 'prp-phase', phase });
}

/** Runs a stage unless it is done, and notifies the user if it exceeds its timeout. */
async function runStage(
  ctx: RunContext<PrpRun>,
  key: JobKey,
  phase: PrpPhase,
  task: () => Promise<void>,
): Promise<void> {
  if (wasAccepted(ctx.run, key)) return;
  enterPhase(ctx, phase);
  await syncComments(ctx);
  const minutes = ctx.config.prp.stageTimeoutMinutes;
  const timeoutMessage = `The ${key.replace(/-1$/, '')} stage has taken longer than its timeout of ${minutes} minutes. It continues; check on it, or stop it.`;
  const timer = setTimeout(() => recordNotice(ctx, timeoutMessage, true), convertMinutesToMs(minutes));
  await task().finally(() => clearTimeout(timer));
}

/** From here on the plan's validation commands may run, exactly as they are written now. */
async function approvePlan(ctx: RunWriter<PrpRun>, path: string, text: string): Promise<void> {
  const { title, files, validation } = parseArtifact(path, text);
  const name = title || ctx.run.title;
  const verify = validation.flatMap((level) => level.commands);
  const task = { name, type: 'auto', human: false, text, files, verify, sections: [], options: [], ticked: false };
  ctx.record({ type: 'specified', spec: { ...ctx.run.spec, tasks: [task], files } });
  const commit = await commitPlanEdits(ctx);
  ctx.record({ type: 'plan-approved', text, commit });
}

async function ensureApprovedPlan(ctx: RunContext<PrpRun>, stages: Stages): Promise<void> {
  const key = `plan-${getRoundNumber(ctx.run, 'plan')}` as const;
  await runStage(ctx, key, 'planning', () => stages.runPlanning(key));
  enterPhase(ctx, 'planning_complete');
  const { path, text } = readCurrentPlan(ctx);
  const answer = listGateAnswers(ctx.run, 'plan').at(-1);
  const approved = answer?.approved && answer.question.revision === computeDigest(text);
  if (!approved && (ctx.config.prp.gates.plan || answer)) {
    enterPhase(ctx, 'plan_gate');
    openGate(ctx, buildPlanGate(ctx, answer?.question.document?.text));
  }
  await approvePlan(ctx, path, text);
}

async function describePullRequest(run: PrpRun): Promise<string> {
  const sourceArtifact = (await readCommittedArtifact(run, 'report')) ?? (await readCommittedArtifact(run, 'plan'));

  return loadRunTemplates(run).render('prp/pull-request.md', {
    SUMMARY: sourceArtifact?.summary || run.title,
    CLOSES: run.issue ? `Closes #${run.issue.number}` : '',
    OUTCOME: `The implementation is **${run.tasks[0]?.state}**.`,
    CHECKS: formatBulletList(listImplementationChecks(run).map(describeCheck)),
    ARTIFACTS: formatBulletList(Object.values(run.artifacts).map(formatInlineCode)),
  });
}

export async function runPrp(ctx: RunContext<PrpRun>): Promise<void> {
  // A merge of the finished branch is under way.
  if (ctx.run.merge.wanted === 'now') return;
  const stages = new Stages(ctx);
  await runStage(ctx, 'investigate', 'investigating', () => stages.runInvestigation());
  if (ctx.run.approvedPlan === null) await ensureApprovedPlan(ctx, stages);
  await runStage(ctx, 'implement', 'implementing', () => stages.runImplementation());
  await repairAsRequested(ctx, 'pr', {
    verify: ctx.run.spec.tasks[0]?.verify,
    agent: stages.agent,
    onAgentEnded: () => flushPluginStore(ctx),
  });

  const published = await publishPrpRun(ctx, () => describePullRequest(ctx.run));
  if (published) enterPhase(ctx, 'pr_open');
  const key = `review-${getRoundNumber(ctx.run, 'pr')}` as const;
  await runStage(ctx, key, published ? 'pr_open' : 'implementing', () => stages.runReview(key));
  const recommendation = (await readCommittedArtifact(ctx.run, 'review'))?.recommendation;
  if (recommendation && recommendation !== 'approve')
    recordNotice(ctx, `The self-review says "${recommendation}": read ${ctx.run.artifacts.review}.`, true);
}
