// The issue's comments derive from the journal: compute the expected comments, and send those that are missing or
// outdated. Posting, editing and catching up after an outage are then one operation.
import { connectTracker } from '../../delivery/pull-request/github-client';
import { readCommittedArtifact } from '../../planning/committed-artifacts';
import { formatBulletList, formatInlineCode } from '../../prompts/markdown';
import type { TemplateValues } from '../../prompts/template';
import { parseArtifact } from '../../prp/parse';
import { recordNotice, type RunContext, type RunReader } from '../../run-context/context';
import { loadRunTemplates } from '../../run-context/locations';
import type { PrpRun } from '../../runs/model/model';
import { type Answer, findOpenGate, findQuestionUrl, QUESTIONS } from '../../runs/model/questions';
import { getErrorCode, getErrorMessage } from '../../util/errors';
import { pluralize, toSingleLine } from '../../util/format';
import { computeDigest } from '../../util/text';
import { toRepositoryPath } from '../../worktrees/workspace';

interface Comment {
  key: string;
  template: string;
  values: TemplateValues;
}

/** The key of the open gate's comment, if that gate can be answered on the issue. */
export function findGateCommentKey(run: PrpRun): string | null {
  const gate = findOpenGate(run);
  return run.issue && (gate?.kind === 'plan' || gate?.kind === 'pr')
    ? `gate-${run.answers.length}-${gate.revision}`
    : null;
}

async function buildInvestigationComment(run: PrpRun): Promise<TemplateValues | null> {
  const artifact = await readCommittedArtifact(run, 'investigation');
  if (!artifact) return null;
  const { summary, title, files } = artifact;
  return {
    SUMMARY: summary || title,
    FILE_COUNT: pluralize(files.length, 'file'),
    FILES: files.length ? `:\n\n${formatBulletList(files.map(formatInlineCode))}` : '.',
  };
}

/** Reads the latest version of the plan that the run knows: the user may have edited it since an agent wrote it. */
async function readLatestPlan(run: PrpRun): ReturnType<typeof readCommittedArtifact> {
  const written = await readCommittedArtifact(run, 'plan');
  const gate = findOpenGate(run) ?? run.answer?.question;
  const text = run.approvedPlan ?? (gate?.kind === 'plan' ? gate.document?.text : undefined);
  if (!written || text === undefined) return written;
  const commit = run.iterations.find(({ stage }) => stage === 'implement')?.from ?? run.head;
  return { ...parseArtifact(written.path, text), commit };
}

async function buildPlanComment(run: PrpRun): Promise<TemplateValues | null> {
  const artifact = await readLatestPlan(run);
  if (!artifact) return null;
  const { title, summary, tasks, path, commit } = artifact;
  const url = `${run.issue?.url.replace(/\/issues\/\d+$/, '')}/blob/${commit}/${encodeURI(toRepositoryPath(run.origin, path))}`;
  return {
    TITLE: title,
    SUMMARY: summary,
    TASK_COUNT: pluralize(tasks.length, 'task'),
    TASKS: formatBulletList(tasks.map(({ name }) => name)),
    PATH: path,
    URL: url,
  };
}

function buildImplementationComment(run: PrpRun): TemplateValues | null {
  const [task] = run.tasks;
  if (!task || run.prpPhase === 'plan_gate' || run.prpPhase === 'planning_complete') return null;
  const attempts = run.iterations.filter(
    ({ stage, judgement }) => judgement && (stage === 'implement' || stage === 'repair'),
  );
  const lines = attempts.map(
    ({ judgement }, index) =>
      `Attempt ${index + 1}: **${judgement?.verdict}**. ${toSingleLine(judgement?.reason ?? '', 400)}`,
  );
  return {
    STATE: task.commit ? task.state : 'not finished yet',
    ATTEMPTS: formatBulletList(lines, `Started on "${task.name}".`),
  };
}

function buildPullRequestComment({ pullRequest, tasks }: PrpRun): TemplateValues | null {
  return pullRequest && { URL: pullRequest.url, OUTCOME: `The implementation is **${tasks[0]?.state}**.` };
}

function formatAnswerOutcome({ question, approved, by }: Answer): string {
  const { subject } = QUESTIONS[question.kind];
  return `${approved ? 'Approved' : 'Changes requested'}${by ? ` by ${by}` : ''}: ${subject}`;
}

/**
 * Builds replacements for the comments of earlier gates, so that they no longer ask for an answer. An answer's note is
 * for the agent, and is not published.
 */
function buildClosedGateComments(run: PrpRun): Comment[] {
  return Object.keys(run.comments).flatMap((key) => {
    const [, answersBefore, revision] = /^gate-(\d+)-(.+)$/.exec(key) ?? [];
    if (!revision || key === findGateCommentKey(run)) return [];
    const answer = run.answers[Number(answersBefore)];
    const OUTCOME = answer?.question.revision === revision ? formatAnswerOutcome(answer) : 'Withdrawn';
    return { key, template: 'gate-closed', values: { OUTCOME, REVISION: revision } };
  });
}

async function buildExpectedComments({ run, config }: RunReader<PrpRun>): Promise<Comment[]> {
  const builders = {
    investigation: buildInvestigationComment,
    plan: buildPlanComment,
    implementation: buildImplementationComment,
    pr: buildPullRequestComment,
  };
  const comments = buildClosedGateComments(run);
  for (const key of Object.keys(builders) as (keyof typeof builders)[]) {
    const values = config.prp.writeback[key] && (await builders[key](run));
    if (values) comments.push({ key, template: key, values });
  }
  const key = findGateCommentKey(run);
  const gate = findOpenGate(run);
  if (key && gate) {
    const { title, revision, document } = gate;
    comments.push({
      key,
      template: 'gate',
      values: { TITLE: title, REVISION: revision, URL: findQuestionUrl(gate) ?? '', DOCUMENT: document?.text ?? '' },
    });
  }
  return comments;
}

/** Resolves to false if trying again later may send more. A tracker's failure never stops the run. */
export function syncComments(ctx: RunContext<PrpRun>): Promise<boolean> {
  const { id, issue } = ctx.run;
  if (!issue) return Promise.resolve(true);
  return ctx.services.runExclusive(`comments ${id}`, async () => {
    const { tracker } = await connectTracker(ctx.run);
    try {
      for (const { key, template, values } of await buildExpectedComments(ctx)) {
        const body = loadRunTemplates(ctx.run).render(`prp/comment-${template}.md`, values);
        if (!tracker || ctx.run.comments[key]?.digest === computeDigest(body)) continue;
        const comment = await tracker.putComment(issue.number, `${id}/${key}`, body);
        ctx.record({ type: 'commented', key, id: comment.id, digest: computeDigest(body) });
      }
      return true;
    } catch (error) {
      if (!getErrorCode(error)?.startsWith('tracker-')) throw error;
      const isRetryable = getErrorCode(error) === 'tracker-unavailable';
      recordNotice(
        ctx,
        isRetryable
          ? 'GitHub is out of reach. Comments follow when it is back.'
          : `A comment was refused: ${getErrorMessage(error)}`,
      );
      return !isRetryable;
    }
  });
}
