// Jobs whose only output is a document: an investigation, a plan, a review or a verification report.
import { type Fingerprints, loadFingerprints } from '../planning/overlay/fingerprints';
import type { TemplateValues } from '../prompts/template';
import type { RunContext, RunReader } from '../run-context/context';
import { getRunPosition, getWorkspace } from '../run-context/locations';
import type { Judgement } from '../runs/model/events';
import { readBytes } from '../util/files';
import { formatList } from '../util/format';
import { putFile } from '../worktrees/files';
import { moveWorktreeTo } from '../worktrees/move';
import { saveTree, snapshotWorktree } from '../worktrees/snapshot';
import { toAbsolutePath } from '../worktrees/workspace';
import { type Assignment, ensureAttempt } from './agent';
import { formatDenialMessages, haltIfBlocked, parseAgentClaim } from './agent-report';
import { commitFiles } from './commit';
import { buildCommonPromptValues } from './feedback';

export interface DocumentJob extends Omit<Assignment, 'buildPrompt'> {
  buildPrompt: (common: TemplateValues) => string;
  /** Describes the expected document, for the failure message. */
  describeExpected: () => string;
  /** Lists the documents that are new since `fingerprints`, the main one first. An empty list fails the attempt. */
  find: (fingerprints: Fingerprints) => Promise<string[]> | string[];
  /** Called with the main document before it is committed. */
  onFound?: (file: string) => void;
  subject: string;
}

/**
 * Reverts every change in the worktree except `documents`. Resolves to the reverted files and the commit that backs
 * them up.
 */
export async function revertNonDocumentChanges(
  ctx: RunReader,
  documents: string[],
): Promise<{ files: string[]; snapshot?: string }> {
  const workspace = getWorkspace(ctx);
  const position = getRunPosition(ctx.run);
  const { tree, files } = await snapshotWorktree(workspace, position);
  const otherFiles = files.filter((file) => !documents.includes(file));
  if (!otherFiles.length) return { files: [] };
  const snapshot = await saveTree(workspace, tree, position.commit, `iteration-${ctx.run.iteration}`);
  const documentContents = documents.map(
    (file) => [toAbsolutePath(workspace, file), readBytes(toAbsolutePath(workspace, file))] as const,
  );
  await moveWorktreeTo(workspace, position, { discard: true });
  for (const [file, content] of documentContents) putFile(file, content);
  return { files: otherFiles, snapshot };
}

/** Resolves once the document is written and committed. Otherwise throws a `Halt`. */
export async function produceDocument(ctx: RunContext, job: DocumentJob): Promise<void> {
  const assignment = {
    ...job,
    buildPrompt: (iteration: number) => job.buildPrompt(buildCommonPromptValues(ctx, job.key, iteration)),
  };
  for (;;) {
    const attempt = await ensureAttempt(ctx, assignment);
    const claim = parseAgentClaim(attempt);
    const documents = await job.find(loadFingerprints(getWorkspace(ctx), job.key));
    const reverted = await revertNonDocumentChanges(ctx, documents);
    const messages = [
      ...formatDenialMessages(attempt),
      ...(reverted.snapshot
        ? [`Backed up and reverted, as this stage changes no source: ${formatList(reverted.files, 10)}`]
        : []),
    ];
    const recordJudgement = (verdict: Judgement['verdict'], reason: string, commit?: string): void =>
      ctx.record({
        type: 'judged',
        iteration: attempt.number,
        verdict,
        reason,
        checks: [],
        findings: [],
        remarks: messages,
        files: documents,
        commit,
        snapshot: reverted.snapshot,
      });

    const [mainDocument] = documents;
    if (mainDocument && !claim.failure && claim.stuckReason === null) {
      job.onFound?.(mainDocument);
      return recordJudgement(
        'verified',
        `Wrote ${mainDocument}.`,
        await commitFiles(ctx, documents, job.subject, `Loop iteration ${ctx.run.iteration}`),
      );
    }
    const agentMessage = claim.stuckReason ?? claim.finalMessage.slice(-600);
    const reason =
      claim.failure ??
      `The agent did not finish ${job.describeExpected()}.${agentMessage && ` It said: ${agentMessage}`}`;
    recordJudgement('failed', reason);
    await haltIfBlocked(ctx, assignment, attempt, reason);
  }
}
