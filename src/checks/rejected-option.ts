// A plan's author may pass a tool an option that it does not have. No work on the project can make such a command pass.
import { buildWordPattern, listCalls, listNodesDeep } from '../shell/programs';

/**
 * These tools' options are fixed. A task may be intended to add one to the project's program, or to pytest through a
 * plugin.
 */
const FIXED_OPTION_TOOLS = buildWordPattern('vitest tsc eslint');
const UNKNOWN_OPTION_ERROR = /\b(?:unknown|invalid) (?:compiler )?option [`'](--?\w[\w-]*)[`']/i;

/** Lists each option in `command` that `removeRejectedOption` could report, with its tool, as in `vitest -x`. */
export function listRejectableOptions(command: string): string[] {
  return listCalls(listNodesDeep(command) ?? [])
    .filter(({ program }) => FIXED_OPTION_TOOLS.test(program))
    .flatMap(({ program, args }) => args.filter((arg) => arg.startsWith('-')).map((option) => `${program} ${option}`));
}

/** `command` without the option that `output` reports as unknown. Null unless it is unambiguous which word that is. */
export function removeRejectedOption(command: string, output: string): { why: string; proposed: string } | null {
  const option = UNKNOWN_OPTION_ERROR.exec(output)?.[1];
  const calls = option ? listCalls(listNodesDeep(command) ?? []) : [];
  const tools = calls.filter(({ program, args }) => FIXED_OPTION_TOOLS.test(program) && args.includes(option ?? ''));
  const pieces = command.split(new RegExp(`[ \\t]+${option}(?=[\\s;&|)]|$)`));
  if (!tools[0] || pieces.length - 1 !== tools.length) return null;
  return { why: `${tools[0].program} has no option ${option}`, proposed: pieces.join('') };
}
