import type { VNode } from 'preact';
import { formatDuration, formatTime } from '../../util/format';
import { useNow } from '../state/hooks';

export function Time({ at }: { at: string | number }): VNode {
  return <time title={new Date(at).toLocaleString()}>{formatTime(at)}</time>;
}

export function Stopwatch({ since }: { since: string }): VNode {
  const elapsedMs = Math.max(0, useNow() - Date.parse(since));
  return <>{elapsedMs < 10_000 ? `${Math.floor(elapsedMs / 1000)} s` : formatDuration(elapsedMs)}</>;
}
