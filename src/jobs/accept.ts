// Creates the single commit for work that has passed its checks.
import { runGit, tryGit } from '../git/git';
import { createBranchCommit, resolveTree } from '../git/objects';
import { readStatus, type Status, type StatusEntry } from '../git/status';
import { redactText } from '../redaction/redactor';
import type { RunReader, RunWriter } from '../run-context/context';
import { getRunPosition, getWorkspace } from '../run-context/locations';
import type { Check, Judgement } from '../runs/model/events';
import { toSingleLine } from '../util/format';
import { hasSeenLocalFiles, isNewFailure, rerunChecks } from '../verification/validation';
import { runMessageHook } from '../worktrees/commit';
import { isOverlay } from '../worktrees/overlay-paths';
import { stagePaths } from '../worktrees/snapshot';
import {
  CHECK_OUTPUT_FINGERPRINT,
  computeFingerprint,
  isCache,
  isNamed,
  isWork,
  toAbsolutePath,
  toProjectPath,
} from '../worktrees/workspace';
import { buildWorktreeHookOptions, commitWork } from './commit';

/** Stands for the evidence in the message of a provisional commit. */
const PENDING_EVIDENCE = 'Provisional: its checks have not finished.';

export interface AcceptedJob {
  files: string[];
  formatSubject: (files: string[]) => string;
}

/**
 * Lists changes that belong in the commit but are missing from the snapshot, because they appear only after the checks
 * run.
 */
function listPostCheckChanges(
  ctx: RunReader,
  job: AcceptedJob,
  files: string[],
  status: Status,
  wasRewritten: (file: string) => boolean,
): StatusEntry[] {
  const workspace = getWorkspace(ctx);
  return status.entries.filter((entry) => {
    const file = toProjectPath(workspace, entry.path);
    if (entry.path.endsWith('/') || isCache(workspace, entry) || isOverlay(workspace, file, entry.tracked))
      return false;
    // A check fixed a file of the change, or generated one that the task names.
    if (files.includes(file) || job.files.includes(file)) return true;
    if (isNamed(job.files, file)) return isWork(workspace, entry, job.files);
    // An agent edited a tool output, and no check rewrote it: the checks passed with that edit.
    const toolOutputFingerprint = workspace.toolOutputs[file];
    return (
      toolOutputFingerprint !== undefined &&
      toolOutputFingerprint !== CHECK_OUTPUT_FINGERPRINT &&
      !wasRewritten(file) &&
      computeFingerprint(toAbsolutePath(workspace, file)) !== toolOutputFingerprint
    );
  });
}

const isCheckedOn = ({ checks }: Judgement, tree: string): boolean =>
  checks.every((check) => check.weight !== 'pass' || check.tree.startsWith(tree));

/** Leaves the work since the last accepted commit staged. */
export async function undoCommit({ run }: RunReader): Promise<void> {
  await runGit(run.worktree, ['reset', '--quiet', '--soft', getRunPosition(run).commit]);
}

/** A hook may have rewritten what was checked. Resolves to the judgement of what was committed. */
async function recheckCommittedTree(ctx: RunWriter, judgement: Judgement, commit: string): Promise<Judgement> {
  const passed = judgement.checks.filter(({ weight }) => weight === 'pass');
  if (!passed.length || isCheckedOn(judgement, await resolveTree(ctx.run.worktree, commit))) return judgement;
  const results = await rerunChecks(
    ctx,
    commit,
    passed.map((previous) => ({ command: previous.command, previous })),
  );
  const checks = judgement.checks.map((previous): Check => {
    const result = passed.includes(previous) && results.find(({ command }) => command === previous.command);
    if (!result) return previous;
    const { role, localFiles } = previous;
    return { ...result, role, localFiles, weight: isNewFailure({ ...result, role }, previous) ? 'fail' : 'pass' };
  });
  const failedCheck = checks.find(({ weight }) => weight === 'fail');
  if (!failedCheck) return { ...judgement, checks };
  const reason = `\`${toSingleLine(failedCheck.command, 120)}\` failed (${failedCheck.detail}) once a commit hook or a check had rewritten the work.`;
  return { ...judgement, verdict: 'failed', reason, checks };
}

/** Has only what the runner observed: an agent's words could close an issue or skip CI. */
function formatEvidence({ verdict, checks, proof }: Judgement): string {
  return [
    ...(verdict === 'verified' ? [] : ['Not verified.']),
    ...checks.flatMap(({ command, weight }) => (weight === 'pass' ? `Passes: ${toSingleLine(command)}` : [])),
    ...(proof ? [`Fails without this change: ${toSingleLine(proof.command)}`] : []),
  ].join('\n');
}

/** Resolves to a hook's error output or null, and to the worktree's status afterwards. */
async function commitStagedWork(
  ctx: RunWriter,
  job: AcceptedJob,
  { files, evidence }: { files: string[]; evidence: string },
  wasRewritten: (file: string) => boolean,
): Promise<[string | null, Status]> {
  const { worktree, iterations } = ctx.run;
  const body = [evidence, `Loop iteration ${iterations.at(-1)?.number}`].filter(Boolean).join('\n\n');
  const createCommit = async (amend: boolean): Promise<[string | null, Status]> => [
    await commitWork(ctx, job.formatSubject(files), body, amend),
    await readStatus(worktree),
  ];
  const [output, status] = await createCommit(false);
  const postCheckChanges = output === null ? listPostCheckChanges(ctx, job, files, status, wasRewritten) : [];
  if (!postCheckChanges.length) return [output, status];
  await stagePaths(
    worktree,
    postCheckChanges.map((entry) => entry.path),
  );
  return createCommit(true);
}

/** Resolves to the judgement, now failed if a hook refused, and to the worktree's status afterwards. */
export async function commitAcceptedWork(
  ctx: RunWriter,
  job: AcceptedJob,
  judgement: Judgement,
  wasRewritten: (file: string) => boolean,
): Promise<[Judgement, Status]> {
  const content = { files: judgement.files, evidence: formatEvidence(judgement) };
  const [output, status] = await commitStagedWork(ctx, job, content, wasRewritten);
  if (output !== null) {
    const reason = `A commit hook refused the work (${output.split('\n').find(Boolean)}).`;
    return [{ ...judgement, verdict: 'failed', reason, output }, status];
  }
  const final = await recheckCommittedTree(ctx, judgement, status.head);
  if (final.verdict === 'failed') await undoCommit(ctx);
  return [final, final === judgement ? status : await readStatus(ctx.run.worktree)];
}

/** Commits work that has no verdict yet. Resolves to the worktree's status afterwards, or to null if a hook refused. */
export async function commitProvisionally(
  ctx: RunWriter,
  job: AcceptedJob,
  files: string[],
  wasRewritten: (file: string) => boolean,
): Promise<Status | null> {
  const [output, status] = await commitStagedWork(ctx, job, { files, evidence: PENDING_EVIDENCE }, wasRewritten);
  return output === null ? status : undoCommit(ctx).then(() => null);
}

/**
 * Replaces the provisional `commit` by one that states the evidence, without touching the worktree's files. Resolves to
 * null if a check or a hook objects, or needs those files.
 */
export async function finalizeCommit(
  ctx: RunWriter,
  judgement: Judgement,
  { commit }: { commit: string },
): Promise<(Judgement & { commit: string }) | null> {
  const { worktree, branch, head } = ctx.run;
  const [, tree = '', provisionalMessage = ''] =
    /^tree (\w+)\n.*?\n\n(.*)$/s.exec(await runGit(worktree, ['cat-file', 'commit', commit])) ?? [];
  if (judgement.checks.some(hasSeenLocalFiles) && !isCheckedOn(judgement, tree)) return null;
  const final = await recheckCommittedTree(ctx, judgement, commit);
  if (final.verdict === 'failed') return null;
  const message = provisionalMessage.replace(PENDING_EVIDENCE, () => redactText(formatEvidence(final)));
  if (await runMessageHook(getWorkspace(ctx), `${message}\n`, buildWorktreeHookOptions(ctx))) return null;
  const finalCommit = await createBranchCommit(worktree, tree, [head], message);
  // This fails if the next agent has moved the branch, which the snapshot of its work undoes.
  await tryGit(worktree, ['update-ref', `refs/heads/${branch}`, finalCommit, commit]);
  return { ...final, commit: finalCommit };
}
