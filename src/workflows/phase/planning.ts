// An agent writes the plans for a milestone's phase that has none, based on the code from the earlier phases.
import path from 'node:path';
import { resolveStageAgent } from '../../agents/drivers';
import { findGsdPlanner } from '../../agents/gsd';
import { getUnattendedPlanningFlags } from '../../config/gsd-config';
import type { Config } from '../../config/schema';
import { wasAccepted } from '../../jobs/agent';
import { commitFiles } from '../../jobs/commit';
import { produceDocument } from '../../jobs/document';
import { renderValidation } from '../../jobs/feedback';
import { getRoadmapDirectory, loadRunPlans } from '../../planning/run-plans';
import { formatPlanErrors } from '../../planning/run-spec';
import { findWorkstreamName, listPhaseInputs } from '../../plans/formats/gsd/paths';
import { readPlans } from '../../plans/project';
import { readRoadmap, resolvePhaseDirectory } from '../../plans/formats/gsd/roadmap/read-roadmap';
import { normalizeId } from '../../plans/model/names';
import type { Plan } from '../../plans/model/types';
import { formatBulletList, formatCodeBlock, formatInlineCode } from '../../prompts/markdown';
import type { TemplateValues } from '../../prompts/template';
import { listRunTree, openGate, type RunContext } from '../../run-context/context';
import { Halt } from '../../run-context/halt';
import { getWorkspace, loadRunTemplates } from '../../run-context/locations';
import type { JobKey, QuestionSpec } from '../../runs/model/events';
import type { PhaseRun, Run } from '../../runs/model/model';
import { getOriginDirectory, getProjectDirectory } from '../../runs/model/paths';
import { listGateAnswers } from '../../runs/model/questions';
import { findRootRun } from '../../runs/model/tree';
import { readText, tryLstat } from '../../util/files';
import { pluralize, toSingleLine } from '../../util/format';
import { computeDigest } from '../../util/text';
import { tryPlannedCommands } from '../../verification/planned-commands';
import { ensureSetUp } from '../../verification/setup-commands';
import { listFilesRecursively } from '../../worktrees/files';
import { PLANNING } from '../../worktrees/overlay-paths';
import { toAbsolutePath } from '../../worktrees/workspace';
import { raisePlansItem } from '../review/plans-item';
import { RunFactory } from '../worktree/run-factory';
import { addPlanRuns } from './plan-runs';

const MAX_LISTED_SUMMARIES = 12;

type PhaseContext = RunContext<PhaseRun>;

const filterPhasePlans = (plans: Plan[], directory: string): Plan[] =>
  plans.filter((plan) => plan.folder === directory && !plan.leftOutOfPhase);

export const getPlanningMode = (ctx: PhaseContext): Config['loop']['planning'] =>
  listRunTree(ctx)[0]?.options.planning ?? ctx.config.loop.planning;

function getRoadmapRoot({ run, services }: PhaseContext): string {
  return findRootRun<Run>(run, services.getRun).milestone?.root ?? PLANNING;
}

/** Reads the phase's plans from its worktree. An agent may choose a directory name other than the default. */
export function readWorktreePlans(ctx: PhaseContext): Plan[] {
  const { number, name } = ctx.run.phase;
  const projectDir = getProjectDirectory(ctx.run);
  const { folder: directory } = resolvePhaseDirectory(projectDir, getRoadmapRoot(ctx), number, name);
  return filterPhasePlans(
    readPlans(projectDir, { near: directory, name: path.basename(getOriginDirectory(ctx.run.origin)) }),
    directory,
  );
}

function buildPlanningPrompt(ctx: PhaseContext, common: TemplateValues): string {
  const { phase } = ctx.run;
  const root = getRoadmapRoot(ctx);
  const section = readRoadmap(getRoadmapDirectory(ctx), root).phases.find(
    ({ number }) => normalizeId(number) === normalizeId(phase.number),
  );
  const exists = (file: string): boolean => tryLstat(toAbsolutePath(getWorkspace(ctx), file)) !== null;
  const summaries = readPlans(getProjectDirectory(ctx.run)).flatMap((plan) =>
    plan.root === root && plan.done && !plan.archived ? (plan.summaryPath ?? []) : [],
  );
  const readingList = [...listPhaseInputs(root, phase), ...summaries.slice(-MAX_LISTED_SUMMARIES)];
  return loadRunTemplates(ctx.run).render('plan-phase.md', {
    ...common,
    PHASE: phase.number,
    FOLDER: phase.folder,
    VALIDATION: renderValidation(ctx),
    SECTION: formatCodeBlock(section?.text ?? phase.name, 'markdown'),
    READING: formatBulletList(readingList.filter(exists).map(formatInlineCode), 'The code itself.'),
  });
}

/**
 * The first attempt at a phase uses GSD's command. If that fails, or its plans are rejected, the built-in prompt is
 * used.
 */
function prepareGsdPlanning(ctx: PhaseContext): { renderPreamble: () => string; gsdFolder?: string } {
  const projectDir = getProjectDirectory(ctx.run);
  const planner = resolveStageAgent(ctx.config, 'plan').driver.loadsPlugins ? findGsdPlanner(projectDir) : null;
  if (!planner) return { renderPreamble: () => '' };
  const workstream = findWorkstreamName(getRoadmapRoot(ctx));
  const commandWords = [
    planner.command,
    normalizeId(ctx.run.phase.number),
    ...getUnattendedPlanningFlags(projectDir, ctx.run.phase.folder),
    ...(workstream ? ['--ws', workstream] : []),
  ];
  const isFirstAttempt = (): boolean => !ctx.run.iterations.some(({ judgement }) => judgement);
  return {
    gsdFolder: planner.directory,
    renderPreamble: () =>
      loadRunTemplates(ctx.run).renderPart('gsd-planning', isFirstAttempt(), { COMMAND: commandWords.join(' ') }),
  };
}

function writePlans(ctx: PhaseContext, key: JobKey): Promise<void> {
  const { number, folder: directory } = ctx.run.phase;
  const listDirectoryFiles = (planDirectory: string): string[] =>
    listFilesRecursively(toAbsolutePath(getWorkspace(ctx), planDirectory)).map((file) => `${planDirectory}/${file}`);
  let commandErrors: string[] = [];
  const formatErrors = (): string =>
    readWorktreePlans(ctx)
      .map((plan) => formatPlanErrors(plan) || (plan.done ? `${plan.summaryPath} marks ${plan.id} as done.` : ''))
      .concat(commandErrors)
      .filter(Boolean)
      .join('\n');
  const { renderPreamble, gsdFolder: gsdDirectory } = prepareGsdPlanning(ctx);
  return produceDocument(ctx, {
    key,
    agent: { gsdDirectory },
    stage: 'plan',
    title: `Plan phase ${number}`,
    subject: `docs(${number}): plan the phase`,
    describeExpected: () => `the plans in ${directory}${formatErrors() && `, which cannot run:\n${formatErrors()}`}`,
    buildPrompt: (common) => buildPlanningPrompt(ctx, { ...common, GSD: renderPreamble() }),
    find: async () => {
      const plans = readWorktreePlans(ctx);
      // A task may install a missing program, so the planner is told only once and then decides.
      const mayRetry = ctx.run.failures === 0 && ctx.config.loop.stuckThreshold > 1;
      const commands = plans.flatMap(({ tasks }) =>
        tasks.flatMap(({ verify }) => verify.map(({ command }) => command)),
      );
      commandErrors = mayRetry ? await tryPlannedCommands(ctx, commands, getPlanningMode(ctx) === 'auto') : [];
      return plans[0] && !formatErrors()
        ? [...new Set([...plans.map((plan) => plan.path), ...listDirectoryFiles(plans[0].folder)])]
        : [];
    },
  });
}

function buildPlanSection(plan: Plan): { title: string; body: string } {
  const tasks = plan.tasks.map(({ name, verify }) =>
    [name, ...verify.map(({ command }) => formatCodeBlock(command, 'bash'))].join('\n\n'),
  );
  return {
    title: `${plan.id}: ${toSingleLine(plan.title, 100)}`,
    body: `${formatInlineCode(plan.path)}\n\n${formatBulletList(tasks)}`,
  };
}

/** Builds the gate from the plans in the worktree, where the user may have edited them. */
export function buildPlansGate(ctx: PhaseContext): QuestionSpec {
  const { phase, base, head, worktree } = ctx.run;
  const plans = readWorktreePlans(ctx);
  const errors = plans.map(formatPlanErrors).filter(Boolean);
  return {
    kind: 'plan',
    revision: computeDigest(plans.map((plan) => readText(toAbsolutePath(getWorkspace(ctx), plan.path))).join()),
    title: `${pluralize(plans.length, 'plan')} for phase ${phase.number} ${plans.length === 1 ? 'awaits' : 'await'} approval`,
    reason: `You may edit them first, in ${worktree}. Approving starts them, and lets the runner run their commands. Requesting changes gets revised plans.`,
    sections: plans.map(buildPlanSection),
    findings: errors,
    diff: base === head ? undefined : { from: base, to: head },
  };
}

export async function commitPlans(ctx: PhaseContext): Promise<void> {
  const files = readWorktreePlans(ctx).map((plan) => plan.path);
  const commit = await commitFiles(ctx, files, `docs(${ctx.run.phase.number}): edit the plans`);
  if (commit !== ctx.run.head) ctx.record({ type: 'recorded', commit });
}

async function generatePhasePlans(ctx: PhaseContext): Promise<void> {
  const { number } = ctx.run.phase;
  const planning = getPlanningMode(ctx);
  const answers = listGateAnswers(ctx.run, 'plan');
  const key = `plan-${answers.filter(({ approved }) => !approved).length + 1}` as const;
  if (!wasAccepted(ctx.run, key)) {
    const remediation = 'Plan it with GSD and resume, or run the milestone with --planning gate.';
    if (planning === 'never') throw new Halt('stuck', `Phase ${number} has no plans. ${remediation}`, 'unplanned');
    await ensureSetUp(ctx, { onlyIfReconfigured: true });
    await writePlans(ctx, key);
  }
  const gate = buildPlansGate(ctx);
  const latest = answers.at(-1);
  if (latest?.approved && latest.question.revision === gate.revision) await commitPlans(ctx);
  else if (planning !== 'auto' || latest) openGate(ctx, gate);
  else raisePlansItem(ctx, gate);
  ctx.record({ type: 'planned', folder: readWorktreePlans(ctx)[0]?.folder ?? ctx.run.phase.folder });
}

/** Ensures that the phase has a run for each unfinished plan. The user's plans take precedence over an agent's. */
export async function ensurePlans(ctx: PhaseContext): Promise<void> {
  const { origin, phase, planned } = ctx.run;
  if (!planned) {
    const projectDir = getRoadmapDirectory(ctx);
    const { folder: directory } = resolvePhaseDirectory(projectDir, getRoadmapRoot(ctx), phase.number, phase.name);
    if (!filterPhasePlans(readPlans(projectDir, { near: directory }), directory).length) await generatePhasePlans(ctx);
    else if (directory !== phase.folder) ctx.record({ type: 'planned', folder: directory });
  }
  const factory = await RunFactory.open(ctx.services, origin, ctx.config);
  addPlanRuns(
    ctx,
    factory,
    { plans: filterPhasePlans(loadRunPlans(ctx), ctx.run.phase.folder) },
    { keepDiscarded: true },
  );
}
