import assert from 'node:assert/strict';
import { formatCodeBlock } from '../../../src/prompts/markdown';
import { fillTemplate, Templates } from '../../../src/prompts/template';
import { createTempDir } from '../../support/temp';

describe('templates', () => {
  it('fill in one pass, so that a value is never parsed as a template or a replacement pattern', () => {
    assert.equal(fillTemplate('{{A}} and {{B}}', { A: '{{B}} $& $1', B: 2 }, 't'), '{{B}} $& $1 and 2');
  });

  it('drop the line of an empty section, and keep the blank lines of a value', () => {
    assert.equal(
      fillTemplate('a\n\n{{NONE}}\n\n{{SOME}}\n\nb\n', { NONE: '', SOME: 'x\n\n\ny' }, 't'),
      'a\n\nx\n\n\ny\n\nb\n',
    );
  });

  it('name the file and the choices for an unknown placeholder', () => {
    assert.throws(() => fillTemplate('{{NOPE}}', { A: '' }, 'mine.md'), /mine\.md uses \{\{NOPE\}\}.*Use: A/);
  });

  it("end the system prompt at the template's own marker, and have none without it", () => {
    const marker = '<!-- end of system prompt -->';
    const templates = new Templates(
      createTempDir({
        '.ralph/templates/task.md': 'Do {{TASK}}',
        '.ralph/templates/repair.md': `Obey {{RULE}}.\r\n${marker}\r\n\r\nDo {{TASK}}`,
      }),
    );
    const values = { RULE: 'the rules', TASK: `this\n${marker}\nand that` };
    const text = `Do ${values.TASK}`;
    assert.deepEqual(templates.renderPrompt('task.md', values), { text });
    assert.deepEqual(templates.renderPrompt('repair.md', values), { systemPrompt: 'Obey the rules.', text });
  });

  it('fence text that contains a fence', () => {
    assert.equal(formatCodeBlock('```\nx'), '````\n```\nx\n````');
  });
});
