// Formats journal entries as the lines of a run's log.
import { formatCost, pluralize, toSingleLine } from '../../util/format';
import type { EventOf, JournalEntry } from '../model/events';
import type { Run } from '../model/model';
import { describeMutation } from '../model/mutation';
import { describePullStatus } from '../model/pull-request';
import { formatRunLabel, NOT_MERGED } from '../model/queries';
import { formatExternalWriteWarning, formatVerdict, formatParentBranch, getRunStateTerm } from './describe';

function describeAgent({ outcome, reason, costUsd, tokens }: EventOf<'agent-ended'>): string | null {
  const usage = [
    costUsd !== null && formatCost(costUsd),
    tokens && `${tokens.input} tokens in, ${tokens.output} out`,
  ].filter(Boolean);
  if (outcome === 'finished' && !reason && !usage.length) return null;
  return `  agent ${outcome}${usage.length ? ` (${usage.join(', ')})` : ''}${reason && `: ${toSingleLine(reason, 400)}`}`;
}

function describeJudgement({ verdict, reason, remarks, commit, checks, proof }: EventOf<'judged'>): string {
  // A stage that only writes a document has no checks.
  const label = verdict === 'verified' && !checks.length ? 'done' : formatVerdict({ verdict, proof });
  return [
    `  ${label}${commit ? ` ${commit.slice(0, 7)}` : ''}. ${reason}`,
    ...remarks.map((message) => `  note: ${message}`),
  ].join('\n');
}

/** Returns null for an event that is not logged. `run` is the state after `entry`. */
export function describeEntry(entry: JournalEntry, run: Run): string | null {
  switch (entry.type) {
    case 'generated':
      return `worktree ${run.worktree}, on ${run.branch}`;
    case 'released':
      return `its worktree is released; its commits stay on ${run.branch}`;
    case 'state':
      return entry.reason && entry.state !== 'merged'
        ? `${entry.state === 'done' ? getRunStateTerm(run) : entry.state}: ${entry.reason.replace(`${NOT_MERGED} `, '')}`
        : null;
    case 'iteration-started':
      return `iteration ${run.iteration}: ${toSingleLine(entry.title)}`;
    case 'agent-ended':
      return describeAgent(entry);
    case 'judged':
      // The lines of two iterations are interleaved, so each verdict names its own.
      return (entry.iteration ?? Infinity) < run.iteration || run.iterations.at(-1)?.isSpeculative
        ? `iteration ${entry.iteration}: ${describeJudgement(entry).trimStart()}`
        : describeJudgement(entry);
    case 'speculation-resumed':
      return `iteration ${run.iteration}: its work is restored`;
    case 'adopted':
      return `${entry.tasks.length ? 'checked the tasks done' : 'found commits made'} outside the loop, up to ${entry.commit.slice(0, 7)}`;
    case 'gate-answered':
      return `${entry.approved ? 'approved' : 'rejected'}${entry.by ? ` by ${entry.by}` : ''}${entry.note && `: ${entry.note}`}`;
    case 'sent-back':
      return '  dropped, and a fresh agent tries once more';
    case 'item-raised':
      return `for the review: ${toSingleLine(entry.item.title)}`;
    case 'item-answered':
      return `${entry.id} ${entry.state === 'issue' ? 'has an issue' : `is ${entry.state}`}${entry.note && `: ${entry.note}`}`;
    case 'item-returned':
      return `${entry.id} ${run.questions.some(({ id, state }) => id === entry.id && state === 'open') ? 'is open again' : 'had a repair'}. ${entry.outcome}`;
    case 'reviewed':
      return `the reviewer has ${pluralize(entry.findings.length, 'finding')}`;
    case 'mutants-tested':
      return entry.tested ? describeMutation(entry) : null;
    case 'tests-answered':
      return entry.outcome;
    case 'steered':
      return `note for the next agent: ${entry.text}`;
    case 'noticed':
      return entry.text;
    case 'strayed':
      return formatExternalWriteWarning(entry.files);
    case 'phase-verified':
      return `verification: ${entry.status}`;
    case 'landing':
      return entry.landing.fault && `the merge into ${entry.landing.target} needs a repair: ${entry.landing.fault}`;
    case 'integrated':
      return `${formatParentBranch(run)} as ${entry.commit.slice(0, 7)}`;
    case 'merged':
      return run.parent ? null : `merged into ${run.origin.branch} as ${entry.commit.slice(0, 7)}`;
    case 'undone':
      return run.parent ? null : `the merge of ${formatRunLabel(run)} is undone`;
    case 'discarded':
      return 'discarded';
    case 'departed':
      return 'leaves for GitHub Actions';
    case 'arrived':
      return entry.job ? `in the job ${entry.job}` : entry.isHome && !run.parent ? 'is home' : null;
    case 'prp-phase':
      return `phase: ${entry.phase}`;
    case 'pushed':
      return `pushed ${entry.commit.slice(0, 7)}`;
    case 'pr-seen':
      return `pull request: ${describePullStatus(entry.status)}`;
    case 'pr-round':
      return `round ${run.rounds.length} on the pull request: ${entry.round.title}`;
    case 'pull-request':
      return `pull request ${entry.pullRequest.url}${entry.pullRequest.draft ? ' (draft)' : ''}`;
    default:
      return null;
  }
}
