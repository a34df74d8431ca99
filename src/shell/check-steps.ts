// Finds the steps that several check commands share, so that each runs once on a tree.
import { type Call, findPackageScript, isChecker, isTestCall, parseCallWords } from './programs';
import { getNodeText, parseLines } from './syntax';

/** Words that need no shell to interpret them. */
const PLAIN_WORDS = /^[\w@%+=:,./ -]+$/;
const REWRITING_OPTION = /^(-u|--(fix|write|update|snapshot-update)\S*)$/;
/** By program, the options that change only what it prints. */
const VERBOSITY_OPTIONS = new Map([
  ['vitest', /^--reporter=(verbose|default|dot)$/],
  ['jest', /^--verbose$/],
  ['pytest', /^(-v+|-q|--verbose|--tb=\w+)$/],
]);

const parsePlainCall = (command: string): Call | null =>
  PLAIN_WORDS.test(command) ? parseCallWords(command.trim().split(/ +/)) : null;

/** Returns a text that is equal for commands that do the same work. */
export function getCommandIdentity(command: string): string {
  // A check's two output streams are recorded together.
  const call = parsePlainCall(command.replace(/ 2>&1$/, ''));
  if (!call) return command;
  const lead = call.lead.filter((word) => call.lead[0] !== 'npx' || word !== '--no-install');
  const args = call.args.filter((word) => !VERBOSITY_OPTIONS.get(call.program)?.test(word));
  return [...lead, ...args].join(' ').replace(/^npm run test$/, 'npm test');
}

const isCheckStep = (call: Call | null): boolean =>
  call !== null && isChecker(call) && !call.args.some((word) => REWRITING_OPTION.test(word));

/**
 * Splits the leading steps that run tests, an analyser or a build off `a && b && …`. Whatever follows them is one last
 * step. Returns null for any other command.
 */
export function splitCheckSteps(command: string): string[] | null {
  const [statement, ...otherStatements] =
    (command.includes('&&') && parseLines(command)?.flatMap((line) => line.commands)) || [];
  const chain = statement?.background || otherStatements.length ? undefined : statement?.command;
  if (chain?.type !== 'AndOr' || chain.operators.includes('||')) return null;
  const steps = chain.commands.map((node) => getNodeText(command, node));
  const restIndex = steps.map(parsePlainCall).findIndex((call) => !isCheckStep(call));
  if (restIndex === 0) return null;
  return restIndex < 0 ? steps : [...steps.slice(0, restIndex), command.slice(chain.commands[restIndex]!.pos)];
}

/** Whether a step from `splitCheckSteps` writes nothing that a later one may need. */
export function isReadOnlyStep(step: string): boolean {
  const call = parsePlainCall(step);
  if (!call || !isCheckStep(call)) return false;
  const isAnalyser = /^(eslint|mypy|pyright|flake8)$/.test(call.program) || call.args.includes('--noEmit');
  return isAnalyser || isTestCall(call) || /^(lint|type-?check)$/.test(findPackageScript(call) ?? '');
}

/** Lists the commands that must pass if `command` has, given the project's package `scripts`. */
export function listImpliedCommands(command: string, scripts: Record<string, unknown>): string[] {
  const name = /^(?:npm|pnpm|yarn) run (\S+)$/.exec(command)?.[1];
  const script = name && !scripts[`pre${name}`] && scripts[name];
  return typeof script === 'string' && /^tsc( --noEmit)?( && [^|;]*)?$/.test(script) ? ['npx tsc --noEmit'] : [];
}
