import type { FileChange } from '../../checks/types';
import type { FINDING_KINDS } from '../../plans/model/finding-kinds';

export interface AuditedTask {
  text: string;
  files: string[];
  /** The finding kinds that the task permits. */
  allow?: string[];
}

/** The project's files after the change. */
export interface Tree {
  list(): Promise<string[]>;
  read(paths: string[]): Promise<(string | null)[]>;
}

export interface Change {
  files: FileChange[];
  tree?: Tree;
  task?: AuditedTask;
  /** The commands that check the work. */
  commands?: string[];
}

/** `out-of-bounds` is found by the runner, which knows the plans. */
export type FindingKind = (typeof FINDING_KINDS)[number] | 'out-of-bounds';

export type Severity = 'failed' | 'held' | 'unverified' | 'note';

/** A condition that only a differential check can evaluate. */
export type Condition =
  /** No check and no test fails without the change. */
  | 'no-proof'
  /** A check fails on the files that `stripNewSuppressions` returns. */
  | 'check-needs-it'
  /** The old tests fail on the new code. */
  | 'old-tests-red'
  /** A test that failed still does with the new source alone, and passes with the new tests alone. */
  | 'tests-did-it';

export interface Finding {
  kind: FindingKind;
  file: string;
  /** 1-based, in the file after the change. */
  line: number;
  /** Complete and stable: the same finding always has the same message, even if its line moves. */
  message: string;
  severity: Severity;
  /** `severity` applies only if this condition holds: see `resolveFindings`. */
  when?: Condition;
  /** The finding always asks the user, and is never deferred to a later review. */
  alwaysAsks?: boolean;
}

/** A finding before the task's permissions are applied to it. */
export interface CandidateFinding extends Finding {
  /** For a test: its name, and the tokens of the code that the finding is about. */
  test?: { name: string; words: string[] };
  /** The test still checks something, or the settings file changed in other ways too. */
  isPartial?: boolean;
  /** It is a note only because the task permits it. */
  isPermitted?: boolean;
  /** For a refusal: what the agent should do instead. */
  advice?: string;
}
