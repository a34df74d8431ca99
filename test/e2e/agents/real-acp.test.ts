// Gemini CLI and OpenCode, through ACP, against the fake model.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { globSync } from 'tinyglobby';
import { runTestAgent } from '../../support/agent-harness';
import { useEnvironment } from '../../support/environment';
import { buildGeminiEnv, buildOpencodeEnv, startFakeModel } from '../../support/fake-model';
import { isRunning, waitForPid } from '../../support/process-probes';
import { listTaskStates, makeProject } from '../../support/project';
import { createTempDir } from '../../support/temp';
import { requireTool } from '../../support/tools';

const SAMPLE = path.resolve(__dirname, '../../../templates/sample');

function readSampleFiles(directory) {
  const cwd = path.join(SAMPLE, directory);
  return globSync('**', { cwd, dot: true, ignore: 'ralph-worktrees.yaml' }).map((file) => [
    file,
    fs.readFileSync(path.join(cwd, file), 'utf8'),
  ]);
}

const AGENTS = {
  gemini: {
    name: 'Gemini CLI',
    model: 'gemini-2.5-flash',
    buildAgentEnv: buildGeminiEnv,
    write: (file_path, content) => ({ tool: 'write_file', input: { file_path, content } }),
    shell: (command) => ({ tool: 'run_shell_command', input: { command } }),
  },
  opencode: {
    name: 'OpenCode',
    model: 'anthropic/claude-sonnet-5-5',
    buildAgentEnv: buildOpencodeEnv,
    write: (filePath, content) => ({ tool: 'write', input: { filePath, content } }),
    shell: (command) => ({ tool: 'bash', input: { command, description: 'Run it' } }),
  },
};

for (const [program, { name, model, buildAgentEnv, write, shell }] of Object.entries(AGENTS)) {
  describe(`the real ${name}`, function () {
    this.timeout(300_000);
    let agent;
    before(function () {
      agent = { kind: 'acp', command: [requireTool(this, program)], model };
    });

    it("finishes the sample's first plan, within the guarded rules", async () => {
      const fakeModel = await startFakeModel(({ prompt, turn }) => {
        const writes = readSampleFiles(`scripted-agent/work/01-01-${/: task (\d) of/.exec(prompt)[1]}`).map(
          ([file, text]) => write(file, text),
        );
        return [...writes, shell('truncate -s 1 refused.txt')][turn - 1] ?? { text: 'EXIT_SIGNAL: TASK_COMPLETE' };
      });
      const project = makeProject({
        files: Object.fromEntries(readSampleFiles('shop')),
        config: {
          agent: { ...agent, sandbox: { network: [new URL(fakeModel.url).host] } },
          loop: { stuckThreshold: 1 },
        },
      });
      Object.assign(project.env, buildAgentEnv(fakeModel.url, project.env.HOME));
      const { run: finishedRun, stderr } = await project.expect(0, 'run', '01-01', '--merge');
      assert.deepEqual(listTaskStates(finishedRun), ['verified', 'verified']);
      assert.deepEqual([finishedRun.iterations[0].agent, finishedRun.iterations[0].model], [name, model]);
      assert.ok(finishedRun.iterations[0].tokens.input >= 1000, 'the token budget counts its tokens');
      assert.match(project.read('src/total.mjs'), /export function total/);
      assert.match(stderr, /Denied: truncate -s 1 refused\.txt/);
      assert.equal(project.read('refused.txt'), null);
    });

    it('is stopped during a tool call', async () => {
      const source = "require('fs').writeFileSync('pid', String(process.pid)); setInterval(() => {}, 1000);";
      const [cwd, controller] = [createTempDir({ 'slow.cjs': source }), new AbortController()];
      const fakeModel = await startFakeModel([shell('node slow.cjs')]);
      useEnvironment(buildAgentEnv(fakeModel.url, createTempDir()));
      const running = runTestAgent(agent, { cwd, signal: controller.signal });
      const pid = await waitForPid(path.join(cwd, 'pid'));
      controller.abort();
      const { outcome } = await running;
      assert.deepEqual([outcome, isRunning(pid)], ['stopped', false]);
    });
  });
}
