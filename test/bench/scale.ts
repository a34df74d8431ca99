// Compares with the same commands at a smaller size, and with plain git.
import fs from 'node:fs';
import path from 'node:path';
import { layout } from '../../src/runs/journal/layout';
import { RunStore } from '../../src/runs/journal/store';
import { buildPlanFile } from '../support/project';
import {
  buildSequentialFiles,
  computeMedian,
  createBenchRepository,
  getRoundCount,
  listJobNames,
  measureDuration,
  measureInterleaved,
  printComparison,
} from './harness';

function createLargeRepository(extraPlanIds = []) {
  const sources = Array.from({ length: 20_000 }, (_, index) => [
    `src/${index % 200}/file-${index}.js`,
    `export const value = ${index};\n`.repeat(20),
  ]);
  return createBenchRepository({
    ...Object.fromEntries(sources),
    ...buildSequentialFiles(listJobNames(10)),
    ...Object.assign({}, ...extraPlanIds.map((id) => buildPlanFile(id))),
  });
}

export async function runGenerateBenchmark() {
  const planIds = Array.from({ length: getRoundCount(5) }, (_, index) => `02-${index + 10}`);
  const repository = createLargeRepository(planIds);
  let round = 0;
  const { ours, bare } = await measureInterleaved(planIds.length, {
    ours: () => measureDuration(() => repository.ours('generate', planIds[round++])).finally(repository.idle),
    bare: () =>
      measureDuration(() => void repository.git('worktree', 'add', '-q', '-b', `bare-${round}`, `../bare-${round}`)),
  });
  printComparison('Generate, 20,000 files', ours, ['`git worktree add`', bare], 1.25);
}

export async function runIterationBenchmark() {
  const repository = createLargeRepository();
  const store = new RunStore(repository.state);
  let changeCount = 0;
  const measureBareCommit = () => {
    fs.writeFileSync(path.join(repository.cwd, 'bare.txt'), String(++changeCount));
    repository.git('add', 'bare.txt');
    return measureDuration(() => void [repository.git('status'), repository.git('commit', '-qm', 'Bare')]);
  };
  const { ours, bare } = await measureInterleaved(3, {
    // Measured from one agent's start to the next, so it includes the agent's few milliseconds.
    async ours() {
      if (store.list().length) await measureDuration(() => repository.ours('rewind', '02-01', '0'));
      await measureDuration(() => repository.ours('run', '02-01'));
      await repository.idle();
      const starts = store
        .findRun(store.list()[0].id)
        .iterations.slice(-10)
        .map(({ startedAt }) => Date.parse(startedAt));
      return computeMedian(starts.slice(1).map((start, index) => start - starts[index]));
    },
    bare: async () => (await measureInterleaved(9, { step: measureBareCommit })).step,
  });
  printComparison('One iteration, 20,000 files', ours, ['`git status` and `git commit`', bare], 4);
}

/** One real ten-task run, and copies of its journal under other ids. */
async function createRepositoryWithOldRuns(count) {
  const repository = createBenchRepository(buildSequentialFiles(listJobNames(10)));
  await measureDuration(() => repository.ours('run', '02-01', '--merge'));
  await repository.idle();
  const store = new RunStore(repository.state);
  const [{ id }] = store.list();
  const journal = fs.readFileSync(layout.getJournalPath(repository.state, id), 'utf8');
  for (let copy = 1; copy < count; copy++) {
    fs.mkdirSync(layout.getRunDirectory(repository.state, `${id}-${copy}`));
    fs.writeFileSync(layout.getJournalPath(repository.state, `${id}-${copy}`), journal.replaceAll(id, `${id}-${copy}`));
    store.cacheSummary(`${id}-${copy}`);
  }
  return repository;
}

export async function runStatusBenchmark() {
  const [few, many] = [await createRepositoryWithOldRuns(5), await createRepositoryWithOldRuns(500)];
  const { small, large } = await measureInterleaved(15, {
    small: () => measureDuration(() => few.ours('status', '--json')),
    large: () => measureDuration(() => many.ours('status', '--json')),
  });
  printComparison('`status` with 500 old runs', large, ['with 5', small], 2);
}
