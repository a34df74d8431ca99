// Computes how an edit to a plan affects a run that has already started. Pure functions only.
// Compares tasks, not snapshot trees: a checkbox or formatting changes no task, and no snapshot has an agent's plans.
import { normalizePlanText, stripTaskNumber } from '../plans/model/normalize-text';
import type { TaskSpec } from '../runs/model/events';
import type { Run } from '../runs/model/model';
import { toSingleLine } from '../util/format';

export interface PlanChange {
  /**
   * The plan's tasks, followed by any finished tasks that were removed from it, since their work is still on the
   * branch.
   */
  tasks: TaskSpec[];
  /** Each task's former index. Null for a new task, and for an unfinished one that was rewritten, which starts afresh. */
  from: (number | null)[];
  doubts: { index: number; reason: string }[];
  /** User-facing descriptions of the changes. Empty if the plan's tasks are unchanged. */
  descriptions: string[];
}

const normalizeTitle = ({ name }: TaskSpec): string => normalizePlanText(stripTaskNumber(name)) ?? '';
const serializeChecks = ({ verify }: TaskSpec): string => JSON.stringify(verify.map(({ command }) => command));
const quoteTaskName = ({ name }: TaskSpec): string => `"${toSingleLine(name, 60)}"`;

/** Returns a task's instructions, without its name and verify commands. */
function extractInstructions({ text, name, verify }: TaskSpec): string {
  const rest = (text.includes('<name>') ? text : text.replace(name, '')).replace(/<(name|verify)>[^]*?<\/\1>/g, '');
  return (
    normalizePlanText(
      text.includes('<verify>')
        ? rest
        : verify.reduce((remaining, { command }) => remaining.replace(command, ''), rest),
    ) ?? ''
  );
}

/** A checklist item has no instructions other than its title. */
const getTaskContent = (task: TaskSpec): string => extractInstructions(task) || normalizeTitle(task);

/**
 * Returns each new task's index in `oldTasks`, or null. A finished task is never matched by its files or index alone.
 */
function matchTasks(
  oldTasks: TaskSpec[],
  newTasks: TaskSpec[],
  isFinished: (index: number) => boolean,
): (number | null)[] {
  const keyFunctions: ((task: TaskSpec, index: number) => string)[] = [
    (task) => normalizeTitle(task) + extractInstructions(task),
    normalizeTitle,
    (task) => extractInstructions(task),
    (task) => task.files.join(),
    (_task, index) => String(index),
  ];
  const from: (number | null)[] = newTasks.map(() => null);
  for (const [pass, getKey] of keyFunctions.entries()) {
    const unmatchedKeys = oldTasks.map((task, index) =>
      from.includes(index) || (pass > 2 && isFinished(index)) ? '' : getKey(task, index),
    );
    for (const [index, task] of newTasks.entries()) {
      const key = from[index] === null && getKey(task, index);
      const match = key ? unmatchedKeys.indexOf(key) : -1;
      if (match >= 0) [from[index], unmatchedKeys[match]] = [match, ''];
    }
  }
  return from;
}

export function comparePlan({ spec, tasks: progress }: Pick<Run, 'spec' | 'tasks'>, newTasks: TaskSpec[]): PlanChange {
  const isFinished = (index: number): boolean => (progress[index]?.acceptedAt ?? null) !== null;
  const change: PlanChange = {
    tasks: [...newTasks],
    from: matchTasks(spec.tasks, newTasks, isFinished),
    doubts: [],
    descriptions: [],
  };
  const { tasks, from, doubts, descriptions } = change;
  for (const [index, task] of newTasks.entries()) {
    const oldIndex = from[index] ?? -1;
    const oldTask = spec.tasks[oldIndex];
    if (!oldTask) descriptions.push(`${quoteTaskName(task)} is new`);
    else if (extractInstructions(oldTask) !== extractInstructions(task) && isFinished(oldIndex)) {
      descriptions.push(`${quoteTaskName(task)} was changed after it was done, and is now not verified`);
      doubts.push({ index, reason: 'The plan was changed after this task was done. Rewind to have it done again.' });
    } else if (
      extractInstructions(oldTask) !== extractInstructions(task) ||
      normalizeTitle(oldTask) !== normalizeTitle(task)
    )
      descriptions.push(`${quoteTaskName(task)} was reworded`);
    else if (serializeChecks(oldTask) !== serializeChecks(task))
      descriptions.push(`${quoteTaskName(task)} has a new check`);
  }
  for (const [index, oldTask] of spec.tasks.entries()) {
    if (from.includes(index)) continue;
    if (!oldTask.ticked)
      descriptions.push(
        `${quoteTaskName(oldTask)} was removed${isFinished(index) ? ', though it was done, and is now not verified' : ''}`,
      );
    if (!isFinished(index)) continue;
    doubts.push({
      index: tasks.length,
      reason: 'The plan no longer has this task, and its work is still here. Rewind to drop it.',
    });
    tasks.push({ ...oldTask, verify: [], ticked: true });
    from.push(index);
  }
  const isRewritten = (oldIndex: number, index: number): boolean => {
    const [oldTask, task] = [spec.tasks[oldIndex], tasks[index]];
    return !isFinished(oldIndex) && !!oldTask && !!task && getTaskContent(oldTask) !== getTaskContent(task);
  };
  return {
    ...change,
    from: from.map((oldIndex, index) => (oldIndex !== null && isRewritten(oldIndex, index) ? null : oldIndex)),
  };
}
