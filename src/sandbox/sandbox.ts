// Runs a process inside the sandbox, through dist/sandbox.cjs.
import fs from 'node:fs';
import path from 'node:path';
import which from 'which';
import { explainSpawnFailure, type ProcessResult, type ProcessSpec, runProcess } from '../process/run';
import { readText } from '../util/files';
import { getPackagePath } from '../util/package-root';
import { runWithCleanup } from './cleanup';
import { DenialCollector, type SandboxDenial } from './denials';
import { getLaunchPaths, type LaunchRequest, SYSTEM_TEMP_DIRECTORY } from './launch-request';
import { buildPolicy, type Policy } from './policy';
import { createStartError, requireMountableDirectory, requireSandboxPrograms } from './start-error';

export type SandboxResult = ProcessResult & { denials: SandboxDenial[] };

const PROBE_TIMEOUT_MS = 60_000;

export function toLaunchEnv(env: NodeJS.ProcessEnv = {}): LaunchRequest['env'] {
  return Object.fromEntries(Object.entries(env).map(([name, value]) => [name, value ?? null]));
}

/**
 * Runs `spec` outside the sandbox, as changed by `adaptSpec`. That receives the command that starts `request` inside
 * the sandbox, which needs ELECTRON_RUN_AS_NODE in the editor, and a private directory.
 */
export async function runWithLauncher(
  spec: ProcessSpec,
  request: LaunchRequest,
  adaptSpec: (launcherArgv: string[], directory: string) => Partial<ProcessSpec>,
): Promise<SandboxResult> {
  requireSandboxPrograms();
  requireMountableDirectory(request.hookTarget?.worktree ?? spec.cwd);
  const directory = fs.realpathSync(fs.mkdtempSync(path.join(SYSTEM_TEMP_DIRECTORY, 'ralph-')));
  const paths = getLaunchPaths(directory);
  const collector = new DenialCollector(request.policy);
  const wrapListener = (listener: ProcessSpec['onStdout']) => (chunk: Buffer) => {
    collector.readOutput(chunk.toString());
    listener?.(chunk);
  };
  try {
    fs.writeFileSync(paths.request, JSON.stringify(request));
    const launchSpec = {
      ...spec,
      ...adaptSpec([process.execPath, getPackagePath('dist', 'sandbox.cjs'), directory], directory),
      onStdout: wrapListener(spec.onStdout),
      onStderr: wrapListener(spec.onStderr),
    };
    const { result, messages } = await runWithCleanup(request.policy, () => runProcess(launchSpec));
    const denials: SandboxDenial[] = messages.map((text) => ({ text }));
    const startError = readText(paths.startError);
    if (startError !== null && result.ending === 'exited')
      throw createStartError(startError || (result.output.trim().split('\n').at(-1) ?? ''));
    const deniedHosts = readText(paths.deniedHosts)?.match(/.+/g) ?? [];
    const hasFailed = result.exitCode !== 0;
    denials.push(...collector.listDenials({ ...spec, output: result.output, hasFailed, deniedHosts }));
    return { ...result, denials };
  } finally {
    await fs.promises.rm(directory, { recursive: true, force: true }).catch(() => undefined);
  }
}

/** Like `runProcess`, but rejects if the sandbox cannot start. */
export async function runSandboxed(spec: ProcessSpec, policy: Policy): Promise<SandboxResult> {
  const { argv, cwd, env } = spec;
  const [program = ''] = argv;
  const searchOptions = { nothrow: true, path: env?.PATH } as const;
  if (!fs.existsSync(cwd) || !which.sync(program.includes('/') ? path.resolve(cwd, program) : program, searchOptions)) {
    const output = explainSpawnFailure(spec, { code: 'ENOENT' });
    return { ending: 'not-found', exitCode: null, output, durationMs: 0, denials: [] };
  }
  return runWithLauncher(
    spec,
    { policy, env: toLaunchEnv(env), command: { argv, cwd } },
    (launcherArgv, directory) => ({
      argv: launcherArgv,
      cwd: directory,
      env: { ELECTRON_RUN_AS_NODE: '1' },
    }),
  );
}

/** The PATH with which the sandbox last started. */
let probedPath: string | undefined;

/** Starts the sandbox once. Rejects with the cause and the user's choices, also if it cannot contain `checkout`. */
export async function requireSandbox(checkout: string): Promise<void> {
  requireSandboxPrograms();
  requireMountableDirectory(checkout);
  if (probedPath === process.env.PATH) return;
  const { exitCode, output } = await runSandboxed(
    { argv: ['true'], cwd: '/', timeoutMs: PROBE_TIMEOUT_MS },
    buildPolicy(),
  );
  if (exitCode !== 0) throw createStartError(output);
  probedPath = process.env.PATH;
}
