// A policy for tests, which does what the Pod's name says.
import { __guest_request, __guest_response, __host_call } from './wapc';
import { environ_sizes_get, fd_prestat_get, proc_exit } from './wasi_snapshot_preview1';

let isBroken = false;

export function _start(): void {
  proc_exit(0);
}

export function __guest_call(operationLength: i32, payloadLength: i32): bool {
  const payload = new ArrayBuffer(payloadLength);
  __guest_request(changetype<usize>(new ArrayBuffer(operationLength)), changetype<usize>(payload));
  const text = String.UTF8.decode(payload);
  const bytes = String.UTF8.encode(operationLength == 'validate'.length ? validate(text) : '{"valid":true}');
  __guest_response(changetype<usize>(bytes), bytes.byteLength);
  return true;
}

function validate(text: string): string {
  if (isBroken) return denial('not rebuilt');
  if (text.includes('"options":null')) return denial('options is not a map');
  if (text.includes('"loop"')) while (true);
  isBroken = text.includes('"trap"');
  if (isBroken) throw new Error(text);
  if (text.includes('"log"')) assert(call('tracing', 'log'));
  if (text.includes('"lossy"')) return '{"accepted":true,"mutated_object":{"metadata":{"name":"lossy"}}}';
  if (text.includes('"list"')) assert(call('kubernetes', 'list_resources_all'));
  if (text.includes('"swallow"')) call('oci', 'v2/verify');
  if (text.includes('"garbage"')) return text;
  if (text.includes('"grow"')) {
    while (memory.grow(16) != -1);
    return denial(`${memory.size() / 16} MiB`);
  }
  if (text.includes('"system"')) {
    const result = memory.data(8);
    store<i32>(result, 1);
    environ_sizes_get(result, result + 4);
    return denial(`${load<i32>(result)} variables, errno ${fd_prestat_get(3, result)}`);
  }
  return '{"accepted":true,"message":null,"code":null,"mutated_object":null,"warnings":null}';
}

function denial(message: string): string {
  return `{"accepted":false,"message":"${message}","code":422,"warnings":["w"],"audit_annotations":{"a":"b"}}`;
}

function call(namespace: string, operation: string): bool {
  const at = (text: string): usize => changetype<usize>(String.UTF8.encode(text));
  return __host_call(
    at('kubewarden'),
    10,
    at(namespace),
    namespace.length,
    at(operation),
    operation.length,
    at('hi'),
    2,
  );
}
