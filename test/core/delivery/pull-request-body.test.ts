import assert from 'node:assert/strict';
import MarkdownIt from 'markdown-it';
import { fillTemplate, updateBodySections } from '../../../src/delivery/pull-request/template';
import { escapeForGitHub } from '../../../src/prompts/markdown';

const buildSections = (prefix) => ({
  built: { heading: 'Built', text: `${prefix} built` },
  open: { heading: 'Open', text: `${prefix} open $&` },
  proof: { heading: 'Proof', text: `${prefix} proof` },
});
const listVisibleLines = (body) =>
  body
    .replace(/<!--[^]*?-->/g, '')
    .split('\n')
    .filter(Boolean);

describe("a pull request's body", () => {
  it("is inserted under the template's own headings, and checks none of its boxes", () => {
    const template =
      '<!--\n## Summary\n-->\n## 📝 Description\n\n## How was this tested?\n\n## Checklist\n\n- [ ] Docs';
    assert.deepEqual(listVisibleLines(fillTemplate(template, buildSections('old'))), [
      '## 📝 Description',
      'old built',
      '## How was this tested?',
      'old proof',
      '## Checklist',
      '- [ ] Docs',
      '## Open',
      'old open $&',
    ]);
  });

  it('is updated without undoing what users have written or removed', () => {
    const edited = `Deploy on Monday.\n${fillTemplate('', buildSections('old')).replace(/## Proof[^]*/, '')}`;
    assert.deepEqual(listVisibleLines(updateBodySections(edited, buildSections('new'))), [
      'Deploy on Monday.',
      '## Built',
      'new built',
      '## Open',
      'new open $&',
    ]);
  });

  it('keeps text as text: no markup, no mention, no closed issue', () => {
    const text = '<img src=x> [a](http://x) `b` *c* <!-- ralph-worktrees:open --> @team closes #12';
    const html = new MarkdownIt({ html: true }).renderInline(escapeForGitHub(text));
    assert.doesNotMatch(html, /<|@team|#12/);
    assert.equal(html.replaceAll('\u200b', '').replaceAll('&lt;', '<').replaceAll('&gt;', '>'), text);
  });
});
