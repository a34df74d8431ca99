import assert from 'node:assert/strict';
import { findMigrationConflicts } from '../../../src/checks/migration-conflicts';

const toFiles = (files) => files.map((file) => (typeof file === 'string' ? { path: file } : file));
const findConflicts = (ours, theirs) => findMigrationConflicts(toFiles(ours), toFiles(theirs));

describe('findMigrationConflicts', () => {
  const CONFLICTING_PAIRS = {
    'numbered SQL': ['db/migrations/0003_orders.sql', 'db/migrations/003-coupons.sql'],
    'golang-migrate': ['migrations/000003_orders.up.sql', 'migrations/000003_coupons.up.sql'],
    Flyway: ['src/main/resources/flyway/V1_2__orders.sql', 'src/main/resources/flyway/V1.2__coupons.sql'],
    Django: ['shop/migrations/0003_order.py', 'shop/migrations/0003_coupon.py'],
    Rails: ['db/migrate/20270101000000_orders.rb', 'db/migrate/20270101000000_coupons.rb'],
    Prisma: ['prisma/migrations/3_orders/migration.sql', 'prisma/migrations/3_coupons/migration.sql'],
    Diesel: ['migrations/2027-01-01-000000_orders/up.sql', 'migrations/2027-01-01-000000_coupons/up.sql'],
    Drizzle: ['drizzle/0003_orders.sql', 'drizzle/0003_coupons.sql'],
  };
  for (const [layout, [ours, theirs]] of Object.entries(CONFLICTING_PAIRS)) {
    it(`names both files in the layout of ${layout}`, () => {
      const [message, ...rest] = findConflicts([ours], [theirs]);
      assert.ok(message.startsWith(`${ours} and ${theirs} are migrations with the same version`), message);
      assert.deepEqual(rest, []);
    });
  }

  it('accepts different versions or directories, dates, and numbered files that are not migrations', () => {
    for (const [ours, theirs] of [
      ['migrations/0003_orders.sql', 'migrations/0030_coupons.sql'],
      ['migrations/V1_1__orders.sql', 'migrations/V1_2__coupons.sql'],
      ['orders/migrations/0001_initial.py', 'coupons/migrations/0001_initial.py'],
      ['migrations/20270101_orders.sql', 'migrations/20270101_coupons.sql'],
      ['database/migrations/2027_01_01_000000_orders.php', 'database/migrations/2027_01_01_000000_coupons.php'],
      ['lessons/01_orders.js', 'lessons/01_coupons.js'],
      ['.planning/phases/01-db-migrations/01-01-SUMMARY.md', '.planning/phases/01-db-migrations/01-02-SUMMARY.md'],
    ])
      assert.deepEqual(findConflicts([ours], [theirs]), [], ours);
  });

  it('accepts a renumbered migration, which neither parent has, unless its new version is taken too', () => {
    const renumbered = ['migrations/4_orders.up.sql', 'migrations/4_orders.down.sql'];
    assert.deepEqual(findConflicts(renumbered, [...renumbered, 'migrations/3_coupons.up.sql']), []);
    assert.equal(findConflicts(renumbered, [...renumbered, 'migrations/4_carts.up.sql']).length, 1);
  });

  it('finds Alembic revisions with one parent, and accepts a merge revision', () => {
    const [ours, theirs, merge] = ["'a1'", '"a1"', "('b2', 'c3')"].map((parent, index) => ({
      path: `alembic/versions/f${index}_change.py`,
      text: `down_revision: str | None = ${parent}\n`,
    }));
    assert.match(findConflicts([ours], [theirs]).join(), /the same parent revision a1/);
    assert.deepEqual(findConflicts([ours, merge], [theirs, merge]), []);
  });
});
