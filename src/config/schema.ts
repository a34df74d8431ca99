import * as z from 'zod';
import { STRATEGIES } from './strategies';

export const CONFIG_FILE = 'ralph-worktrees.yaml';

const nonEmptyString = z.string().regex(/\S/, 'must not be empty');
// Each star in a path segment multiplies the backtracking of a failed match.
const glob = nonEmptyString.refine(
  (pattern) => pattern.split('/').every((name) => name.split(/\*+/).length <= 6),
  'must have at most 5 stars in one name',
);
const argv = z.array(z.string()).min(1).nullable();
const minutes = z.number().positive();
const positiveInteger = z.int().positive();

/** What an agent may be asked to do: the values of RALPH_STAGE. */
export const STAGES = ['task', 'repair', 'verify', 'investigate', 'plan', 'implement', 'review', 'acceptance'] as const;

export const REVIEW_MODES = ['now', 'later'] as const;
export const PLANNING_MODES = ['gate', 'auto', 'never'] as const;

const kind = z.enum(['claude', 'codex', 'acp', 'command']);
const agentOverride = z.strictObject({ kind, command: argv, model: nonEmptyString.nullable() }).partial();

export const SANDBOX_LISTS = ['network', 'write', 'read', 'env', 'sockets'] as const;

/** One entry for a list of `agent.sandbox`. */
export interface SandboxGrant {
  list: (typeof SANDBOX_LISTS)[number];
  value: string;
}

const sandboxList = z.array(nonEmptyString).optional();
const sandbox = z.union(
  [
    z.boolean(),
    z.strictObject({
      network: sandboxList,
      write: sandboxList,
      read: sandboxList,
      env: sandboxList,
      sockets: sandboxList,
    }),
  ],
  {
    error: 'Make it true, false, or lists of what more to allow, such as { network: [example.com], write: [~/data] }',
  },
);

const agent = z.strictObject({
  kind: kind.default('claude').describe('Which agent does the work.'),
  command: argv
    .default(null)
    .describe('A program and its arguments: the agent for `acp` or `command`, or another path to claude or codex.'),
  model: nonEmptyString
    .nullable()
    .default(null)
    .describe("The model to ask for; null leaves it to the agent's own settings."),
  stages: z.partialRecord(z.enum(STAGES), agentOverride).default({}).describe('Another agent or model for a stage.'),
  escalate: agentOverride
    .nullable()
    .default(null)
    .describe('Another agent or model for the last attempt before stuck.'),
  fallback: agentOverride
    .nullable()
    .default(null)
    .describe('Another agent or model while the first is at its usage limit.'),
  permissions: z
    .enum(['guarded', 'full'])
    .default('guarded')
    .describe('`guarded` allows edits, file utilities, reading git, and the usual build and test tools.'),
  allow: z.array(nonEmptyString).default([]).describe('More Claude Code tool rules, such as `Bash(docker compose *)`.'),
  sandbox: sandbox
    .default(true)
    .describe('Runs agents, set-up, checks and git hooks in a sandbox: true, false, or what more to allow there.'),
  timeoutMinutes: minutes.default(30).describe('Timeout for one agent.'),
  idleMinutes: minutes.default(10).describe('Timeout for an agent that prints no output.'),
});

const loop = z.strictObject({
  maxIterations: positiveInteger.default(50).describe('Maximum number of agents that one run may start.'),
  stuckThreshold: positiveInteger.default(3).describe('Failed attempts in a row before a run is stuck.'),
  validation: z
    .array(nonEmptyString)
    .nullable()
    .default(null)
    .describe('Shell commands that must pass after every task; null detects them.'),
  checkTimeoutMinutes: minutes.default(15).describe('Timeout for one check or set-up command.'),
  maxParallel: positiveInteger.default(3).describe('Maximum number of concurrent agents in this repository.'),
  pipeline: z.boolean().default(true).describe("Starts the next task's agent while a task's validation and proof run."),
  proof: z
    .enum(['report', 'require', 'off'])
    .default('report')
    .describe('`require` leaves a task with no proof unverified; `off` runs nothing without the change.'),
  mutation: z
    .enum(['report', 'repair', 'off'])
    .default('report')
    .describe("Tests mutants of a plan's changed lines; `repair` also adds tests for the survivors, once."),
  maxMutants: positiveInteger.default(20).describe('Maximum number of mutants for one plan.'),
  reviewer: z.boolean().default(false).describe("A fresh agent reads each plan's whole change after its last task."),
  review: z
    .enum(REVIEW_MODES)
    .nullable()
    .default(null)
    .describe(
      'Whether a non-blocking question opens a gate or becomes a review item; null is `later` for a milestone, else `now`.',
    ),
  planning: z
    .enum(PLANNING_MODES)
    .default('gate')
    .describe(
      "Whether a planning agent's plans wait for approval or run at once; `never` stops at a phase with no plans.",
    ),
  acceptanceTests: z
    .boolean()
    .default(false)
    .describe('An agent turns the success criteria into tests before any implementation.'),
  gapRounds: z
    .int()
    .nonnegative()
    .default(2)
    .describe("How often a phase's gaps are repaired before the user is asked, under `review: later`."),
  budgetTokens: positiveInteger
    .default(200_000_000)
    .describe('The token cap for one run, for agents that report tokens and no cost.'),
  budgetUsd: z.number().positive().default(25).describe('The spend cap for one plan, phase, milestone or PRP run.'),
});

const worktree = z.strictObject({
  root: nonEmptyString
    .default('..')
    .describe('The parent directory of the worktrees, relative to the repository root.'),
  copy: z.array(glob).default([]).describe('Globs of ignored files to copy into each worktree, such as `.env`.'),
  setup: z
    .array(nonEmptyString)
    .nullable()
    .default(null)
    .describe('Shell commands that prepare a worktree; null runs the install that the lockfile implies.'),
  reuse: z
    .boolean()
    .default(true)
    .describe('Once a plan is merged into its phase, a later plan reuses its worktree and installed packages.'),
});

const review = z.strictObject({
  app: nonEmptyString
    .nullable()
    .default(null)
    .describe('The shell command of Run App, which receives a free port in `PORT`; null detects it.'),
});

const merge = z.strictObject({
  strategy: z
    .enum(STRATEGIES)
    .default('merge')
    .describe('How Merge integrates work: a merge commit, one commit, or its commits replayed.'),
});

const createEnabledFlag = (description: string): z.ZodDefault<z.ZodBoolean> =>
  z.boolean().default(true).describe(description);
const createDisabledFlag = (description: string): z.ZodDefault<z.ZodBoolean> =>
  z.boolean().default(false).describe(description);

const pr = z.strictObject({
  maxRounds: z
    .int()
    .nonnegative()
    .nullable()
    .default(null)
    .describe(
      'The maximum number of repair rounds for one pull request; 0 follows it but starts no repair. Null is 3.',
    ),
  trustedReviewers: z
    .array(nonEmptyString)
    .default([])
    .describe('GitHub logins whose reviews start a repair although they have no write access, such as Copilot.'),
});

const prp = z.strictObject({
  enabled: createDisabledFlag('Allows PRP lifecycles in this project.'),
  pluginPath: nonEmptyString.nullable().default(null).describe('The prp-core plugin, or a checkout of its repository.'),
  gates: z
    .strictObject({
      plan: createDisabledFlag('Waits for approval before the plan is implemented.'),
      pr: createDisabledFlag('Keeps the pull request a draft until the user approves.'),
    })
    .prefault({}),
  writeback: z
    .strictObject({
      investigation: createEnabledFlag('Comments the findings on the issue.'),
      plan: createEnabledFlag('Comments the plan on the issue.'),
      implementation: createEnabledFlag('Keeps one progress comment on the issue.'),
      pr: createEnabledFlag("Comments the pull request's link on the issue."),
    })
    .prefault({}),
  promptFile: nonEmptyString.nullable().default(null).describe("A file that replaces the lifecycle's system prompt."),
  label: nonEmptyString.default('agent-work').describe('The issue label that watch mode polls for.'),
  stageTimeoutMinutes: minutes.default(30).describe('The user is notified when a stage takes longer than this.'),
});

const notify = z.strictObject({
  command: argv
    .default(null)
    .describe('A program and its arguments, notified on stdin when a run ends or first needs the user.'),
});

export const configSchema = z.strictObject({
  agent: agent.prefault({}),
  loop: loop.prefault({}),
  worktree: worktree.prefault({}),
  review: review.prefault({}),
  merge: merge.prefault({}),
  pr: pr.prefault({}),
  prp: prp.prefault({}),
  notify: notify.prefault({}),
});

export type Config = z.output<typeof configSchema> & {
  /** The user set `loop.budgetUsd`, so it also applies to costs that are not billed. */
  isBudgetExplicit?: true;
};

/** The settings of the default agent that a stage, `escalate` or `fallback` overrides. */
export type AgentOverride = z.output<typeof agentOverride>;

/** Returns the keys of `section` that are nested sections, with their schemas. */
export function getSubsections(section: z.ZodObject): Map<string, z.ZodObject> {
  const sections = new Map<string, z.ZodObject>();
  for (const [key, schema] of Object.entries(section.shape)) {
    if (schema instanceof z.ZodPrefault) sections.set(key, schema.unwrap() as z.ZodObject);
  }
  return sections;
}
