import type { VNode } from 'preact';
import { Button } from '../components/button';
import { Section } from '../components/layout';
import { FileLink } from '../components/links';
import { Icon } from '../components/status';
import type { ReviewView } from '../protocol/review';

export function Mutants({ summary, survived, canAddTests }: NonNullable<ReviewView['mutation']>): VNode {
  const addAllButton = canAddTests && (
    <Button icon="beaker" onPress={{ type: 'add-tests' }}>
      Add Tests
    </Button>
  );
  return (
    <Section title="Test strength" action={addAllButton}>
      <p class="muted">{`${summary} A mutant is a small, deliberate defect in a changed line.`}</p>
      {survived.length > 0 && (
        <ul class="rows">
          {survived.map(({ id, path, line, change }) => (
            <li key={id}>
              <Icon name="bug" tone="warn" />
              <div class="grow">
                <FileLink path={path} line={line}>{`${path}:${line}`}</FileLink> <code class="code-span">{change}</code>
              </div>
              {canAddTests && survived.length > 1 && (
                <Button
                  variant="link"
                  label={`Add Tests for ${path}:${line}, ${change}`}
                  onPress={{ type: 'add-tests', mutantId: id }}
                >
                  Add Tests
                </Button>
              )}
            </li>
          ))}
        </ul>
      )}
    </Section>
  );
}
