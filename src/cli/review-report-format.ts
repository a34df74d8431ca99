// Formats the review report as plain text.
import path from 'node:path';
import { listRequestThreads } from '../runs/model/change-requests';
import type { Run } from '../runs/model/model';
import { formatRunLabel, getWorkRange, isDeclined, isInReview } from '../runs/model/queries';
import { getProjectDirectory } from '../runs/model/paths';
import { isUnsettled } from '../runs/model/questions';
import type { ReviewItem } from '../runs/model/review-items';
import { getProofLabel, getRunStateTerm } from '../runs/report/describe';
import { formatFileSize, RISK_LABELS } from '../runs/report/changed-files';
import { CRITERION_LABELS } from '../runs/report/criteria';
import type { Blocker } from '../runs/report/blockers';
import type { FullReviewReport, WorkSummary } from '../runs/report/review-report';
import { formatCost, toSingleLine } from '../util/format';
import {
  formatDiffCommand,
  formatGateLines,
  formatJobLines,
  formatNextStep,
  formatQuestionLines,
  formatStuckRunActions,
  formatTaskLine,
  indentText,
} from './run-format';

const MAX_LISTED_FILES = 60;

const formatSection = (title: string, entries: string[]): string[] =>
  entries.length ? [`${title}\n\n${entries.map(indentText).join('\n\n')}`] : [];
const formatEntry = (heading: string, details: string[]): string =>
  [heading, ...details.filter(Boolean).map(indentText)].join('\n');

function formatBlocker({ run, gate }: Blocker): string {
  return gate
    ? formatEntry(`${formatRunLabel(run)}: ${gate.title}`, formatGateLines(run, gate))
    : formatEntry(`${formatRunLabel(run)} is ${run.state}`, [
        run.reason,
        ...(run.state === 'stuck' ? formatStuckRunActions(run) : [`Next: ralph-worktrees resume ${run.id}`]),
      ]);
}

function formatReviewItem({ item, owner }: ReviewItem): string {
  const heading = `[${item.state}] ${item.id}  ${formatRunLabel(owner)}: ${item.title}`;
  if (!isUnsettled(item)) return formatEntry(heading, [item.note]);
  const { outcome = '', repair } = item.returned ?? {};
  return formatEntry(heading, [
    ...formatQuestionLines(owner, item),
    item.note && `You said: ${item.note}`,
    item.state === 'open' ? outcome : '',
    item.state === 'open' && repair ? `See the repair: ${formatDiffCommand(repair)}` : '',
  ]);
}

function formatTask(task: WorkSummary['tasks'][number]): string {
  const proof = task.iteration?.judgement?.proof;
  return formatEntry(
    `${formatTaskLine(task)}${proof ? `, proof: \`${toSingleLine(getProofLabel(proof), 80)}\`` : ''}`,
    [
      task.state === 'unverified' ? toSingleLine(task.reason, 400) : '',
      ...[...new Set(task.failedAttempts)].map((reason) => `Failed attempt: ${toSingleLine(reason, 200)}`),
      task.agentReason ? `The agent's reason: ${toSingleLine(task.agentReason, 300)}` : '',
    ],
  );
}

function formatWork({ run, tasks, deviations, decisions, alerts, repairs }: WorkSummary): string {
  const cost = run.costUsd === null ? '' : `, ${formatCost(run.costUsd)}`;
  const text = formatEntry(`${formatRunLabel(run)}: ${toSingleLine(run.title, 80)} (${getRunStateTerm(run)}${cost})`, [
    ...formatJobLines(run),
    ...tasks.map(formatTask),
    ...[...alerts, ...deviations].map((message) => `Noted: ${toSingleLine(message, 300)}`),
    ...decisions.map((decision) => `Decided: ${toSingleLine(decision, 300)}`),
    ...repairs.map(({ title, commit }) => `${title} ${commit?.slice(0, 7)}`),
  ]);
  return run.plan && run.parent ? indentText(text) : text;
}

function formatChangeRequest({ request }: FullReviewReport['changeRequests'][number]): string {
  return formatEntry(`Request ${request.number}: ${request.result?.outcome ?? 'It awaits its repair.'}`, [
    ...listRequestThreads(request).map(({ location, body, reply }) =>
      formatEntry(`${location || 'Note'}: ${toSingleLine(body, 300)}`, [reply ? `Reply: ${reply}` : '']),
    ),
    request.result?.repair ? `See the repair: ${formatDiffCommand(request.result.repair)}` : '',
  ]);
}

function formatCriteriaSection({ criteria }: FullReviewReport): string[] {
  const groups = Map.groupBy(criteria, ({ owner }) => formatRunLabel(owner));
  return formatSection(
    'Success criteria',
    [...groups].map(([label, group]) =>
      formatEntry(
        label,
        group.map(({ status, text, evidence }) => formatEntry(`[${CRITERION_LABELS[status]}] ${text}`, [evidence])),
      ),
    ),
  );
}

function formatFilesSection(run: Run, { files }: FullReviewReport): string[] {
  const lines = files
    .slice(0, MAX_LISTED_FILES)
    .map(
      (file) => `${RISK_LABELS[file.risk].padEnd(18)} ${formatFileSize(file).padEnd(11)} ${toSingleLine(file.path)}`,
    );
  if (files.length > MAX_LISTED_FILES) lines.push(`and ${files.length - MAX_LISTED_FILES} more`);
  const entries = files.length ? [[...lines, `See: ${formatDiffCommand(getWorkRange(run))}`].join('\n')] : [];
  return formatSection('Changed files', entries);
}

function formatMutationSection(run: Run, { mutation }: FullReviewReport, canAddTests: boolean): string[] {
  if (!mutation) return [];
  const lines = mutation.survived.map(
    ({ id, path: file, line, change }) => `${toSingleLine(file)}:${line}  ${change}  (${id})`,
  );
  const hint =
    canAddTests && lines.length ? [`To add tests: ralph-worktrees add-tests ${run.id} [--mutant ID...]`] : [];
  return formatSection('Test strength', [formatEntry(mutation.description, lines), ...hint]);
}

export function formatReviewReport(run: Run, report: FullReviewReport, stateDirectory: string): string {
  const { sentence, warnings, codeWarnings, blockers, items, work, changeRequests } = report;
  const attachments = new Map(
    [...items.map(({ item }) => item), ...work]
      .flatMap((source) => source.attachments ?? [])
      .map((file) => [file.path, file.name]),
  );
  const openItem = items.find(({ item }) => item.state === 'open');
  const next = openItem
    ? [
        `The work is in ${getProjectDirectory(run)}`,
        `Next: ralph-worktrees approve ${run.id} --item ${openItem.item.id}${openItem.item.kind === 'held' ? '' : ' [--skip]'}`,
        `  or: ralph-worktrees reject ${run.id} --item ${openItem.item.id} --note "..."`,
      ].join('\n')
    : formatNextStep(run);
  const canRequestChanges = !run.parent && !run.remoteSession && (run.state === 'done' || isInReview(run));
  return [
    sentence,
    isDeclined(run) ? run.reason : '',
    ...formatCriteriaSection(report),
    ...formatSection('What blocks work', blockers.map(formatBlocker)),
    ...formatSection('To check', items.map(formatReviewItem)),
    ...formatFilesSection(run, report),
    ...formatMutationSection(run, report, canRequestChanges),
    ...formatSection('Warnings', [
      ...warnings,
      ...codeWarnings.map(({ title, texts }) =>
        formatEntry(
          `${title}:`,
          texts.map((text) => `- ${text}`),
        ),
      ),
    ]),
    ...formatSection(
      'Attachments',
      [...attachments].map(([file, name]) => `${name}: ${path.join(stateDirectory, file)}`),
    ),
    ...formatSection('Requested changes', changeRequests.map(formatChangeRequest)),
    ...formatSection(
      'What was done',
      work
        .filter((runWork) => !runWork.run.milestone || runWork.repairs.length + runWork.alerts.length)
        .map(formatWork),
    ),
    [next, canRequestChanges && `To request changes: ralph-worktrees reject ${run.id} --note "..."`]
      .filter(Boolean)
      .join('\n'),
  ]
    .filter(Boolean)
    .join('\n\n');
}
