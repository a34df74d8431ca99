import { buildWordPattern, listCalls, listNodesDeep } from './programs';

/** No option makes one of these write a file or start another program. */
const READER = buildWordPattern('test \\[ true false echo grep egrep fgrep cat ls head tail wc cmp');
const DISCARDING_REDIRECT = />(&[12]| ?\/dev\/null)(?=[\s;|)]|$)/g;

/** Whether `command` certainly leaves every file as it is, as `test -f a && grep -q b a` does. */
export function isInspection(command: string): boolean {
  const nodes = command.replace(DISCARDING_REDIRECT, '').includes('>') ? null : listNodesDeep(command);
  return nodes !== null && listCalls(nodes).every(({ lead }) => READER.test(lead.join(' ')));
}
