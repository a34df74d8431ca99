import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { listFilesRecursively } from '../../../src/worktrees/files';
import { keepOnlyInventory, runWithInventory, tryReuseSetUp } from '../../../src/worktrees/inventory';
import { createTempDir, writeFiles } from '../../support/temp';

const DEP = { 'node_modules/dep/index.js': 'dep' };
const VENV = { 'env/pyvenv.cfg': '', 'env/lib/dep.py': '' };
const buildDirectUrlFile = (editable) => ({
  'env/lib/shop.dist-info/direct_url.json': JSON.stringify({ dir_info: { editable } }),
});

interface Case {
  /** What set-up writes, or what someone else does in between. */
  steps: { setUp?: object; other?: object }[];
  stays?: string[];
  inherits?: boolean;
  recipe?: string;
}

const CASES: Record<string, Case> = {
  'keeps packages, and removes files added later': {
    steps: [{ setUp: { ...DEP, '.installed': '' } }, { other: { 'node_modules/.vite/x': '', 'dist/a.js': '' } }],
    stays: [...Object.keys(DEP), '.installed'],
    inherits: true,
  },
  'keeps a Python environment with any name': {
    steps: [{ setUp: { ...VENV, ...buildDirectUrlFile(true) } }, { other: { 'env/lib/__pycache__/dep.pyc': '' } }],
    stays: Object.keys({ ...VENV, ...buildDirectUrlFile(true) }),
    inherits: true,
  },
  'what set-up built is built again, over its packages': {
    steps: [{ setUp: { ...DEP, 'dist/a.js': '', '.installed': '' } }],
    stays: Object.keys(DEP),
  },
  "a copy of the project's code among the packages invalidates them": {
    steps: [{ setUp: { ...VENV, ...buildDirectUrlFile(false) } }],
  },
  'a deleted package file invalidates the packages': {
    steps: [{ setUp: VENV }, { other: { 'env/lib/dep.py': null } }],
  },
  'an unrelated package that survives a second set-up invalidates the packages': {
    steps: [{ setUp: DEP }, { other: { 'node_modules/more.js': '' } }, { setUp: { 'node_modules/new.js': '' } }],
  },
  'a second set-up adds to the first': {
    steps: [{ setUp: DEP }, { other: { 'dist/a.js': '' } }, { setUp: { 'node_modules/new.js': '' } }],
    stays: [...Object.keys(DEP), 'node_modules/new.js'],
    inherits: true,
  },
  "removes another recipe's packages": { steps: [{ setUp: { ...DEP, ...VENV } }], recipe: 'another' },
};

describe('what a reused worktree keeps', () => {
  for (const [name, { steps, stays = [], inherits = false, recipe = 'recipe' }] of Object.entries(CASES)) {
    it(name, async () => {
      const [root, trash] = [createTempDir({ 'a.js': '' }), createTempDir()];
      for (const args of ['init -q', 'add a.js']) execFileSync('git', args.split(' '), { cwd: root });
      for (const { setUp, other } of steps) {
        if (other) writeFiles(root, other);
        else await runWithInventory(root, 'recipe', async () => writeFiles(root, setUp));
      }
      await keepOnlyInventory(root, trash);
      assert.equal(await tryReuseSetUp(root, trash, recipe), inherits);
      assert.deepEqual(listFilesRecursively(root).sort(), ['a.js', ...stays].sort());
    });
  }
});
