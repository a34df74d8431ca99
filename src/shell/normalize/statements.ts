// Makes a statement list or a loop pass only if every check in it passes.
import type { AndOr, Statement, SyntaxNode } from 'unbash';
import { buildWordPattern, isChecker, listOptionStates, parseCall } from '../programs';
import {
  applyEdits,
  createInsertion,
  type Edit,
  getNodeText,
  isExitCodeRead,
  isOutsideWords,
  listShellNodes,
  listSimpleCommands,
  parseLines,
  parseShellTree,
} from '../syntax';
import { isNegated } from './pipelines';

const NON_CHECK_PROGRAM = buildWordPattern(
  'echo printf true : cd set export unset local read sleep wait trap break continue',
);
/** These fail when there is nothing to clean up. */
const CLEANUP_PROGRAM = buildWordPattern('rm rmdir kill pkill killall');
const BLOCK = buildWordPattern('If For ArithmeticFor While Case BraceGroup Subshell');
const LOOP = buildWordPattern('For ArithmeticFor While');

export const hasNonZeroExit = (node: SyntaxNode): boolean =>
  listSimpleCommands(node).some(([program, code]) => program === 'exit' && code !== undefined && code !== '0');

/**
 * Lists the statement lists directly inside `node` that determine its exit code: bodies and branches, but not
 * conditions.
 */
export function listBodies(node: SyntaxNode): (readonly Statement[])[] {
  switch (node.type) {
    case 'If':
      return [node.then, ...node.elif.map(({ then }) => then), node.else].map((list) => list?.commands ?? []);
    case 'Case':
      return node.items.map(({ body }) => body.commands);
    case 'Redirected':
      return listBodies(node.command);
    case 'For':
    case 'ArithmeticFor':
    case 'While':
    case 'BraceGroup':
    case 'Subshell':
      return [node.body.commands];
    default:
      return [];
  }
}

/** Whether `next` consumes or discards this statement's exit code: `check; echo $?`, `check; true`. */
export function isExitCodeHandled(script: string, { end }: Statement, next?: Statement): boolean {
  const discardsExitCode = /^;\s?(true|:|exit 0)$/.test(script.slice(end, next?.end ?? end));
  return discardsExitCode || isExitCodeRead(script, next);
}

const isAssignment = (node: SyntaxNode): boolean =>
  (node.type === 'Command' && !node.name) ||
  (node.type === 'ArithmeticCommand' && /\+\+|--|[^=!<>]=[^=]/.test(node.body));

function canListFail(script: string, list: readonly Statement[]): boolean {
  return list.some(
    (statement, index) =>
      !statement.background &&
      !isExitCodeHandled(script, statement, list[index + 1]) &&
      canFail(script, statement.command),
  );
}

/** One failed operand fails an `&&`, and only the failure of both fails an `||`. */
export function canChainFail({ commands, operators }: AndOr, canOperandFail: (node: SyntaxNode) => boolean): boolean {
  return commands
    .map((operand) => canOperandFail(operand))
    .reduce((result, next, index) => (operators[index - 1] === '||' ? result && next : result || next));
}

/** Whether a check can make `node` fail after `failOnAnyFailedCheck` has rewritten it. */
export function canFail(script: string, node: SyntaxNode): boolean {
  if (hasNonZeroExit(node)) return true;
  if (isAssignment(node))
    return listShellNodes(node)
      .map(parseCall)
      .some((call) => call && isChecker(call));
  const call = parseCall(node);
  if (call)
    return (
      !NON_CHECK_PROGRAM.test(call.program) &&
      !CLEANUP_PROGRAM.test(call.program) &&
      call.lead.join(' ') + call.args.join() !== 'exit0'
    );
  if (node.type === 'Pipeline') {
    const last = node.commands.at(-1);
    return isNegated(node) || (!!last && parseCall(last)?.program !== 'wc' && canFail(script, last));
  }
  if (node.type === 'AndOr') return canChainFail(node, (operand) => canFail(script, operand));
  return /^(Test|Arithmetic)Command$/.test(node.type) || listBodies(node).some((list) => canListFail(script, list));
}

/** `check && break`, `check && found=1`: a condition, which is allowed to be false. */
function isCondition(node: SyntaxNode): boolean {
  const last = node.type === 'AndOr' && node.commands.at(-1);
  const isControlTransfer = (part: SyntaxNode): boolean =>
    /^(exit|break|continue|return)$/.test(listSimpleCommands(part).at(-1)?.[0] ?? '');
  return (
    !!last &&
    ((isAssignment(last) && !/\$\((?!\()/.test(parseCall(last)?.lead.join() ?? '')) || isControlTransfer(last))
  );
}

interface GuardContext {
  /** Whether `set -e` ends the script when a plain command fails here. */
  hasErrexit: boolean;
  /** Whether the last statement's exit code is that of the enclosing construct. */
  usesLastExitCode: boolean;
}

function buildNestedGuards(script: string, node: SyntaxNode, { hasErrexit }: GuardContext): Edit[] {
  if (node.type === 'AndOr') {
    // `set -e` is off inside all but the last operand. An operand followed by `||` has a fallback, which must be
    // reached.
    const lastFallback = hasNonZeroExit(node) ? -1 : node.operators.lastIndexOf('||');
    return node.commands.flatMap((operand, index) => {
      if (index <= lastFallback) return [];
      return buildNestedGuards(script, operand, {
        hasErrexit: hasErrexit && index === node.operators.length,
        usesLastExitCode: true,
      });
    });
  }
  if (node.type === 'Pipeline' && !isNegated(node))
    return node.commands.flatMap((stage) => buildNestedGuards(script, stage, { hasErrexit, usesLastExitCode: true }));
  const usesLastExitCode = !LOOP.test((node.type === 'Redirected' ? node.command : node).type);
  return listBodies(node).flatMap((list) => buildGuards(script, list, { hasErrexit, usesLastExitCode }));
}

function buildGuards(script: string, list: readonly Statement[], context: GuardContext): Edit[] {
  const errexitStates = listOptionStates(list, 'errexit');
  return list.flatMap((statement, index) => {
    const { command, end } = statement;
    const next = list[index + 1];
    // After `set +e`, the author expects failures.
    if (statement.background || errexitStates[index] === false) return [];
    if (isExitCodeHandled(script, statement, next)) return context.hasErrexit ? [createInsertion(end, ' && :')] : [];
    const nestedGuards = buildNestedGuards(script, command, context);
    if ((!next && context.usesLastExitCode) || isCondition(command)) return nestedGuards;
    const program = parseCall(command)?.program ?? '';
    if (!canFail(script, command) && program !== 'cd') {
      // `left=$(grep -c old a.js)` fails when the count is 0.
      const mayFailHarmlessly =
        CLEANUP_PROGRAM.test(program) ||
        (isAssignment(command) && /\$\((?!\()|`|^\(\(/.test(getNodeText(script, command)));
      return context.hasErrexit && mayFailHarmlessly ? [createInsertion(end, ' || true')] : nestedGuards;
    }
    const isIgnoredByErrexit = listShellNodes(command, isOutsideWords).some(
      (node) => node.type === 'Negation' || (node.type === 'AndOr' && node.operators.includes('&&')),
    );
    const needsGuard =
      (!context.hasErrexit || isIgnoredByErrexit) && !/^(For|While|exit)$/.test(program || command.type);
    return needsGuard ? [...nestedGuards, createInsertion(end, ' || exit')] : nestedGuards;
  });
}

/**
 * Adds `set -e` to a multi-line script. Adds `|| exit` to statements that `set -e` ignores, and to those of a single
 * line.
 */
export function failOnAnyFailedCheck(script: string): string {
  const tree = parseShellTree(script);
  const isMultiLineBlock = (node: SyntaxNode): boolean =>
    BLOCK.test(node.type) && getNodeText(script, node).includes('\n');
  const multiLine =
    (parseLines(script)?.length ?? 0) > 1 || listShellNodes(tree, isOutsideWords).some(isMultiLineBlock);
  const hasOption = /^set -e/.test(script);
  const edits = buildGuards(script, tree.commands, { hasErrexit: multiLine || hasOption, usesLastExitCode: true });
  return (multiLine && !hasOption ? 'set -e\n' : '') + applyEdits(script, edits);
}
