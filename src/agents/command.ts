import { stripVTControlCharacters } from 'node:util';
import { TailBuffer } from '../process/tail-buffer';
import { truncateStart } from '../util/format';
import type { ActivityFeed } from './common/activity';
import { buildAgentProcessSpec, classifyUnfinishedExit, MESSAGE_LIMIT, STDERR_LIMIT } from './common/agent-process';
import { LineSplitter } from './common/line-splitter';
import { getAgentArgv } from './common/program';
import { joinPrompts } from './common/prompt';
import { EMPTY_RESULT_FIELDS, FINISHED } from './common/report';
import type { AgentRequest, AgentResult } from './common/types';

const MAX_LINE_BYTES = 64 * 2 ** 10;

const toPlainText = (text: string): string => stripVTControlCharacters(text).replaceAll('\r\n', '\n');

/**
 * Removes echoes of `prompts` from `stdout`: a prompt contains an example signal, which must not be parsed as the
 * agent's.
 */
function extractFinalMessage(stdout: string, prompts: string[]): string {
  const message = prompts.reduce(
    (text, prompt) => text.replaceAll(toPlainText(prompt).trim(), ''),
    toPlainText(stdout),
  );
  return truncateStart(message.trim(), MESSAGE_LIMIT);
}

/** Runs any program as an agent: the prompt on stdin, the final message on stdout. */
export async function runCommand(request: AgentRequest, feed: ActivityFeed): Promise<AgentResult> {
  const input = joinPrompts(request);
  // Large enough for a whole message plus an echo of the whole prompt.
  const stdout = new TailBuffer(4 * MESSAGE_LIMIT + 2 * Buffer.byteLength(input));
  const stderr = new TailBuffer(STDERR_LIMIT);
  const hasCapacity = (): boolean => feed.hasCapacity();
  const stdoutLines = new LineSplitter(MAX_LINE_BYTES, (line) => feed.add('message', line), hasCapacity);
  const stderrLines = new LineSplitter(MAX_LINE_BYTES, (line) => feed.add('notice', line), hasCapacity);

  const result = await request.execute({
    ...buildAgentProcessSpec(request),
    argv: getAgentArgv(request.config),
    env: { ...request.env, ...(request.readOnly && { RALPH_READ_ONLY: '1' }) },
    input,
    onStdout: (chunk) => [stdout, stdoutLines].forEach((sink) => sink.write(chunk)),
    onStderr: (chunk) => [stderr, stderrLines].forEach((sink) => sink.write(chunk)),
  });
  stdoutLines.flush();
  stderrLines.flush();

  const message = extractFinalMessage(stdout.getText(), [input, request.prompt]);
  const ending =
    result.exitCode === 0 ? FINISHED : classifyUnfinishedExit(request, result, stderr.getText().trim() || message);
  return { ...EMPTY_RESULT_FIELDS, ...ending, message };
}
