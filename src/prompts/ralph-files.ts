// Renders the five files that the `ralph` CLI reads.
import path from 'node:path';
import { buildPrefixRule } from '../agents/claude/rules';
import { GUARDED_COMMANDS } from '../agents/common/guarded-commands';
import { resolveStageAgent } from '../agents/drivers';
import { detectProject } from '../config/detect';
import type { Config } from '../config/schema';
import { isContractsFile } from '../plans/formats/gsd/paths';
import { listSharedFiles } from '../plans/model/phases';
import type { Plan } from '../plans/model/types';
import { quoteShell } from '../process/shell';
import { splitCommandParts } from '../shell/syntax';
import { listDirectory, readText } from '../util/files';
import { toSingleLine } from '../util/format';
import { formatBulletList, formatCodeBlock, formatInlineCode } from './markdown';
import { Templates, type TemplateValues } from './template';

export interface PlanRenderContext {
  /** The project in the user's checkout. */
  projectDir: string;
  /** The project directory with the templates, conventions and contracts. Defaults to `projectDir`. */
  planningDirectory?: string;
  config: Config;
  /** If null, the commands are detected. */
  validation: string[] | null;
  /** Every plan of the phase, including this one, with the project directory in its worktree. */
  phase: { plan: Plan; directory: string }[];
}

export interface RunProgress {
  id: string;
  phase: string | null;
  path: string;
  tasks: { name: string; human: boolean; done: boolean }[];
  status: string;
  iteration: number;
  startedAt: string | null;
  updatedAt: string;
}

function buildProgressValues(progress: RunProgress): TemplateValues {
  const { id, phase, tasks, status, iteration, startedAt, updatedAt } = progress;
  const lines = tasks.map(({ name, human, done }) =>
    human
      ? `\n> For a person${done ? ' (answered)' : ''}: ${toSingleLine(name, 500)}\n`
      : `- [${done ? 'x' : ' '}] ${toSingleLine(name, 500)}`,
  );
  return {
    PLAN_ID: id,
    PLAN_PATH: progress.path,
    PHASE: phase ?? 'none',
    TASK_LIST: lines.join('\n').replaceAll('\n\n\n', '\n\n').trim(),
    STATUS_JSON: JSON.stringify(
      { phase, plan: id, plan_file: progress.path, status, iteration, started_at: startedAt, last_activity: updatedAt },
      null,
      2,
    ),
  };
}

/** Dependencies first, then by number. */
function sortInMergeOrder(plans: Plan[]): Plan[] {
  const ordered: Plan[] = [];
  const visited = new Set<Plan>();
  const visitPlan = (plan: Plan): void => {
    if (visited.has(plan)) return;
    visited.add(plan);
    plans.filter((other) => plan.dependencies.includes(other.path)).forEach(visitPlan);
    ordered.push(plan);
  };
  plans.forEach(visitPlan);
  return ordered;
}

function buildPeerValues(
  templates: Templates,
  plan: Plan,
  { planningDirectory, phase }: Required<PlanRenderContext>,
): TemplateValues {
  const peers = phase.filter((peer) => peer.plan.path !== plan.path);
  const shared = peers.flatMap((peer) =>
    listSharedFiles(plan, peer.plan).map((file) => `${formatInlineCode(file)}, with ${peer.plan.id}`),
  );
  const contracts = listDirectory(path.join(planningDirectory, plan.folder)).find(isContractsFile);
  return {
    PEERS: templates.renderPart('peers', peers.length, {
      MERGE_ORDER: sortInMergeOrder(phase.map((entry) => entry.plan))
        .map((entry, index) => `${index + 1}. ${entry.id}${entry.path === plan.path ? ' (this plan)' : ''}`)
        .join('\n'),
      PEER_LIST: formatBulletList(
        peers.map(
          ({ plan: { id }, directory }) =>
            `${id}: status in ${formatInlineCode(path.join(directory, '.ralph', 'status.json'))}, source in ${formatInlineCode(directory)}`,
        ),
      ),
    }),
    CONTRACTS: templates.renderPart('contracts', contracts, {
      PATH: `${plan.folder}/${contracts}`,
      TEXT: (contracts && readText(path.join(planningDirectory, plan.folder, contracts))?.trim()) ?? '',
    }),
    SHARED_FILES: templates.renderPart('shared-files', shared.length, { FILES: formatBulletList(shared) }),
  };
}

export function renderConventionsPart(templates: Templates, projectDir: string): string {
  const text = readText(path.join(projectDir, '.ralph', 'CONVENTIONS.md'))?.trim() ?? '';
  return templates.renderPart('conventions', text, { TEXT: text });
}

function buildProjectValues(
  templates: Templates,
  { projectDir, planningDirectory, config, validation }: Required<PlanRenderContext>,
): TemplateValues {
  const agent = resolveStageAgent(config, 'task');
  const detected = detectProject(projectDir);
  const test = (validation ?? detected.test).join(' && ');
  const build = detected.build.join(' && ');
  const language = detected.language ?? 'unknown';
  const setup = (config.worktree.setup ?? detected.setup).join('\n');
  const steps = Object.entries({ 'Set up (done when the worktree was made)': setup, Build: build, Test: test });
  // `ralph` splits its tool list at every comma, and its agent makes its own commits.
  const commands = [...GUARDED_COMMANDS, ...splitCommandParts(test), 'git add', 'git commit'];
  const rules = [...commands.map(buildPrefixRule), ...config.agent.allow];
  const tools = [...new Set(['Read', 'Write', 'Edit', 'Glob', 'Grep', ...rules])].filter((rule) => !/[,\n]/.test(rule));
  return {
    PROJECT_NAME: detected.name,
    LANGUAGE: language,
    TEST_COMMAND: test,
    BUILD_COMMAND: build,
    COMMANDS:
      steps
        .flatMap(([title, command]) => (command ? `${title}:\n\n${formatCodeBlock(command, 'bash')}` : []))
        .join('\n\n') || templates.renderPart('no-commands', true),
    CONVENTIONS: renderConventionsPart(templates, planningDirectory),
    PROJECT_NAME_SH: quoteShell(detected.name),
    LANGUAGE_SH: quoteShell(language),
    TEST_COMMAND_SH: quoteShell(test),
    BUILD_COMMAND_SH: quoteShell(build),
    ALLOWED_TOOLS_SH: quoteShell(tools.join(',')),
    MODEL_SH: quoteShell((agent.driver.sharedWithRalph && agent.config.model) || ''),
    TIMEOUT_MINUTES: Math.min(120, Math.ceil(config.agent.timeoutMinutes)),
  };
}

/**
 * Renders `fix_plan.md` and `status.json`, which track a run's progress. Keys are paths relative to the project root.
 */
export function renderProgressFiles(projectDir: string, progress: RunProgress): Map<string, string> {
  const templates = new Templates(projectDir);
  const values = buildProgressValues(progress);
  return new Map(['fix_plan.md', 'status.json'].map((name) => [`.ralph/${name}`, templates.render(name, values)]));
}

/** All five files, for a plan that has not started. */
export function renderRalphFiles(plan: Plan, options: PlanRenderContext): Map<string, string> {
  const context = { planningDirectory: options.projectDir, ...options };
  const templates = new Templates(context.planningDirectory);
  const tasks = plan.tasks.map(({ name, human, ticked }) => ({ name, human, done: ticked }));
  const updatedAt = new Date().toISOString();
  const progress = { ...plan, tasks, status: 'ready', iteration: 0, startedAt: null, updatedAt };
  const values = {
    ...buildProgressValues(progress),
    ...buildProjectValues(templates, context),
    ...buildPeerValues(templates, plan, context),
    SUMMARY_PATH: plan.summaryPath ?? 'none',
  };
  return new Map([
    ['.ralph/PROMPT.md', templates.render('PROMPT.md', values)],
    ['.ralph/AGENT.md', templates.render('AGENT.md', values)],
    ['.ralphrc', templates.render('.ralphrc', values)],
    ...renderProgressFiles(context.planningDirectory, progress),
  ]);
}
