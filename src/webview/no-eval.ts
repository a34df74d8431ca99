import * as z from 'zod';

// zod tries `new Function` when it builds a schema, which the page's Content Security Policy forbids. So this is
// imported before any schema.
z.config({ jitless: true });
