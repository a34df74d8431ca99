// The review report as data. The Review panel, the `review` command and a pull request's body all render it.
import { readSignal } from '../../agents/common/exit-signal';
import { formatCost } from '../../util/format';
import type { ChangeRequest } from '../model/change-requests';
import type { Attachment } from '../model/events';
import type { Iteration, Run, TaskProgress } from '../model/model';
import { describeMutation, type MutationSummary, summarizeMutation } from '../model/mutation';
import { isAccepted, listAcceptedIterations, listAllIterations, sumCosts } from '../model/queries';
import { listReviewItems, type ReviewItem } from '../model/review-items';
import { type Finder, findRootRun, flattenRunTree, listAllBilledRuns } from '../model/tree';
import { type Blocker, listBlockers } from './blockers';
import { readReviewFiles, type ReviewFile } from './changed-files';
import { listCriteria, type OwnedCriterion } from './criteria';
import { listDeviations, listResolvedDeviationIds } from './deviations';
import { formatHeadline } from './headline';
import { listCodeWarnings, listRunWarnings, type WarningGroup } from './warnings';
import { formatWorkingTime, sumWorkingTime, type WorkingTime } from './working-time';

export interface WorkSummary {
  run: Run;
  /** Tasks without a proof come first. */
  tasks: (TaskProgress & {
    index: number;
    iteration: Iteration | undefined;
    /** Why each attempt before the accepted one failed or was held. */
    failedAttempts: string[];
    /** The reason that an agent gave for a change that was held. */
    agentReason: string | null;
  })[];
  /** Deviations that the agents reported, and the runner's messages about their changes. */
  deviations: string[];
  decisions: string[];
  /** Urgent notices, whose notifications the user may have missed. */
  alerts: string[];
  repairs: Iteration[];
  attachments: Attachment[];
}

export interface ReviewReport {
  headline: string;
  durationAndCost: string;
  /** Both of those. */
  sentence: string;
  workingTime: WorkingTime;
  criteria: OwnedCriterion<Run>[];
  /** The change requests on the run and its descendants, with their replies. */
  changeRequests: { owner: Run; request: ChangeRequest }[];
  /** Warnings about the state of the run. No warning blocks anything. */
  warnings: string[];
  /** The verifiers' warnings, and flaky tests. */
  codeWarnings: WarningGroup[];
  mutation: (MutationSummary & { description: string }) | null;
  blockers: Blocker[];
  items: ReviewItem<Run>[];
  /** Each group, followed by its descendants. Runs that have done nothing yet are omitted. */
  work: WorkSummary[];
}

/** The report with the facts that are read from git. */
export interface FullReviewReport extends ReviewReport {
  files: ReviewFile[];
}

function summarizeAttempts(attempts: Iteration[]): { failedAttempts: string[]; agentReason: string | null } {
  const heldAttempt = attempts.findLast(({ judgement }) => judgement?.findings.length || judgement?.kept);
  return {
    failedAttempts: attempts.flatMap(({ commit, judgement }) => (!commit && judgement ? judgement.reason : [])),
    agentReason: readSignal(heldAttempt?.agent?.message ?? '').reason,
  };
}

function summarizeWork(run: Run, resolvedIds: Set<string>): WorkSummary {
  const accepted = listAcceptedIterations(run);
  const tasks = run.tasks.map((task, index) => ({
    ...task,
    index,
    iteration: accepted.findLast((iteration) => iteration.task === index),
    ...summarizeAttempts(run.iterations.filter((iteration) => iteration.task === index && !iteration.rewound)),
  }));
  const getSortRank = ({ human, proof }: TaskProgress): number => (human ? 2 : proof ? 1 : 0);
  return {
    run,
    tasks: tasks.sort((a, b) => getSortRank(a) - getSortRank(b)),
    deviations: [
      ...listDeviations(run, resolvedIds).map(({ text, isResolved }) =>
        isResolved ? `Resolved by a repair: ${text}` : text,
      ),
      ...accepted.flatMap(({ judgement }) => judgement?.remarks ?? []),
    ],
    decisions: run.answers.flatMap(({ question, note }) =>
      question.halts && note ? `${question.title}: ${note}` : [],
    ),
    alerts: run.notices.flatMap(({ text, urgent }) => (urgent ? text : [])),
    repairs: accepted.filter(({ stage }) => stage === 'repair'),
    attachments: accepted.flatMap(({ attachments = [] }) => attachments),
  };
}

/** The description ends with the outcome of each run's latest request to add tests. */
function describeTestStrength(run: Run, find: Finder<Run>): ReviewReport['mutation'] {
  const mutation = summarizeMutation(run, find);
  const outcomes = flattenRunTree(run, find).flatMap(({ testRequests }) =>
    testRequests.slice(-1).map(({ outcome }) => outcome ?? 'Tests are being added.'),
  );
  return mutation && { ...mutation, description: [describeMutation(mutation), ...outcomes].join(' ') };
}

export function buildReviewReport(run: Run, find: Finder<Run>): ReviewReport {
  const members = flattenRunTree(run, find);
  const resolvedIds = listResolvedDeviationIds(flattenRunTree(findRootRun(run, find), find));
  const billedRuns = listAllBilledRuns(run, find);
  const iterations = billedRuns.flatMap(listAllIterations);
  const costUsd = sumCosts(iterations.flatMap(({ agent }) => agent ?? []));
  const workingTime = sumWorkingTime(billedRuns);
  const [blockers, items] = [listBlockers(run, find), listReviewItems(run, find)];
  const warnings = listRunWarnings(run, members, find);
  const codeWarnings = listCodeWarnings(members, find);
  const criteria = listCriteria(run, find);
  const warningCount = warnings.length + codeWarnings.flatMap(({ texts }) => texts).length;
  const headline = formatHeadline(run, find, { criteria, blockers, items, warningCount });
  const durationAndCost = `${formatWorkingTime(workingTime)}${costUsd === null ? '' : `, ${formatCost(costUsd)}`}`;
  return {
    headline,
    durationAndCost,
    sentence: `${headline} ${durationAndCost}.`,
    workingTime,
    criteria,
    changeRequests: members.flatMap((owner) => owner.changeRequests.map((request) => ({ owner, request }))),
    warnings,
    codeWarnings,
    mutation: describeTestStrength(run, find),
    blockers,
    items,
    work: members
      .filter((member) =>
        flattenRunTree(member, find).some(({ iteration, tasks }) => iteration || tasks.some(isAccepted)),
      )
      .map((member) => summarizeWork(member, resolvedIds)),
  };
}

export async function loadReviewReport(run: Run, find: Finder<Run>): Promise<FullReviewReport> {
  return { ...buildReviewReport(run, find), files: await readReviewFiles(run, find) };
}
