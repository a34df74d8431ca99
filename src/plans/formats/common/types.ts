import type { Plan, Problem } from '../../model/types';
import type { ProjectShape } from '../../parsing/author-root';

/** The properties of a plan that are derived from its path. */
export type PlanLocation = Pick<
  Plan,
  | 'path'
  | 'id'
  | 'phase'
  | 'number'
  | 'folder'
  | 'root'
  | 'workstream'
  | 'milestone'
  | 'archived'
  | 'predecessors'
  | 'summaryPath'
>;

export interface PlanFile {
  location: PlanLocation;
  /** The part of the file name that distinguishes it from its peers. */
  stem: string;
  hasSummary: boolean;
}

/** The content of a plan's text, independent of other files. */
export interface ParsedPlan {
  content: Pick<
    Plan,
    | 'title'
    | 'type'
    | 'wave'
    | 'dependsOn'
    | 'files'
    | 'mustHaves'
    | 'form'
    | 'tasks'
    | 'items'
    | 'lacksCheckboxes'
    | 'context'
    | 'authorRoots'
    | 'requirements'
    | 'userSetup'
  >;
  problems: Problem[];
  /** Warnings that the plan may have been misparsed. */
  warnings: Problem[];
  /** The plan is superseded, and so is not listed. */
  isExcluded: boolean;
  /** The line of each entry of `dependsOn`. */
  dependencyLines: number[];
  filesLine: number;
}

/** What a plan's summary file states. */
export interface PlanProgress {
  state: 'open' | 'done' | 'halted';
  /** Why the plan may be unfinished, phrased to follow "Its summary". */
  warning: string | null;
}

export interface LoadedPlan extends ParsedPlan {
  progress: PlanProgress;
}

export type PlanLoader = (file: PlanFile) => LoadedPlan;

/** A task as a run received it. */
export interface TaskCompletion {
  name: string;
  text: string;
  done: boolean;
}

interface PromptContext {
  /** The documents that an agent reads first, in order. */
  files: string[];
  /** Markdown that applies to every task of the plan. */
  preamble: string;
}

/** Paths are POSIX paths relative to the project root, and text has LF line endings. */
export interface PlanFormat {
  id: string;
  /** The name that users see. */
  title: string;
  /** The directories that contain every path that it owns. */
  directories: string[];
  /** A directory that contains one of these paths is a project root. */
  markers: string[];
  /**
   * Match its plans by name alone, with `*`, `**` and character classes. The build derives the extension's activation
   * events and context menu conditions from these and from `markers`.
   */
  planGlobs: string[];
  /** Yields the plan files in order, one directory at a time. */
  discover: (projectRoot: string) => Iterable<PlanFile[]>;
  /** Never throws for invalid text: it returns the problems, each at its line. */
  parse: (text: string, id: string, project: ProjectShape) => ParsedPlan;
  /** Whether `file` is a plan or one of its documents. Worktrees receive these even if they are uncommitted. */
  ownsPath: (file: string) => boolean;
  /** Whether `file` has the location and name of a plan. */
  isPlanPath: (file: string) => boolean;
  isDone: (plan: LoadedPlan) => boolean;
  /** Returns the plan's `text` with the checkboxes of `tasks` updated, and no other change. Idempotent. */
  renderProgress: (text: string, tasks: TaskCompletion[]) => string;
  /** `projectRoot` is in the run's worktree. */
  buildPromptContext: (plan: Pick<Plan, 'path' | 'folder' | 'phase'>, projectRoot: string) => PromptContext;
  /** Lists the success criteria of the spec or the phase in the directory `folder`. */
  readCriteria?: (subject: Pick<Plan, 'folder' | 'phase'>, projectRoot: string) => string[];
  /** For a format that renames a plan when it is archived: returns the part of `id` that does not change. */
  getStableId?: (id: string) => string;
  /** For a format that records completion in a file beside the plan, at `summaryPath`. */
  parseSummary?: (text: string) => PlanProgress;
  /** For a format whose plans depend on each other: builds the plans of `requestedFiles` and their dependencies. */
  link?: (files: PlanFile[], requestedFiles: PlanFile[], getLoadedPlan: PlanLoader) => Plan[];
  /** Returns why an open plan may nevertheless be finished, or null. */
  findCompletionEvidence?: (plan: Plan, projectRoot: string, now: Date) => string | null;
}
