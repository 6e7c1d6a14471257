// A guest for tests. It answers with its payload, after doing what the operation says.
import { __guest_request, __guest_response } from './wapc';

let isBroken = false;

export function __guest_call(operationLength: i32, payloadLength: i32): bool {
  if (isBroken) return false;
  const name = new ArrayBuffer(operationLength);
  const payload = new ArrayBuffer(payloadLength);
  __guest_request(changetype<usize>(name), changetype<usize>(payload));
  const operation = String.UTF8.decode(name);
  isBroken = true;
  if (operation == 'loop') while (true);
  if (operation == 'slow') for (const end = Date.now() + 80; Date.now() < end;);
  if (operation == 'grow') while (memory.grow(16) != -1);
  if (operation == 'trap' || operation == 'grow') unreachable();
  isBroken = false;
  __guest_response(changetype<usize>(payload), payloadLength);
  return operation != 'error';
}
