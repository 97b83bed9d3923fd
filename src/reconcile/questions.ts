import { isDeepStrictEqual } from 'node:util';

/** Notes the questions that a computation asks of a source, so that they can be asked again of a later one. */
export class Questions<Source> {
  private readonly checks: ((later: Source) => boolean)[] = [];

  constructor(private readonly source: Source) {}

  ask<T>(question: (from: Source) => T): T {
    const answer = question(this.source);
    this.checks.push((later) => {
      const again = question(later);
      return again === answer || isDeepStrictEqual(again, answer);
    });
    return answer;
  }

  giveSameAnswers(later: Source): boolean {
    return this.checks.every((check) => check(later));
  }
}
