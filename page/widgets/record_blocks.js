// Finds the records that host/results/html.c wrote after this program.

const RECORD_BLOCK_PREFIX = 'records\n';

/**
 * Returns the text of each block of records, in which a line is a record.
 * @returns {string[]}
 */
function readRecordBlocks() {
    return [...document.body.childNodes]
        .filter(node => node instanceof Comment)
        .filter(({data}) => data.startsWith(RECORD_BLOCK_PREFIX))
        .map(({data}) => data.slice(RECORD_BLOCK_PREFIX.length));
}
