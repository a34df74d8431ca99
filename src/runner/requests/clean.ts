// The `clean` request.
import { listRunWithDescendants } from '../../run-context/context';
import { isRunInProject, type Reply, type RequestOf } from '../../runs/policy/requests';
import { getErrorMessage } from '../../util/errors';
import { cleanUpRuns, formatKeptMessage } from '../../workflows/worktree/clean';
import type { Runner } from '../core/runner';

const CLEAN_CONCURRENCY = 4;

export async function handleClean(runner: Runner, { project, run: id }: RequestOf<'clean'>): Promise<Reply> {
  const ids = id
    ? listRunWithDescendants(runner.getContext(id)).map((run) => run.id)
    : runner.listRuns().flatMap((run) => (isRunInProject(run, project) ? run.id : []));
  const runs = ids.filter((runId) => {
    const run = runner.recorder.store.findSummary(runId);
    return run?.hasWorktree || run?.released;
  });
  const trees = [...Map.groupBy(runs, (runId) => runner.getRootId(runId))].map(([root, treeRunIds], index) => {
    const members = treeRunIds.map((runId) => runner.getContext(runId));
    const cleanTree = (): Promise<string[]> => cleanUpRuns(runner.getContext(root), members);
    return runner
      .runWithTreeLock(root, () => runner.runExclusive(`clean ${index % CLEAN_CONCURRENCY}`, cleanTree))
      .catch((error: unknown) => members.map((member) => formatKeptMessage(member, getErrorMessage(error))));
  });
  const messages = (await Promise.all(trees)).flat();
  return { runs: id ? [id] : runs, messages: messages.length ? messages : ['There is no worktree to clean up.'] };
}
