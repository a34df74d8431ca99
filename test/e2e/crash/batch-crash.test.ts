// Kills the runner on each side of the moment at which a batch moves the phase's branch.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { makeBatchProject } from '../../support/batch';
import { listProcessesUnder } from '../../support/project';
import { waitUntil } from '../../support/temp';

/** Blocks the runner once the phase's branch has the last plan, until the flag `block-move` is removed. */
const buildBlockingHook = (control) => `#!/bin/sh
[ "$1" = committed ] && git cat-file -e phase/2/integration:02-04-1.txt 2>/dev/null || exit 0
touch '${control}/blocked-move'
while [ -e '${control}/block-move' ]; do sleep 0.02; done
`;

describe('kill -9 during a batch', () => {
  for (const [moment, flag, mergedAtKill] of [
    ['while it is validated', '1234', 2],
    ['after the branch has moved, before any journal says so', 'move', 4],
  ] as const) {
    it(moment, async () => {
      const { project, startBatch, lowerFlag, listMergeValidations, listMergedPlans } = makeBatchProject(4, {
        built: true,
      });
      const hookFile = path.join(project.dir, '.git/hooks/reference-transaction');
      fs.mkdirSync(path.dirname(hookFile), { recursive: true });
      if (flag === 'move') fs.writeFileSync(hookFile, buildBlockingHook(project.control), { mode: 0o755 });
      project.raise(`block-${flag}`);
      const { done } = await startBatch();
      await project.waitUntilRaised(`blocked-${flag}`);
      await project.killRunner();
      lowerFlag(`block-${flag}`);
      assert.equal((await done).run.state, 'interrupted');
      assert.equal(listMergedPlans().length, mergedAtKill);
      assert.equal(project.listEvents().filter(({ type }) => type === 'integrated').length, 2);

      const validationCount = listMergeValidations().length;
      await project.expect(0, 'resume', '2');
      assert.deepEqual(listMergedPlans().sort(), ['02-01', '02-02', '02-03', '02-04']);
      assert.equal(listMergeValidations().slice(validationCount).includes('1234'), mergedAtKill < 4);
      assert.equal(project.listAgentCalls().filter(({ stage }) => stage !== 'verify').length, 4);
      await waitUntil(() => !listProcessesUnder(project.root).length, 'every process to end');
      assert.equal(project.read('runner.log', project.state), '');
    });
  }
});
