import type { ReportedTest } from './formats/reported-test';

export interface TestResult {
  /** Unique in a run, and independent of the worktree and of line numbers. */
  id: string;
  /** The test's title, after the titles of its suites. A file that failed to load is named by its path. */
  name: string;
  /** With forward slashes, relative to the command's working directory. */
  file?: string;
  status: ReportedTest['status'];
}
