// The sections that every prompt shares: earlier failures, and the user's notes and answers.
import { getLoopFiles } from '../planning/loop-files';
import { formatBulletList, formatCodeBlock, formatInlineCode } from '../prompts/markdown';
import { renderConventionsPart } from '../prompts/ralph-files';
import type { TemplateValues } from '../prompts/template';
import { listRunTree, type RunReader } from '../run-context/context';
import { loadRunTemplates } from '../run-context/locations';
import { getPlanningDirectory } from '../run-context/planning-directory';
import { listRequestThreads } from '../runs/model/change-requests';
import type { Check, JobKey, Judgement } from '../runs/model/events';
import type { Run } from '../runs/model/model';
import { formatRunLabel } from '../runs/model/queries';
import { getProjectDirectory } from '../runs/model/paths';
import { type Answer, findDeniedCommands, listReportedIssues } from '../runs/model/questions';
import { isGroup } from '../runs/model/tree';
import { isRunInProject } from '../runs/policy/requests';
import { listCalls, listNodesDeep } from '../shell/programs';
import { toSingleLine } from '../util/format';
import { listValidationCommands } from '../verification/checks';
import { listActiveCorrections } from '../verification/corrections';
import { listJobAttempts } from './agent';
import { renderFinalMessage, renderHandover, renderOpenDeviations } from './handover';

export function formatFailingOutput(checks: Check[]): string {
  const failing = checks.filter((check) => check.weight === 'fail');
  return failing.map(({ command, output }) => formatCodeBlock(`$ ${command}\n${output.trim()}`)).join('\n\n');
}

function formatJudgementOutput({ checks, output }: Judgement): string {
  return output ? formatCodeBlock(output) : formatFailingOutput(checks);
}

/**
 * Lists the runs whose work this one builds on or judges: the integrated runs of its tree, and its phase's merged
 * plans.
 */
function listPrecedingRuns(ctx: RunReader): Run[] {
  const { run, services } = ctx;
  const treeRuns = listRunTree(ctx).filter((other) => other.integrated || isGroup(other));
  const merged = services
    .listRuns()
    .filter((other) => other.state === 'merged' && isRunInProject(other, run.origin))
    .filter((other) => other.plan?.folder === (run.plan?.folder ?? run.phase?.folder ?? ''));
  return [...merged.map(({ id }) => services.getRun(id)), ...treeRuns].filter(({ id }) => id !== run.id);
}

/** Lists the user's gate answers, except those matching `isAlreadyInPrompt`. */
function listEarlierAnswers(ctx: RunReader, key: JobKey, isAlreadyInPrompt: (answer: Answer) => boolean): string[] {
  return [...listPrecedingRuns(ctx), ctx.run].flatMap((run) =>
    run.answers
      .filter((answer) => answer.note && !(run === ctx.run && isAlreadyInPrompt(answer)))
      // The repair of an issue has that question and its latest note as its problem.
      .filter(
        (answer) =>
          !(
            key.startsWith(`issue-${answer.question.id}-`) &&
            listReportedIssues(run, answer.question.id).at(-1) === answer
          ),
      )
      // A rewind has reopened that checkpoint.
      .filter(
        ({ approved, question }) =>
          !(approved && run.tasks[question.task ?? -1]?.human && run.tasks[question.task ?? -1]?.state === 'pending'),
      )
      .map(
        ({ question, approved, note }) =>
          `${formatRunLabel(run)}, ${toSingleLine(question.title)} (${approved ? 'approved' : 'changes requested'}): ${note}`,
      ),
  );
}

/** Lists what the user asked for in change requests that have had their repair. */
function listEarlierRequests(ctx: RunReader): string[] {
  return [...listPrecedingRuns(ctx), ctx.run]
    .flatMap(({ changeRequests }) => changeRequests.filter(({ result }) => result?.repair))
    .flatMap(listRequestThreads)
    .map(({ location, body }) => `${location || 'The whole work'} (changes requested): ${toSingleLine(body, 1000)}`);
}

const listProgramNames = (command: string): string[] =>
  listCalls(listNodesDeep(command) ?? []).map(({ program }) => program);

const isCheckpointApproval = ({ approved, question }: Answer): boolean => approved && question.kind === 'checkpoint';

function buildFeedback(ctx: RunReader, key: JobKey, checks: string[]): string {
  const { run } = ctx;
  const templates = loadRunTemplates(run);
  const attempts = listJobAttempts(run, key);
  const lastAttempt = attempts.at(-1);
  const judgedAttempt = attempts.findLast((attempt) => attempt.judgement);
  const judgement = judgedAttempt?.judgement;
  const lastAcceptedAt = run.iterations.findLast((iteration) => iteration.commit && !iteration.rewound)?.endedAt ?? '';
  const answers = run.answers.filter(({ at, question }) => at > lastAcceptedAt && question.halts);
  const rejected = answers.some(({ question }) => question.kind === 'held');
  // Only a task can propose a correction, and only one that starts the same program can have the same fault.
  const programs = key.startsWith('task-') ? checks.flatMap(listProgramNames) : [];
  const corrections = listActiveCorrections(ctx)
    .filter(({ original }) => listProgramNames(original).some((name) => programs.includes(name)))
    .map(({ original, proposed, why }) => `${formatInlineCode(original)} became ${formatInlineCode(proposed)}: ${why}`);
  const refused = answers.flatMap(({ approved, question }) => (!approved && findDeniedCommands(question)) || []);
  const notes = [
    // An approved checkpoint's answer is for all later tasks, and has a section of its own.
    ...answers.filter((answer) => answer.note && !isCheckpointApproval(answer)).map(({ note }) => note),
    ...run.notes
      .filter(({ iteration }) => iteration === null || iteration >= (attempts[0]?.number ?? Infinity))
      .map(({ text }) => text),
  ];
  const earlier = listEarlierAnswers(ctx, key, (answer) =>
    isCheckpointApproval(answer) ? key.startsWith('task-') : answers.includes(answer),
  ).concat(listEarlierRequests(ctx));
  return [
    templates.renderPart('decisions', earlier.length, { ANSWERS: formatBulletList(earlier) }),
    judgement?.verdict === 'failed' &&
      templates.renderPart('failure', true, {
        REASON: judgement.reason,
        OUTPUT: formatJudgementOutput(judgement),
        PREVIOUS_MESSAGE: renderFinalMessage(ctx, judgedAttempt),
      }),
    judgement?.verdict === 'held' &&
      templates.renderPart(rejected ? 'rejected' : 'sent-back', judgement.findings.length, {
        FINDINGS: formatBulletList(judgement.findings),
      }),
    templates.renderPart(
      'correction-refused',
      answers.some(({ question, approved }) => question.kind === 'check' && !approved),
    ),
    templates.renderPart('corrections', corrections.length, { CORRECTIONS: formatBulletList(corrections) }),
    templates.renderPart('cut-short', lastAttempt && !lastAttempt.judgement),
    templates.renderPart('refused', refused.length, { COMMANDS: formatBulletList(refused.map(formatInlineCode)) }),
    templates.renderPart('notes', notes.length, { NOTES: notes.join('\n\n') }),
  ]
    .filter(Boolean)
    .join('\n\n');
}

export function renderValidation({ run }: RunReader): string {
  const commands = listValidationCommands(run);
  return loadRunTemplates(run).renderPart('validation', commands.length, {
    COMMANDS: formatCodeBlock(commands.join('\n'), 'bash'),
  });
}

export function buildCommonPromptValues(
  ctx: RunReader,
  key: JobKey,
  iteration: number,
  checks: string[] = [],
): TemplateValues {
  const { run } = ctx;
  const templates = loadRunTemplates(run);
  return {
    ITERATION: iteration,
    PROJECT_FOLDER: getProjectDirectory(run),
    LEARNINGS: getLoopFiles(run).learnings,
    CONVENTIONS: renderConventionsPart(templates, getPlanningDirectory(run.origin)),
    CHECKS: templates.renderPart('checks', checks.length, { COMMANDS: formatCodeBlock(checks.join('\n'), 'bash') }),
    HANDOVER: renderHandover(ctx),
    DEVIATIONS: renderOpenDeviations(ctx),
    FEEDBACK: buildFeedback(ctx, key, checks),
    ENDING: templates.renderPart('ending', true),
  };
}
