// Gathers the evidence about the work in a worktree.
import { resolveFindings } from '../audit/audit-change';
import type { Finding } from '../audit/change/types';
import { detectImmediateFailure, judgeAttempt } from '../checks/verdict';
import { isLockfile } from '../config/detect';
import { listChangedFiles } from '../git/objects';
import type { Fingerprints } from '../planning/overlay/fingerprints';
import { isGsdPath } from '../plans/formats/gsd/paths';
import { findArtifactKind } from '../prp/paths';
import type { RunContext, RunReader } from '../run-context/context';
import { getRunPosition, getWorkspace } from '../run-context/locations';
import type { Check, Judgement } from '../runs/model/events';
import type { Iteration, Run } from '../runs/model/model';
import { formatList, toSingleLine } from '../util/format';
import { checkAttempt, NO_ATTEMPT_RESULTS } from '../verification/attempt-checks';
import { describeUncoveredComponents } from '../verification/coverage';
import { collectFindings, formatFindings } from '../verification/findings';
import { evaluateDifferentialResults } from '../verification/proof';
import {
  type AcceptanceCriteria,
  detectValidatedComponents,
  listRequiredChecks,
} from '../verification/required-checks';
import { findUnsafeChanges } from '../verification/unsafe-changes';
import { isOverlay, isPlanning, LEARNINGS, listOverlaySpecFiles } from '../worktrees/overlay-paths';
import { listUncommittableChanges, type Snapshot, snapshotWorktree, watchToolOutputs } from '../worktrees/snapshot';
import { excludeToolOutputs } from '../worktrees/tool-activity';
import { isNamed, toProjectPath } from '../worktrees/workspace';
import { parseAgentClaim } from './agent-report';
import { applyPendingApprovals, listWaivedFindings, wasHeldBefore } from './holds';
import type { Speculation } from './speculation';

/** Notes, logs and reports accompany the work, but do not count as work unless the task names them. */
function isSubstantiveFile(run: Run, declaredFiles: string[], file: string): boolean {
  if (file === run.plan?.path) return false;
  return (
    declaredFiles.includes(file) ||
    !(isGsdPath(file) || findArtifactKind(file)) ||
    (file !== LEARNINGS && isNamed(declaredFiles, file))
  );
}

async function wasAlreadyChanged(ctx: RunReader, files: string[]): Promise<boolean> {
  const { run } = ctx;
  const workspace = getWorkspace(ctx);
  const committed = (await listChangedFiles(run.worktree, run.base, run.head)).map(({ path }) =>
    toProjectPath(workspace, path),
  );
  const earlier = [
    ...committed,
    ...run.iterations.flatMap((iteration) =>
      iteration.commit && !iteration.rewound ? (iteration.judgement?.files ?? []) : [],
    ),
  ];
  return files.every((name) => earlier.some((file) => isNamed([name], file)));
}

function describeChangeScope(ctx: RunReader, substantiveFiles: string[], unseen: string[]): string[] {
  const { files } = ctx.run.spec;
  const outside =
    files.length && !ctx.run.pendingMerge
      ? substantiveFiles.filter((file) => !isNamed(files, file) && !isLockfile(file))
      : [];
  const ignored = unseen.filter((file) => !(isPlanning(file) && isOverlay(ctx.run, file)));
  return [
    ...(outside.length ? [`Changed outside the plan's list: ${formatList(outside, 10)}`] : []),
    ...(ignored.length ? [`Ignored by git, so only in the worktree: ${formatList(ignored, 10)}`] : []),
  ];
}

/** Checks that pass only in the run's worktree say nothing about what is committed. */
function describeLocalFileDependencies(checks: Check[]): string[] {
  return checks.flatMap(({ command, localFiles }) =>
    localFiles
      ? `\`${toSingleLine(command, 120)}\` passes only with ${formatList(localFiles)}, which git ignores and worktree.setup does not create`
      : [],
  );
}

export interface Assessment {
  snapshot: Snapshot;
  judgement: Judgement;
  /** Whether the checks rewrote a tool output. Null if no check ran. */
  rewritten: ((file: string) => boolean) | null;
  /** None of its findings is of a kind that always opens a gate. */
  canDefer: boolean;
}

export interface AssessedJob extends AcceptanceCriteria {
  /** Called when checks start on a `tree` that is likely to be accepted. */
  onChecksStarted?: (tree: string) => void;
}

const isRequestedRemoval = ({ kind, severity }: Finding): boolean =>
  severity === 'note' && /^(test-(removed|skipped)|check-changed)$/.test(kind);

const holdChangedExpectation = (finding: Finding): Finding =>
  finding.kind === 'expectation-changed' && finding.severity === 'unverified'
    ? { ...finding, severity: 'held' }
    : finding;

/** Stages everything since the last accepted commit, runs the checks on it, and gives the verdict. */
export async function assessAttempt(
  ctx: RunContext,
  criteria: AssessedJob,
  attempt: Iteration,
  fingerprints: Fingerprints,
  speculation?: Speculation,
): Promise<Assessment> {
  const { run } = ctx;
  const claim = parseAgentClaim(attempt);
  const workspace = getWorkspace(ctx);
  const position = getRunPosition(run);
  const declaredFiles = [...criteria.files, ...run.spec.files];
  const snapshot = await snapshotWorktree(workspace, position, {
    named: declaredFiles,
    forced: criteria.listForcedFiles?.(fingerprints),
  });
  // A change to an uncommitted spec is work, as one to a committed spec is.
  const watchedFiles = new Set([...criteria.files, ...listOverlaySpecFiles(run.overlay)]);
  const unstaged = [...watchedFiles].filter((file) => !snapshot.files.includes(file) && file !== run.plan?.path);
  const unseen = await listUncommittableChanges(workspace, unstaged, fingerprints.hasChanged);
  const substantiveFiles = [...snapshot.files.filter((file) => isSubstantiveFile(run, declaredFiles, file)), ...unseen];
  const components = detectValidatedComponents(run);
  const requiredChecks = listRequiredChecks(run, criteria, { components, changedFiles: substantiveFiles });
  const commands = requiredChecks.map(({ command }) => command);
  const change = { ...snapshot, from: position.commit, changed: fingerprints.hasChanged };
  const { changes, ...audit } = await collectFindings(ctx, change, criteria, commands);
  const unsafeChanges = await findUnsafeChanges(ctx, change, criteria);
  // Merge asks only about tasks that stay unverified. A task that fails on purpose does not, and a repair is no task.
  const isUnrequestedRepair = attempt.task === null && !criteria.text && !run.pendingMerge;
  const auditFindings = [
    ...(isUnrequestedRepair || claim.expectedRed !== null
      ? audit.findings.map(holdChangedExpectation)
      : audit.findings),
    ...unsafeChanges.findings,
  ];
  const changed = substantiveFiles.length > 0;
  const facts = {
    claim,
    changed,
    mustChange: criteria.mustChange,
    isChangeOptional: criteria.isChangeOptional,
    mayChangeNothing:
      !changed &&
      !criteria.mustChange &&
      !criteria.expectsChange &&
      (!criteria.files.length || (await wasAlreadyChanged(ctx, criteria.files))),
    errors: [
      ...(criteria.listErrors?.() ?? []),
      ...unsafeChanges.faults,
      ...snapshot.nested.map(
        (directory) =>
          `${directory} is a git repository of its own, so its files cannot be committed. Remove its .git directory.`,
      ),
    ],
    findings: formatFindings(resolveFindings(auditFindings, {}), 'held'),
  };

  const runsChecks = !detectImmediateFailure(facts);
  const rewritten = runsChecks ? watchToolOutputs(getWorkspace(ctx)) : null;
  const isAcceptanceLikely =
    !resolveFindings(auditFindings, {}).some(({ severity }) => severity === 'held' || severity === 'failed') &&
    claim.expectedRed === null &&
    !claim.correction;
  if (runsChecks && isAcceptanceLikely) criteria.onChecksStarted?.(snapshot.tree);
  const work = {
    ...change,
    files: changes,
    isChanged: changed,
    declaredFiles: [...declaredFiles, ...run.spec.tasks.flatMap(({ files }) => files)],
    ignoredProducts: unseen.filter((file) => !isPlanning(file)),
    // Work that no commit has is checked in the run's worktree.
    listener: isAcceptanceLikely && !unseen.length ? speculation?.createListener({ ...snapshot, commands }) : undefined,
  };
  const { results, correction, excused, differential, testFindings, setUpError } = runsChecks
    ? await checkAttempt(ctx, work, { criteria, requiredChecks, claim, findings: auditFindings })
    : NO_ATTEMPT_RESULTS;
  const checkResults = results.map(([result]) => result);
  const { proof, conditions } = evaluateDifferentialResults(ctx, differential, checkResults);
  // If no differential check ran, a missing proof is no evidence against new tests.
  const findings = resolveFindings(
    [...auditFindings.filter(({ kind }) => kind !== 'unproven-test' || differential.results.length), ...testFindings],
    conditions,
  );
  const waived = listWaivedFindings(ctx, snapshot.tree, formatFindings(findings, 'held'));
  const unwaivedFindings = findings.filter((finding) =>
    formatFindings([finding], 'held').some((message) => !waived.includes(message)),
  );
  const canDefer = !unwaivedFindings.some(({ alwaysAsks }) => alwaysAsks);
  const kept = canDefer && wasHeldBefore(ctx, attempt) ? formatFindings(unwaivedFindings, 'held') : [];
  const isProofMissing = !proof && ctx.config.loop.proof === 'require' && attempt.task !== null;
  const unverifiedReasons = [
    ...formatFindings(findings, 'unverified'),
    ...(substantiveFiles.some((file) => !unseen.includes(file)) ? describeLocalFileDependencies(checkResults) : []),
    ...describeUncoveredComponents(components, substantiveFiles, checkResults),
    ...(isProofMissing ? ['No check or test fails without the change, and loop.proof requires one'] : []),
  ];
  const { weights, ...verdict } = judgeAttempt({
    ...facts,
    errors: [...facts.errors, ...(setUpError ? [setUpError.split('\n', 1)[0]!] : [])],
    findings: formatFindings(findings, 'held'),
    checks: results.map(([result, requiredCheck]) => ({ ...result, ...requiredCheck })),
    waived,
    kept,
    red: criteria.red,
    refusals: formatFindings(findings, 'failed'),
    unverifiedReasons,
    isTestRemovalRequested: findings.some(isRequestedRemoval),
  });
  const checks = results.map(([result], index) => ({ ...result, weight: weights[index] ?? 'fail' }));
  // Approving a correction removes only the lack of evidence, and a later task fixes an expected failure.
  const isDoubtLasting = !weights.includes('red-on-purpose') && weights.some((weight) => weight !== 'no-evidence');
  const checkDoubts = verdict.verdict === 'unverified' && isDoubtLasting ? [verdict.reason] : [];
  const newlyIgnored = await excludeToolOutputs(
    workspace,
    snapshot.ignored.filter((file) => !fingerprints.wasIgnored(file)),
  );
  const judgement = applyPendingApprovals(ctx, {
    ...verdict,
    findings: verdict.findings.filter((finding) => !kept.includes(finding)),
    output: setUpError,
    kept: kept.length ? kept : undefined,
    correction: correction && { ...correction, doubt: [...kept, ...unverifiedReasons, ...checkDoubts][0] },
    proof: verdict.verdict === 'verified' ? proof : undefined,
    without: differential.results.length ? differential.results : undefined,
    checks: [...(excused ? [excused] : []), ...checks],
    remarks: [
      ...formatFindings(findings, 'note'),
      ...describeChangeScope(ctx, substantiveFiles, [...new Set([...unseen, ...newlyIgnored])]),
    ],
    files: [...snapshot.files, ...unseen],
  });
  return { snapshot, judgement, rewritten, canDefer };
}
