import type { VNode } from 'preact';
import type { BlockerRow } from '../protocol/views';
import { Button } from './button';
import { Callout } from './callout';
import { Controls } from './controls';
import { Command, Reason } from './text';

/** The blockers that wait for the user, each with its actions. */
export function BlockerCallouts({ blockers }: { blockers: BlockerRow[] }): VNode {
  return (
    <>
      {blockers.map((blocker) => (
        <BlockerCallout key={blocker.runId} blocker={blocker} />
      ))}
    </>
  );
}

function BlockerCallout({
  blocker: { runId, isPanelRun, isGate, title, reason, failing, stuckActions, denial },
}: {
  blocker: BlockerRow;
}): VNode {
  const action = (isGate || !isPanelRun) && (
    <Button variant={isGate ? 'primary' : 'secondary'} onPress={{ type: 'show', what: isGate ? 'gate' : 'run', runId }}>
      {isGate ? 'Review Gate' : 'Show Run'}
    </Button>
  );
  return (
    <Callout tone={isGate ? 'warn' : 'bad'} icon={isGate ? 'bell-dot' : 'error'} title={title} action={action}>
      <Reason text={reason} />
      {failing?.line && <Command command={`$ ${failing.command}\n${failing.line}`} />}
      {stuckActions.length > 0 && (
        <div class="toolbar">
          {denial && <Button onPress={{ type: 'allow-in-sandbox', denial }}>Allow in Sandbox</Button>}
          <Controls controls={stuckActions} runId={runId} />
        </div>
      )}
    </Callout>
  );
}
