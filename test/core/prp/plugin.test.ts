import assert from 'node:assert/strict';
import path from 'node:path';
import { findPlugin } from '../../../src/prp/plugin';
import { createTempDir } from '../../support/temp';

function buildPluginFiles(directory, name, files) {
  const entries = files.map((file) => [`${directory}/${file}`, 'A prompt']);
  return { [`${directory}/.claude-plugin/plugin.json`]: JSON.stringify({ name }), ...Object.fromEntries(entries) };
}

describe('finding the PRP plugin', () => {
  it("finds commands from the repository's root, beside other plugins", () => {
    const files = ['issue-investigate', 'plan', 'ralph', 'implement', 'review'].map(
      (name) => `commands/prp-${name}.md`,
    );
    const root = createTempDir({
      ...buildPluginFiles('plugins/a', 'a', []),
      ...buildPluginFiles('plugins/core', 'prp-core', files),
    });
    const commands = {
      investigate: '/prp-core:prp-issue-investigate',
      plan: '/prp-core:prp-plan',
      implement: '/prp-core:prp-ralph',
      review: '/prp-core:prp-review',
    };
    assert.deepEqual(findPlugin(root), {
      plugin: { dir: path.join(root, 'plugins', 'core'), commands },
      warning: null,
    });
  });

  it("finds skills in the plugin's directory, and reports which stage has none", () => {
    const files = ['issue', 'plan', 'implement'].map((name) => `skills/prp-${name}/SKILL.md`);
    const { plugin, warning } = findPlugin(createTempDir(buildPluginFiles('.', 'fork', files)));
    const commands = {
      investigate: '/fork:prp-issue investigate',
      plan: '/fork:prp-plan',
      implement: '/fork:prp-implement',
    };
    assert.deepEqual(plugin.commands, commands);
    assert.match(warning, /no command for: review/);
  });

  it('reports the cause and the remediation if there is no usable plugin', () => {
    for (const [pluginPath, cause] of [
      [null, /is not set/],
      [path.join(createTempDir(), 'gone'), /does not exist/],
      [createTempDir(), /holds no plugin/],
      [path.join(createTempDir({ file: '' }), 'file'), /holds no plugin/],
      [createTempDir({ '.claude-plugin/plugin.json': '{' }), /is not JSON/],
      [createTempDir(buildPluginFiles('.', 'two words', ['commands/prp-plan.md'])), /usable "name"/],
      [createTempDir(buildPluginFiles('.', 'other', ['commands/hello.md'])), /no PRP commands/],
    ]) {
      const { plugin, warning } = findPlugin(pluginPath);
      assert.equal(plugin, null);
      assert.match(warning, cause);
      assert.match(warning, /set prp\.pluginPath/);
    }
  });
});
