// An agent's process, with the protocol's SDK on its stdin and stdout.
import { PassThrough } from 'node:stream';
import { setImmediate as nextTurn } from 'node:timers/promises';
import {
  type AnyMessage,
  client,
  type ClientApp,
  type ClientContext,
  type NewSessionResponse,
} from '@agentclientprotocol/sdk';
import type { Executor, ProcessResult, ProcessSpec } from '../../process/run';
import { TailBuffer } from '../../process/tail-buffer';
import { RalphError } from '../../util/errors';
import { STDERR_LIMIT } from '../common/agent-process';
import { parseEvent } from '../common/event-agent';
import { buildFailureOutcome, classifyErrorText } from '../common/failure';
import { findKnownAgent } from '../common/known-agents';
import { LineSplitter } from '../common/line-splitter';
import { getAgentArgv, getAgentName } from '../common/program';
import type { AgentOutcome } from '../common/report';
import type { AgentConfig } from '../common/types';

/** A permission request contains the whole file that is to be written. */
const MAX_MESSAGE_BYTES = 16 * 2 ** 20;
const PROTOCOL_VERSION = 1;
const AUTH_REQUIRED = -32000;

export function createAcpClient(): ClientApp {
  return client({ name: 'ralph-worktrees' });
}

interface Connection {
  agent: ClientContext;
  /** Settles when the process and its descendants have exited. Pending requests then fail. */
  ended: Promise<ProcessResult & { stderr: string }>;
  end: () => void;
}

/**
 * Does its own framing: the SDK's would answer each non-protocol line with an error, and buffer a line of any length.
 */
export function connectAgent(
  client: ClientApp,
  config: AgentConfig,
  execute: Executor,
  spec: Omit<ProcessSpec, 'argv'>,
): Connection {
  const [input, abortController, stderr] = [new PassThrough(), new AbortController(), new TailBuffer(STDERR_LIMIT)];
  let incoming: ReadableStreamDefaultController<AnyMessage>;
  const connection = client.connect({
    readable: new ReadableStream({ start: (controller) => void (incoming = controller) }),
    writable: new WritableStream({ write: (message) => void input.write(`${JSON.stringify(message)}\n`) }),
  });
  const lines = new LineSplitter(MAX_MESSAGE_BYTES, (line) => {
    const message = parseEvent(line) as AnyMessage | undefined;
    if (message?.jsonrpc && !connection.signal.aborted) incoming.enqueue(message);
  });
  const ended = execute({
    ...spec,
    argv: getAgentArgv(config),
    env: { ...findKnownAgent(config.command)?.env, ...spec.env },
    input,
    signal: abortController.signal,
    onStdout: (chunk) => lines.write(chunk),
    onStderr: (chunk) => stderr.write(chunk),
  })
    .then((result) => ({ ...result, stderr: stderr.getText() }))
    .finally(async () => {
      lines.flush();
      // The SDK may still have the last messages to deliver.
      await nextTurn();
      connection.close();
    });
  return { agent: connection.agent, ended, end: () => abortController.abort() };
}

export async function openSession(agent: ClientContext, cwd: string): Promise<NewSessionResponse> {
  const { protocolVersion } = await agent.request('initialize', {
    protocolVersion: PROTOCOL_VERSION,
    clientCapabilities: {},
  });
  if (protocolVersion !== PROTOCOL_VERSION) {
    const remediation = 'Update Ralph Worktrees, or install a release of the agent that speaks it.';
    throw new RalphError(
      'acp-version',
      `It speaks version ${protocolVersion} of ACP, and we speak version ${PROTOCOL_VERSION}. ${remediation}`,
    );
  }
  return agent.request('session/new', { cwd, mcpServers: [] });
}

/** The outcome for an agent's error response. Null if the connection was only lost. */
export function classifyAcpError(config: AgentConfig, error: unknown): AgentOutcome | null {
  if (error instanceof RalphError)
    return { outcome: 'unavailable', reason: `${getAgentName(config)} cannot be used. ${error.message}` };
  const { code, message, data } = error as { code?: unknown; message: string; data?: unknown };
  if (typeof code !== 'number') return null;
  // Gemini gives an HTTP status as the code.
  const errorText = [message, data && JSON.stringify(data), code > 0 && `(status ${code})`].filter(Boolean).join(' ');
  const failure = classifyErrorText(errorText);
  return buildFailureOutcome(config, code === AUTH_REQUIRED && failure === 'other' ? 'logged-out' : failure, errorText);
}
