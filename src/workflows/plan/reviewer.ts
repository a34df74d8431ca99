// A fresh read-only agent reviews a plan's whole diff. It can add findings, but cannot verify a task.
import { createPatch } from '../../git/objects';
import { type Assignment, tryOptionalWork } from '../../jobs/agent';
import { buildCommonPromptValues } from '../../jobs/feedback';
import { raiseItem } from '../../jobs/raise-review-items';
import { runReadOnlyJob } from '../../jobs/read-only-job';
import { buildRepairJob, tryRepair } from '../../jobs/repair';
import { formatBulletList, formatCodeBlock } from '../../prompts/markdown';
import type { RunContext } from '../../run-context/context';
import { loadRunTemplates } from '../../run-context/locations';
import type { EventOf, JobKey } from '../../runs/model/events';
import type { PlanRun } from '../../runs/model/model';
import { toSingleLine } from '../../util/format';
import { computeDigest } from '../../util/text';

type Findings = EventOf<'reviewed'>['findings'];

const FINDING = /^[-*\d.\s]*[*_`]*(BLOCKING|MINOR)[*_`]*:[*_]*\s*(?!<|none\.?$)(\S.*)$/gim;
const PATCH_LIMIT = 150_000;

function parseFindings(message: string): Findings {
  return [...message.matchAll(FINDING)].map(([, severity = '', text = '']) => ({
    blocking: /^b/i.test(severity),
    text: text.trim(),
  }));
}

async function askReviewer(ctx: RunContext<PlanRun>, key: JobKey, onGiveUp: Assignment['onGiveUp']): Promise<void> {
  const { plan, base, head, worktree } = ctx.run;
  const patch = await createPatch(worktree, base, head);
  const values = {
    PLAN_ID: plan.id,
    PLAN_PATH: plan.path,
    BASE: base,
    PATCH: formatCodeBlock(patch.slice(0, PATCH_LIMIT), 'diff'),
  };
  const buildPrompt = (iteration: number): string =>
    loadRunTemplates(ctx.run).render('reviewer.md', { ...buildCommonPromptValues(ctx, key, iteration), ...values });
  await runReadOnlyJob(ctx, { key, stage: 'review', title: `Review ${plan.id}`, buildPrompt, onGiveUp });
}

/** Resolves to the findings of review `round` (1 or 2), running it on the current work if it is not recorded yet. */
async function getReviewFindings(ctx: RunContext<PlanRun>, round: number): Promise<Findings> {
  const recordedFindings = ctx.run.reviews[round - 1];
  if (recordedFindings) return recordedFindings;
  const key = `review-${round}` as const;
  const failure = await tryOptionalWork(ctx, (onGiveUp) => askReviewer(ctx, key, onGiveUp));
  const reviewerMessage = ctx.run.iterations.findLast(({ job }) => job === key)?.agent?.message ?? '';
  const findings = failure
    ? [{ blocking: false, text: `No reviewer could read this plan's change. ${failure}` }]
    : parseFindings(reviewerMessage);
  ctx.record({ type: 'reviewed', findings });
  return findings;
}

/** Blocking findings get one repair. What is left becomes review items. */
export async function runPlanReview(ctx: RunContext<PlanRun>): Promise<void> {
  if (!ctx.config.loop.reviewer || ctx.run.summarised) return;
  let findings = await getReviewFindings(ctx, 1);
  const blocking = findings.flatMap(({ blocking: blocks, text }) => (blocks ? text : []));
  const problem = loadRunTemplates(ctx.run).renderPart('repair-findings', true, {
    FINDINGS: formatBulletList(blocking),
  });
  const job = {
    ...buildRepairJob(ctx.run, 'findings-1', 'what the reviewer found', problem),
    text: blocking.join('\n'),
  };
  if (blocking.length && (await tryRepair(ctx, job)) === null) findings = await getReviewFindings(ctx, 2);
  const { base, head } = ctx.run;
  for (const { blocking: blocks, text } of findings) {
    const reason = blocks ? 'The reviewer calls this blocking, and one repair has not fixed it.' : '';
    raiseItem(ctx, {
      kind: 'finding',
      revision: computeDigest(text),
      title: toSingleLine(text, 120),
      reason,
      sections: [{ title: 'The finding', body: text }],
      diff: { from: base, to: head },
    });
  }
}
