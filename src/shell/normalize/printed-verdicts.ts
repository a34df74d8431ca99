// A check that prints its verdict, as in `… && echo PASS || echo FAIL`, exits with 0 whichever it prints.
import type { AndOr, If, SyntaxNode } from 'unbash';
import { listCalls } from '../programs';
import { createInsertion, createWrapEdits, type Edit, isOutsideWords, listShellNodes, rewriteScript } from '../syntax';

/**
 * The verdict that a branch prints, or `fails` if it also exits with a non-zero code. Null if it does more than print.
 */
type BranchOutcome = 'good' | 'bad' | 'unclear' | 'fails' | null;

const LABEL = /^\W*(?:(fail(?:ed|ure)?|error|missing|bad|broken|not ok)|pass(?:ed)?|ok|success|good)\s*(?:$|[:!.–—-])/i;
const AMBIGUOUS_TEXT = /expected|\bRED\b|\b(no|none|nothing|0|if|skip\w*)\b/i;
const FAILURE_TEXT = /\b(FAIL(ED)?|MISSING|BROKEN)\b|[✗✘❌]|\b([fF]ailed|[mM]issing)\W*$/;
const SUCCESS_TEXT = /\b(PASS(ED)?|OK|SUCCESS)\b|[✓✔✅]|\b(ok|passed)\W*$/;

function parsePrintedVerdict(message: string): BranchOutcome {
  const label = LABEL.exec(message);
  if (label) return label[1] ? 'bad' : 'good';
  if (AMBIGUOUS_TEXT.test(message) || FAILURE_TEXT.test(message) === SUCCESS_TEXT.test(message)) return 'unclear';
  return FAILURE_TEXT.test(message) ? 'bad' : 'good';
}

function classifyBranch(node: SyntaxNode | undefined): BranchOutcome {
  const calls = node ? listCalls(listShellNodes(node, isOutsideWords)) : [];
  if (calls.some(({ program, args }) => program === 'false' || (program === 'exit' && args[0] !== '0'))) return 'fails';
  if (!calls.length || !calls.every(({ program }) => /^(echo|printf|true|:|exit)$/.test(program))) return null;
  const words = calls.flatMap(({ program, args }) =>
    program === 'exit' ? [] : args.filter((arg) => !/^-\w$/.test(arg)),
  );
  return parsePrintedVerdict(words.join(' ').replaceAll('\\n', '').trim());
}

/** Of two branches, the one that is not a pass is the failure. */
const isFailureBranch = (branch: BranchOutcome, other: BranchOutcome): boolean =>
  branch === 'bad' || (branch === 'unclear' && other === 'good');
const appendFailureExit = (node: SyntaxNode): Edit[] => createWrapEdits(node, '{ ', '; exit 1; }');

function buildChainEdits({ commands, operators, end }: AndOr): Edit[] {
  const hasElse = operators.at(-1) === '||';
  const successIndex = commands.length - (hasElse ? 2 : 1);
  const [check, onSuccess] = operators[successIndex - 1] === '&&' ? commands.slice(successIndex - 1) : [];
  const onFailure = hasElse ? commands.at(-1) : undefined;
  const [success, failure] = [classifyBranch(onSuccess), classifyBranch(onFailure)];
  const earlier = commands
    .slice(0, successIndex)
    .filter((node, index) => operators[index - 1] === '||' && classifyBranch(node) === 'bad');
  const edits = earlier.flatMap(appendFailureExit);
  if (onFailure && isFailureBranch(failure, success)) return [...edits, ...appendFailureExit(onFailure)];
  const inverted =
    isFailureBranch(success, failure) || (success === 'fails' && failure !== null && failure !== 'fails');
  if (!check || !onSuccess || !inverted) return edits;
  // The last check is expected to fail here. A failure of an earlier check must not reach the PASS branch.
  return [
    ...edits,
    ...(success === 'fails' ? [] : appendFailureExit(onSuccess)),
    ...(hasElse ? [] : [createInsertion(end, ' || true')]),
    ...(successIndex > 1 ? createWrapEdits({ pos: check.pos, end }, '{ ', '; }') : []),
  ];
}

function buildIfEdits(node: If): Edit[] {
  const branches = [node.then, ...node.elif.map(({ then }) => then), node.else].flatMap((list) => list ?? []);
  const successOutcome = branches.map(classifyBranch).find((branch) => branch === 'good') ?? null;
  return branches
    .filter((list) => isFailureBranch(classifyBranch(list), successOutcome))
    .map((list) => createInsertion(list.commands.at(-1)?.end ?? list.end, '; exit 1'));
}

export function failOnPrintedVerdicts(script: string): string {
  return rewriteScript(script, (node) =>
    node.type === 'AndOr' ? buildChainEdits(node) : node.type === 'If' ? buildIfEdits(node) : [],
  );
}
