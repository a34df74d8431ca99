// Which plans of a phase start now, and what the rest wait for: a pure function.
import { computeRemainingChainWeights, listSharedFiles } from '../../plans/model/phases';
import type { Plan } from '../../plans/model/types';
import { formatList } from '../../util/format';

export interface Member {
  runId: string;
  plan: Plan;
  /** Not waiting for the user. */
  queued: boolean;
  running: boolean;
  /** Its tasks are done, so it needs no slot and only waits in the merge queue. */
  merging: boolean;
  integrated: boolean;
}

export interface Schedule {
  start: string[];
  /** By run id. */
  waits: Map<string, string>;
}

/** The dependencies that are neither finished in the checkout nor integrated by this phase. */
export function listUnmetDependencies(plan: Plan, plans: Plan[], members: Member[]): Plan[] {
  const isMet = (other: Plan): boolean =>
    members.find((member) => member.plan.path === other.path)?.integrated ?? other.done;
  return plans.filter((other) => plan.dependencies.includes(other.path) && !isMet(other));
}

export function schedulePlans(members: Member[], plans: Plan[], slots: number): Schedule {
  const chain = computeRemainingChainWeights(
    members.filter((member) => !member.integrated).map((member) => member.plan),
  );
  const getChainLength = (member: Member): number => chain.get(member.plan.path) ?? 0;
  const running = members.filter((member) => member.running && !member.integrated);
  const result: Schedule = { start: [], waits: new Map() };
  // Each plan in the merge queue holds a worktree, so the queue may be only as long as there are slots.
  const isFull = (): boolean =>
    running.filter(({ merging }) => !merging).length >= slots || running.length >= 2 * slots;

  for (const member of members
    .filter(({ queued, running }) => queued && !running)
    .sort((a, b) => getChainLength(b) - getChainLength(a))) {
    const unmet = listUnmetDependencies(member.plan, plans, members);
    const conflictingMember = running.find((other) => listSharedFiles(member.plan, other.plan).length);
    if (unmet.length) {
      result.waits.set(member.runId, `Waits for ${formatList(unmet.map((plan) => plan.id))}.`);
    } else if (conflictingMember) {
      result.waits.set(
        member.runId,
        `Waits for ${conflictingMember.plan.id}: both change ${formatList(listSharedFiles(member.plan, conflictingMember.plan), 2)}.`,
      );
    } else if (!member.merging && isFull()) {
      result.waits.set(member.runId, 'Waits for a free slot.');
    } else {
      result.start.push(member.runId);
      running.push(member);
    }
  }
  return result;
}
