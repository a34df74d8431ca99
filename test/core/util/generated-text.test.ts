import assert from 'node:assert/strict';
import { markGeneratedText, updateGeneratedText } from '../../../src/util/generated-text';

const render = (...lines) => `# Title\n\n## First\n\n${lines.join('\n')}\n\n## Last\n\nNone.\n`;

describe('updateGeneratedText', () => {
  it('replaces unedited text with each new rendering', () => {
    const renderings = [
      render('None.'),
      render('- a', '- b'),
      render('- b', 'key: []'),
      render('- b', 'key:', '- d'),
      render('None.'),
    ];
    let text = markGeneratedText(renderings[0]);
    for (const rendering of renderings) {
      text = updateGeneratedText(text, rendering);
      assert.equal(text, markGeneratedText(rendering));
    }
  });

  it('preserves added, edited and deleted lines', () => {
    const editManually = (text) =>
      `${text.replace('- b', '- b, edited').replace('## Last\n\nNone.', '## Notes\n\nOne.\n\nTwo.\n\n## Last\n')}Appended.\n`;
    const updated = updateGeneratedText(editManually(markGeneratedText(render('- a', '- b'))), render('- c', '- b'));
    assert.equal(updated, editManually(markGeneratedText(render('- c', '- b'))));
  });

  it('preserves an edited line that is no longer generated', () => {
    const existing = markGeneratedText(render('- a')).replace('- a', '- a, edited');
    assert.match(updateGeneratedText(existing, render('- b')), /- b\n- a, edited\n/);
  });

  it('recognizes a line that a formatter has changed', () => {
    const existing = markGeneratedText(render('- *a*')).replace('- *a*', '* _a_');
    assert.equal(updateGeneratedText(existing, render('- b')), markGeneratedText(render('- b')));
  });

  it('returns text without a marker unchanged', () => {
    assert.equal(updateGeneratedText('Written manually.\n', render('- a')), 'Written manually.\n');
  });
});
