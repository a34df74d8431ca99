// Pure functions of one run's state, and the constants that they compare it with.
import { isTaskPlan } from '../../plans/formats/task';
import type { AgentEnding, RunState } from './events';
import type { Iteration, Run, RunSummary, TaskProgress, TaskState } from './model';

/** A `lockfiles` value that matches no fingerprint, so that set-up runs again even in the middle of a task. */
export const NEW_MACHINE = 'none';

const ACCEPTED: readonly TaskState[] = ['verified', 'unverified', 'approved', 'deferred'];
/** The states from which the user resumes a run, most severe first. */
export const HALTED: readonly RunState[] = ['stuck', 'interrupted', 'paused', 'stopped'];

export function isAccepted(task: Pick<TaskProgress, 'state'>): boolean {
  return ACCEPTED.includes(task.state);
}

/** Whether a runner is working on `run`. A group's queued member only waits for its group. */
export function isActive(run: Pick<RunSummary, 'state' | 'parent'>): boolean {
  return run.state === 'running' || run.state === 'limited' || (run.state === 'queued' && run.parent === null);
}

export function isFinished(run: Pick<RunSummary, 'state'>): boolean {
  return run.state === 'done' || run.state === 'merged';
}

/** Stopping a stuck run does not change what it needs. */
export function wasStuck({ state, code }: Pick<RunSummary, 'state' | 'code'>): boolean {
  return state === 'stuck' || code === 'was-stuck';
}

/** Whether `run` has finished its work and waits on unsettled review items. */
export function isInReview(run: RunSummary): boolean {
  return run.state === 'waiting' && run.code === 'review';
}

/** Whether `run` is merged or discarded, so that its subject may have a new run. */
export function isClosed(run: Pick<RunSummary, 'state'>): boolean {
  return run.state === 'merged' || run.state === 'discarded';
}

/** A short name: `02-01`, `phase 02`, `#7`. */
export function formatRunLabel(run: RunSummary): string {
  if (run.plan) return run.plan.id;
  if (run.milestone) return run.milestone.part ? `phase ${run.milestone.part.phases.join(', ')}` : 'milestone';
  if (run.phase) return run.phase.queue ? 'queue' : `phase ${run.phase.number}`;
  return run.issue ? `#${run.issue.number}` : run.id;
}

/** The noun for the run in messages. A queue is stored as a phase run. */
export const getRunNoun = ({ kind, phase }: RunSummary): string => (phase?.queue ? 'queue' : kind);

/** Returns the plan path, phase directory or roadmap directory that `run` was started on. */
export function findSubjectPath(run: RunSummary): string | undefined {
  if (isTaskPlan(run.plan)) return run.plan?.folder;
  return run.plan?.path ?? run.phase?.folder ?? (run.milestone?.part ? undefined : run.milestone?.root);
}

/** The reason of a running run whose pause is pending. */
export const PAUSING = 'Pausing once this iteration has finished.';

export const isPausing = ({ state, reason }: RunSummary): boolean => state === 'running' && reason === PAUSING;

export const NOT_MERGED = 'Not merged.';

export const formatOutdatedFiles = (files: string[]): string =>
  `The latest answers are not in ${files.join(', ')} yet: Merge adds them.`;

/** Whether a requested merge was abandoned. `reason` says why. */
export const isDeclined = ({ reason }: RunSummary): boolean => reason.startsWith(NOT_MERGED);

/** Whether the worktree contains an agent's work that has not been judged yet. */
export function hasUnjudgedWork({ midJob, iterations }: Run): boolean {
  return midJob && !iterations.at(-1)?.judgement;
}

/** Returns the range of commits whose difference is the run's own work, without what it merged from upstream. */
export function getWorkRange({ base, head, upstreamCommits, rounds }: Run): { from: string; to: string } {
  const mergedBase = rounds.findLast((round) => round.base && round.state === 'ended')?.base?.commit;
  return { from: mergedBase ?? upstreamCommits.at(-1) ?? base, to: head };
}

export const listAcceptedIterations = ({ iterations }: Pick<Run, 'iterations'>): Iteration[] =>
  iterations.filter(({ commit, rewound }) => commit && !rewound);

/** Lists every agent process of the run, cancelled ones included, oldest first. */
export const listAllIterations = ({ iterations, cancelledIterations }: Run): Iteration[] =>
  [...iterations, ...cancelledIterations].sort((left, right) => left.number - right.number);

/** Whether an agent's work is judged. Other outcomes, such as a usage limit, do not count as an attempt. */
export const isJudgeable = ({ outcome }: Pick<AgentEnding, 'outcome'>): boolean =>
  ['finished', 'failed', 'timeout', 'silent'].includes(outcome);

/** Returns what the runner is doing for `iteration`, which has no verdict yet, or null if nothing. */
export function getIterationActivity(run: Run, { number, agent }: Iteration): 'working' | 'checking' | null {
  if (!isActive(run) || !findIteration(run, number)) return null;
  if (number === run.toJudge || number === run.speculation?.iteration) return 'checking';
  return number === run.iteration && !agent ? 'working' : null;
}

/** Returns the time, in epoch ms, at which the iteration's checks finished. */
export function getIterationEndTime({ startedAt, endedAt, judgement }: Iteration): number {
  return Date.parse(endedAt ?? startedAt) + (judgement?.checks ?? []).reduce((sum, check) => sum + check.durationMs, 0);
}

/** A repair that the user requested during the review is not part of the unattended run. */
export const isUnattendedIteration = ({ job }: Iteration): boolean => !/^(issue|changes|tests|reassess)-/.test(job);

export function findIteration(run: Run, number: number | null | undefined): Iteration | undefined {
  return run.iterations.find((iteration) => iteration.number === number);
}

/** Returns null if none of `billedItems` has reported a cost. */
export function sumCosts(billedItems: { costUsd: number | null }[]): number | null {
  const costs = billedItems.flatMap(({ costUsd }) => costUsd ?? []);
  return costs.length ? costs.reduce((sum, cost) => sum + cost) : null;
}

export function listFlakyTests(runs: Pick<RunSummary, 'flakyTests'>[]): string[] {
  return [...new Set(runs.flatMap(({ flakyTests }) => flakyTests))];
}

export function listExternalWrites(runs: Pick<RunSummary, 'externalWrites'>[]): string[] {
  return [...new Set(runs.flatMap(({ externalWrites }) => externalWrites))];
}
