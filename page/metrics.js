// What measurements work out from counts.

/**
 * @typedef {object} MetricFields
 * @property {string} [measurement]
 * @property {string} [about]
 * @property {string} [flag] why it cannot be right
 * @property {boolean} [split] its inputs were counted in different passes
 * @property {number} [topdown] its level
 * @property {string} [parent]
 * @typedef {Quantity & MetricFields} Metric
 */

/** @typedef {{result: Entry, name: string, metric: Metric}} MetricRow */

/**
 * @param {Entry} entry
 * @param {Metric} metric
 */
function showMetric(entry, metric) {
    return showValue(entry, metric, {format: metric.unit === '%' ? fixedText : rateText});
}

/** @param {MetricRow} row */
function metricNote({metric}) {
    const flag = metric.flag && make('span.flag', `${metric.flag}: `);
    const split = metric.split && make('span.badge.off', 'counted in several passes');
    return [flag, metric.reason ?? metric.about, ' ', split];
}

/**
 * @param {Entry} result
 * @returns {MetricRow[]}
 */
function metricRows(result) {
    return Object.entries(result.metrics ?? {}).map(([name, metric]) => ({result, name, metric}));
}

/**
 * @param {View} view
 * @returns {Section|null}
 */
function metricsSection(view) {
    const rows = view.all('result').flatMap(metricRows);
    if (rows.length === 0)
        return null;
    /** @type {(Column<MetricRow>|false)[]} */
    const columns = [
        column('kernel', 'code', row => showKernel(row.result), row => row.result.kernel),
        ...placeColumns(view, (/** @type {MetricRow} */ row) => row.result, rows),
        column('metric', 'code', row => row.name),
        column('value', 'number', row => showMetric(row.result, row.metric),
            row => row.metric.value),
        column('unit', 'text', row => row.metric.unit),
        column('measurement', 'text', row => row.metric.measurement),
        column('note', 'prose', metricNote, ({metric}) => metric.flag ?? metric.reason),
    ];
    /** @param {MetricRow} row */
    const text = row => spaced(identity(view, row.result), row.metric.measurement, row.name);
    return {title: 'Metrics', body: [table(rows, columns, {noun: 'metric', text})]};
}
