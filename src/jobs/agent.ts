// Runs one iteration: a fresh agent process, started once a slot and budget are available and no usage limit applies.
import fs from 'node:fs';
import { joinPrompts } from '../agents/common/prompt';
import type { AgentRequest, AgentResult } from '../agents/common/types';
import { type Agent, resolveAgent, resolveStageAgent, runAgent } from '../agents/drivers';
import { extractErrorLine } from '../checks/failing-line';
import type { AgentOverride } from '../config/schema';
import { saveFingerprints } from '../planning/overlay/fingerprints';
import { restoreAfterAgent } from '../planning/restore-overlay';
import type { Prompt } from '../prompts/template';
import { redactText } from '../redaction/redactor';
import { recordNotice, type RunContext, type RunReader, type RunWriter } from '../run-context/context';
import { createExecutor } from '../run-context/executor';
import { createBudgetHalt, Halt } from '../run-context/halt';
import { getRunPosition, getWorkspace } from '../run-context/locations';
import { layout } from '../runs/journal/layout';
import type { JobKey, Judgement, Stage } from '../runs/model/events';
import type { Iteration, Run } from '../runs/model/model';
import { hasUnjudgedWork } from '../runs/model/queries';
import { getOriginDirectory, getProjectDirectory } from '../runs/model/paths';
import { listGateAnswers } from '../runs/model/questions';
import { requireSandbox } from '../sandbox/sandbox';
import { readText } from '../util/files';
import { pluralize, toSentence } from '../util/format';
import { watchCheckout } from '../verification/external-writes';
import { listEditedOverlaySettings } from '../verification/findings';
import { runPreflight } from '../verification/preflight';
import { watchSharedGitState } from '../verification/shared-git';
import { saveCurrentWork } from '../worktrees/snapshot';

/** A planner runs research, planning and checking in one process. */
const PLANNING_TIMEOUT_FACTOR = 3;

/** A job for agents, spanning all its attempts. */
export interface Assignment {
  key: JobKey;
  stage: Stage;
  title: string;
  /** The task's index, if the job is a task. */
  task?: number;
  /** Called just before each agent starts, with that iteration's number. */
  buildPrompt: (iteration: number) => Prompt | string;
  /** Lists uncommitted files whose changes matter to this job. */
  listWatchedFiles?: () => string[];
  agent?: Partial<
    Pick<AgentRequest, 'systemPrompt' | 'writesPrpArtifacts' | 'readOnly' | 'gsdDirectory' | 'pluginDir' | 'env'>
  >;
  /** Called when attempts are exhausted, instead of halting as `stuck`. */
  onGiveUp?: (reason: string) => Promise<never> | never;
}

/** Lists the iterations of job `key` since it was last accepted, oldest first. */
export function listJobAttempts(run: Run, key: JobKey): Iteration[] {
  const jobIterations = run.iterations.filter((iteration) => iteration.job === key);
  return jobIterations.slice(
    jobIterations.findLastIndex((iteration) => iteration.commit !== null || iteration.rewound) + 1,
  );
}

export function wasAccepted(run: Run, key: JobKey): boolean {
  return run.iterations.some((iteration) => iteration.job === key && iteration.commit !== null && !iteration.rewound);
}

function buildAgentEnvironment(run: Run, { stage, task }: Assignment): Record<string, string> {
  const phase = run.phase?.number ?? run.plan?.phase;
  return {
    RALPH_RUN: run.id,
    RALPH_ITERATION: String(run.iteration),
    RALPH_STAGE: stage,
    ...(phase && { RALPH_PHASE: phase }),
    ...(run.plan && { RALPH_PLAN: run.plan.id }),
    ...(run.plan && task !== undefined && { RALPH_TASK: String(task + 1) }),
  };
}

function buildRedactedPrompts(assignment: Assignment, iteration: number): { systemPrompt: string; prompt: string } {
  const built = assignment.buildPrompt(iteration);
  const { systemPrompt, text }: Prompt = typeof built === 'string' ? { text: built } : built;
  return {
    systemPrompt: redactText([assignment.agent?.systemPrompt, systemPrompt].filter(Boolean).join('\n\n')),
    prompt: redactText(text),
  };
}

async function launchAgent(
  ctx: RunContext,
  assignment: Assignment,
  checks: string[],
  agent: Agent,
  budgetUsd: number,
): Promise<AgentResult> {
  const { key, stage, title, task = null } = assignment;
  const stateDirectory = ctx.services.stateDirectory;
  const prompts = buildRedactedPrompts(assignment, ctx.run.iteration + 1);
  const workspace = getWorkspace(ctx);
  // An interrupted agent's changes have not been judged, and so not saved. The next agent could overwrite them.
  if (hasUnjudgedWork(ctx.run)) await saveCurrentWork(workspace, 'cut-short');
  const listEditedSettings = (): string[] => listEditedOverlaySettings(workspace).map((change) => change.path);
  const [detectCheckoutWrites, reportShared] = await Promise.all([
    watchCheckout(ctx.run),
    watchSharedGitState(ctx),
    listJobAttempts(ctx.run, key).length ||
      saveFingerprints(workspace, key, [...listEditedSettings(), ...(assignment.listWatchedFiles?.() ?? [])]),
  ]);
  const from = getRunPosition(ctx.run).commit;
  const [agentName, model] = [agent.name, agent.config.model ?? undefined];
  ctx.record({ type: 'iteration-started', stage, job: key, title, task, from, agentName, model });
  const { run, signal } = ctx;
  const logFile = layout.getAgentLogPath(stateDirectory, run.id, run.iteration);
  fs.writeFileSync(layout.getPromptPath(stateDirectory, run.id, run.iteration), joinPrompts(prompts));
  const result = await runAgent({
    ...assignment.agent,
    config: {
      ...agent.config,
      timeoutMinutes: agent.config.timeoutMinutes * (stage === 'plan' ? PLANNING_TIMEOUT_FACTOR : 1),
    },
    listedFiles: task === null ? run.spec.files : run.spec.tasks[task]?.files,
    execute: createExecutor(ctx, { agent, readOnly: assignment.agent?.readOnly }),
    cwd: getProjectDirectory(run),
    worktree: run.worktree,
    checkoutDirectories: [run.origin.checkout, getOriginDirectory(run.origin)],
    ...prompts,
    budgetUsd,
    logFile,
    signal,
    env: { ...assignment.agent?.env, ...buildAgentEnvironment(run, assignment) },
    allowedCommands: checks,
    allowedRules: listGateAnswers(run, 'permission').flatMap(({ approved, question }) =>
      approved ? question.rules : [],
    ),
    onActivity: (activity) => ctx.recordActivity({ ...activity, at: new Date().toISOString() }),
  });
  const { outcome, reason, message, costUsd, tokens, denials } = result;
  const transcript = agent.driver.hasTranscript ? (readText(logFile) ?? '') : null;
  const [externalWrites] = await Promise.all([detectCheckoutWrites(transcript), reportShared(transcript)]);
  ctx.record({
    type: 'agent-ended',
    iteration: run.iteration,
    outcome,
    reason,
    message,
    costUsd,
    onSubscription: result.onSubscription,
    model: result.model,
    tokens,
    denials,
    ...externalWrites,
  });
  restoreAfterAgent(ctx);
  return result;
}

/** Why an attempt failed, with the line of output that shows it. */
function describeFailureCause(judgement: Judgement | null | undefined): string {
  const line = extractErrorLine(judgement?.checks.find(({ weight }) => weight === 'fail')?.output ?? '');
  return `${toSentence(judgement?.reason ?? '')}${line && ` It printed: "${line}".`}`;
}

/** Lists the agents that may make the next attempt, in order of preference. */
function listCandidateAgents({ config, run }: RunReader, { stage, agent: agentOptions }: Assignment): Agent[] {
  const stageAgent = resolveStageAgent(config, stage);
  const listOverrideAgents = (changes: AgentOverride | null): Agent[] =>
    changes ? [resolveAgent(config.agent, changes)] : [];
  const isLastAttempt = run.failures > 0 && run.failures === config.loop.stuckThreshold - 1;
  // The prompt was made for the stage's own agent, and may be a slash command.
  const needsPlugins = stageAgent.driver.loadsPlugins && (stage === 'plan' || agentOptions?.pluginDir !== undefined);
  const isCompatible = ({ driver }: Agent): boolean => driver.loadsPlugins || !needsPlugins;
  const escalated = isLastAttempt ? listOverrideAgents(config.agent.escalate).find(isCompatible) : undefined;
  return [escalated ?? stageAgent, ...listOverrideAgents(config.agent.fallback).filter(isCompatible)];
}

export async function abortAssignment(assignment: Assignment, reason: string): Promise<never> {
  await assignment.onGiveUp?.(reason);
  throw new Halt('stuck', `${reason} Resume to try again.`, 'attempts');
}

/**
 * Resolves to an iteration that is ready to be judged: an existing unjudged one, or else a new one. Throws a `Halt` at
 * the attempt, iteration or budget limit.
 */
export async function ensureAttempt(
  ctx: RunContext,
  assignment: Assignment,
  checks: string[] = [],
): Promise<Iteration> {
  const limitedAgentIds: string[] = [];
  let hasFallback = true;
  for (;;) {
    const { run, config } = ctx;
    const unjudgedAttempt = listJobAttempts(run, assignment.key).find(({ number }) => number === run.toJudge);
    if (unjudgedAttempt) return unjudgedAttempt;
    ctx.throwIfInterrupted();
    if (run.failures >= config.loop.stuckThreshold) {
      const cause = describeFailureCause(run.iterations.findLast((iteration) => iteration.judgement)?.judgement);
      await abortAssignment(
        assignment,
        `${assignment.title}: ${pluralize(run.failures, 'attempt')} failed in a row. ${cause}`,
      );
    }
    if (
      run.iterations.filter((iteration) => iteration.agent?.outcome !== 'limited').length >= config.loop.maxIterations
    ) {
      const remediation = 'Raise loop.maxIterations in ralph-worktrees.yaml, then resume.';
      throw new Halt(
        'stuck',
        `The cap of ${config.loop.maxIterations} iterations is reached. ${remediation}`,
        'iterations',
      );
    }
    if (config.agent.sandbox) await requireSandbox(run.origin.checkout);
    if (!run.iterations.length && !run.pendingMerge) await runPreflight(ctx);
    const agents = listCandidateAgents(ctx, assignment).slice(0, hasFallback ? 2 : 1);
    const { agent, outcome, reason, resetsAt, onSubscription } = await ctx.runWithAgentSlot(
      agents,
      async (agent, remainingBudgetUsd) => ({
        agent,
        ...(await launchAgent(ctx, assignment, checks, agent, remainingBudgetUsd)),
      }),
    );
    ctx.signal.throwIfAborted();
    if (outcome === 'limited') {
      limitedAgentIds.push(agent.id);
      ctx.reportLimit(agent.id, reason, resetsAt, limitedAgentIds.filter((id) => id === agent.id).length);
    }
    // Subscription billing is known only after the agent starts, by which time it has been given the cap.
    if (outcome === 'over-budget' && (!onSubscription || config.isBudgetExplicit))
      throw createBudgetHalt(config.loop.budgetUsd);
    if (outcome === 'unavailable') {
      if (agent === agents[0]) throw new Halt('stuck', reason, 'agent-unavailable');
      recordNotice(ctx, `The fallback cannot work, so the run waits for the first agent. ${reason}`, true);
      hasFallback = false;
    }
  }
}

class AttemptsExhaustedError extends Error {}

/**
 * Runs work that the run can continue without. Resolves to the reason that its attempts were exhausted, or to null on
 * success.
 */
export async function tryOptionalWork(
  ctx: RunWriter,
  runWork: (onGiveUp: Assignment['onGiveUp']) => Promise<void>,
): Promise<string | null> {
  try {
    await runWork((reason) => Promise.reject(new AttemptsExhaustedError(reason)));
    return null;
  } catch (error) {
    if (!(error instanceof AttemptsExhaustedError)) throw error;
    ctx.record({ type: 'started', maxIterations: ctx.config.loop.maxIterations, freshAttempts: true });
    return error.message;
  }
}
