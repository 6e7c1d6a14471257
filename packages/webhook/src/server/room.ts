export interface Claim {
  readonly bytes: number;
  received(): number;
  admit(): void;
  evict(): void;
}

/** While others wait, a body must grow by this much in each period to keep its room. */
const LEAST_PROGRESS_BYTES = 256 * 1024;
/** A period is counted in ticks of a timer, so that time for which we were too busy to read does not count. */
const TICK_MS = 250;
const TICKS_PER_PERIOD = 8;

/** Shares out memory among large bodies. Returns a function that makes a claim, and that returns the one to end it. */
export function createRoom(capacity: number): (claim: Claim) => () => void {
  const holders = new Map<Claim, { ticks: number; received: number }>();
  const waiting: Claim[] = [];
  let free = capacity;
  let timer: NodeJS.Timeout | undefined;

  const evictSlow = (): void => {
    for (const [claim, mark] of [...holders]) {
      if (waiting.length === 0 || ++mark.ticks % TICKS_PER_PERIOD !== 0) continue;
      if (claim.received() - mark.received < LEAST_PROGRESS_BYTES) claim.evict();
      mark.received = claim.received();
    }
  };
  const admitWaiting = (): void => {
    // Newest first: it has the most time left, and a crowd of stalled clients cannot stand in front of it.
    for (let claim = waiting.at(-1); claim && claim.bytes <= free; claim = waiting.at(-1)) {
      waiting.pop();
      free -= claim.bytes;
      holders.set(claim, { ticks: 0, received: claim.received() });
      claim.admit();
    }
    if (waiting.length > 0) {
      timer ??= setInterval(evictSlow, TICK_MS).unref();
    } else {
      clearInterval(timer);
      timer = undefined;
    }
  };

  return (claim) => {
    waiting.push(claim);
    admitWaiting();
    return () => {
      if (holders.delete(claim)) free += claim.bytes;
      else if (waiting.includes(claim)) waiting.splice(waiting.indexOf(claim), 1);
      admitWaiting();
    };
  };
}
