// Locates GSD's planner, if it is installed for Claude Code.
import fs from 'node:fs';
import path from 'node:path';
import { getClaudeConfigDirectory } from './claude/provider';

/** The paths at which GSD's installers have put the command, each with the command's name. */
const COMMANDS = {
  'skills/gsd-plan-phase/SKILL.md': '/gsd-plan-phase',
  'commands/gsd-plan-phase.md': '/gsd-plan-phase',
  'commands/gsd/plan-phase.md': '/gsd:plan-phase',
};

/** `directory` contains the workflows and tools that the command reads and runs. */
export function findGsdPlanner(projectDir: string): { command: string; directory: string } | null {
  for (const directory of [path.join(projectDir, '.claude'), getClaudeConfigDirectory()]) {
    const entry = Object.entries(COMMANDS).find(([file]) => fs.existsSync(path.join(directory, file)));
    if (entry) return { command: entry[1], directory };
  }
  return null;
}
