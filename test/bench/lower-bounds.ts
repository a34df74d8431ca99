// Compares a run with the time that its agents and checks alone need. They only sleep, so load has little effect.
import fs from 'node:fs';
import path from 'node:path';
import { buildPlanFile, buildRoadmapFile } from '../support/project';
import {
  buildParallelFiles,
  buildSequentialFiles,
  createBenchRepository,
  createJobTask,
  listJobNames,
  measureDuration,
  measureInterleaved,
  measureJobs,
  printComparison,
  WRITE_FILE,
} from './harness';

const buildValidationConfig = (command) => ({
  'ralph-worktrees.yaml': JSON.stringify({ loop: { validation: [command] } }),
});

async function measureRun(rounds, files, { agentSeconds, jobCount }, target) {
  const measure = () =>
    measureJobs(files, `sleep ${agentSeconds}; ${WRITE_FILE}`, jobCount, (repository) =>
      repository.ours('run', target),
    );
  return (await measureInterleaved(rounds, { measure })).measure;
}

export async function runPipelineBenchmark() {
  const [jobCount, seconds] = [5, 15];
  const files = { ...buildSequentialFiles(listJobNames(jobCount)), ...buildValidationConfig(`sleep ${seconds}`) };
  printComparison(
    'Five tasks with a 15 s agent and a 15 s validation',
    await measureRun(1, files, { agentSeconds: seconds, jobCount }, '02-01'),
    ['its agents and one validation', 1000 * (jobCount + 1) * seconds],
    1.05,
  );
}

export async function runVerifyBenchmark() {
  const [jobCount, agentSeconds, checkSeconds] = [3, 6, 3];
  const tasks = listJobNames(jobCount).map((job) => ({
    ...createJobTask(job),
    verify: `<automated>./check ${job}.txt</automated>`,
  }));
  const files = { ...buildPlanFile('02-01', { tasks }), check: `#!/bin/sh\nsleep ${checkSeconds}\ntest -f "$1"\n` };
  printComparison(
    'Three tasks with a 6 s agent and a 3 s verify script',
    await measureRun(1, files, { agentSeconds, jobCount }, '02-01'),
    ['its agents and checks, run once', 1000 * jobCount * (agentSeconds + checkSeconds)],
    1.05,
  );
}

export async function runDiamondBenchmark() {
  const graph = [[], [1], [1], [2, 3]].map((after) => ({ after, group: 1 }));
  const files = { ...buildParallelFiles(graph), ...buildValidationConfig('true') };
  printComparison(
    'A phase of four plans in a diamond',
    await measureRun(3, files, { agentSeconds: 4, jobCount: graph.length }, '2'),
    ['its critical path', 12_000],
    1.1,
  );
}

export async function runValidationCountBenchmark() {
  const plans = ['01', '02', '03'].flatMap((phase) =>
    ['01', '02'].map((plan) =>
      buildPlanFile(`${phase}-${plan}`, { tasks: [1, 2].map((task) => createJobTask(`JOB${phase}${plan}${task}`)) }),
    ),
  );
  const repository = createBenchRepository(
    Object.assign(
      buildRoadmapFile('Nothing', 'Phase 1', 'Phase 2'),
      buildValidationConfig('ls | cksum >> "$CONTROL/validations"'),
      ...plans,
    ),
  );
  await measureDuration(() => repository.ours('run', 'milestone', '--merge'));
  const trees = fs.readFileSync(path.join(repository.root, 'validations'), 'utf8').trim().split('\n');
  const limit = ['one for each source tree, and one before the merge', new Set(trees).size + 1];
  printComparison('Validations in a milestone of 12 tasks', trees.length, limit, 1, '');
}
