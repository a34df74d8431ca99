import type { VNode } from 'preact';
import { Section } from '../components/layout';
import { WebLink } from '../components/links';
import { getStatusLabel, StatusIcon } from '../components/status';
import type { ReviewView } from '../protocol/review';

export function Jobs({ jobs }: Pick<ReviewView, 'jobs'>): VNode {
  return (
    <Section title="Jobs on GitHub Actions">
      <ul class="rows">
        {jobs.map(({ runId, label, title, state, url }) => (
          <li key={runId}>
            <StatusIcon status={state} />
            <div class="grow">
              <WebLink url={url}>{label}</WebLink> <span class="muted">{title}</span>
            </div>
            <span class="muted">{getStatusLabel(state)}</span>
          </li>
        ))}
      </ul>
    </Section>
  );
}
