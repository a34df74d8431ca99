import type { VNode } from 'preact';
import { Fold, Scroller, Section } from '../components/layout';
import { Icon, type Tone } from '../components/status';
import { Reason } from '../components/text';
import type { ReviewView } from '../protocol/review';
import { EvidenceText } from './evidence-text';

type Criterion = ReviewView['criteria'][number];

/** In display order. */
const STATUS_STYLES: Record<Criterion['status'], [icon: string, tone: Tone]> = {
  unmet: ['error', 'bad'],
  human: ['eye', 'warn'],
  unchecked: ['question', 'warn'],
  met: ['pass-filled', 'good'],
};

/** A criterion that has not been assessed yet has no evidence, and nothing to read. */
const needsAttention = ({ status, evidence }: Criterion): boolean =>
  status === 'unmet' || (status !== 'met' && evidence !== '');

/**
 * With `isCompact`, a pending question must stay in view: the criteria that need attention scroll in a box of limited
 * height, and the others start collapsed.
 */
export function Criteria({ criteria, isCompact }: { criteria: Criterion[]; isCompact: boolean }): VNode {
  const sorted = Object.keys(STATUS_STYLES).flatMap((status) =>
    criteria.filter((criterion) => criterion.status === status),
  );
  const [shown, collapsible] = [
    sorted.filter(needsAttention),
    sorted.filter((criterion) => !needsAttention(criterion)),
  ];
  const summary = [...Map.groupBy(collapsible, ({ status }) => status)].map(([status, group]) => (
    <span class="criteria-count">
      <CriterionIcon status={status} /> {`${group[0]?.statusLabel}: ${group.length}`}
    </span>
  ));
  // The box may show only its first rows.
  const attentionCount = isCompact && shown.length > 1 && <span class="muted">{shown.length} need attention</span>;
  return (
    <Section title="Success criteria" action={attentionCount}>
      {shown.length > 0 && (
        <Scroller class={isCompact ? 'criteria-box compact' : 'criteria-box'}>
          <CriterionRows criteria={shown} />
        </Scroller>
      )}
      {collapsible.length > 0 && (
        <Fold name="criteria" startsOpen={!isCompact} summary={summary}>
          <CriterionRows criteria={collapsible} />
        </Fold>
      )}
    </Section>
  );
}

function CriterionRows({ criteria }: { criteria: Criterion[] }): VNode {
  return (
    <ul class="rows criteria">
      {criteria.map(({ text, status, statusLabel, evidence, ownerLabel }) => (
        <li>
          <CriterionIcon status={status} />
          <div class="grow">
            <Reason text={text} />
            <div class="muted">
              <EvidenceText text={evidence} />
            </div>
          </div>
          <span class="facts">{[ownerLabel, statusLabel].filter(Boolean).join(' · ')}</span>
        </li>
      ))}
    </ul>
  );
}

function CriterionIcon({ status }: Pick<Criterion, 'status'>): VNode {
  const [icon, tone] = STATUS_STYLES[status];
  return <Icon name={icon} tone={tone} />;
}
