import assert from 'node:assert/strict';
import * as fc from 'fast-check';
import { buildMarkedBody, fitBody, isOurComment } from '../../../src/github/comment-text';

describe('comment text', () => {
  it('does not truncate a body of exactly the maximum length', () => {
    assert.equal(fitBody('x'.repeat(65_536)).length, 65_536);
    assert.match(fitBody('x'.repeat(65_537)), /Shortened/);
  });

  it('truncates at a line, and closes the code fence and the details element', () => {
    const body = `<details>\n\n\`\`\`\`md\n\`\`\`\n<details>\n${'line\n'.repeat(100)}\`\`\`\`\n</details>\n\nAnswer here.`;
    assert.match(fitBody(body, 200), /\nline\n````\n\n<\/details>\n\n\*Shortened[^\n]*\n\nAnswer here\.$/);
  });

  it('closes a fence that would show the marker', () => {
    assert.match(buildMarkedBody('k', '~~~\nlog'), /^~~~\nlog\n~~~\n\n<!--/);
  });

  it('always fits, keeps characters whole and ends with the marker', async () => {
    const piece = fc.constantFrom('\n', '```', '\n```\n', '<details>', '\n</details>', '🛒', 'word ', '`');
    const run = fc.tuple(piece, fc.constantFrom(1, 2, 900, 40_000)).map(([text, times]) => text.repeat(times));
    const isValidBody = (runs) => {
      const body = buildMarkedBody('k', runs.join(''));
      return body.length <= 65_536 && body.isWellFormed() && isOurComment({ body });
    };
    await fc.assert(fc.property(fc.array(run, { maxLength: 6 }), isValidBody), { seed: 1, numRuns: 60 });
  });
});
