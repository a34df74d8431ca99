// Applies requests and agent results to the reference model, and appends the runner's events to in-memory journals.
import { eventSchema } from '../../../src/runs/model/events';
import { foldEntry } from '../../../src/runs/model/fold';
import type { Run } from '../../../src/runs/model/model';
import { formatRunLabel } from '../../../src/runs/model/queries';
import { inheritMergeState } from '../../../src/runs/model/tree';
import { buildPlanDependencies, listPlanPaths, listRequiredPlans } from '../../../src/runs/policy/dependencies';
import {
  getRoot,
  isMerged,
  listPlanIds,
  listStuckPlans,
  listTree,
  type ModelRun,
  PLANS_BY_PHASE,
  TASK_COUNT,
} from './reference-model';

const DEPENDENCIES = buildPlanDependencies(
  [
    { path: '01-01', folder: '01', dependencies: [] },
    { path: '01-02', folder: '01', dependencies: ['01-01'] },
    { path: '02-01', folder: '02', dependencies: [] },
  ],
  [
    { number: '01', folder: '01', dependsOn: [] },
    { number: '02', folder: '02', dependsOn: ['01'] },
  ],
);
const TASK = { name: 'Task', type: 'auto', human: false, text: '', files: [], verify: [], sections: [], options: [] };
const SPEC = { checklist: false, files: [], context: [], authorRoots: [], validation: null, setup: null };
const AGENT_ENDING = { outcome: 'finished', reason: '', message: '', tokens: null, denials: [], mayHaveStrayed: false };
const JUDGEMENT = { reason: '', checks: [], findings: [], remarks: [], files: [] };

const isOpen = (run: ModelRun) => run.state !== 'discarded' && !isMerged(run);
const listMemberSubjects = (subject: string): string[] =>
  subject === 'milestone' ? Object.keys(PLANS_BY_PHASE) : (PLANS_BY_PHASE[subject] ?? []);

export class SimulatedRunner {
  readonly models: ModelRun[] = [];
  private readonly folded = new Map<string, Run>();
  private commitCount = 0;

  readonly find = (id: string) => inheritMergeState(this.folded.get(id), (other) => this.folded.get(other));

  private record({ id }: ModelRun, event: object) {
    const entry = { ...eventSchema.parse(event), v: 1, at: '2026-01-01T00:00:00.000Z' };
    this.folded.set(id, foldEntry(this.folded.get(id) ?? null, entry));
  }

  private createCommit = () => `commit-${++this.commitCount}`;

  private setState(run: ModelRun, state: ModelRun['state']) {
    run.wasStuck = state === 'stopped' && (run.state === 'stuck' || run.wasStuck);
    run.state = state;
    this.record(run, { type: 'state', state, reason: '', ...(run.wasStuck && { code: 'was-stuck' }) });
  }

  private isComplete(subject: string): boolean {
    const members = listMemberSubjects(subject);
    if (members.length) return members.every((member) => this.isComplete(member));
    return this.models.some((run) => run.isMarked && listPlanIds(run).includes(subject));
  }

  /** Returns the subject's open run, or creates one. */
  ensureRun(subject: string): ModelRun {
    const existing = this.models.findLast((run) => run.subject === subject && isOpen(run));
    if (existing) return existing;
    const [id, isPlan, isPhase] = [`run-${this.models.length}`, subject.includes('-'), subject in PLANS_BY_PHASE];
    const run: ModelRun = {
      ...{ id, subject, isPlan, parent: null, children: [], state: 'ready', wasStuck: false, isIntegrated: false },
      ...{ iterationCount: 0, acceptedCommits: [], billedTo: null, isOnBranch: false, isMarked: false },
    };
    this.models.push(run);
    const [phase, number] = subject.split('-');
    this.record(run, {
      ...{ type: 'created', id, title: subject, worktree: id, branch: id, issue: null, request: '' },
      kind: isPlan ? 'plan' : isPhase ? 'phase' : 'milestone',
      origin: { checkout: 'shop', subfolder: '', branch: 'main' },
      plan: isPlan ? { path: subject, id: subject, phase, number, folder: phase, summaryPath: 'SUMMARY.md' } : null,
      phase: isPhase ? { number: subject, name: subject, folder: subject } : null,
      ...(subject === 'milestone' && { milestone: { root: '.planning' } }),
    });
    const tasks = Array(isPlan ? TASK_COUNT : 0).fill({ ...TASK, ticked: false });
    this.record(run, { type: 'specified', spec: { ...SPEC, tasks } });
    return run;
  }

  /** A group adopts the open runs of its members, and replaces those that were discarded. */
  private addMembers(group: ModelRun) {
    group.children = listMemberSubjects(group.subject).flatMap((subject) => {
      const member = group.children.find((child) => child.subject === subject && child.state !== 'discarded');
      if (member || this.isComplete(subject)) return member ?? [];
      const run = this.ensureRun(subject);
      if (run.parent || run.isMarked || this.find(group.id).skipped.includes(run.id)) return [];
      run.parent = run.billedTo = group;
      this.record(run, { type: 'joined', parent: group.id });
      return run;
    });
    this.record(group, { type: 'enlisted', runs: group.children.map(({ id }) => id) });
  }

  private launch(run: ModelRun) {
    if (run.isIntegrated) return;
    if (!run.isPlan) this.addMembers(run);
    this.setState(run, 'running');
    for (const child of run.children) this.launch(child);
  }

  /** Finishes what has no work left, and halts a group none of whose members is running. */
  private updateStates(run: ModelRun) {
    for (const child of run.children) this.updateStates(child);
    if (run.state !== 'running') return;
    const isFinished = run.isPlan
      ? run.acceptedCommits.length === TASK_COUNT
      : run.children.every(({ isIntegrated }) => isIntegrated);
    if (isFinished) {
      run.isIntegrated = run.parent !== null;
      if (run.parent) this.record(run, { type: 'integrated', commit: this.createCommit() });
      this.setState(run, 'done');
    } else if (!run.isPlan && run.children.every(({ state }) => state !== 'running')) this.setState(run, 'stuck');
  }

  start(subject: string) {
    if (!this.isComplete(subject)) this.apply('resume', this.ensureRun(subject));
  }

  finishIteration(run: ModelRun, isAccepted: boolean) {
    const [task, commit] = [run.acceptedCommits.length, this.createCommit()];
    this.record(run, { type: 'iteration-started', stage: 'task', job: `task-${task}`, title: '', task, from: '' });
    this.record(run, { type: 'agent-ended', ...AGENT_ENDING, costUsd: 1 });
    this.record(run, {
      type: 'judged',
      ...JUDGEMENT,
      ...(isAccepted ? { verdict: 'verified', commit } : { verdict: 'failed' }),
    });
    run.iterationCount++;
    if (isAccepted) run.acceptedCommits.push(commit);
    else this.setState(run, 'stuck');
    this.updateStates(getRoot(run));
  }

  /** Makes the journal agree with the user's branch, as every request does first. */
  reconcile(root: ModelRun) {
    const { state } = this.find(root.id);
    if (state === 'merged' && !root.isOnBranch) this.record(root, { type: 'undone', commit: 'tip', byHand: true });
    if (state === 'done' && root.isOnBranch)
      this.record(root, { type: 'merged', commit: 'tip', lacksTicks: !root.isMarked });
  }

  observe(run: ModelRun) {
    const { id, isMarked, isOnBranch } = run;
    const planPaths = new Set(listPlanPaths(this.find(id), this.find));
    const dependants = this.models
      .filter((other) => other !== run && other.isOnBranch)
      .map((other) => this.find(other.id))
      .filter((other) => !listRequiredPlans(listPlanPaths(other, this.find), DEPENDENCIES).isDisjointFrom(planPaths));
    return {
      hasStaleProgress: isMarked && !isOnBranch && this.find(id).needsProgressUpdate,
      mergedDependants: isOnBranch ? dependants.map(formatRunLabel) : [],
    };
  }

  /** Performs a request that `decideRequest` has allowed. */
  apply(action: string, run: ModelRun) {
    const root = getRoot(run);
    const [stuckPlan] = listStuckPlans(run);
    if (action === 'accept') {
      const [index, commit] = [stuckPlan.acceptedCommits.length, this.createCommit()];
      this.record(stuckPlan, { type: 'adopted', commit, tasks: [{ index, verified: false, reason: '' }] });
      stuckPlan.acceptedCommits.push(commit);
    } else if (action === 'skip') {
      const group = stuckPlan.parent;
      group.children = group.children.filter((child) => child !== stuckPlan);
      const skipped = [...this.find(group.id).skipped, stuckPlan.id];
      this.record(group, { type: 'enlisted', runs: group.children.map(({ id }) => id), skipped });
      this.record(stuckPlan, { type: 'left' });
      stuckPlan.parent = null;
      this.setState(stuckPlan, 'paused');
    } else if (action === 'pause' || action === 'stop') {
      for (const member of listTree(root))
        if (member.state === 'running' || (action === 'stop' && member.state === 'stuck'))
          this.setState(member, action === 'pause' ? 'paused' : 'stopped');
    } else if (action === 'rewind') {
      run.acceptedCommits = [];
      this.record(run, { type: 'rewound', iteration: 0, commit: 'base' });
      this.setState(run, 'paused');
    } else if (action === 'merge' && run.state === 'done') {
      run.isOnBranch = run.isMarked = true;
      this.record(run, { type: 'merged', commit: this.createCommit() });
    } else if (action === 'undo') {
      run.isOnBranch = run.isMarked = run.wasReverted = false;
      this.record(run, { type: 'undone', commit: this.createCommit() });
    } else if (action === 'discard') {
      for (const member of listTree(run)) {
        Object.assign(member, { state: 'discarded', wasStuck: false });
        this.record(member, { type: 'discarded' });
      }
    } else if (action === 'note') this.record(run, { type: 'steered', text: 'Use tabs.' });
    if (['resume', 'accept', 'skip'].includes(action) && isOpen(root) && root.state !== 'done') this.launch(root);
    this.updateStates(root);
  }
}
