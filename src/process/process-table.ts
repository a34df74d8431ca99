// The system's table of processes: /proc on Linux, `ps` on macOS and the BSDs.
import { execFile, spawnSync } from 'node:child_process';
import fs from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { tryOrNull } from '../util/errors';

export interface ProcessRow {
  pid: number;
  parent: number;
  /** The session id if the system reports it, else the process group. Our children lead both. */
  group: number;
  startedAt: string;
  /** `NAME=value` pairs, to be searched. Empty unless asked for. */
  environment: string;
}

interface Query {
  withEnvironment: boolean;
  /** A process started so recently that pids cannot have wrapped around: older ones may be omitted. */
  sincePid?: number;
}

const KERNEL_THREAD_FLAG = 0x200000;
const MAX_PASSES = 5;
const PS_COLUMNS = ['-ww', '-o', 'pid=,ppid=,pgid=,stat=,lstart=,command='];
const PS_ROW = /^\s*(\d+)\s+(\d+)\s+(\d+)\s+(\S+)\s+(\w+ \w+ +\d+ [\d:]+ \d+)\s*(.*)$/;
const PS_OPTIONS = { env: { LC_ALL: 'C', TZ: 'UTC' }, encoding: 'utf8', maxBuffer: 2 ** 27 } as const;

const BOOT_ID = readProc('sys/kernel/random/boot_id').slice(0, 8);

/** Empty if the process has exited or is another user's. */
function readProc(file: string): string {
  return tryOrNull(() => fs.readFileSync(`/proc/${file}`, 'utf8')) ?? '';
}

function readStat(pid: number): (ProcessRow & { isBusy: boolean }) | null {
  const stat = readProc(`${pid}/stat`);
  // The name comes in parentheses and may hold anything.
  const fields = stat.slice(stat.lastIndexOf(')') + 2).split(' ');
  const [state, parent, , session, , , flags] = fields;
  if (!state || state === 'Z' || state === 'X' || Number(flags) & KERNEL_THREAD_FLAG) return null;
  const startedAt = `${BOOT_ID}-${fields[19]}`;
  const isBusy = state === 'R' || state === 'D';
  return { pid, parent: Number(parent), group: Number(session), startedAt, environment: '', isBusy };
}

/** A process in the middle of `exec` shows no environment for a moment. */
async function readEnvironment(pid: number): Promise<string> {
  for (let attempt = 0; attempt < 50; attempt++) {
    const environment = readProc(`${pid}/environ`);
    if (environment) return environment;
    if (!readStat(pid)?.isBusy || readProc(`${pid}/cmdline`)) break;
    await sleep(1);
  }
  return readProc(`${pid}/environ`);
}

function listPids(sincePid = 0): number[] {
  const pids = fs.readdirSync('/proc').map(Number).filter(Number.isInteger);
  const newestPid = Number(readProc('loadavg').split(' ')[4]);
  return newestPid >= sincePid ? pids.filter((pid) => pid >= sincePid) : pids;
}

async function listFromProc({ withEnvironment, sincePid }: Query): Promise<ProcessRow[]> {
  const rows: ProcessRow[] = [];
  const visitedPids = new Set<number>();
  // A process that exited during the scan may have forked first, as a daemon does: then scan again.
  for (let pass = 0, hasExitedProcess = true; hasExitedProcess && pass < MAX_PASSES; pass++) {
    hasExitedProcess = false;
    for (const pid of listPids(sincePid).filter((listed) => !visitedPids.has(listed))) {
      visitedPids.add(pid);
      const environment = withEnvironment ? await readEnvironment(pid) : '';
      const row = readStat(pid);
      if (row) rows.push({ ...row, environment });
      else hasExitedProcess = true;
    }
  }
  return rows;
}

export function parsePs(output: string): ProcessRow[] {
  return output.split('\n').flatMap((line) => {
    const [, pid, parent, group, state, startedAt = '', environment = ''] = PS_ROW.exec(line) ?? [];
    if (!state || state.startsWith('Z')) return [];
    return { pid: Number(pid), parent: Number(parent), group: Number(group), startedAt, environment };
  });
}

/** Every live process, excluding zombies. Empty on Windows, which has no table that is cheap to read. */
export async function listProcesses(query: Query): Promise<ProcessRow[]> {
  if (process.platform === 'linux') return listFromProc(query);
  if (process.platform === 'win32') return [];
  const args = [query.withEnvironment ? '-AE' : '-A', ...PS_COLUMNS];
  return new Promise((resolve) => execFile('/bin/ps', args, PS_OPTIONS, (_error, output) => resolve(parsePs(output))));
}

/** When a live process started, in a form that is only good for comparing. Not for Windows. */
export function readStartTime(pid: number): string | null {
  if (process.platform === 'linux') return readStat(pid)?.startedAt ?? null;
  return queryPs(pid)?.startedAt ?? null;
}

export function readCommandLine(pid: number): string {
  if (process.platform === 'linux') return readProc(`${pid}/cmdline`).replaceAll('\0', ' ');
  // Without -E, the last column is the command line alone.
  return queryPs(pid)?.environment ?? '';
}

function queryPs(pid: number): ProcessRow | undefined {
  return parsePs(spawnSync('/bin/ps', ['-p', String(pid), ...PS_COLUMNS], PS_OPTIONS).stdout ?? '')[0];
}
