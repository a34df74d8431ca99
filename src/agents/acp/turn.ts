// Handles an ACP agent's updates and permission requests during its turn.
import path from 'node:path';
import type {
  RequestPermissionRequest,
  RequestPermissionResponse,
  SessionUpdate,
  ToolCallUpdate,
} from '@agentclientprotocol/sdk';
import { toPosix } from '../../util/files';
import { truncateStart } from '../../util/format';
import { ActivityFeed } from '../common/activity';
import { MAX_DENIALS, MESSAGE_LIMIT } from '../common/agent-process';
import type { AgentRequest, Denial } from '../common/types';
import { checkToolPermission } from './permissions';

export class Turn {
  costUsd: number | null = null;
  denials: Denial[] = [];
  /** The agent's text since its last tool call. */
  message = '';
  /** Open calls by id: a permission request need only contain the fields that changed since the call was announced. */
  private readonly calls = new Map<string, ToolCallUpdate>();

  constructor(
    private readonly request: AgentRequest,
    private readonly feed: ActivityFeed,
  ) {}

  read(update: SessionUpdate): void {
    if (update.sessionUpdate === 'agent_message_chunk' && update.content.type === 'text') {
      this.message = truncateStart(this.message + update.content.text, MESSAGE_LIMIT);
    }
    if (update.sessionUpdate === 'usage_update' && update.cost?.currency === 'USD') {
      // An agent that does not know its model's price reports zero.
      this.costUsd = update.cost.amount > 0 ? update.cost.amount : this.costUsd;
    }
    if (update.sessionUpdate === 'tool_call' || update.sessionUpdate === 'tool_call_update') this.readCall(update);
  }

  showMessage(): void {
    this.feed.add('message', this.message);
  }

  handlePermissionRequest({ toolCall, options }: RequestPermissionRequest): RequestPermissionResponse {
    const call = this.mergeUpdate(toolCall);
    const refusal = checkToolPermission(this.request, call);
    if (refusal) {
      this.feed.add('error', `Not allowed: ${call.title ?? 'a tool'}`);
      const otherDenials = this.denials.filter(({ command }) => !refusal.some((denial) => denial.command === command));
      this.denials = [...otherDenials, ...refusal].slice(-MAX_DENIALS);
    }
    // Never select an "always" option: the agent would persist it in its settings.
    const option = options.find(({ kind }) => kind === (refusal ? 'reject_once' : 'allow_once'));
    return { outcome: option ? { outcome: 'selected', optionId: option.optionId } : { outcome: 'cancelled' } };
  }

  private mergeUpdate(update: ToolCallUpdate): ToolCallUpdate {
    const changes = Object.entries(update).filter(([, value]) => value !== undefined && value !== null);
    return { ...this.calls.get(update.toolCallId), ...Object.fromEntries(changes), toolCallId: update.toolCallId };
  }

  private readCall(update: ToolCallUpdate): void {
    const previous = this.calls.get(update.toolCallId);
    const call = this.mergeUpdate(update);
    if (!previous) {
      this.showMessage();
      this.message = '';
    }
    // A pending call may contain only its tool's name.
    const isPending = (toolCall?: ToolCallUpdate): boolean => !toolCall || toolCall.status === 'pending';
    if (isPending(previous) && !isPending(call)) this.feed.add('tool', this.describe(call));
    if (call.status === 'failed') this.feed.add('error', getToolCallText(call));
    if (call.status === 'completed' || call.status === 'failed') this.calls.delete(call.toolCallId);
    else this.calls.set(call.toolCallId, call);
  }

  private describe({ kind, title, locations }: ToolCallUpdate): string {
    const file = locations?.[0]?.path;
    if (kind === 'execute') return `Run: ${title}`;
    if (!file || (kind !== 'edit' && kind !== 'read')) return title ?? '';
    return `${kind === 'edit' ? 'Edit' : 'Read'}: ${toPosix(path.relative(this.request.cwd, file))}`;
  }
}

function getToolCallText({ content }: ToolCallUpdate): string {
  return (content ?? [])
    .map((item) => (item.type === 'content' && item.content.type === 'text' ? item.content.text : ''))
    .join(' ');
}
