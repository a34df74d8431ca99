import assert from 'node:assert/strict';
import { describeLocalSettings } from '../../../src/agents/claude/local-settings';
import { buildClaudeSettings } from '../../../src/agents/claude/settings';
import { configSchema } from '../../../src/config/schema';
import { createTempDir } from '../../support/temp';

const createCheckout = (text: string) => createTempDir({ '.claude/settings.local.json': text });

describe("the user's local Claude Code settings", () => {
  it('restrict the agent under any permissions, and grant nothing', () => {
    const localRules = { deny: ['Read(./.env)', 7], ask: ['Bash(npm publish *)'], allow: ['Bash(terraform *)'] };
    const checkoutDirectories = [createCheckout(JSON.stringify({ permissions: localRules })), createCheckout('{')];
    for (const permissions of ['guarded', 'full']) {
      const config = configSchema.parse({ agent: { permissions } }).agent;
      const request = { config, checkoutDirectories, allowedCommands: [], allowedRules: [] };
      const { allow, deny, ask } = buildClaudeSettings(request as never).permissions;
      assert.deepEqual(
        [deny.at(-1), ask, allow.includes('Bash(terraform *)')],
        ['Read(./.env)', localRules.ask, false],
      );
    }
  });

  it('are described unless the worktree has them', () => {
    assert.match(describeLocalSettings(createCheckout('{}'), createTempDir()), /other settings do not apply/);
    assert.match(describeLocalSettings(createCheckout('{'), createTempDir()), /not valid JSON/);
    assert.equal(describeLocalSettings(createCheckout('{}'), createCheckout('{}')), null);
  });
});
