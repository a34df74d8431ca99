import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { buildSync } from 'esbuild';
import { createNodeProgram, parseAgentConfig, probeAgent, runTestAgent } from '../../support/agent-harness';
import { createTempDir } from '../../support/temp';

const readTranscript = (name) => fs.readFileSync(path.join(__dirname, 'transcripts', `${name}.jsonl`), 'utf8');
const createPrintingProgram = (output, trailingSource = '') =>
  createNodeProgram(`process.stdout.write(${JSON.stringify(output)}); ${trailingSource}`);
const buildSuccessEvent = (result) => JSON.stringify({ type: 'result', subtype: 'success', is_error: false, result });
const FOREVER = 'setInterval(() => {}, 1000)';

describe('an agent that prints events', () => {
  it('uses the last of several results, without summing their costs', async () => {
    const { message, costUsd, tokens } = await runTestAgent({
      command: createPrintingProgram(readTranscript('claude-two-results')),
    });
    assert.deepEqual([message, costUsd.toFixed(3), tokens], ['second', '0.018', { input: 3000, output: 300 }]);
  });

  for (const [name, outcome, reason] of [
    ['claude-529', 'limited', /overloaded/],
    ['claude-max-turns', 'failed', /maximum number of turns/],
  ]) {
    it(`reads ${name} as ${outcome}, whatever the exit code`, async () => {
      const result = await runTestAgent({ command: createPrintingProgram(readTranscript(name)) });
      assert.deepEqual([result.outcome, result.message], [outcome, '']);
      assert.match(result.reason, reason);
    });
  }

  it('reports a denied file, but not a denied commit', async () => {
    assert.deepEqual(
      (await runTestAgent({ command: createPrintingProgram(readTranscript('claude-denied')) })).denials,
      [],
    );
    const { denials } = await runTestAgent({ command: createPrintingProgram(readTranscript('claude-protected-dir')) });
    assert.equal(denials[0].command, 'Write /repo/.claude/PRPs/plans/a.plan.md');
  });

  it("shows codex's edits", async () => {
    const { activity } = await runTestAgent({
      kind: 'codex',
      command: createPrintingProgram(readTranscript('codex-success')),
    });
    assert.deepEqual(
      activity.map(({ kind }) => kind),
      ['tool', 'tool', 'message'],
    );
    assert.match(activity[0].text, /^Edit: .*hello\.txt$/);
  });

  it('skips noise and oversized lines, and detects no usage limit in a successful result', async () => {
    const finalMessage = 'Handled the rate limit: 429 and 401.';
    const noise = [
      'warning',
      '{"cut',
      '{}',
      '{"type":"new"}',
      '{"type":"assistant","message":7}',
      buildSuccessEvent('x'.repeat(3e6)),
    ];
    const result = await runTestAgent({
      command: createPrintingProgram([...noise, buildSuccessEvent(finalMessage)].join('\n')),
    });
    assert.deepEqual([result.outcome, result.message], ['finished', finalMessage]);
  });

  it('is terminated and reported as finished if it does not exit after its result', async () => {
    const result = await runTestAgent({ command: createPrintingProgram(`${buildSuccessEvent('Done')}\n`, FOREVER) });
    assert.deepEqual([result.outcome, result.message], ['finished', 'Done']);
    assert.match(result.reason, /did not exit/);
  });

  it('fails with its error output if it exits without a result', async () => {
    const result = await runTestAgent({ command: createPrintingProgram('', 'console.error("unknown option")') });
    assert.deepEqual([result.outcome, result.costUsd], ['failed', null]);
    assert.match(result.reason, /without a result: unknown option/);
  });

  it('is not started when the budget is spent', async () => {
    const result = await runTestAgent(
      { command: createNodeProgram('require("fs").writeFileSync("ran", "")') },
      { budgetUsd: 0 },
    );
    assert.deepEqual([result.outcome, result.has('ran')], ['over-budget', false]);
  });
});

describe('a command agent', () => {
  const buildCommandAgent = (source, config = {}) => ({
    kind: 'command',
    command: createNodeProgram(source),
    ...config,
  });

  it('gets its instructions and prompt, whose echo is not its message', async () => {
    const prompt = `${'Long. '.repeat(50_000)}\nEXIT_SIGNAL: TASK_COMPLETE\n`;
    const echo = 'const text = require("fs").readFileSync(0, "utf8"); console.log(text + text.slice(0, 13))';
    const result = await runTestAgent(buildCommandAgent(echo), { prompt, systemPrompt: 'Orders.\n' });
    assert.deepEqual([result.outcome, result.message, result.costUsd], ['finished', 'Orders.\n\nLong', null]);
  });

  it('fails on a non-zero exit, with stderr in the reason', async () => {
    const result = await runTestAgent(
      buildCommandAgent('console.log("Tried"); console.error("429 rate limit"); process.exitCode = 2'),
    );
    assert.deepEqual([result.outcome, result.message], ['failed', 'Tried']);
    assert.match(result.reason, /code 2: 429 rate limit/);
  });

  it('shows its lines, at a bounded rate', async () => {
    const { activity, message } = await runTestAgent(
      buildCommandAgent('console.log("\\x1b[1mstep\\x1b[0m\\n".repeat(1e5) + "end")'),
    );
    assert.deepEqual(activity[0], { kind: 'message', text: 'step' });
    assert.ok(activity.length < 1000 && message.length <= 16_000 && message.endsWith('step\nend'));
  });

  it('reports distinct reasons for a timeout and an idle timeout', async () => {
    const timedOut = await runTestAgent(buildCommandAgent(FOREVER, { timeoutMinutes: 0.002 }));
    const silent = await runTestAgent(buildCommandAgent(FOREVER, { idleMinutes: 0.002 }));
    assert.match(`${timedOut.outcome}: ${timedOut.reason}`, /^timeout: .*agent\.timeoutMinutes/);
    assert.match(`${silent.outcome}: ${silent.reason}`, /^silent: .*agent\.idleMinutes/);
  });

  it('is probed without being started', async () => {
    const cwd = createTempDir({ 'agent.sh': '#!/bin/sh\ntouch ran' });
    assert.ok((await probeAgent(parseAgentConfig({ kind: 'command', command: ['./agent.sh'] }), cwd)).ok);
    assert.deepEqual(fs.readdirSync(cwd), ['agent.sh']);
  });
});

describe('an agent that is not installed', () => {
  const agents = [
    ...['claude', 'codex', 'command'].map((kind) => ({ kind, command: ['./absent'] })),
    { kind: 'command' },
  ];
  for (const agent of agents) {
    it(`is unavailable, with a remediation: ${JSON.stringify(agent)}`, async () => {
      const { outcome, reason } = await runTestAgent(agent);
      const { ok, cure: remediation } = await probeAgent(parseAgentConfig(agent), createTempDir());
      assert.deepEqual([outcome, ok], ['unavailable', false]);
      assert.match(remediation, /agent\.command/);
      assert.ok(reason.endsWith(remediation));
    });
  }
});

describe('memory', () => {
  const event = JSON.stringify({ type: 'assistant', message: { content: [{ type: 'text', text: 'x'.repeat(900) }] } });

  for (const [kind, shape, floodCommand] of [
    ['command', 'many lines', `yes '${event}'`],
    ['claude', 'one line', "tr '\\0' x < /dev/zero"],
    ['claude', 'events', `yes '${event}'`],
  ]) {
    it(`stays flat when ${kind} prints 200 MB as ${shape}`, () => {
      const cwd = createTempDir();
      const contents = `
        import { runAgent } from '../../../src/agents/drivers';
        import { runProcess } from '../../../src/process/run';
        const request = { ...JSON.parse(process.argv[2]), execute: runProcess, onActivity() {}, signal: new AbortController().signal };
        let peak = 0;
        const sample = () => (peak = Math.max(peak, process.memoryUsage.rss()));
        setInterval(sample, 5).unref();
        runAgent(request).then(() => console.log(sample()));`;
      const outfile = path.join(cwd, 'bundle.cjs');
      buildSync({ stdin: { contents, resolveDir: __dirname }, bundle: true, platform: 'node', outfile });
      const measurePeakMemory = (megabytes) => {
        const config = parseAgentConfig({
          kind,
          command: ['sh', '-c', `${floodCommand} | head -c ${megabytes * 1e6}`],
        });
        const request = {
          config,
          cwd,
          worktree: cwd,
          prompt: '',
          allowedCommands: [],
          allowedRules: [],
          logFile: `${cwd}/log`,
        };
        return Number(execFileSync(process.execPath, [outfile, JSON.stringify(request)]));
      };
      const [smallPeak, largePeak] = [measurePeakMemory(1), measurePeakMemory(200)];
      assert.ok(largePeak <= 1.5 * smallPeak, `${largePeak} bytes against ${smallPeak}`);
    });
  }
});
