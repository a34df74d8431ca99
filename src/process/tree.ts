import { setTimeout as sleep } from 'node:timers/promises';
import type { ProcessId } from './identity';
import type { ProcessRow } from './process-table';

const GRACE_MS = 1500;
/** KILL does not reach another user's process, nor one that hangs in the kernel. */
const KILL_TIMEOUT_MS = 10_000;

/** The processes that belong to a child. No single criterion is reliable, so three are used. */
export class ProcessTree {
  /** The start time of each process that has been a member: it may since have lost its parent. */
  private readonly members = new Map<number, string>();

  constructor(
    /** Text in the environment of the members, unless they cleared it. */
    private readonly marker: string,
    /** The group that the child leads. */
    private readonly group?: number,
    private readonly onNewMember?: (id: ProcessId) => void,
  ) {}

  add({ pid, startedAt }: ProcessId): void {
    if (this.members.get(pid) === startedAt) return;
    this.members.set(pid, startedAt);
    this.onNewMember?.({ pid, startedAt });
  }

  /** Selects the members from `table`, and remembers them. */
  find(table: ProcessRow[]): ProcessRow[] {
    const others = table.filter(({ pid }) => pid !== process.pid);
    const treeRows = new Set(others.filter((row) => this.isMember(row)));
    // Set iteration also visits elements added during the loop. A group that a member leads contains only its
    // descendants.
    for (const { pid } of treeRows) {
      for (const row of others) if (row.parent === pid || row.group === pid) treeRows.add(row);
    }
    treeRows.forEach((row) => this.add(row));
    return [...treeRows];
  }

  private isMember({ pid, group, startedAt, environment }: ProcessRow): boolean {
    return group === this.group || this.members.get(pid) === startedAt || environment.includes(this.marker);
  }
}

type FindProcesses = () => Promise<ProcessRow[]>;

export function sendSignal(signal: NodeJS.Signals, rows: { pid: number }[]): void {
  for (const { pid } of rows) {
    try {
      process.kill(pid, signal);
    } catch {
      // The process has already exited, or we lack permission to signal it.
    }
  }
}

/** Polls `find` until it returns nothing or `timeoutMs` has passed, and returns the remaining processes. */
export async function waitForEnd(
  find: FindProcesses,
  timeoutMs: number,
  onRemaining?: (rows: ProcessRow[]) => void,
): Promise<ProcessRow[]> {
  const deadline = performance.now() + timeoutMs;
  for (let delayMs = 2; ; delayMs = Math.min(delayMs * 2, 100)) {
    const remaining = await find();
    if (remaining.length === 0 || performance.now() >= deadline) return remaining;
    onRemaining?.(remaining);
    await sleep(delayMs);
  }
}

/** Sends SIGTERM, waits a short grace period, then sends SIGKILL until no process remains. */
export async function endProcesses(find: FindProcesses): Promise<void> {
  const rows = await find();
  if (rows.length === 0) return;
  sendSignal('SIGTERM', rows);
  const remaining = await waitForEnd(find, GRACE_MS);
  if (remaining.length > 0) await waitForEnd(find, KILL_TIMEOUT_MS, (survivors) => sendSignal('SIGKILL', survivors));
}
