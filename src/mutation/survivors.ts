// Keeps the surviving mutants of the plans on a branch in step with that branch.
import { decodeBlobText } from '../audit/change/read-change';
import { readBlobs } from '../git/objects';
import type { RunContext } from '../run-context/context';
import type { Run } from '../runs/model/model';
import type { SurvivingMutant } from '../runs/model/mutation';
import { listRunsOnBranch } from '../runs/model/review-items';
import { toRepositoryPath } from '../worktrees/workspace';
import { mapUnchangedLines } from './line-map';
import { type FileMutant, listFileMutants } from './selection';

async function readFileVersions({ origin }: Run, file: string, commits: string[]): Promise<(string | null)[]> {
  const names = commits.map((commit) => `${commit}:${toRepositoryPath(origin, file)}`);
  return (await readBlobs(origin.checkout, names)).map(decodeBlobText);
}

/**
 * Renumbers the survivors' lines for the run's head. A survivor whose line was edited or deleted no longer exists, and
 * does not count as tested.
 */
export async function relocateSurvivors(ctx: RunContext): Promise<void> {
  const { run, services } = ctx;
  if (run.integrated) return;
  for (const { id, mutation } of listRunsOnBranch(run, services.getRun)) {
    if (!mutation || mutation.commit === run.head) continue;
    const survived: SurvivingMutant[] = [];
    for (const [file, survivors] of Map.groupBy(mutation.survived, ({ path }) => path)) {
      const [before, after] = await readFileVersions(run, file, [mutation.commit, run.head]);
      const lineMap = mapUnchangedLines(before ?? after ?? '', after ?? '');
      for (const survivor of survivors) {
        const line = after ? lineMap.get(survivor.line) : undefined;
        if (line) survived.push({ ...survivor, line });
      }
    }
    if (mutation.survived.every(({ line }, index) => survived[index]?.line === line)) continue;
    const tested = mutation.tested - mutation.survived.length + survived.length;
    services.getContext(id).record({ type: 'mutants-updated', ...mutation, commit: run.head, tested, survived });
  }
}

/** Generates the mutant of `survivor` again, on the run's head. */
export async function recreateMutant(run: Run, survivor: SurvivingMutant): Promise<FileMutant | undefined> {
  const [content] = await readFileVersions(run, survivor.path, [run.head]);
  const mutants = await listFileMutants(survivor.path, content ?? '', () => new Set([survivor.line]));
  return mutants.find(({ change, occurrence }) => change === survivor.change && occurrence === survivor.occurrence);
}
