import type { Check, Judgement } from '../../runs/model/events';
import type { Iteration, Run } from '../../runs/model/model';
import { isFinished, listAllIterations } from '../../runs/model/queries';
import { truncateStart } from '../../util/format';
import type { CheckRow, IterationRow, MessageRow, RunView } from '../../webview/protocol/views';
import { getIterationReason, getIterationStatus } from '../state/iteration-status';
import { findIterationRange } from './changes';

// The whole timeline is sent on each change. The logs and the multi-diff editor have what is truncated.
const MAX_OUTPUT_LENGTH = 4000;
const MAX_PASSING_OUTPUT_LENGTH = 1500;
const MAX_FILE_COUNT = 30;

/** Iterations, notes, answers and notices, newest first. */
export function buildHistoryRows(run: Run, mayRewind: boolean): RunView['timeline'] {
  const latestNumber = run.iterations.findLast(({ rewound }) => !rewound)?.number ?? 0;
  const iterations = listAllIterations(run).map((iteration) =>
    buildIterationRow(run, iteration, mayRewind && iteration.number < latestNumber),
  );
  return [...buildMessageRows(run), ...iterations].sort((a, b) => Date.parse(a.at) - Date.parse(b.at)).reverse();
}

export function buildCheckRow({ command, weight, outcome, detail, output, durationMs, tests, log }: Check): CheckRow {
  const limit = outcome === 'passed' ? MAX_PASSING_OUTPUT_LENGTH : MAX_OUTPUT_LENGTH;
  return { command, weight, detail, output: truncateStart(output, limit), durationMs, tests, log };
}

function buildProofRow(judgement: Judgement | null): IterationRow['proof'] {
  if (!judgement?.proof) return null;
  const { proof, without = [], checks } = judgement;
  const findProofResult = (candidates: Check[], weight: CheckRow['weight']): CheckRow[] => {
    const check = candidates.findLast(
      ({ command, outcome }) => command === proof.command && (outcome === 'passed') === (weight === 'green-after'),
    );
    return check ? [{ ...buildCheckRow(check), weight }] : [];
  };
  return { ...proof, results: [...findProofResult(without, 'red-before'), ...findProofResult(checks, 'green-after')] };
}

function buildMessageRows(run: Run): MessageRow[] {
  const { notes, answers, notices } = run;
  const undeliveredTitle = isFinished(run)
    ? 'Your note, which came too late for any agent'
    : 'Your note, for the next iteration';
  return [
    ...notes.map(({ text, at, iteration }): MessageRow => {
      const title = iteration === null ? undeliveredTitle : `Your note, given to iteration ${iteration}`;
      return { type: 'note', at, title, text };
    }),
    ...answers.map(({ question, approved, note, by, at }): MessageRow => {
      const title = `${approved ? 'Approved' : 'Changes requested'}${by ? ` by ${by}` : ''}: ${question.title}`;
      return { type: approved ? 'approval' : 'rejection', at, title, text: note };
    }),
    ...notices.map(({ text, at, urgent, grant }): MessageRow => ({
      type: urgent ? 'alert' : 'notice',
      at,
      title: '',
      text,
      ...(grant && { isDenial: true }),
    })),
  ];
}

function buildIterationRow(run: Run, iteration: Iteration, mayRewind: boolean): IterationRow {
  const { number, title, startedAt, endedAt, agent, judgement, commit, rewound } = iteration;
  const files = judgement?.files ?? [];
  return {
    type: 'iteration',
    at: startedAt,
    number,
    title,
    rewound,
    status: getIterationStatus(run, iteration),
    reason: getIterationReason(run, iteration),
    message: truncateStart(agent?.message ?? '', MAX_OUTPUT_LENGTH),
    output: truncateStart(judgement?.output ?? '', MAX_OUTPUT_LENGTH),
    proof: buildProofRow(judgement),
    checks: judgement?.checks.filter(({ command }) => command !== judgement.proof?.command).map(buildCheckRow) ?? [],
    findings: judgement?.findings ?? [],
    remarks: judgement?.remarks ?? [],
    files: files.slice(0, MAX_FILE_COUNT),
    fileCount: files.length,
    durationMs: endedAt ? Date.parse(endedAt) - Date.parse(startedAt) : null,
    agent: iteration.agentName,
    model: iteration.model,
    costUsd: agent?.costUsd ?? null,
    tokens: agent?.tokens ? Math.round(agent.tokens.input + agent.tokens.output) : null,
    hasChanges: findIterationRange(iteration) !== null,
    canRewind: mayRewind && commit !== null && !rewound,
  };
}
