// A round on a pull request: one repair for all that is due, recorded before any agent starts so that none happens twice.
import { isAncestor } from '../../git/repository';
import type { Tracker } from '../../github/client';
import { catchRefusal } from '../../github/errors';
import { truncateJobLog } from '../../github/job-log';
import type { CiCheck } from '../../github/schemas';
import { wasAccepted } from '../../jobs/agent';
import { parseAgentClaim } from '../../jobs/agent-report';
import { listVerifiedTaskCommands } from '../../jobs/recheck';
import { buildRepairJob } from '../../jobs/repair';
import { runJob } from '../../jobs/run-job';
import { parseReplies, renderThreads } from '../../jobs/threads';
import { escapeForGitHub, formatCodeBlock, formatInlineCode } from '../../prompts/markdown';
import { recordNotice, type RunContext, type RunReader } from '../../run-context/context';
import { loadRunTemplates } from '../../run-context/locations';
import { MAX_COMMENT_LENGTH } from '../../runs/model/change-requests';
import type { Round, RoundSpec } from '../../runs/model/pull-request';
import { pluralize, toSingleLine, truncateStart } from '../../util/format';
import { mergeFromCommit, requireNoEdits } from './branch';
import { fetchBranch, findBaseRemote, type GitHubConnection, retryOnOutage } from './connection';
import { type DueWork, formatCheckKey, formatConflictKey } from './poll';
import { resolveProgressConflicts } from './progress-commits';

const MAX_LOGS_PER_PROMPT = 5;

async function formatCheckFailure({ pulls }: Tracker, check: CiCheck, withLog: boolean): Promise<string> {
  const output = truncateJobLog(
    (withLog && (await pulls.fetchJobLog(check))) || check.summary,
    withLog ? undefined : 500,
  );
  return `${formatInlineCode(toSingleLine(check.name))} failed${output ? `:\n\n${formatCodeBlock(output, 'text')}` : ', and left no log.'}`;
}

async function buildRepairRound(
  { run }: RunReader,
  tracker: Tracker,
  { checks, threads }: DueWork,
): Promise<RoundSpec> {
  const failures: string[] = [];
  for (const check of checks)
    failures.push(await formatCheckFailure(tracker, check, failures.length < MAX_LOGS_PER_PROMPT));
  const templates = loadRunTemplates(run);
  const parts = [
    templates.renderPart('repair-checks', checks.length, { FAILURES: failures.join('\n\n') }),
    renderThreads(
      run,
      threads.map(({ location, hunk, comments }) => ({
        location,
        excerpt: truncateStart(hunk, 1000),
        comments: comments.map(({ author, body, isFromRunner }) => ({
          author: isFromRunner ? 'An earlier repair' : author,
          body,
        })),
      })),
    ),
  ];
  const subjects = [
    checks.length && pluralize(checks.length, 'failed check'),
    threads.length && pluralize(threads.length, 'review thread'),
  ];
  return {
    keys: [...checks.map((check) => formatCheckKey(run.head, check)), ...threads.map(({ key }) => key)],
    title: subjects.filter(Boolean).join(' and '),
    problem: parts.filter(Boolean).join('\n\n'),
    requests: threads
      .flatMap(({ comments }) =>
        comments.flatMap(({ body, isFromRunner }) => (isFromRunner ? [] : body.slice(0, MAX_COMMENT_LENGTH))),
      )
      .join('\n\n'),
    replies: threads.map(({ key, root, url }) => ({ key, root: root?.id ?? null, url })),
    base: null,
  };
}

/** Returns null if git shows that the conflict which GitHub reports is already resolved. */
async function buildConflictRound(
  ctx: RunContext,
  connection: GitHubConnection,
  branch: string,
): Promise<RoundSpec | null> {
  const { worktree, head } = ctx.run;
  const commit = await fetchBranch(ctx, await findBaseRemote(ctx, connection), branch);
  if (!commit || (await isAncestor(worktree, commit, head))) return null;
  return {
    keys: [formatConflictKey(head)],
    title: `the conflict with ${branch}`,
    problem: '',
    requests: '',
    replies: [],
    base: { branch, commit },
  };
}

/** A conflict comes first and alone: until it is resolved, checks do not run. Resolves to whether a round began. */
export async function beginRound(ctx: RunContext, connection: GitHubConnection, dueWork: DueWork): Promise<boolean> {
  await requireNoEdits(ctx, { newFilesToo: true });
  let round = dueWork.conflictsWith ? await buildConflictRound(ctx, connection, dueWork.conflictsWith) : null;
  if (dueWork.checks.length || dueWork.threads.length)
    round ??= await retryOnOutage(ctx, () => buildRepairRound(ctx, connection.tracker, dueWork));
  if (round) ctx.record({ type: 'pr-round', round });
  return round !== null;
}

export async function executeRound(ctx: RunContext, { number, title, problem, requests, base }: Round): Promise<void> {
  const { run } = ctx;
  if (base) {
    if (!(await isAncestor(run.worktree, base.commit, run.head)))
      await mergeFromCommit(ctx, base.branch, base.commit, {
        resolve: (merged) => resolveProgressConflicts(ctx, base.commit, merged),
      });
  } else if (!wasAccepted(run, `pr-${number}`)) {
    // Reviewers can request a change to a test. A log cannot, so it is not part of `text`.
    await runJob(ctx, {
      ...buildRepairJob(run, `pr-${number}`, title, problem),
      text: requests,
      verify: listVerifiedTaskCommands(ctx),
    });
  }
}

/** Answers each thread with the commit, which has been pushed. */
export async function endRound(ctx: RunContext, tracker: Tracker, pullRequest: number, round: Round): Promise<void> {
  const { run } = ctx;
  const repair = run.iterations.findLast(({ job, commit }) => job === `pr-${round.number}` && commit);
  const changed = Boolean(repair?.judgement?.files.length);
  const finalMessage = repair ? parseAgentClaim(repair).finalMessage : '';
  const replyTexts = parseReplies(finalMessage, round.replies.length);
  const values = {
    OUTCOME: changed
      ? `Changed in ${repair?.commit}, which is **${repair?.judgement?.verdict}**.`
      : 'Nothing was changed.',
  };
  if (repair && !changed)
    recordNotice(ctx, `The repair of ${round.title} changed nothing. ${toSingleLine(finalMessage, 300)}`, true);
  for (const [index, { key, root, url }] of round.replies.entries()) {
    const text = loadRunTemplates(run).render('pull-request/reply.md', {
      ...values,
      WORDS: replyTexts[index] ? `> ${escapeForGitHub(replyTexts[index])}` : '',
      REVIEW: root === null ? `On [this review](${url}):` : '',
    });
    const postReply = (): Promise<unknown> =>
      root === null
        ? tracker.putComment(pullRequest, `${run.id}/${key}`, text)
        : tracker.pulls.reply(pullRequest, root, `${run.id}/${key}`, text);
    // The thread may have been deleted, or the conversation locked.
    await catchRefusal(retryOnOutage(ctx, postReply), (reason) => recordNotice(ctx, `A reply was refused: ${reason}`));
  }
  ctx.record({ type: 'pr-round-ended' });
}
