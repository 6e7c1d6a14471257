/** The system call costs as much as a small review, so its answer is used for this long. */
const SAMPLE_MS = 2;

/** Node before 22.19 can only tell the whole process's time. */
const usage: () => NodeJS.CpuUsage =
  'threadCpuUsage' in process ? () => process.threadCpuUsage() : () => process.cpuUsage();

let sample = 0;
let sampledAt = -Infinity;

/** The milliseconds of CPU that this thread has used. It stands still while the process is throttled or descheduled. */
export function threadCpuTime(): number {
  const now = Date.now();
  // This is the cheapest clock, and it can be set back.
  if (Math.abs(now - sampledAt) >= SAMPLE_MS) {
    const { user, system } = usage();
    sample = (user + system) / 1000;
    sampledAt = now;
  }
  return sample;
}
