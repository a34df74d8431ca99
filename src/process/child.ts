import type { ChildProcess } from 'node:child_process';
import type { Readable } from 'node:stream';
import { setImmediate as nextTurn, setTimeout as sleep } from 'node:timers/promises';
import { spawn } from 'cross-spawn';
import { buildChildEnvironment } from './environment';
import { createChildTag, recordDescendant, recordLifetime } from './orphans';
import { listProcesses, type ProcessRow, readStartTime } from './process-table';
import { endProcesses, ProcessTree } from './tree';
import { endDescendants, endLiveTree, type Lifetime } from './windows';

const FIRST_SAMPLE_MS = 50;
const MAX_SAMPLE_INTERVAL_MS = 1000;
/** The system cannot wrap around its pids within this time. */
const PID_WRAPAROUND_MIN_MS = 2000;
const INTERRUPT_GRACE_MS = 1500;
/** Once the tree has exited, only a process that escaped can still hold a pipe. */
const DRAIN_MS = 500;
const IS_WINDOWS = process.platform === 'win32';

function waitWithTimeout(timeoutMs: number, event: Promise<unknown>): Promise<unknown> {
  // The extra event loop turn lets pending output be read, in case the timer fired late.
  return Promise.race([event, sleep(timeoutMs, undefined, { ref: false }).then(() => nextTurn())]);
}

/** A child process and its descendants. */
export class Child {
  readonly process: ChildProcess;
  /** Settles when the child itself has exited, with the error if it never started. */
  readonly exited: Promise<Error | null>;
  private readonly closed: Promise<unknown>;
  private readonly tree: ProcessTree;
  private readonly monotonicSpawnTime = performance.now();
  private readonly spawnedAt = Date.now();
  private exitedAt: number | undefined;
  private sampler: NodeJS.Timeout | undefined;

  constructor([program = '', ...args]: string[], cwd: string, env: NodeJS.ProcessEnv = {}, input?: string | Readable) {
    const tag = createChildTag();
    this.process = spawn(program, args, {
      cwd,
      env: { ...buildChildEnvironment(), PWD: cwd, ...env, [tag]: '1' },
      stdio: [input === undefined ? 'ignore' : 'pipe', 'pipe', 'pipe'],
      detached: !IS_WINDOWS,
      windowsHide: true,
    });
    this.exited = new Promise((resolve) => this.process.on('error', resolve).on('exit', () => resolve(null)));
    this.closed = new Promise((resolve) => this.process.on('close', resolve));
    // A child need not read its input.
    const stdin = this.process.stdin?.on('error', () => undefined);
    if (stdin && typeof input === 'object') input.pipe(stdin);
    else stdin?.end(input);
    this.tree = new ProcessTree(`${tag}=`, this.process.pid, recordDescendant);
    // On Linux the start time is cheap to read, so the child is recorded before the first sample.
    const { pid } = this.process;
    const startedAt = pid && process.platform === 'linux' && readStartTime(pid);
    if (startedAt) this.tree.add({ pid, startedAt });
    this.process.on('exit', () => (this.exitedAt = Date.now()));
    this.sampleAfter(FIRST_SAMPLE_MS);
  }

  /** Terminates what remains of the tree, and drains the last output. */
  async end({ interruptFirst = false }): Promise<void> {
    clearTimeout(this.sampler);
    if (this.process.pid !== undefined) {
      await (IS_WINDOWS ? this.endOnWindows(this.process.pid) : this.endWithSignals(interruptFirst));
      await waitWithTimeout(DRAIN_MS, this.closed);
    }
    this.process.stdio?.forEach((stream) => stream?.destroy());
  }

  private get isRunning(): boolean {
    return this.process.exitCode === null && this.process.signalCode === null;
  }

  private async endWithSignals(interruptFirst: boolean): Promise<void> {
    if (interruptFirst && this.isRunning) {
      await this.findMembers(false);
      this.process.kill('SIGINT');
      await waitWithTimeout(INTERRUPT_GRACE_MS, this.exited);
    }
    await endProcesses(() => this.findMembers(true));
    // In case the process table could not be read.
    if (this.isRunning) this.process.kill('SIGKILL');
  }

  private getLifetime(pid: number): Lifetime {
    return { pid, from: this.spawnedAt, until: this.exitedAt ?? Date.now() };
  }

  private async endOnWindows(pid: number): Promise<void> {
    if (this.isRunning) await endLiveTree(pid);
    if (this.isRunning) this.process.kill();
    const isClosed = await waitWithTimeout(
      DRAIN_MS,
      this.closed.then(() => true),
    );
    // Reading the process table is worth its cost only when something still holds the pipes.
    if (!isClosed) await endDescendants([this.getLifetime(pid)]);
    recordLifetime(this.getLifetime(pid));
  }

  private async findMembers(withEnvironment: boolean): Promise<ProcessRow[]> {
    const sincePid = performance.now() - this.monotonicSpawnTime < PID_WRAPAROUND_MIN_MS ? this.process.pid : undefined;
    return this.tree.find(await listProcesses({ withEnvironment, sincePid }));
  }

  /** A descendant that leaves the group and clears its environment can be identified only while its parent is alive. */
  private sampleAfter(delayMs: number): void {
    this.sampler = setTimeout(() => {
      if (!IS_WINDOWS) this.findMembers(false).catch(() => undefined);
      else if (this.process.pid) recordLifetime(this.getLifetime(this.process.pid));
      this.sampleAfter(Math.min(delayMs * 2, MAX_SAMPLE_INTERVAL_MS));
    }, delayMs);
  }
}
