export * from './schema.ts';
export * from './validations.ts';
