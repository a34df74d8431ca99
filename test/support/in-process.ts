// Runs the CLI's commands, and the runner that they start, inside the test's process and straight from src/.
import { EventEmitter } from 'node:events';
import Module from 'node:module';
import path from 'node:path';
import { buildSync } from 'esbuild';
import { replaceEnvironment, updateEnvironment } from './environment';

const ROOT = path.resolve(__dirname, '../..');
const BUNDLE = path.join(ROOT, 'dist', 'in-place.js');

/** Builds the bundle in memory only. tsx's CommonJS loader cannot resolve the source's `import()`. */
function buildCoreBundle() {
  const contents = "export { main as cli } from './src/cli/main'; export { main as serve } from './src/daemon/main';";
  return buildSync({
    stdin: { contents, resolveDir: ROOT },
    outfile: BUNDLE,
    write: false,
    bundle: true,
    packages: 'external',
    platform: 'node',
    sourcemap: 'inline',
    sourcesContent: false,
  }).outputFiles[0].text;
}

let source;
const cores = new WeakMap();

/**
 * Loading takes half a second, so the module is cached. An `env` with GH_HOST gets a separate instance, so that rate
 * limit state does not leak into the next test.
 */
function loadCore(env) {
  const cacheKey = env.GH_HOST ? env : cores;
  if (!cores.has(cacheKey)) {
    const coreModule = Object.assign(new Module(BUNDLE), { filename: BUNDLE, paths: module.paths });
    coreModule._compile((source ??= buildCoreBundle()), BUNDLE);
    cores.set(cacheKey, coreModule.exports);
  }
  return cores.get(cacheKey);
}

/** The project environment that this process uses while any of the project's commands or its runner is running. */
let activeSession: { env: object; pending: Set<Promise<unknown>>; exitSession: () => void } | null = null;

/** Emits signals to the in-process runners. A runner that is shut down becomes idle and returns by itself. */
const runnerHost = Object.assign(new EventEmitter(), { exit: () => undefined });

function enterSession(env) {
  const [originalEnv, originalDirectory] = [{ ...process.env }, process.cwd()];
  replaceEnvironment(env);
  const exitSession = () => {
    replaceEnvironment(originalEnv);
    process.chdir(originalDirectory);
    activeSession = null;
  };
  return { env, pending: new Set<Promise<unknown>>(), exitSession };
}

async function trackWork<T>(work: Promise<T>) {
  const { pending, exitSession } = activeSession;
  pending.add(work);
  try {
    return await work;
  } finally {
    pending.delete(work);
    if (!pending.size) exitSession();
  }
}

/** A process has one environment and one working directory, so commands of different projects run sequentially. */
export function startInProcess(args, { cwd, env }) {
  const core = loadCore(env);
  const startRunner = (state) => trackWork(core.serve(state, runnerHost));
  const out = { stdout: '', stderr: '' };
  const createStream = (name) => ({ write: (text) => (out[name] += text) });
  const runCommand = async () => {
    while (activeSession && activeSession.env !== env) await Promise.allSettled(activeSession.pending);
    activeSession ??= enterSession(env);
    // The previous command's runner may still hold the session, and the test may have changed `env` since.
    updateEnvironment(env);
    process.chdir(cwd);
    const code = await trackWork(
      core.cli(args, { stdout: createStream('stdout'), stderr: createStream('stderr'), runner: startRunner }),
    );
    return { code, ...out };
  };
  return { out, done: runCommand() };
}

/**
 * Interrupts whatever a test left running. Repeats SIGTERM, since a runner that is still starting has no listener yet.
 */
export async function stopInProcessRunner() {
  const signalTimer = setInterval(() => runnerHost.emit('SIGTERM'), 50);
  runnerHost.emit('SIGTERM');
  while (activeSession) await Promise.allSettled(activeSession.pending);
  clearInterval(signalTimer);
}
