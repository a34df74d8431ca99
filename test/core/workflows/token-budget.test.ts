import assert from 'node:assert/strict';
import { createNodeProgram } from '../../support/agent-harness';
import { buildPlanFile, listTaskStates, makeProject } from '../../support/project';

const CODEX_MOCK = `
  require('fs').writeFileSync('02-01-' + process.env.RALPH_TASK + '.txt', '');
  console.log(JSON.stringify({ type: 'turn.completed', usage: { input_tokens: 90, output_tokens: 10 } }));`;

describe('the token budget', () => {
  it('halts an agent that reports no cost, until it is raised', async () => {
    const agent = { kind: 'codex', command: createNodeProgram(CODEX_MOCK) };
    const project = makeProject({
      files: buildPlanFile('02-01', { tasks: 2 }),
      config: { agent, loop: { budgetTokens: 100, proof: 'off' } },
    });
    const { run } = await project.expect(1, 'run', '02-01');
    assert.deepEqual([run.code, run.iteration], ['budget', 1]);
    assert.match(run.reason, /100 tokens.*loop\.budgetTokens/);
    project.configure({ agent, loop: { budgetTokens: 101, proof: 'off' } });
    assert.deepEqual(listTaskStates((await project.expect(0, 'resume', '02-01')).run), ['verified', 'verified']);
  });
});
