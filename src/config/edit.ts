import fs from 'node:fs';
import { isCollection, isMap, isNode, isScalar, type Pair, stringify } from 'yaml';
import { writeFileAtomic } from '../util/files';
import { getPackagePath } from '../util/package-root';
import { editText } from '../util/text';
import { parseConfig, resolveConfigPath } from './document';
import { loadConfig } from './load';
import type { SandboxGrant } from './schema';

type Setting = boolean | string | string[] | Record<string, string[]> | null;

/** Returns the config file's path, after writing a commented starter file if it is missing. */
export function ensureConfigFile(projectRoot: string): string {
  const file = resolveConfigPath(projectRoot);
  if (!fs.existsSync(file)) writeFileAtomic(file, fs.readFileSync(getPackagePath('templates', 'config.yaml')));
  return file;
}

function findPair(section: unknown, name: string): Pair | undefined {
  return isMap(section) ? section.items.find(({ key }) => isScalar(key) && key.value === name) : undefined;
}

const getNodeRange = (node: unknown): number[] => (isNode(node) && node.range) || [];

/** As flow-style YAML, on one line. */
function serializeSetting(value: Setting): string {
  if (value === null || typeof value !== 'object' || Array.isArray(value))
    return stringify(value, { collectionStyle: 'flow', flowCollectionPadding: false, lineWidth: 0 }).trim();
  const entries = Object.entries(value).map(([key, list]) => `${key}: ${serializeSetting(list)}`);
  return `{ ${entries.join(', ')} }`;
}

/** Splices `text`, because serializing the document would re-indent and re-wrap the user's other lines. */
function applySetting(text: string, name: string, key: string, value: Setting): string {
  const document = parseConfig(text);
  const section = findPair(document.contents, name);
  const serialized = serializeSetting(value);
  const spliceText = (from: number, to: number, insert: string): string =>
    text.slice(0, from) + insert + text.slice(to);

  const oldValue = findPair(section?.value, key)?.value;
  const [from = 0, to = 0] = getNodeRange(oldValue);
  if (to > from && (isScalar(oldValue) || (isCollection(oldValue) && oldValue.flow)))
    return spliceText(from, to, serialized);
  const canAppend = !/^ *([{~]|null|\.\.\.)/m.test(text) && !getNodeIndent(text, document.contents);
  if (!section && canAppend) {
    return `${text}${/(^|\n)$/.test(text) ? '' : '\n'}${name}:\n  ${key}: ${serialized}\n`;
  }
  const [start = 0, end = 0] = getNodeRange(section?.value);
  const keyLineEnd = `${text}\n`.indexOf('\n', getNodeRange(section?.key)[1]);
  if (isMap(section?.value) && !section.value.flow && !section.value.has(key)) {
    return spliceText(keyLineEnd, keyLineEnd, `\n${getNodeIndent(text, section.value)}${key}: ${serialized}`);
  }
  if (section && start === end && isMap(document.contents) && !document.contents.flow) {
    return spliceText(keyLineEnd, keyLineEnd, `\n${getNodeIndent(text, section.key)}  ${key}: ${serialized}`);
  }

  if (!isMap(document.contents)) document.contents = document.createNode({});
  if (!isMap(section?.value)) document.set(name, document.createNode({}));
  document.setIn([name, key], document.createNode(value));
  return document.toString({ lineWidth: 0 });
}

function getNodeIndent(text: string, node: unknown): string {
  const [start = 0] = isScalar(node) && node.value === null ? [] : getNodeRange(node);
  return / *$/.exec(text.slice(0, start))![0];
}

/** Preserves the file's comments, encoding and line endings. Throws without writing if the config is invalid. */
function editConfigFile(projectRoot: string, edit: (text: string) => string): void {
  loadConfig(projectRoot);
  const file = fs.realpathSync(ensureConfigFile(projectRoot));
  writeFileAtomic(file, editText(fs.readFileSync(file), edit));
}

export function updateConfig(projectRoot: string, section: string, settings: Record<string, Setting>): void {
  editConfigFile(projectRoot, (original) =>
    Object.entries(settings).reduceRight((text, [key, value]) => applySetting(text, section, key, value), original),
  );
}

/** Adds `value` to a list of `agent.sandbox`, unless it is there or the sandbox is off. */
export function addSandboxGrant(projectRoot: string, { list, value }: SandboxGrant): void {
  editConfigFile(projectRoot, (text) => {
    const document = parseConfig(text);
    const sandbox = (document.toJS() as { agent?: { sandbox?: Setting } } | null)?.agent?.sandbox;
    const lists = (typeof sandbox === 'object' ? { ...sandbox } : {}) as Record<string, string[]>;
    if (sandbox === false || lists[list]?.includes(value)) return text;
    const node = document.getIn(['agent', 'sandbox']);
    if (!isMap(node) || node.flow)
      return applySetting(text, 'agent', 'sandbox', { ...lists, [list]: [...(lists[list] ?? []), value] });
    // A block map may have comments, which replacing it would drop.
    if (node.has(list)) node.addIn([list], document.createNode(value));
    else node.set(list, document.createNode([value], { flow: true }));
    return document.toString({ lineWidth: 0, flowCollectionPadding: false });
  });
}

export function enablePrp(projectRoot: string): void {
  if (!loadConfig(projectRoot).prp.enabled) updateConfig(projectRoot, 'prp', { enabled: true });
}
