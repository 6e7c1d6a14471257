import { absorb } from './absorb.ts';
import { charge } from './cost.ts';
import { fail } from './errors.ts';
import type { Library } from './library.ts';
import { parseUtc } from './time-library.ts';
import { checkRequestUrl } from './url-library.ts';
import { Box } from './values.ts';

/** Gives what is wrong with a string. The wording is Kubernetes' own, since policies put it in their messages. */
type Check = (text: string) => string[];

interface Format {
  readonly canonical: string;
  readonly check: Check;
}

const LABEL = '[a-z0-9]([-a-z0-9]*[a-z0-9])?';
const NAME = '([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9]';
const ENDS = 'must start and end with an alphanumeric character';

function atMost(limit: number, text: string): string[] {
  return Buffer.byteLength(text) > limit ? [`must be no more than ${limit} characters`] : [];
}

function named(limit: number, pattern: string, rule: string, examples: readonly string[]): Check {
  const regex = new RegExp(`^${pattern}$`);
  const samples = examples.map((example) => `'${example}', `).join(' or ');
  const message = `${rule} (e.g. ${samples}regex used for validation is '${pattern}')`;
  return (text) => [...atMost(limit, text), ...(regex.test(text) ? [] : [message])];
}

function satisfying(test: (text: string) => boolean, message: string): Check {
  return (text) => (test(text) ? [] : [message]);
}

/** A prefix, such as `generateName`, may end in a dash. */
function prefixOf(check: Check): Check {
  return (text) => check(text.length > 1 && text.endsWith('-') ? `${text.slice(0, -2)}a` : text);
}

function isDate(text: string): boolean {
  return /^\d{4}-\d\d-\d\d$/.test(text) && !Number.isNaN(parseUtc(`${text}T00:00:00`));
}

function isDateTime(text: string): boolean {
  const [date = '', time = ''] = text.toLowerCase().split('t', 2);
  return isDate(date) && /^(?:[01]\d|2[0-3]):[0-5]\d:[0-5]\d(?:.\d+)?(?:z|[+-]\d\d:\d\d)$/.test(time);
}

function checkUri(text: string): string[] {
  try {
    checkRequestUrl(text, fail);
    return [];
  } catch (error) {
    return [`parse ${JSON.stringify(text)}: ${absorb(error).message}`];
  }
}

function qualifiedNames(subdomain: Check): Check {
  const rule = `must consist of alphanumeric characters, '-', '_' or '.', and ${ENDS}`;
  const checkName = named(63, NAME, rule, ['MyName', 'my.name', '123-abc']);
  return (text) => {
    const [first = '', second, third] = text.split('/', 3);
    if (third !== undefined) {
      return [
        `a qualified name ${checkName('').join('')} with an optional DNS subdomain prefix and '/' (e.g. 'example.com/MyName')`,
      ];
    }
    const name = second ?? first;
    const prefixFaults = second === undefined ? [] : first === '' ? ['must be non-empty'] : subdomain(first);
    const nameFaults = [...(name === '' ? ['must be non-empty'] : []), ...checkName(name)];
    return [...prefixFaults.map((fault) => `prefix part ${fault}`), ...nameFaults.map((fault) => `name part ${fault}`)];
  };
}

function checks(): Record<string, Check> {
  const lowerCase = 'must consist of lower case alphanumeric characters';
  const dns1123Subdomain = named(
    253,
    `${LABEL}(\\.${LABEL})*`,
    `a lowercase RFC 1123 subdomain ${lowerCase}, '-' or '.', and ${ENDS}`,
    ['example.com'],
  );
  const label = named(63, LABEL, `a lowercase RFC 1123 label ${lowerCase} or '-', and ${ENDS}`, ['my-name', '123-abc']);
  const dns1123Label: Check = (text) =>
    text.includes('.') && dns1123Subdomain(text).every((fault) => fault.startsWith('must be no more'))
      ? [...atMost(63, text), 'must not contain dots']
      : label(text);
  const dns1035Label = named(
    63,
    '[a-z]([-a-z0-9]*[a-z0-9])?',
    `a DNS-1035 label ${lowerCase} or '-', start with an alphabetic character, and end with an alphanumeric character`,
    ['my-name', 'abc-123'],
  );
  return {
    dns1123Label,
    dns1123Subdomain,
    dns1035Label,
    dns1123LabelPrefix: prefixOf(dns1123Label),
    dns1123SubdomainPrefix: prefixOf(dns1123Subdomain),
    dns1035LabelPrefix: prefixOf(dns1035Label),
    qualifiedName: qualifiedNames(dns1123Subdomain),
    labelValue: named(
      63,
      `(${NAME})?`,
      `a valid label must be an empty string or consist of alphanumeric characters, '-', '_' or '.', and ${ENDS}`,
      ['MyValue', 'my_value', '12345'],
    ),
    uri: checkUri,
    uuid: satisfying(
      (text) => /^[\da-f]{8}(?:-?[\da-f]{4}){3}-?[\da-f]{12}$/i.test(text),
      'does not match the UUID format',
    ),
    byte: satisfying((text) => text.length % 4 === 0 && /^[A-Za-z\d+/]+={0,2}$/.test(text), 'invalid base64'),
    date: satisfying(isDate, 'invalid date'),
    datetime: satisfying(isDateTime, 'invalid datetime'),
  };
}

export function formatLibrary(): Library {
  const formats = new Map(Object.entries(checks()).map(([name, check]) => [name, { canonical: name, check }]));
  return {
    ...Object.fromEntries([...formats].map(([name, format]) => [`format.${name}(): format`, () => format])),
    'format.named(string): optional<format>': (name: string) =>
      formats.has(name) ? new Box('format', formats.get(name)) : undefined,
    '.validate(format, string): optional<list<string>>': ({ check }: Format, text: string) => {
      charge(text.length / 2);
      const faults = check(text);
      return faults.length === 0 ? undefined : faults;
    },
  };
}
