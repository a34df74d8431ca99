import path from 'node:path';
import { RalphError } from '../util/errors';
import { readText } from '../util/files';
import { getPackagePath } from '../util/package-root';

export type TemplateValues = Record<string, string | number>;

/** A placeholder alone on its line, with the blank line after it; or one anywhere else. */
const PLACEHOLDER = /^\{\{([A-Z][A-Z0-9_]*)\}\}(\n\n?)|\{\{([A-Z][A-Z0-9_]*)\}\}/gm;

/** The text before this line of a template is the agent's system prompt. */
const SYSTEM_PROMPT_END = /^<!-- end of system prompt -->\s*/m;

export interface Prompt {
  /** The rules that are the same for every task, which a model's provider can cache. */
  systemPrompt?: string;
  text: string;
}

/** Fills `{{NAME}}` in one pass, so that a value is never parsed as a template. An empty value removes its line. */
export function fillTemplate(template: string, values: TemplateValues, source: string): string {
  return template.replace(PLACEHOLDER, (_all, alone?: string, lineEnds?: string, inline?: string) => {
    const name = alone ?? inline ?? '';
    const value = values[name];
    if (value === undefined) {
      const knownNames = Object.keys(values).join(', ');
      throw new RalphError('template', `${source} uses {{${name}}}, which is not known. Use: ${knownNames}.`);
    }
    return value === '' ? '' : `${value}${lineEnds ?? ''}`;
  });
}

/** The bundled templates. A file of the same name in the project's `.ralph/templates/` overrides one. */
export class Templates {
  constructor(private readonly projectDir: string) {}

  private read(name: string): { template: string; source: string } {
    const overridePath = `.ralph/templates/${name}`;
    const replacement = readText(path.join(this.projectDir, overridePath));
    if (replacement !== null) return { template: replacement, source: overridePath };
    const bundledTemplate = readText(getPackagePath('templates', name));
    if (bundledTemplate === null)
      throw new RalphError('template', `The template ${name} is missing. Install Ralph Worktrees again.`);
    return { template: bundledTemplate, source: name };
  }

  render(name: string, values: TemplateValues = {}): string {
    const { template, source } = this.read(name);
    return fillTemplate(template, values, source);
  }

  /** The template is split before it is filled, so that no value can move text into the system prompt. */
  renderPrompt(name: string, values: TemplateValues): Prompt {
    const { template, source } = this.read(name);
    const marker = SYSTEM_PROMPT_END.exec(template);
    if (!marker) return { text: fillTemplate(template, values, source) };
    return {
      systemPrompt: fillTemplate(template.slice(0, marker.index), values, source).trimEnd(),
      text: fillTemplate(template.slice(marker.index + marker[0].length), values, source),
    };
  }

  /** Renders a section for another template, or an empty string if `condition` is falsy. */
  renderPart(name: string, condition: unknown, values: TemplateValues = {}): string {
    return condition ? this.render(`parts/${name}.md`, values).trimEnd() : '';
  }
}
