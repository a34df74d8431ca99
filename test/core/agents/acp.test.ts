import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { checkToolPermission } from '../../../src/agents/acp/permissions';
import { getAgentArgv } from '../../../src/agents/common/program';
import { updateConfig } from '../../../src/config/edit';
import { loadConfig } from '../../../src/config/load';
import { checkSetup } from '../../../src/setup/doctor';
import { parseAgentConfig, probeAgent, runTestAgent } from '../../support/agent-harness';
import { useEnvironment } from '../../support/environment';
import { isRunning, waitForPid } from '../../support/process-probes';
import { createTempDir } from '../../support/temp';

const buildScriptedAgent = (script, overrides = {}) => ({
  kind: 'acp',
  command: [process.execPath, path.join(__dirname, 'scripted-acp.mjs'), JSON.stringify(script)],
  ...overrides,
});
const buildShellCall = (command) => ({ kind: 'execute', title: command, rawInput: { command } });
const buildEditCall = (file) => ({ kind: 'edit', title: 'Write', locations: [{ path: file }] });

describe('a scripted ACP agent', () => {
  it('reports its steps, last message, model, cost and tokens, despite invalid output on stdout', async () => {
    const cwd = createTempDir();
    const steps = [
      { say: 'First.' },
      { ask: buildEditCall(`${cwd}/a.txt`) },
      { say: 'All ' },
      { say: 'done.' },
      { cost: 0.5 },
    ];
    const usage = { totalTokens: 130, inputTokens: 20, cachedReadTokens: 100, outputTokens: 10 };
    const result = await runTestAgent(buildScriptedAgent({ steps, usage, noise: true }, { model: 'large' }), { cwd });
    assert.deepEqual(
      [result.outcome, result.message, result.model, result.costUsd, result.tokens],
      ['finished', 'All done.', 'large', 0.5, { input: 120, output: 10 }],
    );
    assert.deepEqual(
      result.activity.map(({ text }) => text),
      ['First.', 'Edit: a.txt', 'All done.'],
    );
    assert.equal(fs.readFileSync(`${cwd}/model`, 'utf8'), 'large');
  });

  it('is denied a command that is not allowed, and may run it once the user has allowed it', async () => {
    const cwd = createTempDir();
    const agent = buildScriptedAgent({
      steps: ['npm test', 'docker ps', 'git push'].map((command) => ({ ask: buildShellCall(command) })),
    });
    const { denials, costUsd } = await runTestAgent(agent, { cwd });
    assert.deepEqual([denials.map(({ command }) => command), costUsd], [['docker ps'], null]);
    await runTestAgent(agent, { cwd, allowedRules: denials[0].rules });
    const answers = fs.readFileSync(`${cwd}/answers`, 'utf8').replaceAll('_once\n', ' ');
    assert.equal(answers, 'allow reject reject allow allow reject ');
  });

  const buildFailingScript = (method, code, message) => ({ errors: { [method]: { code, message } } });
  for (const [name, script, outcome, reason, overrides] of [
    ['crashes', { steps: [{ crash: 'Out of memory' }] }, 'failed', /exited with code 3: Out of memory/],
    ['uses an unsupported protocol version', { version: 7 }, 'unavailable', /version 7 of ACP.*Update/],
    ['stops producing output', { steps: [{ hang: true }] }, 'silent', /agent\.idleMinutes/, { idleMinutes: 0.01 }],
    ['has no login', buildFailingScript('session/new', -32000, 'No.'), 'unavailable', /not logged in/],
    ['reaches its usage limit', buildFailingScript('session/prompt', 429, 'Later.'), 'limited', /usage limit/],
    ['has an internal error', buildFailingScript('session/prompt', -32603, 'Oops'), 'failed', /failed: Oops/],
    [
      'does not support the model',
      buildFailingScript('session/set_config_option', -32602, 'What?'),
      'unavailable',
      /model x/,
      { model: 'x' },
    ],
    ['is refused by its model', { stopReason: 'refusal' }, 'failed', /model refused/],
    ['exceeds the budget', { steps: [{ cost: 6, hang: true }] }, 'over-budget', /loop\.budgetUsd/],
    ['is not installed', {}, 'unavailable', /no-such-agent was not found/, { command: ['no-such-agent'] }],
  ]) {
    it(`is ${outcome} when it ${name}`, async () => {
      const result = await runTestAgent(buildScriptedAgent(script, overrides));
      assert.equal(result.outcome, outcome, result.reason);
      assert.match(result.reason, reason);
    });
  }

  for (const hang of ['listening', 'deaf']) {
    it(`is asked to cancel its turn, and then terminated: ${hang}`, async () => {
      const [cwd, controller] = [createTempDir(), new AbortController()];
      const running = runTestAgent(buildScriptedAgent({ steps: [{ hang }] }), { cwd, signal: controller.signal });
      const pid = await waitForPid(`${cwd}/pid`);
      controller.abort();
      const { outcome, has } = await running;
      assert.deepEqual([outcome, has('cancelled'), isRunning(pid)], ['stopped', hang === 'listening', false]);
    });
  }

  it('is probed for its login without being prompted', async () => {
    const cwd = createTempDir();
    const probe = (script) => probeAgent(parseAgentConfig(buildScriptedAgent(script)), cwd);
    assert.equal((await probe({ steps: [{ crash: 'Prompted' }] })).ok, true);
    assert.match((await probe(buildFailingScript('session/new', -32000, 'No.'))).detail, /not logged in/);
  });
});

describe("an ACP agent's request", () => {
  function isAllowed(call, { agent = {}, ...request } = {}) {
    const cwd = createTempDir();
    fs.symlinkSync(createTempDir(), path.join(cwd, 'link'));
    const fullRequest = {
      cwd,
      worktree: cwd,
      config: parseAgentConfig(agent),
      allowedCommands: ['./check.sh'],
      allowedRules: [],
      ...request,
    };
    return checkToolPermission(fullRequest, { toolCallId: '1', ...call }) === null;
  }
  const filterAllowed = (commands, options?) =>
    commands.filter((command) => isAllowed(buildShellCall(command), options));

  it('may run the default tools and the checks', () => {
    const defaultCommands = [
      'npm test 2>&1 | tail -5',
      'mkdir -p a/b && echo x > a/b/c',
      "sed -i 's/a$/b/' c",
      './check.sh 2',
      'ls 2>/dev/null',
      'git diff',
    ];
    assert.deepEqual(filterAllowed(defaultCommands), defaultCommands);
  });

  it('may not run other programs, or name files outside the worktree', () => {
    const deniedCommands = [
      'ls; perl x',
      'echo $(perl x)',
      'rm -r ../other',
      'cat ~/notes',
      'echo x > link/a',
      'cp a "$HOME"',
      'npm publish',
      'lsof',
      'ls "',
    ];
    assert.deepEqual(filterAllowed(deniedCommands), []);
  });

  it('may edit only inside the worktree', () => {
    const files = ['src/new/a.ts', '../a.ts', 'link/a.ts', 'link/../a.ts', '.git'];
    assert.deepEqual(
      files.filter((file) => isAllowed(buildEditCall(file))),
      ['src/new/a.ts'],
    );
    assert.equal(isAllowed({ kind: 'edit', title: 'Write somewhere' }), false);
  });

  it('follows agent.allow and full', () => {
    const commands = ['docker compose up', 'docker rm x'];
    assert.deepEqual(filterAllowed(commands, { agent: { allow: ['Bash(docker compose *)'] } }), ['docker compose up']);
    assert.deepEqual(filterAllowed(commands, { agent: { permissions: 'full' } }), commands);
  });

  it('may only read for a reviewer', () => {
    const reviewer = { readOnly: true, agent: { permissions: 'full' } };
    assert.deepEqual(
      filterAllowed(['git diff a | head', 'touch a', 'cat a > b', 'git diff --output=b', 'npm test'], reviewer),
      ['git diff a | head'],
    );
    assert.equal(isAllowed(buildEditCall('a.ts'), reviewer), false);
  });
});

describe('known ACP agents', () => {
  it('need no flag', () => {
    assert.deepEqual(getAgentArgv(parseAgentConfig({ kind: 'acp', command: ['/bin/gemini'] })), [
      '/bin/gemini',
      '--acp',
    ]);
  });

  it('are detected by Check Setup, and can be selected in one step', async () => {
    useEnvironment({ PATH: createTempDir({ opencode: '#!/bin/sh\n' }), HOME: createTempDir() });
    const dir = createTempDir({ 'ralph-worktrees.yaml': 'agent:\n  model: opus # strong\n' });
    const { offers } = (await checkSetup(dir)).find(({ name }) => name === 'Other agents');
    assert.deepEqual(
      offers.map(({ title }) => title),
      ['Use OpenCode'],
    );
    updateConfig(dir, 'agent', offers[0].agent);
    const { kind, command, model } = loadConfig(dir).agent;
    assert.deepEqual([kind, command, model], ['acp', ['opencode', 'acp'], null]);
    assert.match(fs.readFileSync(path.join(dir, 'ralph-worktrees.yaml'), 'utf8'), /# strong/);
  });
});
