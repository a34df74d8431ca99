// Adopts a plan that was finished manually or with `ralph`. That claim is verified like an agent's.
import { resolveFindings } from '../../audit/audit-change';
import { type CheckEvidence, classifyCheckResult, getUnverifiedReason } from '../../checks/verdict';
import { listChangedFiles, resolveTree } from '../../git/objects';
import { resolveBranchTip, resolveHead } from '../../git/repository';
import { commitWork } from '../../jobs/commit';
import type { RunWriter } from '../../run-context/context';
import { getWorkspace } from '../../run-context/locations';
import type { Check, TaskSpec } from '../../runs/model/events';
import type { PlanRun, Run } from '../../runs/model/model';
import { isAccepted } from '../../runs/model/queries';
import { getProjectDirectory } from '../../runs/model/paths';
import { isEvidence } from '../../shell/normalize/evidence';
import { formatList, toSingleLine } from '../../util/format';
import { listValidationCommands } from '../../verification/checks';
import { collectFindings, formatFindings } from '../../verification/findings';
import { runRequiredChecks } from '../../verification/results';
import { findUnsafeChanges } from '../../verification/unsafe-changes';
import { requireTools } from '../../verification/validation';
import { isOverlay, isPlanning } from '../../worktrees/overlay-paths';
import { readRalphProgress } from '../../worktrees/ralph-progress';
import { snapshotWorktree } from '../../worktrees/snapshot';
import { isNamed, toProjectPath } from '../../worktrees/workspace';

export function isMarkedFinished(run: Run): boolean {
  const checkboxes = run.iteration === 0 ? readRalphProgress(getProjectDirectory(run))?.boxes : undefined;
  return Boolean(checkboxes?.length && checkboxes.every(Boolean));
}

function classifyResult(
  result: Check,
  canFail = isEvidence(result.command),
): { weight: string; warning: string | null } {
  const evidence: CheckEvidence = { ...result, canFail, base: null, isExpectedFailure: false };
  return {
    weight: classifyCheckResult(evidence, { baseHadTests: false, testsMayVanish: true }),
    warning: result.localFiles
      ? `it needs ${formatList(result.localFiles)}, which git ignores`
      : getUnverifiedReason(evidence),
  };
}

/** Returns why `task` is not done, or else whether a check among `results` proves that it is. */
function judgeTask(
  task: TaskSpec,
  results: Check[],
  changed: string[],
): { error?: string; warning?: string | null; proven: boolean; touched: boolean } {
  let proven = false;
  let firstWarning: string | null = null;
  const touched = changed.some((file) => isNamed(task.files, file));
  for (const { command, evidence } of task.verify) {
    const result = { ...results.find((check) => check.command === command)!, role: 'verify' as const };
    const { weight, warning } = classifyResult(result, evidence);
    if (weight === 'fail')
      return {
        error: `"${toSingleLine(task.name)}" is not done: \`${command}\` failed (${result.detail}).`,
        proven,
        touched,
      };
    proven ||= weight === 'pass';
    firstWarning ??= warning;
  }
  const untouched = task.files.length > 0 && !touched && !proven;
  return {
    error: untouched ? `"${toSingleLine(task.name)}" is not done: none of its files has changed.` : undefined,
    warning: firstWarning,
    proven,
    touched,
  };
}

/**
 * Checks the open tasks against the current worktree. Resolves to why the plan is not finished, or to null once it is
 * adopted.
 */
export async function adoptFinishedWork(ctx: RunWriter<PlanRun>): Promise<string | null> {
  const { run } = ctx;
  const workspace = getWorkspace(ctx);
  const tip = await resolveBranchTip(run.worktree, run.branch);
  const snapshot = await snapshotWorktree(workspace, { commit: tip, branch: run.branch }, { named: run.spec.files });
  const baseCommit = run.iterations.findLast((iteration) => iteration.commit && !iteration.rewound)?.commit ?? run.base;
  const files = (await listChangedFiles(run.worktree, baseCommit, snapshot.tree))
    .map(({ path, status }) => ({ file: toProjectPath(workspace, path), tracked: status !== 'added' }))
    .flatMap(({ file, tracked }) => (isOverlay(workspace, file, tracked) ? [] : file));
  if (files.every((file) => isPlanning(file) && !isNamed(run.spec.files, file)))
    return 'Nothing has changed in its worktree.';

  const openTasks = run.spec.tasks
    .map((task, index) => ({ task, index }))
    .filter(({ index }) => !isAccepted(run.tasks[index] ?? { state: 'pending' }));
  const validation = listValidationCommands(run);
  const combinedTask = {
    text: openTasks.map(({ task }) => task.text).join('\n'),
    files: run.spec.files,
    allow: openTasks.flatMap(({ task }) => task.allow ?? []),
  };
  const commands = [...validation, ...openTasks.flatMap(({ task }) => task.verify.map(({ command }) => command))];
  const { findings: auditFindings } = await collectFindings(
    ctx,
    { tree: snapshot.tree, files, from: baseCommit },
    combinedTask,
    commands,
  );
  const unsafeChanges = await findUnsafeChanges(
    ctx,
    { files, forced: snapshot.forced, from: baseCommit },
    combinedTask,
  );
  if (unsafeChanges.faults.length) return unsafeChanges.faults.join(' ');
  const findings = resolveFindings([...auditFindings, ...unsafeChanges.findings], {});
  const findingWarnings = formatList([...formatFindings(findings, 'held'), ...formatFindings(findings, 'failed')], 3);

  const tasks: { index: number; verified: boolean; reason: string }[] = [];
  const requiredChecks = [...new Set(commands)].map((command) => ({
    command,
    role: 'validation' as const,
    canFail: true,
    isExpectedFailure: false,
    base: null,
  }));
  const baseTree = await resolveTree(run.worktree, baseCommit);
  const work = {
    ...snapshot,
    baseTree,
    declaredFiles: openTasks.flatMap(({ task }) => task.files),
    ignoredProducts: [],
  };
  const results = requireTools((await runRequiredChecks(ctx, requiredChecks, work)).map(([result]) => result));
  const validated = results.some(
    (result) => validation.includes(result.command) && !result.localFiles && classifyResult(result).weight === 'pass',
  );
  for (const { task, index } of openTasks) {
    const judged = judgeTask(task, results, files);
    if (judged.error) return judged.error;
    const warning = findingWarnings || judged.warning;
    const verified =
      !task.human && !warning && (judged.proven || (validated && (judged.touched || !task.files.length)));
    const unverifiedReason = task.human ? 'nobody answered this checkpoint here' : warning || 'no check could tell';
    tasks.push({
      index,
      verified,
      reason: `Done outside the loop${verified ? ', and its checks pass' : `; ${unverifiedReason}`}.`,
    });
  }
  const errorOutput = snapshot.files.length ? await commitWork(ctx, `feat(${run.plan.id}): finish the plan`) : null;
  if (errorOutput) return `Its last changes could not be committed: ${errorOutput}`;
  ctx.record({ type: 'adopted', commit: await resolveHead(run.worktree), tasks });
  return null;
}
