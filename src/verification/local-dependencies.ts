// Validates committed work that was accepted although a command passed only with files that git ignores.
import path from 'node:path';
import { resolveTree } from '../git/objects';
import { resolveRevision } from '../git/repository';
import { listRunWithDescendants, type RunReader, type RunWriter } from '../run-context/context';
import type { Check } from '../runs/model/events';
import { getProjectDirectory } from '../runs/model/paths';
import { tryLstat } from '../util/files';
import { CheckRunner } from './check-runner';
import { runWorktreeCheck } from './checks';
import { isNewFailure } from './validation';

interface LocalDependency {
  /** The accepted commit that needs the files. */
  commit: string;
  /** The files are in the worktree of the run under validation. */
  isAvailable: boolean;
}

/** Lists one entry for the run, and for each descendant, whose latest accepted result of `command` has `localFiles`. */
function listLocalDependencies(ctx: RunReader, command: string): LocalDependency[] {
  const isPresent = (file: string): boolean => tryLstat(path.join(getProjectDirectory(ctx.run), file)) !== null;
  return listRunWithDescendants(ctx).flatMap(({ id, iterations }) => {
    const latest = iterations
      .flatMap(({ commit, rewound, judgement }) =>
        commit && !rewound ? (judgement?.checks ?? []).map((check) => ({ ...check, commit })) : [],
      )
      .findLast((check) => check.command === command);
    if (!latest?.localFiles) return [];
    return { commit: latest.commit, isAvailable: id === ctx.run.id && latest.localFiles.some(isPresent) };
  });
}

/** Whether clean checkouts of the commits in `dependencies` already have everything that fails in `failure`. */
async function isExplainedFailure(ctx: RunWriter, failure: Check, dependencies: LocalDependency[]): Promise<boolean> {
  const results: Check[] = [];
  for (const { commit } of dependencies) {
    const tree = await resolveRevision(ctx.run.worktree, `${commit}^{tree}`);
    const options = { reusesFailures: true, shouldConfirm: () => false };
    if (tree) results.push(...(await new CheckRunner(ctx).run(tree, [failure.command], options)));
  }
  const knownFailures = results.flatMap(({ failures }) => failures ?? []);
  return results.some((result) => !isNewFailure(failure, { ...result, failures: result.failures && knownFailures }));
}

/**
 * `results` are from a clean checkout of HEAD of the run's worktree. A failing command that needs ignored files runs
 * again in that worktree. If the files are not there, its result is omitted, unless it has a new failure.
 */
export async function resolveLocalDependencies(ctx: RunWriter, results: Check[]): Promise<Check[]> {
  const resolved: Check[] = [];
  for (const result of results) {
    const dependencies = result.outcome === 'passed' ? [] : listLocalDependencies(ctx, result.command);
    if (dependencies.some(({ isAvailable }) => isAvailable))
      resolved.push(await runWorktreeCheck(ctx, result.command, await resolveTree(ctx.run.worktree, 'HEAD')));
    else if (!(await isExplainedFailure(ctx, result, dependencies))) resolved.push(result);
  }
  return resolved;
}
