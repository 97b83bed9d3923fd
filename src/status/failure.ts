import { UserError } from '../errors.js';

/** The command ran, and the answer is no: what it is about isn't there, or isn't as expected. */
export class OperationFailed extends UserError {}
