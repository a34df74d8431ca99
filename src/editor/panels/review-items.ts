// Review items as the panel shows them.
import type { Client } from '../../client/client';
import { removeResumeSignal } from '../../plans/formats/gsd/plan/task-elements';
import type { Run } from '../../runs/model/model';
import { findBranchOwner, type ReviewItem } from '../../runs/model/review-items';
import type { Finder } from '../../runs/model/tree';
import type { ReviewItemView, ReviewView } from '../../webview/protocol/review';
import { readAttachments } from './attachments';
import { readPatch } from './gate-view';
import type { Memo } from '../state/memo';
import { getRunReference } from './subject';

/** The panel shows an item's kind separately from its title. */
const KIND_PREFIX = /^(Checkpoint|Flagged|Held|Not verified|Unverified|A verify command may be wrong): /;

export function buildReviewItemView(findRun: Finder<Run>, root: Run, { item, owner }: ReviewItem<Run>): ReviewItemView {
  const { id, state, reason, note, returned, diff, document, findings = [], sections = [] } = item;
  const worktreeOwner = findBranchOwner(owner, findRun);
  const task = item.task === undefined ? undefined : owner.tasks[item.task];
  const needsBuiltSection = task && !task.human && !sections.some(({ title }) => /built/i.test(title));
  return {
    id,
    state,
    reason,
    note,
    findings,
    kind: item.kind as ReviewItemView['kind'],
    title: item.title.replace(KIND_PREFIX, ''),
    owner: getRunReference(owner),
    sections: [
      ...(needsBuiltSection && !item.title.endsWith(task.name) ? [{ title: 'What was built', body: task.name }] : []),
      ...removeResumeSignal(sections),
      ...(document ? [{ title: 'The report', body: document.text.replace(/^---\n[^]*?\n---\n/, '') }] : []),
    ],
    returned: returned ? { outcome: returned.outcome, isRepaired: returned.repair !== undefined } : null,
    hasChanges: diff !== undefined && diff.from !== diff.to,
    worktreeRunId: worktreeOwner.id !== root.id && worktreeOwner.hasWorktree ? worktreeOwner.id : null,
  };
}

export async function loadItemPatches(
  client: Client,
  { item }: ReviewItem,
  memo: Memo,
): Promise<ReviewView['patches']> {
  const readCachedPatch = async (name: string, diff = { from: '', to: '' }): ReturnType<typeof readPatch> =>
    diff.from === diff.to ? null : memo.get(name, `${diff.from} ${diff.to}`, () => readPatch(client, diff));
  return {
    item: item.id,
    attachments: await memo.get('attachments', JSON.stringify(item.attachments ?? []), () =>
      readAttachments(client.stateDirectory, item.attachments),
    ),
    work: await readCachedPatch('work', item.diff),
    repair: await readCachedPatch('repair', item.returned?.repair),
  };
}
