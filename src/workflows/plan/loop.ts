// The loop: one fresh agent for each task, a gate for each human one, and the summary at the end.
import { declineMerge } from '../../delivery/merge/merge';
import { startMergePrefetch } from '../../delivery/merge/merge-prefetch';
import { addAttachments } from '../../jobs/attachments';
import { formatCommitSubject } from '../../jobs/commit-subject';
import { discardWorkWithBackup } from '../../jobs/discard-work';
import { raiseItem, shouldDeferReview } from '../../jobs/raise-review-items';
import { recheckTasks } from '../../jobs/recheck';
import { repairAsRequested } from '../../jobs/repair';
import { type Job, runJob } from '../../jobs/run-job';
import { resumeSpeculativeWork } from '../../jobs/speculative-work';
import {
  ensureLearnings,
  listCompletionFiles,
  revertCompletionFiles,
  syncCheckboxes,
} from '../../planning/planning-files';
import { isDeferrableCheckpoint } from '../../plans/formats/gsd/plan/human-checks';
import { isTaskPlan } from '../../plans/formats/task';
import { openGate, type RunContext, type RunWriter } from '../../run-context/context';
import type { Outcome } from '../../run-context/halt';
import type { TaskSpec } from '../../runs/model/events';
import type { PlanRun } from '../../runs/model/model';
import { isAccepted } from '../../runs/model/queries';
import { listGateAnswers, QUESTIONS } from '../../runs/model/questions';
import { toSingleLine } from '../../util/format';
import { computeDigest } from '../../util/text';
import { listVerifyCommands } from '../../verification/verify-commands';
import { stopIfPlanDeleted } from '../interventions/refresh-plans';
import { ensureAcceptanceTests } from '../review/acceptance-tests';
import { syncCriteria } from '../review/criteria';
import { runMutationTesting } from '../review/mutation';
import { adoptFinishedWork, isMarkedFinished } from './adopt';
import { mergeGroupWork } from './merge-group-work';
import { ensureTaskPlan } from './plan-first';
import { buildTaskPrompt } from './prompt';
import { runPlanReview } from './reviewer';
import { ensureSummary } from './summary';
import { verifySpec } from './verify-spec';

function buildTaskJob(ctx: RunWriter<PlanRun>, task: TaskSpec, index: number): Job {
  const { spec, plan, tasks } = ctx.run;
  const nextIndex = tasks.findIndex((progress, otherIndex) => otherIndex > index && !isAccepted(progress));
  const nextTask = spec.tasks[nextIndex];
  const isLast = spec.tasks.slice(index + 1).every((laterTask) => laterTask.human || laterTask.ticked);
  return {
    key: `task-${index + 1}`,
    stage: 'task',
    title: task.name,
    task: index,
    text: task.text,
    files: task.files,
    allow: task.allow,
    verify: listVerifyCommands(ctx, index),
    expectsChange: isTaskPlan(plan),
    red: isLast ? 'held' : 'allowed',
    listWatchedFiles: () => listCompletionFiles(ctx),
    buildPrompt: (common) => {
      ensureLearnings(ctx);
      syncCheckboxes(ctx);
      return buildTaskPrompt(ctx, task, index, common);
    },
    onAgentEnded: async (fingerprints) => {
      await revertCompletionFiles(ctx, fingerprints.hasChanged);
      // The checkbox update is part of the task's commit, so it must be written before the checks run.
      syncCheckboxes(ctx, index);
    },
    onChecksStarted: nextTask ? undefined : (tree) => startMergePrefetch(ctx, tree),
    onRetry: async () => {
      if (ctx.run.failures === ctx.config.loop.stuckThreshold - 1) await mergeGroupWork(ctx);
    },
    formatSubject: (files) => formatCommitSubject(isTaskPlan(plan) ? 'task' : plan.id, task.name, files),
    buildNextJob:
      nextTask && !nextTask.human
        ? (nextContext) => buildTaskJob(nextContext as RunContext<PlanRun>, nextTask, nextIndex)
        : undefined,
  };
}

async function handleCheckpoint(ctx: RunContext<PlanRun>, task: TaskSpec, index: number): Promise<void> {
  await repairAsRequested(ctx, 'checkpoint');
  if (listGateAnswers(ctx.run, 'checkpoint').at(-1)?.approved === false) await recheckTasks(ctx);
  const { head, base, questionsAsked } = ctx.run;
  const question = {
    kind: 'checkpoint' as const,
    revision: computeDigest(`${head} ${index} ${questionsAsked}`),
    title: `Checkpoint: ${toSingleLine(task.name.replace(/^checkpoint:\s*/i, ''))}`,
    task: index,
    sections: task.sections.length ? task.sections : [{ title: 'Task', body: task.text }],
    options: task.options,
    diff: head === base ? undefined : { from: base, to: head },
  };
  if (shouldDeferReview(ctx) && isDeferrableCheckpoint(task)) return raiseItem(ctx, { ...question, reason: '' });
  openGate(
    ctx,
    addAttachments(ctx, { ...question, reason: `The plan asks for a person here. ${QUESTIONS.checkpoint.answers}` }),
  );
}

export async function runPlan(ctx: RunContext<PlanRun>): Promise<Outcome | void> {
  await stopIfPlanDeleted(ctx);
  if (!ctx.run.summarised) syncCriteria(ctx);
  const { tasks, merge, iteration } = ctx.run;
  if (!tasks.every(isAccepted) && (merge.wanted === 'now' || isMarkedFinished(ctx.run))) {
    const failure = await adoptFinishedWork(ctx);
    if (failure && merge.wanted === 'now')
      return declineMerge(ctx, 'blocked', `${failure} Finish it, or run the loop.`, iteration ? 'stuck' : 'ready');
  }
  await ensureTaskPlan(ctx);
  await ensureAcceptanceTests(ctx);
  if (iteration && !ctx.run.tasks.every(isAccepted)) await mergeGroupWork(ctx);
  for (;;) {
    await resumeSpeculativeWork(ctx);
    const index = ctx.run.tasks.findIndex((task) => !isAccepted(task));
    const task = ctx.run.spec.tasks[index];
    const lastIteration = ctx.run.iterations.at(-1);
    // The plan or the branch changed during the job, so a different task is next.
    if (ctx.run.midJob && lastIteration?.stage === 'task' && lastIteration.task !== index)
      await discardWorkWithBackup(ctx, `The work on "${toSingleLine(lastIteration.title, 60)}"`);
    if (!task) break;
    // A pause lets an iteration finish, and a speculative one is not finished until it is judged.
    if (ctx.run.toJudge === null || ctx.signal.aborted) ctx.throwIfInterrupted();
    await (task.human ? handleCheckpoint(ctx, task, index) : runJob(ctx, buildTaskJob(ctx, task, index)));
  }
  await runPlanReview(ctx);
  await recheckTasks(ctx);
  await runMutationTesting(ctx);
  await verifySpec(ctx);
  await ensureSummary(ctx);
}
