import path from 'node:path';
import { addToGroup } from '../../model/graph';
import { normalizeId, stripProjectCode } from '../../model/names';
import { type PlanFile, type PlanLocation } from '../common/types';
import { parsePlanStem } from './names';

const ANNOTATION = /\([^()]*\)|\s[-–—]\s.*?(?=,\s*(?:plan|phase|\d+-\d)|$)/gi;
const SEPARATOR = /(?:\s*(?:[,;&+]|\band\b)){1,2}\s*(?=(?:plans? |phases? )?\d)/i;
const IDS = /(?<![\w.-])\d+[a-z]?(\.\d+)*-\d+[a-z]?\b/gi;
const REFERENCE = /^(?:phases? (\d[\w.]*) ?)?(plans? )?(\d[\w.-]*)?(?= |$)/i;
/** A number that is not zero-padded, before a word: `3 fixtures`. */
const QUANTITY = /^[1-9]\d* (?=\p{L})/u;
/** Words that follow a reference, and are not what a quantity counts: `Plans 1 and 2 complete`. */
const REFERENCE_SUFFIX =
  /^\d+ (complete|done|finished|merged|first|must|should|need|is|are|has|have|for|from|of|in|to|only|both|being|before)(s|e?d)?\b/i;

const isQuantity = (part: string): boolean => QUANTITY.test(part) && !REFERENCE_SUFFIX.test(part);

/** Splits an entry that lists several dependencies, such as `Plans 01 and 02`, into one entry each. */
export function splitDependencyEntry(entry: string): string[] {
  const parts = entry
    .replace(/\s+/g, ' ')
    .replace(/\b(phase \S+), (?=plan)/gi, '$1 ')
    .replace(ANNOTATION, '')
    .split(SEPARATOR)
    .map((part) => part.trim());
  if (parts.length < 2 || !REFERENCE.exec(parts[0] ?? '')?.[0]) return [entry];
  // A lone number is of the same kind as the one before it.
  let kind = '';
  return parts.flatMap((part) => {
    if (isQuantity(part)) return part;
    const [, phase, plan, number] = REFERENCE.exec(part) ?? [];
    if (number?.includes('-')) kind = '';
    else if (plan) kind = phase ? `phase ${phase} plan ` : 'plan ';
    else if (phase) kind = 'phase ';
    const identifier = number ?? phase;
    return part.match(IDS) ?? (identifier ? kind + identifier : part);
  });
}

/** Resolves an entry of `depends_on` to plans, by name only. */
export class DependencyResolver {
  private readonly byKey = new Map<string, PlanFile[]>();

  constructor(files: PlanFile[]) {
    for (const file of files) {
      const { folder, root, id, number, phase } = file.location;
      const ids = [id, file.stem, `${phase}-${number}`].filter((name) => name.includes('-') || phase === null);
      const keys = [
        ...(file.stem ? [`stem ${folder} ${normalizeId(file.stem)}`] : []),
        ...[id, number].map((name) => `peer ${folder} ${normalizeId(name)}`),
        ...ids.map((name) => `plan ${root} ${normalizeId(name)}`),
        ...(phase === null ? [] : [phase, path.posix.basename(folder)]).map(
          (name) => `phase ${root} ${normalizeId(name)}`,
        ),
      ];
      for (const key of new Set(keys)) addToGroup(this.byKey, key, file);
    }
  }

  /** Empty where the entry names nothing that exists. */
  resolve(entry: string, from: PlanLocation): PlanFile[] {
    const exact = this.findByName(entry, from);
    if (exact.length || !/\s/.test(entry)) return exact;
    // `02-01 (for the schema)`, `Plan 01`, `Phase 1 complete`
    const ids = entry.match(IDS) ?? [];
    if (ids.length) return ids.flatMap((id) => this.findByName(id, from));
    const phase = /\bphase (\d+[a-z]?(\.\d+)*)\b/i.exec(entry)?.[1];
    const plan = /(?:\bplan |^(?=\w+ [(—-]))(\d+[a-z]?)\b/i.exec(entry)?.[1];
    if (plan) return this.findByName(phase ? `${phase}-${plan}` : plan, from);
    return phase ? this.findInOtherDirectories('phase', phase, from) : [];
  }

  private findByName(entry: string, from: PlanLocation): PlanFile[] {
    const fileName = path.posix.basename(entry).replace(/(\.md)?$/, '.md');
    const name = parsePlanStem(fileName) ?? entry.replace(/^plan-/i, '');
    const phase = /^phase-(\d[\w.]*)$/i.exec(name)?.[1];
    if (phase) return this.findInOtherDirectories('phase', phase, from);
    const pair = /^\d[\w.]*-\d+[a-z]?(?=-|$)/i.exec(stripProjectCode(name))?.[0] ?? name;
    const findPeers = (kind: string, key: string): PlanFile[] =>
      this.byKey.get(`${kind} ${from.folder} ${normalizeId(key)}`) ?? [];
    const lookups = [
      () => findPeers('stem', name),
      // A bare PLAN.md shares its id with plan 01, which takes precedence.
      () => findPeers('peer', pair).filter((file, _, candidates) => file.stem || candidates.length === 1),
      () => this.findInOtherDirectories('plan', name, from),
      // A bare number refers to a plan, so a typo must not resolve to a phase.
      () => (/^\d+[a-z]?$/i.test(name) ? [] : this.findInOtherDirectories('phase', name, from)),
      () => this.findInOtherDirectories('plan', pair, from),
    ];
    return lookups.reduce<PlanFile[]>((matches, lookup) => (matches.length ? matches : lookup()), []);
  }

  /** Numbers can restart with each milestone. Prefers the milestone of `from`, then the latest. */
  private findInOtherDirectories(kind: 'plan' | 'phase', name: string, from: PlanLocation): PlanFile[] {
    const candidates = this.byKey.get(`${kind} ${from.root} ${normalizeId(name)}`) ?? [];
    const others = candidates.filter(({ location }) => location.folder !== from.folder);
    const nearest = others.find(({ location }) => location.milestone === from.milestone) ?? others.at(-1);
    return others.filter(({ location }) => location.milestone === nearest?.location.milestone);
  }
}
