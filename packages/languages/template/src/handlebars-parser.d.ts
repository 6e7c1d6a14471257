// Handlebars' parser alone, without its compiler and runtime. The path is not public, so package.json pins the version.
declare module 'handlebars/dist/cjs/handlebars/compiler/base.js' {
  export function parse(input: string): unknown;
}
