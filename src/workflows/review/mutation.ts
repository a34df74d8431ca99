// Mutation testing of a finished plan and of later repairs, and the repairs that add tests for surviving mutants.
import { getFileRole } from '../../audit/change/file-roles';
import { readChangeBetween } from '../../audit/change/read-change';
import type { FileChange } from '../../checks/types';
import { buildRepairJob, getCommitScope, tryRepair } from '../../jobs/repair';
import { type FileMutant, selectMutants } from '../../mutation/selection';
import { recreateMutant, relocateSurvivors } from '../../mutation/survivors';
import { listTestChecks } from '../../mutation/test-commands';
import { computeBudgetMs, testMutants } from '../../mutation/test-mutants';
import { formatBulletList, formatInlineCode } from '../../prompts/markdown';
import { recordNotice, type RunContext, type RunReader } from '../../run-context/context';
import { loadRunTemplates } from '../../run-context/locations';
import type { Iteration, PlanRun, Run } from '../../runs/model/model';
import { listAcceptedIterations } from '../../runs/model/queries';
import type { MutationSummary, SurvivingMutant, TestRequest } from '../../runs/model/mutation';
import { listRunsOnBranch } from '../../runs/model/review-items';
import { pluralize } from '../../util/format';
import { computeDigest } from '../../util/text';
import { prepareBranchForRepair } from './prepare-repair';

/** Tests mutants of `files` with the commands of `iterations`. A survivor's id is `idPrefix` and its number. */
async function testFileChanges(
  ctx: RunContext,
  files: FileChange[],
  { iterations, budgetMs, idPrefix }: { iterations: Iteration[]; budgetMs: number; idPrefix: string },
): Promise<Required<MutationSummary>> {
  const mutants = await selectMutants(files, ctx.config.loop.maxMutants);
  const statuses = await testMutants(ctx, mutants, iterations, budgetMs);
  const tested = [...statuses.values()].filter((status) => status !== 'dropped').length;
  const survived = mutants
    .filter((mutant) => statuses.get(mutant) === 'survived')
    .sort((a, b) => a.path.localeCompare(b.path) || a.start - b.start)
    .map(({ path, line, change, occurrence }, index) => ({
      id: `${idPrefix}${index + 1}`,
      path,
      line,
      change,
      occurrence,
    }));
  if (mutants.length && !statuses.size)
    recordNotice(ctx, 'No mutant was tested: no test command passed on the unmutated source within the time budget.');
  return { tested, untested: mutants.length - statuses.size, survived };
}

async function testChangedLines(ctx: RunContext<PlanRun>): Promise<void> {
  const { id, origin, base, head, tasks, iteration, mutation: previousResult } = ctx.run;
  const revision = computeDigest(tasks.map(({ commit }) => commit).join());
  const iterations = listAcceptedIterations(ctx.run);
  if (previousResult?.revision === revision || !listTestChecks(iterations).length) return;
  const { files } = await readChangeBetween(origin.checkout, base, head, origin.subfolder);
  const budgetMs = computeBudgetMs(ctx.run.iterations);
  const result = await testFileChanges(ctx, files, { iterations, budgetMs, idPrefix: `${id}.m` });
  if (result.tested || previousResult)
    ctx.record({ type: 'mutants-tested', revision, commit: head, iteration, ...result });
}

/** Runs after the plan's last task. */
export async function runMutationTesting(ctx: RunContext<PlanRun>): Promise<void> {
  const mode = ctx.config.loop.mutation;
  if (mode === 'off' || ctx.run.summarised || ctx.run.merge.wanted === 'now') return;
  await testChangedLines(ctx);
  const mutantIds = ctx.run.mutation?.survived.map(({ id }) => id) ?? [];
  if (mode === 'repair' && mutantIds.length && !ctx.run.testRequests.length)
    ctx.record({ type: 'tests-requested', mutantIds });
  await repairTestRequests(ctx);
}

const listBranchRuns = ({ run, services }: RunReader): Run[] => listRunsOnBranch(run, services.getRun);

const listBranchSurvivors = (ctx: RunReader): SurvivingMutant[] =>
  listBranchRuns(ctx).flatMap(({ mutation }) => mutation?.survived ?? []);

function listRequestedSurvivors(ctx: RunReader, { mutantIds }: TestRequest): SurvivingMutant[] {
  return listBranchSurvivors(ctx).filter(({ id }) => mutantIds.includes(id));
}

/** Tests `survivors` with the commands of the repair and of their own plans, and removes those that are killed. */
async function retestSurvivors(ctx: RunContext, survivors: SurvivingMutant[]): Promise<void> {
  const repairs = listAcceptedIterations(ctx.run).slice(-1);
  for (const { id, mutation, iterations } of listBranchRuns(ctx)) {
    const mutantsById = new Map<string, FileMutant>();
    for (const survivor of survivors.filter((candidate) => mutation?.survived.includes(candidate))) {
      const mutant = await recreateMutant(ctx.run, survivor);
      if (mutant) mutantsById.set(survivor.id, mutant);
    }
    if (!mutation || !mutantsById.size) continue;
    const acceptedIterations = [...listAcceptedIterations({ iterations }), ...repairs];
    const statuses = await testMutants(ctx, [...mutantsById.values()], acceptedIterations, computeBudgetMs(iterations));
    const survived = mutation.survived.filter((survivor) => statuses.get(mutantsById.get(survivor.id)!) !== 'killed');
    ctx.services.getContext(id).record({ type: 'mutants-updated', ...mutation, survived });
  }
}

/** Resolves to the outcome, as a sentence. */
async function addTests(ctx: RunContext, request: TestRequest): Promise<string> {
  const survivors = listRequestedSurvivors(ctx, request);
  if (!survivors.length) return 'None of the mutants survives any longer.';
  const mutantList = formatBulletList(
    survivors.map(({ path, line, change }) => `${formatInlineCode(`${path}:${line}`)}: ${formatInlineCode(change)}`),
  );
  const problem = loadRunTemplates(ctx.run).renderPart('repair-mutants', true, { MUTANTS: mutantList });
  const subject = pluralize(survivors.length, 'surviving mutant');
  const failure = await tryRepair(ctx, {
    ...buildRepairJob(ctx.run, `tests-${request.number}`, `the tests, for ${subject}`, problem),
    formatSubject: () => `test(${getCommitScope(ctx.run)}): add tests for ${subject}`,
  });
  if (failure) return `No agent could add the tests, so nothing was changed. ${failure}`;
  await relocateSurvivors(ctx);
  const remainingSurvivors = listRequestedSurvivors(ctx, request);
  await retestSurvivors(ctx, remainingSurvivors);
  const killedCount = remainingSurvivors.length - listRequestedSurvivors(ctx, request).length;
  const editedCount = survivors.length - remainingSurvivors.length;
  const editedNote = editedCount ? ` The repair edited the source lines of ${editedCount}, which were not tested.` : '';
  return `The added tests detect ${killedCount} of ${pluralize(survivors.length, 'mutant')}.${editedNote}`;
}

/** Gives each open request one repair, and tests its mutants again. */
export async function repairTestRequests(ctx: RunContext): Promise<void> {
  const findNextRequest = (): TestRequest | undefined => ctx.run.testRequests.find(({ outcome }) => outcome === null);
  for (let request = findNextRequest(); request; request = findNextRequest()) {
    await prepareBranchForRepair(ctx);
    await relocateSurvivors(ctx);
    ctx.record({ type: 'tests-answered', number: request.number, outcome: await addTests(ctx, request) });
  }
}

/** Mutates the lines that repairs have changed since the last mutants, and retests survivors if they changed tests. */
export async function testRepairedLines(ctx: RunContext): Promise<void> {
  const { id, origin, head, iteration, mutation, integrated, pendingMerge, merge } = ctx.run;
  if (ctx.config.loop.mutation === 'off' || integrated || pendingMerge || merge.wanted === 'now') return;
  const repairs = listAcceptedIterations(ctx.run).filter(
    ({ stage, job, number }) =>
      stage === 'repair' && !/^(tests|merge)-/.test(job) && number > (mutation?.iteration ?? 0),
  );
  const repairedPaths = repairs.flatMap(({ judgement }) => judgement?.files ?? []);
  const iterations = listBranchRuns(ctx).flatMap((run) => listAcceptedIterations(run));
  if (!repairs[0] || !repairedPaths.length || !listTestChecks(iterations).length) return;
  if (repairedPaths.some((file) => getFileRole(file) === 'test')) await retestSurvivors(ctx, listBranchSurvivors(ctx));
  const { files } = await readChangeBetween(origin.checkout, repairs[0].from, head, origin.subfolder);
  const added = await testFileChanges(
    ctx,
    files.filter(({ path }) => repairedPaths.includes(path)),
    { iterations, budgetMs: computeBudgetMs(repairs), idPrefix: `${id}.i${iteration}m` },
  );
  const { revision = '', tested = 0, untested = 0, survived = [] } = ctx.run.mutation ?? {};
  ctx.record({
    type: added.tested ? 'mutants-tested' : 'mutants-updated',
    revision,
    commit: head,
    iteration,
    tested: tested + added.tested,
    untested: untested + added.untested,
    survived: [...survived, ...added.survived],
  });
}
