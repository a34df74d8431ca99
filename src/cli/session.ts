// State of one CLI invocation: resolves the names that the user typed, sends requests and prints the resulting runs.
import path from 'node:path';
import { Client } from '../client/client';
import { isRoadmapFile } from '../plans/formats/gsd/paths';
import type { Plan } from '../plans/model/types';
import { readPlans } from '../plans/project';
import { filterPhasesInRange } from '../plans/formats/gsd/roadmap/phase-dependencies';
import { findRoadmapRoot } from '../plans/formats/gsd/roadmap/read-roadmap';
import { resolveTarget } from '../plans/target';
import type { Run, RunSummary } from '../runs/model/model';
import { findSubjectPath, formatRunLabel } from '../runs/model/queries';
import { listChildRuns, listDescendantRuns } from '../runs/model/tree';
import type { Reply, Request, TargetRef } from '../runs/policy/requests';
import { getErrorCode, RalphError } from '../util/errors';
import { toPosix } from '../util/files';
import { followRun, getExitCode } from './follow';
import { runUntilInterrupted } from './interrupt';
import { EXIT, type Output } from './output';
import { describeRun } from './run-format';
import { toRunJson } from './run-json';

function throwUnknownRun(name: string): never {
  throw new RalphError(
    'unknown-run',
    `No run, plan or phase is called ${name}. \`ralph-worktrees status\` lists the runs.`,
  );
}

function isPlanInTarget(plan: Plan, { kind, path: targetPath, plans, range }: TargetRef): boolean {
  if (kind === 'plan' || kind === 'queue') return (plans ?? [targetPath]).includes(plan.path);
  if (plan.leftOutOfPhase) return false;
  if (kind === 'phase') return plan.folder === targetPath;
  if (plan.root !== targetPath || plan.archived || plan.phase === null) return false;
  return !range || filterPhasesInRange([{ number: plan.phase, name: '' }], ...range).length > 0;
}

export class Session {
  private readonly startedAt = new Date().toISOString();
  /** Read when the first target is parsed. */
  private plans: Plan[] | undefined;

  private constructor(
    readonly client: Client,
    private readonly output: Output,
  ) {}

  static async open(output: Output, directory = process.cwd()): Promise<Session> {
    return new Session(await Client.open(directory, output.host.runner), output);
  }

  /** For commands that show runs: first fetches the state of runs on GitHub Actions. */
  static async openFresh(output: Output): Promise<Session> {
    const session = await Session.open(output);
    if (session.client.hasRemoteRuns) await session.send({ type: 'wake' });
    return session;
  }

  parseTarget(name: string): TargetRef {
    const { projectRoot } = this.client;
    const [, first, last] = /^(\d[\w.]*?)\.\.(\d[\w.]*)$/.exec(name) ?? [];
    if (/^milestone$/i.test(name) || (first && last))
      return {
        kind: 'milestone',
        path: findRoadmapRoot(projectRoot),
        range: first && last ? [first, last] : undefined,
      };
    if (isRoadmapFile(name))
      return {
        kind: 'milestone',
        path: toPosix(path.relative(projectRoot, path.resolve(name, '..'))),
      };
    this.plans ??= readPlans(projectRoot);
    const resolvedTarget = resolveTarget(this.plans, name, { projectRoot, cwd: process.cwd() });
    return resolvedTarget.kind === 'plan'
      ? { kind: 'plan', path: resolvedTarget.plan.path }
      : { kind: 'phase', path: resolvedTarget.phase.folder };
  }

  /** Returns the unfinished plan files that a run of `target` would execute. */
  listOpenPlans(target: TargetRef): Plan[] {
    if (target.kind === 'task') return [];
    this.plans ??= readPlans(this.client.projectRoot);
    return this.plans.filter((plan) => !plan.done && isPlanInTarget(plan, target));
  }

  /**
   * Returns the run with id `name`, or the latest run of that target. For a phase without a run, returns the runs of
   * its plans.
   */
  listRunsByName(name: string): RunSummary[] {
    const runs = this.client.list();
    const exactMatch = runs.find(
      (run) => run.id === name || run.branch === name || (run.milestone && formatRunLabel(run) === name),
    );
    if (exactMatch) return [exactMatch];
    const unreadable = this.client.listUnreadableRuns().find(({ id }) => id === name);
    if (unreadable) throw new RalphError('journal', unreadable.reason);
    // Match issue names first, or `issue-7` would be parsed as phase 7 of a project whose code is "issue".
    const [, issueNumber] = /^(?:#|issue-)(\d+)$/.exec(name) ?? [];
    if (issueNumber) return [runs.find(({ issue }) => issue?.number === Number(issueNumber)) ?? throwUnknownRun(name)];
    try {
      const target = this.parseTarget(name);
      const latestRun = runs.find((run) => findSubjectPath(run) === target.path);
      if (latestRun && target.range) this.requireWithinRange(latestRun, target.range);
      return latestRun ? [latestRun] : runs.filter((run) => run.plan?.folder === target.path).reverse();
    } catch (error) {
      if (getErrorCode(error) !== 'unknown-target') throw error;
      // The plan may now be on another branch, or `name` may be an issue number.
      const isSameNumber = (number?: string | number): boolean =>
        number !== undefined && String(number).replace(/^0+/, '') === name.replace(/^0+/, '');
      const matchingRun = runs.find(
        ({ plan, phase, issue }) =>
          plan?.id === name ||
          plan?.path === name.split(path.sep).join('/') ||
          isSameNumber(phase?.number ?? issue?.number),
      );
      return [matchingRun ?? throwUnknownRun(name)];
    }
  }

  /** Throws unless all phases of the milestone `run` are within `range`. */
  private requireWithinRange(run: RunSummary, range: [string, string]): void {
    const phases = listChildRuns(run, this.client.findSummary).flatMap(({ phase }) => phase ?? []);
    if (filterPhasesInRange(phases, ...range).length === phases.length) return;
    const numbers = phases.map(({ number }) => number).join(', ');
    const remediation = 'Name that as `milestone`, or one phase by its number.';
    throw new RalphError(
      'unknown-run',
      `No run is of just ${range.join('..')}: the latest has phase ${numbers}. ${remediation}`,
    );
  }

  requireRunByName(name: string): RunSummary {
    const [run, ...others] = this.listRunsByName(name);
    if (!run) throw new RalphError('no-run', `${name} has no run yet. Start one with \`ralph-worktrees run ${name}\`.`);
    if (!others.length) return run;
    const ids = [run, ...others].map((candidate) => candidate.plan?.id).join(', ');
    throw new RalphError(
      'no-run',
      `Phase ${name} has not been run as a whole. Name one of its plans (${ids}), or run the phase.`,
    );
  }

  /** Ctrl-C cancels the request. */
  send(request: Request): Promise<Reply> {
    return runUntilInterrupted(async (signal) => {
      const reply = await this.client.send(request, signal).finally(() => this.client.waitForRunnerExit(signal));
      for (const message of reply.messages) this.output.printProgress(message);
      const [run] = reply.runs;
      // The run started before the request could be cancelled, so stop it.
      if (signal.aborted && run && ['start', 'prp', 'resume'].includes(request.type))
        await this.client.send({ type: 'stop', run });
      return reply;
    });
  }

  /** Prints the runs, each group followed by its children. */
  showRuns(ids: string[], describe: (run: Run) => string = describeRun): void {
    const requestedRuns = ids.flatMap((id) => this.client.findRun(id) ?? []);
    const runs = requestedRuns.flatMap((run) => [
      run,
      ...listDescendantRuns(run, this.client.findRun).filter(({ id }) => !ids.includes(id)),
    ]);
    if (this.output.wantsJson) this.output.printJson({ runs: runs.map((run) => toRunJson(run, this.client)) });
    else if (runs.length) this.output.printProgress(runs.map(describe).join('\n'));
  }

  /** Sends a request that starts or resumes a run, and follows the run until it halts. Resolves to the exit code. */
  async sendAndFollow(request: Request, detach = false): Promise<number> {
    const { runs } = await this.send(request);
    const [id] = runs;
    // Do not follow a run that was dispatched to GitHub Actions: it needs no open terminal.
    const run =
      id && !detach && !this.client.findSummary(id)?.remoteSession
        ? await followRun(this.client, this.output, id, { since: this.startedAt, stopOnInterrupt: true })
        : null;
    if (run) await this.client.waitForRunnerExit();
    if (run && !this.output.wantsJson) this.output.printProgress('');
    this.showRuns(runs);
    return run ? getExitCode(run) : EXIT.done;
  }
}
