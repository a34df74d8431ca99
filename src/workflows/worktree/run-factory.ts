// Creates the journal of a new run, with unique branch and worktree names.
import { randomBytes } from 'node:crypto';
import type { Config } from '../../config/schema';
import { getCurrentBranch, listBranches, listWorktrees } from '../../git/repository';
import { hasReusedPath } from '../../planning/plan-matcher';
import { buildRunSpec, type ProjectCommands, readProjectCommands } from '../../planning/run-spec';
import { capturePlanning } from '../../planning/snapshot';
import type { Roadmap } from '../../plans/formats/gsd/roadmap/read-roadmap';
import type { Plan } from '../../plans/model/types';
import type { RunContext, RunRepository, Services } from '../../run-context/context';
import type { EventOf, Origin, PhaseRef } from '../../runs/model/events';
import type { RunSummary } from '../../runs/model/model';
import { findSubjectPath, isClosed } from '../../runs/model/queries';
import { getOriginDirectory } from '../../runs/model/paths';
import { isRunInProject, type ProjectRef } from '../../runs/policy/requests';
import { RalphError } from '../../util/errors';
import { formatList } from '../../util/format';
import { chooseNames, resolveWorktreeRoot, type Subject, toPlanSubject, toSlug } from '../../worktrees/names';

type RunDescription = Pick<EventOf<'created'>, 'title'> &
  Partial<Pick<EventOf<'created'>, 'plan' | 'phase' | 'milestone' | 'issue' | 'request'>>;

/** Creates runs for one project. Queries git once, regardless of the number of runs. */
export class RunFactory {
  private constructor(
    private readonly services: Services,
    private readonly origin: Origin,
    private readonly config: Config,
    private readonly commands: ProjectCommands,
    private readonly taken: { branches: string[]; worktrees: string[] },
  ) {}

  static async open(
    services: Services,
    project: ProjectRef & { branch?: string },
    config: Config,
  ): Promise<RunFactory> {
    const { checkout, subfolder } = project;
    const [branch, branches, worktrees] = await Promise.all([
      project.branch ?? getCurrentBranch(checkout),
      listBranches(checkout),
      listWorktrees(checkout),
    ]);
    const taken = { branches, worktrees: worktrees.map((worktree) => worktree.path) };
    const origin = { checkout, subfolder, branch };
    const commands = readProjectCommands((await capturePlanning(origin)).directory, config);
    return new RunFactory(services, origin, config, commands, taken);
  }

  createRun(subject: Subject, label: string, description: RunDescription, plan?: Plan): RunContext {
    const { origin, config, services } = this;
    // A run without a worktree may still need its branch and worktree names.
    const otherRuns = services.listRuns().filter((run) => run.hasWorktree || run.state !== 'discarded');
    const names = chooseNames(
      subject,
      { checkout: origin.checkout, root: resolveWorktreeRoot(origin.checkout, config.worktree.root) },
      {
        branches: [...this.taken.branches, ...otherRuns.map((run) => run.branch)],
        worktrees: [...this.taken.worktrees, ...otherRuns.map((run) => run.worktree)],
      },
    );
    const id = `${toSlug(label)}-${randomBytes(3).toString('hex')}`;
    const defaults = { plan: null, phase: null, issue: null, request: '' };
    const ctx = services.create({
      type: 'created',
      id,
      kind: subject.kind,
      origin,
      ...names,
      ...defaults,
      ...description,
    });
    ctx.record({ type: 'specified', spec: buildRunSpec(getOriginDirectory(origin), this.commands, plan) });
    return ctx;
  }

  /** Returns the plan's unmerged run, or creates one. */
  ensurePlanRun(plan: Plan): RunContext {
    const existing = this.findRunOnBranch(plan.path);
    if (existing) requireSamePlan(existing, plan);
    return existing ? this.services.getContext(existing.id) : this.createPlanRun(plan);
  }

  /** `request` is the description of a New Task. */
  createPlanRun(plan: Plan, request = ''): RunContext {
    const { path, id, phase, number, folder, summaryPath, predecessors, title } = plan;
    const description = {
      title,
      request,
      plan: { path, id, phase, number, folder, summaryPath, ...(predecessors && { predecessors }) },
    };
    return this.createRun(toPlanSubject(plan), id, description, plan);
  }

  /** `openPlans` are those of `planPaths` that it will run. */
  ensureQueueRun(key: string, planPaths: string[], openPlans: Plan[]): RunContext {
    const existing = this.findRunOnBranch(key);
    if (existing) return this.services.getContext(existing.id);
    const name = formatList(
      openPlans.map(({ id }) => id),
      3,
    );
    const phase = { number: 'queue', name, folder: key, queue: planPaths };
    return this.createRun({ kind: 'phase', phase: null }, 'queue', { title: name, phase });
  }

  ensurePhaseRun({ number, name, folder }: PhaseRef): RunContext {
    const existing = this.findRunOnBranch(folder);
    if (existing) return this.services.getContext(existing.id);
    return this.createRun({ kind: 'phase', phase: number }, `phase-${number}`, {
      title: name || `Phase ${number}`,
      phase: { number, name, folder },
    });
  }

  /** A run of another branch is not reused, since it contains that branch's commits. */
  private findRunOnBranch(path: string): RunSummary | undefined {
    return listUnmergedRuns(this.services, this.origin, path).find(
      ({ origin }) => origin.branch === this.origin.branch,
    );
  }

  ensureMilestoneRun({ root, title }: Roadmap): RunContext {
    const existing = this.findRunOnBranch(root);
    if (existing) return this.services.getContext(existing.id);
    return this.createRun({ kind: 'milestone' }, 'milestone', { title, milestone: { root } });
  }
}

/** Throws `refused` if `plan` has only reused the path of the unmerged `run`. A path has one such run at a time. */
export function requireSamePlan(run: RunSummary, plan: Plan): void {
  if (!hasReusedPath(run, plan)) return;
  throw new RalphError(
    'refused',
    `The unmerged run ${run.id} is of an earlier plan named ${plan.id}, which is archived. Merge or discard it first.`,
  );
}

function listUnmergedRuns(services: RunRepository, project: ProjectRef, path: string): RunSummary[] {
  return services
    .listRuns()
    .filter((run) => isRunInProject(run, project) && findSubjectPath(run) === path && !isClosed(run));
}

export function findUnmergedRun(services: RunRepository, project: ProjectRef, path: string): RunSummary | undefined {
  return listUnmergedRuns(services, project, path)[0];
}
