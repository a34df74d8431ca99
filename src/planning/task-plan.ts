// The plan of a New Task run: its description, or the tasks that an agent split it into.
import path from 'node:path';
import { getTaskLocation, parseDescription, task, TASK_PLAN } from '../plans/formats/task';
import { buildPlans } from '../plans/load';
import type { Plan } from '../plans/model/types';
import type { QuestionSpec } from '../runs/model/events';
import type { PlanRun } from '../runs/model/model';
import { getProjectDirectory } from '../runs/model/paths';
import { findOpenGate, listGateAnswers, QUESTIONS } from '../runs/model/questions';
import { readText } from '../util/files';
import { pluralize, toSingleLine } from '../util/format';
import { computeDigest } from '../util/text';
import { formatPlanErrors } from './run-spec';

/** `planText` is an agent's plan for `description`, or null if the description is the only task. */
export function buildTaskPlan(description: string, planText: string | null): Plan {
  const file = { location: getTaskLocation(description), stem: '', hasSummary: false };
  const described = parseDescription(description);
  const parsed = planText === null ? described : task.parse(planText, file.location.id, { name: '', entries: [] });
  const progress = { state: 'open', warning: null } as const;
  const [plan] = buildPlans(task, [file], [file], () => ({ ...parsed, progress }));
  return { ...(plan as Plan), title: described.content.title };
}

/** Returns the plan's latest text in the journal. */
export function getStoredTaskPlanText(run: PlanRun): string {
  const gate = findOpenGate(run) ?? listGateAnswers(run, 'plan').at(-1)?.question;
  return run.approvedPlan ?? gate?.document?.text ?? `${run.request}\n`;
}

/** Returns the worktree's text, which the planning agent writes and the user may edit at the gate. */
export function readDraftTaskPlanText(run: PlanRun): string {
  return readText(path.join(getProjectDirectory(run), TASK_PLAN)) ?? getStoredTaskPlanText(run);
}

/** `previous` is the text that the gate showed before. */
export function buildTaskPlanGate(run: PlanRun, previous: string | undefined): QuestionSpec {
  const text = readDraftTaskPlanText(run);
  const plan = buildTaskPlan(run.request, text);
  return {
    kind: 'plan',
    revision: computeDigest(text),
    title: `The plan for "${toSingleLine(run.title, 80)}" awaits approval: ${pluralize(plan.tasks.length, 'task')}`,
    reason: QUESTIONS.plan.answers,
    document: { path: TASK_PLAN, text, previous: previous === text ? undefined : previous },
    findings: formatPlanErrors(plan).split('\n').filter(Boolean),
  };
}
