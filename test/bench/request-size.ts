// Measures the first request of a task with the real `claude`, against the fake model.
import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { buildClaudeEnv, startFakeModel } from '../support/fake-model';
import { buildPlanFile, makeProject } from '../support/project';
import { createTempDir } from '../support/temp';
import { findTool } from '../support/tools';
import { printComparison } from './harness';

const countCharacters = ({ body, system, prompt }) => JSON.stringify(body.tools).length + system.length + prompt.length;

export async function runRequestBenchmark() {
  const claude = findTool('claude');
  assert.ok(claude, 'claude is not installed: run .ci/install-tools');
  const writeStep = { tool: 'Bash', input: { command: 'touch 02-01-1.txt' } };
  const model = await startFakeModel([writeStep, { text: 'EXIT_SIGNAL: TASK_COMPLETE', repeat: true }]);
  const env = buildClaudeEnv(model.url, createTempDir());
  const config = { agent: { kind: 'claude', command: [claude] } };
  const project = makeProject({ built: true, files: buildPlanFile('02-01'), config, env });
  await project.expect(0, 'run', '02-01');
  const plainRun = promisify(execFile)(claude, ['-p'], { cwd: project.dir, env });
  plainRun.child.stdin.end(
    project.read(`runs/${(await project.getStatus('02-01')).id}/logs/1-prompt.md`, project.state),
  );
  await plainRun;
  printComparison(
    "Characters in a task's first request",
    countCharacters(model.requests[0]),
    ['the same prompt given to `claude -p`', countCharacters(model.requests.at(-1))],
    0.5,
    '',
  );
}
