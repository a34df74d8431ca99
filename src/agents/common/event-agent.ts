import { CappedLog } from '../../process/capped-log';
import { TailBuffer } from '../../process/tail-buffer';
import { truncateStart } from '../../util/format';
import { buildAgentProcessSpec, classifyUnfinishedExit, MESSAGE_LIMIT, STDERR_LIMIT } from './agent-process';
import { LineSplitter } from './line-splitter';
import { getAgentName } from './program';
import { type AgentOutcome, type AgentReport, EMPTY_RESULT_FIELDS, type EventAgent } from './report';
import type { AgentRequest, AgentResult } from './types';

/** Longer lines carry a tool's output or an image, which we do not read. */
const MAX_EVENT_BYTES = 2 * 2 ** 20;
const EXIT_GRACE_MS = 3000;

export function parseEvent(line: string): unknown {
  try {
    return /^\s*\{/.test(line) ? JSON.parse(line) : undefined;
  } catch {
    return undefined;
  }
}

/** Runs an agent that reports in JSON lines. Its events determine the outcome; the exit code is only a fallback. */
export async function runEventAgent(request: AgentRequest, agent: EventAgent): Promise<AgentResult> {
  const report: AgentReport = { ...EMPTY_RESULT_FIELDS, ending: null };
  const stderr = new TailBuffer(STDERR_LIMIT);
  const abortController = new AbortController();
  let fatalOutcome: AgentOutcome | undefined;
  let graceTimer: NodeJS.Timeout | undefined;
  const log = agent.unlogged && new CappedLog(request.logFile);

  const lines = new LineSplitter(MAX_EVENT_BYTES, (line) => {
    if (!agent.unlogged?.test(line)) log?.write(Buffer.from(`${line}\n`));
    const event = parseEvent(line);
    if (event === undefined) return;
    const previousOutcome = report.ending;
    agent.read(event, report);
    if (report.ending === previousOutcome) return;
    clearTimeout(graceTimer);
    if (report.ending) graceTimer = setTimeout(() => abortController.abort(), EXIT_GRACE_MS).unref();
    if (report.ending?.isFatal) {
      fatalOutcome ??= report.ending;
      abortController.abort();
    }
  });

  const execution = request.execute({
    ...buildAgentProcessSpec(request),
    logFile: log ? undefined : request.logFile,
    getIdleGraceMs: () => report.quietMs ?? 0,
    argv: agent.argv,
    env: { ...agent.env, ...request.env },
    input: agent.input,
    interruptFirst: agent.interruptFirst,
    signal: AbortSignal.any([request.signal, abortController.signal]),
    onStdout: (chunk) => lines.write(chunk),
    onStderr: (chunk) => [stderr, log].forEach((sink) => sink?.write(chunk)),
  });
  const result = await execution.finally(() => {
    lines.flush();
    log?.close();
    clearTimeout(graceTimer);
  });
  agent.readStderr?.(stderr.getText());

  const { ending: reported, ...details } = report;
  const wasStopped = result.ending === 'aborted' && request.signal.aborted;
  const { outcome, reason } =
    (wasStopped ? null : (fatalOutcome ?? reported)) ?? classifyUnfinishedExit(request, result, stderr.getText());
  const failedToExit = outcome === 'finished' && result.ending !== 'exited';
  return {
    ...details,
    outcome,
    reason: failedToExit ? `${getAgentName(request.config)} sent its result but did not exit, and was ended.` : reason,
    message: truncateStart(details.message, MESSAGE_LIMIT),
    resetsAt: outcome === 'limited' ? details.resetsAt : null,
  };
}
