import { getPlanFormat } from '../../plans/formats/registry';
import type { Plan } from '../../plans/model/types';
import { getOriginDirectory } from '../../runs/model/paths';
import { isRunInProject, type RequestOf } from '../../runs/policy/requests';
import { RalphError } from '../../util/errors';
import type { Runner } from '../core/runner';

/** Throws `may-be-finished` before a new run repeats work that `plan` does not record, unless the user has confirmed. */
export function requireUnfinished(runner: Runner, { project, unfinished }: RequestOf<'start'>, plan: Plan): void {
  if (unfinished || plan.summaryPath) return;
  const latestRun = runner.listRuns().find((run) => isRunInProject(run, project) && run.plan?.path === plan.path);
  const isMerged = latestRun?.state === 'merged';
  if (latestRun?.startedAt && !isMerged) return;
  const evidence =
    isMerged && !plan.items.done
      ? `the run ${latestRun.id} was merged`
      : getPlanFormat(plan.path).findCompletionEvidence?.(plan, getOriginDirectory(project), new Date());
  if (!evidence) return;
  throw new RalphError(
    'may-be-finished',
    `${plan.id} has no checked task, but may be finished: ${evidence}. If it is not, confirm the run (--unfinished, in the CLI).`,
  );
}
