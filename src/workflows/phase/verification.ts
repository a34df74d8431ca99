// Verifies that a phase met its goal. The runner checks what it can, and a fresh agent checks the rest.
import { stringify } from 'yaml';
import { checkMustHaves, type MustHaveCheck } from '../../checks/must-haves';
import { tryOptionalWork } from '../../jobs/agent';
import { commitFiles } from '../../jobs/commit';
import { produceDocument } from '../../jobs/document';
import { raiseItem, shouldDeferReview } from '../../jobs/raise-review-items';
import { recheckTasks } from '../../jobs/recheck';
import { buildRepairJob, repairAsRequested, tryRepair } from '../../jobs/repair';
import { loadPlansToVerify } from '../../planning/run-plans';
import { getRoadmapPath, getVerificationPath, PLANNING } from '../../plans/formats/gsd/paths';
import { parseManualTests } from '../../plans/formats/gsd/plan/human-checks';
import type { Plan } from '../../plans/model/types';
import { readFrontmatter } from '../../plans/parsing/frontmatter';
import { formatBulletList, formatCodeBlock, formatInlineCode, formatTableRow } from '../../prompts/markdown';
import { openGate, type RunContext, type RunReader, type RunWriter } from '../../run-context/context';
import { getWorkspace, loadRunTemplates } from '../../run-context/locations';
import { type Criterion, getCriterionRevision } from '../../runs/model/criteria';
import type { PhaseRef } from '../../runs/model/events';
import type { PhaseRun } from '../../runs/model/model';
import { getProjectDirectory } from '../../runs/model/paths';
import { listGateAnswers, QUESTIONS } from '../../runs/model/questions';
import { formatCriterion } from '../../runs/report/criteria';
import { readText } from '../../util/files';
import { pluralize, toSingleLine } from '../../util/format';
import { computeDigest } from '../../util/text';
import { putFile } from '../../worktrees/files';
import { toAbsolutePath } from '../../worktrees/workspace';
import { buildVerifierValues, type ObservedTests, observeTests, recordAssessment } from '../review/criteria';

const STATUSES = ['passed', 'gaps_found', 'human_needed'];
const REPORT_LIMIT = 20_000;

function evaluateMustHaves(ctx: RunReader<PhaseRun>, plans: Plan[]): { checked: MustHaveCheck[]; forAgent: string[] } {
  const results = plans.map((plan) => ({
    id: plan.id,
    ...checkMustHaves(getProjectDirectory(ctx.run), plan.mustHaves),
  }));
  return {
    checked: results.flatMap(({ id, checked }) =>
      checked.map((result) => ({ ...result, claim: `${id}: ${result.claim}` })),
    ),
    forAgent: results.flatMap(({ id, forAgent }) => forAgent.map((claim) => `${id}: ${claim}`)),
  };
}

function formatCheckTable(checked: MustHaveCheck[]): string {
  if (!checked.length) return 'The plans list no `must_haves` that a program can check.';
  const rows = checked.map(({ claim, holds, detail, hint }) => [
    claim,
    holds ? 'holds' : hint ? 'missed (a hint)' : 'GAP',
    detail,
  ]);
  return [['Claim', 'Result', 'Detail'], ['---', '---', '---'], ...rows].map(formatTableRow).join('\n');
}

function parseReportStatus(report: string | null): string | undefined {
  const { status } = readFrontmatter(report ?? '').data;
  return STATUSES.find((candidate) => candidate === String(status).trim().toLowerCase());
}

/** Puts the runner's results above the agent's. A missing file or an unmet criterion is a gap, whatever the agent says. */
function completeReport(
  ctx: RunWriter<PhaseRun>,
  phase: PhaseRef,
  file: string,
  agentReport: string,
  checked: MustHaveCheck[],
  observed: ObservedTests,
): void {
  const { data, body } = readFrontmatter(agentReport);
  recordAssessment(ctx, data, observed);
  const { criteria } = ctx.run;
  // After a crash, the report may be complete already.
  if (data.runner_checks && body.includes(formatCheckTable(checked))) return;
  const passedCount = checked.filter(({ holds }) => holds).length;
  const hasCriterion = (status: Criterion['status']): boolean =>
    criteria.some((criterion) => criterion.status === status);
  const agentStatus = parseReportStatus(agentReport) ?? 'human_needed';
  const hasGaps =
    agentStatus === 'gaps_found' || hasCriterion('unmet') || checked.some(({ holds, hint }) => !holds && !hint);
  const status = hasGaps ? 'gaps_found' : hasCriterion('human') ? 'human_needed' : agentStatus;
  const frontmatter = {
    phase: phase.folder.split('/').at(-1),
    ...data,
    verified: new Date().toISOString(),
    status,
    runner_checks: `${passedCount}/${checked.length}`,
  };
  const criteriaList = formatBulletList(criteria.map(formatCriterion));
  const values = {
    FRONTMATTER: stringify(frontmatter, { lineWidth: 0 }).trimEnd(),
    PHASE: phase.number,
    STATUS: status,
    CHECKED: formatCheckTable(checked),
  };
  putFile(
    file,
    loadRunTemplates(ctx.run).render('VERIFICATION.md', {
      ...values,
      AGENT_REPORT: [criteriaList, body.trim()].filter(Boolean).join('\n\n') || 'It gave no details.',
    }),
  );
}

/** Tells a second verifier what the first one found, and which commit repaired it. */
function renderRepairedGaps(ctx: RunReader<PhaseRun>, reportPath: string): string {
  const { run } = ctx;
  const repair = run.iterations.findLast(({ commit, rewound }) => commit && !rewound);
  const report = readText(toAbsolutePath(getWorkspace(ctx), reportPath));
  return loadRunTemplates(run).renderPart('repaired-gaps', report && repair && /^(gaps|repair)-/.test(repair.job), {
    REPAIR_RANGE: `${repair?.from}..${repair?.commit}`,
    REPORT: formatCodeBlock((report ?? '').slice(0, REPORT_LIMIT), 'markdown'),
  });
}

async function writeReport(
  ctx: RunContext<PhaseRun>,
  phase: PhaseRef,
  reportPath: string,
  plans: Plan[],
): Promise<void> {
  await recheckTasks(ctx);
  const file = toAbsolutePath(getWorkspace(ctx), reportPath);
  const { checked, forAgent } = evaluateMustHaves(ctx, plans);
  const subject = `docs(${phase.number}): verify the phase`;
  const observed = await observeTests(ctx);
  const repairedGaps = renderRepairedGaps(ctx, reportPath);
  const hasMissedHint = checked.some(({ holds, hint }) => !holds && hint);
  const otherClaims = forAgent.filter((claim) => !ctx.run.criteria.some(({ text }) => claim.endsWith(`: ${text}`)));
  const failure = await tryOptionalWork(ctx, (onGiveUp) =>
    produceDocument(ctx, {
      key: `verify-${ctx.run.head.slice(0, 8)}`,
      stage: 'verify',
      title: `Verify phase ${phase.number}`,
      subject,
      listWatchedFiles: () => [reportPath],
      describeExpected: () => `${reportPath}, with a status of ${STATUSES.join(', ')} in its frontmatter`,
      buildPrompt: (common) =>
        loadRunTemplates(ctx.run).render('verify.md', {
          ...common,
          ...buildVerifierValues(ctx, observed),
          REPAIRED_GAPS: repairedGaps,
          PHASE: phase.number,
          PLANS: formatBulletList(plans.map((plan) => `${formatInlineCode(plan.path)}: ${plan.title}`)),
          ROADMAP_PATH: getRoadmapPath(plans[0]?.root ?? PLANNING),
          CHECKED: formatCheckTable(checked),
          HINTS: loadRunTemplates(ctx.run).renderPart('hints', hasMissedHint),
          CLAIMS: formatBulletList(otherClaims, "Each plan's objective."),
          REPORT_PATH: reportPath,
        }),
      find: (fingerprints) =>
        fingerprints.wasRewritten(reportPath) && parseReportStatus(readText(file)) ? [reportPath] : [],
      onFound: () =>
        completeReport(ctx, phase, file, readText(file) ?? '', evaluateMustHaves(ctx, plans).checked, observed),
      onGiveUp,
    }),
  );
  if (failure)
    completeReport(
      ctx,
      phase,
      file,
      `No agent could verify the rest. ${failure}\n\n${formatBulletList(forAgent)}`,
      checked,
      observed,
    );
  const commit = failure ? await commitFiles(ctx, [reportPath], subject) : ctx.run.head;
  ctx.record({ type: 'phase-verified', status: parseReportStatus(readText(file)) ?? 'human_needed', commit });
}

/** Resolves to whether the gaps have had another repair. */
async function repairGaps(ctx: RunContext<PhaseRun>, reportPath: string): Promise<boolean> {
  const { run } = ctx;
  const key = `gaps-${run.verification?.commit.slice(0, 8)}` as const;
  const rounds = run.iterations.filter(({ job, commit }) => commit && job !== key && job.startsWith('gaps-')).length;
  if (rounds >= ctx.config.loop.gapRounds) return false;
  const report = readText(toAbsolutePath(getWorkspace(ctx), reportPath)) ?? '';
  const problem = loadRunTemplates(run).renderPart('repair-gaps', true, {
    REPORT_PATH: reportPath,
    REPORT: formatCodeBlock(report.slice(0, REPORT_LIMIT), 'markdown'),
  });
  return (
    (await tryRepair(ctx, {
      ...buildRepairJob(run, key, `the gaps of phase ${run.phase.number}`, problem),
      text: report,
    })) === null
  );
}

function raiseVerificationItems(ctx: RunWriter<PhaseRun>, document: { path: string; text: string }): void {
  const { phase, base, head } = ctx.run;
  const humanCriteria = ctx.run.criteria.filter(({ status }) => status === 'human');
  const isCriterion = (test: string): boolean => humanCriteria.some(({ text }) => text === test);
  const manualChecks = [
    ...humanCriteria.map(({ text, evidence }) => ({ test: text, expected: '', why: evidence })),
    ...parseManualTests(document.text).filter(({ test }) => !isCriterion(test)),
  ];
  const fallbackCheck = { test: `The verification of phase ${phase.number} needs a person`, expected: '', why: '' };
  for (const { test, expected, why } of manualChecks.length ? manualChecks : [fallbackCheck]) {
    const sections = Object.entries({
      'How to check it': manualChecks.length ? test : '',
      Expected: expected,
      'Why it needs a person': why,
    });
    raiseItem(ctx, {
      kind: 'verification',
      revision: isCriterion(test) ? getCriterionRevision(test) : computeDigest(test),
      title: toSingleLine(test, 120),
      reason: '',
      sections: sections.flatMap(([title, body]) => (body ? { title, body } : [])),
      document: manualChecks.length ? undefined : document,
      diff: { from: base, to: head },
    });
  }
  ctx.record({ type: 'phase-verified', status: 'human_needed', commit: head, deferred: true });
}

/** Whether the user changed the work at the gate before approving it, so that the report's gaps may no longer exist. */
export function hasChangedSinceGaps(run: PhaseRun): boolean {
  const { verification, integrated, pendingMerge, delivery, pushed } = run;
  if (verification?.status !== 'gaps_found' || !verification.accepted) return false;
  const approvedCommit = listGateAnswers(run, 'verification').at(-1)?.question.diff?.to;
  const hasDelivery = integrated || [pendingMerge, delivery, pushed].some(Boolean);
  return !hasDelivery && approvedCommit !== undefined && approvedCommit !== verification.commit;
}

export async function verifyPhase(ctx: RunContext<PhaseRun>): Promise<void> {
  const { phase } = ctx.run;
  await repairAsRequested(ctx, 'verification');
  const plans = loadPlansToVerify(ctx);
  const reportPath = getVerificationPath(phase);
  const isReviewDeferred = shouldDeferReview(ctx);
  if (!ctx.run.verification || hasChangedSinceGaps(ctx.run)) await writeReport(ctx, phase, reportPath, plans);
  while (isReviewDeferred && ctx.run.verification?.status === 'gaps_found' && (await repairGaps(ctx, reportPath))) {
    await writeReport(ctx, phase, reportPath, plans);
  }
  const { verification, base, head } = ctx.run;
  if (verification?.accepted) return;

  const text = readText(toAbsolutePath(getWorkspace(ctx), reportPath)) ?? '';
  if (isReviewDeferred && verification?.status === 'human_needed')
    return raiseVerificationItems(ctx, { path: reportPath, text });
  const gaps = [
    ...ctx.run.criteria.filter(({ status }) => status === 'unmet').map(formatCriterion),
    ...evaluateMustHaves(ctx, plans).checked.flatMap(({ holds, claim, detail }) =>
      holds ? [] : `${claim} (${detail})`,
    ),
  ];
  const titleSuffix =
    verification?.status === 'gaps_found'
      ? `found ${gaps.length ? pluralize(gaps.length, 'gap') : 'gaps'}`
      : 'needs a person';
  openGate(ctx, {
    kind: 'verification',
    revision: computeDigest(head + text),
    title: `The verification of phase ${phase.number} ${titleSuffix}`,
    reason: QUESTIONS.verification.answers,
    findings: gaps,
    document: { path: reportPath, text },
    diff: { from: base, to: head },
  });
}
