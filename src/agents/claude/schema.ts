import * as z from 'zod';

// The events that we read. A field with an unexpected type counts as absent, so that one format change does not lose a
// result.
const text = z.string().optional().catch(undefined);
const amount = z.number().nonnegative().optional().catch(undefined);
const flag = z.boolean().optional().catch(undefined);
const toolInput = z
  .object({
    command: text,
    file_path: text,
    notebook_path: text,
    path: text,
    url: text,
    pattern: text,
    description: text,
  })
  .default({})
  .catch({});
const block = z.object({ type: text, text, name: text, input: toolInput, is_error: flag, content: text });
const message = z.object({ content: z.array(block) }).catch({ content: [] });
const modelUsage = z.object({
  inputTokens: amount,
  outputTokens: amount,
  cacheReadInputTokens: amount,
  cacheCreationInputTokens: amount,
});
const usage = z.object({
  input_tokens: amount,
  output_tokens: amount,
  cache_read_input_tokens: amount,
  cache_creation_input_tokens: amount,
});
export const claudeEventSchema = z.discriminatedUnion('type', [
  z.object({
    type: z.literal('system'),
    subtype: text,
    error: text,
    error_status: amount,
    retry_delay_ms: amount,
    model: text,
    apiKeySource: text,
    plugin_errors: z.array(z.unknown()).catch([]),
  }),
  z.object({ type: z.literal('assistant'), message, error: text, parent_tool_use_id: text }),
  z.object({
    type: z.literal('stream_event'),
    event: z.object({ type: text, content_block: z.object({ type: text }).optional() }),
  }),
  z.object({ type: z.literal('user'), message }),
  z.object({
    type: z.literal('rate_limit_event'),
    rate_limit_info: z.object({ status: text, resetsAt: amount, isUsingOverage: flag }),
  }),
  z.object({
    type: z.literal('result'),
    subtype: text,
    is_error: flag,
    result: text,
    errors: z.array(z.string()).catch([]),
    terminal_reason: text,
    api_error_status: amount,
    total_cost_usd: amount,
    usage: usage.optional().catch(undefined),
    modelUsage: z.record(z.string(), modelUsage).catch({}),
    permission_denials: z.array(z.object({ tool_name: z.string(), tool_input: toolInput })).catch([]),
  }),
]);

export type ClaudeEvent<Type> = Extract<z.output<typeof claudeEventSchema>, { type: Type }>;
