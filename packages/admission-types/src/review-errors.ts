/** The text is not an AdmissionReview. The message gives the cause and quotes nothing from the text. */
export class MalformedReviewError extends Error {
  override readonly name: string = 'MalformedReviewError';
}

/** The review would take too long to parse, or is nested too deep. The message names the limit. */
export class ReviewTooLargeError extends MalformedReviewError {
  override readonly name: string = 'ReviewTooLargeError';
}
