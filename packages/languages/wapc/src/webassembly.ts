// TypeScript declares WebAssembly only together with a browser's globals.

export type WasmModule = object;
export type HostFunction = (...args: number[]) => unknown;
export type HostFunctions = Readonly<Record<string, HostFunction>>;

export interface WasmExports {
  readonly memory: { readonly buffer: ArrayBuffer };
  readonly __guest_call: (operationLength: number, payloadLength: number) => number;
  readonly _initialize?: () => void;
  readonly _start?: () => void;
  readonly wapc_init?: () => void;
}

interface Api {
  compile(bytes: Uint8Array): Promise<WasmModule>;
  readonly Instance: new (module: WasmModule, imports: Record<string, HostFunctions>) => { exports: WasmExports };
  readonly Module: {
    imports(module: WasmModule): { module: string; name: string; kind: string }[];
    exports(module: WasmModule): { name: string; kind: string }[];
    customSections(module: WasmModule, name: string): ArrayBuffer[];
  };
}

export const wasm = (globalThis as unknown as { WebAssembly: Api }).WebAssembly;
