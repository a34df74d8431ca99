// The review item for plans that an agent wrote and nobody approved.
import { raiseItem } from '../../jobs/raise-review-items';
import { listRunTree, type RunContext } from '../../run-context/context';
import type { QuestionSpec } from '../../runs/model/events';
import type { PhaseRun } from '../../runs/model/model';
import { listRunItems } from '../../runs/model/questions';
import { pluralize } from '../../util/format';

const formatTitle = (planCount: number): string => `${pluralize(planCount, 'plan')} that nobody approved`;

/** One item has the plans of all the phases that are planned before it is answered. `gate` has a section per plan. */
export function raisePlansItem(ctx: RunContext<PhaseRun>, gate: QuestionSpec): void {
  const { sections: addedSections = [] } = gate;
  const [openItem] = listRunTree(ctx).flatMap((owner) =>
    listRunItems(owner).flatMap((item) => (item.kind === 'plans' && item.state === 'open' ? { owner, item } : [])),
  );
  if (!openItem)
    return raiseItem(ctx, { ...gate, kind: 'plans', title: formatTitle(addedSections.length), reason: '' });
  const { id, revision, sections: earlierSections = [] } = openItem.item;
  const sections = [...new Map([...earlierSections, ...addedSections].map((part) => [part.title, part])).values()];
  // No range of commits has only the plans of several phases, so the item has no diff.
  const item = { kind: 'plans' as const, revision, title: formatTitle(sections.length), reason: '', sections };
  ctx.services.getContext(openItem.owner.id).record({ type: 'item-revised', id, item });
}
