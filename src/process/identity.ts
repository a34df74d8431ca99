import { getErrorCode } from '../util/errors';
import { readStartTime } from './process-table';
import { listWindowsProcesses } from './windows';

/** A pid alone is not an identity: the system reuses it. */
export interface ProcessId {
  pid: number;
  startedAt: string;
}

const IS_WINDOWS = process.platform === 'win32';
const WINDOWS_CACHE_TTL_MS = 60_000;
/** Outside Linux, reading a start time needs a child process, so a match is cached. */
const MATCH_CACHE_TTL_MS = process.platform === 'linux' ? 0 : 3000;

let currentProcessId: ProcessId | undefined;
let lastMatch: (ProcessId & { until: number }) | undefined;

const windowsQueryCache = new Map<string, { isStranger: boolean; askedAt: number; answered: Promise<void> }>();

/** On Windows, `startedAt` is any time at which it was alive: a later process with its pid was created after that. */
export function getCurrentProcessId(): ProcessId {
  return (currentProcessId ??= {
    pid: process.pid,
    startedAt: IS_WINDOWS ? String(Date.now()) : (readStartTime(process.pid) ?? ''),
  });
}

/** Until the query completes, any process with the pid counts as the same process. */
function queryWindowsProcess({ pid, startedAt }: ProcessId): { isStranger: boolean; answered: Promise<void> } {
  const key = `${pid} ${startedAt}`;
  const cached = windowsQueryCache.get(key);
  if (cached && (cached.isStranger || Date.now() - cached.askedAt < WINDOWS_CACHE_TTL_MS)) return cached;
  const answered = listWindowsProcesses().then((table) => {
    answer.isStranger = table.some((row) => row.pid === pid && row.createdAt > Number(startedAt));
  });
  const answer = { isStranger: false, askedAt: Date.now(), answered };
  windowsQueryCache.set(key, answer);
  return answer;
}

function isPidInUse(pid: number): boolean {
  try {
    return Number.isInteger(pid) && pid > 0 && process.kill(pid, 0);
  } catch (error) {
    return getErrorCode(error) === 'EPERM';
  }
}

/** A zombie, or a later process with the same pid, is not alive. */
export function isAlive({ pid, startedAt }: ProcessId): boolean {
  if (!isPidInUse(pid)) return false;
  if (IS_WINDOWS) return startedAt === '' || !queryWindowsProcess({ pid, startedAt }).isStranger;
  if (lastMatch?.pid === pid && lastMatch.startedAt === startedAt && performance.now() < lastMatch.until) return true;
  // If the start time is unavailable, only the pid is compared.
  if (startedAt !== '' && readStartTime(pid) !== startedAt) return false;
  lastMatch = { pid, startedAt, until: performance.now() + MATCH_CACHE_TTL_MS };
  return true;
}

/** Like `isAlive`, but waits for the Windows query. `isAlive` then uses its cached result. */
export async function confirmAlive(id: ProcessId): Promise<boolean> {
  if (IS_WINDOWS && isPidInUse(id.pid)) await queryWindowsProcess(id).answered;
  return isAlive(id);
}
