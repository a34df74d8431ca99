// Differential checks: whether a check distinguishes the change from its absence, and whether passing depends on a
// suspicious edit.
import type { Condition, Finding } from '../audit/change/types';
import { type PartitionedChange, stripNewSuppressions } from '../audit/proof-inputs';
import { hasFailedTest } from '../checks/failed-test';
import { hasOnlyFlakyFailures, mayBeFlaky } from '../checks/flaky';
import type { FileChange } from '../checks/types';
import { editTree, revertFilesInTree } from '../git/objects';
import type { RunReader, RunWriter } from '../run-context/context';
import type { Check, Judgement } from '../runs/model/events';
import { hasExternalEffects } from '../shell/external-effects';
import { toRepositoryPath } from '../worktrees/workspace';
import { filterChangedTestFailures, findBaseBuilds } from './base-builds';
import { CheckRunner } from './check-runner';
import { loadCheckTests, readPackageScripts } from './checks';
import type { RequiredCheck } from './required-checks';

/** A change, staged as `tree` on top of the commit `from`. */
export interface StagedChange {
  from: string;
  tree: string;
  files: FileChange[];
  /** The tree of `from`. */
  baseTree: string;
  sides: PartitionedChange;
}

/** Commands that fail on an altered tree. Each counts only if it then passes on the unaltered change. */
export interface DifferentialResults {
  /** The best proof first. `failures` are the ids of the tests that fail only without the source change. */
  proofs: (NonNullable<Judgement['proof']> & { failures?: string[] })[];
  reds: Partial<Record<Condition, Check>>;
  results: Check[];
}

export const NO_DIFFERENTIAL_RESULTS: DifferentialResults = { proofs: [], reds: {}, results: [] };

export const isRed = ({ outcome, environment }: Check): boolean => outcome === 'failed' && !environment;
export const isGreen = ({ outcome, tests }: Check): boolean => outcome === 'passed' && tests !== 0;

/** Builds the tree of `staged` with the `reverted` files as they were before it, and then with `edits`. */
export async function buildAlteredTree(
  { run: { worktree, origin } }: RunReader,
  staged: StagedChange,
  reverted: string[],
  edits = new Map<string, string | null>(),
): Promise<string> {
  const gitPaths = reverted.map((file) => toRepositoryPath(origin, file));
  const tree = await revertFilesInTree(worktree, staged.tree, staged.from, gitPaths);
  const contents = [...edits].map(
    ([file, text]) => [toRepositoryPath(origin, file), text === null ? null : Buffer.from(text)] as const,
  );
  return editTree(worktree, tree, new Map(contents));
}

class DifferentialChecker {
  readonly results: Check[] = [];
  /** By command, the results on the tree without the change. */
  readonly baseResults = new Map<string, Check>();

  constructor(
    readonly ctx: RunWriter,
    readonly staged: StagedChange,
    private readonly scope: string[],
  ) {}

  buildAlteredTree(reverted: string[], edits?: Map<string, string | null>): Promise<string> {
    return buildAlteredTree(this.ctx, this.staged, reverted, edits);
  }

  /** Builds a tree with the new tests and the old source. */
  buildOldSourceTree(): Promise<string> {
    const { source, withOldSource } = this.staged.sides;
    return this.buildAlteredTree(
      source.filter((file) => !withOldSource.has(file)),
      withOldSource,
    );
  }

  /**
   * Finds the first result on `tree` that satisfies `predicate` (by default, a failure). A failure must repeat, since a
   * flaky one says nothing about the change.
   */
  async findFirstResult(
    tree: string,
    requiredChecks: RequiredCheck[],
    predicate = isRed,
    buildTree?: string,
  ): Promise<Check | undefined> {
    if (tree === this.staged.tree) return undefined;
    const isMatch = (result: Check): boolean => !hasOnlyFlakyFailures(result) && predicate(result);
    const shouldConfirm = (failure: Check): boolean => isMatch(failure) && mayBeFlaky(failure.command);
    const commands = requiredChecks.map(({ command }) => command);
    const options = {
      reusesFailures: true,
      shouldConfirm,
      rerunsInPlace: true,
      shouldStop: isMatch,
      scope: this.scope,
      buildTree,
      isAlteredTree: tree !== this.staged.baseTree,
    };
    // The change itself may add a missing program, or be needed for set-up.
    const results = await new CheckRunner(this.ctx).runIfSetUp(tree, commands, options);
    const checks = results
      .map((result, index) => ({ ...result, role: requiredChecks[index]!.role }))
      .filter(({ outcome }) => outcome !== 'missing-tool');
    this.results.push(...checks.filter(({ log }) => !this.results.some((earlier) => earlier.log === log)));
    if (tree === this.staged.baseTree) for (const check of checks) this.baseResults.set(check.command, check);
    return checks.find(isMatch);
  }
}

const isNewTestCommand = (command: string, { files, sides }: StagedChange): boolean =>
  files.some(({ path, before }) => before === null && sides.tests.includes(path) && command.includes(path));

const isGreenAtBase = ({ role, base, isExpectedFailure }: RequiredCheck): boolean =>
  role === 'verify' || (!isExpectedFailure && base?.outcome !== 'failed') || base?.tests === 0;

/** Finds tests that fail on the old source with the change's own tests. `checkProof` is a verify command's failure. */
async function findTestProof(
  checker: DifferentialChecker,
  requiredChecks: RequiredCheck[],
  checkProof: Check | undefined,
): Promise<DifferentialResults['proofs']> {
  const { ctx, staged } = checker;
  const { sides } = staged;
  const findBase = (command: string): Check | null | undefined =>
    checker.baseResults.get(command) ?? requiredChecks.find((entry) => entry.command === command)?.base;
  const listNewFailures = ({ command, failures, flaky = [] }: Check): string[] => {
    const base = findBase(command);
    const baseFailures = base ? base.failures : requiredChecks.flatMap((entry) => entry.base?.failures ?? []);
    return [...new Set(failures).difference(new Set([...(baseFailures ?? []), ...flaky]))];
  };
  const redBefore = checker.results.filter(isRed).map(({ command }) => command);
  const mayRunTests = ({ command }: RequiredCheck): boolean =>
    findBase(command)?.tests !== null || isNewTestCommand(command, checker.staged);
  const candidates = requiredChecks.filter(
    (entry) => (isGreenAtBase(entry) || entry.base?.failures) && (!checkProof || mayRunTests(entry)),
  );
  // A test that fails by name has run. A file that fails to load shows only that one of its imports is new.
  const isExercised = sides.changedTests.some(({ exercisesChange }) => exercisesChange);
  const isTestFile = (id: string): boolean => sides.tests.some((file) => file.endsWith(id) || id.endsWith(file));
  const listProvingFailures = (result: Check): string[] =>
    listNewFailures(result).filter((id) => (isTestFile(id) ? isExercised : result.tests !== 0));
  const isProof = (result: Check): boolean => {
    if (!isRed(result)) return false;
    if (result.failures?.length) return listProvingFailures(result).length > 0;
    const isGreenWithoutTests = candidates.some((entry) => entry.command === result.command && isGreenAtBase(entry));
    return result.tests !== 0 && isExercised && !checkProof && isGreenWithoutTests;
  };
  const tree = await checker.buildOldSourceTree();
  // Only a proof counts from this run. Without one, the tests run again after a build of their own.
  if (await findBaseBuilds(ctx, staged, requiredChecks)) {
    const listFailures = (result: Check): string[] =>
      filterChangedTestFailures(ctx, result, listProvingFailures(result), sides);
    const isDirectProof = (result: Check): boolean => isRed(result) && listFailures(result).length > 0;
    const red = await checker.findFirstResult(tree, candidates.filter(mayRunTests), isDirectProof, staged.baseTree);
    if (red) return [{ kind: 'test', command: red.command, failures: listFailures(red) }];
  }
  const red = await checker.findFirstResult(tree, candidates, isProof);
  if (!red) return [];
  const { command } = red;
  if (red.failures?.length) return [{ kind: 'test', command, failures: listNewFailures(red) }];
  const failsAtBase = redBefore.includes(command) || isNewTestCommand(command, staged);
  return [{ kind: failsAtBase ? 'check' : 'test', command }];
}

async function findProofs(
  checker: DifferentialChecker,
  requiredChecks: RequiredCheck[],
): Promise<DifferentialResults['proofs']> {
  const { source, changedTests } = checker.staged.sides;
  const testsSource = changedTests.length > 0 && source.length > 0;
  const hasTests = testsSource && changedTests.some(({ assertsBehaviour }) => assertsBehaviour);
  // A failure caused by a new test's missing file is no evidence about the source change.
  const namesNewTest = (command: string): boolean => testsSource && isNewTestCommand(command, checker.staged);
  const verify = requiredChecks.filter(
    ({ role, command }) => role === 'verify' && !(hasTests && namesNewTest(command)),
  );
  const isProof = (result: Check): boolean =>
    isRed(result) && !namesNewTest(result.command) && !(testsSource && result.tests === 0);
  const red = await checker.findFirstResult(checker.staged.baseTree, verify, isProof);
  return [
    ...(hasTests ? await findTestProof(checker, requiredChecks, red) : []),
    ...(red ? [{ kind: 'check' as const, command: red.command }] : []),
  ];
}

/** Finds a check with a failing test that the source change does not fix, and that the test change fixes alone. */
async function findTestOnlyFix(
  checker: DifferentialChecker,
  repeatableChecks: RequiredCheck[],
): Promise<Check | undefined> {
  const { baseTree: oldTree, sides } = checker.staged;
  const hasFailingTest = (result: Check): boolean => isRed(result) && hasFailedTest(result);
  // Alongside a source change, fixing a broken test that the task is not required to pass is harmless.
  const isRequiredToPass = ({ role, isExpectedFailure, base }: RequiredCheck): boolean =>
    role === 'verify' || isExpectedFailure || (base?.outcome === 'failed' && !sides.source.length);
  for (const requiredCheck of repeatableChecks.filter(
    (candidate) => isRequiredToPass(candidate) && !isNewTestCommand(candidate.command, checker.staged),
  )) {
    if (!(await checker.findFirstResult(oldTree, [requiredCheck], hasFailingTest))) continue;
    if (
      sides.source.length &&
      !(await checker.findFirstResult(await checker.buildOldSourceTree(), [requiredCheck], isGreen))
    )
      continue;
    const withOldTests = sides.source.length ? await checker.buildAlteredTree(sides.tests) : oldTree;
    const red = await checker.findFirstResult(withOldTests, [requiredCheck], hasFailingTest);
    if (red) return red;
  }
  return undefined;
}

/** Keeps the checks that can fail and that are safe to run again. */
export function filterRepeatableChecks(ctx: RunReader, requiredChecks: RequiredCheck[]): RequiredCheck[] {
  const scripts = readPackageScripts(ctx);
  return requiredChecks.filter(({ command, canFail }) => canFail && !hasExternalEffects(command, scripts));
}

export async function runDifferentialChecks(
  ctx: RunWriter,
  staged: StagedChange,
  requiredChecks: RequiredCheck[],
  findings: Finding[],
): Promise<DifferentialResults> {
  if (ctx.config.loop.proof === 'off') return NO_DIFFERENTIAL_RESULTS;
  const repeatableChecks = filterRepeatableChecks(ctx, requiredChecks);
  const checker = new DifferentialChecker(
    ctx,
    staged,
    requiredChecks.map(({ command }) => command),
  );
  const proofs = ctx.run.pendingMerge?.fault ? [] : await findProofs(checker, repeatableChecks);
  const conditionChecks = {
    'check-needs-it': async () =>
      checker.findFirstResult(
        await checker.buildAlteredTree([], await stripNewSuppressions(staged.files, findings)),
        repeatableChecks,
      ),
    'old-tests-red': async () =>
      checker.findFirstResult(await checker.buildAlteredTree(staged.sides.tests), repeatableChecks),
    'tests-did-it': () => findTestOnlyFix(checker, repeatableChecks),
  };
  const reds: DifferentialResults['reds'] = {};
  for (const condition of new Set(findings.flatMap(({ when }) => when ?? []))) {
    if (condition !== 'no-proof') reds[condition] = await conditionChecks[condition]();
  }
  return { proofs, reds, results: checker.results };
}

/** Resolves a candidate proof against the result of its command on the change itself. */
function confirmProof(
  ctx: RunReader,
  { failures, ...proof }: DifferentialResults['proofs'][number],
  checks: Check[],
): Judgement['proof'] {
  const result = checks.find(({ command }) => command === proof.command);
  const tests = result && failures && loadCheckTests(ctx, result);
  if (!tests) return result && isGreen(result) ? proof : undefined;
  const passedTests = tests.filter(({ status }) => status === 'passed');
  const failedIds = new Set(failures);
  const test =
    passedTests.find(({ id }) => failedIds.has(id)) ?? passedTests.findLast(({ file }) => file && failedIds.has(file));
  return test ? { ...proof, test: test.id } : isGreen(result) ? proof : undefined;
}

/** Evaluates the differential results against the `checks` that ran on the change itself. */
export function evaluateDifferentialResults(
  ctx: RunReader,
  { proofs, reds }: DifferentialResults,
  checks: Check[],
): { proof: Judgement['proof']; conditions: Record<Condition, boolean> } {
  // Beside tests that fail either way, a command is fixed if any other failure is gone.
  const isFixed = (red?: Check): boolean => {
    const result = checks.find(({ command }) => command === red?.command);
    const remainingFailures = result?.failures;
    if (!remainingFailures?.length) return result !== undefined && isGreen(result);
    return red?.failures?.some((id) => !remainingFailures.includes(id)) === true;
  };
  const proof = proofs.map((candidate) => confirmProof(ctx, candidate, checks)).find(Boolean);
  return {
    proof,
    conditions: {
      'no-proof': !proof,
      'check-needs-it': isFixed(reds['check-needs-it']),
      'old-tests-red': isFixed(reds['old-tests-red']),
      'tests-did-it': isFixed(reds['tests-did-it']),
    },
  };
}
