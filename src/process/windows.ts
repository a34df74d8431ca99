// Windows has no process groups, and reading its process table needs a PowerShell process. So it is read rarely, and
// never synchronously.
import { execFile } from 'node:child_process';
import { sendSignal } from './tree';

interface WindowsProcess {
  pid: number;
  /** Not cleared when the parent exits, and may then be the pid of an unrelated process. */
  parent: number;
  /** In epoch ms. */
  createdAt: number;
}

/** A time range throughout which a pid is known to have been our child's. */
export interface Lifetime {
  pid: number;
  from: number;
  until: number;
}

const LIST_PROCESSES_SCRIPT = `Get-CimInstance Win32_Process | Where-Object CreationDate | ForEach-Object {
  '{0} {1} {2}' -f $_.ProcessId, $_.ParentProcessId, ([DateTimeOffset]$_.CreationDate).ToUnixTimeMilliseconds() }`;

function captureOutput(program: string, args: string[]): Promise<string> {
  return new Promise((resolve) =>
    execFile(program, args, { windowsHide: true, timeout: 30_000 }, (_error, output) => resolve(output)),
  );
}

/** Empty if PowerShell fails. */
export async function listWindowsProcesses(): Promise<WindowsProcess[]> {
  const output = await captureOutput('powershell.exe', [
    '-NoProfile',
    '-NonInteractive',
    '-Command',
    LIST_PROCESSES_SCRIPT,
  ]);
  return [...output.matchAll(/^(\d+) (\d+) (\d+)\r?$/gm)].map(([, pid, parent, createdAt]) => ({
    pid: Number(pid),
    parent: Number(parent),
    createdAt: Number(createdAt),
  }));
}

/** `children`, the processes that they started during their lifetimes, and all descendants of those. */
export function findDescendants(table: WindowsProcess[], children: Lifetime[]): WindowsProcess[] {
  const descendants = new Set(
    table.filter((row) =>
      children.some(
        ({ pid, from, until }) =>
          [row.pid, row.parent].includes(pid) && row.createdAt >= from && row.createdAt <= until,
      ),
    ),
  );
  // Set iteration also visits elements added during the loop.
  for (const { pid, createdAt } of descendants) {
    for (const row of table) if (row.parent === pid && row.createdAt >= createdAt) descendants.add(row);
  }
  return [...descendants];
}

export async function endDescendants(children: Lifetime[]): Promise<void> {
  if (children.length) sendSignal('SIGKILL', findDescendants(await listWindowsProcesses(), children));
}

/** Terminates a tree only while its root is alive. */
export async function endLiveTree(pid: number): Promise<void> {
  await captureOutput('taskkill', ['/T', '/F', '/PID', String(pid)]);
}
