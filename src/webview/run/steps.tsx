import type { VNode } from 'preact';
import { useLayoutEffect, useState } from 'preact/hooks';
import { pluralize } from '../../util/format';
import { Scroller } from '../components/layout';
import { Icon } from '../components/status';
import type { Step, Steps } from '../protocol/messages';
import { sendIntent, subscribeToMessages } from '../state/bridge';

const ICONS: Record<Step['kind'], string> = { message: 'comment', tool: 'tools', error: 'error', notice: 'info' };

/** The host reads the steps of only those iterations that are on screen. */
const followedIterations = new Set<number>();

function useSteps(iteration: number): Steps | null {
  const [steps, setSteps] = useState<Steps | null>(null);
  useLayoutEffect(() => {
    const unsubscribe = subscribeToMessages(
      (message) => message.type === 'steps' && message.iteration === iteration && setSteps(message),
    );
    followedIterations.add(iteration);
    sendIntent({ type: 'follow', iterations: [...followedIterations] });
    return () => {
      unsubscribe();
      followedIterations.delete(iteration);
      sendIntent({ type: 'follow', iterations: [...followedIterations] });
    };
  }, [iteration]);
  return steps;
}

export function StepList({ iteration, isLive }: { iteration: number; isLive: boolean }): VNode | null {
  const update = useSteps(iteration);
  if (!update) return null;
  const { steps, earlier } = update;
  if (!steps.length) return <p class="muted">{isLive ? 'Waiting for its first step…' : 'No steps were recorded.'}</p>;
  return (
    <Scroller class="steps" followsEnd={isLive}>
      {earlier > 0 && <p class="muted">{pluralize(earlier, 'earlier step')} not shown</p>}
      <ol>
        {steps.map(({ kind, text }, index) => (
          <li key={earlier + index} class={`step-${kind}`}>
            <Icon name={ICONS[kind]} tone={kind === 'error' ? 'bad' : 'idle'} />
            <span class="verbatim">{text}</span>
          </li>
        ))}
      </ol>
    </Scroller>
  );
}
