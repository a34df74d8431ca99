import type { VNode } from 'preact';
import { Button } from '../components/button';
import { Section } from '../components/layout';
import { Icon, type Status, StatusIcon } from '../components/status';
import type { ReviewView } from '../protocol/review';
import { sendIntent } from '../state/bridge';
import { usePersistedState } from '../state/hooks';

const MAX_INITIAL_FILES = 15;
const RISK_STATUSES: Record<string, Status> = {
  unmet: 'failed',
  held: 'held',
  unverified: 'unverified',
  'no-proof': 'verified',
  proven: 'proven',
};

export function ChangedFiles({ files }: Pick<ReviewView, 'files'>): VNode {
  const [showsAll, setShowsAll] = usePersistedState<boolean>('showsAllFiles', false);
  const shownFiles = showsAll ? files : files.slice(0, MAX_INITIAL_FILES);
  const action = (
    <span class="toolbar">
      <span class="muted">{`${files.filter(({ isViewed }) => isViewed).length} of ${files.length} viewed`}</span>
      <Button variant="quiet" icon="diff-multiple" onPress={{ type: 'changes' }}>
        All Changes
      </Button>
    </span>
  );
  return (
    <Section title="Changed files, by risk" action={action}>
      <ul class="rows files">
        {shownFiles.map(({ path, risk, riskLabel, size, blob, isViewed }) => (
          <li key={path}>
            {RISK_STATUSES[risk] ? (
              <StatusIcon status={RISK_STATUSES[risk]} />
            ) : risk === 'planning' ? (
              <Icon name="book" tone="idle" />
            ) : (
              <Icon name={risk === 'warning' ? 'warning' : 'bug'} tone="warn" />
            )}
            <div class="grow">
              <Button variant="link" onPress={{ type: 'changes', file: path }}>
                {path}
              </Button>
            </div>
            <span class="facts">{riskLabel}</span>
            <span class="facts file-size">{size}</span>
            <label class="facts">
              <input
                type="checkbox"
                aria-label={`Viewed ${path}`}
                checked={isViewed}
                onChange={() => sendIntent({ type: 'set-viewed', path, blob: isViewed ? null : blob })}
              />
              Viewed
            </label>
          </li>
        ))}
      </ul>
      {shownFiles.length < files.length && (
        <Button variant="quiet" onPress={() => setShowsAll(true)}>{`Show All ${files.length} Files`}</Button>
      )}
    </Section>
  );
}
