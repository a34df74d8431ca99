// Reads the progress made by the `ralph` CLI or the user in a generated worktree.
import path from 'node:path';
import { readJson, readText, tryLstat } from '../util/files';

export interface RalphProgress {
  /** Whether each checkbox in fix_plan.md is checked. */
  boxes: boolean[];
  loops: number;
  /**
   * True if status.json reports an active status and was updated recently: after a crash, the status stays active
   * forever.
   */
  busy: boolean;
  description: string;
}

const ACTIVE_STATUSES = ['running', 'success', 'error', 'paused'];
const STALE_STATUS_TIMEOUT_MS = 30 * 60_000;

/** Returns null if the files show no progress. */
export function readRalphProgress(projectDir: string): RalphProgress | null {
  const statusFile = path.join(projectDir, '.ralph', 'status.json');
  const fixPlan = readText(path.join(projectDir, '.ralph', 'fix_plan.md')) ?? '';
  const boxes = [...fixPlan.matchAll(/^[ \t]*- \[([ xX])\]/gm)].map((match) => match[1] !== ' ');
  const checkboxSummary = `${boxes.filter(Boolean).length} of ${boxes.length} boxes ticked`;
  const {
    loop_count: loops,
    status,
    exit_reason: exitReason,
  } = (readJson(statusFile) ?? {}) as Record<string, unknown>;
  if (typeof loops !== 'number' || typeof status !== 'string') {
    return boxes.includes(true)
      ? { boxes, loops: 0, busy: false, description: `${checkboxSummary} in fix_plan.md.` }
      : null;
  }
  const isActive = ACTIVE_STATUSES.includes(status);
  const busy = isActive && Date.now() - (tryLstat(statusFile)?.mtimeMs ?? 0) < STALE_STATUS_TIMEOUT_MS;
  const exitReasonSuffix = typeof exitReason === 'string' && exitReason ? ` (${exitReason})` : '';
  const state = busy ? 'running' : isActive ? 'silent' : status + exitReasonSuffix;
  return { boxes, loops, busy, description: `Under ralph: ${state}, loop ${loops}, ${checkboxSummary}.` };
}
