// The state that all checks of one root run share while it executes.
import path from 'node:path';
import type { Component } from '../config/components/types';
import type { RunReader, RunRepository } from '../run-context/context';
import { getPoolStorage } from '../run-context/locations';
import type { Check } from '../runs/model/events';
import { findRootRun } from '../runs/model/tree';
import { CheckPool } from '../worktrees/check-pool';

export interface CheckSession {
  pool: CheckPool;
  /** Results, oldest first, including those that no journal has. */
  results: Check[];
  /** By content key, the call that is checking those files. */
  activeCalls: Map<string, Promise<unknown>>;
  /** By content key, the unignored files that checks wrote. */
  outputs: Map<string, string[]>;
  componentsByContent: Map<string, Component[]>;
  /** The longest time that a worktree has needed for its checkout, set-up and builds. */
  maxPreparationMs: number;
  /** The same, without the builds. */
  maxSetUpMs: number;
}

const sessions = new WeakMap<RunRepository, Map<string, CheckSession>>();

export function getCheckSession({ run, services }: RunReader): CheckSession {
  const { id, worktree, origin } = findRootRun(run, services.getRun);
  const sessionsByRoot = sessions.get(services) ?? new Map<string, CheckSession>();
  const pathPrefix = path.join(path.dirname(worktree), path.basename(origin.checkout));
  const session = sessionsByRoot.get(id) ?? {
    pool: new CheckPool(pathPrefix, getPoolStorage(services.stateDirectory)),
    results: [],
    activeCalls: new Map(),
    outputs: new Map(),
    componentsByContent: new Map(),
    maxPreparationMs: 0,
    maxSetUpMs: 0,
  };
  sessions.set(services, sessionsByRoot.set(id, session));
  return session;
}

/** Removes the check worktrees of the root run `rootId`. A later check starts a new session. */
export async function closeCheckSession(services: RunRepository, rootId: string): Promise<void> {
  const session = sessions.get(services)?.get(rootId);
  sessions.get(services)?.delete(rootId);
  await session?.pool.close();
}
