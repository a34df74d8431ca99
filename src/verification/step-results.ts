// Combines the results of a command's steps into the result that the whole command would have had.
import fs from 'node:fs';
import path from 'node:path';
import { saveTestResults } from '../checks/stored-tests';
import type { RunReader } from '../run-context/context';
import type { Check } from '../runs/model/events';
import { readBytes } from '../util/files';
import { createCheckLogPath, loadCheckTests, toJournalLogPath } from './checks';

/** `results` end at the first step that does not pass. `stepCount` includes the steps after it. */
export function combineStepResults(ctx: RunReader, command: string, results: Check[], stepCount: number): Check {
  const last = results.at(-1)!;
  const decisive = last.outcome === 'passed' ? (results.find(({ inconclusive }) => inconclusive) ?? last) : last;
  const logFile = createCheckLogPath(ctx);
  const logs = results.flatMap(({ log }) => readBytes(path.join(ctx.services.stateDirectory, log)) ?? []);
  fs.writeFileSync(logFile, Buffer.concat(logs));

  const hasTestResults = results.some((result) => result.hasTestResults);
  const tests = results.flatMap((result) => loadCheckTests(ctx, result) ?? []);
  if (hasTestResults) saveTestResults(logFile, [...new Map(tests.map((test) => [test.id, test])).values()]);
  const testCounts = results.flatMap((result) => result.tests ?? []);
  const hasSkippedSteps = Boolean(last.failures?.length) && results.length < stepCount;
  return {
    ...decisive,
    command,
    log: toJournalLogPath(ctx, logFile),
    steps: results.map(({ log, durationMs }) => ({ log, durationMs })),
    durationMs: results.reduce((sum, { durationMs }) => sum + durationMs, 0),
    tests: testCounts.length ? testCounts.reduce((sum, count) => sum + count) : null,
    hasTestResults: hasTestResults || undefined,
    hasPendingTests: results.some((result) => result.hasPendingTests) || undefined,
    incomplete: decisive.incomplete || hasSkippedSteps || undefined,
  };
}
