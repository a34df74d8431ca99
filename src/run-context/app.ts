// Runs a project's application in a run's worktree. It is an agent's code, so it gets the same sandbox as the checks.
import { once } from 'node:events';
import net from 'node:net';
import type { Config } from '../config/schema';
import type { Executor, ProcessResult, ProcessSpec } from '../process/run';
import { runShell } from '../process/shell';
import type { RunSummary } from '../runs/model/model';
import { getProjectDirectory } from '../runs/model/paths';
import { runSandboxedServer } from '../sandbox/inbound-port';
import { getWorkingCopy } from './locations';
import { runInWorktree } from './worktree-process';

export interface AppOptions {
  run: RunSummary;
  config: Config;
  stateDirectory: string;
  command: string;
  port: number;
}

export async function findFreePort(): Promise<number> {
  const server = net.createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address() as net.AddressInfo;
  await once(server.close(), 'close');
  return port;
}

/** Resolves when the application has ended. `denials` explains what the sandbox refused. */
export async function runAppCommand(
  { run, config, stateDirectory, command, port }: AppOptions,
  streams: Pick<ProcessSpec, 'input' | 'signal' | 'onStdout' | 'onStderr'>,
): Promise<ProcessResult & { denials: string[] }> {
  const denials: string[] = [];
  const execute: Executor = (spec) =>
    runInWorktree(spec, {
      config,
      workingCopy: getWorkingCopy(run),
      stateDirectory,
      onDenial: ({ text }) => denials.push(text),
      startSandbox: (serverSpec, policy) => runSandboxedServer(serverSpec, policy, port),
    });
  // Its output is a pipe, which Python would buffer.
  const env = { PORT: String(port), PYTHONUNBUFFERED: '1' };
  // The redactor would hold back a prompt until its line ends.
  const spec = { ...streams, cwd: getProjectDirectory(run), env, redactsOutput: false };
  return { ...(await runShell(command, spec, execute)), denials };
}
