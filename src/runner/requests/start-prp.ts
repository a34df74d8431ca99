import { requirePrp } from '../../client/issues';
import { loadConfig } from '../../config/load';
import { connectTracker } from '../../delivery/pull-request/github-client';
import type { Issue } from '../../github/schemas';
import { redactText } from '../../redaction/redactor';
import type { RunContext } from '../../run-context/context';
import type { Run } from '../../runs/model/model';
import { isClosed } from '../../runs/model/queries';
import { getOriginDirectory } from '../../runs/model/paths';
import { isRunInProject, type ProjectRef, type Reply, type RequestOf } from '../../runs/policy/requests';
import { requireSandbox } from '../../sandbox/sandbox';
import { RalphError } from '../../util/errors';
import { toSingleLine } from '../../util/format';
import { RunFactory } from '../../workflows/worktree/run-factory';
import type { Runner } from '../core/runner';
import { resumeRun } from './resume';

async function fetchIssue({ checkout }: ProjectRef, number: number): Promise<Issue> {
  const connection = await connectTracker({ origin: { checkout, branch: null } });
  if (connection.tracker) return connection.tracker.getIssue(number);
  throw new RalphError(
    'no-tracker',
    `Issue #${number} cannot be read. ${connection.reason} Or describe the work in words instead.`,
  );
}

function createPrpRun(factory: RunFactory, subject: Issue | string): RunContext {
  if (typeof subject === 'string') {
    const slug = subject.toLowerCase().split(/\s+/).slice(0, 5).join('-');
    return factory.createRun({ kind: 'prp', slug }, 'prp', { title: toSingleLine(subject, 100), request: subject });
  }
  const { number, title, url, body } = subject;
  return factory.createRun({ kind: 'prp', slug: `issue-${number}` }, `issue-${number}`, {
    title,
    issue: { number, title, url },
    request: body,
  });
}

function hasSubject(run: Run, subject: number | string): boolean {
  if (typeof subject === 'number') return run.issue?.number === subject;
  const normalizeText = (text: string): string => toSingleLine(redactText(text), Infinity).toLowerCase();
  return run.kind === 'prp' && !run.issue && normalizeText(run.request) === normalizeText(subject);
}

/** Starts a lifecycle. An issue or a request that has one already gets that one resumed. */
export async function startPrp(
  runner: Runner,
  { project, subject, once }: RequestOf<'prp'>,
  signal: AbortSignal,
): Promise<Reply> {
  const config = loadConfig(getOriginDirectory(project));
  requirePrp(config);
  if (config.agent.sandbox) await requireSandbox(project.checkout);
  const messages: string[] = [];
  const ctx = await runner.runExclusive(`prp ${subject}`, async () => {
    const existingRun = runner
      .listRuns()
      .find((run) => isRunInProject(run, project) && run.kind === 'prp' && hasSubject(runner.getRun(run.id), subject));
    if (existingRun && once) return null;
    if (existingRun && !isClosed(existingRun)) return runner.getContext(existingRun.id);
    const factory = await RunFactory.open(runner, project, config);
    if (typeof subject === 'string') return createPrpRun(factory, redactText(subject));
    const issue = await fetchIssue(project, subject);
    if (issue.closed) messages.push(`Warning: issue #${subject} is closed. Stop this run if that work is done.`);
    return createPrpRun(factory, issue);
  });
  if (!ctx) return { runs: [], messages: [] };
  const { id } = ctx.run;
  await runner.reloadConfig(ctx);
  await runner.runWithTreeLock(id, () => resumeRun(runner, ctx, signal));
  return { runs: [id], messages };
}
