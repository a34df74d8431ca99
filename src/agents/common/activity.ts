import { stripVTControlCharacters } from 'node:util';
import { toSingleLine } from '../../util/format';
import type { Activity } from './types';

const MAX_BURST_SIZE = 100;
const EVENTS_PER_SECOND = 5;
const TEXT_LIMIT = 300;

/** Forwards an agent's steps, truncated and rate-limited for display. The log has the full output. */
export class ActivityFeed {
  private tokenCount = MAX_BURST_SIZE;
  private refilledAt = performance.now();

  constructor(private readonly onActivity: (activity: Activity) => void) {}

  hasCapacity(): boolean {
    const now = performance.now();
    this.tokenCount = Math.min(MAX_BURST_SIZE, this.tokenCount + ((now - this.refilledAt) / 1000) * EVENTS_PER_SECOND);
    this.refilledAt = now;
    return this.tokenCount >= 1;
  }

  add(kind: Activity['kind'], fullText: string): void {
    if (!this.hasCapacity()) return;
    const text = toSingleLine(stripVTControlCharacters(fullText.slice(0, 4 * TEXT_LIMIT)), TEXT_LIMIT);
    if (!text) return;
    this.tokenCount--;
    this.onActivity({ kind, text });
  }
}
