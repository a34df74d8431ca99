import assert from 'node:assert/strict';
import { hasConflictMarkers } from '../../../src/checks/conflict-markers';

describe('hasConflictMarkers', () => {
  it('finds a conflict, whole or half resolved', () => {
    assert.ok(hasConflictMarkers('<<<<<<< HEAD\r\na\r\n=======\r\nb\r\n>>>>>>> plan\r\n'));
    assert.ok(hasConflictMarkers('a\nb\n>>>>>>> plan\n'));
  });

  it('ignores headings, horizontal rules and strings', () => {
    assert.ok(!hasConflictMarkers('Install\n=======\n<<<<<<<<<<<<\nconst start = "<<<<<<< HEAD";\n'));
  });
});
