// The arrays that a kernel reported, as series and histograms.

const MAX_ARRAY_BINS = 64;
/** A histogram ends at this quantile, since latencies have rare, very large outliers. */
const HISTOGRAM_QUANTILE = 0.99;

/** @typedef {{result: Entry, name: string, array: Record<string, any>}} OutputArray */

/**
 * @typedef {object} ArraySeries
 * @property {string} name
 * @property {number} colourIndex
 * @property {Marks} marks
 * @property {number[]} values NaN where the array's value is not finite
 * @property {Float64Array} sorted the finite values
 */

/**
 * The series of a cumulative array is the differences of its neighbouring readings.
 * @param {OutputArray} output
 * @param {number} colourIndex
 * @returns {ArraySeries}
 */
function readArraySeries({result, name, array}, colourIndex) {
    const stored = listed(array.values).map(Number);
    const values = (array.cumulative
            ? stored.slice(1).map((value, i) => value - stored[i])
            : stored).map(value => Number.isFinite(value) ? value : NaN);
    const sorted = Float64Array.from(values.filter(value => !Number.isNaN(value))).sort();
    const marks = marksOf(result, array, array.cumulative ? array.unit : '');
    return {name, colourIndex, marks, values, sorted};
}

/**
 * @param {Float64Array} sorted
 * @param {number} quantile from 0 to 1
 * @returns {number} the value of the nearest rank
 */
function getQuantile(sorted, quantile) {
    return sorted[Math.max(Math.ceil(quantile * sorted.length) - 1, 0)];
}

/**
 * @param {number} a
 * @param {number} b
 * @returns {number}
 */
function getCommonDivisor(a, b) {
    return b === 0 ? a : getCommonDivisor(b, a % b);
}

/**
 * Returns bins that all of `series` share. For integers, the width is a multiple of their spacing,
 * so that every bin covers equally many possible values.
 * @param {ArraySeries[]} series
 * @returns {{start: number, width: number, count: number, spacing: number}}
 */
function chooseBins(series) {
    const start = Math.min(...series.map(({sorted}) => sorted[0]));
    const end = Math.max(...series.map(({sorted}) => getQuantile(sorted, HISTOGRAM_QUANTILE)));
    const values = series.flatMap(({sorted}) => [...sorted.filter(value => value <= end)]);
    const spacing = values.every(Number.isSafeInteger)
        ? values.reduce((divisor, value) => getCommonDivisor(value - start, divisor), 0) || 1
        : 0;
    const minWidth = (end - start) / (MAX_ARRAY_BINS - 1) || spacing || Math.abs(start) / 100;
    const width = spacing ? Math.ceil(minWidth / spacing) * spacing : minWidth;
    return {start, width, spacing, count: Math.floor((end - start) / width) + 1};
}

/**
 * @param {ArraySeries} series
 * @param {ReturnType<typeof chooseBins>} bins
 * @returns {{x: number, y: number, tip: () => string}[]}
 */
function countBins({sorted, marks}, {start, width, count, spacing}) {
    /** @type {number[]} */
    const counts = new Array(count).fill(0);
    for (const index of sorted.map(value => Math.floor((value - start) / width)))
        if (index < count)
            counts[index]++;
    return counts.map((y, index) => {
        const low = start + index * width, high = low + width - spacing;
        const range = [...new Set([low, high])].map(value => marked(shortText(value), marks));
        return {
            x: (low + high) / 2,
            y,
            tip: () => `${counted(y, 'value')} at ${range.join(' to ')}`
        };
    });
}

/**
 * @param {ArraySeries[]} series
 * @param {string} unit
 * @returns {HTMLElement}
 */
function renderArrayHistogram(series, unit) {
    const bins = chooseBins(series), style = {grouped: false, categoryPercentage: 1};
    const datasets = series.map(one => {
        const {name: label, marks, colourIndex: swatch} = one, data = countBins(one, bins);
        const backgroundColor = () => `${seriesColour(swatch)()}c0`;
        return {label, marks, swatch, data, backgroundColor, maxBarThickness: 40, ...style};
    });
    const sumCounts = (/** @type {number[]} */ counts) => counts.reduce((a, b) => a + b);
    const outlierCount = sumCounts(series.map(({sorted}) => sorted.length)) -
        sumCounts(datasets.flatMap(({data}) => data.map(bin => bin.y)));
    const marks = sharedMarks(series.map(one => one.marks)), {start, width, count} = bins;
    const limits = {min: start - width, max: start + (count + 1) * width, offset: false};
    const x = {...axis(unit, {marks}), ...limits}, y = axis('values', {});
    Object.assign(x.grid, {offset: false, display: false});
    Object.assign(x.ticks, {includeBounds: false, maxTicksLimit: 8});
    Object.assign(y.ticks, {precision: 0, maxTicksLimit: 6});
    const remarks = [outlierCount > 0 && `${counted(outlierCount, 'larger value')} not drawn`];
    return chart(`Histogram of ${unit}`, {type: 'bar', datasets, x, y, remarks});
}

/**
 * @param {ArraySeries[]} series
 * @param {string} unit
 * @returns {HTMLElement}
 */
function renderArraySeries(series, unit) {
    const curves = series.map(({values, marks}) => values.map((y, x) => {
        return {x, y, marks, tip: () => `${marked(shortText(y), marks)} at index ${x}`};
    }));
    const datasets = series.map(({name, colourIndex}, i) => {
        const dataset = curveDataset(name, curves[i], colourIndex);
        const pointRadius = dataset.data.length > MOST_DOTS ? 0 : 2;
        return {...dataset, borderWidth: 1, pointRadius};
    });
    const x = {...axis('index', {}), min: 0, max: Math.max(...curves.map(c => c.length - 1), 1)};
    Object.assign(x.ticks, {includeBounds: false, precision: 0});
    const points = datasets.flatMap(({data}) => data).filter(point => !Number.isNaN(point.y));
    return chart(`${unit} against index`, {datasets, x, y: heightAxis(unit, points)});
}

/**
 * @param {ArraySeries[]} series
 * @returns {HTMLElement}
 */
function renderArrayStatistics(series) {
    const rows = series.map(({name, values, sorted, marks}) => {
        const quantiles = [0, 0.5, HISTOGRAM_QUANTILE, 1].map(
            quantile => marked(shortText(getQuantile(sorted, quantile)), marks));
        const nonFiniteCount = values.length - sorted.length;
        const note = joined(marksText(marks), nonFiniteCount > 0 && `${nonFiniteCount} not finite`);
        return [name, values.length.toLocaleString('en'), ...quantiles, note];
    });
    return smallTable(['array', 'values', 'min', 'median', 'p99', 'max', ''], rows);
}

/**
 * @param {OutputArray} output
 * @param {ArraySeries} series
 * @returns {string[]}
 */
function getArrayNotes({name, array}, {sorted}) {
    return [
        sorted.length === 0 && `- ${name}: ${array.reason ?? 'it has no finite value to draw'}`,
        array.dropped > 0 && `${name}: ${counted(array.dropped, 'reading')} did not fit.`,
    ].filter(note => note !== false);
}

/**
 * @param {View} view
 * @param {OutputArray[]} outputs of one result, which have the same unit
 * @returns {HTMLElement}
 */
function renderArrayCard(view, outputs) {
    const [{result, array}] = outputs, series = outputs.map(readArraySeries);
    const drawable = series.filter(({sorted}) => sorted.length > 0);
    const unit = spaced(array.unit || 'value', array.cumulative && 'between readings');
    const createChoice = (/** @type {ArraySeries[]} */ selected) => ({
        label: selected.length > 1 ? 'all arrays' : selected[0]?.name,
        render: () => selected.length > 0 &&
            make('div.grid', renderArraySeries(selected, unit),
                renderArrayHistogram(selected, unit)),
    });
    const selections = drawable.length > 1 ? [drawable, ...drawable.map(one => [one])] : [drawable];
    const {control, body} = createViewSelector('Array', selections.map(createChoice));
    const tickNote = array.clock_hz && `A tick is ${(1e9 / array.clock_hz).toPrecision(4)} ns.`;
    return entryCard(view, result, control, body,
        drawable.length > 0 && renderArrayStatistics(drawable),
        notes(...outputs.flatMap((output, i) => getArrayNotes(output, series[i])), tickNote));
}

/**
 * @param {View} view
 * @returns {Section|null}
 */
function createArraysSection(view) {
    const groups = view.all('result').filter(result => result.arrays).flatMap(result => {
        const outputs =
            Object.entries(result.arrays).map(([name, array]) => ({result, name, array}));
        // Arrays with no unit need not be comparable, so each has its own axes.
        const getKey = (/** @type {OutputArray} */ {name, array}) =>
            JSON.stringify([array.unit || [name], Boolean(array.cumulative)]);
        return [...groupBy(outputs, getKey).values()];
    });
    if (groups.length === 0)
        return null;
    const text = (/** @type {OutputArray[]} */ outputs) =>
        spaced(identity(view, outputs[0].result), ...outputs.map(output => output.name));
    const options = {noun: 'plot', size: 4, text, kind: 'stack'};
    return {
        title: 'Arrays',
        body: [gallery(groups, options, outputs => renderArrayCard(view, outputs))]
    };
}
