// A curve for each kernel whose parameter was swept, with the steps that were found in it.

const FEWEST_VALUES = 4;
/** A chart with this many steps takes the whole width. */
const WIDE_FROM = 3;

/**
 * @typedef {object} Sweep
 * @property {Entry[]} results
 * @property {string} param on the x axis: the one with the most values
 * @property {number[]} values that it takes, in order
 * @property {Entry[]} steps the figures that are steps on that axis
 */

/**
 * Something that can be on the y axis.
 * @typedef {object} Measure
 * @property {string} title
 * @property {string} event
 * @property {'value'|'per_work'} field
 * @property {(result: Entry) => Quantity|undefined} of
 */

/**
 * @param {View} view
 * @returns {Sweep[]} those with steps first
 */
function findSweeps(view) {
    const figures = groupBy(view.all('figure'), figure => figure.kernel);
    const alone = view.all('result').filter(result => !result.with?.pair);
    const kernels = groupBy(alone, one => `${one.kernel}\n${Object.keys(one.params ?? {})}`);
    const sweeps = [...kernels.values()].map(results => {
        const {param, values} = choosePrimaryAxis(results),
                      own = listed(figures.get(results[0].kernel));
        const steps = own.filter(figure => figure.param === param && isNumber(figure.step));
        return {results, param, values, steps};
    });
    const rank = (/** @type {Sweep} */ {steps}) => steps.length >= WIDE_FROM ? 0
        : steps.length > 0                                                   ? 1
                                                                             : 2;
    return sweeps.filter(sweep => sweep.values.length > 0).sort((a, b) => rank(a) - rank(b));
}

/**
 * @param {Entry[]} results
 * @returns {Measure[]}
 */
function measuresOf(results) {
    const work = results.find(result => result.work_unit)?.work_unit;
    /** @type {Measure[]} */
    const measures = [];
    for (const part of ['counts', 'outputs', 'metrics']) {
        for (const event of keysIn(results, part)) {
            const of = (/** @type {Entry} */ result) => result[part]?.[event];
            const known = results.find(result => isNumber(of(result)?.value));
            const title = known && joined(event, of(known).unit);
            if (title && work && part === 'counts')
                measures.push({title: `${title} per ${work}`, event, field: 'per_work', of});
            if (title)
                measures.push({title, event, field: 'value', of});
        }
    }
    return measures;
}

/**
 * @param {View} view
 * @param {Sweep} sweep
 * @param {string} [rowParam] a second axis, which does not divide the results either
 * @returns {[string, Entry[]][]} each named by what tells it from the others
 */
function curvesOf(view, {results, param}, rowParam) {
    const varies = (/** @type {(result: Entry) => unknown} */ of) =>
        results.some(result => of(result) !== of(results[0]));
    const others = Object.keys(results[0].params)
                       .filter(name => name !== param && name !== rowParam &&
                               varies(result => result.params[name]));
    const placed = varies(view.where);
    return [...groupBy(results,
        result => joined(result.variant, paramsText(result, name => others.includes(name)),
            placed && view.where(result), formatCorunner(result)))];
}

/**
 * @param {Entry[]} results
 * @param {string} param
 * @param {Measure} measure
 */
function pointsOf(results, param, {of, field, event}) {
    const points = results.map(result => {
        const quantity = of(result) ?? {}, x = result.params[param], y = quantity[field] ?? NaN;
        const marks = marksOf(result, quantity, event);
        const tip = () =>
            spaced(`${param}=${sizeText(x)}`, marked(fineText(y), marks), marksText(marks));
        return {x, y, marks, tip};
    });
    return points.sort((a, b) => a.x - b.x);
}

/**
 * @param {View} view
 * @param {Sweep} sweep
 */
function stepLines(view, {steps}) {
    const placed = new Set(steps.map(view.where)).size > 1;
    return steps.map(figure => {
        const marks = marksOf(figure, figure);
        const value = isNumber(figure.value) && figureText(figure, figure.value, marks);
        return {
            x: figure.step,
            label: joined(spaced(figure.name, value), placed && view.where(figure))
        };
    });
}

/**
 * @param {View} view
 * @param {Sweep} sweep
 * @param {Measure} measure
 * @param {[string, Entry[]][]} shown the curves to draw
 */
function sweepChart(view, sweep, measure, shown) {
    const {x, place} = paramAxis(sweep.param, sweep.values);
    const lists = shown.map(([, results]) => pointsOf(results, sweep.param, measure));
    lists.flat().forEach(point => point.x = place(point.x));
    const known = lists.flat().filter(point => !Number.isNaN(point.y));
    return chart(`${measure.title} against ${sweep.param} for ${sweep.results[0].kernel}`, {
        datasets: lists.map((points, i) => curveDataset(shown[i][0], points, i)),
        x,
        y: heightAxis(measure.title, known),
        lines: stepLines(view, sweep),
        remarks: getPointRemarks(lists.flat()),
    });
}

/**
 * @param {View} view
 * @param {Sweep} sweep
 */
function sweepCard(view, sweep) {
    const {results} = sweep, [first] = results, measures = measuresOf(results), body = make('div');
    const show = (/** @type {number} */ index) => fill(body,
        measures[index] ? renderSweep(view, sweep, measures[index])
                        : notes(`- ${first.message ?? 'Nothing was measured'}`));
    show(0);
    const fixed = paramsText(first,
        name => results.every(result => result.params[name] === first.params[name]));
    const place =
        results.every(result => view.where(result) === view.where(first)) && view.where(first);
    const chooser =
        measures.length > 1 && menu('What to plot', measures.map(measure => measure.title), show);
    const element = card(first.kernel, joined(fixed, place), chooser, body);
    element.classList.toggle('wide', sweep.steps.length >= WIDE_FROM);
    return element;
}

/**
 * @param {View} view
 * @returns {Section|null}
 */
function sweepsSection(view) {
    const sweeps = findSweeps(view);
    const text = (/** @type {Sweep} */ sweep) =>
        `${sweep.results[0].kernel} ${sweep.param} ${sweep.steps.map(figure => figure.name)}`;
    if (sweeps.length === 0)
        return null;
    return {
        title: 'Sweeps',
        body: [gallery(sweeps, {noun: 'sweep', size: 40, text}, sweep => sweepCard(view, sweep))]
    };
}
