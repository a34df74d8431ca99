// The user's `.claude/settings.local.json` is ignored by git, so a worktree lacks it. Only its restrictions are passed
// on: its other settings grant permissions and run hooks, which the user chose for attended sessions.
import path from 'node:path';
import * as z from 'zod';
import { readJson, tryLstat } from '../../util/files';

const LOCAL_SETTINGS_PATH = '.claude/settings.local.json';

const rules = z.array(z.unknown()).catch([]);
const localSettings = z.object({ permissions: z.object({ deny: rules, ask: rules }) });

/** Reads the `deny` or `ask` rules of the local settings in each of `directories`. */
export function readLocalRules(directories: string[], kind: 'deny' | 'ask'): string[] {
  const allRules = directories.flatMap(
    (directory) => localSettings.safeParse(readJson(path.join(directory, LOCAL_SETTINGS_PATH))).data?.permissions[kind],
  );
  return [...new Set(allRules.filter((rule) => typeof rule === 'string'))];
}

/** Says which of the local settings in `checkoutDirectory` apply. Null if there are none, or the worktree has them. */
export function describeLocalSettings(checkoutDirectory: string, worktreeDirectory: string): string | null {
  const file = path.join(checkoutDirectory, LOCAL_SETTINGS_PATH);
  if (!tryLstat(file) || tryLstat(path.join(worktreeDirectory, LOCAL_SETTINGS_PATH))) return null;
  if (readJson(file) === null) return `${LOCAL_SETTINGS_PATH} is not valid JSON, so none of its rules apply.`;
  return `The deny and ask rules in ${LOCAL_SETTINGS_PATH} apply to Claude Code agents only, and its other settings do not apply. To apply all of it, add it to worktree.copy.`;
}
