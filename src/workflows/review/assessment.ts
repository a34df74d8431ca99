// Assessments that an agent gives in its final message: a spec's first, and any after the code has changed.
import { tryOptionalWork } from '../../jobs/agent';
import { buildCommonPromptValues } from '../../jobs/feedback';
import { raiseItem } from '../../jobs/raise-review-items';
import { runReadOnlyJob } from '../../jobs/read-only-job';
import { readYamlBlock } from '../../plans/parsing/yaml-block';
import { formatBulletList } from '../../prompts/markdown';
import type { TemplateValues } from '../../prompts/template';
import type { RunContext, RunWriter } from '../../run-context/context';
import { loadRunTemplates } from '../../run-context/locations';
import { type Criterion, getCriterionRevision } from '../../runs/model/criteria';
import type { JobKey, QuestionSpec } from '../../runs/model/events';
import type { Run } from '../../runs/model/model';
import { getWorkRange } from '../../runs/model/queries';
import { findOpenRound } from '../../runs/model/pull-request';
import { listRunsOnBranch } from '../../runs/model/review-items';
import { CRITERION_LABELS, formatCriterion, isAssessmentOutdated, markOutdated } from '../../runs/report/criteria';
import { toSingleLine } from '../../util/format';
import { assessOwners, buildVerifierValues, observeTests } from './criteria';
import { prepareBranchForRepair } from './prepare-repair';

interface AssessmentJob {
  key: JobKey;
  title: string;
  template: string;
  values: TemplateValues;
  /** The runs whose criteria are assessed. The context's run is the last, and gets the warnings. */
  owners: Run[];
}

/** Resolves to the verifier's parsed answer. If it gave none, that has only `earlierWarnings` and the cause. */
async function askVerifier(
  ctx: RunContext,
  { key, title, template, values }: AssessmentJob,
  earlierWarnings: string[],
): Promise<unknown> {
  const buildPrompt = (iteration: number): string =>
    loadRunTemplates(ctx.run).render(template, { ...buildCommonPromptValues(ctx, key, iteration), ...values });
  const failure = await tryOptionalWork(ctx, (onGiveUp) =>
    runReadOnlyJob(ctx, { key, stage: 'verify', title, buildPrompt, onGiveUp }),
  );
  if (failure) {
    ctx.record({ type: 'set-aside' });
    return { warnings: [...earlierWarnings, `No agent could verify it. ${failure}`] };
  }
  const message = ctx.run.iterations.findLast(({ job }) => job === key)?.agent?.message ?? '';
  const answers = ['criteria', 'warnings'].map((name) => readYamlBlock(message, name));
  return answers.find((answer) => Object.keys(answer).length) ?? { warnings: earlierWarnings };
}

function buildCriterionItem({ text, status, evidence }: Criterion, branchOwner: Run): QuestionSpec {
  return {
    kind: status === 'human' ? 'human-check' : 'finding',
    revision: getCriterionRevision(text),
    title: `${status === 'human' ? '' : `${CRITERION_LABELS[status]}: `}${toSingleLine(text, 120)}`,
    reason: '',
    sections: [{ title: 'Criterion', body: text }, ...(evidence ? [{ title: 'Evidence', body: evidence }] : [])],
    diff: getWorkRange(branchOwner),
  };
}

/** An open finding gets the new status and evidence. A criterion that is unmet, or needs a person, gets an item. */
function updateCriterionItem(owner: RunWriter, criterion: Criterion, branchOwner: Run): void {
  const { status, text } = criterion;
  const item = buildCriterionItem(criterion, branchOwner);
  const { questions, phase, criteria: earlierCriteria } = owner.run;
  const findings = questions.filter(({ kind, revision }) => kind === 'finding' && revision === item.revision);
  const openFinding = findings.find(({ state }) => state === 'open');
  const isUnchanged = earlierCriteria.some((earlier) => earlier.text === text && earlier.status === status);
  // A phase's verification has asked about its results already, at a gate or in items of its own.
  const wasAsked = phase && isUnchanged;
  // An accepted gap stays accepted. Any other answer was about earlier code.
  const last = findings.at(-1);
  const isAnswerOutdated = last && last.state !== 'issue' && (!isUnchanged || last.returned?.repair);
  if (openFinding) owner.record({ type: 'item-revised', id: openFinding.id, item });
  else if (isAnswerOutdated && status === 'unmet') owner.record({ type: 'item-raised', item });
  else if (!wasAsked && (status === 'unmet' || status === 'human')) raiseItem(owner, item);
}

export async function runAssessment(ctx: RunContext, job: AssessmentJob): Promise<void> {
  const { owners } = job;
  const observed = await observeTests(ctx);
  const values = { ...buildVerifierValues(ctx, observed, owners), ...job.values };
  const earlierWarnings = owners.flatMap(({ verifierWarnings }) => verifierWarnings);
  const answer = await askVerifier(ctx, { ...job, values }, earlierWarnings);
  const { criteriaByOwner, warnings } = assessOwners(owners, answer, observed);
  for (const [index, { id, criteria: earlierCriteria }] of owners.entries()) {
    const owner = ctx.services.getContext(id);
    const criteria = (criteriaByOwner[index] ?? []).map((criterion) => {
      const earlier = earlierCriteria.find(({ text }) => text === criterion.text);
      const isOmitted = criterion.status === 'unchecked' && !criterion.evidence;
      return earlier && isOmitted ? markOutdated(earlier) : criterion;
    });
    for (const criterion of criteria) updateCriterionItem(owner, criterion, ctx.run);
    owner.record({ type: 'criteria', criteria, warnings: id === ctx.run.id ? warnings : [] });
  }
}

const hasAssessment = ({ criteria, verifierWarnings }: Run): boolean =>
  verifierWarnings.length > 0 || criteria.some(({ status, evidence }) => status !== 'unchecked' || evidence);

/** After repairs or manual commits, one agent assesses all the criteria on the run's branch again. Resolves to whether it did. */
export async function reassessCriteria(ctx: RunContext): Promise<boolean> {
  const { run, services } = ctx;
  // A user who requests a merge has not requested an agent. The criteria are then reported as outdated.
  if (run.integrated || run.pendingMerge || run.merge.wanted === 'now') return false;
  // A pull request's round is still to change the code, and the worktree may have its unfinished work.
  if (findOpenRound(run)) return false;
  const [, ...members] = listRunsOnBranch(run, services.getRun);
  const owners = [...members.filter(hasAssessment), run];
  const outdatedOwners = owners.filter((owner) => isAssessmentOutdated(owner, services.getRun));
  if (!outdatedOwners.some(hasAssessment)) {
    // Otherwise the change would outdate the assessment of a member that is integrated later.
    if (run.unassessedSince !== null && (run.milestone ?? run.phase?.queue))
      ctx.record({ type: 'criteria', criteria: run.criteria, warnings: run.verifierWarnings });
    return false;
  }
  await prepareBranchForRepair(ctx);
  const earlierResults = owners.flatMap(({ criteria, verifierWarnings }) => [
    ...criteria.map(formatCriterion),
    ...verifierWarnings.map((warning) => `Warning: ${warning}`),
  ]);
  const since = outdatedOwners.find(({ unassessedSince }) => unassessedSince)?.unassessedSince ?? run.base;
  await runAssessment(ctx, {
    key: `reassess-${run.head.slice(0, 8)}`,
    title: 'Verify the changed code',
    template: 'verify-changes.md',
    values: { CHANGES_RANGE: `${since}..${run.head}`, EARLIER_RESULTS: formatBulletList(earlierResults) },
    owners,
  });
  return true;
}
