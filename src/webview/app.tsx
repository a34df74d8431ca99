import type { VNode } from 'preact';
import { useLayoutEffect, useState } from 'preact/hooks';
import { ArtifactsPanel } from './artifacts/artifacts-panel';
import { Button } from './components/button';
import { Callout } from './components/callout';
import { GatePanel } from './gate/gate-panel';
import { GraphPanel } from './graph/graph-panel';
import type { View } from './protocol/messages';
import { ReviewPanel } from './review/review-panel';
import { RunPanel } from './run/run-panel';
import { readState, saveState, sendIntent, subscribeToMessages } from './state/bridge';

export function App(): VNode | null {
  const [view, setView] = useState<View | null>(null);
  const [failure, setFailure] = useState<string | null>(null);

  useLayoutEffect(() => {
    const unsubscribe = subscribeToMessages((message) => {
      if (message.type === 'failure') setFailure(message.message);
      if (message.type !== 'view') return;
      saveState('target', message.target);
      setView(message.view);
    });
    sendIntent({ type: 'ready' });
    return unsubscribe;
  }, []);
  usePersistedScroll(view !== null && view.kind !== 'missing');

  return (
    view && (
      <main class={`panel panel-${view.kind}`}>
        {failure && (
          <div class="failure" role="alert">
            <Callout tone="bad" icon="error" action={<Button onPress={() => setFailure(null)}>Dismiss</Button>}>
              {failure}
            </Callout>
          </div>
        )}
        {renderPanel(view)}
      </main>
    )
  );
}

function renderPanel(view: View): VNode {
  switch (view.kind) {
    case 'run':
      return <RunPanel view={view} />;
    case 'gate':
      return <GatePanel view={view} />;
    case 'artifacts':
      return <ArtifactsPanel view={view} />;
    case 'graph':
      return <GraphPanel view={view} />;
    case 'review':
      return <ReviewPanel view={view} />;
    case 'missing':
      return (
        <div class="empty">
          <h1>Nothing to show</h1>
          <p>{view.message}</p>
        </div>
      );
  }
}

function usePersistedScroll(isRendered: boolean): void {
  useLayoutEffect(() => {
    if (!isRendered) return undefined;
    window.scrollTo(0, Number(readState('scroll') ?? 0));
    const save = (): void => saveState('scroll', window.scrollY);
    window.addEventListener('scroll', save, { passive: true });
    return () => window.removeEventListener('scroll', save);
  }, [isRendered]);
}
