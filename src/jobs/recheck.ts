// A verdict applies to one tree. Once later work changes the tree, the accepted tasks' commands run again.
import { classifyCheckResult, describeFailure } from '../checks/verdict';
import { listChangedFiles } from '../git/objects';
import { relocateCommand } from '../plans/parsing/author-root';
import { formatBulletList } from '../prompts/markdown';
import { recordNotice, type RunContext, type RunReader, type RunWriter } from '../run-context/context';
import { checkOutRunBranch } from '../run-context/group';
import { loadRunTemplates } from '../run-context/locations';
import type { Check, JobKey } from '../runs/model/events';
import type { TaskProgress } from '../runs/model/model';
import { formatRunLabel, isAccepted } from '../runs/model/queries';
import { getProjectDirectory } from '../runs/model/paths';
import { listRunsOnBranch } from '../runs/model/review-items';
import { isGroup } from '../runs/model/tree';
import type { VerifyCommand } from '../shell/normalize/script';
import { pluralize, toSingleLine } from '../util/format';
import { prefetchInParallel } from '../verification/parallel-checks';
import { ensureSetUp } from '../verification/setup-commands';
import { hasSeenLocalFiles, rerunChecks } from '../verification/validation';
import { listVerifyCommands } from '../verification/verify-commands';
import { isPlanning } from '../worktrees/overlay-paths';
import { toProjectPath } from '../worktrees/workspace';
import { tryOptionalWork } from './agent';
import { discardWorkWithBackup } from './discard-work';
import { formatFailingOutput } from './feedback';
import { buildRepairJob } from './repair';
import { type Job, runJob } from './run-job';

/** An accepted task of the run or of a descendant, and the commands that verify it. */
interface TaskClaim {
  owner: RunContext;
  index: number;
  /** Each with the result that the task was accepted on, if the loop ran it. */
  commands: { command: string; base: Check | null }[];
}

function listTaskClaims(ctx: RunContext): TaskClaim[] {
  const members = listRunsOnBranch(ctx.run, ctx.services.getRun);
  return members.flatMap((run) =>
    run.tasks.flatMap((task, index) => {
      if (!task.commit || !(task.beforeRed || task.state === 'verified' || task.state === 'approved')) return [];
      const owner = ctx.services.getContext(run.id);
      const isCurrentRun = run.id === ctx.run.id;
      const checks = run.iterations.find(({ commit }) => commit === task.commit)?.judgement?.checks ?? [];
      // They passed on files outside git, which only that worktree has.
      if (!isCurrentRun && checks.some(hasSeenLocalFiles)) return [];
      const commands = listVerifyCommands(owner, index)
        .filter(({ command, evidence }) => evidence && !task.expectedFailures.includes(command))
        .map(({ command }) => ({
          command: isCurrentRun
            ? command
            : relocateCommand(command, run.spec.authorRoots, getProjectDirectory(ctx.run)),
          base: checks.find((check) => check.command === command) ?? null,
        }));
      return commands.length ? { owner, index, commands } : [];
    }),
  );
}

const listClaimCommands = (claims: TaskClaim[]): string[] => [
  ...new Set(claims.flatMap(({ commands }) => commands.map(({ command }) => command))),
];
const findClaimTask = ({ owner, index }: TaskClaim): TaskProgress | undefined => owner.run.tasks[index];

/** Lists the commands that a repair must keep passing: those of the currently verified tasks. */
export function listVerifiedTaskCommands(ctx: RunContext): VerifyCommand[] {
  return listClaimCommands(listTaskClaims(ctx).filter((claim) => !findClaimTask(claim)?.beforeRed)).map((command) => ({
    command,
    evidence: true,
  }));
}

/** Runs the commands on the committed files, and records each task's status. */
async function rerunClaimCommands(ctx: RunWriter, claims: TaskClaim[]): Promise<void> {
  const entries = claims.flatMap(({ commands }) => commands.map(({ command, base }) => ({ command, previous: base })));
  await prefetchInParallel(
    ctx,
    ctx.run.head,
    entries.flatMap(({ command, previous }) => (hasSeenLocalFiles(previous) ? [] : command)),
  );
  const results = await rerunChecks(ctx, ctx.run.head, entries);
  const failedCommands = new Set<string>();
  for (const claim of claims) {
    const [failure] = claim.commands.flatMap(({ command, base }) => {
      const result = results.find((check) => check.command === command);
      const evidence = result && { ...result, role: 'verify' as const, base, canFail: true, isExpectedFailure: false };
      return evidence && classifyCheckResult(evidence, { baseHadTests: false, testsMayVanish: false }) === 'fail'
        ? evidence
        : [];
    });
    if (failure) failedCommands.add(failure.command);
    const regression = failure ? `It passed when it was done, but after later work ${describeFailure(failure)}.` : null;
    if (regression || findClaimTask(claim)?.beforeRed)
      claim.owner.record({ type: 'rechecked', tasks: [{ index: claim.index, red: regression }], checks: [] });
  }
  const checks = results.map((result): Check => ({
    ...result,
    role: 'verify',
    weight: result.outcome === 'passed' ? result.weight : failedCommands.has(result.command) ? 'fail' : 'no-evidence',
  }));
  ctx.record({ type: 'rechecked', tasks: [], checks });
}

async function repairRegressions(
  ctx: RunContext,
  key: JobKey,
  claims: TaskClaim[],
  failingClaims: TaskClaim[],
): Promise<void> {
  if (isGroup(ctx.run)) await ensureSetUp(ctx);
  const { run } = ctx;
  const problem = loadRunTemplates(run).renderPart('repair-recheck', true, {
    TASKS: formatBulletList(
      failingClaims.map(
        (claim) => `${formatRunLabel(claim.owner.run)}, "${toSingleLine(findClaimTask(claim)?.name ?? '')}"`,
      ),
    ),
    OUTPUT: formatFailingOutput(
      listClaimCommands(failingClaims).flatMap(
        (command) => run.checked.findLast((check) => check.command === command) ?? [],
      ),
    ),
  });
  const job: Job = {
    ...buildRepairJob(run, key, 'checks that later work broke', problem),
    verify: listClaimCommands(claims).map((command) => ({ command, evidence: true })),
    red: run.tasks.every(isAccepted) ? 'never' : 'allowed',
  };
  const failure = await tryOptionalWork(ctx, (onGiveUp) => runJob(ctx, { ...job, onGiveUp }));
  if (failure === null) return rerunClaimCommands(ctx, claims);
  recordNotice(
    ctx,
    `Later work broke the checks of ${pluralize(failingClaims.length, 'task')}, now not verified. ${failure}`,
    true,
  );
  await discardWorkWithBackup(ctx, 'The repair');
}

/** Changes to summaries and reports do not affect a task's commands. */
async function isRechecked({ run }: RunReader): Promise<boolean> {
  if (!run.rechecked || run.rechecked === run.head) return run.rechecked !== null;
  const changes = await listChangedFiles(run.worktree, run.rechecked, run.head);
  return changes.every(({ path }) => isPlanning(toProjectPath(run.origin, path)));
}

/** A task whose command now fails gets a repair, and is unverified until the command passes. */
export async function recheckTasks(ctx: RunContext): Promise<void> {
  const claims = listTaskClaims(ctx);
  const { head, pendingMerge, midJob, iterations } = ctx.run;
  const key = `recheck-${head.slice(0, 8)}` as const;
  const isBusyWithOther = midJob && !iterations.at(-1)?.job.startsWith('recheck-');
  const isMerging = pendingMerge && (pendingMerge.fault || pendingMerge.source === head);
  if (!claims.length || isMerging || isBusyWithOther || (await isRechecked(ctx))) return;
  ctx.throwIfInterrupted();
  if (isGroup(ctx.run)) await checkOutRunBranch(ctx);
  if (!midJob) await rerunClaimCommands(ctx, claims);
  const failingClaims = claims.filter((claim) => findClaimTask(claim)?.beforeRed);
  // A user who requests a merge is present to answer, and has not requested an agent.
  if (failingClaims.length && ctx.run.merge.wanted !== 'now') await repairRegressions(ctx, key, claims, failingClaims);
  ctx.record({ type: 'rechecked', tasks: [], checks: [], commit: ctx.run.head });
}
