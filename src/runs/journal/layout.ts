// Paths in the state directory, `<git common dir>/ralph-worktrees/`.
import path from 'node:path';

export const SECRETS_FILE = 'secrets.json';

export function getStateDirectory(gitCommonDir: string): string {
  return path.join(gitCommonDir, 'ralph-worktrees');
}

export const layout = {
  getLocksDirectory: (stateDirectory: string): string => path.join(stateDirectory, 'locks'),
  getProcessesDirectory: (stateDirectory: string): string => path.join(stateDirectory, 'processes'),
  getPackagesDirectory: (stateDirectory: string): string => path.join(stateDirectory, 'packages'),
  getPlanningCacheDirectory: (stateDirectory: string): string => path.join(stateDirectory, 'planning'),
  getSandboxProbesDirectory: (stateDirectory: string): string => path.join(stateDirectory, 'sandbox-probes'),
  getRequestsDirectory: (stateDirectory: string): string => path.join(stateDirectory, 'requests'),
  getRepliesDirectory: (stateDirectory: string): string => path.join(stateDirectory, 'replies'),
  getTrashDirectory: (stateDirectory: string): string => path.join(stateDirectory, 'trash'),
  getRunnerLogPath: (stateDirectory: string): string => path.join(stateDirectory, 'runner.log'),
  getReservePath: (stateDirectory: string): string => path.join(stateDirectory, 'reserve'),
  getRunsDirectory: (stateDirectory: string): string => path.join(stateDirectory, 'runs'),
  getRunDirectory: (stateDirectory: string, id: string): string => path.join(stateDirectory, 'runs', id),
  getJournalPath: (stateDirectory: string, id: string): string =>
    path.join(stateDirectory, 'runs', id, 'journal.jsonl'),
  getSummaryPath: (stateDirectory: string, id: string): string => path.join(stateDirectory, 'runs', id, 'summary.json'),
  getSecretsPath: (stateDirectory: string, id: string): string => path.join(stateDirectory, 'runs', id, SECRETS_FILE),
  getMergeCheckPath: (stateDirectory: string, id: string): string =>
    path.join(stateDirectory, 'runs', id, 'merge-check.json'),
  getLogPath: (stateDirectory: string, id: string): string => path.join(stateDirectory, 'runs', id, 'logs', 'run.log'),
  getLogsDirectory: (stateDirectory: string, id: string): string => path.join(stateDirectory, 'runs', id, 'logs'),
  getAttachmentsDirectory: (stateDirectory: string, id: string): string =>
    path.join(stateDirectory, 'runs', id, 'logs', 'attachments'),
  getActivityPath: (stateDirectory: string, id: string, iteration: number): string =>
    path.join(stateDirectory, 'runs', id, 'logs', `${iteration}-activity.jsonl`),
  getAgentLogPath: (stateDirectory: string, id: string, iteration: number): string =>
    path.join(stateDirectory, 'runs', id, 'logs', `${iteration}-agent.log`),
  getPromptPath: (stateDirectory: string, id: string, iteration: number): string =>
    path.join(stateDirectory, 'runs', id, 'logs', `${iteration}-prompt.md`),
};
