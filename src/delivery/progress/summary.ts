// Renders a plan's SUMMARY.md, in GSD's layout, from the journal alone.
import path from 'node:path';
import { stringify } from 'yaml';
import { readSignal } from '../../agents/common/exit-signal';
import { extractDeviations } from '../../plans/formats/gsd/documents/summary';
import { getUserSetupPath } from '../../plans/formats/gsd/plan/user-setup';
import { formatBulletList, formatInlineCode } from '../../prompts/markdown';
import { redactText } from '../../redaction/redactor';
import type { RunReader } from '../../run-context/context';
import { loadRunTemplates } from '../../run-context/locations';
import type { Correction, SummaryInputs } from '../../runs/model/events';
import type { Iteration, PlanRun, TaskProgress } from '../../runs/model/model';
import { sumCosts } from '../../runs/model/queries';
import { listRunItems } from '../../runs/model/questions';
import { formatTaskCounts, formatTaskState } from '../../runs/report/describe';
import { formatCost, formatDuration, pluralize, toSingleLine } from '../../util/format';
import { updateGeneratedText } from '../../util/generated-text';
import { findCorrectionStatus, listActiveCorrections } from '../../verification/corrections';
import { LEARNINGS } from '../../worktrees/overlay-paths';

const NONE = 'None.';
const SIGNATURE = 'Written by the runner from its record of';

const ITEM_LABELS = {
  open: 'Pending review',
  issue: 'Issue reported',
  skipped: 'Skipped in review',
  passed: 'Passed in review',
};
const CORRECTION_LABELS = { open: 'has not approved that yet', approved: 'approved that', refused: 'refused that' };

interface Wording {
  formatCounts: (tasks: TaskProgress[]) => string;
  formatResult: (task: TaskProgress) => string;
  unverifiedLabel: string;
}

const WORDING: Wording = {
  formatCounts: formatTaskCounts,
  formatResult: (task) => `${formatTaskState(task)}${task.proof ? `; a ${task.proof} fails without the change` : ''}`,
  unverifiedLabel: 'Not verified',
};

const getStoredLabel = ({ state, proof }: TaskProgress): string => (state === 'verified' && proof ? 'proven' : state);

/** What releases up to 0.2.0 wrote. It identifies the generated lines of their summaries, and so must not change. */
const STORED_WORDING: Wording = {
  formatCounts: (tasks) =>
    [...Map.groupBy(tasks, getStoredLabel)]
      .map(([label, { length }]) => `${pluralize(length, 'task')} ${label}`)
      .join(', '),
  formatResult: (task) =>
    `${getStoredLabel(task)}${task.proof ? `, by a ${task.proof} that is red without the change` : ''}`,
  unverifiedLabel: 'Unverified',
};

/** Lists the corrections that the plan's work was accepted with, or that replace one of its verify commands. */
function listCorrections(ctx: RunReader, { spec }: PlanRun, accepted: Iteration[]): Correction[] {
  const commands = spec.tasks.flatMap(({ verify }) => verify.map(({ command }) => command));
  const corrections = [
    ...accepted.flatMap(({ judgement }) => judgement?.correction ?? []),
    ...listActiveCorrections(ctx).filter(({ approved, original }) => approved && commands.includes(original)),
  ];
  return [...new Map(corrections.map((correction) => [correction.original, correction])).values()];
}

function describeCorrection(ctx: RunReader, { key, original, proposed, why }: Correction): string {
  const decision = CORRECTION_LABELS[findCorrectionStatus(ctx, key) ?? 'open'];
  return `An agent proposed ${formatInlineCode(proposed)} instead of the verify command ${formatInlineCode(original)} (${toSingleLine(why)}). The user ${decision}.`;
}

/** Describes the finished tasks that agents attempted, but that have no accepted iteration. */
function describeAdoptedTasks({ tasks }: PlanRun, iterations: Iteration[]): string[] {
  return tasks.flatMap(({ name }, index) => {
    const attempts = iterations.filter(({ task }) => task === index);
    return attempts.length && !attempts.some(({ commit }) => commit)
      ? `**${toSingleLine(name)}** Accepted or finished by the user, after ${pluralize(attempts.length, 'iteration')}.`
      : [];
  });
}

/** Lists the unverified tasks, then each review item with its state. */
function listReadinessLines(run: PlanRun, { unverifiedLabel }: Wording): string[] {
  return [
    ...run.tasks.flatMap(({ state, name, reason }) =>
      state === 'unverified' ? `${unverifiedLabel}: ${toSingleLine(name)}. ${reason}` : [],
    ),
    ...listRunItems(run).map(({ state, title }) => `${ITEM_LABELS[state]}: ${toSingleLine(title)}`),
  ];
}

export function renderSummary(ctx: RunReader, run: PlanRun, inputs: SummaryInputs, wording = WORDING): string {
  const { plan } = run;
  const { files, requirements } = inputs;
  // Repairs of a merge or a pull request belong to the delivery, which would otherwise outdate its own summary.
  const iterations = run.iterations.filter(({ job }) => !/^(merge|pr)-/.test(job));
  const activeIterations = iterations.filter((iteration) => !iteration.rewound);
  const accepted = activeIterations.filter((iteration) => iteration.commit);
  const duration = formatDuration(inputs.durationMs);
  const costUsd = sumCosts([...iterations, ...run.cancelledIterations].flatMap(({ agent }) => agent ?? []));
  const listPathsByStatus = (status: string): string[] =>
    files.filter((file) => file.status === status).map((file) => file.path);
  const decisions = [
    ...run.answers
      .filter(({ note }) => note)
      // A repair can change an item's title.
      .map(
        ({ question, note }) =>
          `${(run.questions.find(({ id }) => id === question.id) ?? question).title}: ${toSingleLine(note, 500)}`,
      ),
    ...run.notes.map(({ text }) => toSingleLine(text, 500)),
  ];
  const frontmatter = {
    phase: path.posix.basename(plan.folder),
    plan: plan.number,
    status: 'complete',
    'key-files': { created: listPathsByStatus('added'), modified: listPathsByStatus('modified') },
    'key-decisions': decisions,
    'requirements-completed': requirements,
    duration,
    completed: inputs.date,
  };
  const summary = loadRunTemplates(run).render('SUMMARY.md', {
    FRONTMATTER: stringify(frontmatter, { lineWidth: 0 }).trimEnd(),
    HEADING: `${plan.phase ? `Phase ${plan.phase} Plan ${plan.number}` : `Quick Task ${plan.id}`}: ${toSingleLine(run.title)}`,
    OUTCOME: `${toSingleLine(run.title).replace(/\.$/, '')}: ${wording.formatCounts(run.tasks)}.`,
    PERFORMANCE: formatBulletList([
      `**Duration:** ${duration}`,
      `**Tasks:** ${run.tasks.length}`,
      `**Iterations:** ${iterations.length}`,
      `**Files changed:** ${files.length}`,
      ...(costUsd === null ? [] : [`**Cost:** ${formatCost(costUsd)}`]),
    ]),
    ACCOMPLISHMENTS: formatBulletList(
      [
        ...accepted.map(({ title, agent }) =>
          `**${toSingleLine(title)}** ${toSingleLine(readSignal(agent?.message ?? '').finalMessage.slice(-1500), 1500)}`.trim(),
        ),
        ...describeAdoptedTasks(run, activeIterations),
      ],
      'The work was done outside the loop.',
    ),
    TASK_COMMITS: run.tasks
      .map(
        (task, index) =>
          `${index + 1}. **${toSingleLine(task.name)}** - ${task.commit ? `${formatInlineCode(task.commit.slice(0, 7))} ` : ''}(${wording.formatResult(task)})`,
      )
      .join('\n'),
    FILES: formatBulletList(
      files.map((file) => `${formatInlineCode(file.path)} - ${file.status}`),
      NONE,
    ),
    DECISIONS: formatBulletList(decisions, `None recorded here; agents keep theirs in \`${LEARNINGS}\`.`),
    DEVIATIONS: formatBulletList(
      [
        ...accepted.flatMap(({ title, agent, judgement }) => [
          ...extractDeviations(readSignal(agent?.message ?? '').finalMessage).map(
            (deviation) => `**${toSingleLine(title)}** ${deviation}`,
          ),
          ...(judgement?.findings ?? []).map((finding) => `Approved: ${finding}`),
          ...(judgement?.remarks ?? []),
        ]),
        ...listCorrections(ctx, run, accepted).map((correction) => describeCorrection(ctx, correction)),
      ],
      NONE,
    ),
    ISSUES: formatBulletList(
      activeIterations
        .filter((iteration) => iteration.judgement?.verdict === 'failed')
        .map((iteration) => `Iteration ${iteration.number}: ${toSingleLine(iteration.judgement?.reason ?? '', 400)}`),
      NONE,
    ),
    USER_SETUP: inputs.hasUserSetup
      ? `The merge lists it in ${formatInlineCode(getUserSetupPath(plan))}.`
      : 'The plan asks for none.',
    READINESS: formatBulletList(listReadinessLines(run, wording), 'Every task was checked or approved.'),
    SELF_CHECK: `${SIGNATURE} ${pluralize(iterations.length, 'iteration')}.`,
  });
  return redactText(summary);
}

/** The lines that depend on the inputs are the same in both renderings, so they are never replaced. */
const UNKNOWN_INPUTS: SummaryInputs = { files: [], requirements: [], hasUserSetup: false, durationMs: 0, date: '' };

/** Brings the `existing` summary up to date with the journal, and preserves what anyone else wrote in it. */
export function updateSummary(ctx: RunReader, run: PlanRun, existing: string): string {
  const { summaryInputs, summaryState } = run;
  if (summaryInputs) return updateGeneratedText(existing, renderSummary(ctx, run, summaryInputs));
  if (!summaryState || !existing.includes(SIGNATURE)) return existing;
  // Releases up to 0.2.0 wrote no marker and listed no review items.
  const originalRun = { ...run, ...summaryState, questions: [] };
  const current = renderSummary(ctx, run, UNKNOWN_INPUTS);
  // New wording alone is no reason to change the user's file.
  if (current === renderSummary(ctx, originalRun, UNKNOWN_INPUTS)) return updateGeneratedText(existing, current);
  return updateGeneratedText(existing, current, renderSummary(ctx, originalRun, UNKNOWN_INPUTS, STORED_WORDING));
}
