/** Hears what a survey has to say beside its results. */
export interface Listener {
  /** What an answer had to assume. */
  note(text: string): void;
  /** Something that was asked about, and that could not be judged. The survey then proves nothing about it. */
  unjudged(text: string): void;
  /** How far a long job has come. */
  progress(text: string): void;
}
