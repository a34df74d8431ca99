// Checks the last accepted commit while a job's first agent works, so that existing failures are not attributed to it.
import path from 'node:path';
import { getFileRole } from '../audit/change/file-roles';
import { mayBeFlaky } from '../checks/flaky';
import { resolveTree } from '../git/objects';
import { recordNotice, type RunReader, type RunWriter } from '../run-context/context';
import type { Check } from '../runs/model/events';
import type { Run } from '../runs/model/model';
import { getProjectDirectory } from '../runs/model/paths';
import { tryLstat } from '../util/files';
import { formatList } from '../util/format';
import { CheckRunner } from './check-runner';
import { listValidationCommands } from './checks';
import { predictCorrectedChecks } from './corrections';
import {
  hasOutdatedDenial,
  needsSandboxProbe,
  requireUndeniedBaseline,
  saveAcceptedDenials,
  saveSandboxProbes,
} from './denied-checks';
import { canRunBeside } from './parallel-checks';
import { filterRepeatableChecks, isRed } from './proof';
import { type AcceptanceCriteria, listRequiredChecks } from './required-checks';
import { requireTools } from './validation';

export interface Baseline {
  /** The validation commands that the run's baseline may not have yet. */
  pendingCommands: string[];
  /** Resolves once the checks that run beside the agent have ended. */
  prefetch: Promise<unknown>;
  /** Resolves once their results are recorded. Call it while no agent of the run works. */
  finish: () => Promise<void>;
  /** Resolves once no check is running. */
  cancel: () => Promise<void>;
}

/** A failure without `inputs` is from a release that had no per-test results, so it cannot be compared. */
const isLegacyFailure = ({ outcome, weight, inputs }: Check): boolean =>
  outcome === 'failed' && (weight === 'red-at-base' || weight === 'pass') && inputs === undefined;

const hasBaseline = ({ run, config }: RunReader, command: string): boolean =>
  run.baseline.some(
    (check) => check.command === command && !isLegacyFailure(check) && !hasOutdatedDenial(config, check),
  );

/** A proof's failure must repeat, and that rerun need not wait for the agent. */
const isProofCandidate = (failure: Check): boolean =>
  isRed(failure) && failure.tests !== 0 && mayBeFlaky(failure.command);

function classifyBaseline(run: Run, result: Check): Check {
  if (result.outcome === 'passed') return result;
  // A command that the run's own work introduced has no baseline: if it fails, the run must fix it.
  const isIntroducedByRun =
    !run.spec.validation &&
    run.tasks.some((task) => task.commit) &&
    run.checked.find(({ command }) => command === result.command)?.weight !== 'red-at-base';
  return {
    ...result,
    weight: result.tests === 0 ? 'no-evidence' : isIntroducedByRun ? 'red-on-purpose' : 'red-at-base',
  };
}

async function recordBaseline(ctx: RunWriter, tree: string, pendingCommands: string[]): Promise<void> {
  const commands = pendingCommands.filter((command) => !hasBaseline(ctx, command));
  if (!commands.length) return;
  const results = await new CheckRunner(ctx).run(tree, commands, { reusesFailures: true, recordsOutputs: 'always' });
  const checks = requireTools(results).map((result) => classifyBaseline(ctx.run, result));
  const otherChecks = ctx.run.baseline.filter(({ command }) => !commands.includes(command));
  ctx.record({ type: 'baseline', checks: [...otherChecks, ...checks] });
  requireUndeniedBaseline(ctx, checks);
  for (const { command, detail, failures, incomplete } of checks.filter(({ weight }) => weight === 'red-at-base')) {
    const consequence =
      failures?.length && !incomplete
        ? `Only new failures count, beside ${formatList(failures, 3)}.`
        : 'No task is verified while it fails.';
    recordNotice(ctx, `\`${command}\` is already failing at the base (${detail}). ${consequence}`);
  }
}

/** Runs the validation now if it is new to the sandbox, so that a denial halts the run before the user leaves. */
export async function probeSandbox(ctx: RunWriter): Promise<void> {
  const { run } = ctx;
  saveAcceptedDenials(ctx);
  const commands = listValidationCommands(run).filter((command) => needsSandboxProbe(ctx, command));
  if (!commands.length) return;
  const tree = await resolveTree(run.worktree, run.head);
  const options = { reusesFailures: true, shouldConfirm: () => false, recordsOutputs: 'always' } as const;
  const results = await new CheckRunner(ctx).run(tree, commands, options);
  saveSandboxProbes(ctx, results);
  // A group that is still to be planned would otherwise keep a baseline that its plans outdate.
  if (results.some(({ denials }) => denials)) await recordBaseline(ctx, tree, commands);
}

/**
 * Starts the validation, and the verify commands that a proof needs, on the last accepted commit. Pass `isResumed` if
 * the worktree may contain an agent's changes, and `runningCommands` if that commit is provisional and still being checked.
 */
export async function startBaseline(
  ctx: RunWriter,
  criteria: AcceptanceCriteria,
  isResumed: boolean,
  runningCommands?: string[],
): Promise<Baseline> {
  const { run, config } = ctx;
  if (run.pendingMerge)
    return {
      pendingCommands: listValidationCommands(run),
      prefetch: Promise.resolve(),
      finish: async () => {},
      cancel: async () => {},
    };
  const runner = new CheckRunner(ctx);
  const tree = await resolveTree(run.worktree, run.head);
  const validation =
    isResumed && !run.spec.validation
      ? await runner.inspect(tree, (projectDirectory) => listValidationCommands(run, projectDirectory))
      : listValidationCommands(run);
  const pendingCommands = validation.filter((command) => !hasBaseline(ctx, command));
  const plannedTests = criteria.files.filter(
    (file) => getFileRole(file) === 'test' && !tryLstat(path.join(getProjectDirectory(run), file)),
  );
  const verifyCommands = filterRepeatableChecks(
    ctx,
    config.loop.proof === 'off' ? [] : predictCorrectedChecks(ctx, listRequiredChecks(run, criteria)),
  )
    .flatMap(({ role, command }) => (role === 'verify' ? command : []))
    // A proof is unlikely to need a command whose test has yet to be written.
    .filter((command) => !plannedTests.some((file) => command.includes(file)));

  const abortController = new AbortController();
  // The agent's own tests may hold a port or a database, so a failing validation is not rerun until `finish`.
  const options = { reusesFailures: true, shouldConfirm: () => false, signal: abortController.signal };
  const isConcurrent = runningCommands !== undefined && canRunBeside(ctx, verifyCommands, runningCommands);
  const prefetch = runner
    .run(tree, pendingCommands, { ...options, recordsOutputs: 'always' })
    .then(() =>
      runner.run(tree, verifyCommands, {
        ...options,
        shouldStop: isRed,
        shouldConfirm: isProofCandidate,
        rerunsInPlace: true,
        isConcurrent,
      }),
    )
    // `finish` and the proof run whatever is missing, and report an error that repeats.
    .catch(() => undefined);
  const finish = (): Promise<void> => prefetch.then(() => recordBaseline(ctx, tree, pendingCommands));
  // A `maxParallel` of 1 signals that two runs of the project's tests cannot share the machine.
  if (config.loop.maxParallel === 1) await finish();
  return { pendingCommands, prefetch, finish, cancel: async () => void (abortController.abort(), await prefetch) };
}
