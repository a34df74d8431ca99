// Gives each change request one repair, and records a reply to each of its comments.
import path from 'node:path';
import { readBlobs } from '../../git/objects';
import { parseAgentClaim } from '../../jobs/agent-report';
import { buildRepairJob, tryRepair } from '../../jobs/repair';
import { parseReplies, renderThreads } from '../../jobs/threads';
import type { RunContext } from '../../run-context/context';
import { type ChangeRequest, type LineComment, listRequestThreads } from '../../runs/model/change-requests';
import type { Run } from '../../runs/model/model';
import { getProjectDirectory } from '../../runs/model/paths';
import { formatVerdict } from '../../runs/report/describe';
import { RalphError } from '../../util/errors';
import { toPosix } from '../../util/files';
import { pluralize } from '../../util/format';
import { decodeText } from '../../util/text';
import { readContainedFile } from '../../worktrees/contained-file';
import { isPlanning } from '../../worktrees/overlay-paths';
import { toRepositoryPath } from '../../worktrees/workspace';
import { prepareBranchForRepair } from './prepare-repair';

const CONTEXT_LINE_COUNT = 3;
const MAX_EXCERPT_LINE_LENGTH = 300;
const MAX_PLAN_BYTES = 2 ** 20;

function readUncommittedPlan(run: Run, file: string): Buffer | null {
  if (!isPlanning(file) && file !== run.plan?.path) return null;
  const content = readContainedFile(run.worktree, path.join(getProjectDirectory(run), file), MAX_PLAN_BYTES);
  return 'error' in content ? null : content;
}

/** Reads the lines of each of `files` from the run's branch, or from its base if the run deleted it. */
async function readCommentedFiles(run: Run, files: string[]): Promise<Map<string, string[]>> {
  const linesByPath = new Map<string, string[]>();
  const addFile = (file: string, content: Buffer | null | undefined): void => {
    if (content) linesByPath.set(file, decodeText(content).split(/\r?\n/));
  };
  const repositoryFiles = [...new Set(files)].filter(
    (file) => !path.isAbsolute(file) && !toRepositoryPath(run.origin, file).split('/').includes('..'),
  );
  const listMissingFiles = (): string[] => repositoryFiles.filter((file) => !linesByPath.has(file));
  for (const revision of [`refs/heads/${run.branch}`, run.base]) {
    const missingFiles = listMissingFiles();
    const names = missingFiles.map((file) => `${revision}:${toRepositoryPath(run.origin, file)}`);
    const blobs = await readBlobs(run.origin.checkout, names);
    missingFiles.forEach((file, index) => addFile(file, blobs[index]));
  }
  for (const file of listMissingFiles()) addFile(file, readUncommittedPlan(run, file));
  return linesByPath;
}

function formatExcerpt(lines: string[], line: number): string {
  const start = Math.max(1, line - CONTEXT_LINE_COUNT);
  return lines
    .slice(start - 1, line + CONTEXT_LINE_COUNT)
    .map((text, offset) => `${start + offset === line ? '>' : ' '} ${start + offset} | ${text}`)
    .map((text) => text.slice(0, MAX_EXCERPT_LINE_LENGTH))
    .join('\n');
}

const normalizePath = ({ path: file }: LineComment): string => path.posix.normalize(toPosix(file));

/** Throws `usage` if a comment's path or line is not on the run's branch. */
export async function addCommentExcerpts(run: Run, comments: LineComment[]): Promise<ChangeRequest['comments']> {
  const linesByPath = await readCommentedFiles(run, comments.map(normalizePath));
  return comments.map((comment, index) => {
    const { line, body } = comment;
    const file = normalizePath(comment);
    const lines = linesByPath.get(file);
    const createError = (problem: string): RalphError =>
      new RalphError('usage', `Comment ${index + 1}: ${problem}. No comment was submitted.`);
    if (!lines) throw createError(`path ${JSON.stringify(comment.path)} is not a file on ${run.branch}`);
    if (line > lines.length) throw createError(`line ${line} is past the end of ${file}`);
    return { path: file, line, body, excerpt: formatExcerpt(lines, line) };
  });
}

async function repairChangeRequest(ctx: RunContext, request: ChangeRequest): Promise<void> {
  const key = `changes-${request.number}` as const;
  const threads = listRequestThreads(request);
  const problem = renderThreads(
    ctx.run,
    threads.map((thread) => ({ ...thread, comments: [{ author: 'The user', body: thread.body }] })),
  );
  const failure = await tryRepair(ctx, {
    ...buildRepairJob(ctx.run, key, `as requested in ${pluralize(threads.length, 'review comment')}`, problem),
    text: threads.map(({ body }) => body).join('\n\n'),
    isChangeOptional: true,
  });
  const attempt = ctx.run.iterations.findLast(({ job, rewound }) => job === key && !rewound);
  const { from = '', commit, judgement } = attempt ?? {};
  const repair = !failure && commit && judgement?.files.length ? { from, to: commit } : undefined;
  const outcome = failure
    ? `No agent could repair it, so nothing was changed. ${failure}`
    : repair
      ? `Changed in ${repair.to.slice(0, 7)}: ${judgement && formatVerdict(judgement)}.`
      : 'Nothing was changed.';
  // A failed attempt's replies describe work that was discarded.
  const finalMessage = attempt && !failure ? parseAgentClaim(attempt).finalMessage : '';
  const replies = parseReplies(finalMessage, threads.length).map((reply) => reply || outcome);
  ctx.record({ type: 'changes-answered', number: request.number, outcome, replies, repair });
}

export async function repairChangeRequests(ctx: RunContext): Promise<void> {
  const findNextRequest = (): ChangeRequest | undefined => ctx.run.changeRequests.find(({ result }) => !result);
  for (let request = findNextRequest(); request; request = findNextRequest()) {
    await prepareBranchForRepair(ctx);
    await repairChangeRequest(ctx, request);
  }
}
