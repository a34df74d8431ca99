// Measures the disk usage after an unattended run, and the time to clean it up.
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { layout } from '../../src/runs/journal/layout';
import { listDirectory } from '../../src/util/files';
import { buildPlanFile, listProcessesUnder } from '../support/project';
import { createTempDir, waitUntil } from '../support/temp';
import { createBenchRepository, createJobTask, measureDuration, printComparison, printMeasurement } from './harness';

/** Creates sequential phases. `after` has, for each plan of a phase, the number of the plan that it depends on. */
function createRoadmapRepository(phaseCount, after: (number | null)[], setUp) {
  const numbers = Array.from({ length: phaseCount }, (_, index) => index + 1);
  const plans = numbers.flatMap((phase) =>
    after.map((dependency, index) =>
      buildPlanFile(`0${phase}-0${index + 1}`, {
        dependsOn: dependency ? `0${dependency}` : '',
        tasks: [createJobTask(`JOB${phase}${index}`)],
      }),
    ),
  );
  return createBenchRepository(
    Object.assign(
      {
        '.planning/ROADMAP.md': numbers.map((phase) => `### Phase ${phase}: Api\n`).join(''),
        '.gitignore': 'node_modules\n',
        'ralph-worktrees.yaml': JSON.stringify({ worktree: { setup: [setUp] } }),
      },
      ...plans,
    ),
  );
}

export async function runChainBenchmark() {
  const repository = createRoadmapRepository(4, [null, 1], 'mkdir -p node_modules && echo >> "$CONTROL/set-ups"');
  await measureDuration(() => repository.ours('run', 'milestone', '--merge'));
  const setUpCount = fs.readFileSync(path.join(repository.root, 'set-ups'), 'utf8').length;
  printComparison(
    'Worktrees made for a chain of 8 plans in 4 phases',
    repository.listGitCommands().filter((command) => command.includes(' worktree add ')).length,
    ['at most', 4],
    1,
    '',
  );
  printComparison('Its set-ups', setUpCount, ['at most', 4], 1, '');
}

/** About what TypeScript, vitest and a few libraries install: 4,200 files in 700 directories, 70 MB. */
function createPackagesDirectory() {
  const files = Array.from({ length: 4200 }, (_, index) => [
    `package-${index % 350}/lib/${index}.js`,
    'x'.repeat(16_000),
  ]);
  return createTempDir(Object.fromEntries(files));
}

async function measureCleanupAfterFourPhases(installed) {
  const repository = createRoadmapRepository(4, [null, 1, 1], `cp -r ${installed} node_modules`);
  const waitUntilIdle = () => waitUntil(() => !listProcessesUnder(repository.root).length, 'the runner to end');
  for (const phase of '1234') await measureDuration(() => repository.ours('run', phase, '--merge'));
  await waitUntilIdle();
  const megabytes = Number.parseInt(execFileSync('du', ['-sm', repository.root], { encoding: 'utf8' }));
  // After an unattended run, all writes would have been flushed to disk.
  execFileSync('sync', ['-f', repository.root]);
  const ms = await measureDuration(() => repository.ours('clean'));
  await waitUntilIdle();
  const remaining = [...listDirectory(repository.root), ...listDirectory(layout.getTrashDirectory(repository.state))];
  if (remaining.some((name) => /^shop-|^[\da-f]{8}$/.test(name))) throw new Error(`clean has left ${remaining}`);
  return { megabytes, ms };
}

export async function runLeftoversBenchmark() {
  const { megabytes, ms } = await measureCleanupAfterFourPhases(createPackagesDirectory());
  printMeasurement('Disk after four phases of three plans', megabytes, 'MB');
  printMeasurement('Clean Up after them, until it returns', ms);
}
