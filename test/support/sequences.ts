// Random sequences of commands and git operations on a real repository, and the invariants that hold after each step.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import * as fc from 'fast-check';
import { RunStore } from '../../src/runs/journal/store';
import { createRunFinder, findRootRun } from '../../src/runs/model/tree';
import { buildPlanFile, buildRoadmapFile, CHECKPOINT, makeProject } from './project';

const PLANS_BY_PHASE = { 1: ['01-01', '01-02'], 2: ['02-01'] };
const BRANCHES = ['main', 'feature'];
/** A check that passes without the task's file, so that only git can show that the work is missing. */
const WEAK_TASK = { verify: '<automated>test -f base.txt</automated>' };
/** A shell starts faster than the scripted agent. Plan 02-01 is stuck while the file `$1` exists. */
const AGENT_SCRIPT = `prompt=$(cat)
if [ "$RALPH_PLAN" = 02-01 ] && [ -f "$1" ]; then echo 'EXIT_SIGNAL: STUCK: not yet'; exit; fi
case $RALPH_STAGE in
  task) echo done > "$RALPH_PLAN-1.txt";;
  verify) printf -- '---\\nstatus: passed\\n---\\nAll holds.\\n' > "$(echo "$prompt" | sed -n 's/.*Write .\\([^ ]*VERIFICATION.md\\).*/\\1/p' | head -n 1)";;
esac
printf -- '---\\nEXIT_SIGNAL: TASK_COMPLETE\\n---\\n'`;

export function createSequenceProject(isIgnored: boolean) {
  const project = makeProject({
    files: {
      'base.txt': '',
      ...(isIgnored && { '.gitignore': '.planning/\n' }),
      ...buildRoadmapFile('Nothing', 'Phase 1'),
      ...buildPlanFile('01-01', { tasks: [WEAK_TASK] }),
      ...buildPlanFile('01-02', { tasks: [WEAK_TASK], dependsOn: '01' }),
      ...buildPlanFile('02-01', { tasks: [WEAK_TASK, CHECKPOINT] }),
    },
  });
  project.configure({
    agent: { command: ['sh', '-c', AGENT_SCRIPT, 'agent', `${project.control}/stuck`] },
    loop: { review: 'later', stuckThreshold: 1 },
  });
  project.git('commit', '-qam', 'Configure');
  project.git('switch', '-qc', 'feature');
  project.commit({ 'feature.txt': '' });
  project.git('switch', '-q', 'main');
  return { ...project, isIgnored, store: new RunStore(project.state) };
}

const target = fc.constantFrom('01-01', '01-01', '01-02', '1', '1', '2', 'milestone', 'milestone');
/** An index into the root runs that the command can apply to, newest first. */
const runIndex = fc.nat(2).map(String);
const step = fc.oneof(
  { weight: 6, arbitrary: fc.tuple(fc.constantFrom('deliver', 'deliver', 'deliver', 'run'), target) },
  { weight: 7, arbitrary: fc.tuple(fc.constantFrom('undo', 'undo', 'undo', 'merge', 'merge', 'discard'), runIndex) },
  { weight: 5, arbitrary: fc.tuple(fc.constantFrom('switch', 'approve', 'revert', 'merge-early')) },
);
const startStep = fc.oneof(
  {
    weight: 4,
    arbitrary: fc.tuple(fc.constantFrom('deliver', 'deliver', 'run'), fc.constantFrom('01-01', '1', 'milestone')),
  },
  { weight: 1, arbitrary: fc.constant(['merge-early']) },
);

/** Half of the sequences start on both branches, since random switches seldom lead to work on both. */
export const sequenceArbitrary = fc
  .noBias(fc.tuple(fc.boolean(), fc.boolean(), startStep, startStep, fc.array(step, { minLength: 5, maxLength: 5 })))
  .map(([isIgnored, usesBothBranches, featureStep, mainStep, rest]) => ({
    isIgnored,
    steps: usesBothBranches ? [['switch'], featureStep, ['switch'], mainStep, ...rest.slice(1)] : [mainStep, ...rest],
  }));

/** A command may be refused, but not fail unexpectedly. */
async function runCommand(project, ...args) {
  const result = await project.runCli(...args);
  assert.notEqual(result.error?.code ?? result.run?.code, 'error', result.stderr);
  return result;
}

const mergeRun = (project, id) => runCommand(project, 'merge', id, '--allow-unreviewed');
const getCurrentBranch = (project) => project.read('.git/HEAD').trim().split('/').at(-1);

function selectRootRun(project, index, predicate) {
  const roots = project.store.list().filter((run) => !run.parent && predicate(run));
  return roots[Number(index) % roots.length];
}

const isOpen = ({ state }) => state !== 'merged' && state !== 'discarded';

const STEPS = {
  run: (project, name) => runCommand(project, 'run', name),
  async deliver(project, name) {
    const { run } = await runCommand(project, 'run', name, '--merge');
    if (run?.code === 'review') await mergeRun(project, run.id);
  },
  /** Merges phase 1 of a milestone whose phase 2 is stuck. */
  async 'merge-early'(project) {
    project.raise('stuck');
    const { run } = await runCommand(project, 'run', 'milestone');
    project.write({ stuck: null }, project.control);
    if (run) await mergeRun(project, run.id);
  },
  async merge(project, index) {
    const run = selectRootRun(project, index, (root) => isOpen(root) || root.needsProgressUpdate);
    if (run) await mergeRun(project, run.id);
  },
  async undo(project, index) {
    const run = selectRootRun(project, index, ({ state }) => state === 'merged');
    if (run) await runCommand(project, 'undo', run.id);
  },
  async discard(project, index) {
    const run = selectRootRun(project, index, isOpen);
    if (run) await runCommand(project, 'discard', run.id);
  },
  async approve(project) {
    for (const { id, questions } of project.store.list())
      for (const item of questions.filter(({ state }) => state === 'open'))
        await runCommand(project, 'approve', id, '--item', item.id);
  },
  switch: (project) => project.git('switch', '-q', getCurrentBranch(project) === 'main' ? 'feature' : 'main'),
  async revert(project) {
    if (!project.git('log', '-1', '--format=%s').startsWith('Merge')) return;
    project.git('revert', '--no-edit', '-m', '1', 'HEAD');
    const { runs } = await project.runCli('status');
    // Only Undo may update planning files that git does not track.
    for (const { id, parent, reason } of runs)
      if (!parent && reason.includes('its work is no longer on')) await project.expect(0, 'undo', id);
  },
};

export const runStep = (project, [name, argument]) => STEPS[name](project, argument);

/** `hasRecordedWork` is for readers of the planning files: ignored ones are shared by all branches. */
function observeGit(project) {
  const filesByBranch = Object.fromEntries(
    BRANCHES.map((branch) => [branch, project.git('ls-tree', '--name-only', branch).split('\n')]),
  );
  const hasWork = (planId, branch = getCurrentBranch(project)) => filesByBranch[branch].includes(`${planId}-1.txt`);
  const hasRecordedWork = (planId) =>
    project.isIgnored ? BRANCHES.some((branch) => hasWork(planId, branch)) : hasWork(planId);
  return { filesByBranch, hasWork, hasRecordedWork };
}

function assertSummaryMatchesAnswer(project, runs) {
  const [run, ...others] = runs.filter(({ plan, state }) => plan?.id === '02-01' && state === 'merged');
  if (!run || others.length || run.origin.branch !== getCurrentBranch(project)) return;
  if (findRootRun(run, createRunFinder(runs)).needsProgressUpdate) return;
  const expected = run.questions[0].state === 'open' ? /Pending review/ : /Passed in review/;
  assert.match(project.read(run.plan.summaryPath), expected, "the summary contradicts the user's answer");
}

export async function assertInvariants(project) {
  const { filesByBranch, hasWork, hasRecordedWork } = observeGit(project);
  assert.ok(!filesByBranch.main.includes('feature.txt'), "the feature branch's commit is on main");
  for (const [phase, planIds] of Object.entries(PLANS_BY_PHASE))
    if (project.read('.planning/ROADMAP.md').includes(`[x] **Phase ${phase}:`))
      for (const planId of planIds) assert.ok(hasRecordedWork(planId), `phase ${phase} is complete without ${planId}`);
  for (const { id, done } of (await project.runCli('plans')).plans)
    assert.equal(done, hasWork(id), `the summary of ${id} disagrees with git`);
  const runs = project.store.list();
  for (const { id, plan, state, origin } of runs)
    if (plan && state === 'merged') assert.ok(hasWork(plan.id, origin.branch), `${id} is merged without its work`);
  assert.ok(hasWork('01-01') || !hasWork('01-02'), '01-02 is merged without its dependency');
  assertSummaryMatchesAnswer(project, runs);
}

export function assertGsdAgreesWithGit(project, tool) {
  const { hasRecordedWork } = observeGit(project);
  const args = [tool, 'roadmap', 'analyze', '--cwd', project.dir];
  const { phases } = JSON.parse(execFileSync(process.execPath, args, { env: project.env, encoding: 'utf8' }));
  assert.equal(phases.length, Object.keys(PLANS_BY_PHASE).length);
  for (const phase of phases) {
    const planIds = PLANS_BY_PHASE[Number(phase.number)];
    const presentCount = planIds.filter(hasRecordedWork).length;
    assert.equal(phase.summary_count, presentCount, `GSD's count of finished plans in phase ${phase.number}`);
    if (phase.disk_status === 'complete' || phase.roadmap_complete)
      assert.equal(presentCount, planIds.length, `GSD reports phase ${phase.number} as complete`);
  }
}
