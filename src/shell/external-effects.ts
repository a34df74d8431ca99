// Whether a command has effects outside the worktree, so that running it again could do harm. Based on names only: it
// does not see what a program or a script file does inside.
import type { SyntaxNode } from 'unbash';
import {
  buildWordPattern,
  type Call,
  findOperandIndex,
  findPackageScript,
  INTERPRETER,
  listNodesDeep,
  parseCall,
  parseCallWords,
  TEXT_TOOL,
} from './programs';

const EXTERNAL_PROGRAMS = buildWordPattern(`
  curl wget https? ssh scp sftp rsync nc ncat telnet ping dig nslookup grpcurl gh glab act ngrok stripe
  docker docker-compose podman podman-compose nerdctl kubectl minikube kind k3d vagrant skaffold
  terraform tofu pulumi cdk ansible ansible-playbook aws gcloud gsutil az vercel netlify fly flyctl heroku railway
  wrangler firebase serverless sls sam eas supabase twine semantic-release
  psql mysql mariadb mongo mongosh redis-cli pg_restore createdb dropdb alembic flyway liquibase dbmate goose migrate
  apt apt-get brew dnf yum apk pacman choco winget conda mamba pipx rustup corepack
  sudo su doas systemctl service launchctl crontab pm2 pkill killall`);

/** For programs that also have harmless subcommands: the subcommands with external effects. */
const EXTERNAL_SUBCOMMANDS: [RegExp, RegExp][] = [
  [
    buildWordPattern('git'),
    buildWordPattern('push pull fetch clone ls-remote submodule stash commit tag worktree checkout switch reset'),
  ],
  [
    buildWordPattern('npm pnpm yarn bun'),
    buildWordPattern('i ci add remove uninstall update upgrade link audit outdated view create login'),
  ],
  [
    buildWordPattern('pip[\\d.]* uv poetry pdm pipenv gem composer cargo'),
    buildWordPattern('add sync lock update require download fetch pip'),
  ],
  [buildWordPattern('go'), buildWordPattern('get mod')],
  [buildWordPattern('prisma drizzle-kit'), buildWordPattern('db push')],
  [buildWordPattern('dotnet'), buildWordPattern('ef restore add nuget')],
  [buildWordPattern('helm'), buildWordPattern('upgrade uninstall rollback repo')],
];

/** In the name of a subcommand, a target, a package script or a script file. */
const EXTERNAL_NAME =
  /(?:^|[\W_])(?:migrat(?:e|ions?)|deploy|publish|release|install|seed|provision|docker|compose|db(?=:)|ecto|deps\.get)(?:$|[\W_])/i;
const TEST_FILE = /[._-](test|spec)s?\.|(^|\/)(tests?\/|test_)/;
const TASK_RUNNERS = buildWordPattern(
  'make just task rake mvnw? gradlew? turbo nx run-[sp] npm-run-all manage\\.py artisan flask',
);
/** Their arguments are what they read. */
const READS_FILES = buildWordPattern(
  'pytest unittest jest vitest mocha rspec eslint prettier ruff mypy py_compile shellcheck',
);
const INLINE_NETWORK_CALL =
  /\bfetch\(|https?\.(get|request)\(|\b(requests|httpx|axios)\.(get|post|put|delete)\(|urlopen/;
const WRITES = buildWordPattern('rm rmdir mv cp ln mkdir touch chmod tee');
const OUTSIDE_PATH = /^(~|\$\{?HOME\b|\/(etc|usr|var|opt)\/)/;

/** The subcommands, targets or script names that say what `call` does. */
function listSubcommands(call: Call): string[] {
  const { program, args } = call;
  const operands = args.filter((word) => !word.startsWith('-'));
  const first = findPackageScript(call) ?? args[findOperandIndex(args)] ?? '';
  if (READS_FILES.test(program) || (TEXT_TOOL.test(program) && program !== 'git') || WRITES.test(program)) return [];
  if (INTERPRETER.test(program) && args.some((word) => /^(-[cepn]|--(check|test|eval))$/.test(word))) return [];
  return TASK_RUNNERS.test(program) || TASK_RUNNERS.test(first) ? operands : [first];
}

function isExternalCall(call: Call): boolean {
  const { program, args, lead } = call;
  const subcommands = listSubcommands(call);
  const downloads = lead.some((word) => /^(dlx|uvx|-y|--yes|--with)$|.@(latest|\d)/.test(word));
  if (downloads || program.includes('$') || EXTERNAL_PROGRAMS.test(program)) return true;
  if (/^(yarn|bundle)$/.test(program) && !subcommands[0]) return true;
  if (WRITES.test(program) && args.some((word) => OUTSIDE_PATH.test(word))) return true;
  if (INTERPRETER.test(program) && args.some((word) => INLINE_NETWORK_CALL.test(word))) return true;
  if (!TEXT_TOOL.test(program) && args.some((word) => /^(--[\w-]+=)?(?!file:)[a-z+]+:\/\//.test(word))) return true;
  return (
    EXTERNAL_SUBCOMMANDS.some(
      ([programs, subcommand]) => programs.test(program) && subcommand.test(subcommands[0] ?? ''),
    ) || [program, ...subcommands].some((name) => EXTERNAL_NAME.test(name) && !TEST_FILE.test(name))
  );
}

/** The scripts that `call` starts: the package scripts that it names, with their hooks, and commands in arguments. */
function listStartedScripts(call: Call, scripts: Record<string, unknown>): string[] {
  const inArguments = call.program === 'concurrently' ? call.args.map((word) => word.replace(/^npm:/, 'npm run ')) : [];
  const names =
    findPackageScript(call) !== null || /^(run-[sp]|npm-run-all|turbo)$/.test(call.program)
      ? listSubcommands(call)
      : [];
  const isNamed = (key: string): boolean =>
    names.some((name) =>
      name.includes('*') ? key.startsWith(name.replace(/\*.*/, '')) : [name, `pre${name}`, `post${name}`].includes(key),
    );
  const named = Object.entries(scripts).flatMap(([key, script]) => (isNamed(key) ? String(script) : []));
  // `yarn prisma migrate` starts a program, where there is no script of that name.
  const rest = names.length && !named.length ? [call.args.slice(call.args.indexOf(names[0] ?? '')).join(' ')] : [];
  return [...named, ...inArguments, ...(/^(pnpm|yarn|bun)$/.test(call.program) ? rest : [])];
}

/**
 * True for a migration, a container, a deploy, an install or network access, and for a command that cannot be parsed.
 * With the `scripts` of package.json, it follows `npm test` into them.
 */
export function hasExternalEffects(command: string, scripts: Record<string, unknown> = {}): boolean {
  const queue = new Set([command]);
  const isExternalNode = (node: SyntaxNode): boolean => {
    if (node.type === 'Redirect') return node.operator.includes('>') && OUTSIDE_PATH.test(node.target?.value ?? '');
    const call = parseCall(node);
    if (!call) return false;
    for (const script of listStartedScripts(call, scripts)) queue.add(script);
    const executed = call.program === 'find' ? call.args.findIndex((word) => word.startsWith('-exec')) : -1;
    return isExternalCall(call) || (executed >= 0 && isExternalCall(parseCallWords(call.args.slice(executed + 1))));
  };
  for (const script of queue) if (listNodesDeep(script)?.some(isExternalNode) ?? true) return true;
  return false;
}
