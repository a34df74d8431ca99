import path from 'node:path';
import { limitHeapGrowth } from '../../process/garbage-collection';
import { redactText } from '../../redaction/redactor';
import { listSecretValues } from '../../redaction/secret-variables';
import { isInside, toPosix, toRealPath } from '../../util/files';
import { joinTitles, type ReportedTest } from './formats/reported-test';
import type { TestResult } from './test-result';

const LARGE_RESULT_COUNT = 10_000;
const MAX_RESULT_COUNT = 200_000;
/** The limit on the total length of all ids. */
const MAX_TEXT_LENGTH = 32 * 2 ** 20;

/** A copy that does not retain the chunk that `text` was sliced from. */
const copyString = (text: string): string => Buffer.from(text).toString();

/** Assigns ids to `tests`, which ran in `cwd`. Duplicates are numbered in order. Throws if there are too many. */
export function collectResults(tests: Iterable<ReportedTest>, cwd: string): TestResult[] {
  const realCwd = toRealPath(cwd);
  const relativePaths = new Map<string, string>();
  const toRelativePath = (file: string): string => {
    if (!relativePaths.has(file)) {
      const relative = path.isAbsolute(file) ? path.relative(isInside(cwd, file) ? cwd : realCwd, file) : file;
      relativePaths.set(copyString(file), copyString(toPosix(relative)));
    }
    return relativePaths.get(file)!;
  };
  const roots = [realCwd, path.resolve(cwd)].map((root) => root + path.sep);
  const secretValues = listSecretValues();

  const results: TestResult[] = [];
  const occurrenceCounts = new Map<string, number>();
  let textLength = 0;
  for (const test of tests) {
    const file = test.file ? toRelativePath(test.file) : undefined;
    // A parametrised test's name may contain a credential.
    const redactedName = redactText(test.name, secretValues);
    const name = roots.reduce((text, root) => text.replaceAll(root, ''), redactedName) || (file ?? '');
    const baseId = copyString(joinTitles([test.scope && toRelativePath(test.scope), file !== name ? file : '', name]));
    let id = baseId;
    while (occurrenceCounts.has(id)) {
      const count = occurrenceCounts.get(baseId)! + 1;
      occurrenceCounts.set(baseId, count);
      id = `${baseId} (${count})`;
    }
    occurrenceCounts.set(id, 1);
    // The name is a slice of the id, so that the two share their characters.
    const result = { id, name: baseId.slice(baseId.length - name.length), status: test.status };
    results.push(file ? { id, name: result.name, file, status: result.status } : result);
    if (results.length === LARGE_RESULT_COUNT) limitHeapGrowth();
    if (results.length > MAX_RESULT_COUNT || (textLength += id.length) > MAX_TEXT_LENGTH)
      throw new Error(`The report exceeds ${MAX_RESULT_COUNT} results or ${MAX_TEXT_LENGTH} characters`);
  }
  return results;
}
