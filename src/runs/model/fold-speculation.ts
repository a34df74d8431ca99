// The part of the fold that handles speculative iterations, which start before the previous task has its verdict.
import type { EventOf } from './events';
import { applyJudged, resetRunningTasks } from './fold-iterations';
import type { Iteration, Run, RunChange } from './model';
import { findIteration, isJudgeable } from './queries';

export function applySpeculationStarted(run: Run, entry: EventOf<'speculation-started'>): RunChange {
  const { iteration, commit, files } = entry;
  const checkedIndex = findIteration(run, iteration)?.task;
  return {
    speculation: { iteration, commit, files },
    tasks: run.tasks.map((task, index) =>
      index === checkedIndex ? { ...task, state: 'running', isChecking: true } : task,
    ),
  };
}

/** Returns `run` as it will be if its provisional commit is accepted. A speculative agent's prompt is built from it. */
export function assumeAccepted<Kind extends Run>(run: Kind): Kind {
  if (!run.speculation) return run;
  const judgement = { verdict: 'unverified' as const, reason: '', checks: [], findings: [], remarks: [] };
  return { ...run, ...applyJudged(run, { type: 'judged', ...judgement, ...run.speculation }) };
}

/** Restores the state from before the speculation, except for its cost and its iteration numbers. */
export function applySpeculationCancelled(run: Run, snapshot: string | null): RunChange {
  if (!run.speculation) return {};
  const { iteration: checkedNumber } = run.speculation;
  const checkedIndex = findIteration(run, checkedNumber)?.task;
  const cancelled = run.iterations
    .filter(({ number }) => number > checkedNumber)
    .map((iteration) => (iteration.number === run.iteration ? { ...iteration, snapshot } : iteration));
  return {
    speculation: null,
    iterations: run.iterations.filter(({ number }) => number <= checkedNumber),
    cancelledIterations: [...run.cancelledIterations, ...cancelled],
    canResumeSpeculation: cancelled.length > 0 && snapshot !== null,
    toJudge: checkedNumber,
    tasks: resetRunningTasks(run.tasks).map((task, index) => (index === checkedIndex ? run.tasks[index]! : task)),
    notes: run.notes.map((note) => ((note.iteration ?? 0) > checkedNumber ? { ...note, iteration: null } : note)),
  };
}

export function applySpeculationResumed(run: Run): RunChange {
  const cancelled = run.cancelledIterations.at(-1);
  if (!cancelled) return {};
  const resumed: Iteration = { ...cancelled, from: run.head, snapshot: null };
  const { number, startedAt, agent } = resumed;
  return {
    iterations: [...run.iterations, resumed],
    cancelledIterations: run.cancelledIterations.slice(0, -1),
    canResumeSpeculation: false,
    toJudge: agent && isJudgeable(agent) ? number : null,
    midJob: true,
    tasks: run.tasks.map((task, index) => (index === resumed.task ? { ...task, state: 'running' } : task)),
    notes: run.notes.map((note) =>
      note.iteration === null && note.at <= startedAt ? { ...note, iteration: number } : note,
    ),
  };
}
