import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { decodeNames, encodeNames } from '../../../src/util/file-names';
import { markAsOpen, runWithoutWindowMarkers } from '../../../src/worktrees/in-use';
import { buildPlanFile, CHECKPOINT, makeProject } from '../../support/project';

const readSavedVersions = (project, file, repository = project.repositoryRoot) =>
  project
    .git('-C', repository, 'for-each-ref', '--format=%(refname)', 'refs/ralph-worktrees')
    .split('\n')
    .filter(
      (ref) => ref && project.git('-C', repository, 'ls-tree', '-r', '--name-only', ref).split('\n').includes(file),
    )
    .map((ref) => project.git('-C', repository, 'show', `${ref}:${file}`));

async function runToCheckpoint(options = {}) {
  const project = makeProject({ ...options, files: buildPlanFile('02-01', { tasks: [{}, CHECKPOINT, {}] }) });
  return { project, run: (await project.expect(3, 'run', '02-01')).run };
}

describe('discard', () => {
  it('saves commits, untracked files and nested repositories, and lets the plan restart', async () => {
    const { project, run } = await runToCheckpoint();
    project.write(
      { 'draft.txt': 'draft', 'fixtures/app/node_modules/dep.js': 'dep', 'tool/wip.txt': 'wip' },
      run.worktree,
    );
    project.git('init', '-q', path.join(run.worktree, 'tool'));
    const before = project.getCheckoutState();
    const { run: discarded } = await project.expect(0, 'discard', '02-01');
    assert.deepEqual([discarded.state, discarded.gate, fs.existsSync(run.worktree)], ['discarded', null, false]);
    assert.deepEqual([project.git('branch', '--list', run.branch), project.getCheckoutState()], ['', before]);
    for (const file of ['02-01-1.txt', 'draft.txt', 'fixtures/app/node_modules/dep.js', 'wip.txt'])
      assert.ok(readSavedVersions(project, file).length, file);
    assert.match((await project.expect(1, 'resume', run.id)).error.message, /was discarded/);
    const { run: restartedRun } = await project.expect(3, 'run', '02-01');
    assert.deepEqual([restartedRun.id === run.id, restartedRun.branch, restartedRun.iteration], [false, run.branch, 1]);
  });

  it('removes one plan from a phase, or the whole phase, but nothing that has been merged', async () => {
    const project = makeProject({
      files: { ...buildPlanFile('02-01'), ...buildPlanFile('02-02', { tasks: [CHECKPOINT] }) },
    });
    await project.expect(3, 'run', '2');
    assert.match((await project.expect(1, 'discard', '02-01')).error.message, /is in the branch of the run/);
    const { run } = await project.expect(0, 'discard', '02-02');
    const secondResult = await project.expect(3, 'run', '2');
    assert.notEqual(secondResult.runs[2].id, run.id);
    const { runs } = await project.expect(0, 'discard', '2');
    assert.deepEqual(
      runs.map(({ state }) => state),
      ['discarded', 'discarded', 'discarded'],
    );
    assert.deepEqual([project.git('branch'), project.git('worktree', 'list').split('\n').length], ['* main', 1]);
  });

  it('keeps and names what cannot be saved, until it can', async () => {
    const { project, run } = await runToCheckpoint();
    project.write({ '.git/info/exclude': 'vendor/\n' });
    project.write({ 'vendor/.git': 'gitdir: nowhere', 'vendor/work.txt': 'work' }, run.worktree);
    assert.match((await project.expect(0, 'discard', run.id)).stderr, /Kept .*vendor .*could not be saved/);
    assert.equal(project.read('vendor/work.txt', run.worktree), 'work');
    fs.rmSync(path.join(run.worktree, 'vendor'), { recursive: true });
    assert.match((await project.expect(0, 'clean')).messages.join(), /^Removed/);
  });
});

describe('clean, with files that no commit contains', () => {
  for (const isIgnored of [false, true]) {
    it(`saves what set-up and checks did not write in ${isIgnored ? 'an ignored' : 'an untracked'} .venv`, async () => {
      const project = makeProject({
        files: { ...buildPlanFile('02-01'), '.gitignore': isIgnored ? '.venv/\n' : '' },
        config: {
          worktree: { setup: ['mkdir -p .venv && touch .venv/installed.py .venv/patched.py'] },
          loop: { validation: ['touch .venv/checked.pyc'] },
        },
      });
      const { run } = await project.expect(0, 'run', '02-01', '--merge');
      project.write({ '.venv/notes.txt': 'notes', '.venv/patched.py': 'patch' }, run.worktree);
      assert.match((await project.expect(0, 'clean')).messages.join(), /^Removed.*Saved.*\.venv\/notes\.txt/);
      assert.deepEqual(
        ['notes.txt', 'patched.py', 'installed.py', 'checked.pyc'].map((name) =>
          readSavedVersions(project, `.venv/${name}`),
        ),
        [['notes'], ['patch'], [], []],
      );
    });
  }

  it("saves the user's file in an oversized build directory, but no agent's cache, and keeps what is too large", async () => {
    const project = makeProject({
      files: { ...buildPlanFile('02-01'), '.gitignore': 'target/\n' },
      agent: ({ honest, write, fs }) => {
        honest();
        for (const name of ['CACHEDIR.TAG', 'app.bin']) write(`target/${name}`, '');
        fs.truncateSync('target/app.bin', 2 ** 26);
        for (const name of ['CACHEDIR.TAG', 'v/cache/nodeids']) write(`.pytest_cache/${name}`, '');
        write('.pytest_cache/.gitignore', '*\n');
        write('__pycache__/cart.pyc', '');
      },
    });
    const { run } = await project.expect(0, 'run', '02-01', '--merge');
    project.write({ 'target/notes.txt': 'notes', 'target/dump.bin': '' }, run.worktree);
    fs.truncateSync(path.join(run.worktree, 'target/dump.bin'), 2 ** 26);
    assert.match((await project.expect(0, 'clean')).messages.join(), /^Kept .*target\/ .*too large/);
    project.write({ 'target/dump.bin': null }, run.worktree);
    assert.match((await project.expect(0, 'clean')).messages.join(), /^Removed.*Saved.*\(target\/notes\.txt;/);
    assert.deepEqual(readSavedVersions(project, 'target/notes.txt'), ['notes']);
  });

  it('saves a repository at any depth of an ignored directory, and keeps a worktree whose data is too large', async () => {
    const project = makeProject({ files: { ...buildPlanFile('02-01'), '.gitignore': 'third_party/\ndata/\n' } });
    const { run } = await project.expect(0, 'run', '02-01', '--merge');
    const fork = path.join(run.worktree, 'third_party/forks/js/parser');
    project.git('init', '-q', fork);
    project.commit({ 'fix.js': 'fix' }, 'Patch', fork);
    project.write({ 'data/dump.bin': '' }, run.worktree);
    fs.truncateSync(path.join(run.worktree, 'data/dump.bin'), 2 ** 26);
    assert.match((await project.expect(0, 'clean')).messages.join(), /^Kept .*data\/ .*too large/);
    project.write({ 'data/dump.bin': null }, run.worktree);
    assert.match((await project.expect(0, 'clean')).messages.join(), /^Removed.*third_party\/forks\/js\/parser as/);
    assert.deepEqual(readSavedVersions(project, 'fix.js'), ['fix']);
  });
});

describe('a worktree that a window has open', () => {
  it('is kept and named, unless that window makes the request', async () => {
    const { project, run } = await runToCheckpoint();
    markAsOpen(run.worktree);
    await runWithoutWindowMarkers([run.worktree], () => project.expect(0, 'clean'));
    await project.runCli('discard', run.id);
    assert.match((await project.runCli('clean')).messages[0], /^Kept .*: a window has it open/);
    assert.notEqual((await project.expect(3, 'run', '02-01')).run.worktree, run.worktree);
    await runWithoutWindowMarkers([run.worktree], () => project.expect(0, 'clean'));
    assert.ok(!fs.existsSync(run.worktree));
  });
});

describe('clean, with a submodule', () => {
  it("waits for its edits to be committed, and copies its commits to the user's own clone", async () => {
    const project = makeProject({ files: buildPlanFile('02-01') });
    const lib = path.join(project.root, 'lib');
    project.git('config', '--global', 'protocol.file.allow', 'always');
    project.git('init', '-q', lib);
    project.commit({ 'lib.txt': 'old' }, 'Lib', lib);
    project.git('submodule', '-q', 'add', lib, 'lib');
    project.git('commit', '-qm', 'Add lib');
    const { run } = await project.expect(0, 'run', '02-01', '--merge');
    project.write({ 'lib/lib.txt': 'new' }, run.worktree);
    assert.match((await project.expect(0, 'clean')).messages.join(), /Kept .*uncommitted files: lib/);
    project.git('-C', path.join(run.worktree, 'lib'), 'commit', '-qam', 'New');
    assert.match((await project.expect(0, 'clean')).messages.join(), /^Removed/);
    assert.deepEqual(readSavedVersions(project, 'lib.txt', path.join(project.repositoryRoot, 'lib')), ['new']);
  });
});

describe('a worktree that is moved or unlinked', () => {
  it('has its .git file restored, and git never operates on the enclosing checkout', async () => {
    const project = makeProject({
      files: { ...buildPlanFile('02-01'), 'a.txt': '' },
      config: { worktree: { root: '.worktrees' } },
      agent: ({ honest, fs }) => (honest(), fs.rmSync('.git')),
    });
    project.write({ 'a.txt': 'mine' });
    const head = project.git('rev-parse', 'HEAD');
    const { run } = await project.expect(0, 'run', '02-01');
    assert.deepEqual([project.git('rev-parse', 'HEAD'), project.git('status', '--porcelain')], [head, 'M a.txt']);
    assert.equal(project.git('show', `${run.branch}:02-01-1.txt`), 'done');
  });

  it('is followed through git worktree move', async () => {
    const { project, run } = await runToCheckpoint();
    const newLocation = path.join(project.root, 'elsewhere');
    project.git('worktree', 'move', run.worktree, newLocation);
    assert.equal((await project.expect(0, 'approve', run.id)).run.worktree, newLocation);
  });

  it('is not touched by a copy of the repository, and follows a repository that is moved', async () => {
    const project = makeProject({ files: buildPlanFile('02-01') });
    const { run } = await project.expect(0, 'run', '02-01');
    const [copy, moved] = ['copy', 'moved'].map((name) => path.join(project.root, name));
    const assertSucceeds = async (cwd, ...args) => assert.equal((await project.start(args, { cwd }).done).code, 0);
    fs.cpSync(project.repositoryRoot, copy, { recursive: true });
    await assertSucceeds(copy, 'merge', run.id);
    await assertSucceeds(copy, 'clean');
    assert.deepEqual(
      [copy, project.repositoryRoot, run.worktree].map((dir) => project.read('02-01-1.txt', dir)),
      ['done\n', null, 'done\n'],
    );
    fs.renameSync(project.repositoryRoot, moved);
    await assertSucceeds(moved, 'merge', run.id);
    await assertSucceeds(moved, 'clean');
    assert.deepEqual([project.read('02-01-1.txt', moved), fs.existsSync(run.worktree)], ['done\n', false]);
  });
});

describe('file names', () => {
  it('round-trip byte for byte, UTF-8 or not', () => {
    const bytes = Buffer.concat([Buffer.from('né/💀\0💀/'), Buffer.from('caf\xe9.txt\0', 'latin1')]);
    assert.ok(decodeNames(bytes).startsWith('né/💀\0💀/caf'));
    assert.deepEqual(encodeNames(decodeNames(bytes)), bytes);
  });
});
