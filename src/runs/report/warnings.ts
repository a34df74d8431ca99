// The review report's warnings. None of them blocks anything.
import { formatList, pluralize } from '../../util/format';
import type { Run } from '../model/model';
import { describePullStatus } from '../model/pull-request';
import { formatRunLabel, isActive, isClosed, listExternalWrites, listFlakyTests } from '../model/queries';
import { listUnsettledItems } from '../model/review-items';
import { type Finder, findPartialMerges, listChildRuns, listSkippedRuns } from '../model/tree';
import { isAssessmentOutdated } from './criteria';
import { formatExternalWriteWarning } from './describe';

export interface WarningGroup {
  title: string;
  texts: string[];
}

/** `mayRejoin`: a skipped plan can still rejoin its phase. */
function listSkipWarnings(phases: Run[], find: Finder<Run>, { mayRejoin }: { mayRejoin: boolean }): string[] {
  const formatWarning = (plan: Run, phase: Run): string => {
    const skipped = `${formatRunLabel(plan)} was skipped, so ${formatRunLabel(phase)}`;
    const subject = phase.phase?.queue ? 'plan' : 'phase';
    if (phase.state === 'merged')
      return `${skipped} was merged without it. If it is still to do, run the ${subject} again.`;
    const remediation =
      mayRejoin && !isClosed(plan) ? 'Resume it to bring it back.' : `Run the ${subject} again once that is merged.`;
    return `${skipped} is not complete. ${remediation}`;
  };
  return phases.flatMap((phase) =>
    listSkippedRuns([phase], find)
      .filter(({ state }) => state !== 'merged' && phase.state !== 'discarded')
      .map((plan) => formatWarning(plan, phase)),
  );
}

/** A partial merge has a separate review report, so these warnings point the user to it. */
function listPartialMergeWarnings(partialMerge: Run, find: Finder<Run>): string[] {
  const unsettledCount = partialMerge.state === 'discarded' ? 0 : listUnsettledItems(partialMerge, find).length;
  const unreviewed = `The early merge of ${formatRunLabel(partialMerge)} has ${pluralize(unsettledCount, 'thing')} left to check. Review the run ${partialMerge.id}.`;
  return [
    ...listSkipWarnings(listChildRuns(partialMerge, find), find, { mayRejoin: false }),
    ...(unsettledCount ? [unreviewed] : []),
  ];
}

/** Reports problems with the run's pull request, unless an agent is working on them. */
function listPullRequestWarnings(run: Run): string[] {
  const { pullRequest, pullStatus: status } = run;
  if (!pullRequest || status?.state !== 'open' || status.head !== run.head || isActive(run) || isClosed(run)) return [];
  const needsAttention =
    status.conflicts ||
    [...status.checks, ...status.threads].some(({ state }) => state === 'failed' || state === 'open');
  return needsAttention
    ? [`Pull request #${pullRequest.number} needs you: ${describePullStatus(status)}. ${pullRequest.url}`]
    : [];
}

export function listCodeWarnings(members: Run[], find: Finder<Run>): WarningGroup[] {
  const flakyTests = listFlakyTests(members);
  return [
    ...members.map((member) => {
      const subject = member.parent ? `The verifier of ${formatRunLabel(member)}` : 'The verifier';
      const verb = isAssessmentOutdated(member, find) ? 'warned, before the latest changes' : 'warns';
      return { title: `${subject} ${verb}`, texts: member.verifierWarnings };
    }),
    {
      title: 'Flaky, with different results on the same files',
      texts: flakyTests.length ? [formatList(flakyTests, 10)] : [],
    },
  ].filter(({ texts }) => texts.length);
}

export function listRunWarnings(run: Run, members: Run[], find: Finder<Run>): string[] {
  const externalWrites = listExternalWrites(members);
  return [
    ...(externalWrites.length ? [formatExternalWriteWarning(externalWrites)] : []),
    ...findPartialMerges(run, find).flatMap((partialMerge) => listPartialMergeWarnings(partialMerge, find)),
    ...listSkipWarnings(members, find, { mayRejoin: !run.milestone?.part }),
    ...listPullRequestWarnings(run),
    ...(run.state === 'limited' || run.needsProgressUpdate ? [run.reason] : []),
  ];
}
