import path from 'node:path';
import { isInside, toPosix } from '../../util/files';
import type { ActivityFeed } from '../common/activity';
import { MAX_DENIALS } from '../common/agent-process';
import { buildFailureOutcome, type Failure } from '../common/failure';
import { type AgentOutcome, type AgentReport, type EventAgent, FINISHED, OVER_BUDGET } from '../common/report';
import { usesOtherProvider } from './provider';
import { buildDenial } from './rules';
import { type ClaudeEvent, claudeEventSchema } from './schema';

type Result = ClaudeEvent<'result'>;
type Block = ClaudeEvent<'assistant'>['message']['content'][number];

const CLAUDE = { kind: 'claude', command: null } as const;

const sumAmounts = (amounts: (number | undefined)[]): number =>
  amounts.reduce<number>((total, amount) => total + (amount ?? 0), 0);

/** `modelUsage` covers the whole process; `usage` covers only the turns since the last result. */
function countTokens({ modelUsage, usage }: Result): AgentReport['tokens'] {
  const models = Object.values(modelUsage);
  if (models.length > 0) {
    const inputs = models.map((modelTokens) => [
      modelTokens.inputTokens,
      modelTokens.cacheReadInputTokens,
      modelTokens.cacheCreationInputTokens,
    ]);
    return {
      input: sumAmounts(inputs.flat()),
      output: sumAmounts(models.map((modelTokens) => modelTokens.outputTokens)),
    };
  }
  if (!usage) return null;
  const input = sumAmounts([usage.input_tokens, usage.cache_read_input_tokens, usage.cache_creation_input_tokens]);
  return { input, output: usage.output_tokens ?? 0 };
}

function classifyApiError(status: number, apiError: string | undefined, isLimited: boolean): Failure {
  if (apiError === 'authentication_failed' || status === 401 || status === 403) return 'logged-out';
  if (apiError === 'billing_error' || status === 402) return 'no-credit';
  if (apiError === 'model_not_found' || status === 404) return 'no-model';
  if (isLimited || apiError === 'rate_limit' || status === 429) return 'limit';
  return apiError === 'server_error' || apiError === 'overloaded' || status >= 500 ? 'outage' : 'other';
}

/** An API failure also has the subtype `success`. It is identified by `apiError`, from the preceding message. */
function getResultOutcome(result: Result, apiError: string | undefined, isLimited: boolean): AgentOutcome {
  if (!result.is_error && !result.subtype?.startsWith('error')) return FINISHED;
  if (result.subtype === 'error_max_budget_usd') return OVER_BUDGET;
  const errorText = result.result || result.errors.join(' ') || (result.subtype ?? 'no cause given');
  // The API reports a spend limit with the status of an invalid request.
  const isSpendLimit = /reached your specified .*usage limit/i.test(errorText);
  const failure = classifyApiError(result.api_error_status ?? 0, apiError, isLimited || isSpendLimit);
  return buildFailureOutcome(CLAUDE, failure, errorText);
}

function describeTool({ name = 'Tool', input }: Block, cwd: string): string {
  const file = input.file_path ?? input.notebook_path;
  const shownFile = file && isInside(cwd, file) ? toPosix(path.relative(cwd, file)) : file;
  const subject = input.command ?? shownFile ?? input.pattern ?? input.url ?? input.description;
  return subject ? `${name}: ${subject}` : name;
}

export function createClaudeEventReader(cwd: string, feed: ActivityFeed): EventAgent['read'] {
  let apiError: string | undefined;
  let isLimited = false;

  function readSystem(event: ClaudeEvent<'system'>, report: AgentReport): void {
    if (event.subtype === 'init') {
      report.ending = null;
      report.model = event.model;
      report.onSubscription ??= event.apiKeySource === 'none' && !usesOtherProvider();
    }
    if (event.plugin_errors.length > 0)
      feed.add('error', `A plugin did not load: ${JSON.stringify(event.plugin_errors)}`);
    if (event.subtype !== 'api_retry') return;
    report.quietMs = event.retry_delay_ms;
    // Claude Code would otherwise retry an invalid key for three minutes.
    if (event.error_status === 401) report.ending = buildFailureOutcome(CLAUDE, 'logged-out', 'the API answered 401');
    else feed.add('notice', `The API failed (${event.error_status ?? 'no connection'}); trying again.`);
  }

  function readAssistant(event: ClaudeEvent<'assistant'>, report: AgentReport): void {
    report.quietMs = 0;
    if (!event.parent_tool_use_id) apiError = event.error;
    if (!event.error) {
      report.ending = null;
      isLimited = false;
    }
    for (const block of event.message.content) {
      if (block.type === 'tool_use') feed.add('tool', describeTool(block, cwd));
      if (block.type === 'text' && block.text) feed.add(event.error ? 'error' : 'message', block.text);
    }
  }

  function readStream({ event }: ClaudeEvent<'stream_event'>, report: AgentReport): void {
    // The API may buffer a tool's input until it is complete, and a large file takes long to generate.
    if (event.type !== 'content_block_delta') report.quietMs = event.content_block?.type === 'tool_use' ? Infinity : 0;
  }

  function readResult(result: Result, report: AgentReport): void {
    // The cost is cumulative for the process, so a later result replaces an earlier one.
    report.costUsd = result.total_cost_usd ?? report.costUsd;
    report.tokens = countTokens(result) ?? report.tokens;
    for (const { tool_name, tool_input } of result.permission_denials) {
      const denial = buildDenial(tool_name, tool_input);
      const isNew = denial && !report.denials.some(({ command }) => command === denial.command);
      if (isNew) report.denials = [...report.denials, denial].slice(-MAX_DENIALS);
    }
    // The result that follows an interrupt says nothing about the work.
    if (result.terminal_reason?.startsWith('aborted')) return;
    report.ending = getResultOutcome(result, apiError, isLimited);
    report.message = report.ending.outcome === 'finished' ? (result.result ?? '') : '';
  }

  return (raw, report) => {
    const event = claudeEventSchema.safeParse(raw).data;
    if (event?.type === 'system') readSystem(event, report);
    if (event?.type === 'assistant') readAssistant(event, report);
    if (event?.type === 'stream_event') readStream(event, report);
    if (event?.type === 'result') readResult(event, report);
    if (event?.type === 'user')
      event.message.content.forEach((block) => block.is_error && feed.add('error', block.content ?? ''));
    if (event?.type === 'rate_limit_event') {
      const { status, resetsAt, isUsingOverage } = event.rate_limit_info;
      // Usage beyond what the subscription covers is billed.
      if (isUsingOverage) report.onSubscription = false;
      isLimited = status === 'rejected';
      report.resetsAt = isLimited && resetsAt ? resetsAt * 1000 : null;
    }
  };
}
