// The programs without which a command cannot succeed. If uncertain, a program is not required.
import type { SyntaxNode } from 'unbash';
import { buildWordPattern, type Call, listCalls } from './programs';
import { isOutsideWords, listShellNodes, parseLines } from './syntax';

export interface RequiredProgram {
  /** A name that the shell finds through PATH, or an absolute path. */
  program: string;
  /** The module that a Python interpreter is asked to run. */
  pythonModule?: string;
}

/** After one of these, the shell may find programs that it did not find before. */
const CHANGES_LOOKUP = buildWordPattern('source \\. export eval alias nvm command type which hash');

const changesLookup = ({ program, args, lead }: Call): boolean =>
  CHANGES_LOOKUP.test(program) ||
  lead.some((word) => /^(command$|PATH\+?=)/.test(word)) ||
  args.some((word) => /^(install|enable)$/.test(word));

const isConditional = (node: SyntaxNode): boolean =>
  /^(If|Case|While|For|Function)$/.test(node.type) || (node.type === 'AndOr' && node.operators.includes('||'));

function toRequiredProgram({ lead }: Call): RequiredProgram[] {
  const [program = '', option, pythonModule] = lead.filter((word) => !/^\w+\+?=/.test(word));
  if (!/^(\/[\w.+/-]+|\w[\w.+-]*)$/.test(program)) return [];
  const hasEnvironment = lead[0] !== program;
  return [{ program, ...(option === '-m' && !hasEnvironment && { pythonModule }) }];
}

/** Lists the programs that `command` starts before any conditional construct, and before it may change PATH. */
export function listRequiredPrograms(command: string): RequiredProgram[] {
  const nodes = parseLines(command)?.flatMap((line) => listShellNodes(line, isOutsideWords)) ?? [];
  const endIndex = nodes.findIndex((node) => isConditional(node) || listCalls([node]).some(changesLookup));
  return listCalls(nodes.slice(0, endIndex < 0 ? undefined : endIndex)).flatMap(toRequiredProgram);
}
