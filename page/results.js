// The table of every result, each of which opens to show all that is known about it.

const MOST_COLUMNS = 16;
const METHOD = [
    'unroll', 'loop', 'samples', 'warm_up', 'align', 'align_offset', 'statistic', 'baseline',
    'cache', 'ring', 'readings'
];

/**
 * @param {Entry} result
 * @param {string} event
 * @param {Quantity & {expect?: any}} count
 */
function countRow(result, event, count) {
    const cell = (/** @type {keyof Quantity} */ field, format = fixedText) =>
        count[field] !== undefined && showValue(result, count, {event, field, format});
    const {expect} = count;
    const note = joined(count.reason,
        expect && `${expect.verdict}: should be from ${expect.low} to ${expect.high}`);
    return [
        joined(event, count.unit),
        showValue(result, count, {event}),
        cell('uncertainty', fineText),
        cell('min'),
        cell('max'),
        ...(result.work_unit ? [cell('per_work', fineText)] : []),
        note,
    ];
}

/** @param {Entry} result */
function resultFacts(result) {
    const method = METHOD.filter(name => name in result).map(name => [name, result[name]]);
    return facts([
        ['method', plainText(Object.fromEntries(method))],
        ['buffers', plainText(result.buffers)],
        ['disturbed', plainText(result.quiet)],
        ['placements', plainText(result.placements)],
        ['core', joined(coreName(result), plainText(result.site))],
        ['co-runners', renderCorunnerRate(result)],
        ['fault', plainText(result.fault)],
        ['build', plainText(result.build)],
        ['code hash', result.code_hash],
    ]);
}

/**
 * @param {View} view
 * @param {Entry} result
 */
function resultDetail(view, result) {
    const counts =
        ['counts', 'outputs', 'inputs'].flatMap(part => Object.entries(result[part] ?? {}));
    const perWork = result.work_unit ? [`per ${result.work_unit}`] : [];
    const titles = ['', 'value', '±', 'min', 'max', ...perWork, ''];
    const spread = spreadEvents(result).length > 0 && distributionCard(view, result);
    return [
        result.message && make('p.notice', `${result.status}: ${result.message}`),
        smallTable(titles, counts.map(([event, count]) => countRow(result, event, count))),
        make('div.grid', resultFacts(result), spread),
    ];
}

/**
 * @param {Entry[]} results
 * @param {string} field counts or outputs
 * @returns {Column<Entry>[]}
 */
function valueColumns(results, field) {
    return keysIn(results, field).map(event => {
        const countOf = (/** @type {Entry} */ result) => result[field]?.[event];
        const units = new Set(results.filter(countOf).map(result => countOf(result).unit));
        const unitOf = (/** @type {Entry} */ result) => units.size > 1 && countOf(result)?.unit;
        return {
            title: joined(event, units.size === 1 && [...units][0]),
            kind: 'number',
            cell: result => [showValue(result, countOf(result), {event}), unitOf(result)],
            key: result => countOf(result)?.value,
        };
    });
}

/** @param {Entry} result */
function showPerWork(result) {
    const cycles = result.counts?.cycles;
    if (!isNumber(cycles?.per_work))
        return null;
    const value = showValue(result, cycles, {field: 'per_work', format: fineText});
    return [value, make('span.unit', `/ ${result.work_unit}`)];
}

/** @param {Entry} result */
function showRatio(result) {
    const {ratio} = result, format = (/** @type {number} */ value) => value.toFixed(3);
    if (!ratio)
        return result.variant && result.variant === result.first_variant ? 'baseline' : null;
    const value = showValue(result, ratio, {event: ratio.event, format});
    return [value, make('span.unit', `± ${format(ratio.uncertainty ?? 0)}`)];
}

/** @param {Entry} result */
function showRate(result) {
    const value = showValue(result, result.rate, {format: fineText});
    return value && [value, make('span.unit', result.rate.unit)];
}

/** @param {Entry} entry */
function showKernel(entry) {
    const details = joined(paramsText(entry), entry.variant, companyText(entry));
    return [entry.kernel, ' ', make('span.muted', details)];
}

/** @param {Entry[]} results */
function missingNotes(results) {
    const reasons = new Set();
    for (const result of results)
        for (const event in result.counts)
            if (result.passes > 0 && result.counts[event].reason && reasons.size < MOST_COLUMNS)
                reasons.add(`- ${event}: ${result.counts[event].reason}`);
    return notes(...reasons);
}

/**
 * @param {View} view
 * @returns {Section|null}
 */
function resultsSection(view) {
    const results = view.all('result');
    if (results.length === 0)
        return null;
    const values = [...valueColumns(results, 'counts'), ...valueColumns(results, 'outputs')];
    const hidden = values.splice(MOST_COLUMNS).length;
    /** @type {(Column<Entry>|false)[]} */
    const columns = [
        column('kernel', 'code', showKernel, result => result.kernel),
        ...placeColumns(view, (/** @type {Entry} */ result) => result, results),
        column('status', 'text', result => showStatus(result.status), result => result.status),
        ...values.slice(0, 1),
        results.some(result => result.work_unit) &&
            column('cycles per unit', 'number', showPerWork,
                result => result.counts?.cycles?.per_work),
        results.some(result => result.variant) &&
            column('ratio', 'number', showRatio, result => result.ratio?.value),
        results.some(result => result.rate || result.time && result.build) &&
            column('ns', 'number', result => showValue(result, result.time),
                result => result.time?.value),
        results.some(result => result.rate) &&
            column('rate', 'number', showRate, result => result.rate?.value),
        ...values.slice(1),
    ];
    const list = table(results, columns, {
        noun: 'result',
        text: result => `${identity(view, result)} ${result.status}`,
        search: {filters: [createStatusFilter(results)]},
        detail: result => resultDetail(view, result),
    });
    const about = spaced('Each value is for one copy of the kernel.',
        'Open a row for its spread, its method and the cause of any doubt.',
        hidden > 0 && `It also has the ${hidden} events that have no column here.`);
    return {title: 'Results', about, body: [list, ...missingNotes(results)]};
}
