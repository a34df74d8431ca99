// Copies journals and logs out of a state commit, as if they had been written on this machine.
import fs from 'node:fs';
import path from 'node:path';
import { listBranches } from '../../git/repository';
import { layout, SECRETS_FILE } from '../../runs/journal/layout';
import { parseLine, readLines } from '../../runs/journal/lines';
import { loadSecrets, parseSecrets } from '../../runs/journal/secrets';
import type { RunStore } from '../../runs/journal/store';
import { RalphError } from '../../util/errors';
import { writeFileAtomic } from '../../util/files';
import { readStateFiles, type StateCommit } from './state-ref';

const RUN_STATE_PATTERN = /^runs\/([^/]+)\/record\/(journal\.jsonl|secrets\.json|logs\/.+)$/;

export interface Machine {
  store: RunStore;
  checkout: string;
  worktreeRoot: string;
}

interface EventPaths {
  type?: string;
  origin?: { checkout: string };
  checkout?: string;
  worktree?: string;
  branch?: string;
}

type LineRelocator = (line: string, id: string) => string;

const parseTimestamp = (line = ''): unknown => (parseLine(line) as { at?: string } | null)?.at;

/** Returns a function that rewrites a journal line with this machine's paths, and a branch name that is free here. */
function createLineRelocator(
  { store, checkout, worktreeRoot }: Machine,
  { manifest }: StateCommit,
  branches: string[],
): LineRelocator {
  const getWorktreePath = (id: string): string =>
    store.findSummary(id)?.worktree ?? path.join(worktreeRoot, `${path.basename(checkout)}-${id}`);
  const escapeForJson = (text: string): string => JSON.stringify(text).slice(1, -1);
  // The messages of gates and halts contain the worktree's path.
  const moves = new Map(
    Object.entries(manifest.runs).map(([id, { worktree }]) => [
      escapeForJson(worktree),
      escapeForJson(getWorktreePath(id)),
    ]),
  );
  // The longest is tried first, as a phase's path is a prefix of its plans'.
  const previousPaths = [...moves.keys()].sort((a, b) => b.length - a.length);
  const pathPattern = new RegExp(
    previousPaths.map((previousPath) => previousPath.replace(/\W/g, '\\$&')).join('|'),
    'g',
  );
  return (line, id) => {
    const text = line.replace(pathPattern, (previousPath) => moves.get(previousPath) ?? previousPath);
    const event = parseLine(text) as EventPaths | null;
    if (event?.type === 'relocated') return JSON.stringify({ ...event, checkout, worktree: getWorktreePath(id) });
    if (event?.type === 'released') return JSON.stringify({ ...event, worktree: getWorktreePath(id) });
    if (event?.type !== 'created') return text;
    const isTaken = branches.some(
      (other) => `${other}/`.startsWith(`${event.branch}/`) || event.branch?.startsWith(`${other}/`),
    );
    const branch = isTaken ? `ralph-${id}` : event.branch;
    return JSON.stringify({ ...event, origin: { ...event.origin, checkout }, worktree: getWorktreePath(id), branch });
  };
}

/** The other machine has withheld some secrets, or never received them, so `secretsFile` keeps those. */
function mergeSecrets(secretsFile: string, content: Buffer): void {
  const secrets = loadSecrets(secretsFile);
  for (const [index, secret] of parseSecrets(content.toString()).entries())
    secrets[index] = secret ?? secrets[index] ?? null;
  writeFileAtomic(secretsFile, JSON.stringify(secrets), 0o600);
}

/** A journal only grows, so this appends the lines of `content` that the local one is missing. */
function appendMissingLines(store: RunStore, id: string, content: Buffer, relocateLine: LineRelocator): void {
  const file = layout.getJournalPath(store.directory, id);
  const { lines: localLines, offset } = readLines(file, 0);
  const remoteLines = content.toString().split('\n');
  const missingLines = remoteLines.slice(localLines.length, -1);
  if (!missingLines.length) return;
  if (localLines.length && parseTimestamp(localLines.at(-1)) !== parseTimestamp(remoteLines[localLines.length - 1]))
    throw new RalphError(
      'journal',
      `${file} has been changed here while the run was remote. Restore it, or discard the run.`,
    );
  const text = missingLines.map((line) => `${relocateLine(line, id)}\n`).join('');
  fs.mkdirSync(layout.getLogsDirectory(store.directory, id), { recursive: true });
  if (fs.existsSync(file)) fs.truncateSync(file, offset);
  fs.appendFileSync(file, text);
  store.getJournal(id);
}

/** `shouldCopy` selects by run id and file name, among the files that changed after the state commit `since`. */
export async function copyRunState(
  machine: Machine,
  stateCommit: StateCommit,
  since: StateCommit | null,
  shouldCopy: (runId: string, file: string) => boolean,
): Promise<void> {
  const { store } = machine;
  const gitDir = path.dirname(store.directory);
  const splitName = (name: string): string[] => RUN_STATE_PATTERN.exec(name)?.slice(1) ?? [];
  const isSelected = (name: string): boolean => {
    const [id, file] = splitName(name);
    return Boolean(id && file && shouldCopy(id, file));
  };
  const [files, branches] = await Promise.all([
    readStateFiles(gitDir, stateCommit, isSelected, since),
    listBranches(gitDir),
  ]);
  const relocateLine = createLineRelocator(machine, stateCommit, branches);
  // The journal last, so that whoever sees a run halt finds its log complete, and the values of its placeholders.
  const isJournal = ([name]: [string, Buffer]): number => Number(name.endsWith('/record/journal.jsonl'));
  for (const entry of [...files].sort((a, b) => isJournal(a) - isJournal(b))) {
    const [id = '', name = ''] = splitName(entry[0]);
    const file = path.join(layout.getRunDirectory(store.directory, id), name);
    if (isJournal(entry)) appendMissingLines(store, id, entry[1], relocateLine);
    else if (name === SECRETS_FILE) mergeSecrets(file, entry[1]);
    else writeFileAtomic(file, entry[1]);
  }
}
