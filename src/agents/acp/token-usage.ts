// The protocol's `usage` field is not stable yet, so the SDK does not type it, and Gemini CLI has its own.
import * as z from 'zod';
import type { AgentResult } from '../common/types';

const count = z.number().nonnegative();
const standardSchema = z.object({ usage: z.object({ totalTokens: count, outputTokens: count.catch(0) }) });
const geminiSchema = z.object({
  _meta: z.object({ quota: z.object({ token_count: z.object({ input_tokens: count, output_tokens: count }) }) }),
});

/** Returns null if `response`, the answer to `session/prompt`, has no token counts. */
export function readTokenCounts(response: unknown): AgentResult['tokens'] {
  const usage = standardSchema.safeParse(response).data?.usage;
  if (usage) return { input: Math.max(0, usage.totalTokens - usage.outputTokens), output: usage.outputTokens };
  const counts = geminiSchema.safeParse(response).data?._meta.quota.token_count;
  return counts ? { input: counts.input_tokens, output: counts.output_tokens } : null;
}
