// The timeline chart of a run tree: when each run's agents worked, and what the run waited for in between.
import type { Iteration, Run } from '../../runs/model/model';
import { getIterationEndTime, isActive, isUnattendedIteration, listAllIterations } from '../../runs/model/queries';
import { findOpenGate } from '../../runs/model/questions';
import { isGroup } from '../../runs/model/tree';
import { formatCost, formatDuration, toSingleLine } from '../../util/format';
import type { Lane, RunTimeline, Span } from '../../webview/protocol/review';
import { formatIterationStatus, getIterationStatus } from '../state/iteration-status';
import { joinInline } from '../state/labels';
import { formatAgentLabel, getRunReference } from './subject';

/** The end of an active span is rounded up to this, so that the view is not resent on every poll. */
const TIME_RESOLUTION_MS = 10_000;

function buildAttemptSpan(run: Run, iteration: Iteration): Span {
  const { title, startedAt, agent } = iteration;
  const kind = getIterationStatus(run, iteration);
  const from = Date.parse(startedAt);
  const now = Math.ceil(Date.now() / TIME_RESOLUTION_MS) * TIME_RESOLUTION_MS;
  const to = kind === 'working' || kind === 'checking' ? now : getIterationEndTime(iteration);
  const cost = typeof agent?.costUsd === 'number' && formatCost(agent.costUsd);
  return {
    kind,
    from,
    to,
    text: joinInline(
      toSingleLine(title, 80),
      formatIterationStatus(kind),
      formatDuration(to - from),
      cost,
      formatAgentLabel(iteration),
    ),
  };
}

/** `since` is the start time of the run's group. An unfinished wait extends to `end`, the end of the timeline. */
function listWaitSpans(run: Run, iterations: Iteration[], since: number, end: number): Span[] {
  const buildWaitSpan = (kind: Span['kind'], text: string, from: number, to = end): Span => ({ kind, text, from, to });
  const findIterationStart = (index: number): number | undefined =>
    iterations[index] && Date.parse(iterations[index].startedAt);
  const gate = findOpenGate(run);
  const last = iterations.at(-1);
  const gates = [
    ...run.answers.filter(({ question }) => question.halts),
    ...(gate ? [{ question: gate, at: '' }] : []),
  ];
  const queuedUntil = run.startedAt ? Date.parse(run.startedAt) : end;
  return [
    buildWaitSpan(
      'queued',
      run.state === 'queued' && run.reason ? run.reason : 'Waited for its turn',
      since,
      queuedUntil,
    ),
    ...iterations.flatMap((iteration, index) =>
      iteration.agent?.outcome === 'limited'
        ? buildWaitSpan('limited', 'Usage limit', getIterationEndTime(iteration), findIterationStart(index + 1))
        : [],
    ),
    ...gates.map(({ question, at }) =>
      buildWaitSpan(
        'waiting',
        `Waited for you: ${question.title}`,
        Date.parse(question.openedAt),
        at ? Date.parse(at) : end,
      ),
    ),
    ...(last && run.state === 'stuck' && !isGroup(run)
      ? [buildWaitSpan('stuck', 'Stuck', getIterationEndTime(last))]
      : []),
  ]
    .map((span) => ({ ...span, to: Math.min(span.to, end) }))
    .filter(({ from, to }) => to > from);
}

/** `runTree` is the root run, followed by all its descendants. */
export function buildRunTimeline(runTree: Run[]): RunTimeline {
  const getRunStart = (run: Run | undefined): number => Date.parse(run?.startedAt ?? '');
  const [root] = runTree;
  const from = Date.parse(root?.startedAt ?? root?.createdAt ?? '');
  const rows = runTree.map((run) => {
    const iterations = listAllIterations(run).filter(isUnattendedIteration);
    return { run, iterations, attempts: iterations.map((iteration) => buildAttemptSpan(run, iteration)) };
  });
  const to = rows.flatMap(({ attempts }) => attempts).reduce((latest, span) => Math.max(latest, span.to), from);
  const lanes = rows
    .filter(({ run, attempts }) => run !== root || attempts.length > 0 || (isActive(run) && !isGroup(run)))
    .map(({ run, iterations, attempts }): Lane => {
      const since = getRunStart(runTree.find(({ id }) => id === run.parent)) || to;
      return {
        ...getRunReference(run),
        isGroup: isGroup(run),
        attempts: attempts.length,
        costUsd: run.costUsd,
        // A member may have run standalone before its group started.
        spans: [...listWaitSpans(run, iterations, since, to), ...attempts]
          .filter((span) => span.to >= from)
          .map((span) => ({ ...span, from: Math.max(span.from, from) })),
      };
    });
  return { from, to, lanes };
}
