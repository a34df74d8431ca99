import fs from 'node:fs';
import path from 'node:path';
import { getPlanningDirectory } from '../run-context/planning-directory';
import type { Run } from '../runs/model/model';
import { LEARNINGS, LOOP_STATE, PLANNING, RUN_LEARNINGS, RUN_LOOP_STATE } from '../worktrees/overlay-paths';

/** Returns the paths of the loop's state and the agents' learnings. They are GSD's only if the project uses GSD. */
export function getLoopFiles({ origin, plan }: Run): { loopState: string; learnings: string } {
  const usesGsd = Boolean(plan?.summaryPath) || fs.existsSync(path.join(getPlanningDirectory(origin), PLANNING));
  return usesGsd
    ? { loopState: LOOP_STATE, learnings: LEARNINGS }
    : { loopState: RUN_LOOP_STATE, learnings: RUN_LEARNINGS };
}
