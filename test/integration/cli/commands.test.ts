// Runs each command once through the build, with its detached runner. Their detailed behaviour is tested in
// test/workflows/.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import { buildPlanFile, CHECKPOINT, listTaskStates, makeProject } from '../../support/project';
import { runPrpAgent } from '../../support/prp';

/** These need more setup, and are tested in cli.test.ts, audit.test.ts, mutation.test.ts and the pull request tests. */
const SEPARATELY_TESTED_COMMANDS = ['plans', 'sample', 'help', 'audit', 'add-tests', 'pr'];

async function runBuiltCli(project, code, ...args) {
  const result = await project.spawn([...args, '--json']).done;
  assert.equal(result.code, code, result.stderr);
  const json = JSON.parse(result.stdout);
  return { ...result, ...json, run: json.runs[0] };
}

const createFreshProject = (tasks?) => makeProject({ files: buildPlanFile('02-01', { tasks }) });

async function createProjectAfterRun(code, flags = [], tasks?) {
  const project = createFreshProject(tasks);
  await project.expect(code, 'run', '02-01', ...flags);
  return project;
}

const FAILING_TASK = { verify: '<automated>test -f never.txt</automated>' };
const createProjectAtCheckpoint = () => createProjectAfterRun(3, [], [CHECKPOINT, {}]);

async function createProjectWithRunningAgent() {
  const project = createFreshProject(2);
  project.setAgent(async ({ raise, waitFor, honest }) => (raise('began'), await waitFor('go'), honest()));
  await runBuiltCli(project, 0, 'run', '02-01', '--detach');
  await project.waitUntilRaised('began');
  return project;
}

const COMMANDS = {
  async generate() {
    const project = createFreshProject();
    const { run } = await runBuiltCli(project, 0, 'generate', '02-01');
    assert.match(project.read('.ralph/PROMPT.md', run.worktree), /02-01/);
  },
  async run() {
    assert.deepEqual(listTaskStates((await runBuiltCli(createFreshProject(), 0, 'run', '02-01')).run), ['verified']);
  },
  async status() {
    assert.equal((await runBuiltCli(await createProjectAtCheckpoint(), 0, 'status')).run.gate.kind, 'checkpoint');
  },
  async review() {
    const project = await createProjectAfterRun(3, ['--review', 'later'], [{}, CHECKPOINT]);
    assert.equal((await runBuiltCli(project, 0, 'review')).run.review[0].kind, 'checkpoint');
  },
  async logs() {
    assert.match((await runBuiltCli(await createProjectAtCheckpoint(), 0, 'logs', '02-01')).stderr, /login page/);
  },
  async pause() {
    const project = await createProjectWithRunningAgent();
    const pausing = runBuiltCli(project, 0, 'pause', '02-01');
    await project.waitUntilPausing();
    project.raise('go');
    const { run } = await pausing;
    assert.deepEqual([run.state, listTaskStates(run)], ['paused', ['verified', 'pending']]);
  },
  async stop() {
    assert.equal((await runBuiltCli(await createProjectWithRunningAgent(), 0, 'stop', '02-01')).run.state, 'stopped');
  },
  async resume() {
    const project = createFreshProject();
    await project.expect(0, 'generate', '02-01');
    assert.equal((await runBuiltCli(project, 0, 'resume', '02-01')).run.state, 'done');
  },
  async retry() {
    assert.match((await runBuiltCli(createFreshProject(), 0, 'retry')).stderr, /No run is waiting/);
  },
  async approve() {
    const { run } = await runBuiltCli(await createProjectAtCheckpoint(), 0, 'approve', '02-01');
    assert.deepEqual(listTaskStates(run), ['approved', 'verified']);
  },
  async reject() {
    const project = await createProjectAtCheckpoint();
    project.setAgent(({ write }) => write('fix.txt', ''));
    await runBuiltCli(project, 3, 'reject', '02-01', '--note', 'Make it blue');
    assert.match(project.listAgentCalls()[0].prompt, /Make it blue/);
  },
  async note() {
    const project = await createProjectAtCheckpoint();
    await runBuiltCli(project, 0, 'note', '02-01', 'Prefer small functions');
    await project.expect(0, 'approve', '02-01');
    assert.match(project.listAgentCalls()[0].prompt, /Prefer small functions/);
  },
  async accept() {
    const project = await createProjectAfterRun(1, [], [FAILING_TASK]);
    assert.deepEqual(listTaskStates((await runBuiltCli(project, 0, 'accept', '02-01')).run), ['unverified']);
  },
  async skip() {
    const project = makeProject({
      files: { ...buildPlanFile('02-01'), ...buildPlanFile('02-02', { tasks: [FAILING_TASK] }) },
    });
    await project.expect(1, 'run', '2');
    assert.equal((await runBuiltCli(project, 0, 'skip', '02-02')).run.state, 'done');
  },
  async discard() {
    assert.equal((await runBuiltCli(await createProjectAtCheckpoint(), 0, 'discard', '02-01')).run.state, 'discarded');
  },
  async merge() {
    const project = await createProjectAfterRun(0);
    await runBuiltCli(project, 0, 'merge', '02-01');
    assert.equal(project.read('02-01-1.txt'), 'done\n');
  },
  async undo() {
    const project = await createProjectAfterRun(0, ['--merge']);
    await runBuiltCli(project, 0, 'undo', '02-01');
    assert.equal(project.read('02-01-1.txt'), null);
  },
  async rewind() {
    assert.deepEqual(
      listTaskStates((await runBuiltCli(await createProjectAfterRun(0), 0, 'rewind', '02-01', '0')).run),
      ['pending'],
    );
  },
  async clean() {
    const project = await createProjectAfterRun(0, ['--merge']);
    await runBuiltCli(project, 0, 'clean');
    assert.equal(project.git('worktree', 'list').split('\n').length, 1);
  },
  async prp() {
    const project = makeProject({ agent: runPrpAgent, config: { prp: { enabled: true } } });
    assert.equal(project.read('greet.txt', (await runBuiltCli(project, 0, 'prp', 'Greet')).run.worktree), 'hello\n');
  },
  async actions() {
    assert.match(
      fs.readFileSync((await runBuiltCli(createFreshProject(), 0, 'actions', 'init')).file, 'utf8'),
      /workflow_dispatch/,
    );
  },
  async doctor() {
    assert.ok((await runBuiltCli(createFreshProject(), 0, 'doctor')).checks.some(({ name }) => name === 'Agent'));
  },
};

describe('the built CLI', () => {
  for (const [name, test] of Object.entries(COMMANDS)) it(`runs the ${name} command`, test);

  it('parses code in a project whose package.json makes every script an ES module', async () => {
    const project = makeProject({
      files: {
        ...buildPlanFile('02-01'),
        'package.json': '{ "type": "module", "scripts": { "test": "node cart.js" } }',
      },
      agent: ({ honest, write }) => (honest(), write('cart.js', 'export const empty = [];\n')),
    });
    assert.deepEqual(listTaskStates((await runBuiltCli(project, 0, 'run', '02-01')).run), ['verified']);
  });

  it('has a test for every command that its help lists', async () => {
    const { code, stdout } = await createFreshProject().spawn(['--help']).done;
    const listed = stdout.split('Commands:')[1].match(/(?<=^ {2})[a-z-]+/gm);
    assert.deepEqual([code, listed.sort()], [0, [...Object.keys(COMMANDS), ...SEPARATELY_TESTED_COMMANDS].sort()]);
  });
});
