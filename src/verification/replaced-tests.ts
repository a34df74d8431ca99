// Matches the tests that a runner no longer reports with the new tests that replace them.
import type { Comparison } from '../audit/tests/comparison';
import type { Test } from '../audit/tests/read-tests';
import type { TestResult } from '../checks/reports/test-result';

/** Lists the tests that passed in `before`, and are skipped in or absent from `after`. */
export function listMissingTests(before: Iterable<TestResult>, after: Iterable<TestResult>): TestResult[] {
  const executedIds = new Set<string>();
  for (const { id, status } of after) if (status !== 'skipped') executedIds.add(id);
  return Iterator.from(before)
    .filter(({ id, status }) => status === 'passed' && !executedIds.has(id))
    .toArray();
}

/** Whether `result` may come from the file at `projectPath`. A runner reports paths from its own directory, or none. */
export const isSameFile = ({ file }: TestResult, projectPath: string): boolean =>
  !file || `/${projectPath}`.endsWith(`/${file}`) || file.endsWith(`/${projectPath}`);

/** Lists the titles that the test may have in its source: without its suites, and then without its parameters. */
export function listTitles({ name }: TestResult): string[] {
  const segments = name.split(' > ').reverse();
  const stripParameters = (segment: string): string => segment.replace(/[[(/].*/s, '').replace(/.*::/s, '');
  return [...new Set([segments[0]!, ...segments.map(stripParameters)])].filter(Boolean);
}

function createDefinitionFinder(tests: Test[]): (result: TestResult) => Test | undefined {
  const testsByTitle = Map.groupBy(tests, ({ name }) => name);
  return (result) => {
    const candidates = listTitles(result)
      .flatMap((title) => testsByTitle.get(title) ?? [])
      .filter(({ path }) => isSameFile(result, path));
    return candidates.find(({ suite }) => result.name.includes(suite)) ?? candidates[0];
  };
}

/**
 * Lists the missing tests that no newly passing test replaces. `comparison` pairs the definitions in the changed files.
 * A new test replaces one missing test: one that has its definition or its title, or else, if neither title is in the
 * source, one that is generated in the same file.
 */
export function filterUnreplacedTests(before: TestResult[], after: TestResult[], comparison: Comparison): TestResult[] {
  const [findOldDefinition, findNewDefinition] = [comparison.before, comparison.after].map(createDefinitionFinder);
  const oldIds = new Set(before.flatMap(({ id, status }) => (status === 'passed' ? id : [])));
  const skippedIds = new Set(after.flatMap(({ id, status }) => (status === 'skipped' ? id : [])));
  const newTests = after.filter(({ id, status }) => status === 'passed' && !oldIds.has(id));
  const newTestsByDefinition = Map.groupBy(newTests, (test) => findNewDefinition!(test));
  const newTestsByTitle = Map.groupBy(newTests, (test) => listTitles(test)[0]);
  // node:test reports a file that has no tests as one passing test, named after the file.
  const generatedTests = (newTestsByDefinition.get(undefined) ?? []).filter(({ name, file }) => name !== file);
  const generatedTestsByFile = Map.groupBy(generatedTests, ({ file }) => file);
  const claimedTests = new Set<TestResult>();
  const claimTest = (candidates: TestResult[] = []): boolean => {
    while (candidates.length && claimedTests.has(candidates.at(-1)!)) candidates.pop();
    return candidates.length > 0 && Boolean(claimedTests.add(candidates.pop()!));
  };

  return listMissingTests(before, after).filter((test) => {
    const definition = findOldDefinition!(test);
    const successor = definition && comparison.successors.get(definition);
    if (skippedIds.has(test.id)) return true;
    if (definition && !successor) return !comparison.isCoveredByOtherTests(definition);
    if (successor && claimTest(newTestsByDefinition.get(successor))) return false;
    if (claimTest(newTestsByTitle.get(listTitles(test)[0]))) return false;
    const hasSameTitle = successor && successor.name === definition?.name;
    return hasSameTitle || !claimTest(generatedTestsByFile.get(test.file));
  });
}
