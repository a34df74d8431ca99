// The verdict on one attempt, as a pure function of the evidence.
import { formatList, toSingleLine } from '../util/format';
import type { CheckResult } from './types';

type CheckClassification = 'pass' | 'fail' | 'no-evidence' | 'red-at-base' | 'red-on-purpose';

export interface CheckEvidence extends CheckResult {
  command: string;
  role: 'verify' | 'validation';
  /** False if passing proves nothing, as with a trailing `|| true`. */
  canFail: boolean;
  /** Its result before this work, if it ran then. */
  base: CheckResult | null;
  /** An expected failure: an earlier task left it failing on purpose. */
  isExpectedFailure: boolean;
}

export interface Claim {
  /** Why the agent failed, if it did. */
  failure: string | null;
  signalledDone: boolean;
  stuckReason: string | null;
  expectedRed: string | null;
  alreadyDone?: string | null;
  correction?: { why: string; proposed: string } | null;
  finalMessage: string;
}

export interface Evidence {
  claim: Claim;
  changed: boolean;
  /** The task names no files, or this run has already changed them. */
  mayChangeNothing: boolean;
  /** An empty change is accepted even if no check passes, as for an answer to a question. */
  isChangeOptional?: boolean;
  /** An empty change always fails, whatever the agent says. */
  mustChange?: boolean;
  /** Errors that are detected without running a check, such as conflict markers. */
  errors: string[];
  checks: CheckEvidence[];
  /** Weakened tests and other changes that the user must review. */
  findings: string[];
  /** Findings that the next agent can fix, such as a test that cannot fail. */
  refusals?: string[];
  /** Reasons why passing checks do not show that the work is done. */
  unverifiedReasons?: string[];
  /** The findings that the user has approved. */
  waived: string[];
  /** The findings that are deferred to a later review, and not yet approved. */
  kept?: string[];
  /** The task asked for tests to be removed, so none may be left. */
  isTestRemovalRequested: boolean;
  /** How EXPECTED_RED is treated: `allowed` if later tasks may fix the check, `held` for the last task, or `never`. */
  red: 'allowed' | 'held' | 'never';
}

interface Verdict {
  verdict: 'verified' | 'unverified' | 'failed' | 'held';
  reason: string;
  /** One for each check. */
  weights: CheckClassification[];
  findings: string[];
}

const quoteCommand = (check: CheckEvidence): string => `\`${toSingleLine(check.command, 120)}\``;

/** Makes a sentence of each reason, since a reason has commas of its own. */
function formatSentences(reasons: string[], limit = 3): string {
  const omitted = reasons.length > limit ? [`And ${reasons.length - limit} more`] : [];
  return [...reasons.slice(0, limit), ...omitted].map((reason) => reason.replace(/\.?$/, '.')).join(' ');
}

function findNewFailures({ failures, base }: CheckEvidence): string[] | null {
  if (!failures || !base?.failures) return null;
  const baseFailures = new Set(base.failures);
  return failures.filter((failure) => !baseFailures.has(failure));
}

/** Whether the failures that ended the command at `base` are fixed, so that tests with no baseline now run. */
function hasReachedLaterStep({ failures, tests }: CheckEvidence, base: CheckResult): boolean {
  const isFixed = failures && new Set(failures).isDisjointFrom(new Set(base.failures));
  return Boolean(base.incomplete && isFixed) && (tests ?? 0) > (base.tests ?? 0);
}

/** Classifies one check result, before any claim that it fails on purpose. */
export function classifyCheckResult(
  check: CheckEvidence,
  context: { baseHadTests: boolean; testsMayVanish: boolean },
): CheckClassification {
  const { base, outcome } = check;
  if (outcome === 'passed' && (!check.canFail || check.inconclusive)) return 'no-evidence';
  if (check.tests === 0 && outcome !== 'timeout') {
    const vanished = Boolean(base?.tests) || (check.role === 'verify' && context.baseHadTests && outcome !== 'passed');
    return vanished && !context.testsMayVanish ? 'fail' : 'no-evidence';
  }
  if (outcome === 'passed') return 'pass';
  if (check.role === 'verify' || !base || base.outcome === 'passed' || base.tests === 0) return 'fail';
  if (!base.failures || hasReachedLaterStep(check, base)) return 'red-at-base';
  // Tests that passed at the base now fail, or the command no longer gets as far as running them.
  if (findNewFailures(check)?.length !== 0) return 'fail';
  return check.failures?.length && !check.incomplete ? 'pass' : 'red-at-base';
}

/** Why a check with no evidence leaves the task unverified even if others pass: something in it was seen to fail. */
export function getUnverifiedReason(check: CheckEvidence): string | null {
  const isVerifyCheck = check.role === 'verify';
  if (check.inconclusive)
    return isVerifyCheck || check.environment || !check.base?.inconclusive
      ? `${quoteCommand(check)} ${check.detail}`
      : null;
  return isVerifyCheck && check.outcome !== 'passed'
    ? `${quoteCommand(check)} failed (${check.detail}), and ran no tests`
    : null;
}

export function describeFailure(check: CheckEvidence): string {
  if (check.tests === 0) return `${quoteCommand(check)} ran no tests, though the project had some`;
  const added = findNewFailures(check) ?? (check.base?.outcome === 'passed' ? check.failures : null);
  const failure = `${quoteCommand(check)} failed (${added?.length ? `new failures: ${formatList(added)}` : check.detail})`;
  return check.localFiles
    ? `${failure} on a clean checkout, and passes only with files that git does not track: ${formatList(check.localFiles, 10)}`
    : failure;
}

/** A failure that is evident without running any check, if there is one. */
export function detectImmediateFailure(
  evidence: Pick<Evidence, 'claim' | 'changed' | 'mayChangeNothing' | 'mustChange' | 'errors' | 'findings'>,
): string | null {
  const { claim } = evidence;
  if (claim.failure) return claim.failure;
  if (claim.stuckReason !== null) return `The agent is stuck: ${claim.stuckReason || 'it gave no reason'}`;
  if (evidence.errors.length) return evidence.errors.join(' ');
  const needsNoChange =
    claim.signalledDone && (evidence.mayChangeNothing || (claim.alreadyDone && !evidence.mustChange));
  if (evidence.changed || evidence.findings.length || needsNoChange) return null;
  return appendUnsignalledMessage('Nothing changed.', claim);
}

/** An agent that gave no signal may have asked a question, which the user needs to see. */
function appendUnsignalledMessage(reason: string, { signalledDone, finalMessage }: Claim): string {
  return signalledDone || !finalMessage
    ? reason
    : `${reason} The agent said: ${toSingleLine(finalMessage.slice(-600), 600)}`;
}

const describeFailureAtBase = (check: CheckEvidence): string =>
  `${quoteCommand(check)} was already failing (${check.detail}${check.incomplete ? ', possibly before its last step' : ''})`;

function explainUnverified(checks: CheckEvidence[], weights: CheckClassification[]): string {
  const reasons = checks.map((check, index) => {
    if (weights[index] === 'red-at-base') return describeFailureAtBase(check);
    if (check.inconclusive) return `${quoteCommand(check)} ${check.detail}`;
    return check.canFail ? `${quoteCommand(check)} ran no tests` : `${quoteCommand(check)} cannot fail`;
  });
  return `No check could tell: ${reasons.join('; ') || 'the task has no verify command, and the project no validation'}.`;
}

export function judgeAttempt(evidence: Evidence): Verdict {
  const { claim, checks, waived, kept = [], refusals = [] } = evidence;
  const context = {
    baseHadTests: checks.some((check) => check.base?.tests),
    // Only a task or the user can allow removing the last test. Work kept for review would fail the next merge's
    // validation.
    testsMayVanish: evidence.isTestRemovalRequested || (evidence.findings.length > 0 && !kept.length),
  };
  const findings = [...evidence.findings];
  const weights = checks.map((check): CheckClassification => {
    const weight = classifyCheckResult(check, context);
    if (weight !== 'fail' || check.outcome !== 'failed' || evidence.red === 'never') return weight;
    if (claim.expectedRed === null)
      return check.isExpectedFailure && check.role !== 'verify' && evidence.red === 'allowed'
        ? 'red-on-purpose'
        : weight;
    if (evidence.red === 'held')
      findings.push(`The last task leaves ${quoteCommand(check)} failing on purpose: ${claim.expectedRed}`);
    return 'red-on-purpose';
  });
  const filterChecks = (weight: CheckClassification): CheckEvidence[] =>
    checks.filter((_check, index) => weights[index] === weight);
  const buildVerdict = (verdict: Verdict['verdict'], reason: string): Verdict => ({
    verdict,
    reason,
    weights,
    findings,
  });

  const immediateFailure = detectImmediateFailure(evidence);
  if (immediateFailure) return buildVerdict('failed', immediateFailure);
  const open = findings.filter((finding) => !waived.includes(finding) && !kept.includes(finding));
  if (open.length) return buildVerdict('held', formatSentences(open));
  const [failed, red, passed] = [filterChecks('fail'), filterChecks('red-on-purpose'), filterChecks('pass')];
  const errors = [...failed.map(describeFailure), ...(refusals.length ? [formatList(refusals, 10)] : [])];
  if (errors.length) return buildVerdict('failed', appendUnsignalledMessage(`${errors.join('; ')}.`, claim));
  if (red.length && !evidence.changed) return buildVerdict('failed', 'Nothing changed, and the checks are failing.');
  if (red.length) {
    return buildVerdict(
      'unverified',
      `Failing on purpose: ${formatList(red.map(quoteCommand))}${claim.expectedRed ? ` (${claim.expectedRed})` : ''}.`,
    );
  }
  if (!evidence.changed && !findings.length) {
    if (evidence.isChangeOptional) return buildVerdict('unverified', 'Nothing changed.');
    if (!passed.length)
      return buildVerdict('failed', 'Nothing changed, and no check shows that the task was already done.');
    if (claim.alreadyDone)
      return buildVerdict(
        'unverified',
        `Nothing changed. The agent found it already done: ${toSingleLine(claim.alreadyDone, 400)}`,
      );
    if (!passed.some((check) => check.role === 'verify')) {
      return buildVerdict(
        'unverified',
        'Nothing changed. The validation passes, but the task has no check of its own.',
      );
    }
  }
  const unverifiedReasons = [
    ...filterChecks('red-at-base').map((check) => `${describeFailureAtBase(check)}, so it may hide a regression`),
    ...filterChecks('no-evidence').flatMap((check) => getUnverifiedReason(check) ?? []),
    ...(evidence.unverifiedReasons ?? []),
  ];
  if (passed.length && unverifiedReasons.length) return buildVerdict('unverified', formatSentences(unverifiedReasons));
  return passed.length
    ? buildVerdict('verified', `Passed: ${formatList(passed.map(quoteCommand))}.`)
    : buildVerdict('unverified', explainUnverified(checks, weights));
}
