// Determines whether a command's success is evidence about the work.
import type { Statement, SyntaxNode } from 'unbash';
import { isProgram } from '../hidden-failures';
import { buildWordPattern, findInnerScript, isAlwaysSuccessful, listOptionStates, parseCall } from '../programs';
import { isOutsideWords, listShellNodes, listSimpleCommands, parseShellTree } from '../syntax';
import { isNegated } from './pipelines';
import { canChainFail, canFail, hasNonZeroExit, isExitCodeHandled, listBodies } from './statements';

const NO_EFFECT_PROGRAM = buildWordPattern('echo printf cd export set');
const MAX_DEPTH = 5;

interface ShellContext {
  script: string;
  errexit: boolean;
  pipefail: boolean;
  /** The nesting depth in `bash -c`. */
  depth: number;
}

const mayExit = (node: SyntaxNode): boolean =>
  listSimpleCommands(node).some(([program, code]) => program === 'exit' && code !== '0');

function isListEvidence(list: readonly Statement[], outer: ShellContext): boolean {
  const [errexit, pipefail] = [listOptionStates(list, 'errexit'), listOptionStates(list, 'pipefail')];
  return list.some((statement, index) => {
    const shell = { ...outer, errexit: errexit[index] ?? outer.errexit, pipefail: pipefail[index] ?? outer.pipefail };
    const next = list[index + 1];
    const affectsExitCode =
      !next || mayExit(statement) || (shell.errexit && !isExitCodeHandled(shell.script, statement, next));
    return affectsExitCode && !statement.background && isNodeEvidence(statement.command, shell);
  });
}

function isNodeEvidence(node: SyntaxNode, shell: ShellContext, hasPipedInput = false): boolean {
  if (hasNonZeroExit(node)) return true;
  if (node.type === 'Pipeline') {
    const last = node.commands.at(-1);
    // A program's failure in `make | tail` is detected at run time. With `| wc`, only the count matters.
    const isMonitored = !shell.depth && parseCall(last)?.program !== 'wc';
    const isStageSignificant = (stage: SyntaxNode): boolean =>
      shell.pipefail || stage === last || (isMonitored && isProgram(stage));
    return (
      isNegated(node) ||
      node.commands.some((stage, index) => isStageSignificant(stage) && isNodeEvidence(stage, shell, index > 0))
    );
  }
  if (node.type === 'AndOr') return canChainFail(node, (operand) => isNodeEvidence(operand, shell));
  const call = parseCall(node);
  const inner = call && shell.depth < MAX_DEPTH && findInnerScript(call);
  if (inner) return isScriptEvidence(shell.depth + 1, inner, call.args.slice(0, call.args.indexOf(inner)));
  if (call && isAlwaysSuccessful(call, hasPipedInput)) return false;
  const bodies = listBodies(node);
  return bodies.length ? bodies.some((list) => isListEvidence(list, shell)) : canFail(shell.script, node);
}

/** `options` are the command-line options of the shell that runs `script`. */
function isScriptEvidence(depth: number, script: string, options: string[] = []): boolean {
  const tree = parseShellTree(script);
  const [errexit, pipefail] = [options.some((word) => /^-[a-z]*e/.test(word)), options.includes('pipefail')];
  if (isListEvidence(tree.commands, { script, errexit, pipefail, depth })) return true;
  // A script with no check, such as `true`, declares that there is nothing to check, unless it only prints.
  const nodes = listShellNodes(tree, isOutsideWords);
  // Any command with a `||` fallback is intended as a check.
  const isCheck = (node: SyntaxNode): boolean =>
    node.type === 'AndOr' ? node.operators.includes('||') : /Command$/.test(node.type) && canFail(script, node);
  const hasSideEffect = (node: SyntaxNode): boolean =>
    node.type === 'Redirect' ? /^>>?$/.test(node.operator) : !NO_EFFECT_PROGRAM.test(parseCall(node)?.program || 'set');
  return !nodes.some(isCheck) && nodes.some(hasSideEffect);
}

/** Returns false if `command`, as written, exits with 0 regardless of what its checks find. */
export const isEvidence = (command: string): boolean => isScriptEvidence(0, command);
