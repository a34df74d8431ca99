// Builds the Review panel's view from the review report.
import type { Client } from '../../client/client';
import type { Iteration, Run } from '../../runs/model/model';
import { formatRunLabel, isAccepted, isActive, isClosed, isDeclined } from '../../runs/model/queries';
import { describePullStatus } from '../../runs/model/pull-request';
import { isUnsettled } from '../../runs/model/questions';
import {
  cacheFinder,
  type Finder,
  flattenRunTree,
  isGroup,
  listAllMembers,
  listChildRuns,
} from '../../runs/model/tree';
import { formatUnmetCount, listCriteria } from '../../runs/report/criteria';
import { getProofLabel, getRunStateTerm, getTaskStateLabel } from '../../runs/report/describe';
import type { Blocker } from '../../runs/report/blockers';
import { buildReviewReport, type ReviewReport, type WorkSummary } from '../../runs/report/review-report';
import { pluralize, truncateStart } from '../../util/format';
import type { BlockerView, ChangeView, ReviewView, WorkView } from '../../webview/protocol/review';
import type { Control } from '../../webview/protocol/views';
import { getIterationOutcome } from '../state/iteration-status';
import { countTasks, formatRunPosition, formatRunState } from '../state/labels';
import { listRunOffers } from '../state/offers';
import type { ReviewStore } from '../state/review-store';
import { buildGateDetails } from './gate-view';
import type { PanelProject } from './host';
import type { Memo } from '../state/memo';
import { buildReviewItemView, loadItemPatches } from './review-items';
import { buildChangeRequestViews, buildCriterionViews, loadFileViews } from './review-sections';
import { buildRunTimeline } from './run-timeline';
import { listRunControls } from './run-view';
import { formatAgentLabel, getRunHeading, getRunReference } from './subject';

const MAX_OUTPUT_LENGTH = 1500;
const STUCK_RUN_CONTROLS: readonly Control[] = ['resume', 'editPlan', 'accept', 'skip'];

const countTreeTasks = (run: Run, findRun: Finder<Run>): WorkView['tally'] =>
  countTasks(flattenRunTree(run, findRun).flatMap(({ tasks }) => tasks));

/** A queued run's reason names the runs that it waits for. */
function listBlockedRunLabels(run: Run, findRun: Finder<Run>): string[] {
  const parent = run.parent && findRun(run.parent);
  if (!parent) return [];
  const name = run.plan?.id ?? run.phase?.number;
  const isWaitingForRun = ({ state, reason }: Run): boolean =>
    state === 'queued' && reason.split(/,? |\.$/).some((word) => word === name);
  return [
    ...listChildRuns(parent, findRun).filter(isWaitingForRun).map(formatRunLabel),
    ...listBlockedRunLabels(parent, findRun),
  ];
}

async function buildBlockerView(
  project: PanelProject,
  client: Client,
  { run, gate }: Blocker,
  { findRun, memo }: { findRun: Finder<Run>; memo: Memo },
): Promise<BlockerView> {
  const judgement = run.state === 'stuck' ? run.iterations.at(-1)?.judgement : null;
  const output = judgement?.checks.find(({ weight }) => weight === 'fail')?.output ?? judgement?.output ?? '';
  return {
    ...getRunReference(run),
    state: run.state,
    reason: run.reason,
    output: truncateStart(output.trim(), MAX_OUTPUT_LENGTH),
    blockedRuns: listBlockedRunLabels(run, findRun),
    // The Gate panel shows the gate's changes, so they are omitted here.
    gate: gate && (await buildGateDetails(client, run, { ...gate, diff: undefined, document: undefined }, memo)),
    controls: listRunControls(project, run).filter((control) => STUCK_RUN_CONTROLS.includes(control)),
  };
}

function getChangeAttribution(iteration: Iteration | undefined): Pick<ChangeView, 'provenBy' | 'by' | 'iteration'> {
  if (!iteration) return { provenBy: null, by: '', iteration: null };
  return {
    provenBy: iteration.judgement?.proof ? getProofLabel(iteration.judgement.proof) : null,
    by: formatAgentLabel(iteration),
    iteration: iteration.number,
  };
}

function listFailedAttempts({ iterations }: Run): WorkView['failedAttempts'] {
  return iterations.flatMap(({ number, title, judgement, commit, snapshot, rewound }) =>
    judgement?.verdict === 'failed' && !commit && !rewound
      ? { iteration: number, name: title, reason: judgement.reason, hasChanges: snapshot !== null }
      : [],
  );
}

function buildWorkView(
  { run, tasks, repairs, deviations, decisions, alerts, attachments }: WorkSummary,
  findRun: Finder<Run>,
): WorkView {
  return {
    ...getRunReference(run),
    isGroup: isGroup(run),
    isIntegrated: run.integrated || !run.parent,
    tally: countTreeTasks(run, findRun),
    costUsd: run.costUsd,
    tasks: tasks.filter(isAccepted).map((task) => ({
      name: task.name,
      state: getTaskStateLabel(task),
      reason: task.reason,
      ...getChangeAttribution(task.iteration),
    })),
    repairs: repairs.map((repair) => {
      const verdict = getIterationOutcome(repair);
      const state = verdict && verdict !== 'done' ? verdict : 'unverified';
      return { name: repair.title, state, reason: repair.judgement?.reason ?? '', ...getChangeAttribution(repair) };
    }),
    deviations: [...alerts, ...deviations],
    decisions,
    attachments,
    failedAttempts: listFailedAttempts(run),
  };
}

function formatActiveMergeSummary({ merge, origin: { branch } }: Run): string {
  switch (merge.wanted) {
    case 'now':
      return `Merging into ${branch}. The merged code is checked first.`;
    case 'when-done':
      return `Agents are at work. It is set to merge into ${branch} when it is done.`;
    case 'no':
      return `Agents are at work. Nothing reaches ${branch} until you merge.`;
  }
}

function formatMergeSummary(run: Run, { blockers, items, criteria }: ReviewReport): string {
  const { branch } = run.origin;
  const unresolvedCount = items.filter(({ item }) => isUnsettled(item)).length;
  if (run.state === 'merged' || run.pullRequest || isDeclined(run)) return run.reason;
  if (run.remoteSession) return `It is on GitHub Actions. Nothing reaches ${branch} until you merge.`;
  if (isActive(run)) return formatActiveMergeSummary(run);
  if (blockers.length && run.milestone)
    return 'Merge takes the phases that are ready. The rest follows once nothing blocks it.';
  if (blockers.length) return `It can be merged into ${branch} once nothing blocks it.`;
  if (unresolvedCount)
    return `${pluralize(unresolvedCount, 'thing')} left to check. Nothing reaches ${branch} until you merge.`;
  if (run.state !== 'done') return run.reason;
  return formatUnmetCount(criteria)
    ? `Request changes, or merge into ${branch} as it is.`
    : `Ready to merge into ${branch}.`;
}

export async function buildReviewView(
  project: PanelProject,
  client: Client,
  run: Run,
  { itemId, memo, store }: { itemId: string | null; memo: Memo; store: ReviewStore },
): Promise<ReviewView> {
  const findRun = cacheFinder(client.findRun);
  const runTree = flattenRunTree(run, findRun);
  const report = buildReviewReport(run, findRun);
  const selectedItem = report.items.find(({ item }) => item.id === itemId);
  return {
    kind: 'review',
    ...getRunHeading(run),
    state: run.state,
    stateTerm: getRunStateTerm(run),
    headline: report.headline,
    durationAndCost: report.durationAndCost,
    branch: run.branch,
    originBranch: run.origin.branch,
    hasWorktree: run.hasWorktree,
    warnings: report.warnings,
    codeWarnings: report.codeWarnings,
    criteria: buildCriterionViews(run, report),
    files: await loadFileViews(run, findRun, { memo, store }),
    mutation: report.mutation && {
      summary: report.mutation.description,
      survived: report.mutation.survived,
      canAddTests: listRunOffers(project, run).includes('addTests'),
    },
    changeRequests: buildChangeRequestViews(report),
    draftCount: store.listDrafts(run).length,
    childRuns: listAllMembers(run, findRun).map((child) => ({
      ...getRunReference(child),
      state: child.state,
      tally: countTreeTasks(child, findRun),
      detail: (child.startedAt && formatRunPosition(project, child)) || formatRunState(project, child),
      unmetCount: listCriteria(child, findRun).filter(({ status }) => status === 'unmet').length,
    })),
    blockers: await Promise.all(
      report.blockers.map((blocker) => buildBlockerView(project, client, blocker, { findRun, memo })),
    ),
    items: report.items.map((item) => buildReviewItemView(findRun, run, item)),
    patches: selectedItem ? await loadItemPatches(client, selectedItem, memo) : null,
    work: report.work
      .filter(
        (work) => work.run !== run || !isGroup(run) || [work.repairs, work.decisions, work.alerts].flat().length > 0,
      )
      .map((work) => buildWorkView(work, findRun)),
    timeline: buildRunTimeline(runTree),
    pullRequest: buildPullRequestView(run),
    jobs: runTree.flatMap((member) =>
      member.jobUrl ? { ...getRunReference(member), state: member.state, url: member.jobUrl } : [],
    ),
    mergeSummary: `${isClosed(run) ? '' : formatUnmetCount(report.criteria)} ${formatMergeSummary(run, report)}`.trim(),
    controls: listRunControls(project, run).filter((control) => !STUCK_RUN_CONTROLS.includes(control)),
  };
}

function buildPullRequestView({ pullRequest, pullStatus }: Run): ReviewView['pullRequest'] {
  if (!pullRequest) return null;
  const { checks = [], threads = [] } = pullStatus ?? {};
  const summary = pullStatus ? describePullStatus(pullStatus) : '';
  return { number: pullRequest.number, url: pullRequest.url, summary, checks, threads };
}
