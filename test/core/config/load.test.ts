import assert from 'node:assert/strict';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { enablePrp, ensureConfigFile } from '../../../src/config/edit';
import { shouldCommitDocs } from '../../../src/config/gsd-config';
import { buildConfigJsonSchema } from '../../../src/config/json-schema';
import { loadConfig } from '../../../src/config/load';
import { CONFIG_FILE, configSchema } from '../../../src/config/schema';
import { encodeText } from '../../support/encodings';
import { createTempDir } from '../../support/temp';

const DEFAULTS = configSchema.parse({});
const createProject = (yaml, gsd = {}) =>
  createTempDir({ [CONFIG_FILE]: yaml, '.planning/config.json': JSON.stringify(gsd) });
const loadFromYaml = (yaml, gsd?) => loadConfig(createProject(yaml, gsd));

describe('loadConfig', () => {
  it('returns the defaults for a missing or empty file', () => {
    assert.deepEqual(loadConfig(createTempDir()), DEFAULTS);
    for (const yaml of ['', '# later\n', '---\n', 'agent:\nloop:\n  budgetUsd:\nprp:\n  gates:\n']) {
      assert.deepEqual(loadFromYaml(yaml), DEFAULTS);
    }
  });

  it('reads every encoding and line end alike', () => {
    for (const encoding of ['utf8', 'utf8-bom', 'utf16le', 'utf16be']) {
      const bytes = encodeText({ text: 'prp:\n  label: 作業  \n', encoding, lineEnd: '\r\n' });
      assert.equal(loadFromYaml(bytes).prp.label, '作業');
    }
  });

  it('keeps unquoted commands as written', () => {
    const config = loadFromYaml('loop: { validation: [true] }\nagent:\n  command: [sleep, 1.10, 010]\n');
    assert.deepEqual([config.loop.validation, config.agent.command], [['true'], ['sleep', '1.10', '010']]);
  });

  it('reports every error at once, with its line', () => {
    const yaml =
      'agent:\n  kind: command\n  idleMinutes: 5m\nloop:\n  max_iterations: 3\n  maxParallel: 0\nbudgetUsd: 4\n';
    const message = [
      '2: agent.kind is "command", so agent.command is needed. Add one, such as command: [node, agent.js].',
      '3: agent.idleMinutes is "5m". Make it a plain number, without quotes or a unit.',
      '5: loop.max_iterations is not a known key. Did you mean maxIterations?',
      '6: loop.maxParallel is 0. Make it more than 0.',
      '7: budgetUsd is not a known key. Did you mean budgetUsd, indented under loop?',
    ];
    assert.throws(() => loadFromYaml(yaml), {
      code: 'config',
      message: message.map((line) => `${CONFIG_FILE}:${line}`).join('\n'),
    });
  });

  const invalidConfigs = {
    'agent:\n\tkind: codex\n': /:2: .*Indent with spaces/,
    'agent:\n  kind:\u00a0codex\n  model: a\n': /:2: .*no-break space/,
    '```yaml\nloop:\n```\n': /:1: .*Markdown fence/,
    'loop: {}\nloop: {}\n': /:2: .*Keep one/,
    'worktree:\n  copy:\n    - *.env\n': /:3: .*in quotes/,
    'loop:\n  validation: npm test\n': /:2: loop.validation .*a list/,
    'loop:\n  validation:\n    - ok\n    - echo a: b\n': /:4: loop.validation\[1\] .*in quotes/,
    'loop:\n  validation:\n    - ! grep TODO a\n': /:3: .*leading "!"/,
    'loop:\n  validation: [! grep TODO a]\n': /:2: .*leading "!"/,
    'loop: &loop\n  validation: *loop\n': /:2: loop\.validation is \[Circular\]/,
    'agent:\n  kind: gpt\n': /:2: .*claude, codex, acp, command/,
    'agent:\n  command: [""]\n': /:2: .*Name the program/,
    'colour:\n': /:1: colour is not a known key.*agent, loop, worktree, review, merge, pr, prp/,
    '- a\n': /:1: the file is/,
  };
  for (const [yaml, message] of Object.entries(invalidConfigs)) {
    it(`refuses ${JSON.stringify(yaml)}`, () => assert.throws(() => loadFromYaml(yaml), { code: 'config', message }));
  }

  it('refuses a .yml that would be ignored', () => {
    assert.throws(() => loadConfig(createTempDir({ 'ralph-worktrees.yml': '' })), /Rename it to ralph-worktrees\.yaml/);
  });

  it("falls back to GSD's settings, key by key", () => {
    const gsd = {
      loop: { max_iterations: 7, stuck_threshold: 2, validation_commands: ['make'] },
      parallelization: false,
    };
    const fromGsd = { maxIterations: 7, stuckThreshold: 2, validation: ['make'], maxParallel: 1 };
    assert.deepEqual(loadFromYaml('', gsd).loop, { ...DEFAULTS.loop, ...fromGsd });
    const overridden = loadFromYaml('loop: { maxIterations: 50, validation: [] }', gsd).loop;
    assert.deepEqual([overridden.maxIterations, overridden.validation, overridden.stuckThreshold], [50, [], 2]);
    const { loop } = loadFromYaml('', {
      loop: { validation_commands: [] },
      parallelization: { max_concurrent_agents: 5 },
    });
    assert.deepEqual([loop.validation, loop.maxParallel], [null, 5]);
  });

  it("uses GSD's test and build commands, and detects the one that is not configured", () => {
    const loadValidation = (workflow, yaml = '') =>
      loadConfig(
        createTempDir({ [CONFIG_FILE]: yaml, 'go.mod': '', '.planning/config.json': JSON.stringify({ workflow }) }),
      ).loop.validation;
    assert.deepEqual(loadValidation({ test_command: 'just t' }), ['go build ./...', 'just t']);
    assert.deepEqual(loadValidation({ test_command: null, build_command: 'just b' }), ['just b', 'go test ./...']);
    assert.deepEqual(loadValidation({ test_command: 'just t' }, 'loop: { validation: [] }'), []);
    assert.equal(loadValidation({ test_command: '' }), null);
    assert.throws(() => loadValidation({ test_command: 7 }), /workflow\.test_command/);
  });

  it('lists the first 20 errors, and counts the rest', () => {
    const yaml = Array.from({ length: 20_000 }, (_, n) => `key${n}: 1\n`).join('');
    assert.throws(() => loadFromYaml(yaml), /^(?:.*:\d+: key\d+ is not a known key.*\n){20}.*and 19980 more errors\.$/);
    assert.throws(() => loadFromYaml('#'.repeat(3_000_000)), /over the limit of 2 MB/);
  });

  it('rejects invalid GSD settings', () => {
    assert.throws(
      () => loadFromYaml('', { loop: { max_iterations: 'many' } }),
      /config\.json: loop\.max_iterations is "many"/,
    );
    assert.throws(() => loadConfig(createTempDir({ '.planning/config.json': '{,' })), /config\.json is not valid JSON/);
  });

  it('resolves paths', () => {
    const yaml =
      'agent: { command: [bin/agent, a/b] }\nworktree: { root: ../trees }\nprp: { pluginPath: ~/prp, promptFile: p.md }';
    const dir = createTempDir({ [CONFIG_FILE]: yaml, 'bin/agent': '' });
    const { agent, worktree, prp } = loadConfig(dir);
    assert.deepEqual(agent.command, [path.join(dir, 'bin/agent'), 'a/b']);
    assert.deepEqual(
      [worktree.root, prp.pluginPath, prp.promptFile],
      ['../trees', path.join(os.homedir(), 'prp'), path.join(dir, 'p.md')],
    );
    assert.equal(loadFromYaml('worktree: { root: ~/trees }').worktree.root, path.join(os.homedir(), 'trees'));
  });
});

describe('shouldCommitDocs', () => {
  it('reads either key, and defaults to true', () => {
    const configs = [{}, { commit_docs: false }, { planning: { commit_docs: false } }];
    assert.deepEqual(
      configs.map((gsd) => shouldCommitDocs(createProject('', gsd))),
      [true, false, false],
    );
  });
});

describe('editing the config', () => {
  it('writes a starter that shows every default', () => {
    const dir = createTempDir();
    const starter = fs.readFileSync(ensureConfigFile(dir), 'utf8');
    assert.deepEqual(loadConfig(dir), DEFAULTS);
    assert.deepEqual(loadFromYaml(starter.replace(/^ {2}# /gm, '  ')), {
      ...DEFAULTS,
      isBudgetExplicit: true,
    });
    for (const key of Object.values(DEFAULTS).flatMap(Object.keys)) assert.ok(starter.includes(` ${key}: `), key);
  });

  it('creates the file to enable PRP', () => {
    const dir = createTempDir();
    enablePrp(dir);
    assert.equal(loadConfig(dir).prp.enabled, true);
  });

  const enableCases = {
    '# mine\nprp:\n    enabled: false   # off\n': '# mine\nprp:\n    enabled: true   # off\n',
    'prp: # ours\n    label: x\n': 'prp: # ours\n    enabled: true\n    label: x\n',
    'prp:\n  # label: x\nloop:\n': 'prp:\n  enabled: true\n  # label: x\nloop:\n',
    'loop: {maxParallel: 2} # two': 'loop: {maxParallel: 2} # two\nprp:\n  enabled: true\n',
    '# nothing yet\n': '# nothing yet\nprp:\n  enabled: true\n',
    'prp: { label: x } # ours\n': 'prp: { label: x, enabled: true } # ours\n',
    '{}\n': '{ prp: { enabled: true } }\n',
  };
  for (const [before, after] of Object.entries(enableCases)) {
    it(`enables PRP in ${JSON.stringify(before)}, keeping the rest`, () => {
      const encodeForWindows = (text) => encodeText({ text, encoding: 'utf16le', lineEnd: '\r\n' });
      const dir = createProject(encodeForWindows(`# top\n${before}`));
      enablePrp(dir);
      assert.equal(
        fs.readFileSync(path.join(dir, CONFIG_FILE), 'utf16le'),
        encodeForWindows(`# top\n${after}`).toString('utf16le'),
      );
    });
  }

  it('leaves an invalid file untouched', () => {
    const dir = createProject('prp: [');
    assert.throws(() => enablePrp(dir), { code: 'config' });
    assert.equal(fs.readFileSync(path.join(dir, CONFIG_FILE), 'utf8'), 'prp: [');
  });
});

describe('buildConfigJsonSchema', () => {
  it('requires nothing and allows no unknown key', () => {
    const schema = buildConfigJsonSchema();
    assert.match(schema.$schema, /draft-07/);
    assert.doesNotMatch(JSON.stringify(schema), /"required"/);
    assert.equal(schema.properties.loop.additionalProperties, false);
    assert.equal(schema.properties.loop.properties.budgetUsd.default, 25);
  });
});
