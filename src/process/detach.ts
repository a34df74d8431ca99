import { spawn, spawnSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import which from 'which';
import { buildChildEnvironment, getAskpassEnvironment } from './environment';

function openLog(file: string): number | 'ignore' {
  try {
    fs.mkdirSync(path.dirname(file), { recursive: true });
    return fs.openSync(file, 'a');
  } catch {
    return 'ignore';
  }
}

/** The minimum for dist/runner.js, which also runs on the editor's Node.js. */
const MIN_NODE_VERSION = '22.19.0';

/**
 * V8 would grow its young generation to 32 MB and more. Every child process that the runner starts is a fork, whose cost
 * grows with the runner's memory.
 */
const NODE_FLAGS = ['--max-semi-space-size=4'];

export const isSupportedNode = (version: string): boolean =>
  version.replace(/^v/, '').localeCompare(MIN_NODE_VERSION, 'en', { numeric: true }) >= 0;

/** On Windows an update of the editor terminates every process of its executable, so the user's Node.js is preferred. */
export function selectNodeExecutable({
  platform,
  versions,
}: Pick<NodeJS.Process, 'platform' | 'versions'> = process): string {
  const userNode = platform === 'win32' && versions.electron && findProgram('node.exe');
  if (!userNode) return process.execPath;
  const { status, stdout } = spawnSync(userNode, ['--version'], { encoding: 'utf8', windowsHide: true, timeout: 5000 });
  return status === 0 && isSupportedNode(stdout.trim()) ? userNode : process.execPath;
}

/**
 * Starts a Node script that outlives this process. It keeps any tags that this process inherited, so a script that is
 * started from inside a check is still terminated with that check.
 */
export function startDetached(
  script: string,
  args: string[],
  { cwd, logFile }: { cwd: string; logFile: string },
): { exited: Promise<void> } {
  const log = openLog(logFile);
  try {
    const child = spawn(selectNodeExecutable(), [...NODE_FLAGS, script, ...args], {
      cwd,
      // In the editor, execPath is Electron.
      env: { ...buildChildEnvironment(), ...getAskpassEnvironment(), ELECTRON_RUN_AS_NODE: '1' },
      stdio: ['ignore', 'ignore', log],
      detached: true,
      windowsHide: true,
    });
    child.unref();
    return { exited: new Promise((resolve) => child.on('error', () => resolve()).on('exit', () => resolve())) };
  } finally {
    if (log !== 'ignore') fs.closeSync(log);
  }
}

export function findProgram(name: string): string | null {
  return which.sync(name, { nothrow: true });
}
