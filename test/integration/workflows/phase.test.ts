import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { buildPlanFile, CHECKPOINT, makeProject } from '../../support/project';
import { requireTool } from '../../support/tools';

const buildAutomatedTask = (command) => ({ verify: `<automated>${command}</automated>` });
const buildPlanFiles = (count, getOptions = (id) => ({ id })) =>
  Object.assign(
    {},
    ...Array.from({ length: count }, (_, index) => `02-${String(index + 1).padStart(2, '0')}`).map((id) =>
      buildPlanFile(id, getOptions(id)),
    ),
  );
const mapStatesByPlan = ({ runs }) => Object.fromEntries(runs.map((run) => [run.plan ?? 'phase', run.state]));
const INCOMPATIBLE_PLANS = { validation: ['test ! -f 02-01-1.txt || test ! -f 02-02-1.txt || test -f glue.txt'] };

/** Plans 01 and 02 both start from the base before either finishes. */
async function runInLockstep({ honest, stage, plan, raise, waitFor, isRaised, write }) {
  if (stage === 'task') await (raise(plan), Promise.all([waitFor('02-01'), waitFor('02-02')]));
  if (stage === 'task' && isRaised('conflict')) write('shared.txt', `${plan}\n`);
  if (stage === 'repair' && isRaised('repairs')) ['glue.txt', 'shared.txt'].forEach((file) => write(file, 'both\n'));
  honest();
}

describe('a phase', () => {
  it('finishes a diamond unattended, each dependant seeing its dependencies, and GSD reports it done', async function () {
    const project = makeProject({
      files: {
        ...buildPlanFile('02-01'),
        ...buildPlanFile('02-02', { dependsOn: '01', tasks: [buildAutomatedTask('test -f 02-01-1.txt')] }),
        ...buildPlanFile('02-03', { dependsOn: '"02-01"', tasks: [buildAutomatedTask('test -f 02-01-1.txt')] }),
        ...buildPlanFile('02-04', {
          dependsOn: '02-02-PLAN.md, 02-03',
          tasks: [buildAutomatedTask('ls 02-02-1.txt 02-03-1.txt')],
        }),
        '.planning/ROADMAP.md':
          '- [ ] **Phase 2: API**\r\n- [ ] **Phase 3: UI**\r\n\r\n### Phase 2: API\r\n- [ ] 02-01-PLAN.md\r\n- [ ] 02-04: last\r\n',
      },
    });
    await project.expect(0, 'generate', '02-04');
    const start = project.git('rev-parse', 'main');
    const { runs } = await project.expect(0, 'run', '2', '--merge');
    assert.deepEqual(
      runs.map((run) => [run.kind, run.plan, run.state]),
      [['phase', null, 'merged'], ...[1, 2, 3, 4].map((number) => ['plan', `02-0${number}`, 'merged'])],
    );
    assert.deepEqual([project.git('rev-parse', 'main^1'), project.git('status', '--porcelain')], [start, '']);
    assert.equal(
      project.read('.planning/ROADMAP.md'),
      '- [x] **Phase 2: API**\r\n- [ ] **Phase 3: UI**\r\n\r\n### Phase 2: API\r\n- [x] 02-01-PLAN.md\r\n- [x] 02-04: last\r\n',
    );
    assert.match(project.read('.planning/phases/02-api/02-VERIFICATION.md'), /status: passed/);
    await project.expect(0, 'run', '2');
    assert.equal(project.listAgentCalls().length, 5);

    const index = JSON.parse(
      execFileSync(process.execPath, [requireTool(this, 'gsd'), 'phase-plan-index', '2', '--cwd', project.dir], {
        env: project.env,
        encoding: 'utf8',
      }),
    );
    assert.deepEqual(
      [index.incomplete, index.plans.map((planEntry) => planEntry.has_summary)],
      [[], [true, true, true, true]],
    );
    await project.expect(0, 'clean');
    assert.deepEqual(
      [project.git('worktree', 'list').split('\n').length, project.git('branch', '--format=%(refname:short)')],
      [1, 'main'],
    );
  });

  it('starts a plan when its own dependency is integrated, not when the wave ends', async () => {
    const project = makeProject({
      files: { ...buildPlanFiles(2), ...buildPlanFile('02-03', { dependsOn: '01' }) },
      agent: async ({ honest, plan, raise, waitFor }) => (
        plan === '02-02' ? await waitFor('02-03') : raise(plan ?? 'verify'),
        honest()
      ),
    });
    assert.equal((await project.expect(0, 'run', '2')).run.state, 'done');
  });

  it('runs the longest dependency chain first, and never runs two plans that modify one file concurrently', async () => {
    const chained = makeProject({
      files: { ...buildPlanFiles(2), ...buildPlanFile('02-03', { dependsOn: '02' }) },
      config: { loop: { maxParallel: 1 } },
    });
    await chained.expect(0, 'run', '2');
    assert.equal(chained.listAgentCalls()[0].plan, '02-02');
    const shared = makeProject({
      files: buildPlanFiles(3, () => ({ files: 'log.txt' })),
      agent: ({ honest, fs, plan }) => (honest(), plan && fs.appendFileSync('log.txt', `${plan}\n`)),
    });
    await shared.expect(0, 'run', '2', '--merge');
    assert.deepEqual([shared.read('log.txt'), shared.listAgentCalls().length], ['02-01\n02-02\n02-03\n', 4]);
  });

  it('holds work on a file that a running peer owns', async () => {
    const project = makeProject({
      files: buildPlanFiles(2),
      agent: async ({ honest, plan, write, raise, waitFor }) => (
        plan === '02-01' ? (await waitFor('up'), write('02-02-1.txt', '')) : (raise('up'), await waitFor('go')),
        honest()
      ),
    });
    await project.expect(0, 'run', '2', '--detach');
    assert.match((await project.waitUntilState('02-01', 'waiting')).reason, /02-02-1\.txt belongs to plan 02-02/);
  });

  it('lets a waiting, stuck or blocked plan block only its dependants', async () => {
    const project = makeProject({
      files: {
        ...buildPlanFile('02-01', { tasks: [{}, CHECKPOINT] }),
        ...buildPlanFile('02-02', { dependsOn: '01' }),
        ...buildPlanFile('02-03'),
        ...buildPlanFile('02-04'),
        ...buildPlanFile('02-05', { dependsOn: '77' }),
      },
      agent: ({ honest, plan, isRaised }) =>
        plan === '02-03' && !isRaised('fixed') ? 'EXIT_SIGNAL: STUCK: no' : honest(),
    });
    const waiting = await project.expect(3, 'run', '2');
    assert.deepEqual(mapStatesByPlan(waiting), {
      phase: 'waiting',
      '02-01': 'waiting',
      '02-02': 'queued',
      '02-03': 'stuck',
      '02-04': 'done',
      '02-05': 'stuck',
    });
    assert.deepEqual([waiting.run.gate.kind, waiting.runs[2].reason], ['checkpoint', 'Waits for 02-01.']);
    assert.equal(mapStatesByPlan(await project.expect(1, 'approve', '2'))['02-02'], 'done');
    project.raise('fixed');
    project.commit(buildPlanFile('02-05'));
    await project.expect(0, 'resume', '2');
  });

  it('merges in a dependency that the user finished on their own branch, and never moves a branch that they have checked out', async () => {
    const project = makeProject({
      files: {
        ...buildPlanFile('02-01'),
        ...buildPlanFile('02-02', { dependsOn: '01', tasks: [buildAutomatedTask('test -f by-hand.txt'), CHECKPOINT] }),
      },
      agent: ({ honest, plan }) => (plan === '02-01' ? 'EXIT_SIGNAL: STUCK: no' : honest()),
    });
    await project.expect(1, 'run', '2');
    project.commit({ 'by-hand.txt': '', '.planning/phases/02-api/02-01-SUMMARY.md': '' });
    await project.expect(3, 'run', '2');
    project.git('switch', '-q', 'phase/2/integration');
    const before = project.getCheckoutState();
    assert.match((await project.expect(1, 'approve', '2')).run.reason, /is checked out in/);
    assert.deepEqual(project.getCheckoutState(), before);
    project.git('switch', '-q', 'main');
    await project.expect(0, 'resume', '2');
  });

  it('pauses, stops and resumes as a whole', async () => {
    const project = makeProject({
      files: buildPlanFiles(3, () => ({ tasks: 2 })),
      config: { loop: { maxParallel: 2 } },
      agent: async ({ honest, task, waitFor }) => (await waitFor(`go-${task ?? 2}`), honest()),
    });
    const buildUniformStates = (state) => ({ phase: state, '02-01': state, '02-02': state, '02-03': state });
    await project.expect(0, 'run', '2', '--detach');
    await project.waitUntil(() => project.listAgentCalls().length === 2, 'two agents');
    const pausing = project.runCli('pause', '2');
    await project.waitUntilPausing();
    project.raise('go-1');
    assert.deepEqual(mapStatesByPlan(await pausing), buildUniformStates('paused'));
    await project.expect(0, 'resume', '2', '--detach');
    await project.waitUntil(() => project.listAgentCalls().length === 4, 'two more agents');
    assert.deepEqual(mapStatesByPlan(await project.expect(0, 'stop', '2')), buildUniformStates('stopped'));
    project.raise('go-2');
    assert.deepEqual(mapStatesByPlan(await project.expect(0, 'resume', '2')), buildUniformStates('done'));
  });

  it('repairs two plans that merge cleanly and fail validation together', async () => {
    const project = makeProject({
      files: buildPlanFiles(2),
      config: { loop: INCOMPATIBLE_PLANS },
      agent: runInLockstep,
    });
    project.raise('repairs');
    await project.expect(0, 'run', '2', '--merge');
    assert.deepEqual(
      [project.listAgentCalls().filter(({ stage }) => stage === 'repair').length, project.read('glue.txt')],
      [1, 'both\n'],
    );
  });

  it('opens a gate when no repair works, leaves no branch failing, and accepts a manual fix', async () => {
    const project = makeProject({
      files: buildPlanFiles(2),
      config: { loop: INCOMPATIBLE_PLANS },
      agent: runInLockstep,
    });
    const { runs } = await project.expect(3, 'run', '2', '--merge');
    const gated = runs.slice(1).find((run) => run.gate);
    assert.equal(gated.gate.kind, 'conflict');
    for (const branch of project.git('branch', '--format=%(refname:short)').split('\n')) {
      assert.ok(
        (project.git('ls-tree', '--name-only', branch).match(/02-0.-1\.txt/g) ?? []).length < 2,
        `${branch} fails validation`,
      );
    }
    project.write({ 'glue.txt': 'by hand\n' }, gated.worktree);
    await project.expect(0, 'approve', gated.id);
    assert.equal(project.read('glue.txt'), 'by hand\n');
  });

  it('repairs a conflict after a rejection with a note', async () => {
    const project = makeProject({
      files: buildPlanFiles(2),
      config: { loop: { stuckThreshold: 1 } },
      agent: runInLockstep,
    });
    project.raise('conflict');
    assert.match((await project.expect(3, 'run', '2', '--merge')).run.reason, /conflicts in shared\.txt/);
    project.raise('repairs');
    await project.expect(0, 'reject', '2', '--note', 'Keep both');
    assert.match(project.listAgentCalls().at(-2).prompt, /shared\.txt[^]*Keep both/);
    assert.equal(project.read('shared.txt'), 'both\n');
  });

  it('integrates nine of ten plans, with their learnings, despite one conflict', async () => {
    const project = makeProject({
      files: buildPlanFiles(10),
      config: { loop: { maxParallel: 2, stuckThreshold: 1 } },
      agent: `async (tools) => {
        const file = '.planning/LEARNINGS.md';
        if (tools.stage === 'task') tools.write(file, tools.read(file).replace('## Patterns\\n', '## Patterns\\n- Learned in ' + tools.plan + '\\n'));
        return tools.plan <= '02-02' ? (${runInLockstep})(tools) : tools.honest();
      }`,
    });
    project.raise('conflict');
    const { runs } = await project.expect(3, 'run', '2');
    assert.equal(runs.filter((run) => run.state === 'done').length, 9);
    assert.equal(project.git('show', 'phase/2/integration:.planning/LEARNINGS.md').match(/Learned in/g).length, 9);
  });

  it('runs twelve worktrees at once, and waits for an index.lock to be released', async () => {
    const project = makeProject({
      files: buildPlanFiles(12),
      config: { loop: { maxParallel: 12 } },
      agent: async ({ honest, waitFor }) => (await waitFor('go'), honest()),
    });
    const running = project.start(['run', '2', '--merge']);
    await project.waitUntil(() => project.listAgentCalls().length === 12, 'twelve agents');
    project.git('config', '--global', 'trace2.normalTarget', `${project.control}/trace`);
    project.write({ '.git/index.lock': '' });
    project.raise('go');
    await project.waitUntil(() => running.out.stdout.includes('verification: passed'), 'the verification');
    await project.waitUntil(
      () => /shop\/\.git\/index\.lock/.test(project.read('trace', project.control)),
      'git to be refused',
    );
    project.write({ '.git/index.lock': null });
    assert.equal((await running.done).code, 0);
    assert.equal(project.git('ls-files', '*.txt').split('\n').length, 12);
  });

  it('runs set-up again where a merge changes a lockfile', async () => {
    const project = makeProject({
      files: { ...buildPlanFiles(2), 'Cargo.lock': 'old', '.gitignore': 'installed' },
      config: { worktree: { setup: ['cp Cargo.lock installed'] }, loop: { validation: ['cmp Cargo.lock installed'] } },
      agent: async ({ honest, plan, write, waitFor, raise }) => {
        if (plan === '02-01')
          await waitFor('up').then(() => ['Cargo.lock', 'installed'].forEach((file) => write(file, 'new')));
        if (plan === '02-02') await (raise('up'), waitFor('go'));
        honest();
      },
    });
    const running = project.expect(0, 'run', '2', '--merge');
    await project.waitUntilEvent('integrated');
    assert.equal(project.git('show', 'phase/2/integration:Cargo.lock'), 'new');
    project.raise('go');
    await running;
    assert.equal(project.listAgentCalls().length, 3);
  });

  it("lets no agent's claim override a gap, repairs it on request, and verifies again", async () => {
    const frontmatter = 'must_haves:\n  truths: [It greets]\n  artifacts:\n    - { path: greet.js, contains: hello }';
    const project = makeProject({
      files: buildPlanFile('02-01', { frontmatter }),
      agent: ({ honest, stage, write }) => (stage === 'repair' ? write('greet.js', 'hello') : honest()),
    });
    const { run } = await project.expect(3, 'run', '2', '--merge');
    assert.deepEqual([run.gate.kind, project.read('02-01-1.txt')], ['verification', null]);
    assert.match(project.read(run.gate.path, run.worktree), /status: gaps_found[^]*greet\.js.*GAP/);
    assert.match(project.listAgentCalls()[1].prompt, /It greets/);
    await project.expect(0, 'reject', '2', '--note', 'Add it');
    assert.match(project.read(run.gate.path), /status: passed/);
  });

  it('asks the user when no agent writes the report', async () => {
    const project = makeProject({
      files: buildPlanFile('02-01'),
      agent: ({ honest, stage }) => void (stage === 'task' && honest()),
    });
    assert.match((await project.expect(3, 'run', '2')).run.reason, /needs a person/);
    assert.equal((await project.expect(0, 'approve', '2')).run.state, 'done');
  });

  for (const [condition, files] of Object.entries({
    'is ignored': { '.gitignore': '.planning/\n' },
    'has commit_docs off': { '.planning/config.json': '{"commit_docs":false}' },
  })) {
    it(`copies summaries to the checkout and commits none when .planning ${condition}, through Clean, Undo and Merge`, async () => {
      const project = makeProject({
        files: {
          ...files,
          ...buildPlanFile('02-01'),
          ...buildPlanFile('02-02', {
            dependsOn: '01',
            tasks: [buildAutomatedTask('grep -q "in 02-01" .planning/LEARNINGS.md')],
          }),
          '.planning/ROADMAP.md': '- [ ] 02-01: one\n',
        },
        agent: ({ honest, fs, plan }) => (
          honest(),
          plan && fs.appendFileSync('.planning/LEARNINGS.md', `- in ${plan}\n`)
        ),
      });
      const readProgress = async () => [
        (await project.runCli('plans')).plans.map(({ done }) => done),
        project.read('.planning/ROADMAP.md'),
      ];
      const start = project.git('rev-parse', 'main');
      await project.expect(0, 'run', '2', '--merge');
      assert.deepEqual(await readProgress(), [[true, true], '- [x] 02-01: one\n']);
      assert.match(project.read('.planning/LEARNINGS.md'), /in 02-01\n- in 02-02/);
      assert.doesNotMatch((await project.expect(0, 'clean')).stderr, /Kept/);
      await project.expect(0, 'undo', '2');
      assert.deepEqual(await readProgress(), [[false, false], '- [ ] 02-01: one\n']);
      await project.expect(0, 'merge', '2');
      assert.deepEqual(await readProgress(), [[true, true], '- [x] 02-01: one\n']);
      assert.equal(project.git('log', '--full-history', '--format=%h', `${start}..main`, '--', '.planning'), '');
    });
  }
});
