import assert from 'node:assert/strict';
import path from 'node:path';
import { parseAgentConfig, probeAgent, runTestAgent } from '../../support/agent-harness';
import { useEnvironment } from '../../support/environment';
import { buildCodexEnv, startFakeModel } from '../../support/fake-model';
import { isRunning, waitForPid } from '../../support/process-probes';
import { createTempDir } from '../../support/temp';
import { requireTool } from '../../support/tools';

const DONE = { text: 'EXIT_SIGNAL: TASK_COMPLETE' };
const buildShellStep = (cmd) => ({ tool: 'exec_command', input: { cmd, login: false } });
const buildErrorStep = (status, error) => ({ status, body: { error }, repeat: true });

describe('the real codex, against the fake model', () => {
  let codex;
  before(function () {
    codex = requireTool(this, 'codex');
  });

  async function runCodex(steps, { agent = {}, changeEnv = (env) => env, ...request } = {}) {
    const model = await startFakeModel(steps);
    useEnvironment(changeEnv(buildCodexEnv(model.url, createTempDir())));
    return {
      ...(await runTestAgent({ kind: 'codex', command: [codex], ...agent }, request)),
      requests: model.requests,
    };
  }

  it('writes in the worktree and not outside, and reports its message and tokens', async () => {
    const worktree = createTempDir({ 'app/README.md': '' });
    const cwd = path.join(worktree, 'app');
    const outsidePath = path.join(createTempDir(), 'c');
    const steps = [
      buildShellStep('mkdir -p .claude/PRPs && touch "a$RALPH_TASK" ../b'),
      buildShellStep(`touch ${outsidePath}`),
      DONE,
    ];
    const result = await runCodex(steps, {
      cwd,
      worktree,
      env: { RALPH_TASK: '7' },
      systemPrompt: 'Standing orders.',
    });

    assert.deepEqual([result.outcome, result.message, result.costUsd], ['finished', DONE.text, null]);
    assert.deepEqual(['.claude/PRPs', 'a7', '../b', outsidePath].filter(result.has), ['.claude/PRPs', 'a7', '../b']);
    assert.deepEqual(result.tokens, { input: 3000, output: 300 });
    assert.ok(result.activity.some(({ kind, text }) => kind === 'tool' && text.includes('mkdir')));
    const lastRequest = result.requests.at(-1);
    assert.deepEqual([lastRequest.turn, lastRequest.cwd], [3, cwd]);
    assert.match(lastRequest.prompt, /Standing orders\.\n\nDo the task\./);
  });

  it('halts on a 401', async () => {
    const result = await runCodex([buildErrorStep(401, { message: 'Incorrect API key provided' })]);
    assert.equal(result.outcome, 'unavailable');
    assert.match(result.reason, /not logged in.*codex login/);
  });

  it('halts with no key', async () => {
    const result = await runCodex([DONE], { changeEnv: ({ HOME, PATH }) => ({ HOME, PATH }) });
    assert.equal(result.outcome, 'unavailable', result.reason);
  });

  it('halts when out of credit', async () => {
    const result = await runCodex([
      buildErrorStep(429, { type: 'insufficient_quota', code: 'insufficient_quota', message: 'No quota' }),
    ]);
    assert.equal(result.outcome, 'unavailable', result.reason);
    assert.match(result.reason, /out of credit/);
  });

  for (const hours of [0.1, 50]) {
    it(`reads the reset time of a limit that ends in ${hours} hours`, async () => {
      const resets_at = Math.floor(Date.now() / 1000 + hours * 3600);
      const zone = Intl.DateTimeFormat().resolvedOptions().timeZone;
      const limit = buildErrorStep(429, { type: 'usage_limit_reached', plan_type: 'plus', resets_at });
      const result = await runCodex([limit], { env: { TZ: zone } });
      assert.equal(result.outcome, 'limited');
      assert.equal(result.resetsAt, (Math.floor(resets_at / 60) + 1) * 60_000, result.reason);
    });
  }

  it('waits for a service that is down', async () => {
    const result = await runCodex([buildErrorStep(500, { message: 'Oops' })]);
    assert.equal(result.outcome, 'limited', result.reason);
  });

  it("stops along with its tool's child process", async () => {
    const cwd = createTempDir();
    const controller = new AbortController();
    const steps = [buildShellStep('echo $$ > pid; exec sleep 100'), { ...DONE, delayMs: 100_000 }];
    const running = runCodex(steps, { cwd, signal: controller.signal, agent: { permissions: 'full' } });
    const pid = await waitForPid(`${cwd}/pid`);
    controller.abort();
    assert.equal((await running).outcome, 'stopped');
    assert.ok(!isRunning(pid));
  });

  it('is probed for its version and login', async () => {
    useEnvironment(buildCodexEnv((await startFakeModel([])).url, createTempDir()));
    const probe = await probeAgent(parseAgentConfig({ kind: 'codex', command: [codex] }), createTempDir());
    assert.match(probe.detail, /^Codex \d[\d.]+ is not logged in/);
    assert.match(probe.cure, /codex login/);
  });
});
