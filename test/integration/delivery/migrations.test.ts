import assert from 'node:assert/strict';
import { buildPlanFile, makeProject } from '../../support/project';

it('a merge with two migrations of one version gets repairs until one is renumbered', async () => {
  const project = makeProject({
    files: buildPlanFile('02-01'),
    agent: ({ honest, write, fs, stage, iteration }) => {
      honest();
      if (stage === 'task') write('migrations/0002_orders.sql', 'CREATE TABLE orders (id int);\n');
      else if (iteration === 2) write('notes.txt', 'not a fix\n');
      else fs.renameSync('migrations/0002_orders.sql', 'migrations/0003_orders.sql');
    },
  });
  await project.expect(0, 'run', '02-01');
  project.commit({ 'migrations/0002_coupons.sql': 'CREATE TABLE coupons (id int);\n' });
  await project.expect(0, 'merge', '02-01');
  assert.equal(project.git('ls-tree', '--name-only', 'main:migrations'), '0002_coupons.sql\n0003_orders.sql');
  assert.match(project.listAgentCalls()[1].prompt, /0002_orders\.sql and .*0002_coupons\.sql .* same version 0002/);
});
