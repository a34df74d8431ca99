// The part of the fold that revises accepted work: after a plan is edited, history is rewritten, or a check starts to
// fail.
import type { EventOf } from './events';
import { createPendingTask, resolveCorrection } from './fold-iterations';
import type { Iteration, Run, RunChange, TaskProgress } from './model';

/** The task stays unverified until a recheck has run the plan's new command. */
function dropObsoleteCorrection(task: TaskProgress): TaskProgress {
  const resolvedTask = resolveCorrection(task, "Passed, with the plan's new check.");
  const { state, reason } = resolvedTask;
  if (state === 'unverified') return resolvedTask;
  return {
    ...resolvedTask,
    state: 'unverified',
    reason: "The plan's new check has not run yet.",
    beforeRed: { state, reason },
  };
}

export function applySpecified(run: Run, entry: EventOf<'specified'>): RunChange {
  const { spec, from, doubts: warnings = [], withdrawn = [], uncorrected = [] } = entry;
  const formerIndexes = from ?? spec.tasks.map((_task, index) => index);
  const tasks = spec.tasks.map((task, index): TaskProgress => {
    const previousTask = run.tasks[formerIndexes[index] ?? -1];
    const warning = warnings.find((candidate) => candidate.index === index);
    if (previousTask && warning) {
      const { reason } = warning;
      const correction = previousTask.correction && { ...previousTask.correction, doubt: reason };
      return {
        ...previousTask,
        name: task.name,
        state: 'unverified',
        reason,
        correction,
        expectedFailures: [],
        beforeRed: undefined,
        isAcceptedByUser: undefined,
      };
    }
    if (previousTask && previousTask.acceptedAt !== null) return { ...previousTask, name: task.name };
    return task.ticked
      ? { ...createPendingTask(task), state: 'approved', reason: 'Ticked in the plan.' }
      : createPendingTask(task);
  });
  const updateTaskIndex = (iteration: Iteration): Iteration => {
    if (!from || iteration.stage !== 'task') return iteration;
    const index = iteration.task === null ? -1 : from.indexOf(iteration.task);
    return { ...iteration, task: index < 0 ? null : index, job: `task-${index + 1}` };
  };
  const questions = run.questions
    .filter(({ id }) => !withdrawn.includes(id))
    .map((question) => {
      const index = from && question.task !== undefined ? from.indexOf(question.task) : question.task;
      return index === question.task ? question : { ...question, task: index === -1 ? undefined : index };
    });
  const isGateWithdrawn =
    run.state === 'waiting' && run.questions.some(({ id, halts }) => halts && withdrawn.includes(id));
  return {
    spec,
    tasks: tasks.map((task, index) => (uncorrected.includes(index) ? dropObsoleteCorrection(task) : task)),
    questions,
    iterations: run.iterations.map(updateTaskIndex),
    canResumeSpeculation: false,
    rechecked: null,
    ...(isGateWithdrawn && {
      state: run.parent ? 'queued' : 'paused',
      reason: 'The edit to the plan closed its gate. Resume to continue.',
    }),
  };
}

export function applyReopened(run: Run): RunChange {
  return {
    ...(run.plan && { summarised: false }),
    ...(run.phase && { verification: null }),
    integrated: false,
    pendingMerge: null,
    merge: run.merge.wanted === 'now' ? { ...run.merge, wanted: 'when-done' } : run.merge,
  };
}

export function applyRewritten(run: Run, { commit, base, commits }: EventOf<'rewritten'>): RunChange {
  const findReplacementCommit = (oldCommit: string | null): string | null =>
    oldCommit && oldCommit in commits ? (commits[oldCommit] ?? null) : oldCommit;
  const isLost = (oldCommit: string | null): boolean => oldCommit !== null && findReplacementCommit(oldCommit) === null;
  return {
    head: commit,
    base,
    tasks: run.tasks.map((task) =>
      isLost(task.commit) ? createPendingTask(task) : { ...task, commit: findReplacementCommit(task.commit) },
    ),
    iterations: run.iterations.map((iteration) =>
      isLost(iteration.commit)
        ? { ...iteration, rewound: true }
        : {
            ...iteration,
            from: commits[iteration.from] ?? iteration.from,
            commit: findReplacementCommit(iteration.commit),
          },
    ),
    ...(run.plan && run.tasks.some((task) => isLost(task.commit)) && { summarised: false, baseline: [] }),
  };
}

export function applyRechecked(run: Run, { tasks: results, checks, commit }: EventOf<'rechecked'>): RunChange {
  const tasks = run.tasks.map((task, index): TaskProgress => {
    const result = results.find((candidate) => candidate.index === index);
    if (!result) return task;
    const { beforeRed = { state: task.state, reason: task.reason }, ...rest } = task;
    return result.red ? { ...rest, beforeRed, state: 'unverified', reason: result.red } : { ...rest, ...beforeRed };
  });
  return { tasks, checked: [...run.checked, ...checks], rechecked: commit ?? run.rechecked };
}
