// Repairs the issues that are reported in answers to review items.
import { readSignal } from '../../agents/common/exit-signal';
import { buildRepairJob, renderRepairRequest, tryRepair } from '../../jobs/repair';
import type { RunContext } from '../../run-context/context';
import { checkOutRunBranch } from '../../run-context/group';
import { loadRunTemplates } from '../../run-context/locations';
import type { JobKey } from '../../runs/model/events';
import type { Run } from '../../runs/model/model';
import { formatRunLabel } from '../../runs/model/queries';
import { listReportedIssues } from '../../runs/model/questions';
import { listItemsOnBranch, type ReviewItem } from '../../runs/model/review-items';
import { toSingleLine } from '../../util/format';
import { ensureSetUp } from '../../verification/setup-commands';
import { buildPostRepairQuestion, listRequiredCommands } from './corrected-checks';
import { buildRestoredQuestion } from './held-work';

function getLatestRound({ item, owner }: ReviewItem<Run>): { round: number; key: JobKey; note: string } {
  const issues = listReportedIssues(owner, item.id);
  return { round: issues.length, key: `issue-${item.id}-${issues.length}`, note: issues.at(-1)?.note ?? '' };
}

/** A repair that has begun is finished even if the item was answered again meanwhile, so that its work is reviewed. */
function needsRepair({ iterations }: Run, reviewItem: ReviewItem<Run>): boolean {
  const { item, owner } = reviewItem;
  const { round, key } = getLatestRound(reviewItem);
  const hasEnded = owner.itemRepairs.some((repair) => repair.id === item.id && repair.round === round);
  return item.state === 'issue' || (!hasEnded && iterations.some(({ job, rewound }) => job === key && !rewound));
}

async function repairIssue(ctx: RunContext, issue: ReviewItem<Run>): Promise<void> {
  const { item, owner } = issue;
  const { round, key, note } = getLatestRound(issue);
  const templates = loadRunTemplates(ctx.run);
  const problem = [
    renderRepairRequest(ctx.run, item),
    templates.renderPart('correction-refused', item.kind === 'check'),
    templates.renderPart('notes', true, { NOTES: note }),
  ];
  const requiredCommands = listRequiredCommands(ctx, issue);
  const failure = await tryRepair(ctx, {
    ...buildRepairJob(
      ctx.run,
      key,
      `${formatRunLabel(owner)} as requested in review`,
      problem.filter(Boolean).join('\n\n'),
    ),
    text: note,
    verify: requiredCommands.map((command) => ({ command, evidence: true })),
  });
  const repair = ctx.run.iterations.findLast((iteration) => iteration.job === key && iteration.commit);
  const finalMessage = toSingleLine(readSignal(repair?.agent?.message ?? '').finalMessage, 600);
  const followUpQuestion =
    buildPostRepairQuestion(issue, requiredCommands, repair?.judgement?.checks ?? []) ??
    (repair?.commit ? await buildRestoredQuestion(ctx, issue, repair.commit) : undefined);
  const outcome = [
    ...(failure
      ? ['No agent could repair it.', failure]
      : ['Repaired.', requiredCommands.length && repair?.judgement?.reason, finalMessage]),
    item.kind === 'check' && !followUpQuestion && 'Passing it now approves the correction after all.',
  ];
  ctx.services.getContext(owner.id).record({
    type: 'item-returned',
    id: item.id,
    round,
    outcome: outcome.filter(Boolean).join(' '),
    repair: repair?.commit ? { from: repair.from, to: repair.commit } : undefined,
    asks: followUpQuestion,
  });
}

/** Gives each reported issue a repair on top of the newest work, after which its item is open again. */
export async function repairIssues(ctx: RunContext): Promise<void> {
  const findNextIssue = (): ReviewItem<Run> | undefined =>
    listItemsOnBranch(ctx.run, ctx.services.getRun).find((reviewItem) => needsRepair(ctx.run, reviewItem));
  for (let issue = findNextIssue(); issue; issue = findNextIssue()) {
    await checkOutRunBranch(ctx);
    await ensureSetUp(ctx);
    await repairIssue(ctx, issue);
  }
}
