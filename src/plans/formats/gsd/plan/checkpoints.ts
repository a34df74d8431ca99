// Recognizes the steps of a Markdown plan that require the user.
import { isHumanType } from './task-elements';

const KIND = 'human[-_](?:verify|action)';
/** The keyword must be the whole title or a label before the rest: "Checkpoint saving" is an ordinary task. */
const LABEL = /^\W*(?:(?:human )?checkpoint(?: \d+)?|human (?:verification|review|approval))[*_]*\s*(?:$|[:([—–]|-+ )/i;
/** Needed because a "Checkpoint" is often a list of tests for the agent to run. */
const HUMAN_KEYWORDS =
  /🛑|\b(?:human|manual|visual|review|approv|sign.?off|deci(?:de|sion)|choose|user (?:verif|test|accept|confirm|action))/i;
const PERSON = '(?:the |a )?(?:user|human|developer|owner|operator)';
/** Instructions that only a person can complete. "The user can log in" is a test for the agent, and does not match. */
const HUMAN_REQUEST = new RegExp(
  [
    String.raw`\b(?:ask|prompt|have|wait (?:for|until)|pause (?:for|until)|(?:confirm|check) with) ${PERSON}\b(?! (?:table|record|model|service|list))`,
    String.raw`\b(?:a?wait(?:ing)?|pause|stop|get|requires?)(?: here)?(?: for| until)? (?:\w+(?:'s)? ){0,2}(?:approval|sign.?off|go-ahead)`,
    String.raw`\b${PERSON} (?:must |should |needs to |has to )(?:manually |visually )?(?:approve|confirm|verify|review|decide|choose)`,
    String.raw`\b${PERSON} (?:approves|signs off|has approved)`,
    String.raw`\b(?:types?|reply|replies|says?|responds?)(?: with)? \W{1,3}approved?\b`,
    String.raw`\b(?:human|manual) (?:verification|review|approval)|\bresume.signal`,
  ].join('|'),
  'i',
);
const TASK_NUMBER = /^\W*Task +[\d.]+\w?[\s*:.—–-]*/i;
const TAG = new RegExp(String.raw`\bcheckpoint:[\w-]+|(?<=[[(])(?:checkpoint|manual|${KIND})(?=[\])])`, 'i');
const DECLARED = new RegExp(String.raw`^\W{0,5}(?:(${KIND}|decision(?=\W*$))|([a-z][\w:-]*))`, 'i');

export const isCheckpointTitle = (title: string): boolean => LABEL.test(title.replace(TASK_NUMBER, ''));

/** `details` is the text under `title`. */
export const isHumanCheckpoint = (title: string, details: string): boolean =>
  isCheckpointTitle(title) &&
  (HUMAN_KEYWORDS.test(title) || HUMAN_REQUEST.test(`${title} ${details}`.replace(/[\s*_]+/g, ' ')));

/** Only a checkpoint that clearly asks for verification can be deferred to the review report. */
function inferCheckpointType(title: string): string {
  if (/\bdeci(de|sion)|\bchoose/i.test(title)) return 'checkpoint:decision';
  if (/\baction\b/i.test(title)) return 'checkpoint:human-action';
  return /verif|review|visual/i.test(title) ? 'checkpoint:human-verify' : 'checkpoint';
}

/**
 * Returns the type of a human task, from its `name`, its `Type:` label (`declared`) or its `details`. Returns null
 * for an agent's task.
 */
export function findHumanTaskType(name: string, declared: string, details: string): string | null {
  const tag = TAG.exec(name)?.[0].toLowerCase();
  if (tag) return isHumanType(tag) ? tag : `checkpoint:${tag}`;
  const [, kind, type = ''] = DECLARED.exec(declared.trim().split('\n', 1)[0]?.toLowerCase() ?? '') ?? [];
  if (kind) return `checkpoint:${kind}`;
  if (isHumanType(type)) return type;
  return type !== 'auto' && isHumanCheckpoint(name, details) ? inferCheckpointType(name) : null;
}
