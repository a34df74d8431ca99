import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { runProcess } from '../../../src/process/run';
import { parseAgentConfig, probeAgent, runTestAgent } from '../../support/agent-harness';
import { useEnvironment } from '../../support/environment';
import { buildApiError, buildClaudeEnv, startFakeModel } from '../../support/fake-model';
import { isRunning, waitForPid } from '../../support/process-probes';
import { createTempDir } from '../../support/temp';
import { requireTool } from '../../support/tools';

const DONE = { text: 'EXIT_SIGNAL: TASK_COMPLETE' };
const buildBashStep = (command) => ({ tool: 'Bash', input: { command } });
const buildWriteStep = (file_path) => ({ tool: 'Write', input: { file_path, content: 'text\n' } });
const listDeniedCommands = ({ denials }) => denials.map(({ command }) => command);

describe('the real claude, against the fake model', () => {
  let claude;
  before(function () {
    claude = requireTool(this, 'claude');
  });

  async function runClaude(steps, { agent = {}, changeEnv = (env) => env, ...request } = {}) {
    const model = await startFakeModel(steps);
    useEnvironment(changeEnv(buildClaudeEnv(model.url, createTempDir())));
    return { ...(await runTestAgent({ command: [claude], ...agent }, request)), requests: model.requests };
  }
  const removeApiKey = (env) =>
    Object.fromEntries(Object.entries(env).filter(([name]) => name !== 'ANTHROPIC_API_KEY'));

  it('works anywhere in the worktree, and reports its message, cost and steps', async () => {
    const worktree = createTempDir({ 'app/README.md': '' });
    const cwd = path.join(worktree, 'app');
    const steps = [
      buildWriteStep(`${cwd}/a.txt`),
      buildWriteStep(`${worktree}/b.txt`),
      buildBashStep('node -p process.env.RALPH_TASK'),
      DONE,
    ];
    const request = { cwd, worktree, env: { RALPH_TASK: '7' }, systemPrompt: 'Standing orders.' };
    const result = await runClaude(steps, { ...request, agent: { model: 'claude-sonnet-4-5' } });

    assert.deepEqual([result.outcome, result.reason, result.message], ['finished', '', DONE.text]);
    assert.ok(result.has('a.txt') && result.has('../b.txt') && result.costUsd > 0);
    assert.deepEqual(result.tokens, { input: 4000, output: 400 });
    assert.deepEqual(result.activity[0], { kind: 'tool', text: 'Write: a.txt' });
    const lastRequest = result.requests.at(-1);
    assert.deepEqual([lastRequest.turn, lastRequest.cwd, lastRequest.toolResults[2].slice(0, 1)], [4, cwd, '7']);
    assert.match(lastRequest.prompt, /Do the task\./);
    assert.match(lastRequest.system, /Standing orders\./);
    assert.match(lastRequest.body.model, /sonnet/);
  });

  it('runs the default tools and the checks, and leaves git writes to the runner', async () => {
    const cwd = createTempDir({
      'check.sh': '#!/bin/sh\ntouch "checked$1"',
      'package.json': '{"scripts":{"test":"touch tested"}}',
    });
    execFileSync('git', ['init', '-q'], { cwd, env: { PATH: process.env.PATH } });
    const check = 'test "$(echo a,b)" = a,b && ./check.sh';
    const commands = [
      'npm test 2>&1 | tail -5',
      'mkdir -p a/b && echo x > a/b/c && cp a/b/c d && mv d e && sed -i.bak s/x/y/ e && chmod +x e && rm -r a',
      'git status --short && git diff',
      check,
      './check.sh 2',
      `git add -A && git commit -m "$(cat <<'EOF'\nfeat: it's done; (really)\nEOF\n)"`,
      'git push origin main',
    ];
    const result = await runClaude([...commands.map(buildBashStep), DONE], { cwd, allowedCommands: [check] });

    assert.deepEqual(result.denials, []);
    assert.deepEqual(['tested', 'e', 'checked', 'checked2', 'a'].filter(result.has), [
      'tested',
      'e',
      'checked',
      'checked2',
    ]);
    assert.equal(result.activity.filter(({ kind }) => kind === 'error').length, 2);
    assert.ok(!result.has('.git/index'));
  });

  it('reports each denied tool, with rules that allow it the next time', async () => {
    const cwd = createTempDir({ 'mark.sh': '#!/bin/sh\ntouch "$1"' });
    const outsideDirectory = createTempDir({ 'notes [1].txt': 'a note' });
    const commands = [
      './mark.sh one',
      'ls && ./mark.sh "two, (2)" 2>&1 | tail -1; MODE=x ./mark.sh three',
      'for name in four; do ./mark.sh "$(echo $name)"; done',
      "sh <<'EOF'\nls *.sh\ntouch five\nEOF",
    ];
    const readStep = { tool: 'Read', input: { file_path: `${outsideDirectory}/notes [1].txt` } };
    const steps = [
      ...commands.map(buildBashStep),
      buildWriteStep(`${outsideDirectory}/six`),
      buildWriteStep(`${cwd}/.vscode/seven`),
      readStep,
      DONE,
    ];
    const files = ['one', 'two, (2)', 'three', 'four', 'five', `${outsideDirectory}/six`, '.vscode/seven'];

    const denied = await runClaude(steps, { cwd });
    assert.equal(denied.outcome, 'finished');
    assert.deepEqual(listDeniedCommands(denied), [
      ...commands,
      `Write ${outsideDirectory}/six`,
      `Write ${cwd}/.vscode/seven`,
      `Read ${outsideDirectory}/notes [1].txt`,
    ]);
    assert.deepEqual(files.filter(denied.has), []);

    const allowedRules = denied.denials.flatMap(({ rules }) => rules);
    const allowed = await runClaude([buildBashStep('./mark.sh other'), ...steps], { cwd, allowedRules });
    assert.deepEqual(listDeniedCommands(allowed), ['./mark.sh other']);
    assert.deepEqual(files.filter(allowed.has), files);
  });

  it('edits a protected file that the task lists, and runs a toolchain command after harmless assignments', async () => {
    const cwd = createTempDir();
    const refusedCommands = ['PATH=. node -v', 'CI=1 npm publish --dry-run --offline', 'CI=1 node -v && perl -v'];
    const steps = [
      ...['.npmrc', '.husky/pre-commit', '.vscode/tasks.json', '.claude/settings.json'].map((file) =>
        buildWriteStep(`${cwd}/${file}`),
      ),
      ...['CI=1 PORT=3000 node -p process.env.PORT 2>&1 | tail -1', ...refusedCommands].map(buildBashStep),
      DONE,
    ];
    const result = await runClaude(steps, { cwd, listedFiles: ['.npmrc', '.husky/', '.claude'] });
    assert.deepEqual(
      ['.npmrc', '.husky/pre-commit', '.vscode/tasks.json', '.claude/settings.json'].filter(result.has),
      ['.npmrc', '.husky/pre-commit'],
    );
    const [port, ...refusals] = result.requests.at(-1).toolResults.slice(4);
    assert.match(port, /^3000/);
    assert.deepEqual(
      refusals.map((text) => /denied|approval|permission/i.test(text)),
      [true, true, true],
    );
  });

  it("reports a project's rules that Claude Code ignores, and gives the agent no memory", async () => {
    const cwd = createTempDir({ '.claude/settings.json': '{ "permissions": { "allow": ["Bash(perl *)"] } }' });
    const { activity, requests } = await runClaude([DONE], { cwd });
    assert.match(activity.find(({ kind }) => kind === 'notice').text, /not been trusted.*agent\.allow/);
    assert.doesNotMatch(JSON.stringify(requests[0].body), /MEMORY\.md/);
  });

  it("keeps a project's instructions, skills, subagents, settings and hooks", async () => {
    const hook = { matcher: 'Bash', hooks: [{ type: 'command', command: 'touch hooked' }] };
    const cwd = createTempDir({
      'CLAUDE.md': 'Indent with tabs.',
      '.claude/skills/deploy/SKILL.md': '---\ndescription: Deploys the shop\n---\nUpload the bundle first.',
      '.claude/agents/auditor.md': '---\nname: auditor\ndescription: Audits the prices\n---\nCheck each price.',
      '.claude/settings.json': JSON.stringify({ env: { REGION: 'north' }, hooks: { PostToolUse: [hook] } }),
    });
    const steps = [{ tool: 'Skill', input: { skill: 'deploy' } }, buildBashStep('node -p process.env.REGION'), DONE];
    const { requests, has } = await runClaude(steps, { cwd, agent: { allow: ['Grep'] } });

    for (const text of ['Indent with tabs.', 'Deploys the shop', 'Audits the prices'])
      assert.ok(requests[0].prompt.includes(text), text);
    assert.ok(['Agent', 'Grep'].every((tool) => requests[0].body.tools.some(({ name }) => name === tool)));
    assert.match(JSON.stringify(requests[1].body.messages), /Upload the bundle first\./);
    assert.match(requests[2].toolResults[1], /^north/);
    assert.ok(has('hooked'));
  });

  it('treats a spend limit as a usage limit', async () => {
    const message = 'You have reached your specified workspace API usage limits.';
    assert.equal((await runClaude([buildApiError(400, 'invalid_request_error', message)])).outcome, 'limited');
  });

  it('accepts any number of rules from the config', async () => {
    const cwd = createTempDir({ 'mark.sh': '#!/bin/sh\ntouch "$1"' });
    const manyRules = Array.from({ length: 200 }, (_, index) => `Bash(tool${index} ${'x'.repeat(700)})`);
    const result = await runClaude([buildBashStep('./mark.sh one'), DONE], {
      cwd,
      systemPrompt: 'Standing orders.',
      agent: { allow: [...manyRules, 'Bash(./mark.sh *)'] },
    });
    assert.ok(result.has('one'), result.reason);
    assert.match(result.requests[0].system, /Standing orders\./);
  });

  it('denies nothing with full permissions', async () => {
    const cwd = createTempDir();
    const outsideDirectory = createTempDir();
    const steps = [
      buildBashStep('sh -c "touch $(echo one)"'),
      buildWriteStep(`${outsideDirectory}/two`),
      buildWriteStep(`${cwd}/.claude/three`),
      DONE,
    ];
    const result = await runClaude(steps, { cwd, agent: { permissions: 'full' } });
    assert.deepEqual(result.denials, []);
    assert.ok(['one', `${outsideDirectory}/two`, '.claude/three'].every(result.has));
  });

  it('lets PRP artifacts be written, and nothing else under .claude', async () => {
    const cwd = path.join(createTempDir({ "R&D's app/.claude/PRPs/old.md": '' }), "R&D's app");
    fs.symlinkSync('..', `${cwd}/.claude/PRPs/up`);
    const steps = [
      buildBashStep('mkdir -p .claude/PRPs/reports .claude/PRPs/done && mv .claude/PRPs/old.md .claude/PRPs/done/'),
      buildWriteStep(`${cwd}/.claude/PRPs/plans/a.plan.md`),
      buildWriteStep(`${cwd}/.claude/settings.json`),
      buildWriteStep(`${cwd}/.claude/PRPs/up/linked.md`),
      buildBashStep('mkdir -p .claude/PRPs/x .claude/commands'),
      buildBashStep('echo x > .claude/echoed'),
      DONE,
    ];
    const expectedFiles = ['PRPs/reports', 'PRPs/done/old.md', 'PRPs/plans/a.plan.md'];
    const listWrittenFiles = ({ has }) =>
      [...expectedFiles, 'settings.json', 'linked.md', 'commands', 'echoed'].filter((file) => has(`.claude/${file}`));
    assert.deepEqual(listWrittenFiles(await runClaude(steps, { cwd })), []);
    assert.deepEqual(listWrittenFiles(await runClaude(steps, { cwd, writesPrpArtifacts: true })), expectedFiles);
  });

  it("expands a plugin's command, and may read the plugin", async () => {
    const pluginDir = createTempDir({
      '.claude-plugin/plugin.json': '{"name":"kit"}',
      'commands/go.md': 'The method for $ARGUMENTS',
      'notes.md': 'More of the method',
    });
    const readStep = { tool: 'Read', input: { file_path: `${pluginDir}/notes.md` } };
    const { requests } = await runClaude([readStep, DONE], { pluginDir, prompt: '/kit:go carts' });
    assert.match(requests[0].prompt, /The method for carts/);
    assert.match(requests[1].toolResults[0], /More of the method/);
  });

  it('halts on a 401 without waiting for the retries', async () => {
    const result = await runClaude([buildApiError(401, 'authentication_error', 'invalid x-api-key')]);
    assert.equal(result.outcome, 'unavailable');
    assert.match(result.reason, /not logged in.*claude auth login/);
    assert.ok(result.requests.length < 5);
  });

  it('halts with no login', async () => {
    const result = await runClaude([DONE], { changeEnv: removeApiKey });
    assert.equal(result.outcome, 'unavailable');
    assert.match(result.reason, /not logged in/);
  });

  it('halts on low credit', async () => {
    const message = 'Your credit balance is too low to access the Anthropic API.';
    const result = await runClaude([buildApiError(400, 'invalid_request_error', message)]);
    assert.equal(result.outcome, 'unavailable');
    assert.match(result.reason, /out of credit/);
  });

  it("reports a subscription's usage limit with its reset time", async () => {
    const reset = Math.floor(Date.now() / 1000) + 7200;
    const headers = {
      'anthropic-ratelimit-unified-status': 'rejected',
      'anthropic-ratelimit-unified-reset': String(reset),
      'anthropic-ratelimit-unified-representative-claim': 'five_hour',
    };
    const changeEnv = (env) => ({ ...removeApiKey(env), CLAUDE_CODE_OAUTH_TOKEN: 'dummy' });
    const result = await runClaude([buildApiError(429, 'rate_limit_error', 'Limit', headers)], { changeEnv });
    assert.deepEqual([result.outcome, result.resetsAt], ['limited', reset * 1000]);
  });

  it("reports an API key's rate limit without a reset time", async () => {
    const result = await runClaude([buildApiError(429, 'rate_limit_error', 'Limit', { 'retry-after': '7200' })]);
    assert.deepEqual([result.outcome, result.resetsAt], ['limited', null]);
  });

  it('only reads in read-only mode, regardless of its permissions', async () => {
    const cwd = createTempDir({ 'a.txt': 'the text' });
    const steps = [buildWriteStep(`${cwd}/b.txt`), buildBashStep('touch c.txt'), buildBashStep('cat a.txt'), DONE];
    const result = await runClaude(steps, { cwd, readOnly: true, agent: { permissions: 'full' } });
    assert.deepEqual([result.outcome, fs.readdirSync(cwd)], ['finished', ['a.txt']]);
    assert.match(result.requests.at(-1).toolResults[2], /the text/);
  });

  it('distinguishes a subscription from an API key, reports its model, and logs no stream events', async () => {
    const changeEnv = (env) => ({ ...removeApiKey(env), CLAUDE_CODE_OAUTH_TOKEN: 'dummy' });
    assert.equal((await runClaude([DONE], { changeEnv })).onSubscription, true);
    const { onSubscription, model, logFile } = await runClaude([DONE], { agent: { model: 'claude-sonnet-4-5' } });
    assert.deepEqual([onSubscription, model], [false, 'claude-sonnet-4-5']);
    assert.match(fs.readFileSync(logFile, 'utf8'), /"type":"result"/);
    assert.doesNotMatch(fs.readFileSync(logFile, 'utf8'), /stream_event/);
  });

  it('extends the idle timeout while it waits to retry, and while it writes a file', async () => {
    const idleAllowances = [];
    const execute = (spec) =>
      runProcess({
        ...spec,
        onStdout: (chunk) => {
          for (const line of chunk.toString().split(/(?<=\n)/)) {
            spec.onStdout(Buffer.from(line));
            if (spec.getIdleGraceMs() !== idleAllowances.at(-1)) idleAllowances.push(spec.getIdleGraceMs());
          }
        },
      });
    const rateLimitStep = {
      ...buildApiError(429, 'rate_limit_error', 'Slow down', { 'retry-after': '1' }),
      repeat: false,
    };
    await runClaude([rateLimitStep, buildWriteStep('a.txt'), DONE], { execute });
    assert.ok(idleAllowances[1] >= 1000 && idleAllowances[1] < Infinity, String(idleAllowances));
    assert.deepEqual(idleAllowances.toSpliced(1, 1), [0, 0, Infinity, 0]);
  });

  it('stops at the budget', async () => {
    const result = await runClaude([{ ...buildBashStep('ls'), repeat: true }], { budgetUsd: 0.001 });
    assert.equal(result.outcome, 'over-budget');
    assert.ok(result.costUsd > 0.001);
  });

  it("stops along with its tool's child process, and still reports the cost", async () => {
    const cwd = createTempDir({
      'wait.js': 'require("fs").writeFileSync("pid", `${process.pid}`); setTimeout(() => {}, 1e5)',
    });
    const controller = new AbortController();
    const running = runClaude([buildBashStep('node wait.js'), DONE], { cwd, signal: controller.signal });
    const pid = await waitForPid(`${cwd}/pid`);
    controller.abort();
    const result = await running;
    assert.equal(result.outcome, 'stopped');
    assert.ok(result.costUsd > 0);
    assert.ok(!isRunning(pid));
  });

  it('is probed for its version and login', async () => {
    const env = buildClaudeEnv((await startFakeModel([])).url, createTempDir());
    const probe = () => probeAgent(parseAgentConfig({ command: [claude] }), createTempDir());
    useEnvironment(env);
    assert.match((await probe()).detail, /^Claude Code \d[\d.]+, logged in$/);
    useEnvironment(removeApiKey(env));
    assert.match((await probe()).cure, /claude auth login/);
  });
});
