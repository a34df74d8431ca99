import type { Iteration, Run } from '../../runs/model/model';
import { getWorkRange, listAllIterations } from '../../runs/model/queries';

type DiffRange = { from: string; to: string };

const toDiffRange = (from: string, to: string | null): DiffRange | null =>
  from && to && from !== to ? { from, to } : null;

/** The two commits between which an iteration made its changes. Null where it made none. */
export function findIterationRange({ from, commit, snapshot }: Iteration): DiffRange | null {
  return toDiffRange(from, commit ?? snapshot);
}

/** Like `findIterationRange`, for the iteration with `iterationNumber` or, without one, for the whole run. */
export function findDiffRange(run: Run, iterationNumber?: number): DiffRange | null {
  const { from, to } = getWorkRange(run);
  if (iterationNumber === undefined) return toDiffRange(from, to);
  const iteration = listAllIterations(run).find(({ number }) => number === iterationNumber);
  return iteration ? findIterationRange(iteration) : null;
}
