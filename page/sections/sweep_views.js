// The views of a sweep: curves, a heat map of two parameters, or bars for a word-valued parameter.

/** A grid with fewer results than this fraction of its cells comes from a search. */
const MIN_GRID_DENSITY = 0.5;
const MIN_DEFAULT_HEAT_ROWS = 5;
const MAX_BARS = 64;

/** @typedef {{param: string, values: any[]}} SweepAxis */

/**
 * Returns the parameters of `results` that vary, those with the most values first. Numbers are
 * sorted, and words keep the order of the job.
 * @param {Entry[]} results of one kernel
 * @returns {SweepAxis[]}
 */
function getSweepAxes(results) {
    const axes = Object.keys(results[0].params ?? {}).map(param => {
        const values = [...new Set(results.map(result => result.params?.[param]))];
        return {param, values: values.every(isNumber) ? values.sort((a, b) => a - b) : values};
    });
    return axes.filter(({values}) => values.length > 1)
        .sort((a, b) => b.values.length - a.values.length);
}

/**
 * Returns the axis of a kernel's plot: a numeric parameter that has enough values for a curve, or
 * else a word-valued one. Its `values` are empty if there is neither.
 * @param {Entry[]} results of one kernel
 * @returns {SweepAxis}
 */
function choosePrimaryAxis(results) {
    const axes = getSweepAxes(results);
    return axes.find(({values}) => values.length >= FEWEST_VALUES && values.every(isNumber)) ??
        axes.find(({values}) => !values.every(isNumber)) ?? {param: '', values: []};
}

/**
 * @param {Entry} result
 * @param {Measure} measure
 * @returns {{value: number, isNoisy: boolean, renderValue: () => Child}}
 */
function readMeasure(result, measure) {
    const {event, field} = measure;
    /** @type {Quantity} */
    const quantity = measure.of(result) ?? {reason: result.message};
    const format = field === 'per_work' ? fineText : rateText;
    return {
        value: quantity[field] ?? NaN,
        isNoisy: Boolean(quantity.noisy),
        renderValue: () => showValue(result, quantity, {event, field, format}),
    };
}

/**
 * @param {Entry[]} results that differ only in the parameters of the two axes
 * @param {SweepAxis[]} axes of the rows and the columns
 * @param {Measure} measure
 * @returns {HTMLElement}
 */
function renderSweepHeatMap(results, axes, measure) {
    const indexes = axes.map(({values}) => new Map(values.map((value, i) => [value, i])));
    const cells = results.map(result => {
        const [row, column] = axes.map(({param}, i) => indexes[i].get(result.params[param]) ?? 0);
        const getLabel = () => paramsText(result, name => axes.some(({param}) => param === name));
        return {row, column, getLabel, message: result.message, ...readMeasure(result, measure)};
    });
    const [rows, columns] =
        axes.map(({param, values}) => ({title: param, labels: values.map(sizeText)}));
    return renderHeatMap({unit: measure.title, rows, columns, cells});
}

/**
 * Returns a heat map for each combination of the other parameters, runs, variants and CPUs.
 * @param {View} view
 * @param {Sweep} sweep
 * @param {Measure} measure
 * @returns {ViewChoice[]} empty unless a second parameter forms a grid with the sweep's
 */
function getHeatMapChoices(view, sweep, measure) {
    const {results, param, values} = sweep;
    const second = getSweepAxes(results).find(other => other.param !== param);
    if (!second)
        return [];
    const slices = curvesOf(view, sweep, second.param);
    const cellCount = slices.length * values.length * second.values.length;
    if (results.length < MIN_GRID_DENSITY * cellCount)
        return [];
    return slices.map(([label, slice]) => {
        const render = () => renderSweepHeatMap(slice, [second, {param, values}], measure);
        return {label: joined('heat map', label), render};
    });
}

/**
 * @param {View} view
 * @param {Sweep} sweep of a word-valued parameter
 * @param {Measure} measure
 * @returns {ViewChoice[]}
 */
function getBarChoices(view, sweep, measure) {
    const bars = curvesOf(view, sweep).flatMap(([label, results]) => results.map(result => {
        const name = paramsText(result, param => param === sweep.param);
        return {label: joined(name, label), ...readMeasure(result, measure)};
    }));
    const limit = extent(bars.map(bar => bar.value || 0))[1];
    return Array.from({length: Math.ceil(bars.length / MAX_BARS)}, (_, index) => {
        const first = index * MAX_BARS, page = bars.slice(first, first + MAX_BARS);
        const render = () => make('figure',
            renderBarList(page.map(bar => ({...bar, text: bar.renderValue()})), limit),
            make('figcaption', measure.title));
        const range = bars.length > MAX_BARS && `${first + 1}–${first + page.length}`;
        return {label: spaced('bars', range), render};
    });
}

/**
 * The heat map is the default if it needs fewer pages than curves or bars do, or if one map holds
 * two long axes and there are no steps to mark.
 * @param {View} view
 * @param {Sweep} sweep
 * @param {Measure} measure
 * @returns {HTMLElement}
 */
function renderSweep(view, sweep, measure) {
    const heatMaps = getHeatMapChoices(view, sweep, measure);
    const plots = sweep.values.every(isNumber)
        ? getCurvePages(curvesOf(view, sweep), page => sweepChart(view, sweep, measure, page))
        : getBarChoices(view, sweep, measure);
    const prefersHeatMap = heatMaps.length < plots.length ||
        (heatMaps.length === 1 && sweep.steps.length === 0 &&
            sweep.results.length >= MIN_DEFAULT_HEAT_ROWS * sweep.values.length);
    return renderChoices('View',
        prefersHeatMap ? [...heatMaps, ...plots] : [...plots, ...heatMaps]);
}

/**
 * @param {Entry[]} results of a `bc_team pairs` kernel
 * @returns {HTMLElement}
 */
function renderPairHeatMap(results) {
    /** @type {((result: Entry) => number)[]} */
    const getters = [result => result.cpu, result => result.with.cpus[0]];
    const cpus = getters.map(getCpu => [...new Set(results.map(getCpu))].sort((a, b) => a - b));
    /** @type {Measure} */
    const measure = {title: 'ns', event: 'time', field: 'value', of: pairTime};
    const cells = results.map(result => {
        const [row, column] = getters.map((getCpu, i) => cpus[i].indexOf(getCpu(result)));
        const getLabel = () => `cpu ${result.cpu} ${companyText(result)}`;
        return {row, column, getLabel, message: result.message, ...readMeasure(result, measure)};
    });
    const [rows, columns] = cpus.map(numbers => ({title: 'cpu', labels: numbers.map(String)}));
    const unit = results[0].work_unit ? `ns per ${results[0].work_unit}` : 'ns';
    return renderHeatMap({unit, rows, columns, cells});
}
