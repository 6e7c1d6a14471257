// Handlebars' parser alone, without its compiler and runtime.
declare module 'handlebars/dist/cjs/handlebars/compiler/base.js' {
  export function parse(input: string): unknown;
}
