// With `loop.acceptanceTests`, an agent turns the success criteria into failing tests before any implementation exists.
import { getFileRole } from '../../audit/change/file-roles';
import { listChangedFiles } from '../../git/objects';
import { tryOptionalWork } from '../../jobs/agent';
import { discardWorkWithBackup } from '../../jobs/discard-work';
import { produceDocument, revertNonDocumentChanges } from '../../jobs/document';
import { renderValidation } from '../../jobs/feedback';
import { getCommitScope } from '../../jobs/repair';
import { formatBulletList, formatInlineCode } from '../../prompts/markdown';
import { listRunWithDescendants, recordNotice, type RunContext, type RunReader } from '../../run-context/context';
import { checkOutRunBranch } from '../../run-context/group';
import { getRunPosition, getWorkspace, loadRunTemplates } from '../../run-context/locations';
import type { Check } from '../../runs/model/events';
import { isAccepted } from '../../runs/model/queries';
import { formatList } from '../../util/format';
import { isAcceptanceTest } from '../../verification/acceptance-tests';
import { listValidationCommands, loadCheckTests, runWorktreeCheck } from '../../verification/checks';
import { ensureSetUp } from '../../verification/setup-commands';
import { isNewFailure, runValidation } from '../../verification/validation';
import { snapshotWorktree } from '../../worktrees/snapshot';
import { toProjectPath } from '../../worktrees/workspace';
import { formatCriteriaList } from './criteria';

/** A job that was interrupted continues. One that has ended, in any way, is not repeated. */
function needsAcceptanceTests(ctx: RunReader): boolean {
  const { run, config } = ctx;
  if (!config.loop.acceptanceTests || !run.criteria.length) return false;
  const hasBegun = listRunWithDescendants(ctx).some(
    ({ tasks, iterations }) =>
      tasks.some((task) => isAccepted(task) && task.commit) || iterations.some(({ stage }) => stage === 'task'),
  );
  return !hasBegun && (run.midJob || !run.iterations.some(({ job }) => job === 'acceptance'));
}

async function listNewTestFiles(ctx: RunReader): Promise<{ tree: string; files: string[] }> {
  const { run } = ctx;
  const { tree } = await snapshotWorktree(getWorkspace(ctx), getRunPosition(run));
  const files = (await listChangedFiles(run.worktree, run.head, tree))
    .flatMap(({ path, status }) => (status === 'added' ? toProjectPath(run.origin, path) : []))
    .filter((file) => ['test', 'fixture'].includes(getFileRole(file)));
  return { tree, files };
}

/** Runs the validation with only `files` added. Resolves to why they are no acceptance tests, or to an empty string. */
async function findTestProblem(ctx: RunContext, files: string[], baseline: Check[]): Promise<string> {
  await revertNonDocumentChanges(ctx, files);
  const { tree } = await listNewTestFiles(ctx);
  const checks: Check[] = [];
  for (const command of listValidationCommands(ctx.run)) checks.push(await runWorktreeCheck(ctx, command, tree));
  const passing = checks
    .flatMap((check) => loadCheckTests(ctx, check) ?? [])
    .filter((test) => test.status !== 'failed' && isAcceptanceTest(test, files));
  if (passing.length) return `These do not fail: ${formatList(passing.map(({ name }) => name))}`;
  const findBaseline = ({ command }: Check): Check | null =>
    baseline.find((check) => check.command === command) ?? null;
  return checks.some((check) => isNewFailure(check, findBaseline(check)))
    ? ''
    : 'No validation command fails because of them';
}

/** If no agent can write them, the run continues without, and says so. */
export async function ensureAcceptanceTests(ctx: RunContext): Promise<void> {
  if (!needsAcceptanceTests(ctx)) return;
  await checkOutRunBranch(ctx);
  await ensureSetUp(ctx, { onlyIfReconfigured: true });
  const baseline = await runValidation(ctx, listValidationCommands(ctx.run), {
    commit: ctx.run.head,
    reusesFailures: true,
  });
  const planPaths = listRunWithDescendants(ctx).flatMap(({ plan }) => plan?.path ?? []);
  let problem = '';
  const failure = await tryOptionalWork(ctx, (onGiveUp) =>
    produceDocument(ctx, {
      key: 'acceptance',
      stage: 'acceptance',
      title: 'Write the acceptance tests',
      subject: `test(${getCommitScope(ctx.run)}): add the acceptance tests`,
      describeExpected: () => `new test files whose tests all fail${problem && `. ${problem}`}`,
      buildPrompt: (common) =>
        loadRunTemplates(ctx.run).render('acceptance.md', {
          ...common,
          PLANS: formatBulletList(planPaths.map(formatInlineCode)),
          CRITERIA: formatCriteriaList([ctx.run]),
          VALIDATION: renderValidation(ctx),
        }),
      find: async () => {
        const { files } = await listNewTestFiles(ctx);
        problem = files.length ? await findTestProblem(ctx, files, baseline) : '';
        return problem ? [] : files;
      },
      onGiveUp,
    }),
  );
  if (!failure) return;
  await discardWorkWithBackup(ctx, 'The attempt to write acceptance tests');
  recordNotice(ctx, `It continues without acceptance tests. ${failure}`, true);
}
