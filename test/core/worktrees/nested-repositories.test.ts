// A sandboxed process can write the config of any repository in a worktree, and the runner's git is not sandboxed.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { runGitWithTimeout } from '../../../src/git/hooks';
import { mergeTrees } from '../../../src/git/objects';
import { readStatus } from '../../../src/git/status';
import {
  hasUncommitted,
  listCheckout,
  listNestedRepositories,
  saveNestedRepository,
} from '../../../src/worktrees/nested-repositories';
import { stagePaths } from '../../../src/worktrees/snapshot';
import { clearUnfinishedOperations, findUnfinishedOperation } from '../../../src/worktrees/unfinished-operations';
import { useEnvironment } from '../../support/environment';
import { makeProject } from '../../support/project';

const OPTIONS = { timeoutMs: 600_000, signal: new AbortController().signal };

/** A project with the submodule `lib`. Each program that `configurePrograms` sets only creates a marker file. */
function createProjectWithSubmodule() {
  const project = makeProject();
  const root = project.repositoryRoot;
  const library = path.join(root, 'lib');
  const markerDirectory = path.join(project.root, 'markers');
  fs.mkdirSync(markerDirectory);
  const buildMarkerCommand = (name: string) => `touch '${markerDirectory}/${name}'`;
  const addSubmodule = (parent: string, name: string) => {
    project.git('init', '-q', path.join(parent, name));
    project.commit({ 'a.txt': '1', '.gitattributes': '*.txt filter=marker' }, 'Start', path.join(parent, name));
    project.write({ '.gitmodules': `[submodule "${name}"]\npath = ${name}\nurl = ./${name}\nignore = none\n` }, parent);
    project.git('-C', parent, 'add', '.gitmodules', name);
    project.git('-C', parent, 'commit', '-qm', 'Add a submodule');
  };
  const configurePrograms = (repository: string) => {
    const settings = {
      'core.fsmonitor': `${buildMarkerCommand('fsmonitor')}; false`,
      'filter.marker.clean': `${buildMarkerCommand('filter')}; cat`,
      'remote.origin.url': project.root,
      'remote.origin.promisor': 'true',
      'remote.origin.uploadpack': `${buildMarkerCommand('uploadpack')}; false`,
      'remote.origin.receivepack': `${buildMarkerCommand('receivepack')}; false`,
      'protocol.file.allow': 'always',
    };
    for (const [key, value] of Object.entries(settings)) project.git('-C', repository, 'config', key, value);
    for (const hook of ['post-index-change', 'reference-transaction'])
      fs.writeFileSync(path.join(repository, '.git/hooks', hook), `#!/bin/sh\n${buildMarkerCommand(hook)}\n`, {
        mode: 0o755,
      });
  };
  const assertNoProgramRan = () => assert.deepEqual(fs.readdirSync(markerDirectory), []);
  addSubmodule(root, 'lib');
  return { project, root, library, addSubmodule, configurePrograms, assertNoProgramRan };
}

describe("a nested repository's backup", () => {
  it("has a file's content, although a filter in the global config would replace it", async () => {
    const { project, root, library } = createProjectWithSubmodule();
    project.write({ 'global.config': '[filter "marker"]\nclean = echo pointer\n' }, project.control);
    useEnvironment({ ...process.env, GIT_CONFIG_GLOBAL: path.join(project.control, 'global.config') });
    project.write({ 'a.txt': 'edited' }, library);
    assert.equal(project.git('show', `${await saveNestedRepository(library, root, 'refs/saved')}:a.txt`), 'edited');
  });
});

describe('a program that a nested repository configures', () => {
  it('is not started by the backup, which saves commits and files', async () => {
    const { project, root, library, addSubmodule, configurePrograms, assertNoProgramRan } =
      createProjectWithSubmodule();
    addSubmodule(library, 'inner');
    project.commit({ 'deleted.txt': '' }, 'Unpublished', library);
    const head = project.git('-C', library, 'rev-parse', 'HEAD');
    project.git('-C', library, 'config', 'core.worktree', project.control);
    [path.join(library, 'inner'), library].forEach(configurePrograms);
    project.write({ 'a.txt': '2', 'new.txt': 'new', 'ignored.log': '', '.git/info/exclude': '*.log' }, library);
    fs.rmSync(path.join(library, 'deleted.txt'));

    const repositories = await listNestedRepositories(root, await listCheckout(root), () => false);
    const isDirty = await hasUncommitted(library);
    const ref = await saveNestedRepository(library, root, 'refs/saved');
    assertNoProgramRan();
    assert.deepEqual([repositories, isDirty], [['lib', 'lib/inner'], true]);
    assert.equal(project.git('rev-parse', `${ref}^`), head);
    assert.equal(project.git('diff', '--name-status', head, ref), 'M\ta.txt\nD\tdeleted.txt\nA\tnew.txt');
  });

  it('is not started by the backup of a linked worktree', async () => {
    const { project, root, library, configurePrograms, assertNoProgramRan } = createProjectWithSubmodule();
    const linked = path.join(root, 'linked "1"');
    project.git('-C', library, 'worktree', 'add', '-q', '--detach', linked);
    project.commit({ 'a.txt': '2' }, 'Detached', linked);
    configurePrograms(library);
    const isDirty = await hasUncommitted(linked);
    const ref = await saveNestedRepository(linked, root, 'refs/saved');
    assertNoProgramRan();
    assert.deepEqual([isDirty, project.git('show', `${ref}:a.txt`)], [false, '2']);
  });

  it('is not started by status, staging, a commit, or ending a bisection', async () => {
    const { project, root, library, configurePrograms, assertNoProgramRan } = createProjectWithSubmodule();
    project.git('bisect', 'start');
    project.commit({ 'a.txt': '2' }, 'Change', library);
    configurePrograms(library);
    assert.equal((await readStatus(root)).entries[0].path, 'lib');
    await stagePaths(root, ['lib']);
    const commitArgs = ['commit', '--quiet', '--allow-empty', '--message=Update'];
    assert.equal((await runGitWithTimeout(root, commitArgs, { ...OPTIONS, env: project.env })).exitCode, 0);
    assertNoProgramRan();
    await clearUnfinishedOperations(root);
    assertNoProgramRan();
    assert.equal(await findUnfinishedOperation(root), undefined);
  });

  it("is not started by a checkout or a push, if the user's config recurses into submodules", async () => {
    const { project, root, library, configurePrograms, assertNoProgramRan } = createProjectWithSubmodule();
    const remote = path.join(project.root, 'remote');
    project.git('init', '-q', '--bare', remote);
    project.git('-C', library, 'update-ref', 'refs/remotes/origin/main', 'HEAD');
    project.commit({ 'a.txt': '2' }, 'Change', library);
    project.git('commit', '-qam', 'Update');
    project.git('config', 'submodule.recurse', 'true');
    project.git('config', 'submodule.lib.active', 'true');
    configurePrograms(library);
    const exitCodes = [];
    for (const args of [
      ['push', remote, 'HEAD:refs/heads/main'],
      ['checkout', '--quiet', '--force', 'HEAD^'],
    ])
      exitCodes.push((await runGitWithTimeout(root, args, { ...OPTIONS, env: project.env })).exitCode);
    assertNoProgramRan();
    assert.deepEqual(exitCodes, [0, 0]);
  });

  it('is not started by a merge of submodule commits that are missing', async () => {
    const { project, root, library, configurePrograms, assertNoProgramRan } = createProjectWithSubmodule();
    const [ours, theirs] = ['1', '2'].map((digit) => {
      project.git('update-index', '--cacheinfo', `160000,${digit.repeat(40)},lib`);
      return project.git('commit-tree', '-p', 'HEAD', '-m', digit, project.git('write-tree'));
    });
    configurePrograms(library);
    const { conflicts } = await mergeTrees(root, ours, theirs);
    assertNoProgramRan();
    assert.deepEqual(conflicts, ['lib']);
  });
});

describe('mergeTrees', () => {
  it('fetches the blobs that a partial clone lacks', async () => {
    const project = makeProject({ files: { 'a.txt': '1\n2\n3\n' } });
    project.git('config', 'uploadpack.allowFilter', 'true');
    const [ours, theirs] = ['one\n2\n3\n', '1\n2\nthree\n'].map((content, index) => {
      project.git('checkout', '-qb', `side-${index}`, 'main');
      project.commit({ 'a.txt': content });
      return project.git('rev-parse', 'HEAD');
    });
    const clone = path.join(project.root, 'clone');
    project.git('clone', '-q', '--no-local', '--filter=blob:none', project.repositoryRoot, clone);
    const { tree } = await mergeTrees(clone, ours, theirs);
    assert.equal(project.git('-C', clone, 'show', `${tree}:a.txt`), 'one\n2\nthree');
  });
});
