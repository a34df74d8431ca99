// Reads and creates trees and commits without modifying any checkout. Paths are relative to the repository root.
import { randomBytes } from 'node:crypto';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { redactText } from '../redaction/redactor';
import { RalphError } from '../util/errors';
import { decodeNames } from '../util/file-names';
import { getGitErrorOutput, type GitOptions, type GitResult, runGit, splitNulSeparated, tryGit } from './git';
import { cacheCommitTree, findCachedTree, runGitCached } from './object-cache';
import { findRepository, isObjectId, readGitConfigValue } from './repository';

/** Larger than any source file. Bounds the runner's memory use. */
const MAX_READ_BYTES = 4 * 2 ** 20;
/** Blobs up to this total size are read without asking for their sizes first. */
const MAX_UNCHECKED_BYTES = 2 ** 20;
/** More paths could exceed the limit on a command line's length. */
const MAX_PATH_ARGUMENTS = 200;

export interface ChangedFile {
  path: string;
  status: 'added' | 'modified' | 'deleted';
}

export interface ChangedBlob extends ChangedFile {
  /** Blob ids before and after the change. The id is all zeros on a side where the file is missing. */
  before: string;
  after: string;
}

const RAW_DIFF_FLAGS = ['-z', '--no-renames', '--raw', '--no-abbrev'];

export async function listChangedFiles(cwd: string, from: string, to: string): Promise<ChangedBlob[]> {
  // Commits with the same files share a cache entry.
  const sides = [from, to].map((revision) => findCachedTree(revision) ?? revision);
  const isImmutable = sides.every(isObjectId);
  if (isImmutable && sides[0] === sides[1]) return [];
  return parseChanges(
    await (isImmutable ? runGitCached : runGit)(cwd, ['diff-tree', ...RAW_DIFF_FLAGS, '-r', ...sides]),
  );
}

/** Lists the differences between a checkout's index and the commit `from`. */
export async function listStagedFiles(checkout: string, from: string): Promise<ChangedFile[]> {
  return parseChanges(await runGit(checkout, ['diff-index', ...RAW_DIFF_FLAGS, '--cached', from]));
}

function parseChanges(rawDiff: string): ChangedBlob[] {
  const entries = splitNulSeparated(rawDiff);
  const changes: ChangedBlob[] = [];
  for (let index = 0; index + 1 < entries.length; index += 2) {
    const [before = '', after = '', statusCode] = entries[index]?.split(' ').slice(2) ?? [];
    const status = statusCode === 'A' ? 'added' : statusCode === 'D' ? 'deleted' : 'modified';
    changes.push({ path: entries[index + 1] ?? '', status, before, after });
  }
  return changes;
}

/** Creates a unified diff for display. */
export function createPatch(cwd: string, from: string, to: string): Promise<string> {
  return runGit(cwd, [
    '-c',
    `core.bigFileThreshold=${MAX_READ_BYTES}`,
    'diff-tree',
    '-r',
    '-p',
    '--find-renames',
    from,
    to,
  ]);
}

/** Splits the `output` of `cat-file --batch` into `count` blobs. An entry is null for anything but a blob. */
function parseBlobs(output: Buffer, count: number): (Buffer | null)[] {
  let offset = 0;
  return Array.from({ length: count }, () => {
    const headerEnd = output.indexOf('\n', offset);
    const [, type, size] = /^(\w+) (\d+)$/.exec(output.toString('utf8', offset, headerEnd)) ?? [];
    offset = headerEnd + 1 + (size ? Number(size) + 1 : 0);
    return type === 'blob' ? output.subarray(headerEnd + 1, offset - 1) : null;
  });
}

/**
 * Reads each id or `<revision>:<path>` in `names`. An entry is null if the file is missing or larger than `maxBytes`.
 */
export async function readBlobs(cwd: string, names: string[], maxBytes = MAX_READ_BYTES): Promise<(Buffer | null)[]> {
  if (!names.length) return [];
  const queryLines = names.map((name) => `${name.replaceAll('\n', '?')}\n`);
  const readObjects = (lines: string[], maxOutputBytes?: number): Promise<GitResult> =>
    tryGit(cwd, ['cat-file', '--batch=%(objecttype) %(objectsize)'], { input: lines.join(''), maxOutputBytes });
  const limit = Math.min(maxBytes, MAX_UNCHECKED_BYTES);
  const { exitCode, stdout } = await readObjects(queryLines, limit);
  if (exitCode === 0 && stdout.length <= limit) return parseBlobs(stdout, names.length);

  const sizes = await runGit(cwd, ['cat-file', '--batch-check=%(objectsize)'], { input: queryLines.join('') });
  const isWithinLimit = sizes.split('\n').map((size) => Number(size) <= maxBytes);
  const lines = queryLines.filter((_line, index) => isWithinLimit[index]);
  const blobs = parseBlobs((await readObjects(lines)).stdout, lines.length).values();
  return names.map((_name, index) => (isWithinLimit[index] && blobs.next().value) || null);
}

export async function readBlob(cwd: string, revision: string, file: string): Promise<Buffer | null> {
  return (await readBlobs(cwd, [`${revision}:${file}`], 16 * MAX_READ_BYTES))[0] ?? null;
}

export async function listTree(cwd: string, revision: string, pathspecs: string[]): Promise<string[]> {
  const args = ['ls-tree', '-r', '-z', '--name-only', '--full-tree', revision, '--', ...pathspecs];
  return splitNulSeparated(await (isObjectId(revision) && pathspecs.length ? runGitCached : runGit)(cwd, args));
}

/** Lists the entries of `tree`, as `ls-tree` prints them, with each directory on the path to `directory` expanded. */
export async function listTreeEntries(cwd: string, tree: string, directory: string): Promise<string[]> {
  const names = directory.split('/').filter(Boolean);
  const parents = names.map((_name, index) => `:(literal)${names.slice(0, index + 1).join('/')}/`);
  return splitNulSeparated(await runGitCached(cwd, ['ls-tree', '-z', '--full-tree', tree, '--', '.', ...parents]));
}

export async function useTemporaryIndex<T>(callback: (index: string) => Promise<T>): Promise<T> {
  const index = path.join(os.tmpdir(), `ralph-index-${randomBytes(8).toString('hex')}`);
  try {
    return await callback(index);
  } finally {
    fs.rmSync(index, { force: true });
  }
}

/** Returns `tree` with `edits` applied; a null content deletes the file. */
export async function editTree(cwd: string, tree: string, edits: Map<string, Buffer | null>): Promise<string> {
  if (!edits.size) return tree;
  return useTemporaryIndex(async (index) => {
    await runGit(cwd, ['read-tree', tree], { index });
    const pathspecs = edits.size > MAX_PATH_ARGUMENTS ? [] : [...edits.keys()];
    const entries = splitNulSeparated(
      await runGit(cwd, ['ls-tree', '-r', '-z', '--full-tree', tree, '--', ...pathspecs]),
    );
    const executables = new Set(entries.flatMap((entry) => /^100755 [^\t]+\t(.+)/s.exec(entry)?.[1] ?? []));
    const getFileMode = (file: string): string => (executables.has(file) ? '100755' : '100644');
    let input = '';
    for (const [file, content] of edits) {
      const blob = content && (await runGit(cwd, ['hash-object', '-w', '--stdin'], { input: content }));
      input += blob ? `${getFileMode(file)} ${blob}\t${file}\0` : `0 ${'0'.repeat(tree.length)}\t${file}\0`;
    }
    await runGit(cwd, ['update-index', '-z', '--index-info'], { index, input });
    return runGit(cwd, ['write-tree'], { index });
  });
}

/** Runs `git reset` on the literal `gitPaths`. With no path it does nothing, where git would reset every file. */
export async function resetPaths(cwd: string, gitPaths: string[], args: string[] = [], index?: string): Promise<void> {
  const input = gitPaths.map((gitPath) => `:(literal)${gitPath}\0`).join('');
  if (input)
    await runGit(cwd, ['reset', '--quiet', ...args, '--pathspec-from-file=-', '--pathspec-file-nul'], { index, input });
}

/** Returns `tree` with `gitPaths` as they are in `commit`, including modes and deletions. */
export function revertFilesInTree(cwd: string, tree: string, commit: string, gitPaths: string[]): Promise<string> {
  if (!gitPaths.length) return Promise.resolve(tree);
  return useTemporaryIndex(async (index) => {
    await runGit(cwd, ['read-tree', tree], { index });
    await resetPaths(cwd, gitPaths, ['--no-refresh', commit], index);
    return runGit(cwd, ['write-tree'], { index });
  });
}

/** For commits that must succeed even if git has no user identity configured. */
export const TOOL_IDENTITY = Object.fromEntries(
  ['AUTHOR', 'COMMITTER'].flatMap((role) => [
    [`GIT_${role}_NAME`, 'Ralph Worktrees'],
    [`GIT_${role}_EMAIL`, 'ralph-worktrees@localhost'],
  ]),
);

/** Creates a bookkeeping commit that no branch will contain. */
export function createInternalCommit(
  cwd: string,
  tree: string,
  parents: string[],
  message: string,
  env?: GitOptions['env'],
): Promise<string> {
  return runGit(cwd, ['commit-tree', tree, ...parents.flatMap((parent) => ['-p', parent])], { input: message, env });
}

export async function resolveTree(cwd: string, commit: string): Promise<string> {
  const tree = findCachedTree(commit) ?? (await runGit(cwd, ['rev-parse', `${commit}^{tree}`]));
  return isObjectId(commit) ? cacheCommitTree(commit, tree) : tree;
}

export async function listCommits(cwd: string, args: string[]): Promise<string[]> {
  return (await runGit(cwd, ['rev-list', ...args])).split('\n').filter(Boolean);
}

/** Creates a commit for a branch, signed if `commit.gpgSign` is set. */
export async function createBranchCommit(
  cwd: string,
  tree: string,
  parents: string[],
  message: string,
  env?: GitOptions['env'],
): Promise<string> {
  const signed = /^(true|yes|on|1)$/i.test((await readGitConfigValue(cwd, 'commit.gpgSign')) ?? '');
  const args = ['commit-tree', ...(signed ? ['-S'] : []), tree, ...parents.flatMap((parent) => ['-p', parent])];
  const commit = await runGit(cwd, args, { input: `${redactText(message)}\n`, env });
  if (isObjectId(tree)) cacheCommitTree(commit, tree);
  return commit;
}

/**
 * To merge a submodule, git would fetch its missing commits with that repository's config, which a sandboxed process
 * can write. The second variable is for releases of git that ignore the first.
 */
const NO_FETCH_ENV = { GIT_NO_LAZY_FETCH: '1', GIT_ALLOW_PROTOCOL: 'none' };

/** Merges two commits in memory. Conflicted files contain conflict markers. */
export async function mergeTrees(
  cwd: string,
  ours: string,
  theirs: string,
  { followDirectoryRenames = false } = {},
): Promise<{ tree: string; conflicts: string[] }> {
  const config = followDirectoryRenames ? ['-c', 'merge.directoryRenames=true'] : [];
  const args = [...config, 'merge-tree', '--write-tree', '--name-only', '--no-messages', '-z', ours, theirs];
  let result = await tryGit(cwd, args, { env: NO_FETCH_ENV });
  if (!result.stdout.length) {
    // A partial clone may lack blobs. Without a working tree, the same merge fetches them and finds no submodule.
    await tryGit((await findRepository(cwd)).commonDir, ['--bare', ...args]);
    result = await tryGit(cwd, args, { env: NO_FETCH_ENV });
  }
  const [tree, ...conflicts] = splitNulSeparated(decodeNames(result.stdout));
  if (result.exitCode > 1 || !tree) {
    throw new RalphError('git', `git could not merge (merging needs git 2.38 or later): ${getGitErrorOutput(result)}`);
  }
  return { tree, conflicts };
}

/** Three-way merge of one file's text; null where the sides conflict. */
export async function mergeFile(base: Buffer, ours: Buffer, theirs: Buffer): Promise<Buffer | null> {
  const directory = fs.mkdtempSync(path.join(os.tmpdir(), 'ralph-merge-'));
  try {
    for (const [name, content] of Object.entries({ base, ours, theirs }))
      fs.writeFileSync(path.join(directory, name), content);
    const result = await tryGit(directory, ['merge-file', '-p', 'ours', 'base', 'theirs']);
    return result.exitCode === 0 ? result.stdout : null;
  } finally {
    fs.rmSync(directory, { recursive: true, force: true });
  }
}

/** Saves `commit` permanently under `refs/ralph-worktrees/`, and returns that ref. */
export async function saveCommitRef(cwd: string, runId: string, label: string, commit: string): Promise<string> {
  const ref = `refs/ralph-worktrees/${runId}/${label}-${commit.slice(0, 8)}`;
  await runGit(cwd, ['update-ref', ref, commit]);
  return ref;
}
