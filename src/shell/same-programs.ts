// Whether an agent's correction of a check may be run before the user has seen it. If uncertain, it may not.
import { isDeepStrictEqual } from 'node:util';
import type { SyntaxNode } from 'unbash';
import { hasExternalEffects } from './external-effects';
import {
  buildWordPattern,
  type Call,
  findInnerScript,
  findOperandIndex,
  findPackageScript,
  INTERPRETER,
  isSearch,
  listCalls,
  listNodesDeep,
  parseCall,
} from './programs';

/** Their arguments are code, or say what to destroy, or are the verdict itself. */
const FIXED_ARGUMENTS =
  buildWordPattern(`awk sed find rm rmdir mv cp ln tee dd chmod touch tar kill trap exit set export source \\.
  echo printf concurrently run-[sp] npm-run-all sudo alias`);
const HAS_SUBCOMMANDS =
  buildWordPattern(`git go cargo dotnet mix swift flutter dart playwright cypress next vite nuxt astro ng ruff
  biome prisma rails uv poetry pip3? bundle composer`);
const HAS_TARGETS = buildWordPattern('make just task rake mvnw? gradlew? turbo nx');
const RUNS_CODE = /^--?([\w-]*(exec|shell|eval|require|import|loader|plugin|config|command|cmd|options|setup)|pre\b)/i;
/** With one of these, a program succeeds without checking, checks less, or rewrites the files to pass. */
const CHECK_WEAKENING_OPTIONS =
  buildWordPattern(`-h -u -V list init --help --version --dry-?[rR]un --list\\S* --co --collect-only --no-run --noCheck
  --pass-?[wW]ith-?[nN]o-?[tT]ests --if-present --exit-zero --fix --write --(snapshot-)?update\\S* --show-?[cC]onfig
  --?(no-error|skip|ignore|exclude|deselect|invert)\\S* --testPathIgnorePatterns --suppress\\S* -D\\S*([sS]kip|[iI]gnore)\\S*
  --only-?[cC]hanged --changed\\S* --lf --last-failed --dangerously\\S*`);
const OUTSIDE_PATH = /(^|=)[/~]|(^|[/=])\.\.(\/|$)/;

/** The arguments that select what is started, and so must not change. */
function listFixedArguments(call: Call): string[] {
  const { program, args } = call;
  const script = findPackageScript(call);
  const upToOperand = args.slice(0, findOperandIndex(args) + 1);
  if (findInnerScript(call) !== null) return args.filter((word) => word !== findInnerScript(call));
  if (FIXED_ARGUMENTS.test(program)) return args;
  if (script !== null) return [script, ...args.filter((word, index) => isScope(word) || isScope(args[index - 1]))];
  if (program === 'test' || program === '[') return args.map((word) => (/^(-\w+|!|[!=]?=)$/.test(word) ? word : ''));
  if (HAS_TARGETS.test(program)) return args.filter((word) => !/^--|^-D/.test(word));
  if (args.some((word) => /^(-[cep]+|--eval|--print|eval)$/.test(word)) && INTERPRETER.test(program)) return args;
  if (INTERPRETER.test(program))
    return args.includes('--test') ? ['--test', args.includes('-r') ? '-r' : ''] : upToOperand;
  return HAS_SUBCOMMANDS.test(program) ? args.slice(0, upToOperand.length + Number(args[0] === 'run')) : [];
}

const isScope = (word = ''): boolean => /^(--(filter|prefix|workspaces?|cwd|dir)\b|-[CFw]$|workspace$)/.test(word);

/** What must be equal in the two commands, node by node: all but the arguments of calls. */
function getNodeShape(node: SyntaxNode): unknown[] {
  const call = parseCall(node);
  if (call) return [call.lead, listFixedArguments(call)];
  if (node.type === 'Statement') return [node.background];
  if (node.type === 'AndOr' || node.type === 'Pipeline') return [node.operators];
  if (node.type === 'Redirect' || node.type === 'HereString') return [node.operator, node.target?.text];
  if (node.type === 'For') return [node.wordlist?.map(({ text }) => text)];
  if (node.type === 'ArithmeticCommand') return [node.body];
  if (node.type === 'HereDocBody' || node.type === 'SimpleExpansion' || node.type === 'ParameterExpansion')
    return [node.text];
  if ('operator' in node) return [node.operator];
  return /^(Word|Literal|Glob|\w+Quoted|BraceExpansion)$/.test(node.type) ? [] : [node.type];
}

function hasOnlySafeNewArguments(original: Call, proposed: Call): boolean {
  if (findInnerScript(proposed) !== null) return true;
  return proposed.args
    .filter((word) => !original.args.includes(word))
    .every((word) => {
      const matchesAnything = isSearch(proposed) && /^([\^$.*?|]*|-[a-z]*[vL][a-z]*)$|^\\?\||\|$/.test(word);
      return (
        !matchesAnything &&
        !RUNS_CODE.test(word) &&
        !CHECK_WEAKENING_OPTIONS.test(word.replace(/=.*/, '')) &&
        !OUTSIDE_PATH.test(word)
      );
    });
}

/** Whether `proposed` starts the same programs as `original`, joined in the same way, and differs only in arguments. */
export function hasSamePrograms(original: string, proposed: string): boolean {
  const [before, after] = [listNodesDeep(original), listNodesDeep(proposed)];
  if (!before || !after || hasExternalEffects(proposed)) return false;
  if (!isDeepStrictEqual(before.flatMap(getNodeShape), after.flatMap(getNodeShape))) return false;
  const [originals = [], proposals = []] = [before, after].map(listCalls);
  return proposals.every((call, index) => hasOnlySafeNewArguments(originals[index] ?? call, call));
}
