// Measures how close a milestone's duration is to its critical path, and how it scales with the number of plans.
import { buildPlanFile } from '../support/project';
import {
  createBenchRepository,
  createJobTask,
  measureDuration,
  measureDurationAndMemory,
  printComparison,
  WRITE_FILE,
} from './harness';

const PHASES = [[], [1], [1], [2], [3], [4, 5]];
/** In each phase, three plans start at once and two wait for one of them. */
const PLAN_DEPENDENCIES = [null, null, null, 1, 2];
const getJobSeconds = (job) => 5 + ((job * 7) % 16);
const padNumber = (number) => String(number).padStart(2, '0');

function createMilestoneRepository(plansPerPhase, agentScript) {
  const roadmap = PHASES.map(
    (after, index) => `### Phase ${index + 1}: Api\n**Depends on**: ${after.length ? `Phases ${after}` : 'Nothing'}\n`,
  );
  const plans = PHASES.flatMap((_, phase) =>
    Array.from({ length: plansPerPhase }, (_, index) =>
      buildPlanFile(`${padNumber(phase + 1)}-${padNumber(index + 1)}`, {
        dependsOn: PLAN_DEPENDENCIES[index % 5] ? padNumber(index - (index % 5) + PLAN_DEPENDENCIES[index % 5]) : '',
        tasks: [createJobTask(`JOB${phase * plansPerPhase + index + 1}`)],
      }),
    ),
  );
  const config = "loop: { maxParallel: 6, validation: ['true'] }\n";
  return createBenchRepository(
    Object.assign({ '.planning/ROADMAP.md': roadmap.join('\n'), 'ralph-worktrees.yaml': config }, ...plans),
    agentScript,
  );
}

export async function runMilestoneBenchmark() {
  const getPlanEndTime = (phase, index) =>
    getJobSeconds(phase * 5 + index + 1) +
    (PLAN_DEPENDENCIES[index] ? getPlanEndTime(phase, PLAN_DEPENDENCIES[index] - 1) : 0);
  const getPhaseEndTime = (phase) =>
    Math.max(0, ...PHASES[phase].map((other) => getPhaseEndTime(other - 1))) +
    Math.max(...PLAN_DEPENDENCIES.map((_, index) => getPlanEndTime(phase, index)));
  const repository = createMilestoneRepository(5, `sleep $((5 + \${job#JOB} * 7 % 16)); ${WRITE_FILE}`);
  printComparison(
    'A milestone of 6 phases and 30 plans',
    await measureDuration(() => repository.ours('run', 'milestone')),
    ['its critical path', 1000 * getPhaseEndTime(5)],
    1.1,
  );
}

async function measureMilestoneCost(plansPerPhase) {
  const repository = createMilestoneRepository(plansPerPhase, WRITE_FILE);
  const { durationMs, peakMb } = await measureDurationAndMemory(repository, () => repository.ours('run', 'milestone'));
  return { perPlan: durationMs / (PHASES.length * plansPerPhase), peak: peakMb };
}

export async function runMilestoneGrowthBenchmark() {
  const [few, many] = [await measureMilestoneCost(5), await measureMilestoneCost(50)];
  printComparison('Time for each of 300 plans, with an instant agent', many.perPlan, ['of 30 plans', few.perPlan], 1.5);
  printComparison("The runner's peak memory with 300 plans", many.peak, ['with 30', few.peak], 1.5, 'MB');
}
