// Detects agent writes to the user's checkout.
import path from 'node:path';
import { readStatus, type StatusEntry } from '../git/status';
import type { RunWriter } from '../run-context/context';
import type { AgentEnding } from '../runs/model/events';
import type { Run } from '../runs/model/model';
import { listAllIterations } from '../runs/model/queries';
import { isPlanning } from '../worktrees/overlay-paths';
import { computeFingerprint, toProjectPath } from '../worktrees/workspace';

function hasCheckoutReference(transcript: string, { origin: { checkout }, worktree }: Run): boolean {
  const escapeJson = (text: string): string => JSON.stringify(text).slice(1, -1);
  const text = transcript.replaceAll(escapeJson(worktree), '');
  return [escapeJson(checkout), `../${path.basename(checkout)}`].some((name) =>
    text
      .split(name)
      .slice(1)
      .some((suffix) => !/^([\w.-]|[\\/]+\.git\b)/.test(suffix)),
  );
}

async function snapshotUncommittedFiles({ origin, worktree }: Run): Promise<Map<string, string>> {
  const { entries } = await readStatus(origin.checkout);
  // Worktrees inside the checkout show there once `git clean -x` has removed the .gitignore that hid them.
  const isWorktree = ({ path: file }: StatusEntry): boolean =>
    file.endsWith('/') && path.dirname(path.join(origin.checkout, file)) === path.dirname(worktree);
  return new Map(
    entries
      .filter((entry) => !isWorktree(entry))
      .map((entry) => [toProjectPath(origin, entry.path), computeFingerprint(path.join(origin.checkout, entry.path))]),
  );
}

/**
 * Call before an agent starts. The returned function takes the agent's transcript, if any, and reports the files that
 * it may have modified.
 */
export async function watchCheckout(
  run: Run,
): Promise<(transcript: string | null) => Promise<Pick<AgentEnding, 'mayHaveStrayed' | 'touched'>>> {
  const before = await snapshotUncommittedFiles(run);
  return async (transcript) => {
    if (transcript !== null && !hasCheckoutReference(transcript, run)) return { mayHaveStrayed: false };
    const changed = [...(await snapshotUncommittedFiles(run))].flatMap(([file, fileFingerprint]) =>
      before.get(file) === fileFingerprint ? [] : file,
    );
    // Without a transcript, a planning file change is more likely the user planning the next phase.
    return { mayHaveStrayed: true, touched: changed.filter((file) => transcript !== null || !isPlanning(file)) };
  };
}

/**
 * Records files that agents may have modified. A file that the user has since committed or restored counts as the
 * user's change.
 */
export async function recordExternalWrites(ctx: RunWriter): Promise<void> {
  const { run } = ctx;
  const touched = new Set(listAllIterations(run).flatMap(({ agent }) => agent?.touched ?? []));
  const candidates = [...touched].filter((file) => !run.externalWrites.includes(file));
  const uncommitted = candidates.length ? await snapshotUncommittedFiles(run) : null;
  const files = candidates.filter((file) => uncommitted?.has(file));
  if (files.length) ctx.record({ type: 'strayed', files });
}
