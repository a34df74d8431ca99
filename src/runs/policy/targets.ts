// The targets of a start that are not files: a description, and a queue of plans.
import { getTaskLocation, isTaskPlan } from '../../plans/formats/task';
import { redactText } from '../../redaction/redactor';
import { computeDigest } from '../../util/text';
import type { RunSummary } from '../model/model';
import type { TargetRef } from './requests';

export function createTaskTarget(text: string, planFirst: boolean): TargetRef {
  const description = redactText(text);
  return { kind: 'task', path: getTaskLocation(description).folder, description, planFirst };
}

/** The same plans in the same order are the same target. */
export function createQueueTarget(planPaths: string[]): TargetRef {
  const plans = [...new Set(planPaths)];
  return { kind: 'queue', path: `.ralph/queues/${computeDigest(JSON.stringify(plans))}`, plans };
}

/** Whether `path` is the target's own path, or is below it. */
export const isInTarget = (target: TargetRef, path = ''): boolean => `${path}/`.startsWith(`${target.path}/`);

/** Returns the target that starts `run` again if it is a New Task or a queue. */
export function findRunTarget({ plan, phase }: RunSummary): TargetRef | undefined {
  if (plan && isTaskPlan(plan)) return { kind: 'task', path: plan.folder };
  return phase?.queue && createQueueTarget(phase.queue);
}
