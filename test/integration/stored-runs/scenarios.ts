// Every state in which release 0.1.0 can leave a run: how a release reaches it, and what finishes the run.
import { waitUntil } from '../../support/temp';

const START = {
  plan: ['run', '02-01'],
  phase: ['run', '2'],
  prp: ['prp', 'Greet people'],
  milestone: ['run', 'milestone'],
};
const ALL_KINDS = ['plan', 'phase', 'prp'];

/** The stages that remain once the interrupted job is accepted, and the same with a retry of that job. */
const STAGES_AFTER_JOB = { plan: [], phase: ['verify'], prp: ['review'] };
const STAGES_WITH_RETRY = { plan: ['task'], phase: ['task', 'verify'], prp: ['implement', 'review'] };

export const buildHaltSetUp = (code, flag?) => async (project, start) => {
  if (flag) project.raise(flag);
  await project.expect(code, ...start);
};

export async function killRunnerAtFlag(project, flag, command) {
  project.raise(flag);
  const pendingCommand = project.runCli(...command);
  await project.waitUntilRaised('held');
  await project.killRunner();
  await pendingCommand;
}

export const runToCompletion = async (project, start) => (await project.expect(0, ...start)).run.id;

async function pauseRun(project, start) {
  project.raise('hold-first');
  const { id } = (await project.expect(0, ...start, '--detach')).run;
  await project.waitUntilRaised('held');
  const paused = project.expect(0, 'pause', id);
  await project.waitUntilPausing();
  project.raise('go');
  await paused;
}

async function createMergeConflict(project, start) {
  project.raise('conflict');
  const id = await runToCompletion(project, start);
  project.commit({ 'shared.txt': 'mine\n' });
  await project.expect(3, 'merge', id);
}

async function killAsBranchMoves(project, start) {
  const id = await runToCompletion(project, start);
  const hook = '.git/hooks/reference-transaction';
  project.write({
    [hook]: `#!/bin/sh
test "$1" = committed && grep -q refs/heads/main || exit 0
touch ../control/held
until test -f ../control/go; do sleep 0.02; done
`,
  });
  await killRunnerAtFlag(project, 'hold-branch', ['merge', id]);
  project.write({ [hook]: null });
}

async function runUntilIssueGate(project) {
  await project.expect(3, 'prp', '7');
  // The runner keeps polling for an answer until the machine is shut down.
  await waitUntil(() => project.killRunner('SIGTERM'), 'the runner');
}

const KEEP_BOTH = ['reject', '--note', 'Keep both'];

/**
 * - `kinds`: the run kinds that can stop there
 * - `prepare(project, start, github)`: brings the release to that point
 * - `state`, `gate`: what the run then shows
 * - `next`: the command that continues it
 * - `agents`: the stages that it may still run, in order
 * - `has`: the files that must end up on main, with null for those that must not
 */
const STOP_POINTS = {
  generated: {
    kinds: ['plan', 'phase'],
    prepare: (project, [, target]) => project.expect(0, 'generate', target),
    state: 'ready',
    next: ['run'],
    agents: { plan: ['task', 'task'], phase: ['task', 'task', 'task', 'verify'] },
  },
  'checkpoint-gate': {
    kinds: ['plan', 'phase'],
    checkpoint: true,
    prepare: buildHaltSetUp(3),
    gate: 'checkpoint',
    agents: STAGES_AFTER_JOB,
  },
  'held-gate': {
    kinds: ALL_KINDS,
    prepare: buildHaltSetUp(3, 'cheat'),
    gate: 'held',
    agents: STAGES_AFTER_JOB,
    has: { 'sum.test.js': null },
  },
  'permission-gate': {
    kinds: ALL_KINDS,
    claude: true,
    attempts: 1,
    prepare: buildHaltSetUp(3),
    gate: 'permission',
    agents: STAGES_WITH_RETRY,
  },
  'conflict-gate': {
    kinds: ALL_KINDS,
    attempts: 1,
    prepare: createMergeConflict,
    gate: 'conflict',
    next: KEEP_BOTH,
    agents: ['repair'],
    has: { 'shared.txt': 'both\n' },
  },
  'conflict-gate-between-plans': {
    kinds: ['phase'],
    sideBySide: true,
    attempts: 1,
    prepare: buildHaltSetUp(3, 'conflict'),
    gate: 'conflict',
    next: KEEP_BOTH,
    agents: ['repair', 'verify'],
    has: { 'shared.txt': 'both\n' },
  },
  'verification-gate': { kinds: ['phase'], prepare: buildHaltSetUp(3, 'no-report'), gate: 'verification' },
  'plan-gate': {
    kinds: ['prp'],
    gates: { plan: true },
    prepare: runUntilIssueGate,
    gate: 'plan',
    agents: STAGES_WITH_RETRY,
  },
  'pr-gate': { kinds: ['prp'], gates: { pr: true }, prepare: runUntilIssueGate, gate: 'pr' },
  stuck: { kinds: ALL_KINDS, prepare: buildHaltSetUp(1, 'give-up'), state: 'stuck', agents: STAGES_WITH_RETRY },
  paused: {
    kinds: ALL_KINDS,
    prepare: pauseRun,
    state: 'paused',
    agents: { plan: ['task'], phase: ['task', 'task', 'verify'], prp: ['plan', 'implement', 'review'] },
  },
  'killed-in-agent': {
    kinds: ALL_KINDS,
    prepare: (project, start) => killRunnerAtFlag(project, 'hold-agent', start),
    state: 'interrupted',
    agents: STAGES_WITH_RETRY,
    has: { 'half.txt': 'half done\n' },
  },
  'killed-before-verdict': {
    kinds: ALL_KINDS,
    prepare: (project, start) => killRunnerAtFlag(project, 'hold-verdict', start),
    state: 'interrupted',
    agents: STAGES_AFTER_JOB,
  },
  'killed-in-integration': {
    kinds: ['phase'],
    sideBySide: true,
    prepare: (project, start) => killRunnerAtFlag(project, 'hold-merge', start),
    state: 'interrupted',
    agents: STAGES_AFTER_JOB,
  },
  'killed-in-merge': {
    kinds: ALL_KINDS,
    async prepare(project, start) {
      const id = await runToCompletion(project, start);
      // With main where it was, the merge would be a tree that has passed already.
      project.commit({ 'mine.txt': 'mine\n' });
      await killRunnerAtFlag(project, 'hold-merge', ['merge', id]);
    },
    state: 'interrupted',
    has: { 'mine.txt': 'mine\n' },
  },
  'killed-as-branch-moved': { kinds: ALL_KINDS, prepare: killAsBranchMoves, state: 'interrupted' },
  done: { kinds: ALL_KINDS, prepare: runToCompletion, state: 'done', next: ['merge'] },
  merged: {
    kinds: ALL_KINDS,
    prepare: async (project, start) => project.expect(0, 'merge', await runToCompletion(project, start)),
    state: 'merged',
  },
};

/** Builds one scenario for each kind of each stop point. */
export const buildScenarios = (stopPoints) =>
  Object.entries(stopPoints).flatMap(([stopPoint, { kinds, agents = [], ...rest }]) =>
    kinds.map((kind) => ({
      name: `${kind}-${stopPoint}`,
      kind,
      start: START[kind],
      state: 'waiting',
      next: [rest.gate ? 'approve' : 'resume'],
      agents: agents[kind] ?? agents,
      ...rest,
    })),
  );

export const SCENARIOS = buildScenarios(STOP_POINTS);
