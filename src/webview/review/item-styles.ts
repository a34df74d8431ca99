import type { Tone } from '../components/status';
import type { ReviewItemView } from '../protocol/review';

/** Each kind's name and icon, and what passing it means. */
export const ITEM_KIND_STYLES: Record<ReviewItemView['kind'], [name: string, icon: string, passing: string]> = {
  checkpoint: ['Checkpoint', 'eye', 'Pass it if it is as described.'],
  'human-check': ['Check by hand', 'eye', 'Pass it if it is as described.'],
  verification: ['Phase verification', 'checklist', 'Pass it if it is as expected.'],
  held: ['Flagged work', 'shield', 'Passing keeps this change.'],
  check: ['Corrected check', 'terminal', 'Passing lets it stand for the plan’s command.'],
  unverified: ['Not verified', 'question', 'Passing vouches for it.'],
  plans: ['Unapproved plans', 'book', 'Pass them if they are what you wanted.'],
  finding: ['Reviewer’s finding', 'comment-discussion', 'Passing leaves the code as it is.'],
};

export function getItemStyle({ kind, state, returned }: ReviewItemView): { label: string; icon: string; tone: Tone } {
  if (state === 'passed') return { label: 'Passed', icon: 'pass-filled', tone: 'good' };
  if (state === 'skipped') return { label: 'Skipped', icon: 'debug-step-over', tone: 'idle' };
  if (state === 'issue') return { label: 'To be repaired', icon: 'tools', tone: 'live' };
  if (returned?.isRepaired) return { label: 'Repaired', icon: 'tools', tone: 'warn' };
  if (returned) return { label: 'Not repaired', icon: 'error', tone: 'bad' };
  return { label: ITEM_KIND_STYLES[kind][0], icon: ITEM_KIND_STYLES[kind][1], tone: 'warn' };
}
