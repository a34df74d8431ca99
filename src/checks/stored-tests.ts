// A check's per-test results are too large for the journal, so they are stored beside its log, one on each line.
import fs from 'node:fs';
import path from 'node:path';
import { tryLstat } from '../util/files';
import { readLines } from './reports/formats/read-chunks';
import type { TestResult } from './reports/test-result';

const RESULTS_PER_WRITE = 200;

const getTestsPath = (logFile: string): string => logFile.replace(/(\.log)?$/, '.tests.jsonl');

export const hasStoredTests = (logFile: string): boolean => tryLstat(getTestsPath(logFile)) !== null;

export function saveTestResults(logFile: string, tests: TestResult[]): void {
  const file = getTestsPath(logFile);
  const temporaryFile = `${file}.tmp`;
  fs.mkdirSync(path.dirname(file), { recursive: true });
  const descriptor = fs.openSync(temporaryFile, 'w');
  try {
    for (let index = 0; index < tests.length; index += RESULTS_PER_WRITE) {
      const lines = tests.slice(index, index + RESULTS_PER_WRITE).map((test) => `${JSON.stringify(test)}\n`);
      fs.writeFileSync(descriptor, lines.join(''));
    }
    fs.fsyncSync(descriptor);
  } finally {
    fs.closeSync(descriptor);
  }
  fs.renameSync(temporaryFile, file);
}

/**
 * Reads the results as they are iterated, in constant memory. Returns null if the check reported none, or ran on
 * another machine.
 */
export function streamTestResults(logFile: string): IteratorObject<TestResult> | null {
  const file = getTestsPath(logFile);
  return tryLstat(file) && readLines(file, Infinity).map((line) => JSON.parse(line) as TestResult);
}
