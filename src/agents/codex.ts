import path from 'node:path';
import * as z from 'zod';
import { toPosix } from '../util/files';
import type { ActivityFeed } from './common/activity';
import { runEventAgent } from './common/event-agent';
import { buildFailureOutcome, classifyErrorText } from './common/failure';
import { getAgentArgv } from './common/program';
import { joinPrompts } from './common/prompt';
import { type EventAgent, FINISHED } from './common/report';
import { readResetTime } from './common/reset-time';
import type { AgentRequest, AgentResult } from './common/types';

const CODEX = { kind: 'codex', command: null } as const;

function createCodexEventReader(cwd: string, feed: ActivityFeed): EventAgent['read'] {
  const text = z.string().catch('');
  const changes = z.array(z.object({ path: z.string() })).catch([]);
  const item = z.object({ type: text, text, command: text, message: text, changes });
  const usage = z.object({ input_tokens: z.number(), output_tokens: z.number() }).nullable().catch(null);
  const schema = z.discriminatedUnion('type', [
    z.object({ type: z.literal('turn.started') }),
    z.object({ type: z.literal('item.started'), item }),
    z.object({ type: z.literal('item.completed'), item }),
    z.object({ type: z.literal('turn.completed'), usage }),
    z.object({ type: z.literal('turn.failed'), error: z.object({ message: text }).catch({ message: '' }) }),
    z.object({ type: z.literal('error'), message: text }),
  ]);

  return (raw, report) => {
    const event = schema.safeParse(raw).data;
    if (!event) return;
    switch (event.type) {
      case 'turn.started':
        report.ending = null;
        return;
      case 'item.started':
        if (event.item.type === 'command_execution') feed.add('tool', `Run: ${event.item.command}`);
        return;
      case 'item.completed':
        if (event.item.type === 'agent_message') feed.add('message', (report.message = event.item.text));
        if (event.item.type === 'error') feed.add('notice', event.item.message);
        for (const change of event.item.changes) feed.add('tool', `Edit: ${toPosix(path.relative(cwd, change.path))}`);
        return;
      case 'turn.completed':
        report.tokens = event.usage && { input: event.usage.input_tokens, output: event.usage.output_tokens };
        report.ending = FINISHED;
        return;
      case 'turn.failed':
        report.ending = buildFailureOutcome(CODEX, classifyErrorText(event.error.message), event.error.message);
        report.resetsAt = readResetTime(event.error.message, Date.now());
        return;
      case 'error':
        // Often only a retry notice, but a retry cannot fix an invalid key.
        feed.add('error', event.message);
        if (/status 401\b/.test(event.message))
          report.ending = buildFailureOutcome(CODEX, 'logged-out', 'the API answered 401');
    }
  };
}

export function runCodex(request: AgentRequest, feed: ActivityFeed): Promise<AgentResult> {
  const { config, cwd, worktree } = request;
  // Codex's sandbox keeps git's directories read-only, which is fine: the runner commits.
  const writable = config.permissions === 'full' ? 'danger-full-access' : 'workspace-write';
  // Codex's sandbox cannot start inside ours, which then enforces the same limits.
  const sandbox = config.sandbox ? 'danger-full-access' : request.readOnly ? 'read-only' : writable;
  const argv = [
    ...getAgentArgv(config),
    ...['exec', '--json', '--ephemeral', '--skip-git-repo-check', '-c', 'approval_policy=never', '--sandbox', sandbox],
    // Codex is read-only on Windows unless a sandbox type is set. This type needs no administrator rights.
    ...(process.platform === 'win32' ? ['-c', 'windows.sandbox=unelevated'] : []),
    ...(worktree === cwd || request.readOnly ? [] : ['--add-dir', worktree]),
    ...(config.model ? ['--model', config.model] : []),
    '-',
  ];
  return runEventAgent(request, {
    argv,
    input: joinPrompts(request),
    read: createCodexEventReader(cwd, feed),
  });
}
