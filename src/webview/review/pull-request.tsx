import type { VNode } from 'preact';
import { Section } from '../components/layout';
import { WebLink } from '../components/links';
import { Icon, type Tone } from '../components/status';
import type { ReviewView } from '../protocol/review';

/** For the states of checks and of threads. */
const STATE_STYLES: Record<string, [word: string, icon: string, tone: Tone]> = {
  passed: ['Passed', 'check', 'good'],
  failed: ['Failed', 'close', 'bad'],
  'red-at-base': ['Failing on the base too', 'warning', 'warn'],
  pending: ['Pending', 'clock', 'idle'],
  skipped: ['Skipped', 'debug-step-over', 'idle'],
  open: ['Open', 'comment-unresolved', 'warn'],
  answered: ['Answered', 'reply', 'live'],
  resolved: ['Resolved', 'check', 'good'],
  ignored: ['Not from someone with write access', 'comment', 'idle'],
};

export function PullRequest({ number, url, summary, checks, threads }: NonNullable<ReviewView['pullRequest']>): VNode {
  const link = (
    <span>
      <WebLink url={url}>#{number}</WebLink> <span class="muted">{summary}</span>
    </span>
  );
  return (
    <Section title="Pull request" action={link}>
      {checks.length + threads.length > 0 && (
        <ul class="rows">
          {checks.map((check) => (
            <Row {...check} text="" />
          ))}
          {threads.map((thread) => (
            <Row {...thread} name={[thread.author, thread.place].filter(Boolean).join(' on ')} text={thread.excerpt} />
          ))}
        </ul>
      )}
    </Section>
  );
}

function Row({ state, name, url, text }: Record<'state' | 'name' | 'url' | 'text', string>): VNode {
  const [label, icon, tone] = STATE_STYLES[state] ?? [state, 'dash', 'idle'];
  return (
    <li>
      <Icon name={icon} tone={tone} />
      <div class="grow">
        <WebLink url={url}>{name}</WebLink>
        {text && <div class="muted">{text}</div>}
      </div>
      <span class="muted">{label}</span>
    </li>
  );
}
