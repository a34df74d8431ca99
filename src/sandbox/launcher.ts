// The entry point of dist/sandbox.cjs, which runs one process in the sandbox: `sandbox.cjs DIRECTORY [HOOK ARGS…]`.
// It is a process of its own, because the runtime holds one policy and one proxy per process.
import fs from 'node:fs';
import path from 'node:path';
import { SandboxManager } from '@anthropic-ai/sandbox-runtime';
import { runAttached } from '../process/attached';
import { listProcesses } from '../process/process-table';
import { quoteShell } from '../process/shell';
import { sendSignal } from '../process/tree';
import { getErrorMessage } from '../util/errors';
import { addHookAccess } from './hook-access';
import { buildInnerScript } from './inner-script';
import { getLaunchPaths, type LaunchRequest } from './launch-request';
import { removeSymlinks } from './protected-paths';
import { buildRuntimeConfig } from './runtime-config';

const MAX_START_ATTEMPTS = 3;
const MARKER_VARIABLE = 'RALPH_SANDBOX';

const [directory = '', ...hookArgv] = process.argv.slice(2);
const paths = getLaunchPaths(directory);

function denyHost({ host, port }: { host: string; port: number | undefined }): Promise<boolean> {
  fs.appendFileSync(paths.deniedHosts, `${host}${port === 80 || port === 443 || !port ? '' : `:${port}`}\n`);
  return Promise.resolve(false);
}

/** `cause` is empty if it is on stderr. Returns the exit code. */
function reportStartError(cause: string): number {
  fs.writeFileSync(paths.startError, cause);
  return 1;
}

/** Signals only the sandboxed command, which is the topmost process with `marker`: a signal would end its wrappers. */
async function interruptCommand(marker: string): Promise<void> {
  const rows = (await listProcesses({ withEnvironment: true })).filter(({ environment }) =>
    environment.includes(marker),
  );
  sendSignal(
    'SIGINT',
    rows.filter(({ parent }) => !rows.some(({ pid }) => pid === parent)),
  );
}

async function launchProcess(): Promise<number> {
  const tempDirectory = fs.mkdtempSync(path.join(directory, 't'));
  const [script, startMarker] = [`${tempDirectory}.sh`, path.join(tempDirectory, '.started')];
  const request = addHookAccess(JSON.parse(fs.readFileSync(paths.request, 'utf8')) as LaunchRequest, tempDirectory);
  const command = request.command ?? { argv: hookArgv, cwd: process.cwd() };
  const { write, sockets } = request.policy;
  // The proxy's socket is in `tempDirectory`.
  const policy = { ...request.policy, write: [...write, tempDirectory], sockets: [...sockets, tempDirectory] };
  const env = { ...request.env, [MARKER_VARIABLE]: tempDirectory };
  fs.writeFileSync(script, buildInnerScript({ ...request, env }, command, startMarker));
  for (const name of [...policy.hiddenVariables, 'ELECTRON_RUN_AS_NODE', 'SRT_DEBUG']) delete process.env[name];
  process.env.TMPDIR = process.env.CLAUDE_CODE_TMPDIR = tempDirectory;
  // The runtime creates placeholders, such as .bashrc, in its working directory.
  process.chdir(directory);
  const variables = Object.values({ ...process.env, ...request.env }).map(String);
  const texts = [__filename, command.cwd, ...command.argv, ...variables];

  let config = buildRuntimeConfig(policy, texts);
  await SandboxManager.initialize(config, denyHost);
  // The runtime's own listener would close the proxy while the command still runs.
  process.removeAllListeners('SIGINT').on('SIGINT', () => void interruptCommand(`${MARKER_VARIABLE}=${tempDirectory}`));
  for (let attempt = 1; attempt <= MAX_START_ATTEMPTS; attempt++) {
    const wrapped = await SandboxManager.wrapWithSandbox(`bash --norc ${quoteShell(script)}`, undefined, config);
    const exitCode = await runAttached(wrapped, process.env);
    SandboxManager.cleanupAfterCommand();
    // After a hook, git continues at once.
    removeSymlinks(policy.unlink);
    if (fs.existsSync(startMarker)) return exitCode;
    // bubblewrap fails if a path that it is to mask or protect has been deleted since it was listed.
    config = buildRuntimeConfig(policy, texts);
  }
  return reportStartError('');
}

void launchProcess()
  .catch((error: unknown) => reportStartError(getErrorMessage(error)))
  .then((exitCode) => process.exit(exitCode));
