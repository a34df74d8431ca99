// Terminates the processes that a killed runner left behind. The record is a file named after the runner's tag and
// written before any child starts. Every child inherits that tag, so none is ever unrecorded. The file's first line
// identifies the runner; the rest identify descendants, for those that clear their environment.
import { randomBytes } from 'node:crypto';
import fs from 'node:fs';
import path from 'node:path';
import { listDirectory, readText, writeFileAtomic } from '../util/files';
import { confirmAlive, getCurrentProcessId, type ProcessId } from './identity';
import { listProcesses, type ProcessRow, readCommandLine } from './process-table';
import { endProcesses, ProcessTree, waitForEnd } from './tree';
import { endDescendants, type Lifetime } from './windows';

const RECORD_NAME = /^RALPH_WORKTREES_TAG_[0-9A-F]{16}$/;
const GIT_EXIT_TIMEOUT_MS = 5000;
/** Started by git or for it, and shared with the user's other work. */
const GIT_DAEMON = /fsmonitor--daemon|credential-cache--daemon|gpg-agent|keyboxd|scdaemon|watchman|^ssh: .*\[mux\]/;

const RUNNER_TAG = `RALPH_WORKTREES_TAG_${randomBytes(8).toString('hex').toUpperCase()}`;
let childCount = 0;
let recordFile: string | undefined;

/** The name of a variable that marks one child and its descendants. */
export function createChildTag(): string {
  return `${RUNNER_TAG}_${++childCount}`;
}

const formatId = ({ pid, startedAt }: ProcessId): string => `${pid} ${startedAt}\n`;

function parseIds(text: string): ProcessId[] {
  return [...text.matchAll(/^(\d+) (.*)\n/gm)].map(([, pid, startedAt = '']) => ({ pid: Number(pid), startedAt }));
}

export function recordDescendant(id: ProcessId): void {
  try {
    if (recordFile) fs.appendFileSync(recordFile, formatId(id));
  } catch {
    // On a full disk the tag still finds it.
  }
}

/**
 * On Windows a child is recorded repeatedly while it is alive, since only processes that it started by then are its
 * descendants.
 */
export function recordLifetime({ pid, from, until }: Lifetime): void {
  recordDescendant({ pid, startedAt: `${from}-${until}` });
}

function parseLifetimes(recorded: ProcessId[]): Lifetime[] {
  const latest = new Map<string, Lifetime>();
  for (const { pid, startedAt } of recorded) {
    const [from = NaN, until = NaN] = startedAt.split('-').map(Number);
    latest.set(`${pid} ${from}`, { pid, from, until });
  }
  return [...latest.values()];
}

async function terminateOrphans(deadTag: string, descendants: ProcessId[]): Promise<void> {
  const readProcessTable = (): Promise<ProcessRow[]> => listProcesses({ withEnvironment: true });
  const children = new ProcessTree(`${deadTag}_`);
  descendants.forEach((id) => children.add(id));
  await endProcesses(async () => children.find(await readProcessTable()));

  // What remains is git and its hooks. Wait briefly for them, to avoid a half-written checkout.
  const git = new ProcessTree(`${deadTag}=`);
  const findGit = async (): Promise<ProcessRow[]> =>
    git.find(await readProcessTable()).filter(({ pid }) => !GIT_DAEMON.test(readCommandLine(pid)));
  if ((await waitForEnd(findGit, GIT_EXIT_TIMEOUT_MS)).length > 0) await endProcesses(findGit);
}

/**
 * Terminates the processes that dead runners recorded in `directory`, and from then on records this process's children
 * there.
 */
export async function superviseChildren(directory: string): Promise<void> {
  for (const name of listDirectory(directory).filter((entry) => RECORD_NAME.test(entry))) {
    const file = path.join(directory, name);
    const [runner, ...descendants] = parseIds(readText(file) ?? '');
    if (runner && (await confirmAlive(runner))) continue;
    await (process.platform === 'win32'
      ? endDescendants(parseLifetimes(descendants))
      : terminateOrphans(name, descendants));
    fs.rmSync(file, { force: true });
  }
  recordFile = path.join(directory, RUNNER_TAG);
  writeFileAtomic(recordFile, formatId(getCurrentProcessId()));
  process.env[RUNNER_TAG] = '1';
}

/** For a clean exit, when no child is left. */
export function stopSupervising(): void {
  if (recordFile) fs.rmSync(recordFile, { force: true });
  recordFile = undefined;
  delete process.env[RUNNER_TAG];
}
