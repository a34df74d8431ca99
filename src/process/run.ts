import fs from 'node:fs';
import type { Readable } from 'node:stream';
import { StreamRedactor } from '../redaction/redactor';
import { getErrorCode, getErrorMessage } from '../util/errors';
import { CappedLog } from './capped-log';
import { Child } from './child';
import { trackAllocation } from './garbage-collection';
import { SuspendAwareTimer } from './suspend-aware-timer';
import { TailBuffer } from './tail-buffer';

export interface ProcessSpec {
  argv: string[];
  cwd: string;
  /** Added to `buildChildEnvironment()`. A variable that is undefined is removed. */
  env?: NodeJS.ProcessEnv;
  /** Paths that the process may write in the sandbox, in addition to its worktree. */
  writablePaths?: string[];
  /** Written to stdin, which is closed at its end. */
  input?: string | Readable;
  timeoutMs?: number;
  /** The maximum time without output. */
  idleMs?: number;
  /** Extra time added to `idleMs`, while the program has given a reason for producing no output. */
  getIdleGraceMs?: () => number;
  signal?: AbortSignal;
  /** To terminate it early, send SIGINT first: some programs report on their work only then. */
  interruptFirst?: boolean;
  /** Removes secrets from the output, before it reaches the log, the listeners and the result. */
  redactsOutput?: boolean;
  /** Gets both streams: appended, and capped in size, keeping head and tail. */
  logFile?: string;
  onStdout?: (chunk: Buffer) => void;
  onStderr?: (chunk: Buffer) => void;
}

export interface ProcessResult {
  /** `not-found` is any failure to start, with the cause in `output`. */
  ending: 'exited' | 'timeout' | 'silent' | 'aborted' | 'not-found';
  /** Null unless it exited by itself, and not through a signal. */
  exitCode: number | null;
  /** The tail of both streams. */
  output: string;
  durationMs: number;
  /** What the sandbox denied to a process that then failed. */
  denialMessages?: string[];
}

/** Starts the processes that work on a project's code: agents, set-up and checks. */
export type Executor = (spec: ProcessSpec) => Promise<ProcessResult>;

type Ending = ProcessResult['ending'];

const MAX_OUTPUT_BYTES = 64 * 2 ** 10;
const MAX_CAPTURE_BYTES = 64 * 2 ** 20;

export function explainSpawnFailure({ argv: [program], cwd }: ProcessSpec, error: unknown): string {
  if (!fs.existsSync(cwd)) return `The directory ${cwd} does not exist.`;
  if (getErrorCode(error) === 'ENOENT') return `${program} was not found.`;
  if (getErrorCode(error) === 'EACCES') return `${program} is not executable.`;
  return `${program} could not start: ${getErrorMessage(error)}`;
}

async function superviseChild(child: Child, spec: ProcessSpec): Promise<Omit<ProcessResult, 'durationMs'>> {
  const output = new TailBuffer(MAX_OUTPUT_BYTES);
  const log = spec.logFile === undefined ? undefined : new CappedLog(spec.logFile);
  let resolveEnding: (ending: Ending) => void;
  const firstEnding = new Promise<Ending>((resolve) => (resolveEnding = resolve));
  const startTimer = (ms: number | undefined, ending: Ending, graceMs?: () => number): SuspendAwareTimer | undefined =>
    ms === undefined ? undefined : new SuspendAwareTimer(ms, () => resolveEnding(ending), graceMs);
  const deadline = startTimer(spec.timeoutMs, 'timeout');
  const idleTimer = startTimer(spec.idleMs, 'silent', spec.getIdleGraceMs);
  const abort = (): void => resolveEnding('aborted');
  spec.signal?.addEventListener('abort', abort);

  const listenerErrors: unknown[] = [];
  const receive = (chunk: Buffer, listener: ProcessSpec['onStdout']): void => {
    output.write(chunk);
    log?.write(chunk);
    try {
      if (listenerErrors.length === 0) listener?.(chunk);
    } catch (error) {
      listenerErrors.push(error);
      abort();
    }
  };
  const readStream = (stream: Readable | null, listener: ProcessSpec['onStdout']): StreamRedactor | undefined => {
    const emit = (chunk: Buffer): void => receive(chunk, listener);
    const redactor = spec.redactsOutput ? new StreamRedactor(emit) : undefined;
    stream?.on('data', (chunk: Buffer) => {
      idleTimer?.restart();
      if (redactor) redactor.write(chunk);
      else emit(chunk);
      trackAllocation(chunk.length);
    });
    return redactor;
  };
  const redactors = [readStream(child.process.stdout, spec.onStdout), readStream(child.process.stderr, spec.onStderr)];

  void child.exited.then((error) => {
    if (error) receive(Buffer.from(explainSpawnFailure(spec, error)), undefined);
    resolveEnding(error ? 'not-found' : 'exited');
  });

  const ending = await firstEnding;
  try {
    await child.end(spec);
  } finally {
    redactors.forEach((redactor) => redactor?.flush());
    deadline?.stop();
    idleTimer?.stop();
    spec.signal?.removeEventListener('abort', abort);
    log?.close();
  }
  if (listenerErrors.length > 0) throw listenerErrors[0];
  return { ending, exitCode: ending === 'exited' ? child.process.exitCode : null, output: output.getText() };
}

/** Runs a program. However it ends, its whole tree has ended when this settles. Rejects only if a listener throws. */
export async function runProcess(spec: ProcessSpec): Promise<ProcessResult> {
  if (spec.signal?.aborted) return { ending: 'aborted', exitCode: null, output: '', durationMs: 0 };
  const startedAt = performance.now();
  let child: Child;
  try {
    child = new Child(spec.argv, spec.cwd, spec.env, spec.input);
  } catch (error) {
    return { ending: 'not-found', exitCode: null, output: explainSpawnFailure(spec, error), durationMs: 0 };
  }
  return { ...(await superviseChild(child, spec)), durationMs: Math.round(performance.now() - startedAt) };
}

function createCollector(listener: ProcessSpec['onStdout']): { write: (chunk: Buffer) => void; getText: () => string } {
  const chunks: Buffer[] = [];
  let size = 0;
  return {
    write(chunk) {
      if ((size += chunk.length) <= MAX_CAPTURE_BYTES) chunks.push(chunk);
      listener?.(chunk);
    },
    getText: () => Buffer.concat(chunks).toString(),
  };
}

/** Runs a short command and keeps the first 64 MB of each stream. */
export async function captureProcess(spec: ProcessSpec): Promise<ProcessResult & { stdout: string; stderr: string }> {
  const stdout = createCollector(spec.onStdout);
  const stderr = createCollector(spec.onStderr);
  const result = await runProcess({ ...spec, onStdout: stdout.write, onStderr: stderr.write });
  return { ...result, stdout: stdout.getText(), stderr: stderr.getText() };
}
