// A run's pull request in the tree, with its checks and its threads.

import type { RunSummary } from '../../runs/model/model';
import { describePullStatus, type PullStatus } from '../../runs/model/pull-request';
import { type Icon, joinInline, TASK_ICONS } from './labels';
import { type Row, toUrlClick } from './row';

type Check = PullStatus['checks'][number];
type Thread = PullStatus['threads'][number];

/** In display order. */
const CHECKS: Record<Check['state'], [string, Icon]> = {
  failed: ['failed', TASK_ICONS.failed],
  'red-at-base': ['fails on the base too', TASK_ICONS.unverified],
  pending: ['pending', TASK_ICONS.pending],
  passed: ['passed', TASK_ICONS.verified],
  skipped: ['skipped', { id: 'circle-slash' }],
};

const THREADS: Record<Thread['state'], [string, Icon]> = {
  open: ['open', { id: 'comment-unresolved' }],
  ignored: ['no write access, so no repair', { id: 'comment-draft' }],
  answered: ['answered', { id: 'comment-discussion' }],
  resolved: ['resolved', { id: 'check' }],
};

function sortByState<T extends { state: string }>(items: T[], stateTable: object): T[] {
  return Object.keys(stateTable).flatMap((state) => items.filter((item) => item.state === state));
}

export function buildPullRequestRows(root: string, { id, pullRequest, pullStatus }: RunSummary): Row[] {
  if (!pullRequest) return [];
  const target = { root, runId: id };
  const checks = sortByState(pullStatus?.checks ?? [], CHECKS).map(({ name, state, url }, index): Row => {
    const [description, icon] = CHECKS[state];
    return { ...target, key: `check ${index}`, label: name, description, icon, click: toUrlClick(url) };
  });
  const threads = sortByState(pullStatus?.threads ?? [], THREADS).map(
    ({ key, state, author, place, excerpt, url }): Row => {
      const [stateLabel, icon] = THREADS[state];
      return {
        ...target,
        key,
        label: excerpt,
        description: joinInline(stateLabel, author, place),
        icon,
        click: toUrlClick(url),
      };
    },
  );
  const childRows = [...checks, ...threads];
  const state = pullStatus?.state ?? 'open';
  const icons = {
    open: pullRequest.draft ? 'git-pull-request-draft' : 'git-pull-request',
    merged: 'git-merge',
    closed: 'git-pull-request-closed',
  };
  return [
    {
      ...target,
      key: `pull-request:${childRows.length > 0}`,
      label: `Pull request #${pullRequest.number}`,
      description: joinInline(
        state === 'open' && pullRequest.draft && 'draft',
        pullStatus && describePullStatus(pullStatus),
      ),
      tooltip: pullRequest.url,
      icon: { id: icons[state] },
      click: toUrlClick(pullRequest.url),
      children: childRows.length ? () => childRows : undefined,
    },
  ];
}
