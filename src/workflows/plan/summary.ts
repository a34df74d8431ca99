// Writes a finished plan's SUMMARY.md. Each delivery brings it up to date.
import { renderSummary } from '../../delivery/progress/summary';
import { listChangedFiles } from '../../git/objects';
import { commitFiles } from '../../jobs/commit';
import { readOriginalFile } from '../../planning/planning-files';
import type { ParsedPlan } from '../../plans/formats/common/types';
import { getPlanFormat } from '../../plans/formats/registry';
import { readPlanText } from '../../plans/parsing/read-file';
import type { RunReader, RunWriter } from '../../run-context/context';
import { getWorkspace } from '../../run-context/locations';
import type { SummaryInputs } from '../../runs/model/events';
import type { PlanRun } from '../../runs/model/model';
import { tryOrNull } from '../../util/errors';
import { readBytes } from '../../util/files';
import { formatLocalDate, toSingleLine } from '../../util/format';
import { markGeneratedText } from '../../util/generated-text';
import { isSameContent, putFile } from '../../worktrees/files';
import { isPlanning } from '../../worktrees/overlay-paths';
import { toAbsolutePath, toProjectPath } from '../../worktrees/workspace';

async function readSummaryInputs(ctx: RunReader<PlanRun>): Promise<SummaryInputs> {
  const { run } = ctx;
  const { plan } = run;
  // The paths in a plan, which depend on the project's shape, are not needed.
  const parsePlan = (): ParsedPlan =>
    getPlanFormat(plan.path).parse(readPlanText(toAbsolutePath(getWorkspace(ctx), plan.path)), plan.id, {
      name: '',
      entries: [],
    });
  const { requirements = [], userSetup = [] } = tryOrNull(parsePlan)?.content ?? {};
  const changes = await listChangedFiles(run.worktree, run.base, run.head);
  return {
    files: changes
      .map(({ path, status }) => ({ path: toProjectPath(run.origin, path), status }))
      .filter(({ path }) => !isPlanning(path)),
    requirements,
    hasUserSetup: userSetup.length > 0,
    durationMs: Date.now() - Date.parse(run.startedAt ?? run.createdAt),
    date: formatLocalDate(),
  };
}

/** Writes and commits the summary. One that the user wrote, or that the plan requested, is left unchanged. */
export async function ensureSummary(ctx: RunWriter<PlanRun>): Promise<void> {
  const { run } = ctx;
  const { plan } = run;
  if (!plan.summaryPath) return run.summarised ? undefined : ctx.record({ type: 'summarised', commit: run.head });
  const file = toAbsolutePath(getWorkspace(ctx), plan.summaryPath);
  if (run.summarised && (run.pendingMerge || readBytes(file))) return;
  const inputs = await readSummaryInputs(ctx);
  const existingContent = readBytes(file);
  if (!existingContent || isSameContent(existingContent, await readOriginalFile(ctx, plan.summaryPath, run.base)))
    putFile(file, markGeneratedText(renderSummary(ctx, run, inputs)));
  const subject = `docs(${plan.id}): complete ${toSingleLine(run.title, 60).replace(/\.$/, '')} plan`;
  ctx.record({ type: 'summarised', commit: await commitFiles(ctx, [plan.summaryPath], subject), inputs });
}
