// Times each feature through the CLI, at a usual size and at ten times that.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import path from 'node:path';
import { CLI } from '../support/project';
import { writeFiles } from '../support/temp';
import { compareSizes, createFeatureRepository, PLAN_BUILDERS, USUAL_PLAN_COUNT } from './feature-fixtures';
import { createBenchRepository, measureDuration } from './harness';

/** The runner has exited before the command starts, so its start-up is included. */
async function measureCommand(repository, label, args, { isReadOnly = false } = {}) {
  const previousCount = repository.listGitCommands().length;
  const ms = await measureDuration(() => repository.ours(...args));
  await repository.idle();
  return { label, ms, isReadOnly, gitProcessCount: repository.listGitCommands().length - previousCount };
}

export function runDiscoveryBenchmark() {
  return compareSizes(5, async function* (scale) {
    for (const [format, buildPlans] of Object.entries(PLAN_BUILDERS)) {
      const { cwd, env } = createBenchRepository(buildPlans(USUAL_PLAN_COUNT * scale));
      let output;
      const ms = await measureDuration(
        () =>
          void (output = execFileSync(process.execPath, [CLI, 'plans', '--json'], { cwd, env, maxBuffer: 2 ** 28 })),
      );
      assert.equal(JSON.parse(output).plans.filter(({ tasks }) => tasks.length).length, USUAL_PLAN_COUNT * scale);
      yield { label: `\`plans\`, ${format}`, ms, isReadOnly: true };
    }
  });
}

export function runCliBenchmark() {
  return compareSizes(3, async function* (scale) {
    const repository = createFeatureRepository(scale);
    const measureReadOnly = (label, ...args) => measureCommand(repository, label, args, { isReadOnly: true });
    await measureDuration(() => repository.ours('run', '02-01'));
    await repository.idle();
    yield measureReadOnly('`status`', 'status', '02-01');
    yield measureReadOnly('`review`', 'review', '02-01');
    yield measureReadOnly('`audit`', 'audit', `main..${repository.readRun().branch}`);
    const comments = Array.from({ length: 5 * scale }, (_, index) => ({
      path: `JOB${index + 1}-a.js`,
      line: 1,
      body: 'State the unit.',
    }));
    writeFiles(repository.root, { 'comments.json': JSON.stringify(comments) });
    const commentsFile = path.join(repository.root, 'comments.json');
    yield measureCommand(repository, '`reject --comments`, and its repair', [
      'reject',
      '02-01',
      '--comments',
      commentsFile,
    ]);
    yield measureCommand(repository, '`merge`', ['merge', '02-01']);
    yield measureCommand(repository, '`undo`', ['undo', '02-01']);
    yield measureCommand(repository, '`run --task`', ['run', '--task', 'Add two modules']);
  });
}
