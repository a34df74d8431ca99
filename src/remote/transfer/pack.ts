// Packs the runs that a machine owns into the state commit.
import fs from 'node:fs';
import path from 'node:path';
import { runGit } from '../../git/git';
import { createInternalCommit, createPatch } from '../../git/objects';
import { readStatus } from '../../git/status';
import { listPlanningFiles } from '../../planning/overlay/copy-overlay';
import { recordNotice, type RunContext, type RunReader, type RunWriter } from '../../run-context/context';
import { getRunPosition, getWorkspace } from '../../run-context/locations';
import { layout, SECRETS_FILE } from '../../runs/journal/layout';
import type { Run } from '../../runs/model/model';
import { wasStuck } from '../../runs/model/queries';
import { getProjectDirectory } from '../../runs/model/paths';
import { readBytes, tryLstat } from '../../util/files';
import { formatList } from '../../util/format';
import { listFilesRecursively, putFile } from '../../worktrees/files';
import { listWorkEntries, saveEntries } from '../../worktrees/snapshot';
import { containsSecret, stripSecrets } from './commit-secrets';
import type { Manifest, RunSnapshot } from './manifest';
import type { SecretFilter } from './secret-filter';
import type { StateCommitContents } from './state-ref';

/**
 * Returns one of a run's directories in the state commit: its journal and logs, its worktree's storage, or that
 * worktree's overlay.
 */
export const getPackedDirectory = (runId: string, part: 'record' | 'storage' | 'planning'): string =>
  `runs/${runId}/${part}`;

/** The fingerprints of the user's copied files stay with those files. */
const isStored = (file: string): boolean => /^(overlay|marks)\//.test(file) && !file.endsWith('.laid');
const hasWorktreeHere = (run: Run): boolean => run.hasWorktree && !run.integrated && fs.existsSync(run.worktree);

/** The worktree's unaccepted work, as a commit. Call it only while nothing else touches the worktree. */
export async function packWork(ctx: RunWriter): Promise<RunSnapshot['work']> {
  const { run } = ctx;
  if (!hasWorktreeHere(run)) return null;
  const workspace = getWorkspace(ctx);
  const { root } = workspace;
  const status = await readStatus(root);
  const entries = listWorkEntries(workspace, status);
  const from = run.midJob || run.pendingMerge?.fault ? getRunPosition(run).commit : status.head;
  if (!entries.length && status.head === from) return { from, commit: from, toJudge: run.toJudge };
  const saved = await saveEntries(workspace, { head: status.head, entries }, 'travel');
  const { tree, withheld } = await stripSecrets(root, from, saved.commit);
  await runGit(root, ['update-ref', '-d', saved.ref]);
  if (withheld.length) recordNotice(ctx, `${formatList(withheld)} holds a secret, so it is not pushed with the run.`);
  return { from, commit: await createInternalCommit(root, tree, [from], 'Unfinished work'), toJudge: run.toJudge };
}

/** Saves work that the remote rejects as a commit. Resolves to a message that says where it is. */
export async function saveAsPatch(
  { run, services }: RunReader,
  work: RunSnapshot['work'] | undefined,
): Promise<string> {
  const name = `${run.iteration}-refused.patch`;
  if (work)
    putFile(
      path.join(layout.getLogsDirectory(services.stateDirectory, run.id), name),
      `${await createPatch(run.worktree, work.from, work.commit)}\n`,
    );
  return `The remote has refused its work, whose text is kept as ${name} among its logs.`;
}

/** Returns the backup refs in this repository, except `knownRefs` and any that contains a secret. */
export async function packBackupRefs(cwd: string, knownRefs: ReadonlySet<string>): Promise<Manifest['saved']> {
  const saved: Manifest['saved'] = {};
  const listed = await runGit(cwd, ['for-each-ref', '--format=%(refname) %(objectname)', 'refs/ralph-worktrees']);
  for (const [ref = '', commit] of listed.split('\n').map((line) => line.split(' '))) {
    if (!commit || knownRefs.has(ref) || ref.includes('/travel-')) continue;
    if (!(await containsSecret(cwd, commit))) saved[ref] = commit;
  }
  return saved;
}

function countProgress(run: Run): number {
  const steps = [
    run.integrated,
    run.kind === 'plan' && run.summarised,
    run.kind === 'phase' && run.planned,
    wasStuck(run),
  ];
  return (
    run.iterations.filter(({ judgement }) => judgement).length +
    run.questionsAsked +
    run.answers.length +
    steps.filter(Boolean).length
  );
}

export type PackedRuns = Required<Omit<StateCommitContents, 'manifest'>> & { runs: Manifest['runs'] };

/**
 * Reads the runs synchronously, so that the journals, the branches and the overlay are consistent. `isDue` selects the
 * logs to include, and `work` has the latest results of `packWork`.
 */
export function packRuns(
  contexts: RunContext[],
  work: Map<string, RunSnapshot['work']>,
  isDue: (log: string, size: number) => boolean,
  secretFilter: SecretFilter,
): PackedRuns {
  const packed: PackedRuns = { runs: {}, removedDirectories: [], files: new Map(), commits: [] };
  for (const { run, services } of contexts) {
    const { id, head, worktree } = run;
    const storage = layout.getRunDirectory(services.stateDirectory, id);
    const stored = listFilesRecursively(storage, ['aside*/**', 'merging/**']);
    const addFiles = (part: Parameters<typeof getPackedDirectory>[1], from: string, files: string[]): void => {
      for (const file of files) {
        const content = readBytes(path.join(from, file));
        if (content)
          packed.files.set(
            `${getPackedDirectory(id, part)}/${file}`,
            part === 'record' ? secretFilter.filterRunFile(file, content) : secretFilter.filterPlanningFile(content),
          );
      }
    };
    const isDueLog = (file: string): boolean =>
      file.startsWith('logs/') && isDue(`${id}/${file}`, tryLstat(path.join(storage, file))?.size ?? 0);
    addFiles('record', storage, ['journal.jsonl', SECRETS_FILE, ...stored.filter(isDueLog)]);
    const hasWorktree = hasWorktreeHere(run);
    packed.removedDirectories.push(getPackedDirectory(id, 'storage'), getPackedDirectory(id, 'planning'));
    if (hasWorktree) {
      addFiles('storage', storage, stored.filter(isStored));
      addFiles('planning', getProjectDirectory(run), listPlanningFiles(run.overlay, getProjectDirectory(run)));
    }
    const runWork = work.get(id) ?? null;
    packed.runs[id] = { head: head || null, worktree, hasWorktree, work: runWork, progress: countProgress(run) };
    packed.commits.push(
      ...[head, run.pendingMerge?.commit, run.pendingMerge?.manualEdits?.commit, runWork?.commit].flatMap(
        (commit) => commit || [],
      ),
    );
  }
  return packed;
}
