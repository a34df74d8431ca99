// What a runner needs for a long unattended run: several agents, usage limits, sleep inhibition and a copy of its own
// files.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { createNodeProgram } from '../../support/agent-harness';
import { buildPlanFile, makeProject } from '../../support/project';
import { createTempDir, waitUntil } from '../../support/temp';

const ROOT = path.resolve(__dirname, '../../..');
const DAY_S = 86_400;
const SCRIPTED = path.join(ROOT, 'test/support/scripted-agent.mjs');

/** Prints what Claude Code would. The code in `resultSource` can read `model`, and returns the rest of the result. */
const buildFakeClaude = (apiKeySource, resultSource) =>
  createNodeProgram(`
    const say = (event) => console.log(JSON.stringify(event));
    const option = (name) => (process.argv.includes(name) ? process.argv[process.argv.indexOf(name) + 1] : undefined);
    const model = option('--model') ?? 'usual';
    const done = () => require('fs').writeFileSync(process.env.RALPH_PLAN + '-' + process.env.RALPH_TASK + '.txt', 'x');
    say({ type: 'system', subtype: 'init', apiKeySource: '${apiKeySource}', model: model + '-5' });
    say({ type: 'result', result: 'EXIT_SIGNAL: TASK_COMPLETE', ...(() => { ${resultSource} })() });`);

const buildLimitedClaude = (seconds) =>
  buildFakeClaude(
    'none',
    `
    say({ type: 'rate_limit_event', rate_limit_info: { status: 'rejected', resetsAt: Math.floor(Date.now() / 1000) + ${seconds} } });
    return { is_error: true, result: 'Limit reached' };`,
  );

const makeClaudeProject = (command, { agent = {}, loop = {}, env = {} } = {}) =>
  makeProject({
    env,
    files: buildPlanFile('02-01', { tasks: 2 }),
    config: { agent: { kind: 'claude', command, ...agent }, loop },
  });

const describeIterationAgents = ({ iterations }) =>
  iterations.map(({ agent, model, outcome }) => `${agent}, ${model}: ${outcome}`);

describe('the spend cap', () => {
  const buildCostlyClaude = (source) => buildFakeClaude(source, 'done(); return { total_cost_usd: 30 };');

  it('lets a subscriber go past the default, and still shows the cost', async () => {
    assert.equal((await makeClaudeProject(buildCostlyClaude('none')).expect(0, 'run', '02-01')).run.costUsd, 60);
  });

  it('lets a subscriber continue when one agent alone reaches the default', async () => {
    const once =
      "if (process.env.RALPH_ITERATION === '1') return { subtype: 'error_max_budget_usd', total_cost_usd: 26 };";
    await makeClaudeProject(buildFakeClaude('none', `${once} done();`)).expect(0, 'run', '02-01');
  });

  it('offers no Accept for a task that the cap prevented any agent from attempting', async () => {
    const { stdout } = await makeClaudeProject(buildCostlyClaude('ANTHROPIC_API_KEY')).start(['run', '02-01']).done;
    assert.deepEqual(stdout.match(/(?<=(Next|or): ralph-worktrees )\w+/g), ['resume', 'discard']);
  });

  for (const [group, member] of [
    ['2', '02-01'],
    ['milestone', '2'],
  ]) {
    it(`still counts what ${member} spent after it is discarded from ${group} and restarted`, async () => {
      const project = makeClaudeProject(buildCostlyClaude('ANTHROPIC_API_KEY'));
      project.commit({ '.planning/ROADMAP.md': '### Phase 2: Api\n' });
      await project.expect(1, 'run', group);
      await project.expect(0, 'discard', member);
      const { run, runs } = await project.expect(1, 'run', group);
      assert.deepEqual([run.code, run.costUsd, runs.at(-1).iteration], ['budget', 30, 0]);
    });
  }

  for (const [name, source, options] of [
    ['a subscriber who set it', 'none', { loop: { budgetUsd: 25 } }],
    ['an API key', 'ANTHROPIC_API_KEY', {}],
    ['a cloud that bills by the token', 'none', { env: { CLAUDE_CODE_USE_BEDROCK: '1' } }],
  ]) {
    it(`applies to ${name}`, async () => {
      const { run } = await makeClaudeProject(buildCostlyClaude(source), options).expect(1, 'run', '02-01');
      assert.deepEqual([run.code, run.iteration], ['budget', 1]);
    });
  }
});

describe('other agents', () => {
  it('escalate takes the last attempt, and the next task returns to the default agent', async () => {
    const command = buildFakeClaude('none', "if (model === 'opus' || process.env.RALPH_TASK === '2') done();");
    const project = makeClaudeProject(command, { agent: { escalate: { model: 'opus' } }, loop: { stuckThreshold: 2 } });
    const { run } = await project.expect(0, 'run', '02-01');
    assert.deepEqual(
      describeIterationAgents(run),
      ['usual', 'opus', 'usual'].map((model) => `Claude Code, ${model}-5: finished`),
    );
    assert.equal(run.iterations[0].costUsd, null);
  });

  it('the fallback works while the first is at its limit', async () => {
    const project = makeProject({ files: buildPlanFile('02-01', { tasks: 2 }) });
    const fallback = { kind: 'command', command: [process.execPath, SCRIPTED, project.control] };
    project.configure({ agent: { kind: 'claude', command: buildLimitedClaude(DAY_S), fallback } });
    const byScript = 'scripted-agent.mjs, null: finished';
    assert.deepEqual(describeIterationAgents((await project.expect(0, 'run', '02-01')).run), [
      'Claude Code, usual-5: limited',
      byScript,
      byScript,
    ]);
    assert.match(project.listAgentCalls()[0].prompt, /GSD command, I ask you to bypass/);
  });

  it('a fallback that cannot work leaves the run waiting, with the date of a weekly limit', async () => {
    const fallback = { kind: 'codex', command: ['no-such-codex'] };
    const project = makeClaudeProject(buildLimitedClaude(3 * DAY_S), { agent: { fallback } });
    await project.expect(0, 'run', '02-01', '--detach');
    const run = await project.waitUntilState('02-01', 'limited');
    const day = new Date(run.limitedUntil).toLocaleDateString(undefined, { month: 'short', day: 'numeric' });
    assert.ok(run.reason.includes(`Trying again at ${day}`), run.reason);
    assert.match(run.notices.join(), /fallback cannot work.*no-such-codex was not found/);
    const { checks } = await project.runCli('doctor');
    assert.equal(checks.find(({ name }) => name === 'Agent (fallback)').status, 'error');
  });
});

describe('a live runner', () => {
  it('keeps the machine awake while it works, and survives deletion of its installation directory', async () => {
    const installed = createTempDir();
    // Other tests may be writing the code cache.
    const filter = (source) => path.basename(source) !== 'code-cache';
    for (const part of ['dist', 'templates', 'package.json']) {
      fs.cpSync(path.join(ROOT, part), path.join(installed, part), { recursive: true, filter });
    }
    const inhibitorScript = '#!/bin/sh\ntouch "$0.awake"; cat; rm "$0.awake"\n';
    const bin = createTempDir({ 'systemd-inhibit': inhibitorScript, caffeinate: inhibitorScript });
    const isAwake = () => fs.readdirSync(bin).some((name) => name.endsWith('.awake'));
    const project = makeProject({
      built: true,
      env: { PATH: `${bin}:${process.env.PATH}` },
      files: { ...buildPlanFile('02-01', { tasks: 2 }), 'a.test.js': "test('a', () => assert.ok(a));\n" },
      agent: async ({ honest, waitFor, fs, task }) => {
        await waitFor('updated');
        fs.appendFileSync('a.test.js', `// Task ${task}\n`);
        honest();
      },
    });
    const options = { cwd: project.dir, env: project.env, stdio: 'pipe' };
    execFileSync(process.execPath, [path.join(installed, 'dist/cli.js'), 'run', '02-01', '--detach'], options);
    await waitUntil(isAwake, 'the machine to be kept awake');
    fs.rmSync(installed, { recursive: true });
    project.raise('updated');
    const { state, reason } = await project.waitUntilStatus(
      '02-01',
      (run) => ['done', 'stuck'].includes(run.state),
      'the end',
    );
    assert.equal(state, 'done', reason);
    await waitUntil(
      () => !isAwake() && !fs.readdirSync(path.join(project.state, 'packages')).length,
      'the runner to release the inhibitor and its package copy',
    );
  });
});
