import type { Run } from '../model/model';
import { HALTED } from '../model/queries';
import { findOpenGate, type Question } from '../model/questions';
import { type Finder, listChildRuns } from '../model/tree';

/** A gate, or a run that has halted by itself and not because of a member. */
export interface Blocker {
  run: Run;
  gate: Question | null;
}

export function listBlockers(run: Run, find: Finder<Run>): Blocker[] {
  const descendantBlockers = listChildRuns(run, find).flatMap((child) => listBlockers(child, find));
  const gate = findOpenGate(run);
  // A group repeats a member's halt, which is reported once: a stuck state on the member, and a halt by the user on the
  // group.
  const isBlockedItself =
    run.state === 'stuck'
      ? !descendantBlockers.some((blocker) => blocker.run.state === 'stuck')
      : HALTED.includes(run.state);
  if (!gate && !isBlockedItself) return descendantBlockers;
  return [{ run, gate }, ...descendantBlockers.filter((blocker) => blocker.gate || blocker.run.state !== run.state)];
}
