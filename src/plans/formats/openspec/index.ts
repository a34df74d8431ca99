// OpenSpec: `openspec/changes/<change>/tasks.md`, with items such as `- [ ] 1.1 text` under numbered headings.
import path from 'node:path';
import { parse as parseYaml } from 'yaml';
import { tryOrNull } from '../../../util/errors';
import { parseHeading } from '../../parsing/markdown';
import { readPlainText } from '../../parsing/plain-text';
import { isRecord } from '../../parsing/yaml';
import { buildPreamble, createChecklistMembers } from '../common/checklist';
import { readListItems, toCriterionText, toProse } from '../common/criteria';
import { filterExisting, listDirectoryPlans, listEntryPaths } from '../common/directories';
import { type Group, groupByHeading, groupByTaskHeading, nestByIndentation, splitLargeGroup } from '../common/groups';
import { type Outline, parseCheckbox } from '../common/outline';
import type { PlanFile, PlanFormat } from '../common/types';

const CHANGES = 'openspec/changes';
/** `openspec archive` adds this prefix to a change's name. */
const ARCHIVE_DATE = /^(\d{4}-\d\d-\d\d-)+/;
/** `Task 1.1`, in any language. */
const TASK_HEADING = /^\**\p{L}+ ?\d+\.\d/u;

/** As in OpenSpec's own parser, every checkbox must be checked: a parent's too, and one in a code fence. */
function readGroups(outline: Outline): Group[] {
  const checkboxes = outline.lines.flatMap((line, index) => parseCheckbox(line, index) ?? []);
  const items = nestByIndentation(checkboxes).map((item) => ({ ...item, isRequired: true }));
  if (!items.length) return groupByTaskHeading(outline, TASK_HEADING, []);
  return groupByHeading(outline, items).flatMap((group) => splitLargeGroup(outline, group));
}

/** Returns the string at `keys` in a YAML file, or undefined if there is none. */
function readYamlString(file: string, ...keys: string[]): string | undefined {
  const document = tryOrNull((): unknown => parseYaml(readPlainText(file) ?? '', { logLevel: 'error' }));
  const value = keys.reduce((parent, key) => (isRecord(parent) ? parent[key] : undefined), document);
  return typeof value === 'string' ? value : undefined;
}

/** A custom schema can track another file than `tasks.md`. */
function findTrackedFileName(projectRoot: string, change: string): string {
  const schema =
    readYamlString(path.join(projectRoot, change, '.openspec.yaml'), 'schema') ??
    readYamlString(path.join(projectRoot, 'openspec/config.yaml'), 'schema');
  const schemaFile = schema && path.join(projectRoot, 'openspec/schemas', path.basename(schema), 'schema.yaml');
  const tracked = schemaFile && readYamlString(schemaFile, 'apply', 'tracks');
  return tracked && /^[^/\\*]+\.md$/.test(tracked) ? tracked : 'tasks.md';
}

const getStableId = (id: string): string => id.replace(ARCHIVE_DATE, '');

function discoverChanges(projectRoot: string): PlanFile[][] {
  const getFileName = (change: string): string => findTrackedFileName(projectRoot, change);
  const archive = listDirectoryPlans(projectRoot, `${CHANGES}/archive`, { getFileName, archived: true });
  const archivedIds = Map.groupBy(
    archive.flat().map(({ location }) => location.id),
    getStableId,
  );
  const changes = listDirectoryPlans(projectRoot, CHANGES, { getFileName });
  for (const { location } of changes.flat()) location.predecessors = archivedIds.get(getStableId(location.id)) ?? [];
  return [...changes, ...archive];
}

/** Each scenario is one criterion, except those of removed requirements. */
function parseScenarios(spec: string): string[] {
  const lines = toProse(spec);
  let isRemoved = false;
  return lines.flatMap((line, index) => {
    const { level, title = '' } = parseHeading(line) ?? {};
    if (level === 2) isRemoved = title.startsWith('REMOVED');
    const name = /^Scenario:(.*)/i.exec(title)?.[1];
    return name && !isRemoved ? toCriterionText(`${name}: ${readListItems(lines.slice(index + 1)).join(' ')}`) : [];
  });
}

export const openspec: PlanFormat = {
  id: 'openspec',
  title: 'OpenSpec',
  directories: ['openspec'],
  markers: [CHANGES],
  planGlobs: [`${CHANGES}/*/tasks.md`],
  discover: discoverChanges,
  ownsPath: (file) => /^openspec\/.+\.(md|yaml)$/.test(file),
  isPlanPath: (file) => /^openspec\/changes\/(archive\/)?[^/]+\/(?!proposal\.|design\.)[^/]+\.md$/.test(file),
  ...createChecklistMembers({ readGroups, example: '- [ ] 1.1 Add the cart' }),
  getStableId,
  readCriteria: ({ folder }, projectRoot) =>
    listEntryPaths(projectRoot, `${folder}/specs`).flatMap((capability) =>
      parseScenarios(readPlainText(path.join(projectRoot, capability, 'spec.md')) ?? ''),
    ),
  buildPromptContext: ({ path: planPath, folder }, projectRoot) => ({
    files: filterExisting(projectRoot, [
      'openspec/project.md',
      `${folder}/proposal.md`,
      `${folder}/design.md`,
      ...listEntryPaths(projectRoot, `${folder}/specs`).map((capability) => `${capability}/spec.md`),
      planPath,
    ]),
    preamble: buildPreamble('Do not archive the change: the user does that after the merge.'),
  }),
};
