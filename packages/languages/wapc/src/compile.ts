import { GuestError } from './guest-error.ts';
import { limitMemory } from './limit-memory.ts';
import { wasm, type WasmModule } from './webassembly.ts';

export interface CompiledGuest {
  readonly module: WasmModule;
  readonly exports: readonly string[];
  /** The text of the first custom section of that name. */
  section(name: string): string | undefined;
}

/** Compiles a module so that its memory cannot grow past the limit. Throws `GuestError`. */
export async function compileGuest(bytes: Uint8Array, maxMemoryMib = 96): Promise<CompiledGuest> {
  const limited = limitMemory(bytes, maxMemoryMib);
  const module = await wasm.compile(limited).catch((error: unknown) => {
    throw new GuestError(
      'invalid',
      `it is not valid WebAssembly: ${(error as Error).message.replace(/^\S+\(\): /, '')}`,
    );
  });
  return {
    module,
    exports: wasm.Module.exports(module).map(({ name }) => name),
    section(name) {
      const [section] = wasm.Module.customSections(module, name);
      return section && Buffer.from(section).toString();
    },
  };
}
