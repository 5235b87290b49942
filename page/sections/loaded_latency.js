// A kernel's time against the throughput of its co-runners.

const MIN_LOADED_POINTS = 3;

/**
 * Returns true if the co-runner of `result` has the same value of the parameter `name`.
 * @param {Entry} result
 * @param {string} name
 * @returns {boolean}
 */
function isSharedParam(result, name) {
    return result.with?.params?.[name] === result.params?.[name];
}

/**
 * Names the co-runner without the parameters that it shares with the kernel. A sweep of such a
 * parameter is one curve.
 * @param {Entry} result
 * @param {string} [omittedParam] another parameter to leave out
 * @returns {string}
 */
function formatCorunner(result, omittedParam) {
    if (!result.with)
        return '';
    const params =
        paramsText(result.with, name => name !== omittedParam && !isSharedParam(result, name));
    return spaced('with', result.with.kernel, params, `on ${formatCpuGroup(result.with.cpus)}`);
}

/**
 * @param {Entry} result
 * @returns {Child} the throughput of its co-runners, if it has any
 */
function renderCorunnerRate(result) {
    const rate = result.with_rate;
    return rate &&
        make('span', showValue(result, rate, {format: shortText}), ' ', rate.reason ?? rate.unit);
}

/**
 * @param {Entry} result
 * @returns {Point}
 */
function getLoadedPoint(result) {
    const {time = {}, with_rate: rate} = result, x = rate.value, y = time.value ?? NaN;
    const marks = {...marksOf(result, time), noisy: Boolean(time.noisy || rate.noisy)};
    const tip = () => joined(`${marked(fixedText(y), marksOf(result, time))} ns`,
        `${marked(shortText(x), marksOf(result, rate))} ${rate.unit}`, paramsText(result.with));
    return {x, y, marks, tip};
}

/**
 * @param {[string, Entry[]][]} curves of one kernel and unit of throughput
 * @returns {HTMLElement}
 */
function renderLoadedChart(curves) {
    const results = curves.flatMap(([, members]) => members), {unit} = results[0].with_rate;
    const series =
        curves.map(([, members]) => members.map(getLoadedPoint).sort((a, b) => a.x - b.x));
    const datasets = series.map((points, i) => curveDataset(curves[i][0], points, i));
    const marks = sharedMarks(results.map(result => marksOf(result, result.with_rate)));
    const x = {...axis(`co-runners’ ${unit}`, {marks}), beginAtZero: true};
    const y = heightAxis('ns', series.flat().filter(point => !Number.isNaN(point.y)));
    // The legend describes the y values, so the x values have a remark of their own.
    const remarks = [
        ...getPointRemarks(series.flat()),
        marks.estimate && `${unit} ${marksText({...marks, noisy: false})}`,
    ];
    const description = `Time of ${results[0].kernel} against the co-runners’ ${unit}`;
    return chart(description, {datasets, x: {...x, marks: y.marks}, y, remarks});
}

/**
 * A curve runs along the co-runner's parameter that has the most values.
 * @param {View} view
 * @param {Entry[]} results of one kernel
 * @returns {[string, Entry[]][]} those that have enough points
 */
function getLoadedCurves(view, results) {
    const loadParam = getSweepAxes(results.map(result => result.with))[0]?.param;
    const getLabel = (/** @type {Entry} */ result) =>
        joined(paramsText(result, name => name !== loadParam || !isSharedParam(result, name)),
            result.variant, view.where(result), formatCorunner(result, loadParam));
    return [...groupBy(results, getLabel)].filter(
        ([, members]) =>
            members.filter(result => isNumber(result.time?.value)).length >= MIN_LOADED_POINTS);
}

/**
 * @param {View} view
 * @returns {Section|null}
 */
function createLoadedLatencySection(view) {
    const results = view.all('result').filter(result => isNumber(result.with_rate?.value));
    const plots =
        [...groupBy(results, one => `${one.kernel}\n${one.with_rate.unit}`).values()]
            .map(group => ({kernel: String(group[0].kernel), curves: getLoadedCurves(view, group)}))
            .filter(({curves}) => curves.length > 0);
    if (plots.length === 0)
        return null;
    return {
        title: 'Loaded latency',
        about: 'The time of one copy of the kernel, against the throughput of all its co-runners.',
        body: [gallery(plots, {noun: 'kernel', size: 6, text: plot => plot.kernel},
            ({kernel, curves}) =>
                card(kernel, '', [], renderCurvePages(curves, renderLoadedChart)))],
    };
}
