// The paragraphs of the dialog that Merge shows first.
import { getCriterionRevision } from '../../runs/model/criteria';
import type { RunSummary } from '../../runs/model/model';
import { formatRunLabel } from '../../runs/model/queries';
import { listUnsettledItems } from '../../runs/model/review-items';
import { formatUnmetCount, listCriteria } from '../../runs/report/criteria';
import { formatList, pluralize, toSingleLine } from '../../util/format';
import { formatBulletList } from './dialogs';
import { formatRunName, joinLines } from './labels';
import { getRunFinder } from './lookups';
import { listProjectRunTree, type ProjectState } from './project-state';
import type { ReviewStore } from './review-store';

/** The dialog may have several lists, and a native one does not scroll. */
const LIST_LIMITS = { maxCount: 5, maxLength: 140 };

const formatWarning = (summary: string, items: string[]): string =>
  joinLines(summary, formatBulletList(items, LIST_LIMITS));

/** Lists what the runner does not refuse a merge for. `earlyPhases` are the phases that an early merge takes. */
export function listWorkWarnings(
  project: ProjectState,
  run: RunSummary,
  store: ReviewStore,
  earlyPhases: RunSummary[] | null,
): string[] {
  const owners = run.state === 'merged' ? [] : (earlyPhases ?? [run]);
  const criteria = owners.flatMap((owner) => listCriteria(owner, getRunFinder(project)));
  const unmetTexts = criteria.flatMap(({ status, text }) => (status === 'unmet' ? text : []));
  const drafts = listProjectRunTree(project, run).flatMap((member) => store.listDrafts(member));
  return [
    unmetTexts.length > 0 && formatWarning(formatUnmetCount(criteria), unmetTexts),
    drafts.length > 0 &&
      formatWarning(
        `${pluralize(drafts.length, 'draft comment')} not submitted. Request Changes submits drafts.`,
        drafts.map(({ path, line, body }) => `${path}:${line}: ${body}`),
      ),
    run.externalWrites.length > 0 &&
      formatWarning(
        'An agent may have changed your own checkout. These files changed while it worked, and no check has seen them:',
        run.externalWrites,
      ),
  ].filter((warning) => warning !== false);
}

/** Returns an empty string if every task is verified. */
export function formatUnverifiedWarning(project: ProjectState, run: RunSummary): string {
  const tasks = listProjectRunTree(project, run).flatMap((member) =>
    member.tasks
      .filter(({ state }) => state === 'unverified')
      .map(({ name }) => `${formatRunName(member)} "${toSingleLine(name, 60)}"`),
  );
  return tasks.length ? `No check could tell whether this works: ${formatList(tasks)}.` : '';
}

/** Lists what the user accepts by merging with unsettled review items. */
export function listReviewWarnings(project: ProjectState, run: RunSummary): string[] {
  const items = listUnsettledItems(run, getRunFinder(project));
  const unmetRevisions = new Set(
    listCriteria(run, getRunFinder(project)).flatMap(({ status, text }) =>
      status === 'unmet' ? getCriterionRevision(text) : [],
    ),
  );
  // `listWorkWarnings` lists the unmet criteria.
  const titles = items.flatMap(({ item, owner }) =>
    unmetRevisions.has(item.revision) ? [] : `${formatRunLabel(owner)}: ${item.title}`,
  );
  const itemWarning = titles.length ? formatWarning(`${pluralize(titles.length, 'thing')} not checked:`, titles) : '';
  return [itemWarning, formatUnverifiedWarning(project, run)].filter(Boolean);
}
