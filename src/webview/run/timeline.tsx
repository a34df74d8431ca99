import type { VNode } from 'preact';
import { useLayoutEffect } from 'preact/hooks';
import { Button } from '../components/button';
import { Icon, type Tone } from '../components/status';
import { Time } from '../components/time';
import type { MessageRow, RunView } from '../protocol/views';
import { subscribeToMessages } from '../state/bridge';
import { Iteration } from './iteration';
import { revealIteration } from './reveal';

const MESSAGE_STYLES: Record<MessageRow['type'], [icon: string, tone: Tone]> = {
  note: ['comment', 'live'],
  approval: ['thumbsup', 'good'],
  rejection: ['reply', 'warn'],
  notice: ['info', 'idle'],
  alert: ['warning', 'warn'],
};

export function Timeline({ view }: { view: RunView }): VNode {
  const { timeline } = view;
  const latest = timeline.find((entry) => entry.type === 'iteration');
  useLayoutEffect(
    // Deferred by a frame, because the view that contains the iteration may have arrived just before.
    () =>
      subscribeToMessages(
        (message) => message.type === 'reveal' && requestAnimationFrame(() => revealIteration(message.iteration)),
      ),
    [],
  );
  if (!timeline.length) {
    const text = view.runKind === 'phase' ? 'Each plan’s iterations are in its own run.' : 'No agent has run yet.';
    return <p class="muted">{text}</p>;
  }
  return (
    <ol class="timeline">
      {timeline.map((entry) =>
        entry.type === 'iteration' ? (
          <Iteration key={entry.number} row={entry} isLatest={entry === latest} />
        ) : (
          <MessageEntry key={`${entry.at} ${entry.text}`} row={entry} />
        ),
      )}
      {view.canRewindToStart && (
        <li key="start" class="remark">
          <Icon name="git-branch" tone="idle" />
          <span class="grow muted">Started from {view.parent?.label ?? view.originBranch}</span>
          <Button variant="quiet" icon="debug-step-back" onPress={{ type: 'rewind', iteration: 0 }}>
            Rewind to Start
          </Button>
        </li>
      )}
    </ol>
  );
}

function MessageEntry({ row: { type, title, text, at, isDenial } }: { row: MessageRow }): VNode {
  const [icon, tone] = MESSAGE_STYLES[type];
  return (
    <li class="remark">
      <Icon name={icon} tone={tone} />
      <div class="grow">
        {title && <div class={text ? 'muted' : ''}>{title}</div>}
        <div class="verbatim">{text}</div>
        {isDenial && <Button onPress={{ type: 'allow-in-sandbox', denial: text }}>Allow in Sandbox</Button>}
      </div>
      <span class="facts">
        <Time at={at} />
      </span>
    </li>
  );
}
