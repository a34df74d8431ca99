import type { VNode } from 'preact';
import { Button } from '../components/button';
import { Section } from '../components/layout';
import { Icon } from '../components/status';
import { Reason } from '../components/text';
import type { ReviewView } from '../protocol/review';

export function ChangeRequests({ changeRequests }: Pick<ReviewView, 'changeRequests'>): VNode {
  return (
    <Section title="Requested changes">
      <ul class="rows">
        {changeRequests.map(({ runId, outcome, repairIteration, threads }) => (
          <li>
            <Icon name="request-changes" tone={outcome === null ? 'live' : 'idle'} />
            <div class="grow">
              {threads.map(({ location, body, reply }) => (
                <div class="request-thread">
                  {location && <code class="code-span">{location}</code>}
                  <div class="verbatim">{body}</div>
                  {reply && reply !== outcome && <div class="verbatim muted">{`Agent: ${reply}`}</div>}
                </div>
              ))}
              <div class="muted">
                <Reason text={outcome ?? 'Waiting for the repair.'} />
              </div>
            </div>
            {repairIteration !== null && (
              <Button variant="quiet" icon="diff" onPress={{ type: 'changes', runId, iteration: repairIteration }}>
                Open Repair
              </Button>
            )}
          </li>
        ))}
      </ul>
    </Section>
  );
}
