import assert from 'node:assert/strict';
import { runGit } from '../../../src/git/git';
import { importTree } from '../../../src/git/import-tree';
import { editTree, listChangedFiles, readBlobs } from '../../../src/git/objects';
import { createTempDir } from '../../support/temp';

const REF = 'refs/heads/files';

async function createRepository(files = {}) {
  const root = createTempDir(files);
  await runGit(root, ['init', '--quiet']);
  return root;
}

const writeTree = (root, files: Record<string, string>) =>
  importTree(root, REF, new Map(Object.entries(files).map(([name, text]) => [name, Buffer.from(text)])));

describe('git objects', () => {
  it('readBlobs gives null for a missing file, a directory and a blob above maxBytes, at any total size', async () => {
    const root = await createRepository();
    const tree = await writeTree(root, { small: 'abc', 'lib/empty': '', large: 'x'.repeat(3 * 2 ** 20) });
    const readSizes = async (files, maxBytes?) => {
      const names = files.map((file) => `${tree}:${file}`);
      return (await readBlobs(root, names, maxBytes)).map((blob) => blob?.length ?? null);
    };
    assert.deepEqual(await readSizes(['missing', 'lib', 'lib/empty', 'small']), [null, null, 0, 3]);
    assert.deepEqual(await readSizes(['missing', 'large', 'lib', 'small']), [null, 3 * 2 ** 20, null, 3]);
    assert.deepEqual(await readSizes(['large', 'lib/empty', 'small'], 3), [null, 0, 3]);
  });

  it('listChangedFiles follows a ref that has moved', async () => {
    const root = await createRepository();
    const base = await writeTree(root, { kept: '' });
    for (const name of ['first', 'second']) {
      await writeTree(root, { kept: '', [name]: '' });
      assert.deepEqual(
        (await listChangedFiles(root, base, REF)).map(({ path }) => path),
        [name],
      );
    }
  });

  it('editTree keeps a file executable among hundreds of edits', async () => {
    const root = await createRepository({ 'bin/run': 'old' });
    await runGit(root, ['update-index', '--add', '--chmod=+x', 'bin/run']);
    const deletions = Array.from({ length: 200 }, (_, index) => [`file-${index}`, null] as const);
    const edits = new Map([...deletions, ['bin/run', Buffer.from('new')]]);
    const tree = await editTree(root, await runGit(root, ['write-tree']), edits);
    assert.match(await runGit(root, ['ls-tree', '-r', tree]), /^100755 blob \w+\tbin\/run$/);
  });
});
