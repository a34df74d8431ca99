// The agents' stages of the lifecycle, with the plugin's command first in each prompt where there is one.
import fs from 'node:fs';
import path from 'node:path';
import { resolveStageAgent } from '../../agents/drivers';
import type { Assignment } from '../../jobs/agent';
import { parseAgentClaim } from '../../jobs/agent-report';
import { formatCommitSubject } from '../../jobs/commit-subject';
import { produceDocument } from '../../jobs/document';
import { getCommitScope } from '../../jobs/repair';
import { runJob } from '../../jobs/run-job';
import { formatCodeBlock } from '../../prompts/markdown';
import type { TemplateValues } from '../../prompts/template';
import { readArtifact } from '../../prp/artifacts';
import { findArtifactKind } from '../../prp/paths';
import { findPlugin, hasExternalStore, type Plugin, type PluginStage } from '../../prp/plugin';
import { recordNotice, type RunContext, type RunReader, type RunWriter } from '../../run-context/context';
import { getWorkspace, loadRunTemplates } from '../../run-context/locations';
import type { EventOf, JobKey } from '../../runs/model/events';
import type { PrpRun } from '../../runs/model/model';
import { getProjectDirectory } from '../../runs/model/paths';
import { RalphError } from '../../util/errors';
import { readText, writeFileAtomic } from '../../util/files';
import { toSingleLine } from '../../util/format';
import { PRP_LOOP_STATE } from '../../worktrees/overlay-paths';
import { toAbsolutePath } from '../../worktrees/workspace';
import { collectNewArtifacts, getPluginStoreDirectory, listArtifactFiles } from './artifacts';
import { syncComments } from './comments';

function loadPlugin(ctx: RunWriter<PrpRun>): Plugin | null {
  const { plugin, warning } = findPlugin(ctx.config.prp.pluginPath);
  if (warning) recordNotice(ctx, `Warning: ${warning}`);
  return plugin;
}

function findPluginCommand(ctx: RunWriter, plugin: Plugin | null, stage: PluginStage): string | undefined {
  const { driver, name } = resolveStageAgent(ctx.config, stage);
  if (!plugin || driver.loadsPlugins) return plugin?.commands[stage];
  recordNotice(ctx, `Warning: ${name} cannot load the PRP plugin, so the lifecycle uses short generic prompts.`);
  return undefined;
}

function readSystemPrompt(ctx: RunReader<PrpRun>): string {
  const { promptFile } = ctx.config.prp;
  const systemPrompt = promptFile ? readText(promptFile) : loadRunTemplates(ctx.run).render('prp/lifecycle.md');
  if (systemPrompt !== null) return systemPrompt;
  throw new RalphError(
    'config',
    `prp.promptFile is ${promptFile}, which does not exist. Create it, or remove that key.`,
  );
}

export class Stages {
  private readonly plugin: Plugin | null;
  readonly agent: Assignment['agent'];
  /** Used in the names of this run's artifacts. */
  private readonly slug: string;

  constructor(private readonly ctx: RunContext<PrpRun>) {
    this.plugin = loadPlugin(ctx);
    this.agent = {
      systemPrompt: readSystemPrompt(ctx),
      writesPrpArtifacts: true,
      pluginDir: this.plugin?.dir,
      env: { PRP_HOME: getPluginStoreDirectory(ctx) },
    };
    this.slug = ctx.run.branch.replace(/^prp[/-]/, '');
  }

  runInvestigation(): Promise<void> {
    const { issue, title } = this.ctx.run;
    const values = { ARTIFACT: `.claude/PRPs/issues/${issue ? '' : 'investigation-'}${this.slug}.md` };
    const argument = issue ? String(issue.number) : JSON.stringify(toSingleLine(title));
    return this.runDocumentStage(
      'investigate',
      'investigation',
      'investigate',
      (common) => this.buildPrompt('investigate', argument, 'investigate', values, common),
      () => this.saveDiagnosis(values.ARTIFACT),
    );
  }

  runPlanning(key: JobKey): Promise<void> {
    const { investigation = '', plan } = this.ctx.run.artifacts;
    const values = { INVESTIGATION: investigation, ARTIFACT: plan ?? `.claude/PRPs/plans/${this.slug}.plan.md` };
    const template = key === 'plan-1' ? 'plan' : 'revise';
    return this.runDocumentStage('plan', 'plan', key, (common) =>
      this.buildPrompt('plan', investigation, template, values, common),
    );
  }

  async runImplementation(): Promise<void> {
    const { ctx } = this;
    const [task] = ctx.run.spec.tasks;
    if (!task) return;
    const getValues = (): TemplateValues => ({
      PLAN: this.findCurrentPlanPath(),
      ARTIFACT: `.claude/PRPs/reports/${this.slug}-report.md`,
    });
    await runJob(ctx, {
      key: 'implement',
      stage: 'implement',
      title: 'Implement',
      task: 0,
      agent: this.agent,
      text: task.text,
      files: task.files,
      verify: task.verify,
      red: 'never',
      mustChange: true,
      listWatchedFiles: () => listArtifactFiles(ctx),
      listForcedFiles: (fingerprints) => listArtifactFiles(ctx).filter(fingerprints.hasChanged),
      buildPrompt: (common) =>
        this.buildPrompt('implement', this.findCurrentPlanPath(), 'implement', getValues(), common),
      onAgentEnded: async (fingerprints) => {
        const [report] = await collectNewArtifacts(ctx, 'report', fingerprints);
        if (report) ctx.record({ type: 'artifact', kind: 'report', path: report });
      },
      listErrors: () => this.listBlockers(),
      formatSubject: (files) => formatCommitSubject(getCommitScope(ctx.run), task.name, files),
      onRetry: () => syncComments(ctx),
    });
  }

  runReview(key: JobKey): Promise<void> {
    const { pullRequest, branch, base } = this.ctx.run;
    const name = pullRequest ? `pr-${pullRequest.number}` : this.slug;
    const values = { BASE: base, PLAN: this.findCurrentPlanPath(), ARTIFACT: `.claude/PRPs/reviews/${name}-review.md` };
    return this.runDocumentStage('review', 'review', key, (common) =>
      this.buildPrompt('review', String(pullRequest?.number ?? branch), 'review', values, common),
    );
  }

  private listBlockers(): string[] {
    const { report } = this.ctx.run.artifacts;
    const artifact = report ? readArtifact(getProjectDirectory(this.ctx.run), report) : null;
    return artifact?.blocked
      ? [`Its own report, ${report}, is marked BLOCKED. ${toSingleLine(artifact.summary, 400)}`]
      : [];
  }

  /** `prp-debug` writes no file: with publishing off, its diagnosis is its reply. */
  private saveDiagnosis(file: string): void {
    const { run } = this.ctx;
    const attempt = run.iterations.at(-1);
    const claim = attempt && parseAgentClaim(attempt);
    if (
      !this.plugin?.commands.investigate?.includes('prp-debug') ||
      !claim?.finalMessage ||
      claim.failure ||
      claim.stuckReason !== null
    )
      return;
    const reply = attempt?.agent?.message.replace(/^(?:---\s*)?EXIT_SIGNAL:[^]*/m, '').trim();
    writeFileAtomic(
      toAbsolutePath(getWorkspace(this.ctx), file),
      `# Investigation: ${toSingleLine(run.title)}\n\n${reply}\n`,
    );
  }

  /** The plugin moves a plan to `completed/` when it has carried it out. */
  private findCurrentPlanPath(): string {
    const plan = this.ctx.run.artifacts.plan ?? '';
    const planFiles = listArtifactFiles(this.ctx).filter((file) => findArtifactKind(file) === 'plan');
    return planFiles.includes(plan)
      ? plan
      : (planFiles.find((file) => path.basename(file) === path.basename(plan)) ?? plan);
  }

  private buildPrompt(
    stage: PluginStage,
    argument: string,
    template: string,
    values: TemplateValues,
    common: TemplateValues,
  ): string {
    const { run } = this.ctx;
    const templates = loadRunTemplates(run);
    const command = findPluginCommand(this.ctx, this.plugin, stage);
    fs.rmSync(toAbsolutePath(getWorkspace(this.ctx), PRP_LOOP_STATE), { force: true });
    const overrides = templates.renderPart('prp-store', command && this.plugin && hasExternalStore(this.plugin));
    const heading = run.issue ? `Issue #${run.issue.number}: ${run.issue.title}\n\n` : '';
    return templates.render('prp/stage.md', {
      ...common,
      COMMAND: command ? `${command} ${argument}` : '',
      STAGE: stage,
      INSTRUCTIONS: `${templates.render(`prp/${template}.md`, values)}\n${overrides}`.trimEnd(),
      REQUEST: formatCodeBlock(heading + run.request, 'text'),
    });
  }

  private runDocumentStage(
    stage: PluginStage,
    kind: EventOf<'artifact'>['kind'],
    key: JobKey,
    prompt: (common: TemplateValues) => string,
    onMissing?: () => void,
  ): Promise<void> {
    const { ctx } = this;
    return produceDocument(ctx, {
      key,
      stage,
      buildPrompt: prompt,
      agent: this.agent,
      listWatchedFiles: () => listArtifactFiles(ctx),
      title: stage.replace(/^./, (first) => first.toUpperCase()),
      describeExpected: () => `a new ${kind} under .claude/PRPs/`,
      subject: `docs(${getCommitScope(ctx.run)}): ${ctx.run.artifacts[kind] ? 'revise' : 'add'} the ${kind}`,
      find: async (fingerprints) => {
        const artifacts = await collectNewArtifacts(ctx, kind, fingerprints);
        if (artifacts.length || !onMissing) return artifacts;
        onMissing();
        return collectNewArtifacts(ctx, kind, fingerprints);
      },
      onFound: (file) => ctx.record({ type: 'artifact', kind, path: file }),
    });
  }
}
