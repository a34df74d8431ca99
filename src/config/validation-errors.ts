// Converts zod's config issues to error messages that include a remediation.
import { format } from 'node:util';
import { distance as editDistance } from 'fastest-levenshtein';
import * as z from 'zod';
import { toDotPath } from 'zod/v4/core';
import { toSingleLine } from '../util/format';
import { AGENT_KEY_PATHS } from './agents';
import { MAX_ERRORS_SHOWN } from './document';
import { configSchema, getSubsections, SANDBOX_LISTS, STAGES } from './schema';

interface ValidationError {
  path: PropertyKey[];
  message: string;
}

const EXPECTED_TYPE_DESCRIPTIONS: Record<string, string> = {
  array: 'a list, with each item on a line that starts with "- "',
  boolean: 'true or false',
  int: 'a whole number',
  number: 'a plain number, without quotes or a unit',
  object: 'a section of indented "key: value" lines',
  string: 'text (put it in quotes)',
};

function listKeyPaths(section: z.ZodObject, path: string[] = []): string[][] {
  const sections = getSubsections(section);
  return Object.keys(section.shape).flatMap((key) => {
    const subsection = sections.get(key);
    return [[...path, key], ...(subsection ? listKeyPaths(subsection, [...path, key]) : [])];
  });
}

/** Key paths of the maps that the schema does not declare as sections. */
function listNestedKeyPaths(section: string): string[][] {
  if (section === 'agent.sandbox') return SANDBOX_LISTS.map((name) => [section, name]);
  const isAgent = AGENT_KEY_PATHS.slice(1).some((keyPath) => keyPath.join('.') === section);
  const names = isAgent ? ['kind', 'command', 'model'] : section === 'agent.stages' ? STAGES : [];
  return names.map((name) => [section, name]);
}

function getUnknownKeyRemediation(key: string, section: string): string {
  const normalizeKey = (name: string): string => name.toLowerCase().replace(/[-_ ]/g, '');
  const normalizedKey = normalizeKey(key.split('.').at(-1)!);
  const knownKeys = [...listKeyPaths(configSchema), ...listNestedKeyPaths(section)].map((path) => {
    const name = path.at(-1)!;
    const isPrefixMatch =
      normalizedKey.length > 3 &&
      (normalizeKey(name).startsWith(normalizedKey) || normalizedKey.startsWith(normalizeKey(name)));
    const distance = Math.min(editDistance(normalizedKey, normalizeKey(name)), isPrefixMatch ? 2 : Infinity);
    return { name, parent: path.slice(0, -1).join('.'), distance };
  });
  const siblings = knownKeys.filter(({ parent }) => parent === section);
  const getRank = ({ parent, distance }: (typeof knownKeys)[number]): number => distance + (parent === section ? 0 : 2);
  const [closest] = [...siblings, ...knownKeys]
    .filter(({ distance }) => distance <= 2)
    .sort((a, b) => getRank(a) - getRank(b));
  if (!closest) return `Remove it, or use one of: ${siblings.map(({ name }) => name).join(', ')}.`;
  if (closest.parent === section) return `Did you mean ${closest.name}?`;
  return `Did you mean ${closest.name}, ${closest.parent ? `indented under ${closest.parent}` : 'with no indent'}?`;
}

function describeIssue(issue: z.core.$ZodIssue): string {
  const actual = toSingleLine(
    typeof issue.input === 'number' ? String(issue.input) : format('%j', issue.input ?? null),
    60,
  );
  switch (issue.code) {
    case 'invalid_type':
      return `is ${actual}. Make it ${EXPECTED_TYPE_DESCRIPTIONS[issue.expected] ?? issue.expected}.`;
    case 'invalid_value':
      return `is ${actual}. Make it one of: ${issue.values.map(String).join(', ')}.`;
    case 'too_small':
      if (issue.origin !== 'array') return `is ${actual}. Make it more than 0.`;
      return 'is empty. Fill it in or remove it.';
    case 'invalid_format':
      return 'is empty. Fill it in or remove it.';
    default:
      return `is ${actual}. ${issue.message}.`;
  }
}

export const countValidationErrors = (issue: z.core.$ZodIssue): number =>
  issue.code === 'unrecognized_keys' ? issue.keys.length : 1;

export function toValidationErrors(issue: z.core.$ZodIssue): ValidationError[] {
  if (issue.code !== 'unrecognized_keys') {
    return [{ path: issue.path, message: `${toDotPath(issue.path) || 'the file'} ${describeIssue(issue)}` }];
  }
  return issue.keys.slice(0, MAX_ERRORS_SHOWN).map((key) => {
    const path = [...issue.path, key];
    return {
      path,
      message: `${path.join('.')} is not a known key. ${getUnknownKeyRemediation(key, issue.path.join('.'))}`,
    };
  });
}
