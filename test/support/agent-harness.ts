import fs from 'node:fs';
import path from 'node:path';
import { resolveStageAgent, runAgent } from '../../src/agents/drivers';
import { configSchema } from '../../src/config/schema';
import { runProcess } from '../../src/process/run';
import { createTempDir } from './temp';

export const parseAgentConfig = (agent) => configSchema.parse({ agent: { sandbox: false, ...agent } }).agent;

export const probeAgent = (agent, cwd) => resolveStageAgent({ agent }, 'task').driver.probe(agent, cwd);

/**
 * Runs `agent`. The result also has its `activity`, its `logFile`, and `has`, which checks whether a file exists in
 * `cwd`.
 */
export async function runTestAgent(agent, { cwd = createTempDir(), ...request } = {}) {
  const activity = [];
  const logFile = path.join(createTempDir(), 'agent.log');
  const result = await runAgent({
    config: parseAgentConfig(agent),
    execute: runProcess,
    cwd,
    worktree: cwd,
    prompt: 'Do the task.',
    env: {},
    allowedCommands: [],
    allowedRules: [],
    budgetUsd: 5,
    logFile,
    onActivity: (step) => activity.push(step),
    signal: new AbortController().signal,
    ...request,
  });
  return { ...result, activity, logFile, has: (file) => fs.existsSync(path.resolve(cwd, file)) };
}

/** Writes `source` to a temporary file, and returns the command line that runs it with Node. */
export const createNodeProgram = (source) => [
  process.execPath,
  path.join(createTempDir({ 'agent.cjs': source }), 'agent.cjs'),
];
