// The total throughput of a kernel against the number of CPUs that ran it.

/**
 * @param {Entry} total
 * @returns {string}
 */
function getThroughputUnit(total) {
    const {unit} = total.outputs.throughput;
    return unit === 'byte/ns' ? 'GB/s' : unit ?? 'throughput';
}

/**
 * @param {Entry[]} totals of one kernel and parameter set
 * @param {boolean} isPerCpu
 * @returns {Point[]}
 */
function getScalingPoints(totals, isPerCpu) {
    const points = totals.map(total => {
        const quantity = total.outputs?.throughput ?? {}, marks = marksOf(total, quantity);
        const x = total.cpus.length, y = (quantity.value ?? NaN) / (isPerCpu ? x : 1);
        const tip = () => `${marked(fineText(y), marks)} on ${formatCpuGroup(total.cpus)}`;
        return {x, y, marks, tip};
    });
    return points.sort((a, b) => a.x - b.x);
}

/**
 * Returns the line on which the total would lie if every CPU added as much as the first.
 * @param {Point[]} points
 * @returns {object} a Chart.js dataset
 */
function createLinearScalingDataset(points) {
    const [first] = points, tip = () => 'linear scaling';
    const data = points.map(({x}) => ({x, y: first.y * x / first.x, marks: first.marks, tip}));
    const dataset = curveDataset('linear scaling', data, SERIES_COLOURS - 1);
    return {...dataset, borderDash: [2, 4], pointRadius: 0, pointHoverRadius: 0};
}

/**
 * @param {View} view
 * @param {Entry[]} totals of one kernel
 * @param {boolean} isPerCpu
 * @returns {HTMLElement}
 */
function renderScalingChart(view, totals, isPerCpu) {
    const getLabel = (/** @type {Entry} */ total) => joined(paramsText(total), total.variant,
        companyText(total), view.runs.length > 1 && `run ${total.run.number}`);
    const sample = totals.find(total => total.outputs?.throughput) ?? totals[0];
    const title = spaced(getThroughputUnit(sample), isPerCpu ? 'per CPU' : 'in total');
    return renderCurvePages([...groupBy(totals, getLabel)], curves => {
        const series = curves.map(([, results]) => getScalingPoints(results, isPerCpu));
        const measured = series.flat().filter(point => !Number.isNaN(point.y));
        /** @type {object[]} */
        const datasets = series.map((points, i) => curveDataset(curves[i][0], points, i));
        if (series.length === 1 && !isPerCpu && !Number.isNaN(series[0][0].y))
            datasets.push(createLinearScalingDataset(series[0]));
        const [min, max] = extent(series.flat().map(point => point.x));
        const x = {...axis('CPUs', {}), min, max};
        Object.assign(x.ticks, {precision: 0});
        // The reference line must not compress a curve that saturates.
        const y = {
            ...axis(title, {marks: sharedMarks(measured.map(point => point.marks))}),
            min: 0,
            max: 1.2 * extent(measured.map(point => point.y))[1],
        };
        Object.assign(y.ticks, {includeBounds: false, maxTicksLimit: 7});
        const remarks = getPointRemarks(series.flat());
        return chart(`${title} against CPUs for ${sample.kernel}`, {datasets, x, y, remarks});
    });
}

/**
 * @param {View} view
 * @returns {Section|null}
 */
function createScalingSection(view) {
    const totals = view.all('result').filter(result => result.total && result.cpus);
    const kernels = [...groupBy(totals, total => total.kernel)].filter(
        ([, group]) => group.some(total => total.cpus.length !== group[0].cpus.length) &&
            group.some(total => isNumber(total.outputs?.throughput?.value)));
    if (kernels.length === 0)
        return null;
    const renderCard = (/** @type {[string, Entry[]]} */[kernel, group]) => {
        const {control, body} = createViewSelector('What to plot', [
            {label: 'total', render: () => renderScalingChart(view, group, false)},
            {label: 'per CPU', render: () => renderScalingChart(view, group, true)},
        ]);
        return card(kernel, '', control, body);
    };
    return {
        title: 'Scaling',
        about: 'The throughput of 1, 2, 3… CPUs that run the kernel concurrently.',
        body: [gallery(kernels, {noun: 'kernel', size: 6, text: ([kernel]) => kernel}, renderCard)],
    };
}
