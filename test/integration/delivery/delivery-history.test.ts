// Seeded random merges, undos and rewrites of main, around a milestone. RALPH_HISTORY_ROUNDS and RALPH_HISTORY_SEED set
// the round count and the seed.
import assert from 'node:assert/strict';
import * as fc from 'fast-check';
import { buildPlanFile, buildRoadmapFile, DECISION, makeProject } from '../../support/project';

const ROUNDS = Number(process.env.RALPH_HISTORY_ROUNDS ?? 3);
const SEED = Number(process.env.RALPH_HISTORY_SEED ?? 1);
const WORK_FILES = ['01-01-1.txt', '02-01-1.txt', '03-01-1.txt'];

/** The first two phases each wait for a decision, so that main can change before the next phase merges from it. */
async function createContext() {
  const decisionOptions = { tasks: [{}, DECISION] };
  const files = {
    ...buildRoadmapFile('Nothing', 'Phase 1', 'Phase 2'),
    ...buildPlanFile('01-01', decisionOptions),
    ...buildPlanFile('02-01', decisionOptions),
    ...buildPlanFile('03-01'),
  };
  const project = makeProject({ files });
  const root = project.git('rev-parse', 'HEAD');
  project.commit({ 'mine-0.js': '' }, 'Mine');
  const { id } = (await project.expect(3, 'run', 'milestone')).run;
  const context = {
    project,
    root,
    id,
    count: 0,
    /** The tip of main before each action that moved it. */
    before: [],
    isUserCommit: () => project.git('log', '-1', '--format=%s') === 'Mine',
    listTreeEntries: (pattern) =>
      project
        .git('ls-tree', '-r', 'main')
        .split('\n')
        .filter((line) => pattern.test(line)),
    /** Lists the partial merges, oldest first, and then the milestone. */
    async listRootRuns() {
      const runs = (await project.runCli('status')).runs.filter(({ parent }) => !parent).reverse();
      return [...runs.slice(1), runs[0]];
    },
    /** Runs the CLI, and asserts that it changed none of the user's files. */
    async runCommand(...args) {
      const userFiles = context.listTreeEntries(/mine-/);
      const result = await project.runCli(...args);
      assert.notEqual(result.error?.code ?? result.run?.code, 'error', result.stderr);
      assert.deepEqual(context.listTreeEntries(/mine-/), userFiles, args.join(' '));
      return result;
    },
  };
  return context;
}

const createMergeAction = (strategy) => (context) => context.runCommand('merge', context.id, '--strategy', strategy);

async function continueRun(context) {
  const { code } = await context.runCommand('approve', context.id, '--note', 'Redis');
  if (code === 1 || code === 2) await context.runCommand('resume', context.id);
}

const ACTIONS = {
  continueRun,
  merge: createMergeAction('merge'),
  squash: createMergeAction('squash'),
  rebase: createMergeAction('rebase'),
  async undo(context) {
    const lastMerged = (await context.listRootRuns()).findLast(({ state }) => state === 'merged');
    if (lastMerged) await context.runCommand('undo', lastMerged.id);
  },
  commit: (context) => context.project.commit({ [`mine-${++context.count}.js`]: `${context.count}` }, 'Mine'),
  edit: (context) => context.project.commit({ 'mine-0.js': `edit ${++context.count}` }, 'Mine'),
  amend(context) {
    if (!context.isUserCommit()) return;
    context.project.git('reset', '-q', '--hard', 'HEAD~');
    ACTIONS.commit(context);
  },
  revert: (context) => context.isUserCommit() && context.project.git('revert', '--no-edit', 'HEAD'),
  reset: (context) => context.before.length && context.project.git('reset', '-q', '--hard', context.before.pop()),
  /** As `pull --rebase` does: every commit gets another hash, and merges are flattened. */
  pull({ project, root, count }) {
    project.git('switch', '-qC', 'upstream', root);
    project.commit({ [`mine-upstream-${count}.js`]: '' }, 'Theirs');
    project.git('switch', '-q', 'main');
    try {
      project.git('rebase', '-q', 'upstream');
    } catch {
      project.git('rebase', '--abort');
    }
  },
};

async function applyAction(context, action) {
  const tip = context.project.git('rev-parse', 'HEAD');
  await ACTIONS[action](context);
  if (action !== 'reset' && context.project.git('rev-parse', 'HEAD') !== tip) context.before.push(tip);
}

async function finishMilestone(context) {
  for (let attempt = 0; attempt < 6; attempt++) {
    const unmergedRun = (await context.listRootRuns()).find(({ state }) => state !== 'merged');
    if (!unmergedRun) return;
    await (unmergedRun.state === 'done'
      ? context.runCommand('merge', unmergedRun.id, '--strategy', 'merge')
      : continueRun(context));
  }
  assert.fail(JSON.stringify((await context.listRootRuns()).map(({ id, state, reason }) => [id, state, reason])));
}

describe("a milestone under random changes to main's history", () => {
  const actionTriple = fc.array(fc.constantFrom(...Object.keys(ACTIONS)), { minLength: 3, maxLength: 3 });
  const samples = fc.sample(fc.noBias(fc.tuple(actionTriple, actionTriple, actionTriple, actionTriple)), {
    seed: SEED,
    numRuns: ROUNDS,
  });
  for (let index = 0; index < ROUNDS; index++) {
    it(`round ${index + 1} of seed ${SEED}`, async function () {
      const [a, b, c, d] = (await samples)[index];
      const actions = [...a, 'continueRun', ...b, 'continueRun', ...c, ...d];
      this.test.title += `: ${actions.join(', ')}`;
      const context = await createContext();
      for (const action of actions) await applyAction(context, action);
      await finishMilestone(context);
      assert.deepEqual(context.project.git('ls-files', '*.txt').split('\n'), WORK_FILES);
      assert.deepEqual(
        context.project.listAgentCalls().filter(({ stage }) => stage === 'repair'),
        [],
      );
    });
  }
});
