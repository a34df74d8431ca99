// Features of real repositories: hooks, formatters, ignore rules, submodules and git settings.
import assert from 'node:assert/strict';
import path from 'node:path';
import { buildPlanFile, isRunning, listTaskStates, makeProject } from '../../support/project';

const wrapAutomated = (command) => `<automated>${command}</automated>`;
const SINGLE_ATTEMPT = { loop: { stuckThreshold: 1 } };

describe('what is committed', () => {
  it("excludes what a check wrote, and includes an agent's version of a file that a failing check created", async () => {
    const verify = wrapAutomated(
      'echo fixed > a.txt; echo made > gen.txt; test -f conf || echo no > conf; grep yes conf',
    );
    const project = makeProject({
      files: buildPlanFile('02-01', { tasks: [{ files: 'a.txt, gen.txt', verify }] }),
      agent: ({ write, iteration }) => void (write('a.txt', 'raw'), iteration === 2 && write('conf', 'yes')),
    });
    await project.expect(0, 'run', '02-01', '--merge');
    assert.deepEqual(
      ['a.txt', 'gen.txt', 'conf'].map((file) => project.read(file)),
      ['raw', null, 'yes'],
    );
  });

  it('follows git add --force and git rm --cached, and a directory that becomes a symlink', async () => {
    const project = makeProject({
      files: {
        ...buildPlanFile('02-01', { tasks: [{ files: '02-01-1.txt, lib/a.js' }] }),
        '.gitignore': 'lib/\n',
        '.env': 'secret',
        'e/x': '',
      },
      agent: ({ honest, sh }) => (
        honest(),
        void sh(
          'mkdir lib; touch lib/a.js; git add -f lib; git rm -q --cached .env; echo .env >> .gitignore; mv e f; ln -s f e',
        )
      ),
    });
    const { run } = await project.expect(0, 'run', '02-01');
    const files = project.git('ls-tree', '-r', '--name-only', run.tasks[0].commit).split('\n');
    assert.deepEqual(
      files.filter((file) => !/^\.planning|yaml$/.test(file)),
      ['.gitignore', '02-01-1.txt', 'e', 'f/x', 'lib/a.js'],
    );
  });

  it('never silently omits a nested repository', async () => {
    const project = makeProject({
      files: buildPlanFile('02-01'),
      agent: ({ honest, sh, iteration }) => (
        honest(),
        void sh(iteration === 1 ? 'git init -q web; touch web/a.js' : 'rm -rf web/.git')
      ),
    });
    await project.expect(0, 'run', '02-01', '--merge');
    assert.match(project.listAgentCalls()[1].prompt, /web\/? is a git repository of its own/);
    assert.equal(project.read('web/a.js'), '');
  });

  it("has no other plan's summary", async () => {
    const project = makeProject({
      files: { ...buildPlanFile('02-01'), ...buildPlanFile('02-02') },
      agent: ({ honest, write }) => (honest(), write('.planning/phases/02-api/02-02-SUMMARY.md', 'Done')),
    });
    await project.expect(0, 'run', '02-01', '--merge');
    assert.deepEqual(
      (await project.runCli('plans')).plans.map(({ done }) => done),
      [true, false],
    );
  });
});

describe('a real project', () => {
  it('does not treat failing tests that its first plan wrote as baseline failures', async () => {
    for (const tasks of [1, 2]) {
      const project = makeProject({
        files: buildPlanFile('02-01', { tasks }),
        config: SINGLE_ATTEMPT,
        agent: ({ honest, write }) => (honest(), write('package.json', '{"scripts":{"test":"node missing.js"}}')),
      });
      assert.match((await project.expect(1, 'run', '02-01')).run.reason, /`npm test` failed/);
    }
  });

  it('passes a formatter that checks the whole tree, including the generated files', async () => {
    const prettier = `node ${path.resolve('node_modules/prettier/bin/prettier.cjs')}`;
    const project = makeProject({
      files: { ...buildPlanFile('02-01'), '.prettierignore': '*-PLAN.md\n*.yaml\n' },
      config: { worktree: { reuse: false }, loop: { stuckThreshold: 1, validation: [`${prettier} --check .`] } },
    });
    const { runs } = await project.expect(0, 'run', '2', '--merge');
    assert.deepEqual([listTaskStates(runs[1]), project.listAgentCalls().length], [['verified'], 2]);
    assert.match(project.read('.ralph/PROMPT.md', runs[1].worktree), /Scope lock/);
  });

  it('may have git settings in the environment', async () => {
    const env = {
      GIT_CONFIG_COUNT: '2',
      GIT_CONFIG_KEY_0: 'credential.helper',
      GIT_CONFIG_VALUE_0: '',
      GIT_CONFIG_KEY_1: 'user.name',
      GIT_CONFIG_VALUE_1: 'CI',
      EDITOR: 'vi',
    };
    const project = makeProject({ files: buildPlanFile('02-01'), env });
    const { stderr } = await project.expect(0, 'run', '02-01', '--merge');
    assert.deepEqual([project.git('log', '-2', '--format=%an'), /warning/i.test(stderr)], ['CI\nCI', false]);
  });

  it('gets its submodules', async () => {
    const library = makeProject({ files: { 'lib.txt': '' } });
    const env = { GIT_CONFIG_COUNT: '1', GIT_CONFIG_KEY_0: 'protocol.file.allow', GIT_CONFIG_VALUE_0: 'always' };
    const project = makeProject({
      files: buildPlanFile('02-01', { tasks: [{ verify: wrapAutomated('test -f vendor/lib.txt') }] }),
      env,
    });
    project.git('submodule', 'add', '-q', library.repositoryRoot, 'vendor');
    project.git('commit', '-qm', 'Add a submodule');
    await project.expect(0, 'run', '02-01', '--merge');
    assert.match((await project.expect(0, 'clean')).stderr, /Removed/);
  });

  it('runs a set-up command that was added to install a missing tool', async () => {
    const project = makeProject({
      files: buildPlanFile('02-01', { tasks: [{ verify: wrapAutomated('frobnicate --check') }] }),
    });
    project.env.PATH += `:${project.control}`;
    await project.expect(1, 'run', '02-01');
    project.configure({ worktree: { setup: ['ln -sf "$(type -P true)" ../control/frobnicate'] } });
    assert.equal((await project.expect(0, 'resume', '02-01')).run.iteration, 1);
  });
});

describe('commit hooks', () => {
  it('are used from the checkout when they are in an ignored directory, and terminated when they hang', async () => {
    const project = makeProject({
      files: { ...buildPlanFile('02-01'), '.gitignore': '.husky\n' },
      config: { loop: { stuckThreshold: 1, checkTimeoutMinutes: 0.03 } },
    });
    project.write({ '.husky/_/pre-commit': '#!/bin/sh\nsleep 600 & echo $! > ../control/sleeper; wait\n' });
    project.git('config', 'core.hooksPath', '.husky/_');
    assert.match((await project.expect(1, 'run', '02-01')).run.reason, /git commit timed out/);
    assert.equal(isRunning(Number(project.read('sleeper', project.control))), false);
  });

  it('that reject the commit message cost no attempt, and a template fixes it', async () => {
    const project = makeProject({ files: buildPlanFile('02-01') });
    project.write({ '.git/hooks/commit-msg': '#!/bin/sh\ngrep -q SHOP-1 "$1"\n' });
    assert.match((await project.expect(1, 'run', '02-01')).run.reason, /commit\.txt/);
    project.write({ '.ralph/templates/commit.txt': '{{SUBJECT}}\n\n{{BODY}}\n\nRefs SHOP-1\n' });
    assert.equal((await project.expect(0, 'resume', '02-01')).run.iteration, 1);
  });
});
