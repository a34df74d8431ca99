// What a verifier needs to assess a phase's or a spec's success criteria.
import { isDeepStrictEqual } from 'node:util';
import type { TestResult } from '../../checks/reports/test-result';
import { resolveTree } from '../../git/objects';
import { getRoadmapDirectory } from '../../planning/run-plans';
import { getPlanFormat } from '../../plans/formats/registry';
import { formatBulletList, formatCodeBlock, formatInlineCode } from '../../prompts/markdown';
import type { TemplateValues } from '../../prompts/template';
import { listRunWithDescendants, type RunReader, type RunWriter } from '../../run-context/context';
import { loadRunTemplates } from '../../run-context/locations';
import type { Criterion } from '../../runs/model/criteria';
import type { Check } from '../../runs/model/events';
import type { Run } from '../../runs/model/model';
import { getWorkRange, listAcceptedIterations } from '../../runs/model/queries';
import { ACCEPTANCE_CRITERION, applyAcceptanceResults, listAcceptanceFiles } from '../../verification/acceptance-tests';
import { CheckRunner } from '../../verification/check-runner';
import { listValidationCommands, loadCheckTests } from '../../verification/checks';
import { assessCriteria, createUncheckedCriterion, listTestsForVerifier } from '../../verification/criteria';

export interface ObservedTests {
  checks: Check[];
  tests: TestResult[];
}

/** A plan that belongs to a phase has no criteria of its own, and neither has a queue. */
function readRunCriteria(ctx: RunReader): string[] {
  const { plan, phase } = ctx.run;
  const subject = phase && !phase.queue ? { folder: phase.folder, phase: phase.number } : plan?.phase === null && plan;
  if (!subject) return [];
  return getPlanFormat(plan?.path ?? subject.folder).readCriteria?.(subject, getRoadmapDirectory(ctx)) ?? [];
}

const listSourceTexts = (run: Run): string[] =>
  run.criteria.map(({ text }) => text).filter((text) => text !== ACCEPTANCE_CRITERION);

/** Records the current criteria, so that they show before they are assessed. One that is unchanged keeps its status. */
export function syncCriteria(ctx: RunWriter): void {
  const { criteria: recorded, verifierWarnings: warnings } = ctx.run;
  const criteria = readRunCriteria(ctx).map(
    (text) => recorded.find((criterion) => criterion.text === text) ?? createUncheckedCriterion(text),
  );
  if (!isDeepStrictEqual(criteria, recorded))
    ctx.record({ type: 'criteria', criteria, warnings, isSourceUpdate: true });
}

/**
 * Resolves to the results on the run's latest commit. The tasks' verify commands have been rechecked already, so only
 * the validation may have to run, and only if there are criteria.
 */
export async function observeTests(ctx: RunWriter): Promise<ObservedTests> {
  const { run } = ctx;
  const hasCriteria = listRunWithDescendants(ctx).some(({ criteria }) => criteria.length);
  const commands = hasCriteria ? listValidationCommands(run) : [];
  const validation = commands.length
    ? await new CheckRunner(ctx).run(await resolveTree(run.worktree, run.head), commands, { reusesFailures: true })
    : [];
  const taskChecks = listRunWithDescendants(ctx)
    .toReversed()
    .flatMap(({ checked, iterations }) => {
      // Results on a tree without the change, and those of failed attempts, say nothing about the work.
      const discarded = new Set(
        iterations.flatMap(({ commit, rewound, judgement }) => [
          ...(judgement?.without ?? []),
          ...(commit && !rewound ? [] : (judgement?.checks ?? [])),
        ]),
      );
      return checked.filter((check) => check.role === 'verify' && !discarded.has(check));
    });
  const checks = [...new Map([...taskChecks, ...validation].map((check) => [check.command, check])).values()];
  return { checks, tests: checks.flatMap((check) => loadCheckTests(ctx, check) ?? []) };
}

/**
 * Returns the criteria of each of `owners`, from the verifier's `answer` and what the runner observed. The answer
 * numbers them as `formatCriteriaList` does.
 */
export function assessOwners(
  owners: Run[],
  answer: unknown,
  observed: ObservedTests,
): { criteriaByOwner: Criterion[][]; warnings: string[] } {
  const { criteria, warnings } = assessCriteria(owners.flatMap(listSourceTexts), answer, observed.tests);
  const criteriaByOwner = owners.map((owner) =>
    applyAcceptanceResults(criteria.splice(0, listSourceTexts(owner).length), listAcceptanceFiles(owner), observed),
  );
  return { criteriaByOwner, warnings };
}

export function recordAssessment(ctx: RunWriter, answer: unknown, observed: ObservedTests): void {
  const { criteriaByOwner, warnings } = assessOwners([ctx.run], answer, observed);
  ctx.record({ type: 'criteria', criteria: criteriaByOwner.flat(), warnings });
}

export function formatCriteriaList(owners: Run[]): string {
  return formatCodeBlock(
    owners
      .flatMap(listSourceTexts)
      .map((text, index) => `${index + 1}. ${text}`)
      .join('\n'),
    'text',
  );
}

function listChangedFiles(ctx: RunReader): string[] {
  return listRunWithDescendants(ctx).flatMap((run) =>
    listAcceptedIterations(run).flatMap(({ judgement }) => judgement?.files ?? []),
  );
}

export function buildVerifierValues(
  ctx: RunReader,
  { checks, tests }: ObservedTests,
  owners = [ctx.run],
): TemplateValues {
  const { run } = ctx;
  const templates = loadRunTemplates(run);
  const { from, to } = getWorkRange(run);
  const commands = new Set([...listValidationCommands(run), ...checks.map(({ command }) => command)]);
  const commandLines = [...commands].map((command) => {
    const outcome = checks.find((check) => check.command === command)?.outcome;
    return `${formatInlineCode(command)}${outcome ? `: ${outcome}` : ''}`;
  });
  return {
    DIFF_RANGE: `${from}..${to}`,
    CRITERIA: templates.renderPart('criteria', owners.flatMap(listSourceTexts).length, {
      CRITERIA: formatCriteriaList(owners),
    }),
    TEST_RESULTS: templates.renderPart('test-results', true, {
      COMMANDS: formatBulletList(commandLines, 'The project has no test command.'),
      TESTS: tests.length
        ? formatCodeBlock(listTestsForVerifier(tests, listChangedFiles(ctx)).join('\n'), 'text')
        : 'No command reported individual tests, so name none.',
    }),
  };
}
