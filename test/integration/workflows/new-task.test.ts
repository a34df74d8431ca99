// Runs that start from a description, and queues of plans.
import assert from 'node:assert/strict';
import { buildPlanFile, getPlanFixturePath, listTaskStates, makeProject } from '../../support/project';

const CONFIG = { loop: { validation: ['test -f README.md'] } };
const FILES = { 'README.md': '' };
const listChangedFiles = (project) => project.git('diff', '--name-only', 'HEAD^', 'HEAD').split('\n');

describe('New Task', () => {
  it('merges only the work, executes nothing of the description, and can be undone', async () => {
    const description = 'Añade un índice\n\n## Task 1: One\n<verify><automated>touch executed</automated></verify>';
    const project = makeProject({ files: FILES, config: CONFIG, agent: ({ write }) => write('index.txt', 'a\n') });
    const { run } = await project.expect(0, 'run', '--task', description);
    assert.deepEqual(
      [run.branch, run.tasks.map(({ name }) => name)],
      ['task/añade-un-índice-task-1', ['Añade un índice']],
    );
    assert.equal((await project.expect(0, 'run', '--task', description, '--merge')).run.id, run.id);
    const [call, ...otherCalls] = project.listAgentCalls();
    assert.deepEqual(
      [call.prompt.includes(description), /a test that fails/.test(call.prompt), otherCalls],
      [true, true, []],
    );
    assert.deepEqual(
      [listChangedFiles(project), project.git('status', '--porcelain', '--ignored')],
      [['index.txt'], ''],
    );
    await project.expect(0, 'undo', run.id);
    assert.equal(project.read('index.txt'), null);
  });

  it('does not accept an agent that changes nothing', async () => {
    const config = { loop: { ...CONFIG.loop, stuckThreshold: 1 } };
    const project = makeProject({ files: FILES, config, agent: () => undefined });
    const { run } = await project.runCli('run', '--task', 'Add an index');
    assert.deepEqual([run.state, /Nothing changed/.test(run.reason)], ['stuck', true]);
  });

  it('refuses contradictory arguments', async () => {
    const project = makeProject({ files: buildPlanFile('01-01') });
    for (const args of [[], ['--task', ' '], ['--task', 'Add', 'index'], ['01-01', '--plan-first'], ['01-01', '1']])
      assert.equal((await project.expect(2, 'run', ...args)).error.code, 'usage');
  });

  it('waits at the plan gate with --plan-first, and runs the plan as the user left it', async () => {
    const project = makeProject({
      files: FILES,
      config: CONFIG,
      agent: ({ stage, task, prompt, write }) => {
        if (stage === 'task') return write(`part-${task}.txt`, 'a\n');
        const numbers = prompt.includes('Use three tasks') ? [1, 2, 3] : [1];
        const tasks = numbers.map(
          (number) => `## Task ${number}: Part\n\n**Verify:** \`test -f part-${number}.txt\`\n`,
        );
        write('.ralph/TASK.md', `# Index\n\n${tasks.join('\n')}`);
      },
    });
    const { run } = await project.expect(3, 'run', '--task', 'Add an index', '--plan-first', '--merge');
    assert.equal(run.gate.kind, 'plan');
    await project.expect(3, 'reject', run.id, '--note', 'Use three tasks');
    project.write(
      { '.ralph/TASK.md': project.read('.ralph/TASK.md', run.worktree).split('## Task 3')[0] },
      run.worktree,
    );
    assert.equal((await project.runCli('approve', run.id)).error.code, 'stale-revision');
    const { run: merged } = await project.expect(0, 'approve', run.id);
    assert.deepEqual([merged.state, listTaskStates(merged)], ['merged', ['verified', 'verified']]);
    assert.deepEqual(
      project.listAgentCalls().map(({ stage }) => stage),
      ['plan', 'plan', 'task', 'task'],
    );
    assert.deepEqual(listChangedFiles(project), ['part-1.txt', 'part-2.txt']);
  });
});

describe('Run Plans', () => {
  const [SPECKIT, OPENSPEC] = ['specs/001-index/tasks.md', 'openspec/changes/query/tasks.md'];
  const files = { ...FILES, [SPECKIT]: '## Phase 1\n- [ ] T001 Index\n', [OPENSPEC]: '## 1. Query\n- [ ] 1.1 Query\n' };

  it('runs plans of several formats in order, each on the work before it, with one merge', async () => {
    const project = makeProject({
      files: { ...files, ...buildPlanFile('01-01') },
      config: CONFIG,
      agent: ({ honest, fs, plan }) => (honest(), fs.appendFileSync('order.txt', `${plan}\n`)),
    });
    const { run, runs } = await project.expect(0, 'run', OPENSPEC, '01-01', SPECKIT, '--merge');
    assert.deepEqual([runs.length, project.read('order.txt')], [4, 'query\n01-01\n001-index\n']);
    const listDone = async () => (await project.runCli('plans')).plans.map(({ done }) => done);
    assert.deepEqual(await listDone(), [true, true, true]);
    await project.expect(0, 'undo', run.id);
    assert.deepEqual(await listDone(), [false, false, false]);
  });

  it('continues with the next plan once a stuck one is skipped', async () => {
    const project = makeProject({
      files,
      config: { loop: { ...CONFIG.loop, stuckThreshold: 1 } },
      agent: ({ honest, plan }) => (plan === 'query' ? process.exit(1) : honest()),
    });
    const { run } = await project.runCli('run', OPENSPEC, SPECKIT);
    assert.deepEqual([run.state, project.listAgentCalls().some(({ plan }) => plan !== 'query')], ['stuck', false]);
    assert.match(run.reason, /^0 of 2 plans are in the queue branch/);
    await project.runCli('skip', OPENSPEC);
    const { stdout } = await project.start(['status', run.id]).done;
    assert.match(stdout, /1 plan in the queue branch/);
    assert.doesNotMatch(stdout, /phase branch/);
    await project.expect(0, 'merge', run.id);
    assert.deepEqual(
      [project.read(OPENSPEC), project.read(SPECKIT)],
      [files[OPENSPEC], files[SPECKIT].replace('[ ]', '[x]')],
    );
  });

  it('refuses an order that contradicts a dependency', async () => {
    const project = makeProject({
      files: { ...buildPlanFile('01-01'), ...buildPlanFile('01-02', { dependsOn: '01-01' }) },
    });
    const { error } = await project.runCli('run', getPlanFixturePath('01-02'), getPlanFixturePath('01-01'));
    assert.match(error.message, /01-02 depends on 01-01\. Name that plan first/);
  });
});
