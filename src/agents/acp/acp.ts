// Runs any agent that implements the Agent Client Protocol: one session, with one turn.
import { setImmediate as nextTurn } from 'node:timers/promises';
import type { ClientContext, NewSessionResponse, PromptResponse } from '@agentclientprotocol/sdk';
import { CONFIG_FILE } from '../../config/schema';
import { runProcess } from '../../process/run';
import { getErrorMessage, RalphError } from '../../util/errors';
import { toSingleLine } from '../../util/format';
import { ActivityFeed } from '../common/activity';
import { buildAgentProcessSpec, classifyUnfinishedExit } from '../common/agent-process';
import { buildFailureOutcome } from '../common/failure';
import { type AgentProbe, probeCommand } from '../common/probe';
import { getAgentName, INSTALL_REMEDIATIONS } from '../common/program';
import { joinPrompts } from '../common/prompt';
import { type AgentOutcome, EMPTY_RESULT_FIELDS, FINISHED, OVER_BUDGET } from '../common/report';
import { readResetTime } from '../common/reset-time';
import type { AgentConfig, AgentRequest, AgentResult } from '../common/types';
import { classifyAcpError, connectAgent, createAcpClient, openSession } from './connection';
import { readTokenCounts } from './token-usage';
import { Turn } from './turn';

/** How long a cancelled turn may take to end. */
const CANCEL_GRACE_MS = 2000;
const PROBE_TIMEOUT_MS = 60_000;
const STOP_REASONS: Record<string, string> = {
  max_tokens: 'its answer grew too long',
  max_turn_requests: 'it reached its own limit of turns',
  refusal: 'the model refused',
  cancelled: 'it cancelled its own turn',
};

/** Sets `model`, if it is not null, and resolves to the model in use. */
async function chooseModel(
  agent: ClientContext,
  session: NewSessionResponse,
  model: string | null,
): Promise<string | undefined> {
  const { sessionId } = session;
  const option = session.configOptions?.find(({ category }) => category === 'model');
  if (!model) return option && String(option.currentValue);
  // Agents that predate the protocol's config options use `session/set_model`.
  const setModelRequest = option
    ? agent.request('session/set_config_option', { sessionId, configId: option.id, value: model })
    : agent.request('session/set_model', { sessionId, modelId: model });
  await setModelRequest.catch((error: { code?: unknown }) => {
    if (typeof error.code !== 'number') throw error;
    throw new RalphError(
      'acp-model',
      `It does not take the model ${model} (${getErrorMessage(error)}). Correct that in ${CONFIG_FILE}.`,
    );
  });
  return model;
}

function getTurnOutcome(config: AgentConfig, { stopReason }: PromptResponse): AgentOutcome {
  return stopReason === 'end_turn'
    ? FINISHED
    : buildFailureOutcome(config, 'other', `${STOP_REASONS[stopReason] ?? stopReason}.`);
}

export async function runAcp(request: AgentRequest, feed: ActivityFeed): Promise<AgentResult> {
  const { config, signal } = request;
  const prompt = [{ type: 'text' as const, text: joinPrompts(request) }];
  const turn = new Turn(request, feed);
  const stopped: AgentOutcome = { outcome: 'stopped', reason: `${getAgentName(config)} was stopped.` };
  let sessionId: string | undefined;
  let model: string | undefined;
  let tokens: AgentResult['tokens'] = null;
  let cancelOutcome: AgentOutcome | undefined;

  const client = createAcpClient()
    .onRequest('session/request_permission', ({ params }) =>
      cancelOutcome ? { outcome: { outcome: 'cancelled' } } : turn.handlePermissionRequest(params),
    )
    .onNotification('session/update', ({ params }) => {
      turn.read(params.update);
      if ((turn.costUsd ?? 0) > request.budgetUsd) cancelTurn(OVER_BUDGET);
    });
  if (signal.aborted) return { ...EMPTY_RESULT_FIELDS, ...stopped };
  const { agent, ended, end } = connectAgent(client, config, request.execute, buildAgentProcessSpec(request));

  function cancelTurn(outcomeInfo: AgentOutcome): void {
    if (cancelOutcome) return;
    cancelOutcome = outcomeInfo;
    if (sessionId) agent.notify('session/cancel', { sessionId }).catch(end);
    setTimeout(end, sessionId ? CANCEL_GRACE_MS : 0).unref();
  }

  async function runSession(): Promise<AgentOutcome> {
    const session = await openSession(agent, request.cwd);
    model = await chooseModel(agent, session, config.model);
    sessionId = session.sessionId;
    if (cancelOutcome) return cancelOutcome;
    const response: PromptResponse = await agent.request('session/prompt', { sessionId, prompt });
    tokens = readTokenCounts(response);
    // The SDK may still have updates to deliver.
    await nextTurn();
    return getTurnOutcome(config, response);
  }

  const onAbort = (): void => cancelTurn(stopped);
  signal.addEventListener('abort', onAbort);
  const conversation = runSession().catch((error: unknown) => classifyAcpError(config, error));
  const [reported, result] = await Promise.all([conversation.finally(end), ended]);
  signal.removeEventListener('abort', onAbort);
  turn.showMessage();

  // A turn that finished just as the budget was exceeded still counts as finished.
  const outcomeInfo = cancelOutcome === OVER_BUDGET && reported === FINISHED ? reported : (cancelOutcome ?? reported);
  const { outcome, reason } = outcomeInfo ?? classifyUnfinishedExit(request, result, result.stderr);
  const resetsAt = outcome === 'limited' ? readResetTime(reason, Date.now()) : null;
  const { costUsd, denials, message } = turn;
  return { outcome, reason, message, model, costUsd, tokens, resetsAt, denials };
}

/** An agent refuses to open a session without a login, and opening one makes no model request. */
export async function probeAcp(config: AgentConfig, cwd: string): Promise<AgentProbe> {
  const commandProbe = probeCommand(config, cwd);
  if (!commandProbe.ok) return commandProbe;
  const { agent, ended, end } = connectAgent(createAcpClient(), config, runProcess, {
    cwd,
    timeoutMs: PROBE_TIMEOUT_MS,
  });
  const outcomeInfo = await openSession(agent, cwd).then(
    () => FINISHED,
    (error: unknown) => classifyAcpError(config, error),
  );
  end();
  const { stderr } = await ended;
  if (outcomeInfo === FINISHED) return { ok: true, detail: `${getAgentName(config)}, through ACP`, cure: null };
  if (outcomeInfo) return { ok: false, detail: outcomeInfo.reason, cure: null };
  return {
    ok: false,
    detail: `${getAgentName(config)} does not answer in ACP. ${toSingleLine(stderr)}`.trim(),
    cure: INSTALL_REMEDIATIONS.acp,
  };
}
