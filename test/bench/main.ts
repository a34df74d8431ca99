// `npm run bench -- [--rounds N] [group or benchmark...]`. Linux only. It prints the tables of docs/performance.md.
import os from 'node:os';
import { parseArgs } from 'node:util';
import { runCleanUps } from '../support/temp';
import { runActivationBenchmark } from './editor';
import { runFailureBenchmark } from './failure-modes';
import { runCliBenchmark, runDiscoveryBenchmark } from './features-cli';
import { runEditorFeaturesBenchmark } from './features-editor';
import { printHeading } from './harness';
import {
  runDiamondBenchmark,
  runPipelineBenchmark,
  runValidationCountBenchmark,
  runVerifyBenchmark,
} from './lower-bounds';
import { runMilestoneBenchmark, runMilestoneGrowthBenchmark } from './milestone';
import { runMemoryBenchmark, runPhaseBenchmark, runTasksBenchmark } from './ralphy-comparison';
import { runRequestBenchmark } from './request-size';
import { runGenerateBenchmark, runIterationBenchmark, runStatusBenchmark } from './scale';
import { runChainBenchmark, runLeftoversBenchmark } from './worktrees';

const GROUPS = {
  targets: {
    pipeline: runPipelineBenchmark,
    verify: runVerifyBenchmark,
    diamond: runDiamondBenchmark,
    validations: runValidationCountBenchmark,
    phase: runPhaseBenchmark,
    request: runRequestBenchmark,
    memory: runMemoryBenchmark,
  },
  features: {
    discovery: runDiscoveryBenchmark,
    cli: runCliBenchmark,
    activation: runActivationBenchmark,
    editor: runEditorFeaturesBenchmark,
  },
  overhead: {
    tasks: runTasksBenchmark,
    milestone: runMilestoneBenchmark,
    milestoneGrowth: runMilestoneGrowthBenchmark,
    chain: runChainBenchmark,
    leftovers: runLeftoversBenchmark,
    generate: runGenerateBenchmark,
    iteration: runIterationBenchmark,
    status: runStatusBenchmark,
  },
  reliability: { faults: runFailureBenchmark },
};
const BENCHMARKS = Object.assign({}, ...Object.values(GROUPS));

/** Expands each group in `names`. With no name, selects every benchmark. */
function selectBenchmarks(names) {
  const knownNames = [...Object.keys(GROUPS), ...Object.keys(BENCHMARKS)];
  const unknown = names.filter((name) => !knownNames.includes(name));
  if (unknown.length)
    throw new Error(`There is no benchmark ${unknown.join(', ')}. Choose from: ${knownNames.join(', ')}.`);
  return names.length
    ? names.flatMap((name) => (name in GROUPS ? Object.keys(GROUPS[name]) : name))
    : Object.keys(BENCHMARKS);
}

async function main() {
  const { values, positionals } = parseArgs({ options: { rounds: { type: 'string' } }, allowPositionals: true });
  const rounds = values.rounds ?? process.env.RALPH_BENCH_ROUNDS;
  if (rounds !== undefined && !/^[1-9]\d*$/.test(rounds))
    throw new Error(`The round count must be a positive integer, but is "${rounds}".`);
  if (rounds) process.env.RALPH_BENCH_ROUNDS = rounds;
  const names = selectBenchmarks(positionals);
  console.log(
    `${os.availableParallelism()} cores (${os.cpus()[0].model}), Node ${process.version}, load ${os.loadavg()[0].toFixed(1)}`,
  );
  const durations = [];
  for (const name of names) {
    const start = performance.now();
    printHeading(name);
    try {
      await BENCHMARKS[name]().finally(runCleanUps);
    } catch (error) {
      console.error(`${name} failed:`, error);
      process.exitCode = 1;
    }
    durations.push(`${name} ${Math.round((performance.now() - start) / 1000)} s`);
  }
  console.log(`\nTook: ${durations.join(', ')}`);
}

main().catch((error) => {
  console.error(error);
  process.exitCode = 1;
});
