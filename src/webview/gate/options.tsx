import type { VNode } from 'preact';
import { Section } from '../components/layout';
import { Markdown } from '../markdown/markdown';
import type { GateDetails } from '../protocol/views';

export type Option = GateDetails['options'][number];

interface OptionsProps {
  gate: GateDetails;
  chosen: Option | undefined;
  onChoose: (index: number) => void;
}

export function Options({ gate: { options }, chosen, onChoose }: OptionsProps): VNode | null {
  if (!options.length) return null;
  return (
    <Section title="Choose one">
      <div class="options" role="radiogroup" aria-label="Options">
        {options.map((option, index) => (
          <div class="card option" onClick={() => onChoose(index)}>
            <label>
              <input type="radio" name="option" checked={option === chosen} onChange={() => onChoose(index)} />
              {option.name || option.id}
            </label>
            <dl>
              <Argument side="For" text={option.pros} />
              <Argument side="Against" text={option.cons} />
            </dl>
          </div>
        ))}
      </div>
    </Section>
  );
}

function Argument({ side, text }: { side: string; text: string }): VNode | null {
  if (!text) return null;
  return (
    <>
      <dt>{side}</dt>
      <dd>
        <Markdown text={text} />
      </dd>
    </>
  );
}
