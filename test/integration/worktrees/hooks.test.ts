import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { useEnvironment } from '../../support/environment';
import { buildPlanFile, makeProject } from '../../support/project';
import { requireTool } from '../../support/tools';

/** The layout of husky 9: ignored scripts in `_` run the tracked hook of the same name. */
function installHusky(project, preCommit) {
  project.commit({ '.husky/pre-commit': preCommit });
  project.write({
    '.husky/_/.gitignore': '*\n',
    '.husky/_/pre-commit': '#!/bin/sh\nsh -e "$(dirname "$0")/../pre-commit"\n',
  });
  project.git('config', 'core.hooksPath', '.husky/_');
}

const editHook = ({ honest, write, control }) => {
  honest();
  write('.husky/pre-commit', `touch '${control}/edited-hook'\n`);
};

describe("the user's hooks", () => {
  it('hold an edit that the task does not list', async () => {
    const project = makeProject({ files: buildPlanFile('02-01'), agent: editHook });
    installHusky(project, 'true\n');
    await project.runCli('run', '02-01');
    const { run } = await project.runCli('status', '02-01');
    assert.match(run.gate.title, /\.husky\/pre-commit defines a git hook/);
  });

  it('run as the base has them, even after an edit that the plan lists', async () => {
    const project = makeProject({ files: buildPlanFile('02-01', { files: '.husky/pre-commit' }), agent: editHook });
    installHusky(project, `test -d "$(dirname "$0")/../.planning"; touch '${project.control}/base-hook'\n`);
    const { run } = await project.expect(0, 'run', '02-01', '--merge');
    const hasRun = (name) => fs.existsSync(path.join(project.control, name));
    assert.deepEqual([run.state, hasRun('base-hook'), hasRun('edited-hook')], ['merged', true, false]);
    assert.equal(project.git('ls-files', '.ralph-hooks-*'), '');
  });

  it('halt the run without spending an attempt while a program is missing', async () => {
    const project = makeProject({ files: buildPlanFile('02-01') });
    project.write({ '.git/hooks/pre-commit': '#!/bin/sh\nabsent-linter --staged\n' });
    assert.match((await project.expect(1, 'run', '02-01')).run.reason, /A commit hook needs absent-linter/);
    project.write({ '.git/hooks/pre-commit': '#!/bin/sh\n' });
    assert.equal((await project.expect(0, 'resume', '02-01')).run.iteration, 1);
  });

  it('have their formatting committed, although they exit 1', async () => {
    const project = makeProject({ files: buildPlanFile('02-01') });
    project.write({
      '.git/hooks/pre-commit':
        '#!/bin/sh\ngrep -q formatted 02-01-1.txt && exit\necho formatted >> 02-01-1.txt\nexit 1\n',
    });
    const { run } = await project.expect(0, 'run', '02-01');
    assert.deepEqual([run.iteration, project.git('show', `${run.branch}:02-01-1.txt`)], [1, 'done\nformatted']);
  });

  it("may be defined in git's config, and see the target branch in a reftable repository", async function () {
    const directory = path.dirname(requireTool(this, 'git'));
    useEnvironment({ ...process.env, PATH: `${directory}${path.delimiter}${process.env.PATH}` });
    const project = makeProject({ files: buildPlanFile('02-01') });
    project.git('refs', 'migrate', '--ref-format=reftable');
    await project.expect(0, 'run', '02-01');
    project.git('config', 'hook.policy.event', 'pre-merge-commit');
    project.git('config', 'hook.policy.command', 'git branch --show-current; git diff --cached --name-only; false');
    assert.match((await project.expect(1, 'merge', '02-01')).run.reason, /pre-merge-commit.*\nmain\n[^]*02-01-1\.txt/);
  });
});
