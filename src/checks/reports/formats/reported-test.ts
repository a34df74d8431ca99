export const TEST_STATUSES = ['passed', 'failed', 'skipped'] as const;

/** A test as a report describes it. */
export interface ReportedTest {
  name: string;
  /** Absolute, or relative to the command's working directory. */
  file?: string;
  status: (typeof TEST_STATUSES)[number];
  /** A package or a project, which is used only in the id. */
  scope?: string;
}

/** Joins the titles of a test and its suites. The scripts in templates/reporters use the same separator. */
export const joinTitles = (titles: readonly (string | undefined)[]): string => titles.filter(Boolean).join(' > ');
