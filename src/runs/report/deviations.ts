// The deviations from their tasks that agents report, and whether a repair has resolved them.
import { listFieldValues, readSignal } from '../../agents/common/exit-signal';
import { extractDeviations } from '../../plans/formats/gsd/documents/summary';
import { computeDigest } from '../../util/text';
import type { Run } from '../model/model';
import { listAcceptedIterations } from '../model/queries';

interface Deviation {
  /** What a repair's agent names in a `RESOLVED` line. */
  id: string;
  text: string;
  isResolved: boolean;
}

/** A repair in any of `treeRuns` may resolve a deviation of any other. */
export function listResolvedDeviationIds(treeRuns: Run[]): Set<string> {
  const ids = treeRuns
    .flatMap(listAcceptedIterations)
    .filter(({ stage, judgement }) => stage === 'repair' && judgement?.files.length)
    .flatMap(({ agent }) => listFieldValues(agent?.message ?? '', 'RESOLVED'))
    .flatMap((value) => value.split(/\W+/));
  return new Set(ids);
}

export function listDeviations(run: Run, resolvedIds: Set<string>): Deviation[] {
  return listAcceptedIterations(run)
    .flatMap(({ agent }) => extractDeviations(readSignal(agent?.message ?? '').finalMessage))
    .map((text) => {
      const id = computeDigest(`${run.id} ${text}`).slice(0, 6);
      return { id, text, isResolved: resolvedIds.has(id) };
    });
}
