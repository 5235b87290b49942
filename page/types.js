// The records, as far as the page reads them. docs/record-format.md has every field.

/**
 * A count, or anything worked out from counts. With no value, it has a reason.
 * @typedef {object} Quantity
 * @property {number} [value]
 * @property {string} [reason]
 * @property {string} [source] pmu, estimate or emulated
 * @property {boolean} [noisy]
 * @property {string} [unit]
 * @property {number} [uncertainty]
 * @property {number} [min]
 * @property {number} [max]
 * @property {number} [per_work]
 * @property {number[]} [samples]
 */

/**
 * What a reader must know about a number.
 * @typedef {{estimate: boolean, emulated: boolean, noisy: boolean}} Marks
 */

/**
 * Any record, with the run that it belongs to.
 * @typedef {Quantity & {type: string, run: Run, [field: string]: any}} Entry
 */

/**
 * @typedef {object} Run
 * @property {number} number from 1
 * @property {Record<string, any>} machine or the record that opens a comparison, or empty
 * @property {Entry} [end]
 * @property {Entry[]} entries
 * @property {number} unreadable lines that are not JSON
 */

/**
 * The runs on show.
 * @typedef {object} View
 * @property {Run[]} runs
 * @property {(type: string) => Entry[]} all their records of one type
 * @property {(entry: Entry) => string} where its run and core, as far as those vary
 */

/** @typedef {Node|string|number|false|null|undefined} Child */

/**
 * One part of the page. A function that makes one gives null if the runs have nothing for it.
 * @typedef {{title: string, about?: string, body: Child[]}} Section
 */
