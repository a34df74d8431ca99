// Attempts one job until it is accepted. Used for tasks, repairs and a PRP plan's implementation.
import { readStatus } from '../git/status';
import { type Fingerprints, loadFingerprints } from '../planning/overlay/fingerprints';
import type { Prompt, TemplateValues } from '../prompts/template';
import type { RunContext } from '../run-context/context';
import { getWorkspace } from '../run-context/locations';
import type { Judgement } from '../runs/model/events';
import type { Iteration } from '../runs/model/model';
import { type Baseline, startBaseline } from '../verification/baseline';
import { recordToolOutputs, relocateRunCommand } from '../verification/checks';
import { listRequiredChecks } from '../verification/required-checks';
import { listOverlaySpecFiles } from '../worktrees/overlay-paths';
import { commitAcceptedWork } from './accept';
import { type Assignment, ensureAttempt, listJobAttempts } from './agent';
import { formatDenialMessages, haltIfBlocked } from './agent-report';
import { assessAttempt, type AssessedJob } from './assess-attempt';
import { saveIterationAttachments } from './attachments';
import { buildCommonPromptValues } from './feedback';
import { holdWork } from './holds';
import { canSpeculate, type NextJob, Speculation } from './speculation';
import { saveUnaccepted } from './unaccepted-work';

export interface Job extends Omit<Assignment, 'buildPrompt'>, AssessedJob {
  buildPrompt: (common: TemplateValues) => Prompt | string;
  /** The commit's first line, given the files in it. */
  formatSubject: (files: string[]) => string;
  /** Called when an agent has ended, before its work is assessed. */
  onAgentEnded?: (fingerprints: Fingerprints) => Promise<void> | void;
  /** Called when an attempt has failed and another is to come. */
  onRetry?: () => Promise<unknown>;
  /** Builds the job that follows, whose first agent may start before this one has its verdict. */
  buildNextJob?: (ctx: RunContext) => Job;
}

interface PreparedJob {
  assignment: Assignment;
  /** The checks that the agent is told about. */
  commands: string[];
  baseline: Baseline;
}

const isPassing = ({ verdict }: Judgement): boolean => verdict === 'verified' || verdict === 'unverified';

/** Judges an attempt and acts on the verdict. Resolves to whether it was accepted. */
async function judgeAttempt(
  ctx: RunContext,
  job: Job,
  assignment: Assignment,
  attempt: Iteration,
  speculation?: Speculation,
): Promise<boolean> {
  const fingerprints = loadFingerprints(getWorkspace(ctx), job.key);
  await job.onAgentEnded?.(fingerprints);
  const assessment = await assessAttempt(ctx, job, attempt, fingerprints, speculation);
  const { rewritten } = assessment;
  const assessed = {
    ...assessment.judgement,
    remarks: [...assessment.judgement.remarks, ...formatDenialMessages(attempt)],
  };
  if (isPassing(assessed) && (await speculation?.tryAccept(assessed))) return true;
  await speculation?.cancel();
  if (await speculation?.isOutdated(assessed, assessment.snapshot.tree))
    return judgeAttempt(ctx, job, assignment, attempt);
  const [judgement, status] = isPassing(assessed)
    ? await commitAcceptedWork(ctx, job, assessed, rewritten ?? (() => false))
    : [assessed, await readStatus(ctx.run.worktree)];
  if (rewritten) recordToolOutputs(ctx, status, rewritten);
  if (isPassing(judgement)) {
    saveIterationAttachments(ctx, attempt);
    // The commit is made first and journalled second: recovery treats the journal as authoritative.
    ctx.record({ type: 'judged', iteration: attempt.number, ...judgement, commit: status.head });
    return true;
  }
  const saved = await saveUnaccepted(ctx, assessment.snapshot.tree, fingerprints);
  ctx.record({ type: 'judged', iteration: attempt.number, ...judgement, snapshot: saved.diff.to });
  if (judgement.verdict === 'held') await holdWork(ctx, attempt, assessment, saved);
  else await haltIfBlocked(ctx, assignment, attempt, judgement.reason);
  await job.onRetry?.();
  return false;
}

async function prepareJob(ctx: RunContext, job: Job, runningCommands?: string[]): Promise<PreparedJob> {
  const isResumed = listJobAttempts(ctx.run, job.key).length > 0;
  if (!isResumed) ctx.throwIfInterrupted();
  const baseline = await startBaseline(ctx, job, isResumed, runningCommands);
  const { run } = ctx;
  const requiredCommands = [...listRequiredChecks(run, job).map(({ command }) => command), ...baseline.pendingCommands];
  const commands = [...new Set(requiredCommands)].map((command) => relocateRunCommand(run, command));
  const assignment: Assignment = {
    ...job,
    listWatchedFiles: () => [
      ...job.files,
      ...listOverlaySpecFiles(ctx.run.overlay),
      ...(job.listWatchedFiles?.() ?? []),
    ],
    buildPrompt: (iteration: number) => job.buildPrompt(buildCommonPromptValues(ctx, job.key, iteration, commands)),
  };
  return { assignment, commands, baseline };
}

/** The attempt stays unjudged in the journal, where `runJob` finds it. */
async function runFirstAttempt(ctx: RunContext, job: Job, runningCommands: string[]): Promise<void> {
  const { assignment, commands, baseline } = await prepareJob(ctx, job, runningCommands);
  try {
    await ensureAttempt(ctx, assignment, commands);
    await baseline.prefetch;
  } finally {
    await baseline.cancel();
  }
}

function createSpeculation(ctx: RunContext, job: Job, attempt: Iteration): Speculation | undefined {
  const { buildNextJob } = job;
  if (!buildNextJob || !canSpeculate(ctx, attempt)) return undefined;
  const nextJob: NextJob = {
    ...buildNextJob(ctx),
    runFirstAttempt: (nextContext, runningCommands) =>
      runFirstAttempt(nextContext, buildNextJob(nextContext), runningCommands),
  };
  return new Speculation(ctx, job, attempt, nextJob);
}

/** Resolves once the work is accepted and committed, and no agent is running. Otherwise throws a `Halt`. */
export async function runJob(ctx: RunContext, job: Job): Promise<void> {
  const { assignment, commands, baseline } = await prepareJob(ctx, job);
  try {
    for (let accepted = false; !accepted;) {
      const attempt = await ensureAttempt(ctx, assignment, commands);
      await baseline.finish();
      const speculation = createSpeculation(ctx, job, attempt);
      accepted = await judgeAttempt(ctx, job, assignment, attempt, speculation).finally(() => speculation?.cancel());
      await speculation?.waitForNextAttempt();
    }
  } finally {
    await baseline.cancel();
  }
}
