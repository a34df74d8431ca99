import { toSingleLine } from '../../../../util/format';
import type { Plan, ProgressEdit, UserSetup } from '../../../model/types';
import { isRecord, toYamlText, toYamlTextList } from '../../../parsing/yaml';

/** Reads a plan's `user_setup`. Authors add custom keys, so every key except `service` and `why` is a list of steps. */
export function readUserSetup(value: unknown): UserSetup[] {
  const toItems = (list: unknown): unknown[] => (Array.isArray(list) ? list : [list]).filter(toYamlText);
  const formatStep = (item: unknown): string =>
    isRecord(item) ? toYamlTextList(Object.values(item)).join(' — ') : toYamlText(item);
  return toItems(value).flatMap((entry) => {
    if (/^(none|null|false|~|n\/a)$/i.test(toYamlText(entry))) return [];
    const { service, why, ...lists } = isRecord(entry) ? entry : { service: '', why: '', steps: entry };
    const groups = Object.entries(lists).map(([key, list]) => ({ key, steps: toItems(list).map(formatStep) }));
    return { service: toYamlText(service), why: toYamlText(why), groups: groups.filter(({ steps }) => steps.length) };
  });
}

const TITLES: Record<string, string> = {
  env_vars: 'Environment Variables',
  account_setup: 'Account Setup',
  dashboard_config: 'Dashboard Configuration',
  local_dev: 'Local Development',
};

function formatSetupBlocks({ service, why, groups }: UserSetup): string[] {
  const lists = groups.flatMap(({ key, steps }) => [
    `**${toSingleLine(TITLES[key] ?? key.replaceAll('_', ' '))}**`,
    steps.map((step) => `- [ ] ${toSingleLine(step, 2000)}`).join('\n'),
  ]);
  return [service && `### ${toSingleLine(service)}`, toSingleLine(why, 2000), ...lists].filter(Boolean);
}

/** Adds the user setup steps of `plans` to a phase's USER-SETUP.md (LF text, or empty), unless already present. */
export function addUserSetup(text: string, plans: Plan[], date: string): ProgressEdit {
  const formatPlanHeading = ({ id }: Plan): string => `## From plan ${id}`;
  const added = plans.filter((plan) => plan.userSetup.length && !text.split('\n').includes(formatPlanHeading(plan)));
  const [first] = added;
  if (!first) return { text, note: null };
  const start =
    text.replace(/(\*\*Status:\*\* *)Complete\b/, '$1Incomplete').replace(/\n+$/, '') ||
    `# Phase ${first.phase ?? first.id}: User Setup Required\n\n**Generated:** ${date}\n**Phase:** ${first.folder.split('/').at(-1)}\n**Status:** Incomplete\n\n` +
      'No agent can do these for you. When they are done, change the status to Complete.';
  const blocks = added.flatMap((plan) => [formatPlanHeading(plan), ...plan.userSetup.flatMap(formatSetupBlocks)]);
  return {
    text: `${[start, ...blocks].join('\n\n')}\n`,
    note: `There is set-up for you to do, in ${getUserSetupPath(first)}.`,
  };
}

export function getUserSetupPath({ folder: directory, phase, id }: Pick<Plan, 'folder' | 'phase' | 'id'>): string {
  return `${directory}/${phase ?? id}-USER-SETUP.md`;
}
