// Reports what the sandbox denied, each with the line of config that would allow it.
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { CONFIG_FILE, SANDBOX_LISTS, type SandboxGrant } from '../config/schema';
import { tryOrNull } from '../util/errors';
import { expandHome, isInside, readText, toRealPath } from '../util/files';
import { isSocket, listHostPorts } from './host-endpoints';
import { SYSTEM_TEMP_DIRECTORY } from './launch-request';
import { listLocalPorts, type Policy, REGISTRY_LOGIN_FILES, resolveUserPath } from './policy';

export interface SandboxDenial {
  text: string;
  /** Absent if no setting allows it. */
  grant?: SandboxGrant;
}

const IS_LINUX = process.platform === 'linux';
const MAX_DENIALS_PER_LIST = 5;
const MAX_LINE_LENGTH = 4000;
const MAX_CAUSE_DISTANCE = 3;
const MAX_LINE_COUNT = 200;
const REFUSED_WRITE = IS_LINUX ? /read-only file system/i : /operation not permitted/i;
const REFUSED_READ = /no such file|ENOENT|cannot find module|permission denied|EACCES|operation not permitted/i;
const REFUSED_CONNECTION = /ECONNREFUSED|connect E[A-Z]+|connection ?refused|(failed to|cannot|could ?n.t) connect/i;
/** The sandbox has neither DNS nor a route, so a program that does not use its proxy fails with one of these. */
const REFUSED_DIRECT_CONNECTION =
  /getaddrinfo E(AI_AGAIN|NOTFOUND)|ENETUNREACH|temporary failure in name resolution|network is unreachable/i;
const REFUSAL = new RegExp(
  [REFUSED_WRITE, REFUSED_READ, REFUSED_CONNECTION].map(({ source }) => source).join('|'),
  'i',
);
const REFUSED_LOGIN = /\b(E40[13]|ENEEDAUTH|ERR_PNPM_FETCH_40[13]|401 Unauthorized|status code: 401)\b/i;
const LOCAL_PORT = /(?:localhost|127\.0\.0\.1|::1)\W{1,12}(?:port\W+)?(\d{2,5})\b/g;
const QUOTED_PATH = /['‘"`]((?:~|\.\.)?\/[^'’"`]+)['’"`]/g;
const PATH_BEFORE_CAUSE = /(?:^|[ "])((?:~|\.\.)?\/[^:"]+): [^:]*$/;
const DIRECT_CONNECTION_DENIAL: SandboxDenial = {
  text: `The sandbox reaches other hosts only through its proxy, and a program connected directly. Make it use HTTPS_PROXY, or put \`sandbox: false\` under agent in ${CONFIG_FILE}.`,
};
const BARE_PATH = /\/[^\s'’"`:,;)\\]+/g;

function createDenial(cause: string, list: SandboxGrant['list'], value: string): SandboxDenial {
  const line = `sandbox: { ${list}: [${JSON.stringify(value)}] }`;
  return { text: `${cause} To allow it, put \`${line}\` under agent in ${CONFIG_FILE}.`, grant: { list, value } };
}

/** The line of config that the first denial in `message` names. */
export function findGrantInMessage(message: string): SandboxGrant | undefined {
  const [, name, literal = ''] = /`sandbox: \{ (\w+): \[(".*?")\] \}` under agent/.exec(message) ?? [];
  const list = SANDBOX_LISTS.find((candidate) => candidate === name);
  const value = tryOrNull(() => JSON.parse(literal) as string);
  return list && value ? { list, value } : undefined;
}

/** The narrowest path that allows writing `file`: the directory that is to be created, or else the file's own. */
function findPathToGrant(file: string, isDirectory: boolean): string {
  const parent = path.dirname(file);
  if (!fs.existsSync(parent)) return findPathToGrant(parent, true);
  if (fs.existsSync(file)) return parent === os.homedir() ? file : parent;
  return isDirectory && !path.extname(file) ? file : parent;
}

interface ProcessFacts {
  argv: string[];
  cwd: string;
  output: string;
  hasFailed: boolean;
  /** The hosts that the proxy refused. */
  deniedHosts: string[];
}

/** The sandbox itself reports only hosts. Other denials are inferred from the denied program's output. */
export class DenialCollector {
  private readonly refusalLines = new Set<string>();

  constructor(private readonly policy: Policy) {}

  readOutput(text: string): void {
    if (this.refusalLines.size >= MAX_LINE_COUNT || !REFUSAL.test(text)) return;
    // An agent's tools' output comes inside JSON.
    const lines = text.split(/\n|\\n|","/).filter((line) => line.length < MAX_LINE_LENGTH);
    for (const [index, line] of lines.entries()) {
      if (!REFUSAL.test(line)) continue;
      // Rust programs print the path first, and its cause on a later line.
      const context = lines.slice(Math.max(0, index - MAX_CAUSE_DISTANCE), index + 1);
      const subject = context.findLast((candidate) => candidate.includes('/')) ?? line;
      this.refusalLines.add((subject === line ? line : `${subject} ${line}`).replaceAll('\\"', '"'));
    }
  }

  listDenials({ argv, cwd, output, hasFailed, deniedHosts }: ProcessFacts): SandboxDenial[] {
    this.readOutput(output);
    const lines = [...this.refusalLines];
    // Some programs name the address or the variable only in a traceback, or not at all.
    const context = hasFailed && lines.length ? [output, ...argv] : [];
    const denials = [
      ...deniedHosts.map((host) => createDenial(`The sandbox refused a connection to ${host}.`, 'network', host)),
      ...lines.flatMap((line) => this.findFileDenial(line, cwd) ?? []),
      ...this.listSocketDenials([...lines, ...context].join('\n')),
      ...(lines.some((line) => REFUSED_CONNECTION.test(line)) ? this.listPortDenials([...lines, ...context]) : []),
      ...(hasFailed && REFUSED_DIRECT_CONNECTION.test(output) ? [DIRECT_CONNECTION_DENIAL] : []),
      ...(hasFailed ? this.listCredentialDenials([output, ...argv].join('\n'), cwd) : []),
    ];
    const distinct = new Map(denials.map((denial) => [JSON.stringify(denial.grant ?? denial.text), denial]));
    const byList = Map.groupBy(distinct.values(), ({ grant }) => grant?.list);
    return [...byList.values()].flatMap((group) => group.slice(0, MAX_DENIALS_PER_LIST));
  }

  private findFileDenial(line: string, cwd: string): SandboxDenial | null {
    const name =
      [...line.matchAll(QUOTED_PATH)].at(-1)?.[1] ??
      PATH_BEFORE_CAUSE.exec(line)?.[1] ??
      line.match(/(?<= )\/[^\s:]+/g)?.at(-1);
    const file = name && path.resolve(cwd, expandHome(name));
    if (!file || isSocket(file)) return null;
    const { hiddenFiles, protect, write } = this.policy;
    const isUnder = (parents: string[]): boolean => parents.some((parent) => isInside(parent, file));
    if (REFUSED_READ.test(line)) {
      const isHiddenTempFile =
        IS_LINUX && isUnder([SYSTEM_TEMP_DIRECTORY]) && !isUnder(write) && /no such|ENOENT|cannot find/i.test(line);
      const hidden =
        hiddenFiles.find((parent) => isInside(parent, file)) ?? (isHiddenTempFile && fs.existsSync(file) && file);
      if (hidden) return createDenial(`The sandbox hides ${hidden}.`, 'read', hidden);
    }
    if (!REFUSED_WRITE.test(line)) return null;
    const cause = `The sandbox refused a write to ${file}.`;
    if (isUnder(protect)) return { text: `${cause} No setting allows that.` };
    const pathToGrant = findPathToGrant(file, /mkdir|creat.* director/i.test(line));
    const warning = isInside(pathToGrant, os.homedir())
      ? ' Until that file exists, only your whole home directory can be allowed, so consider creating it first.'
      : '';
    return createDenial(cause + warning, 'write', pathToGrant);
  }

  private listSocketDenials(text: string): SandboxDenial[] {
    const candidates = [
      ...[...text.matchAll(QUOTED_PATH)].map(([, file = '']) => file),
      ...(text.match(BARE_PATH) ?? []),
    ];
    return [...new Set(candidates.map((file) => path.normalize(file).replace(/\.$/, '')))]
      .filter(
        (file) =>
          isSocket(file) && !this.policy.sockets.some((allowed) => isInside(toRealPath(allowed), toRealPath(file))),
      )
      .map((socket) => createDenial(`The sandbox refused a connection to the socket ${socket}.`, 'sockets', socket));
  }

  /** Only ports that listen on the host: tests also poll closed ports while they wait for their own servers. */
  private listPortDenials(texts: string[]): SandboxDenial[] {
    const unlisted = new Set(listHostPorts()).difference(new Set(listLocalPorts(this.policy)));
    return [...texts.join('\n').matchAll(LOCAL_PORT)]
      .filter(([, port]) => unlisted.has(Number(port)))
      .map(([, port]) =>
        createDenial(
          `The sandbox does not reach this machine's server on port ${port}.`,
          'network',
          `localhost:${port}`,
        ),
      );
  }

  private listCredentialDenials(text: string, cwd: string): SandboxDenial[] {
    const loginFiles = REFUSED_LOGIN.test(text)
      ? [...REGISTRY_LOGIN_FILES.map(resolveUserPath), path.join(cwd, '.npmrc')]
      : [];
    const words = new Set(
      [text, ...loginFiles.map((file) => tryOrNull(() => readText(file)))].join('\n').match(/\w+/g),
    );
    return [
      ...loginFiles
        .filter((file) => this.policy.hiddenFiles.includes(file))
        .map((file) => createDenial(`The sandbox hides the registry login in ${file}.`, 'read', file)),
      ...this.policy.hiddenVariables
        .filter((name) => words.has(name))
        .map((name) => createDenial(`The sandbox hides the variable ${name}.`, 'env', name)),
    ];
  }
}
