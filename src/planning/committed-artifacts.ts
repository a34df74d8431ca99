// Reads a PRP run's artifacts from the commits that added them.
import { readBlob } from '../git/objects';
import { type Artifact, parseArtifact } from '../prp/parse';
import type { EventOf } from '../runs/model/events';
import type { PrpRun } from '../runs/model/model';
import { decodeText } from '../util/text';
import { toRepositoryPath } from '../worktrees/workspace';

const STAGE_BY_ARTIFACT = { investigation: 'investigate', plan: 'plan', report: 'implement', review: 'review' };

/** Reads an artifact as its stage committed it: the plugin may have moved it since, and the worktree may be deleted. */
export async function readCommittedArtifact(
  run: PrpRun,
  kind: EventOf<'artifact'>['kind'],
): Promise<(Artifact & { commit: string }) | null> {
  const file = run.artifacts[kind];
  const commit = run.iterations.findLast(
    (iteration) => iteration.stage === STAGE_BY_ARTIFACT[kind] && iteration.commit,
  )?.commit;
  const content = file && commit && (await readBlob(run.origin.checkout, commit, toRepositoryPath(run.origin, file)));
  return content ? { ...parseArtifact(file, decodeText(content)), commit } : null;
}
