const KIB = 1024;
const MIB = 1024 * KIB;

/** Two objects of 3 MiB, with a margin for JSON escapes and for what earlier webhooks added. */
export const DEFAULT_MAX_REVIEW_BYTES = 16 * MIB;

/** What clients together can make the server hold. */
export interface Capacity {
  readonly connections: number;
  /** Of those connections, the ones that are still in the TLS handshake, where a ClientHello may take 128 KiB. */
  readonly handshakes: number;
  /** Bodies that have not all arrived, and replies that have not all left. */
  readonly transferBytes: number;
  /** Parsed reviews whose handler waits for something. */
  readonly waitingBytes: number;
}

export const CAPACITY: Capacity = {
  connections: 4096,
  handshakes: 512,
  transferBytes: 64 * MIB,
  waitingBytes: 64 * MIB,
};

/** The API server sends about ten. Each costs more memory than its length. */
export const MAX_HEADERS = 100;

/** A body or a reply up to this size counts as part of its connection, and is never dropped for another's sake. */
export const SMALL_TRANSFER_BYTES = 16 * KIB;

/**
 * The most memory that a server takes, in MiB, by what it is for. The chart's memory limit follows from the sum.
 * tools/bench/stall.ts measures the cost of a connection.
 */
export const MEMORY_BUDGET_MIB = {
  /** The code, the configuration, and the namespaces of a large cluster. */
  program: 160,
  /** TLS buffers that a large body has grown, 16 KiB of headers, and a small body or reply; or else a handshake. */
  connections: (CAPACITY.connections * 184 * KIB) / MIB,
  /** As much again has been dropped, and waits for the garbage collector. */
  transfers: (2 * CAPACITY.transferBytes) / MIB,
  waitingReviews: CAPACITY.waitingBytes / MIB,
  /** Only one review at a time is being parsed or judged. */
  runningReview: 300,
} as const;
