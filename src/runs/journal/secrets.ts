// Keeps secrets out of the journal. Text that is only displayed loses them. What the runner executes or compares, such
// as a plan's commands, is stored with placeholders, whose values are in a private file that only the runner reads.
import { redactText } from '../../redaction/redactor';
import { listSecretValues, registerSecrets } from '../../redaction/secret-variables';
import { readText, writeFileAtomic } from '../../util/files';
import { splitWords } from '../../util/format';
import { parseLine } from './lines';

const DISPLAYED_KEYS = new Set(
  splitWords(`
    body detail doubt evidence excerpt fault message note output pendingReason problem reason remark remarks replies
    request requests text title warnings why`),
);
/** These hold a copy of a plan. */
const PLAN_KEYS = new Set(['spec', 'document']);
/** Frontends need these as they are, even if a secret variable has the name of a directory or a state as its value. */
const IDENTIFIER_KEYS = new Set(
  splitWords(`
    at branch children folder id kind log origin parent path runs skipped stage state summaryPath target type worktree`),
);
const PLACEHOLDER = /\[REDACTED:(\d+)\]/g;

/** Returns a copy of the JSON data `value`, with `map` applied to each string that is not below one of `skippedKeys`. */
function mapStrings<T>(value: T, skippedKeys: ReadonlySet<string>, map: (text: string, key: string) => string): T {
  const visit = (node: unknown, key: string): unknown => {
    if (skippedKeys.has(key)) return node;
    if (typeof node === 'string') return map(node, key);
    if (Array.isArray(node)) return node.map((element) => visit(element, key));
    if (node === null || typeof node !== 'object') return node;
    return Object.fromEntries(Object.entries(node).map(([name, child]) => [name, visit(child, name)]));
  };
  return visit(value, '') as T;
}

/** Redacts the displayed text of a journal event, or of an agent's step. */
export function redactEvent<T extends object>(event: T): T {
  if ('type' in event && event.type === 'plan-approved') return event;
  const values = listSecretValues();
  return mapStrings(event, PLAN_KEYS, (text, key) => (DISPLAYED_KEYS.has(key) ? redactText(text, values) : text));
}

/** Returns a copy of the JSON data `data`, with `replace` applied to each secret outside its identifiers. */
export function replaceSecrets<T>(data: T, replace: (secret: string) => string): T {
  const values = listSecretValues();
  return mapStrings(data, IDENTIFIER_KEYS, (text) => redactText(text, values, replace));
}

/** Parses the text of a secrets file. Null stands for a secret that stayed on another machine. */
export function parseSecrets(text: string): (string | null)[] {
  const content = parseLine(text);
  return Array.isArray(content) ? content.map((secret) => (typeof secret === 'string' ? secret : null)) : [];
}

/** They stay secret although this runner may lack the variables that identified them. */
export function loadSecrets(secretsFile: string): (string | null)[] {
  const secrets = parseSecrets(readText(secretsFile) ?? '[]');
  registerSecrets(secrets.filter((secret) => secret !== null));
  return secrets;
}

/** Returns `data` as JSON, with a placeholder for each secret. New secrets are added to `secretsFile`. */
export function serializeWithPlaceholders(data: object, secretsFile: string): string {
  const secrets = loadSecrets(secretsFile);
  const storedCount = secrets.length;
  const toPlaceholder = (secret: string): string => `[REDACTED:${secrets.indexOf(secret) + 1 || secrets.push(secret)}]`;
  const json = JSON.stringify(replaceSecrets(data, toPlaceholder));
  if (secrets.length > storedCount) writeFileAtomic(secretsFile, JSON.stringify(secrets), 0o600);
  return json;
}

/** Reverses `serializeWithPlaceholders`. A placeholder that `secretsFile` lacks is kept. */
export function resolvePlaceholders(json: string, secretsFile: string): string {
  let secrets: (string | null)[] | undefined;
  return json.replace(PLACEHOLDER, (placeholder, number: string) =>
    JSON.stringify((secrets ??= loadSecrets(secretsFile))[Number(number) - 1] ?? placeholder).slice(1, -1),
  );
}
