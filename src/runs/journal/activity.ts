import type { Activity } from '../../agents/common/types';
import { layout } from './layout';
import { parseLine, readLines } from './lines';

export interface TimedActivity extends Activity {
  at: string;
}

/** Reads the agent activity of `iteration` after byte `offset`. Pass the returned offset back to get only new steps. */
export function readActivity(
  stateDirectory: string,
  runId: string,
  iteration: number,
  offset = 0,
): { steps: TimedActivity[]; offset: number } {
  const chunk = readLines(layout.getActivityPath(stateDirectory, runId, iteration), offset);
  return {
    steps: chunk.lines.flatMap((line) => (parseLine(line) as TimedActivity | null) ?? []),
    offset: chunk.offset,
  };
}
