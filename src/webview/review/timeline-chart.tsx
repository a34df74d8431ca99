// A lane for each run, on one time axis.
import type { VNode } from 'preact';
import { formatCost, pluralize } from '../../util/format';
import { Button } from '../components/button';
import { getStatusTone } from '../components/status';
import type { Lane, RunTimeline, Span } from '../protocol/review';

const MAX_GRIDLINES = 8;
const GRID_STEP_MINUTES = [1, 2, 5, 10, 15, 30, 60, 120, 180, 360, 720, 1440];
const WAIT_KINDS: readonly Span['kind'][] = ['queued', 'limited', 'waiting', 'stuck'];

const LEGEND: [kinds: Span['kind'][], words: string][] = [
  [['verified', 'proven', 'approved'], 'Accepted'],
  [['unverified', 'held'], 'Not verified, or flagged'],
  [['failed'], 'Failed'],
  [['done'], 'Planning and reviewing'],
  [['working', 'checking'], 'At work'],
  [['unjudged', 'cancelled'], 'Cut short'],
  [['queued'], 'Waiting its turn'],
  [['limited'], 'Usage limit'],
  [['waiting'], 'Waiting for you'],
  [['stuck'], 'Stuck'],
];

const getSpanClass = (kind: Span['kind']): string =>
  `span ${WAIT_KINDS.includes(kind) ? 'wait' : 'attempt'} span-${kind} ${kind === 'done' ? 'live' : getStatusTone(kind)}`;

/** Gridlines at round times in the user's time zone. */
function listGridlines({ from, to }: RunTimeline): { at: number; text: string }[] {
  const minutes = (to - from) / 60_000 / MAX_GRIDLINES;
  const step =
    (GRID_STEP_MINUTES.find((stepMinutes) => stepMinutes >= minutes) ?? Math.ceil(minutes / 1440) * 1440) * 60_000;
  const offset = new Date(from).getTimezoneOffset() * 60_000;
  const format: Intl.DateTimeFormatOptions =
    step < 86_400_000 ? { hour: 'numeric', minute: '2-digit' } : { month: 'short', day: 'numeric' };
  const gridlines = [];
  for (let at = Math.ceil((from - offset) / step) * step + offset; at < to; at += step)
    gridlines.push({ at, text: new Date(at).toLocaleString(undefined, format) });
  return gridlines;
}

export function TimelineChart({ timeline }: { timeline: RunTimeline }): VNode {
  const toPercent = (ms: number): string => `${(100 * ms) / (timeline.to - timeline.from)}%`;
  const gridlines = listGridlines(timeline);
  const kinds = new Set(timeline.lanes.flatMap(({ spans }) => spans.map(({ kind }) => kind)));
  const renderLane = ({ runId, label, title, isGroup, attempts, costUsd, spans }: Lane): VNode => (
    <li key={runId} class={`lane ${isGroup ? 'group' : 'member'}`}>
      <Button variant="link" label={`${label}: ${title}`} onPress={{ type: 'show', what: 'run', runId }}>
        <span class="work-label">{label}</span> <span class="lane-title">{title}</span>
      </Button>
      <div
        class="track"
        role="img"
        aria-label={[pluralize(attempts, 'attempt'), ...spans.map(({ text }) => text)].join('. ')}
      >
        {gridlines.map(({ at }) => (
          <span class="gridline" style={{ left: toPercent(at - timeline.from) }} />
        ))}
        {spans.map(({ kind, from, to, text }) => (
          <span
            class={getSpanClass(kind)}
            title={text}
            style={{ left: toPercent(from - timeline.from), width: toPercent(to - from) }}
          />
        ))}
      </div>
      <span class="facts cost">{costUsd !== null && formatCost(costUsd)}</span>
    </li>
  );
  return (
    <div class="run-timeline">
      <div class="lane" aria-hidden="true">
        <span />
        <div class="track axis muted">
          {gridlines.map(({ at, text }) => (
            <span style={{ left: toPercent(at - timeline.from) }}>{text}</span>
          ))}
        </div>
      </div>
      <ul>{timeline.lanes.map(renderLane)}</ul>
      <div class="key muted" aria-hidden="true">
        {LEGEND.filter(([legendKinds]) => legendKinds.some((kind) => kinds.has(kind))).map(([[kind], legendLabel]) => (
          <span>
            <span class={getSpanClass(kind!)} />
            {legendLabel}
          </span>
        ))}
      </div>
    </div>
  );
}
