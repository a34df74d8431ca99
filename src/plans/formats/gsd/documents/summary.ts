// Reads a plan's status from its summary, and deviations from an agent's final message.
import { toSingleLine } from '../../../../util/format';
import { locateFrontmatter } from '../../../parsing/frontmatter';
import { stripFences } from '../../../parsing/markdown';
import { type PlanProgress } from '../../common/types';

const FINISHED =
  /^((complete|finish|ship|pass|verifi|merg|execut|implement|approv)e?d?|done|success(ful)?|ok)(?![a-z]|[\W_]+(?:(?:with|but|except)[\W_]|partial|pending|awaiting))/i;
const UNFINISHED =
  /^\W*status\W+((partial|fail|incomplete|in.progress|blocked|halted|abandon|not |\w+[ _-]with[ _-](gap|fail|error))\w*)/im;

export function parseSummaryProgress(summary: string): PlanProgress {
  const lines = summary.split('\n');
  const frontmatter = locateFrontmatter(lines);
  // Only one key matters here, so the YAML is not parsed.
  const line =
    frontmatter && lines.slice(frontmatter.first, frontmatter.end).findLast((text) => /^status ?:/i.test(text));
  const status = (line ?? '').replace(/^status ?:[^\p{L}#]*|["']|#.*/giu, '').trim();
  if (/^blocked\b/i.test(status)) return { state: 'open', warning: null };
  if (/^halted\b/i.test(status)) return { state: 'halted', warning: 'says "status: halted"' };

  const body = stripFences(lines.slice(frontmatter?.end ?? 0));
  const stated = status ? !FINISHED.test(status) && status : UNFINISHED.exec(body.slice(0, 15).join('\n'))?.[1];
  if (stated) return { state: 'done', warning: `gives its status as "${toSingleLine(stated, 40)}"` };
  if (body.some((text) => /^\W*Self-Check\W+FAILED/i.test(text)))
    return { state: 'done', warning: 'says that its self-check failed' };
  return { state: 'done', warning: /[\p{L}\p{N}]/u.test(summary) ? null : 'is empty' };
}

const LABEL = /^\W*deviations?(?: from (?:the )?(?:plan|task))?[*_]*(?::[*_]*|$)\s*/i;
const DEVIATION_PHRASE =
  /\b(deviat|diverg|depart(ed|ure)|instead\b|rather than|contrary to|had to\b|work(ed )?around|left out|(did not|didn't|could not|couldn't) (add|use|do|implement|follow|create)|(plan|task) (said|says|called|calls|asked|asks|specifie|assume)|(not in|beyond|outside|unlike|differs? from) (what )?the (plan|task))/i;
const DEVIATION_DENIAL =
  /^\W*(none|n\/a|nothing)\W*($|[—–(-])|\b(no|without|not|n't|zero) (\w+ ){0,2}(deviat|diverg|depart)/i;

/**
 * Extracts the sentences in which an agent reports a deviation from its task, and all text under a deviations heading.
 */
export function extractDeviations(finalMessage: string): string[] {
  let underLabel = false;
  const candidates = stripFences(finalMessage.split('\n')).flatMap((line) => {
    const text = line.replace(LABEL, '').replace(/^\s*([-*+]|\d+\.) /, '');
    if (LABEL.test(line)) underLabel = !text.trim();
    else if (/^#|^\W*[\w ]+:\W*$/.test(line)) underLabel = false;
    return underLabel || LABEL.test(line)
      ? text
      : text.split(/(?<=[.!?])\s+/).filter((sentence) => DEVIATION_PHRASE.test(sentence));
  });
  return candidates
    .filter((text) => text.trim() && !DEVIATION_DENIAL.test(text))
    .map((text) => toSingleLine(text, 500));
}
