// Detects at run time that a check passed although something in it failed. A program that is piped to `grep` may be
// expected to fail, or may be a failing suite, so such a pass proves nothing.
import type { Pipeline, Statement, SyntaxNode } from 'unbash';
import {
  classifySearchPattern,
  hasFlag,
  INTERPRETER,
  isChecker,
  isSearch,
  listCalls,
  listOptionStates,
  parseCall,
  TEXT_TOOL,
} from './programs';
import {
  createWrapEdits,
  type Edit,
  getNodeText,
  listShellNodes,
  listSimpleCommands,
  parseLines,
  rewriteScript,
} from './syntax';

const HIDDEN_FAILURE_MARKER = 'ralph-worktrees: the command hid exit code';
/** Reports each code after the first, and returns the first. `timeout` gives 124, and a closed pipe 141. */
const REPORT_FUNCTION = `_ralph_saw() { local own=$1 code; shift; for code; do case $code in 0|124|141) ;; *) echo "${HIDDEN_FAILURE_MARKER} $code" >&2;; esac; done; return $own; }; `;

/** Whether `node` runs a program whose failure says something about the work, and so is watched. */
export function isProgram(node: SyntaxNode): boolean {
  const program = parseCall(node)?.program;
  return !!program && !TEXT_TOOL.test(program) && !/^(rm|rmdir|mkdir|kill|pkill|cd|which)$/.test(program);
}

function watchPipeline({ commands, end }: Pipeline): Edit[] {
  const searches = listCalls(commands).filter(isSearch);
  const watched = commands.slice(0, -1).flatMap((stage, index) => (isProgram(stage) ? `\${PIPESTATUS[${index}]}` : []));
  if (!watched.length || searches.some((search) => classifySearchPattern(search) === 'failure')) return [];
  // `grep -q` exits at its first match, and the program would then fail for writing to a closed pipe.
  const drains = commands.slice(1).flatMap((stage) => {
    const call = parseCall(stage);
    return call && isSearch(call) && hasFlag(call, 'q') ? createWrapEdits(stage, '{ ', ' && cat >/dev/null; }') : [];
  });
  return [
    ...drains,
    ...createWrapEdits({ pos: commands[0]?.pos ?? 0, end }, '{ ', `; _ralph_saw $? ${watched.join(' ')}; }`),
  ];
}

/** The commands whose result a script ignores: a program after `set +e`, and an unguarded checker. */
function findIgnoredCommands(list: readonly Statement[]): SyntaxNode[] {
  const errexitStates = listOptionStates(list, 'errexit');
  return list.slice(0, -1).flatMap(({ command, background }, index) => {
    const hasExit = listSimpleCommands(command).some(([program]) => program === 'exit');
    if (background || hasExit || (command.type === 'AndOr' && command.operators.includes('||'))) return [];
    return (command.type === 'AndOr' ? command.commands : [command]).filter((node) => {
      const call = parseCall(node);
      return call && (errexitStates[index] === false ? isProgram(node) : isChecker(call));
    });
  });
}

/** Rewrites `script` to also report each program whose failure it ignores. Its exit code is unchanged. */
export function wrapToReportHiddenFailures(script: string): string {
  // A script that reads exit codes handles them itself.
  if (/PIPESTATUS|=\$\?|\$\?"? +(-eq|-ne|-gt|!?=)/.test(script) || !parseLines(script)) return script;
  const watchNode = (node: SyntaxNode): Edit[] => createWrapEdits(node, '{ ', '; _ralph_saw $? $?; }');
  const watched = rewriteScript(script, (node) => {
    if (node.type === 'Script') return findIgnoredCommands(node.commands).flatMap(watchNode);
    if (node.type === 'Pipeline') return watchPipeline(node);
    // `out=$(program)`
    if (node.type === 'Command') return !node.name && listShellNodes(node).some(isProgram) ? watchNode(node) : [];
    if (node.type !== 'AndOr' || node.operators.at(-1) !== '||') return [];
    // `program || echo skipped`
    const fallback = getNodeText(script, node.commands.at(-1));
    const hasExit = listSimpleCommands(node).some(([program]) => program === 'exit');
    return /^echo /.test(fallback) && !hasExit ? node.commands.filter(isProgram).flatMap(watchNode) : [];
  });
  return watched === script ? script : REPORT_FUNCTION + watched;
}

export const hasHiddenFailure = (output: string): boolean => output.includes(HIDDEN_FAILURE_MARKER);

/** `node -e "console.log(ok ? 'PASS' : 'FAIL')"` exits with 0 whichever it prints. */
export function hasPrintedFailure(script: string, output: string): boolean {
  const mayPrintFail = (node: SyntaxNode): boolean => {
    const program = parseCall(node)?.program ?? '';
    const texts = listShellNodes(node).flatMap((part) =>
      part.type === 'Word' || part.type === 'HereDocBody' ? part : [],
    );
    const code = texts.map((part) => (part.type === 'Word' ? part.value : part.text)).join('\n');
    return (INTERPRETER.test(program) || program === 'awk') && /['"`]FAIL/.test(code);
  };
  return /^FAIL(ED)?\b/m.test(output) && !!parseLines(script)?.some((line) => listShellNodes(line).some(mayPrintFail));
}
