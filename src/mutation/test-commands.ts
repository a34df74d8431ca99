// Chooses the commands that run against a mutant, and interprets their results.
import type { Check } from '../runs/model/events';
import type { Iteration } from '../runs/model/model';

export type MutantStatus = 'killed' | 'survived' | 'dropped';

/** What go, cargo, Maven, Gradle and tsc print when a test command fails to compile its sources. */
const COMPILE_ERROR =
  /\[(build|setup) failed\]|^error: could not compile|COMPILATION ERROR|Compilation failed|\.java:\d+: error|\bTS\d{4,5}:/m;

const hasPassingTests = ({ outcome, tests, inconclusive, localFiles }: Check): boolean =>
  outcome === 'passed' && Boolean(tests) && !inconclusive && !localFiles;

/** Lists the latest result of each command that reported passing tests in `iterations`, narrowest first. */
export function listTestChecks(iterations: Iteration[]): Check[] {
  const checks = iterations.flatMap(({ judgement }) => judgement?.checks ?? []).filter(hasPassingTests);
  return [...new Map(checks.map((check) => [check.command, check])).values()].sort(
    (a, b) => (a.tests ?? 0) - (b.tests ?? 0),
  );
}

/** Like `listTestChecks`, but the commands that checked a change of `file` come first. */
export function listTestChecksForFile(iterations: Iteration[], file: string): Check[] {
  const fileChecks = listTestChecks(iterations.filter(({ judgement }) => judgement?.files.includes(file)));
  const isOtherCheck = (check: Check): boolean => !fileChecks.some(({ command }) => command === check.command);
  return [...fileChecks, ...listTestChecks(iterations).filter(isOtherCheck)];
}

/** `result` is null if the mutant's set-up or build failed. A timeout means that the mutant loops. */
export function classifyMutantResult(
  result: Pick<Check, 'outcome' | 'output' | 'failures' | 'environment' | 'inconclusive'> | null,
  flakyTests: string[],
): MutantStatus {
  if (!result || result.outcome === 'missing-tool' || result.environment || result.inconclusive) return 'dropped';
  if (result.outcome === 'passed') return 'survived';
  if (COMPILE_ERROR.test(result.output)) return 'dropped';
  const { failures } = result;
  return failures?.length && failures.every((id) => flakyTests.includes(id)) ? 'dropped' : 'killed';
}
