// Kills the runner at seeded random points. RALPH_CRASH_ROUNDS and RALPH_CRASH_SEED make a longer or another run.
import assert from 'node:assert/strict';
import path from 'node:path';
import { pathToFileURL } from 'node:url';
import * as fc from 'fast-check';
import { buildPlanFile, CHECKPOINT, listProcessesUnder, listTaskStates, makeProject } from '../../support/project';
import { waitUntil } from '../../support/temp';

const ROUNDS = Number(process.env.RALPH_CRASH_ROUNDS ?? 2);
const SEED = Number(process.env.RALPH_CRASH_SEED ?? 1);
const KILLS = 3;

/** Generates each round's kill points, in the format of kill-points.mjs, for a run with a minimum count of events. */
function sampleKillPoints(milestones) {
  const point = fc.record({
    milestones: fc.integer({ min: 1, max: milestones - 1 }),
    steps: fc.integer({ min: 0, max: 30 }),
  });
  const points = fc.noBias(fc.array(point, { minLength: KILLS, maxLength: KILLS }));
  const samples = fc.sample(points, { seed: SEED, numRuns: ROUNDS });
  return Array.from({ length: ROUNDS }, async (_, round) =>
    (await samples)[round].sort((a, b) => a.milestones - b.milestones),
  );
}

/** Each kill came after the run was created, and before the last of its work was recorded. */
function assertKilledMidRun(project) {
  const kills = (project.read('kills', project.control) ?? '').split('\n').filter(Boolean);
  const times = project
    .listEvents()
    .flatMap(({ type, at }) => (['created', 'summarised', 'merged'].includes(type) ? at : []));
  assert.equal(kills.length, KILLS, 'every kill point was reached');
  for (const at of kills) assert.ok(times[0] <= at && at < times.at(-1), `no work was in progress at ${at}`);
}

function configureKillPoints(project, points) {
  project.env.NODE_OPTIONS = `--import ${pathToFileURL(path.join(__dirname, 'kill-points.mjs'))}`;
  project.env.RALPH_KILL_POINTS = JSON.stringify({ points, log: path.join(project.control, 'kills') });
}

async function retryUntilExitCode(project, expectedCode, args) {
  // A command whose runner dies before it answers starts another, so one command may see several kills.
  for (let tries = 0; ; tries++) {
    const result = await project.runCli(...args);
    const { code, run, stderr } = result;
    if (code === expectedCode) return result;
    assert.deepEqual([code, run?.state, tries < KILLS], [1, 'interrupted', true], stderr);
  }
}

async function assertSurvived(project) {
  assertKilledMidRun(project);
  await waitUntil(() => !listProcessesUnder(project.root).length, 'every process to end');
  assert.equal(project.read('runner.log', project.state), '');
}

async function runThroughKills(project, args, points) {
  configureKillPoints(project, points);
  await retryUntilExitCode(project, 0, args);
  await assertSurvived(project);
}

function assertOneCommitPerTask(project, runs, branch) {
  const commits = project
    .git('log', '--format=%H %s', branch)
    .split('\n')
    .filter((line) => line.includes(': Write '));
  const recorded = runs.flatMap((run) =>
    run.tasks.map((task, index) => `${task.commit} feat(${run.plan}): Write ${run.plan}-${index + 1}.txt`),
  );
  assert.deepEqual(commits.sort(), recorded.sort());
}

describe('kill -9 at random points', () => {
  sampleKillPoints(15).forEach((killsPromise, round) => {
    it(`of a plan, round ${round + 1} of seed ${SEED}`, async () => {
      const kills = await killsPromise;
      const project = makeProject({
        built: true,
        files: buildPlanFile('02-01', { tasks: 4 }),
        config: { loop: { validation: ['true'], pipeline: true }, worktree: { setup: ['true'] } },
      });
      project.write({ 'mine.txt': 'uncommitted' });
      const before = project.getCheckoutState();
      await runThroughKills(project, ['run', '02-01'], kills);
      const { runs } = await project.runCli('status');
      assert.equal(runs.length, 1);
      assertOneCommitPerTask(project, runs, runs[0].branch);
      assert.equal(project.listCommitSubjects(`main..${runs[0].branch}`).length, 5);
      assert.deepEqual(project.getCheckoutState(), before);
    });
  });

  sampleKillPoints(41).forEach((killsPromise, round) => {
    it(`of a phase and its merges, round ${round + 1} of seed ${SEED}`, async () => {
      const kills = await killsPromise;
      const files = {
        ...buildPlanFile('02-01', { tasks: 2 }),
        ...buildPlanFile('02-02'),
        ...buildPlanFile('02-03', { dependsOn: '01, 02' }),
      };
      const project = makeProject({
        built: true,
        files: { ...files, '.planning/ROADMAP.md': '- [ ] 02-03: last\n' },
        config: { loop: { validation: ['true'], pipeline: true } },
      });
      project.write({ 'mine.txt': 'uncommitted' });
      await runThroughKills(project, ['run', '2', '--merge'], kills);
      const { runs } = await project.runCli('status');
      assert.deepEqual(
        runs.map(({ state }) => state),
        ['merged', 'merged', 'merged', 'merged'],
      );
      assertOneCommitPerTask(project, runs, 'main');
      assert.equal(project.git('rev-list', '--count', '--merges', 'main'), '4');
      assert.deepEqual(
        [project.git('rev-list', '--count', '--first-parent', 'main'), project.git('status', '--porcelain')],
        ['2', '?? mine.txt'],
      );
      assert.equal(project.read('.planning/ROADMAP.md'), '- [x] 02-03: last\n');
    });
  });

  // The first point is between the new plan's claim and the old one's release; the others follow during the reuse.
  Array.from({ length: Math.ceil(ROUNDS / 2) }).forEach((_, round) => {
    it(`of worktree reuse, round ${round + 1}`, async () => {
      const files = {
        ...buildPlanFile('02-01'),
        ...buildPlanFile('02-02', { dependsOn: '01' }),
        '.gitignore': 'node_modules\n*.log',
      };
      const project = makeProject({
        built: true,
        files,
        config: { worktree: { setup: ['mkdir -p node_modules'] }, loop: { validation: ['test -d node_modules'] } },
        agent: ({ plan: id, honest, write, fs }) => {
          if (id === '02-01') write('notes.log', 'notes');
          if (id !== '02-02' || !fs.existsSync('notes.log')) honest();
        },
      });
      const points = [
        { event: 'relocated', steps: round },
        { event: 'released', steps: 4 + round },
        { milestones: 15, steps: round },
      ];
      await runThroughKills(project, ['run', '2', '--merge'], points);
      assertOneCommitPerTask(project, (await project.runCli('status')).runs, 'main');
      const saved = project.listSavedRefs().find((ref) => ref.includes('/landed-'));
      assert.equal(project.git('show', `${saved}:notes.log`), 'notes');
      assert.equal(project.git('worktree', 'list').split('\n').length, 2);
    });
  });

  sampleKillPoints(44).forEach((killsPromise, round) => {
    it(`of a milestone, its planning and its review, round ${round + 1} of seed ${SEED}`, async () => {
      const kills = await killsPromise;
      const [[file, text]] = Object.entries(buildPlanFile('02-01'));
      const project = makeProject({
        built: true,
        files: {
          ...buildPlanFile('01-01', { tasks: [{}, CHECKPOINT] }),
          '.planning/ROADMAP.md': '### Phase 1: Api\n### Phase 2: Api\n',
        },
        agent: `({ stage, honest, write }) => stage === 'plan' ? write(${JSON.stringify(file)}, ${JSON.stringify(text)}) : stage === 'repair' ? write('fix.txt', 'x') : honest()`,
      });
      // The last kill is kept for the repair that the review asks for.
      const points = [...kills.slice(0, -1), { job: 'issue-', steps: kills.at(-1).steps }];
      configureKillPoints(project, points);
      const { run } = await retryUntilExitCode(project, 3, ['run', 'milestone', '--planning', 'auto']);
      assert.deepEqual(
        run.review.map(({ kind }) => kind),
        ['checkpoint', 'plans'],
      );
      await project.runCli('reject', 'milestone', '--item', run.review[0].id, '--note', 'Fix it');
      const repaired = await retryUntilExitCode(project, 3, ['resume', 'milestone']);
      assert.deepEqual(
        repaired.run.review.map(({ state }) => state),
        ['open', 'open'],
      );
      const { runs } = await project.expect(0, 'merge', 'milestone', '--allow-unreviewed');
      await assertSurvived(project);
      assertOneCommitPerTask(
        project,
        runs.map((memberRun) => ({ ...memberRun, tasks: memberRun.tasks.slice(0, 1) })),
        'main',
      );
      assert.deepEqual(
        project.listCommitSubjects('main').filter((subject) => /plan the phase|repair/.test(subject)).length,
        2,
      );
      assert.deepEqual([project.read('fix.txt'), project.git('status', '--porcelain')], ['x', '']);
    });
  });
});

describe('kill -9 at chosen points', () => {
  const SOURCE = 'module.exports = (count) => count > 3;\n';
  /** Blocks until the flag `pass-original` or `pass-mutant` is raised, depending on the source. */
  const TEST = `const fs = require('node:fs');
    const isAbove = require('./limit');
    const control = process.env.HOME + '/../control/';
    const version = fs.readFileSync('limit.js', 'utf8') === ${JSON.stringify(SOURCE)} ? 'original' : 'mutant';
    require('node:test')('limits', async () => {
      fs.writeFileSync(control + version, '');
      while (!fs.existsSync(control + 'pass-' + version)) await require('node:timers/promises').setTimeout(20);
      require('node:assert').deepEqual([isAbove(3), isAbove(4)], [false, true]);
    });`;

  it('of a speculative task, and then of a mutant', async () => {
    const project = makeProject({
      built: true,
      files: buildPlanFile('02-01', { tasks: 2 }),
      config: { loop: { validation: ['node --test'], pipeline: true, mutation: 'report', maxMutants: 1 } },
      agent: `async ({ iteration, honest, write, raise, waitFor }) => {
        if (iteration === 1) (write('limit.js', ${JSON.stringify(SOURCE)}), write('limit.test.js', ${JSON.stringify(TEST)}));
        if (iteration === 2) await (write('draft.txt', 'half done'), raise('speculating'), waitFor('never'));
        honest();
      }`,
    });
    const before = project.getCheckoutState();
    const runUntilKilledAt = async (...flags) => {
      const running = project.runCli('run', '02-01');
      for (const flag of flags) await project.waitUntilRaised(flag);
      await project.killRunner();
      return listTaskStates((await running).run);
    };
    assert.deepEqual(await runUntilKilledAt('speculating', 'original'), ['pending', 'pending']);
    project.raise('pass-original');
    assert.deepEqual(await runUntilKilledAt('mutant'), ['verified', 'verified']);
    project.raise('pass-mutant');
    const { run } = await project.expect(0, 'run', '02-01');

    assert.deepEqual(
      project.listAgentCalls().map(({ task }) => task),
      [1, 2, 2],
    );
    assertOneCommitPerTask(project, [run], run.branch);
    assert.equal(project.git('show', '--name-only', '--format=', run.tasks[1].commit), '02-01-2.txt\ndraft.txt');
    assert.doesNotMatch(project.git('log', run.branch), /Provisional/);
    assert.deepEqual([run.mutation.tested, project.git('show', `${run.branch}:limit.js`)], [1, SOURCE.trim()]);
    await waitUntil(() => !listProcessesUnder(project.root).length, 'every process to end');
    assert.deepEqual([project.getCheckoutState(), project.read('runner.log', project.state)], [before, '']);
  });
});
