// Resolves a command's target: from its argument, else by inference from the context, else by asking the user.
import path from 'node:path';
import * as vscode from 'vscode';
import { PLAN_DIRECTORIES } from '../../plans/formats/registry';
import { groupPlansIntoPhases } from '../../plans/model/phases';
import type { Phase, Plan } from '../../plans/model/types';
import type { RunSummary } from '../../runs/model/model';
import { findOpenGate } from '../../runs/model/questions';
import { RalphError } from '../../util/errors';
import { formatList, toSingleLine } from '../../util/format';
import { escapeUiText, formatRunState, formatRunTitle, RUN_ICONS } from '../state/labels';
import { findLatestPlanRun, findPhaseRun, findPlan, findRunById } from '../state/lookups';
import { listPhaseOffers, listPlanOffers, listRunOffers, type Offer } from '../state/offers';
import type { CommandTarget } from '../state/project-state';
import { type CommandContext, formatChoicePrompt, inferChoice } from '../state/targets';
import { pickItem } from '../ui/quick-input';
import type { Project } from '../workspace/project';
import type { Projects } from '../workspace/projects';

type Choice<T> = vscode.QuickPickItem & T & { project: Project; target: CommandTarget };

/** These actions change nothing, so a single candidate is chosen without a prompt. */
const READ_ONLY_ACTIONS: readonly Offer[] = [
  'run',
  'changes',
  'worktree',
  'artifacts',
  'preview',
  'graph',
  'review',
  'report',
  'toCheck',
];

function showPicker<T extends vscode.QuickPickItem>(items: T[], prompt: string): Promise<T> {
  return pickItem(items, { placeHolder: prompt, matchOnDescription: true, matchOnDetail: true });
}

export async function pickOne<T extends vscode.QuickPickItem>(
  items: T[],
  prompt: string,
  emptyMessage: string,
): Promise<T> {
  const [first] = items;
  if (!first) throw new RalphError('nothing-to-do', emptyMessage);
  return items.length === 1 ? first : showPicker(items, prompt);
}

/** One instance per command invocation. */
export class Chooser {
  readonly target: CommandTarget | undefined;

  constructor(
    private readonly projects: Projects,
    argument: CommandTarget | vscode.Uri | undefined,
    readonly context: CommandContext,
  ) {
    if (argument instanceof vscode.Uri) this.target = this.resolveUriTarget(argument);
    else if (typeof argument?.root === 'string') this.target = argument;
  }

  async chooseProject(): Promise<Project> {
    const choices = this.listCandidateProjects().map((project) => ({
      project,
      label: project.name,
      description: project.root,
    }));
    return (await pickOne(choices, 'Which project?', 'There is no project here.')).project;
  }

  async choosePlan(action: Offer, verb: string): Promise<{ project: Project; plan: Plan }> {
    const choices = this.listCandidateProjects().flatMap((project) => {
      const namedPlanPath = this.findNamedRun(project)?.plan?.path ?? this.target?.planPath;
      return project.plans
        .filter((plan) =>
          this.isSpecific ? plan.path === namedPlanPath : listPlanOffers(project, plan).includes(action),
        )
        .map((plan) => {
          const detail = this.formatLocation(project, plan.path);
          return this.buildChoice(project, { planPath: plan.path }, plan.id, plan.title, { plan, detail });
        });
    });
    const getFocusRank = ({ plan }: { plan: Plan }): number =>
      Number(plan.path === this.context.activeTarget?.planPath);
    choices.sort((a, b) => getFocusRank(b) - getFocusRank(a));
    return this.resolveChoice(action, choices, `Which plan do you want to ${verb}?`, `There is no plan to ${verb}.`);
  }

  async choosePhase(action: Offer, verb: string): Promise<{ project: Project; phase: Phase }> {
    const choices = this.listCandidateProjects().flatMap((project) => {
      const run = this.findNamedRun(project);
      const plan = findPlan(project, this.target?.planPath);
      const namedDirectory = this.target?.phaseFolder ?? run?.phase?.folder ?? run?.plan?.folder ?? plan?.folder;
      return groupPlansIntoPhases(project.plans)
        .filter((phase) =>
          this.isSpecific ? phase.folder === namedDirectory : listPhaseOffers(project, phase).includes(action),
        )
        .map((phase) => {
          const rest = { phase, detail: this.formatLocation(project, phase.folder) };
          return this.buildChoice(project, { phaseFolder: phase.folder }, `Phase ${phase.number}`, phase.name, rest);
        });
    });
    return this.resolveChoice(action, choices, `Which phase do you want to ${verb}?`, `There is no phase to ${verb}.`);
  }

  /** `verbPhrase` completes "Which run do you want to …?" */
  async chooseRun(
    action: Offer,
    verbPhrase: string,
    emptyMessage = `There is no run to ${verbPhrase}.`,
  ): Promise<{ project: Project; run: RunSummary }> {
    const choices = this.listCandidateProjects().flatMap((project) =>
      this.listEligibleRuns(project, action).map((run) => {
        const detail = this.projects.all.length > 1 ? project.name : undefined;
        const iconPath = new vscode.ThemeIcon(RUN_ICONS[run.state].id);
        const description = `${formatRunState(project, run)} · ${run.title}`;
        return this.buildChoice(project, { runId: run.id }, formatRunTitle(run), description, {
          run,
          detail,
          iconPath,
        });
      }),
    );
    return this.resolveChoice(action, choices, `Which run do you want to ${verbPhrase}?`, emptyMessage);
  }

  /** The run that the argument names, if it names one. */
  findNamedRun(project: Project): RunSummary | undefined {
    const { runId, planPath, phaseFolder } = this.target ?? {};
    if (runId) return findRunById(project, runId);
    if (planPath) return findLatestPlanRun(project, planPath);
    return phaseFolder ? findPhaseRun(project, phaseFolder) : undefined;
  }

  /** Whether the argument names more than a project. */
  get isSpecific(): boolean {
    return Boolean(this.target?.runId ?? this.target?.planPath ?? this.target?.phaseFolder);
  }

  private listEligibleRuns(project: Project, action: Offer): RunSummary[] {
    if (this.isSpecific) return [this.findNamedRun(project) ?? []].flat();
    return project.runs.filter((run) =>
      action === 'review' ? findOpenGate(run) : listRunOffers(project, run).includes(action),
    );
  }

  private async resolveChoice<T>(
    action: Offer,
    choices: Choice<T>[],
    question: string,
    emptyMessage: string,
  ): Promise<Choice<T>> {
    const { all } = this.projects;
    // The worktree of this window is already open, so it is never inferred.
    const inferred = action === 'worktree' ? undefined : inferChoice(choices, all, this.context);
    if (inferred) return inferred;
    if (this.isSpecific || READ_ONLY_ACTIONS.includes(action) || !choices.length)
      return pickOne(choices, question, emptyMessage);
    return showPicker(choices, escapeUiText(formatChoicePrompt(question, choices, all)));
  }

  private listCandidateProjects(): Project[] {
    const { all } = this.projects;
    if (!all.length) throw new RalphError('no-folder', 'Open a folder first, or try the sample project.');
    return all.filter((project) => !this.target || project.root === this.target.root);
  }

  private resolveUriTarget(uri: vscode.Uri): CommandTarget {
    const planMatch = this.projects.findPlanByUri(uri);
    if (planMatch) return { root: planMatch.project.root, planPath: planMatch.plan.path };
    const roadmapMatch = this.projects.findRoadmapByUri(uri);
    if (roadmapMatch) return { root: roadmapMatch.project.root, roadmap: roadmapMatch.roadmap };
    const directories = formatList(PLAN_DIRECTORIES, PLAN_DIRECTORIES.length);
    throw new RalphError(
      'not-a-plan',
      `${path.basename(uri.fsPath)} is not a plan. Plans are read from ${directories}.`,
    );
  }

  private formatLocation(project: Project, file: string): string {
    return escapeUiText(this.projects.all.length > 1 ? `${project.name}/${file}` : file);
  }

  private buildChoice<T>(
    project: Project,
    subject: Partial<CommandTarget>,
    label: string,
    description: string,
    rest: T,
  ): Choice<T> {
    const target = { ...subject, root: project.root };
    return {
      ...rest,
      project,
      target,
      label: escapeUiText(label),
      description: escapeUiText(toSingleLine(description)),
    };
  }
}
