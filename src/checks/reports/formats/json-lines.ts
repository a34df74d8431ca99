import { type ReportedTest, TEST_STATUSES } from './reported-test';
import { readLines } from './read-chunks';

const END_RECORD = '"end"';

function isReportedTest(record: unknown): record is ReportedTest {
  const { name, status, file, scope } = Object(record) as Record<string, unknown>;
  return (
    typeof name === 'string' &&
    TEST_STATUSES.some((known) => known === status) &&
    [file, scope].every((value) => value === undefined || typeof value === 'string')
  );
}

/**
 * Reads the report of a script in templates/reporters: one `ReportedTest` per line, then `END_RECORD`. Throws without
 * that record, which a script omits if its runner crashed or stopped before the last test.
 */
export function* readJsonLines(file: string): Generator<ReportedTest> {
  let hasEnded = false;
  for (const line of readLines(file)) {
    hasEnded = line === END_RECORD;
    if (hasEnded) continue;
    const record: unknown = JSON.parse(line);
    if (!isReportedTest(record)) throw new Error(`${file} has a record that is not a test result`);
    yield record;
  }
  if (!hasEnded) throw new Error(`${file} has no end record`);
}
