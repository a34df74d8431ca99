import { spawn } from 'node:child_process';
import { once } from 'node:events';
import os from 'node:os';

/** Runs a shell command on this process's standard streams. Resolves to its exit code, which is 128 + n after signal n. */
export async function runAttached(command: string, env: NodeJS.ProcessEnv): Promise<number> {
  const child = spawn(command, { shell: true, stdio: 'inherit', env });
  const [exitCode, signal] = (await once(child, 'exit')) as [number | null, NodeJS.Signals];
  return exitCode ?? 128 + os.constants.signals[signal];
}
