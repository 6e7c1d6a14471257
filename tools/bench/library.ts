// The engines alone, as a program that imports them would run them, beside `JSON.parse` of the same reviews. Also how
// long each server takes to start.
import { parseReview, toJson } from '@kube-usher/admission-types';
import { compile } from '@kube-usher/catalog';
import { configurationFrom } from '@kube-usher/documents';
import { INJECTION_LABELS, type Engine } from '@kube-usher/engine';
import { contextFor } from '@kube-usher/testing';
import { median } from './load.ts';
import { SCENARIOS } from './scenarios.ts';
import { printTable } from './table.ts';

/** Microseconds for one item: the median of five spells of 100 ms, after as many to warm up. */
function time<T>(items: readonly T[], action: (item: T) => unknown): number {
  const spells = Array.from({ length: 10 }, () => {
    const start = performance.now();
    let count = 0;
    for (; performance.now() - start < 100; count += items.length) items.forEach((item) => action(item));
    return ((performance.now() - start) * 1000) / count;
  });
  return median(spells.slice(5));
}

const context = contextFor({ metadata: { name: 'shop', labels: INJECTION_LABELS } });
const rows = [];
for (const scenario of SCENARIOS) {
  const { library, expected } = scenario;
  if (!library) continue;
  const { engines } = await compile(configurationFrom(library.files() as Record<string, string>), [library.app]);
  const engine: Engine = engines[library.app];
  const texts = scenario.reviews().map((review) => toJson(review));
  const requests = texts.map((text) => parseReview(text));
  for (const request of requests) {
    const { verdict } = await engine.review(request, context);
    if ((verdict !== 'denied') !== expected.allowed) throw new Error(`${scenario.name}: a review was ${verdict}`);
  }
  const parsing = time(texts, JSON.parse);
  const reviewing = time(requests, (request) => engine.review(request, context));

  const start = performance.now();
  const server = await scenario.start();
  const startUp = performance.now() - start;
  await server.stop();
  rows.push({
    Scenario: scenario.name,
    'Engine, µs': reviewing.toFixed(reviewing < 100 ? 1 : 0),
    'Of JSON.parse': `${(reviewing / parsing).toFixed(2)}×`,
    'Server ready, ms': Math.round(startUp / 10) * 10,
  });
}
printTable(rows);
