// The choices that Start PRP offers for the typed text.
import type { Issue } from '../../github/schemas';
import { escapeUiText } from './labels';

export interface IssueChoice {
  label: string;
  description?: string;
  /** An issue's number, or free text. */
  subject: number | string;
  alwaysShow?: boolean;
}

function toIssueChoice({ number, title, labels }: Issue): IssueChoice {
  return { label: escapeUiText(`#${number} ${title}`), description: escapeUiText(labels.join(', ')), subject: number };
}

function parseIssueNumber(typed: string): number | undefined {
  const digits = /^#?(\d{1,9})$/.exec(typed.trim())?.[1];
  return digits ? Number(digits) : undefined;
}

/** A number matches only that issue: the editor's filter would also match 120 for 12, and put it first. */
export function listIssueChoices(issues: Issue[], typed: string): IssueChoice[] {
  const number = parseIssueNumber(typed);
  if (number !== undefined) {
    const openIssue = issues.find((issue) => issue.number === number);
    return [
      {
        label: `$(issues) Issue #${number}`,
        subject: number,
        ...(openIssue && toIssueChoice(openIssue)),
        alwaysShow: true,
      },
    ];
  }
  const subject = typed.trim();
  const description = 'Start from this description';
  const freeTextChoice = { label: `$(edit) ${escapeUiText(subject)}`, description, subject, alwaysShow: true };
  return [...issues.map(toIssueChoice), ...(subject ? [freeTextChoice] : [])];
}

/** Enter may arrive before the list is updated for the last key, so `typed` takes precedence over `selected`. */
export function resolveSubject(selected: IssueChoice | undefined, typed: string): IssueChoice['subject'] | undefined {
  return parseIssueNumber(typed) ?? (typeof selected?.subject === 'string' ? typed.trim() : selected?.subject);
}
