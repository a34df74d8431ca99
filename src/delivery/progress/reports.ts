// Renders a run tree's reports from its journals: summaries, UAT files and verification statuses.
import path from 'node:path';
import { removeUatTests, renderUat, type UatTest } from '../../plans/formats/gsd/documents/uat';
import { renderVerificationStatus } from '../../plans/formats/gsd/documents/verification';
import { getUatPath, getVerificationPath } from '../../plans/formats/gsd/paths';
import { redactText } from '../../redaction/redactor';
import { listRunWithDescendants, type RunReader } from '../../run-context/context';
import type { PhaseRun, PlanRun, Run } from '../../runs/model/model';
import { formatRunLabel } from '../../runs/model/queries';
import { listGateAnswers, listItemAnswers, listRunItems } from '../../runs/model/questions';
import { getItemLocation, listReviewItems, type ReviewItem } from '../../runs/model/review-items';
import { markGeneratedText } from '../../util/generated-text';
import { renderSummary, updateSummary } from './summary';

export interface Report {
  /** The directory of the report's plans, as the run recorded it. */
  directory: string;
  file: string;
  /** Idempotent. Receives empty text for a missing file that `creates` applies to. */
  render: (existing: string) => string;
  creates?: 'always' | 'if-untracked';
}

const RESULTS = { open: '[pending]', passed: 'pass', skipped: 'skipped', issue: 'issue' } as const;
const NOTE_KEYS = { open: 'note', passed: 'note', skipped: 'reason', issue: 'reported' } as const;

/** Lists the item's answers and repairs, oldest first. */
function listItemHistory({ item, owner }: ReviewItem<Run>): (UatTest['history'][number] & { at: string })[] {
  return [
    ...listItemAnswers(owner, item.id).map(({ question, note, at }) => ({
      key: NOTE_KEYS[question.state],
      text: note,
      at,
    })),
    ...owner.itemRepairs.flatMap(({ id, outcome, at }) =>
      id === item.id ? { key: 'repair' as const, text: outcome, at } : [],
    ),
  ].sort((a, b) => Date.parse(a.at) - Date.parse(b.at));
}

function toUatTest(reviewItem: ReviewItem<Run>): UatTest {
  const { id, title, sections = [], findings = [], reason, state } = reviewItem.item;
  const expected = [
    ...sections.filter((section) => /check|expected/i.test(section.title)).map(({ body }) => body),
    ...findings,
  ].join(' ');
  return {
    id,
    name: `${formatRunLabel(reviewItem.owner)}: ${title}`,
    expected: redactText(expected) || reason,
    result: RESULTS[state],
    history: listItemHistory(reviewItem).filter(({ text }) => text),
  };
}

function buildUatReport(ctx: RunReader, directory: string, items: ReviewItem<Run>[], isUndo: boolean): Report {
  const phase = path.posix.basename(directory);
  const file = getUatPath({ folder: directory, number: getItemLocation(items[0] as ReviewItem).phase ?? phase });
  const tests = items.map(toUatTest);
  if (isUndo) return { directory, file, render: (text) => removeUatTests(text, tests) };
  const times = items
    .flatMap((reviewItem) => [reviewItem.item.openedAt, ...listItemHistory(reviewItem).map(({ at }) => at)])
    .sort();
  const summaries = listRunWithDescendants(ctx).flatMap(({ plan }) =>
    plan?.folder === directory && plan.summaryPath ? path.posix.basename(plan.summaryPath) : [],
  );
  const metadata = { phase, summaries, started: times[0] ?? '', updated: times.at(-1) ?? '' };
  return { directory, file, creates: 'always', render: (text) => renderUat(text, metadata, tests) };
}

function isVerificationApproved(run: PhaseRun): boolean {
  const items = listRunItems(run).filter(({ kind }) => kind === 'verification');
  if (items.length && run.verification?.status === 'human_needed')
    return items.every(({ state }) => state === 'passed');
  return listGateAnswers(run, 'verification').at(-1)?.approved === true;
}

/** A group that began while the plan was merged has no edit for its untracked summary, which an undo has since removed. */
function buildSummaryReport(ctx: RunReader, run: PlanRun, file: string): Report {
  const { plan, summaryInputs } = run;
  const render = (text: string): string =>
    text || !summaryInputs ? updateSummary(ctx, run, text) : markGeneratedText(renderSummary(ctx, run, summaryInputs));
  return { directory: plan.folder, file, render, creates: summaryInputs ? 'if-untracked' : undefined };
}

function listMemberReports(ctx: RunReader, run: Run): Report[] {
  if (run.plan?.summaryPath) return [buildSummaryReport(ctx, run, run.plan.summaryPath)];
  if (!run.phase || !run.verification?.accepted) return [];
  const { phase, verification } = run;
  const render = (text: string): string =>
    renderVerificationStatus(text, verification.status, isVerificationApproved(run));
  return [{ directory: phase.folder, file: getVerificationPath(phase), render }];
}

/** `isUndo`: the merge is being reverted, which removes every report but a UAT file that other tests share. */
export function listReports(ctx: RunReader, isUndo: boolean): Report[] {
  const itemsByDirectory = Map.groupBy(
    listReviewItems(ctx.run, ctx.services.getRun),
    ({ owner }) => owner.phase?.folder ?? owner.plan?.folder ?? '',
  );
  itemsByDirectory.delete('');
  return [
    ...(isUndo ? [] : listRunWithDescendants(ctx).flatMap((run) => listMemberReports(ctx, run))),
    ...[...itemsByDirectory].map(([directory, items]) => buildUatReport(ctx, directory, items, isUndo)),
  ];
}
