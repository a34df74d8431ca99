// Computes which questions and corrections an edit to a plan makes obsolete. Pure functions only.
import type { TaskSpec } from '../runs/model/events';
import type { Run } from '../runs/model/model';
import { isUnsettled } from '../runs/model/questions';
import type { PlanChange } from './compare-plan';

const hasCommand = (task: TaskSpec | undefined, command: string): boolean =>
  task?.verify.some((verifyCommand) => verifyCommand.command === command) ?? false;

/** Returns the `withdrawn` and `uncorrected` fields of the `specified` event for `change`. */
export function findObsoleteQuestions(
  run: Pick<Run, 'spec' | 'tasks' | 'questions'>,
  { tasks, from }: Pick<PlanChange, 'tasks' | 'from'>,
): { withdrawn: string[]; uncorrected: number[] } {
  const isCommandRemoved = (oldIndex: number, command: string | undefined): boolean =>
    command !== undefined &&
    hasCommand(run.spec.tasks[oldIndex], command) &&
    !hasCommand(tasks[from.indexOf(oldIndex)], command);
  const isCorrectionObsolete = (oldIndex: number): boolean =>
    isCommandRemoved(oldIndex, run.tasks[oldIndex]?.correction?.original);
  const withdrawn = run.questions.filter((question) => {
    const { task, halts } = question;
    if (task === undefined || !isUnsettled(question)) return false;
    if (halts && !from.includes(task)) return true;
    if (question.kind === 'check') return isCommandRemoved(task, question.correction.original);
    return question.kind === 'unverified' && isCorrectionObsolete(task);
  });
  return {
    withdrawn: withdrawn.map(({ id }) => id),
    uncorrected: from.flatMap((oldIndex, index) => (oldIndex !== null && isCorrectionObsolete(oldIndex) ? index : [])),
  };
}
