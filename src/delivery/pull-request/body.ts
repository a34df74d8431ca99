// A pull request's body: a short form of the review report.
import { isTaskPlan } from '../../plans/formats/task';
import { escapeForGitHub, formatBulletList, formatInlineCode } from '../../prompts/markdown';
import type { RunReader } from '../../run-context/context';
import { listRequestThreads } from '../../runs/model/change-requests';
import type { Run } from '../../runs/model/model';
import { formatRunLabel } from '../../runs/model/queries';
import { isUnsettled } from '../../runs/model/questions';
import { listUnsettledItems, type ReviewItem } from '../../runs/model/review-items';
import { flattenRunTree, isGroup, listChildRuns, listSkippedRuns } from '../../runs/model/tree';
import { formatFileSize, RISK_LABELS } from '../../runs/report/changed-files';
import { CRITERION_LABELS, formatCriteriaCount } from '../../runs/report/criteria';
import { formatTaskState, formatVerdict, getTaskStateLabel } from '../../runs/report/describe';
import {
  type FullReviewReport,
  loadReviewReport,
  type ReviewReport,
  type WorkSummary,
} from '../../runs/report/review-report';
import { formatList, pluralize, toSingleLine } from '../../util/format';
import { listValidationCommands } from '../../verification/checks';
import type { Sections } from './template';

const MAX_LIST_LENGTH = 60;

const formatTruncatedList = (lines: string[]): string =>
  formatBulletList(
    lines.length > MAX_LIST_LENGTH
      ? [...lines.slice(0, MAX_LIST_LENGTH), `and ${lines.length - MAX_LIST_LENGTH} more`]
      : lines,
  );
const formatTitledList = (title: string, lines: string[]): string[] =>
  lines.length ? [`**${title}**`, formatTruncatedList(lines)] : [];

function formatHeadline(run: Run): string {
  if (isTaskPlan(run.plan) || run.phase?.queue) return run.title;
  if (run.phase) return `Phase ${run.phase.number}: ${run.phase.name}`;
  return run.plan ? `${run.plan.id}: ${run.title}` : run.title;
}

export function formatPullRequestTitle({ run, services }: RunReader): string {
  const phases = listChildRuns(run, services.getRun).flatMap(({ phase }) => phase?.name ?? []);
  return run.milestone ? `${run.title}: ${formatList(phases)}` : formatHeadline(run);
}

export function hasOpenItems({ run, services }: RunReader): boolean {
  return listUnsettledItems(run, services.getRun).length > 0;
}

function formatBuiltSection(root: Run, report: FullReviewReport): string[] {
  const { work, criteria, codeWarnings, files, changeRequests } = report;
  const collectLines = (selectLines: (workSummary: WorkSummary) => string[]): string[] =>
    work.flatMap((workSummary) =>
      selectLines(workSummary).map((line) => `${formatRunLabel(workSummary.run)}: ${escapeForGitHub(line, 300)}`),
    );
  const parts = work.filter(({ run }) => run.id !== root.id || !isGroup(run));
  const nested = parts.some(({ run }) => isGroup(run));
  return [
    ...formatTitledList(
      `Success criteria: ${formatCriteriaCount(criteria)}`,
      criteria.map(
        ({ owner, status, text, evidence }) =>
          `**${CRITERION_LABELS[status]}**, ${formatRunLabel(owner)}: ${escapeForGitHub(text, 300)}${evidence && `\n- ${escapeForGitHub(evidence, 600)}`}`,
      ),
    ),
    ...codeWarnings.flatMap(({ title, texts }) =>
      formatTitledList(
        title,
        texts.map((text) => escapeForGitHub(text, 600)),
      ),
    ),
    parts
      .map(({ run }) => `${nested && !isGroup(run) ? '  ' : ''}- ${escapeForGitHub(formatHeadline(run), 300)}`)
      .join('\n'),
    ...formatTitledList(
      'Changed files, highest risk first',
      files.map((file) => `${escapeForGitHub(file.path, 200)} (${formatFileSize(file)}): ${RISK_LABELS[file.risk]}`),
    ),
    ...formatTitledList(
      'Noted along the way',
      collectLines(({ deviations }) => deviations),
    ),
    ...formatTitledList(
      'Decisions',
      collectLines(({ decisions }) => decisions),
    ),
    ...formatTitledList(
      'Requested changes',
      changeRequests
        .flatMap(({ request }) => listRequestThreads(request))
        .map(
          ({ location, body, reply }) =>
            `${escapeForGitHub(`${location || 'Note'}: ${body}`, 300)}\n- ${escapeForGitHub(reply ?? 'It awaits its repair.', 300)}`,
        ),
    ),
    ...formatTitledList(
      'Repairs',
      collectLines(({ repairs }) =>
        repairs.map(({ title, judgement }) => `${title} (${judgement ? formatVerdict(judgement) : 'not checked'})`),
      ),
    ),
  ];
}

function formatItem({ item, owner }: ReviewItem): string {
  const detailLines = [
    ...(item.sections ?? []).map(({ title, body }) => `${title}: ${body}`),
    ...(item.findings ?? []),
  ];
  const answerLines = item.state === 'open' ? [] : [`${item.state}${item.note && `: ${item.note}`}`];
  return [
    `${formatRunLabel(owner)}: ${escapeForGitHub(item.title, 200)}`,
    ...[...detailLines, ...answerLines].map((line) => `- ${escapeForGitHub(line, 400)}`),
  ].join('\n');
}

function formatOpenItemsSection({ items }: ReviewReport, skippedPlans: Run[]): string[] {
  const open = items.filter(({ item }) => isUnsettled(item));
  const skipped = items.filter(({ item }) => item.state === 'skipped');
  const passed = items.length - open.length - skipped.length;
  return [
    ...(open.length
      ? [`${pluralize(open.length, 'thing')} for a person to check:`, formatTruncatedList(open.map(formatItem))]
      : ['No item is open.']),
    ...formatTitledList('Skipped, so checked by nobody', skipped.map(formatItem)),
    ...formatTitledList(
      'Plans that were skipped, so their work is not here',
      skippedPlans.map((run) => escapeForGitHub(formatHeadline(run), 300)),
    ),
    ...(passed ? [`A person passed ${pluralize(passed, 'item')}.`] : []),
  ];
}

function formatProofSection(root: Run, { work, mutation }: ReviewReport): string[] {
  const tasks = work.flatMap(({ run, tasks: runTasks }) =>
    runTasks.flatMap((task) =>
      task.human ? [] : { ...task, line: `${formatRunLabel(run)}: ${escapeForGitHub(task.name, 120)}` },
    ),
  );
  const { proven = [], unproven = [] } = Object.groupBy(tasks, (task) =>
    getTaskStateLabel(task) === 'proven' ? 'proven' : 'unproven',
  );
  const verifications = work.flatMap(({ run }) =>
    run.kind === 'phase' && run.verification
      ? `The verifier of ${formatRunLabel(run)} said ${formatInlineCode(toSingleLine(run.verification.status))}.`
      : [],
  );
  const commands = listValidationCommands(root).map((command) => formatInlineCode(toSingleLine(command)));
  const inherited = work.flatMap(({ run }) => run.checked).filter(({ weight }) => weight === 'red-at-base');
  const failingAtBase = [...new Set(inherited.map(({ command }) => formatInlineCode(toSingleLine(command))))];
  return [
    `${proven.length} of ${pluralize(tasks.length, 'task')} verified by tests: a test fails without the change, and passes with it.`,
    ...formatTitledList(
      'Not verified by tests, so read these first',
      unproven.map((task) =>
        `${task.line} (**${formatTaskState(task)}**). ${escapeForGitHub(task.reason, 200)}`.trim(),
      ),
    ),
    ...formatTitledList(
      'Verified by tests',
      proven.map(
        ({ line, iteration }) =>
          `${line}, by ${formatInlineCode(toSingleLine(iteration?.judgement?.proof?.command ?? 'its check'))}`,
      ),
    ),
    ...(mutation ? [escapeForGitHub(mutation.description, 600)] : []),
    ...formatTitledList(
      'Surviving mutants: changes that no test detects',
      (mutation?.survived ?? []).map(({ path, line, change }) => escapeForGitHub(`${path}:${line}: ${change}`)),
    ),
    commands.length ? `Run before every push: ${commands.join(', ')}.` : 'The project has no validation command.',
    ...(failingAtBase.length ? [`Failing before this work began: ${failingAtBase.join(', ')}.`] : []),
    ...verifications,
  ];
}

export async function buildBodySections({ run, services }: RunReader): Promise<Sections> {
  const report = await loadReviewReport(run, services.findRun);
  const skippedPlans = listSkippedRuns(flattenRunTree(run, services.findRun), services.findRun);
  return {
    built: { heading: 'What was built', text: formatBuiltSection(run, report).join('\n\n') },
    open: { heading: 'Still to check', text: formatOpenItemsSection(report, skippedPlans).join('\n\n') },
    proof: { heading: 'What proves it', text: formatProofSection(run, report).join('\n\n') },
  };
}
