// The part of the fold that handles iterations and the task states that they change.
import type { EventOf, TimedEvent } from './events';
import type { Iteration, Run, RunChange, TaskProgress } from './model';
import { findIteration, isJudgeable } from './queries';

export function createPendingTask({ name, human }: { name: string; human: boolean }): TaskProgress {
  return {
    name,
    human,
    state: 'pending',
    commit: null,
    reason: '',
    proof: null,
    expectedFailures: [],
    acceptedAt: null,
  };
}

const omitCheckingFlag = (task: TaskProgress): TaskProgress =>
  task.isChecking ? { ...task, isChecking: undefined } : task;

export function resetRunningTasks(tasks: TaskProgress[]): TaskProgress[] {
  return tasks.map((task) => (task.state === 'running' ? { ...task, state: 'pending' } : task));
}

export function updateIteration(run: Run, number: number, change: Partial<Iteration>): Iteration[] {
  return run.iterations.map((iteration) => (iteration.number === number ? { ...iteration, ...change } : iteration));
}

export function applyIterationStarted(run: Run, entry: TimedEvent<'iteration-started'>): RunChange {
  const { stage, job, title, task, from, at, agentName = null, model = null } = entry;
  const number = run.iteration + 1;
  const outcome = { endedAt: null, agent: null, judgement: null, commit: null, snapshot: null, rewound: false };
  return {
    iteration: number,
    iterations: [
      ...run.iterations,
      {
        number,
        stage,
        job,
        title,
        task,
        from,
        agentName,
        model,
        startedAt: at,
        ...outcome,
        ...(run.speculation && { isSpeculative: true }),
      },
    ],
    toJudge: null,
    midJob: true,
    canResumeSpeculation: false,
    tasks: run.tasks.map((progress, index) =>
      index === task ? { ...omitCheckingFlag(progress), state: 'running' } : progress,
    ),
    notes: run.notes.map((note) => (note.iteration === null ? { ...note, iteration: number } : note)),
  };
}

export function applyAgentEnded(run: Run, entry: TimedEvent<'agent-ended'>): RunChange {
  const { outcome, reason, message, costUsd, onSubscription, tokens, denials, mayHaveStrayed, touched } = entry;
  const { at, iteration = run.iteration, model } = entry;
  const agent = { outcome, reason, message, costUsd, onSubscription, tokens, denials, mayHaveStrayed, touched };
  return {
    iterations: updateIteration(run, iteration, { agent, endedAt: at, ...(model && { model }) }),
    toJudge: isJudgeable(agent) ? iteration : null,
    costUsd: costUsd === null ? run.costUsd : (run.costUsd ?? 0) + costUsd,
  };
}

function clearExpectedFailures(task: TaskProgress, passedCommands: string[]): TaskProgress {
  if (!task.expectedFailures.length) return task;
  const expectedFailures = task.expectedFailures.filter((command) => !passedCommands.includes(command));
  return expectedFailures.length || task.correction
    ? { ...task, expectedFailures }
    : { ...task, expectedFailures, state: 'verified', reason: 'Its checks pass now.' };
}

export function applyJudged(run: Run, entry: EventOf<'judged'>): RunChange {
  const {
    verdict,
    reason,
    checks,
    findings,
    remarks,
    files,
    output,
    commit,
    snapshot,
    iteration = run.iteration,
  } = entry;
  const { proof, without, correction, kept } = entry;
  const judgement = { verdict, reason, checks, findings, remarks, files, output, proof, without, correction, kept };
  const iterations = updateIteration(run, iteration, { judgement, commit: commit ?? null, snapshot: snapshot ?? null });
  const updateTask = (tasks: TaskProgress[], change: Partial<TaskProgress>): TaskProgress[] =>
    tasks.map((task, index) =>
      index === findIteration(run, iteration)?.task ? { ...omitCheckingFlag(task), ...change } : task,
    );

  if (commit === undefined) {
    const tasks = updateTask(run.tasks, { state: verdict === 'held' ? 'held' : 'failed', reason });
    const failed = verdict !== 'held';
    const failures = run.failures + Number(failed);
    return { iterations, tasks, toJudge: failed ? null : iteration, failures, canResumeSpeculation: false };
  }
  const accepted = { iterations, toJudge: null, midJob: false, failures: 0, answer: null, waived: [] };
  if (run.pendingMerge?.fault) {
    return {
      ...accepted,
      pendingMerge: { ...run.pendingMerge, commit, checks, conflicts: [], fault: null, repaired: true },
    };
  }
  const listCommands = (weight: string): string[] =>
    checks.filter((check) => check.weight === weight).map((check) => check.command);
  const tasks = updateTask(
    run.tasks.map((task) => clearExpectedFailures(task, listCommands('pass'))),
    {
      state: findings.length ? 'approved' : verdict,
      commit,
      reason,
      proof: proof?.kind ?? null,
      correction: correction?.pending ? correction : undefined,
      expectedFailures: listCommands('red-on-purpose'),
      acceptedAt: iteration,
    },
  );
  // A command or a test that now passes must keep passing.
  const baseline = run.baseline.map(
    (baselineCheck) =>
      checks.find(
        ({ command, outcome, weight, localFiles }) =>
          command === baselineCheck.command && !localFiles && (outcome === 'passed' || weight === 'pass'),
      ) ?? baselineCheck,
  );
  // The speculative iterations become ordinary ones, and their job goes on.
  const nextJob = run.speculation !== null &&
    run.iteration > iteration && {
      iterations: iterations.map((other) => (other.number > iteration ? { ...other, from: commit } : other)),
      toJudge: run.toJudge,
      midJob: true,
    };
  return { ...accepted, ...nextJob, tasks, baseline, head: commit, speculation: null };
}

/**
 * Removes the task's pending correction. The task becomes verified with `reason`, unless it has another reason to stay
 * unverified.
 */
export function resolveCorrection({ correction, ...task }: TaskProgress, reason: string): TaskProgress {
  const unverifiedReason =
    correction?.doubt ?? (task.expectedFailures.length ? 'It leaves checks failing on purpose.' : '');
  const status = unverifiedReason
    ? { state: 'unverified' as const, reason: unverifiedReason }
    : { state: 'verified' as const, reason };
  return task.beforeRed ? { ...task, beforeRed: status } : { ...task, ...status };
}

export function applyCorrected(run: Run, { task: index }: EventOf<'corrected'>): RunChange {
  const approveCorrection = (task: TaskProgress): TaskProgress =>
    resolveCorrection(task, `Passed, as corrected: \`${task.correction?.proposed}\`.`);
  return { tasks: run.tasks.map((task, taskIndex) => (taskIndex === index ? approveCorrection(task) : task)) };
}

export function applyCorrectionDropped(run: Run, { task: index }: EventOf<'correction-dropped'>): RunChange {
  const task = run.tasks[index];
  if (!task?.correction) return {};
  const { original, proposed } = task.correction;
  const resolvedTask = resolveCorrection(task, `Passed, as the plan has it: \`${original}\`.`);
  const acceptingIteration = findIteration(run, task.acceptedAt);
  if (acceptingIteration?.judgement?.proof?.command !== proposed) return { tasks: run.tasks.with(index, resolvedTask) };
  // A refused command proves nothing.
  return {
    tasks: run.tasks.with(index, { ...resolvedTask, proof: null }),
    iterations: updateIteration(run, acceptingIteration.number, {
      judgement: { ...acceptingIteration.judgement, proof: undefined },
    }),
  };
}

/** Restores a task's expected failures, except those that passed in one of `keptIterations`. */
function restoreExpectedFailures(task: TaskProgress, keptIterations: Iteration[]): TaskProgress {
  const acceptingIteration = keptIterations.find(({ commit }) => commit === task.commit);
  const checks = keptIterations
    .filter(({ number }) => acceptingIteration && number >= acceptingIteration.number)
    .flatMap((candidate) => candidate.judgement?.checks ?? []);
  const expectedFailures = (acceptingIteration?.judgement?.checks ?? [])
    .filter(({ weight }) => weight === 'red-on-purpose')
    .map(({ command }) => command)
    .filter(
      (expectedCommand) => !checks.some(({ command, weight }) => command === expectedCommand && weight === 'pass'),
    );
  const hasExpectedFailures = expectedFailures.length > 0 && task.state !== 'approved';
  return hasExpectedFailures
    ? {
        ...task,
        expectedFailures,
        state: 'unverified',
        reason: acceptingIteration?.judgement?.reason ?? '',
        beforeRed: undefined,
      }
    : task;
}

export function applyRewound(run: Run, { iteration, commit, base = run.base }: EventOf<'rewound'>): RunChange {
  const keptIterations = run.iterations.filter(
    (candidate) => candidate.commit && !candidate.rewound && candidate.number <= iteration,
  );
  const shouldKeepTask = ({ acceptedAt, state, human, commit: taskCommit }: TaskProgress): boolean => {
    if (acceptedAt === null) return state === 'approved';
    // A manual commit is ordered after the iteration that it followed, and so is a checkpoint's answer.
    const isManualCommit = taskCommit !== null && !run.iterations.some((candidate) => candidate.commit === taskCommit);
    if (isManualCommit)
      return (
        taskCommit === commit ||
        keptIterations.some(({ number, job }) => number > acceptedAt && !job.startsWith('merge-'))
      );
    return acceptedAt + Number(human) <= iteration;
  };
  const tasks = run.tasks.map((task) =>
    shouldKeepTask(task) ? restoreExpectedFailures(task, keptIterations) : createPendingTask(task),
  );
  return {
    head: commit,
    base,
    midJob: false,
    canResumeSpeculation: false,
    rechecked: null,
    tasks,
    questions: run.questions.filter(({ task }) => task !== undefined && tasks[task]?.state !== 'pending'),
    reviews: [],
    mutation: null,
    iterations: run.iterations.map((candidate) =>
      candidate.number > iteration || candidate.job.startsWith('review-') ? { ...candidate, rewound: true } : candidate,
    ),
    toJudge: null,
    failures: 0,
    answer: null,
    waived: [],
    baseline: [],
    summarised: false,
    pendingMerge: null,
    merge: { wanted: 'no', allowUnverified: false },
  };
}
