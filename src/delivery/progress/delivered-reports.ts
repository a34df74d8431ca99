// The summaries and verification reports that merges have copied to the checkout. Git does not track them, so they stay
// there whichever branch is checked out.
import path from 'node:path';
import { readCopiedFiles } from '../../planning/overlay/checkout-sync';
import { getVerificationPath } from '../../plans/formats/gsd/paths';
import type { RunRepository } from '../../run-context/context';
import { layout } from '../../runs/journal/layout';
import type { RunSummary } from '../../runs/model/model';
import { getOriginDirectory } from '../../runs/model/paths';
import { createRunFinder, flattenRunTree, listChildRuns } from '../../runs/model/tree';
import { isRunInProject, type ProjectRef } from '../../runs/policy/requests';
import { readBytes } from '../../util/files';

export type RunList = Pick<RunRepository, 'stateDirectory' | 'listRuns' | 'findRun'>;

export interface DeliveredReports {
  run: RunSummary;
  files: string[];
  /** The plan runs whose work each file reports. */
  plansByFile: Map<string, RunSummary[]>;
  /** Lists the `files` that the checkout has exactly as the run wrote them. Any other is the user's own claim. */
  listUnedited: () => string[];
}

/** Lists the reports of each root run that has been merged at some time, into any branch. */
export function listDeliveredReports(repository: RunList, project: ProjectRef): DeliveredReports[] {
  const runs = repository.listRuns().filter((run) => isRunInProject(run, project));
  const find = createRunFinder(runs);
  return runs
    .filter(({ parent, state, undoCommit }) => !parent && (state === 'merged' || undoCommit))
    .map((run) => {
      const plansByFile = new Map<string, RunSummary[]>();
      for (const member of flattenRunTree(run, find)) {
        const file = member.phase ? getVerificationPath(member.phase) : member.plan?.summaryPath;
        if (file) plansByFile.set(file, member.phase ? listChildRuns(member, find) : [member]);
      }
      const files = [...plansByFile.keys()];
      const listUnedited = (): string[] => {
        const copies = readCopiedFiles(layout.getRunDirectory(repository.stateDirectory, run.id));
        return files.filter((file) => {
          const copy = copies.get(file);
          return copy && readBytes(path.join(getOriginDirectory(project), file))?.equals(copy);
        });
      };
      return { run, files, plansByFile, listUnedited };
    });
}
