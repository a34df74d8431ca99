export const CHECK_OUTCOMES = ['passed', 'failed', 'timeout', 'missing-tool'] as const;
export const ENVIRONMENT_CAUSES = ['no-space', 'resource', 'network'] as const;

export type EnvironmentCause = (typeof ENVIRONMENT_CAUSES)[number];

/** The result of running one shell command. */
export interface CheckResult {
  outcome: (typeof CHECK_OUTCOMES)[number];
  /** One line for the user: `exit code 1`, `pytest is not installed`, `still running after 15 minutes, ...`. */
  detail: string;
  /** The end of its output, without colour codes. */
  output: string;
  durationMs: number;
  /** How many tests ran, where the output of a known runner says; 0 for "no tests found" whatever the exit code. */
  tests: number | null;
  /** The ids of the failing tests. Null if the command passed, or gave no per-test results. */
  failures: string[] | null;
  /** Per-test results were stored beside its log, on the machine that ran it. */
  hasTestResults?: boolean;
  /** A failing test may have ended the command before its last step. */
  incomplete?: boolean;
  /** It passed although a program in it failed, which may or may not have been intended. */
  inconclusive?: boolean;
  /** What the output of a failure blames on the machine. */
  environment?: EnvironmentCause;
  /** What the sandbox denied to a command that then failed. */
  denials?: string[];
  /** The tests, or else the command, that failed in one run on this tree and not in another. */
  flaky?: string[];
  /** Ignored paths of the run's worktree. The command passes with them, and fails without them. */
  localFiles?: string[];
}

/** One file of a change. Paths are from the project root; an absent side is null, and a binary or huge one starts with NUL. */
export interface FileChange {
  path: string;
  before: string | null;
  after: string | null;
}
