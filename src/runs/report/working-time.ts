// The time that agents and checks took. Waiting for the user is not included, and parallel work is added up.
import { formatDuration } from '../../util/format';
import type { Run } from '../model/model';
import { listAllIterations } from '../model/queries';

export interface WorkingTime {
  agentMs: number;
  checkMs: number;
}

export function sumWorkingTime(runs: Run[]): WorkingTime {
  const agentDurations = runs
    .flatMap(listAllIterations)
    .map(({ startedAt, endedAt }) => Date.parse(endedAt ?? startedAt) - Date.parse(startedAt));
  // A cached result is recorded each time that it is used, with the log of its only execution.
  const checks = runs.flatMap(({ checked, iterations }) => [
    ...checked,
    ...iterations.flatMap(({ judgement }) => judgement?.checks ?? []),
  ]);
  const executions = checks.flatMap((check) => check.steps ?? check);
  const checkDurations = new Map(executions.map(({ log, durationMs }) => [log, durationMs]));
  const sum = (durations: number[]): number => durations.reduce((total, duration) => total + duration, 0);
  return { agentMs: sum(agentDurations), checkMs: sum([...checkDurations.values()]) };
}

export function formatWorkingTime({ agentMs, checkMs }: WorkingTime): string {
  return `Agents ${formatDuration(agentMs)}, checks ${formatDuration(checkMs)}`;
}
