import { randomBytes } from 'node:crypto';
import fs from 'node:fs';
import path from 'node:path';
import { startDetached } from '../process/detach';
import { getCurrentProcessId } from '../process/identity';
import { layout } from '../runs/journal/layout';
import { readLock } from '../runs/journal/lock';
import { watchUntil } from '../runs/journal/watch';
import { type Reply, replySchema, type Request } from '../runs/policy/requests';
import { RalphError } from '../util/errors';
import { readJson, readText, writeFileAtomic } from '../util/files';
import { truncateStart } from '../util/format';

const POLL_MS = 100;
const MAX_STARTS = 5;
/** More than a runner writes to start and reply. */
const WRITE_PROBE_BYTES = 256 * 2 ** 10;

/** The script to start detached, or a function that runs a runner in this process. */
export type RunnerStart = string | ((stateDirectory: string) => Promise<void>);

function writeRequest(stateDirectory: string, request: Request): string {
  const name = `${Date.now()}-${randomBytes(4).toString('hex')}.json`;
  const envelope = { request, sender: getCurrentProcessId(), sentAt: Date.now() };
  writeFileAtomic(path.join(layout.getRequestsDirectory(stateDirectory), name), JSON.stringify(envelope));
  return name;
}

/**
 * Throws the reason that no reply came. A runner that cannot write can neither reply nor log, so this first repeats
 * such a write, which throws the system's own error.
 */
function throwRunnerFailure(stateDirectory: string, summary: string): never {
  const probeFile = path.join(stateDirectory, `write-probe-${process.pid}`);
  writeFileAtomic(probeFile, randomBytes(WRITE_PROBE_BYTES));
  fs.rmSync(probeFile);
  const log = layout.getRunnerLogPath(stateDirectory);
  const logText = (readText(log) ?? '').replace(/^\s+at .*\n/gm, '');
  throw new RalphError('runner', `${summary} From ${log}:\n${truncateStart(logText, 1000)}`);
}

/**
 * Writes a request file and keeps starting a runner until one replies. Aborting `signal` asks the runner to cancel the
 * request.
 */
export async function sendRequest(
  stateDirectory: string,
  runner: RunnerStart,
  request: Request,
  signal?: AbortSignal,
): Promise<Reply> {
  signal?.throwIfAborted();
  fs.mkdirSync(layout.getRepliesDirectory(stateDirectory), { recursive: true });
  const name = writeRequest(stateDirectory, request);
  const requestFile = path.join(layout.getRequestsDirectory(stateDirectory), name);
  const replyFile = path.join(layout.getRepliesDirectory(stateDirectory), name);
  const cancel = (): void => void writeRequest(stateDirectory, { type: 'cancel', request: name });
  let startCount = 0;
  let isStarting = false;

  const ensureRunner = (): void => {
    if (isStarting || readLock(stateDirectory).owner) return;
    if (++startCount > MAX_STARTS) throwRunnerFailure(stateDirectory, 'The runner keeps ending before it answers.');
    isStarting = true;
    const options = { cwd: stateDirectory, logFile: layout.getRunnerLogPath(stateDirectory) };
    const exited =
      typeof runner === 'string' ? startDetached(runner, [stateDirectory], options).exited : runner(stateDirectory);
    void exited.then(() => (isStarting = false));
  };

  signal?.addEventListener('abort', cancel);
  try {
    const reply = await watchUntil(
      () => [layout.getRepliesDirectory(stateDirectory)],
      POLL_MS,
      () => {
        // The runner removes the request after it writes the reply, so the request is read first.
        const isHandled = !fs.existsSync(requestFile);
        const reply = replySchema.safeParse(readJson(replyFile)).data;
        if (!reply && isHandled) throwRunnerFailure(stateDirectory, 'The runner could not write its reply.');
        return reply ?? void ensureRunner();
      },
    );
    if ('error' in reply) throw new RalphError(reply.error.code, reply.error.message);
    return reply;
  } finally {
    signal?.removeEventListener('abort', cancel);
    fs.rmSync(requestFile, { force: true });
    fs.rmSync(replyFile, { force: true });
  }
}
