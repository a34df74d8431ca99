import assert from 'node:assert/strict';
import path from 'node:path';
import { resolveStageAgent } from '../../../src/agents/drivers';
import { loadConfig } from '../../../src/config/load';
import { parseAgentConfig } from '../../support/agent-harness';
import { createTempDir } from '../../support/temp';

describe('the agent for a stage', () => {
  const stages = { plan: { model: 'opus' }, review: { kind: 'codex' } };
  const agent = parseAgentConfig({ command: ['my-claude'], model: 'haiku', stages });
  const describeStageAgent = (stage) =>
    (({ kind, command, model }) => [kind, command, model])(resolveStageAgent({ agent }, stage).config);

  it("is the default agent, with the stage's overrides", () => {
    assert.deepEqual(describeStageAgent('task'), ['claude', ['my-claude'], 'haiku']);
    assert.deepEqual(describeStageAgent('plan'), ['claude', ['my-claude'], 'opus']);
  });

  it('inherits neither the command nor the model from an agent of another kind', () => {
    assert.deepEqual(describeStageAgent('review'), ['codex', null, null]);
  });
});

describe('other agents in the config', () => {
  const loadYaml = (yaml, files = {}) => {
    const dir = createTempDir({ 'ralph-worktrees.yaml': yaml, ...files });
    return { dir, ...loadConfig(dir) };
  };

  it('resolve their programs like the default agent, and keep their arguments as strings', () => {
    const otherAgent = '{ kind: command, command: [./bin/agent, 1.10] }';
    const { dir, agent } = loadYaml(`agent:\n  stages: { verify: ${otherAgent} }\n  fallback: ${otherAgent}\n`, {
      'bin/agent': '',
    });
    for (const { command } of [agent.stages.verify, agent.fallback]) {
      assert.deepEqual(command, [path.join(dir, 'bin/agent'), '1.10']);
    }
  });

  for (const [line, message] of [
    ['escalate: { kind: command }', /:2: .*agent\.escalate\.command is needed/],
    ['fallback: { modle: opus }', /agent\.fallback\.modle is not a known key\. Did you mean model\?/],
    ['stages: { planning: { model: opus } }', /agent\.stages\.planning is not a known key\. Did you mean plan\?/],
    ['stages: { plan: opus }', /agent\.stages\.plan is "opus"/],
    ["stages: { plan: { command: [''] } }", /agent\.stages\.plan\.command\[0\] is empty/],
  ]) {
    it(`refuse ${line}`, () => assert.throws(() => loadYaml(`agent:\n  ${line}\n`), message));
  }
});
