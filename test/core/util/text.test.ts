import assert from 'node:assert/strict';
import { coversPath } from '../../../src/util/glob';
import { decodeText, editText } from '../../../src/util/text';
import { encodeText, ENCODINGS } from '../../support/encodings';

const checkBoxAndAppend = (text) => `${text.replace('[ ]', '[x]')}né\n`;

describe('text', () => {
  for (const encoding of ENCODINGS) {
    const encodeFixture = (text) => encodeText({ text, encoding, lineEnd: '\r\n' });
    it(`reads and edits ${encoding}`, () => {
      assert.equal(decodeText(encodeFixture('- [ ] 作業 🎉\nb\n')), '- [ ] 作業 🎉\nb\n');
      assert.deepEqual(
        editText(encodeFixture('- [ ] 作業 🎉\nb\n'), checkBoxAndAppend),
        encodeFixture('- [x] 作業 🎉\nb\nné\n'),
      );
    });
  }

  it('reads UTF-16 with no byte order mark, and adds none', () => {
    for (const encoding of ['utf16le', 'utf16be']) {
      const encodeFixture = (text) => encodeText({ text, encoding, lineEnd: '\n' }).subarray(2);
      assert.deepEqual(editText(encodeFixture('[ ] é\n'), checkBoxAndAppend), encodeFixture('[x] é\nné\n'));
    }
  });

  it('keeps bytes that are not UTF-8, and mixed line ends, even on the edited line', () => {
    const encodeFixture = (checkbox) => Buffer.from(`caf\xe9\r\n- ${checkbox} na\xefve\n\xff\xfe\rend`, 'latin1');
    assert.deepEqual(
      editText(encodeFixture('[ ]'), (text) => text.replace('[ ]', '[x]')),
      encodeFixture('[x]'),
    );
  });
});

describe("a plan's file names", () => {
  for (const [listed, path, covered] of [
    ['./test/', 'test/a/b.ts', true],
    ['test', 'tests/a.ts', false],
    ['src/**/a.ts', 'src/a.ts', true],
    ['src/**/a.ts', 'src/data.ts', false],
    ['src/*.{js,ts}', 'src/.a.ts', true],
    ['app/[id]/(shop)/page.tsx', 'app/[id]/(shop)/page.tsx', true],
    ['app/[id]/page.tsx', 'app/i/page.tsx', false],
    ['!a.ts', 'b.ts', false],
    ['', 'a.ts', false],
    [`${'*a'.repeat(40)}b`, 'a'.repeat(200), false],
  ]) {
    it(`${listed.slice(0, 30)} ${covered ? 'covers' : 'does not cover'} ${path.slice(0, 30)}`, () =>
      assert.equal(coversPath(listed, path), covered));
  }
});
