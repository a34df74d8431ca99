import type { VerifyCommand } from '../../shell/normalize/script';

export interface Problem {
  /** One-based. */
  line: number;
  severity: 'error' | 'warning' | 'info';
  message: string;
}

export interface Task {
  name: string;
  /** Set if GSD's tools use another name: they name an unnamed decision after its first option. */
  gsdName?: string;
  type: string;
  human: boolean;
  /** Whether its checkbox is checked; false outside a checklist plan. */
  ticked: boolean;
  line: number;
  /** The task in full, as written. */
  text: string;
  /** The files that it names, without backticks or annotations. */
  files: string[];
  /** The entries of its `<allow>` elements: the audit's finding kinds that it permits. */
  allow?: string[];
  verify: VerifyCommand[];
  /** For a human task: what was built, how to check it, what to decide. Bodies are Markdown. */
  sections: { title: string; body: string }[];
  /** For a decision. */
  options: { id: string; name: string; pros: string; cons: string }[];
}

export interface MustHaves {
  truths: string[];
  artifacts: { path: string; provides: string | null; contains: string[]; minLines: number | null }[];
  keyLinks: { from: string; to: string; via: string | null; pattern: string | null }[];
}

/** The setup steps for one service that only the user can do. */
export interface UserSetup {
  service: string;
  why: string;
  groups: { key: string; steps: string[] }[];
}

export interface Plan {
  /** The `id` of its `PlanFormat`. */
  format: string;
  /** POSIX path relative to the project root. The only unique key. */
  path: string;
  /** `02-01`; a bare PLAN.md is plan 01; a quick task has its own id. */
  id: string;
  /** As in the directory's name (`02`, `04.1`); null for a plan outside a phase. */
  phase: string | null;
  /** The plan's part of the id (`01`, `01a`, `gap-fixes`); for a quick task, its id. */
  number: string;
  /** The phase or quick task directory, relative to the project root. Plans that share it are peers. */
  folder: string;
  /** The planning root that contains its ROADMAP.md: `.planning` or a workstream's directory. */
  root: string;
  workstream: string | null;
  milestone: string | null;
  archived: boolean;
  /** If its format lets a plan reuse the path of archived ones: their ids. */
  predecessors?: string[];
  /** The first line of the objective, or the first heading. */
  title: string;
  /** The frontmatter's `type`, such as `execute` or `tdd`. */
  type: string | null;
  wave: number | null;
  /** As declared. */
  dependsOn: string[];
  /** Paths of the plans that `dependsOn` resolves to. */
  dependencies: string[];
  /** `files_modified`, `files_deleted` and the files of its tasks. */
  files: string[];
  mustHaves: MustHaves;
  form: 'xml' | 'headings' | 'checklist' | 'whole' | 'groups';
  tasks: Task[];
  /** The leaf items, of which one task may have several. */
  items: { total: number; done: number };
  /** Its format records progress in checkboxes, and it has none. Only a merged run shows that it is done. */
  lacksCheckboxes?: boolean;
  /** The `@path` lines of `<context>`, without the `@`. */
  context: string[];
  /** The project's root on the author's machine, in each spelling that the plan uses. */
  authorRoots: string[];
  /** The ids under `requirements`. */
  requirements: string[];
  userSetup: UserSetup[];
  done: boolean;
  /** Why the plan may be unfinished although it has a summary, such as `is empty`. */
  summaryWarning: string | null;
  /** Where its summary is, or will be written. Null if its format has no summaries. */
  summaryPath: string | null;
  /** A bare PLAN.md beside numbered plans, which a phase run leaves out. */
  leftOutOfPhase: boolean;
  /** Any problem of severity `error` keeps the plan from running. */
  problems: Problem[];
}

export interface Phase {
  number: string;
  /** From the directory's slug, such as `Shopping cart`; may be empty. */
  name: string;
  folder: string;
  plans: Plan[];
}

export interface ProgressUpdate {
  phase: string;
  phaseName: string;
  /** All the phase's plans, after the merge. */
  plans: { id: string; fileName: string; done: boolean }[];
  /** Only a verified phase is complete. */
  verified: boolean;
  /** YYYY-MM-DD */
  date: string;
  /** Only an undo clears a checkbox. */
  isUndo?: boolean;
}

export interface ProgressEdit {
  text: string;
  /** What was not updated, and why. */
  note: string | null;
}
