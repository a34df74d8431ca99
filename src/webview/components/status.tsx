// Every state has an icon and a label, so that colour is never the only indicator.
import type { VNode } from 'preact';
import { TASK_TERMS } from '../../runs/report/terms';
import { capitalize } from '../../util/format';
import type { CheckRow, GraphNode, IterationRow, RunView, StageRow } from '../protocol/views';

export type Tone = 'good' | 'warn' | 'bad' | 'live' | 'idle';
export type Status =
  | GraphNode['state']
  | IterationRow['status']
  | RunView['tasks'][number]['state']
  | CheckRow['weight']
  | StageRow['status'];

const SPINNER = 'loading codicon-modifier-spin';

const STATUS_STYLES: Record<Status, [word: string, icon: string, tone: Tone]> = {
  ready: ['Ready', 'circle-large-outline', 'idle'],
  queued: ['Queued', 'clock', 'idle'],
  running: ['Running', SPINNER, 'live'],
  limited: ['Usage limit', 'watch', 'live'],
  waiting: ['Needs you', 'bell-dot', 'warn'],
  paused: ['Paused', 'debug-pause', 'idle'],
  stopped: ['Stopped', 'debug-stop', 'idle'],
  discarded: ['Discarded', 'trash', 'idle'],
  interrupted: ['Interrupted', 'debug-disconnect', 'warn'],
  stuck: ['Stuck', 'error', 'bad'],
  blocked: ['Blocked', 'circle-slash', 'bad'],
  halted: ['Halted', 'debug-pause', 'warn'],
  done: ['Done', 'pass-filled', 'good'],
  merged: ['Merged', 'git-merge', 'good'],
  absent: ['None', 'dash', 'idle'],
  pending: ['Not started', 'circle-large-outline', 'idle'],
  working: ['Running', SPINNER, 'live'],
  checking: ['Checking', 'beaker', 'live'],
  cancelled: ['Cancelled', 'discard', 'idle'],
  unjudged: ['Not judged', 'circle-slash', 'idle'],
  proven: [TASK_TERMS.proven, 'verified-filled', 'good'],
  verified: [TASK_TERMS.verified, 'pass-filled', 'good'],
  unverified: [TASK_TERMS.unverified, 'question', 'warn'],
  deferred: [TASK_TERMS.deferred, 'eye', 'warn'],
  approved: [TASK_TERMS.approved, 'thumbsup', 'good'],
  failed: ['Failed', 'error', 'bad'],
  held: [TASK_TERMS.held, 'shield', 'warn'],
  pass: ['Passed', 'check', 'good'],
  fail: ['Failed', 'close', 'bad'],
  'no-evidence': ['Proves nothing', 'question', 'warn'],
  'red-at-base': ['Failing before this run', 'warning', 'warn'],
  'red-before': ['Failing without the change', 'close', 'bad'],
  'green-after': ['Passing with it', 'check', 'good'],
  'red-on-purpose': ['Failing on purpose', 'beaker', 'warn'],
};

/** `doneTerm` replaces the label of `done`. */
export const getStatusLabel = (status: Status, doneTerm?: string): string =>
  capitalize((status === 'done' && doneTerm) || STATUS_STYLES[status][0]);
export const getStatusTone = (status: Status): Tone => STATUS_STYLES[status][2];

export function Icon({ name, tone }: { name: string; tone?: Tone }): VNode {
  return <span class={`codicon codicon-${name}${tone ? ` toned ${tone}` : ''}`} aria-hidden="true" />;
}

export function StatusIcon({ status }: { status: Status }): VNode {
  return <Icon name={STATUS_STYLES[status][1]} tone={getStatusTone(status)} />;
}

export function Badge({ status, doneTerm }: { status: Status; doneTerm?: string }): VNode {
  return (
    <span class={`badge ${getStatusTone(status)}`}>
      <StatusIcon status={status} />
      {getStatusLabel(status, doneTerm)}
    </span>
  );
}
