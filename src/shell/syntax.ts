// The only shell parser. unbash builds the tree, and these functions query it.
// It gives positions, is synchronous and has no dependencies. The alternatives are WebAssembly or unmaintained.
import {
  type Command,
  type CompoundList,
  forEachChild,
  parse,
  type ParsedScript,
  type Statement,
  type SyntaxNode,
} from 'unbash';

export type Quoting = 'bare' | 'single' | 'double' | 'heredoc' | 'literal' | 'comment';

/** Every node under `root`, outermost first, except those inside a node for which `shouldEnter` is false. */
export function listShellNodes(
  root: SyntaxNode,
  shouldEnter: (node: SyntaxNode) => boolean = () => true,
): SyntaxNode[] {
  const nodes: SyntaxNode[] = [];
  const visit = (node: SyntaxNode): void => {
    nodes.push(node);
    if (shouldEnter(node)) forEachChild(node, visit);
  };
  visit(root);
  return nodes;
}

/** A `shouldEnter` for `listShellNodes` that stays out of `$(…)` and other expansions. */
export const isOutsideWords = ({ type }: SyntaxNode): boolean => type !== 'Word' && type !== 'HereDocBody';

/**
 * Words are parsed lazily, and thousands of nested ones overflow the stack. The whole tree is visited here to catch
 * that.
 */
export function parseShellTree(script: string): ParsedScript {
  try {
    const tree = parse(script);
    listShellNodes(tree);
    return tree;
  } catch {
    return { ...parse(''), end: script.length, errors: [{ message: 'nested too deeply', pos: 0 }] };
  }
}

const isBroken = (node: SyntaxNode): boolean =>
  (node.type === 'Script' && !!node.errors?.length) || (node.type === 'HereDoc' && !node.closing);

/** The script's top-level lines, a whole block counting as one. Null where it is not valid shell. */
export function parseLines(script: string): CompoundList[] | null {
  const tree = parseShellTree(script);
  if (listShellNodes(tree).some(isBroken)) return null;
  const lines: { type: 'CompoundList'; pos: number; end: number; commands: Statement[] }[] = [];
  for (const statement of tree.commands) {
    const { pos, end } = statement;
    const line = lines.at(-1);
    if (!line || script.slice(line.end, pos).includes('\n'))
      lines.push({ type: 'CompoundList', pos, end, commands: [statement] });
    else {
      line.commands.push(statement);
      line.end = end;
    }
  }
  return lines;
}

/** A command's program and arguments as written, quotes included. None for what is not a command. */
function listCommandWords(node: SyntaxNode): string[] {
  if (node.type === 'TestCommand' || node.type === 'ArithmeticCommand') return ['[['];
  return node.type === 'Command' && node.name ? [node.name, ...node.args].map(({ text }) => text) : [];
}

/** The words of each simple command, without leading assignments, redirections and the commands inside words. */
export function listSimpleCommands(root: SyntaxNode): string[][] {
  return listShellNodes(root, isOutsideWords)
    .map(listCommandWords)
    .filter((words) => words.length > 0);
}

/** The simple commands of a compound one, as written, without their trailing redirections. */
export function splitCommandParts(script: string): string[] {
  const getCommandEnd = ({ prefix, name, suffix }: Command): number =>
    [...prefix, name, ...suffix].findLast((part) => part && part.type !== 'Redirect')?.end ?? 0;
  return listShellNodes(parseShellTree(script), isOutsideWords)
    .filter((node) => node.type === 'Command' || listCommandWords(node).length > 0)
    .map((node) =>
      script.slice(node.pos, node.type === 'Command' ? getCommandEnd(node) : node.end).replaceAll('\\\n', ''),
    )
    .filter(Boolean);
}

const QUOTING: Partial<Record<SyntaxNode['type'], Quoting>> = {
  Word: 'bare',
  Script: 'comment',
  SingleQuoted: 'single',
  AnsiCQuoted: 'single',
  DoubleQuoted: 'double',
  HereDocBody: 'heredoc',
};

/** How each character of the script is quoted. */
export function computeQuoting(script: string): Quoting[] {
  const quoting = new Array<Quoting>(script.length);
  // Text in backticks with escapes is parsed from a copy, and has that copy's positions.
  const isCopy = (node: SyntaxNode): boolean => node.type === 'Script' && node.source !== undefined;
  const isLiteral = (node: SyntaxNode): boolean => node.type === 'HereDoc' && !!node.delimiter?.quoted;
  for (const node of listShellNodes(parseShellTree(script), (node) => !isCopy(node) && !isLiteral(node))) {
    const kind = QUOTING[node.type];
    if (node.type === 'HereDoc') quoting.fill('literal', node.body.pos, node.body.end);
    else if (kind && !isCopy(node)) quoting.fill(kind, node.pos, node.end);
  }
  // The tree leaves comments out: between words, they run from a `#` to the end of its line.
  let inComment = false;
  return quoting.map((kind, index) => {
    inComment = kind === 'comment' && (script[index] === '#' || (inComment && script[index] !== '\n'));
    return kind === 'comment' && !inComment ? 'bare' : kind;
  });
}

export const getNodeText = (script: string, node?: SyntaxNode): string =>
  node ? script.slice(node.pos, node.end) : '';

/** Whether a statement reads the exit code of the one before it. After its first command, `$?` is that command's. */
export function isExitCodeRead(script: string, statement: Statement | undefined): boolean {
  if (!statement || !/\$\?|PIPESTATUS/.test(getNodeText(script, statement))) return false;
  const end =
    listShellNodes(statement, isOutsideWords).find(({ type }) => type.endsWith('Command'))?.end ?? statement.end;
  const isSeparateScope = ({ type }: SyntaxNode): boolean => type === 'SingleQuoted' || type === 'CommandExpansion';
  const separateScopes = listShellNodes(statement, (node) => !isSeparateScope(node)).filter(
    (node) => isSeparateScope(node) && node.end <= end,
  );
  const strippedScript = applyEdits(
    script.slice(0, end),
    separateScopes.map(({ pos, end }) => ({ pos, end, text: '' })),
  );
  return /\$\?|PIPESTATUS/.test(strippedScript.slice(statement.pos));
}

/** Text that replaces a range of a script. */
export interface Edit {
  pos: number;
  end: number;
  text: string;
}

export const createInsertion = (pos: number, text: string): Edit => ({ pos, end: pos, text });

export function createWrapEdits({ pos, end }: { pos: number; end: number }, before: string, after: string): Edit[] {
  return [createInsertion(pos, before), createInsertion(end, after)];
}

/**
 * Applies the edits that `getEdits` returns for each node outside words. Insertions at one position keep their order.
 */
export function rewriteScript(script: string, getEdits: (node: SyntaxNode) => Edit[]): string {
  return applyEdits(script, listShellNodes(parseShellTree(script), isOutsideWords).flatMap(getEdits));
}

export function applyEdits(script: string, edits: Edit[]): string {
  const sorted = edits.toSorted((a, b) => a.pos - b.pos);
  const pieces = sorted.map(({ pos, text }, index) => script.slice(sorted[index - 1]?.end ?? 0, pos) + text);
  return pieces.join('') + script.slice(sorted.at(-1)?.end ?? 0);
}
