import type { RunContext } from '../run-context/context';
import { loadRunTemplates } from '../run-context/locations';
import type { JobKey } from '../runs/model/events';
import type { Run } from '../runs/model/model';
import { formatRunLabel } from '../runs/model/queries';
import { listGateAnswers, type Question } from '../runs/model/questions';
import { toSingleLine } from '../util/format';
import { toSlug } from '../worktrees/names';
import { tryOptionalWork, wasAccepted } from './agent';
import { discardWorkWithBackup } from './discard-work';
import { type Job, runJob } from './run-job';

/** Returns the scope in a commit subject's `type(scope):` prefix. */
export function getCommitScope(run: Run): string {
  return (
    run.plan?.id ??
    run.phase?.number ??
    (run.issue ? `issue-${run.issue.number}` : toSlug(formatRunLabel(run)).replace(/-.*/, ''))
  );
}

export function buildRepairJob(run: Run, key: JobKey, title: string, problem: string): Job {
  return {
    key,
    stage: 'repair',
    title: `Repair ${title}`,
    text: '',
    files: [],
    verify: [],
    red: 'never',
    buildPrompt: (common) =>
      loadRunTemplates(run).renderPrompt('repair.md', { ...common, TITLE: title, PROBLEM: problem }),
    formatSubject: () => `fix(${getCommitScope(run)}): repair ${toSingleLine(title, 60)}`,
  };
}

/** If the user rejected at a gate of this `kind`, runs an agent with their note. The caller then asks again. */
export async function repairAsRequested(
  ctx: RunContext,
  kind: 'checkpoint' | 'verification' | 'pr',
  overrides: Partial<Job> = {},
): Promise<void> {
  const { run } = ctx;
  // The latest answer may be to a gate opened during the repair; the original request still applies.
  const request = listGateAnswers(run, kind).at(-1);
  if (!request || request.approved) return;
  const key = `repair-${request.question.number}` as const;
  if (run.iterations.some((iteration) => iteration.job === key && (iteration.commit || iteration.rewound))) return;
  // This repair need not fix failures that an earlier task left intentionally.
  await runJob(ctx, {
    ...buildRepairJob(run, key, 'as requested in review', renderRepairRequest(run, request.question)),
    text: request.note,
    red: kind === 'checkpoint' ? 'allowed' : 'never',
    ...overrides,
  });
}

/**
 * Resolves to null once the repair is accepted. If attempts are exhausted, drops the work and resolves to the reason.
 */
export async function tryRepair(ctx: RunContext, job: Job): Promise<string | null> {
  if (wasAccepted(ctx.run, job.key)) return null;
  const failure = await tryOptionalWork(ctx, (onGiveUp) =>
    runJob(ctx, { ...job, mustChange: !job.isChangeOptional, onGiveUp }),
  );
  if (failure) await discardWorkWithBackup(ctx, `${job.title}: what was tried`);
  return failure;
}

/** Renders a question for the agent that is to act on its answer. */
export function renderRepairRequest(run: Run, { title, sections = [], findings = [], document }: Question): string {
  const details = [...sections.map(({ body }) => body), ...findings].map((text) => toSingleLine(text, Infinity));
  const isTitleRepeated = details.some((text) => text.startsWith(title.replace(/…$/, '')));
  const question = [
    ...(isTitleRepeated ? [] : [title]),
    ...sections.map((section) => `${section.title}: ${section.body}`),
    ...findings,
    ...(document ? [`See ${document.path}.`] : []),
  ];
  return loadRunTemplates(run).renderPart('repair-request', true, { QUESTION: question.join('\n\n') });
}
