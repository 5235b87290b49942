// What the charts share: their colours, their axes, and when they are drawn.

const SERIES_COLOURS = 8;
const MOST_DOTS = 150;

/** @type {Map<string, string>} */
const colours = new Map();

/**
 * A colour of theme.css, as a function, so that a chart follows a change of theme.
 * @param {string} name
 */
function themed(name) {
    const read = () =>
        getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
    return () => colours.get(name) ?? colours.set(name, read()).get(name) ?? '';
}

/** @param {number} index */
function seriesColour(index) {
    return themed(`series-${index % SERIES_COLOURS}`);
}

function recolourCharts() {
    colours.clear();
    Chart.defaults.color = themed('muted')();
    Chart.defaults.borderColor = themed('line')();
    for (const chart of Object.values(Chart.instances))
        chart.update();
}

/**
 * Draws labelled upright lines.
 * @param {{x: number, label: string}[]} lines
 */
function linesPlugin(lines) {
    /** @param {any} chart */
    function afterDatasetsDraw({ctx, chartArea: area, scales}) {
        ctx.save();
        ctx.font = `600 11px ${Chart.defaults.font.family}`;
        ctx.setLineDash([4, 4]);
        /** @type {number[]} where each row of labels ends */
        const rows = [];
        for (const {x, label} of [...lines].sort((a, b) => a.x - b.x)) {
            const at = scales.x.getPixelForValue(x), text = printable(label);
            if (!(at >= area.left - 1 && at <= area.right + 1))
                continue;
            const width = ctx.measureText(text).width;
            const left = at - width - 5 > area.left ? at - width - 5 : at + 5;
            const free = rows.findIndex(end => end + 8 < left);
            const row = free < 0 ? rows.length : free;
            rows[row] = Math.max(left + width, at);
            ctx.strokeStyle = themed('muted')();
            ctx.lineWidth = 1;
            ctx.stroke(new Path2D(`M${at},${area.top}V${area.bottom}`));
            ctx.fillStyle = themed('card')();
            ctx.fillRect(left - 2, area.top + 1 + 15 * row, width + 4, 14);
            ctx.fillStyle = themed('text')();
            ctx.fillText(text, left, area.top + 12 + 15 * row);
        }
        ctx.restore();
    }
    return {id: 'lines', afterDatasetsDraw};
}

/**
 * A chart, drawn once the page has had a turn to answer the user.
 * @param {string} description for those who cannot see it
 * @param {object} how
 * @param {any[]} how.datasets whose points have x, y and a tip
 * @param {any} how.x
 * @param {any} how.y
 * @param {string} [how.type]
 * @param {{x: number, label: string}[]} [how.lines]
 * @param {Child[]} [how.remarks]
 */
function chart(description, {datasets, x, y, type = 'line', lines = [], remarks = []}) {
    const canvas = tag(make('canvas'), {role: 'img', 'aria-label': description});
    const tip = (/** @type {any} */ {dataset, raw}) =>
        printable([dataset.label, raw.tip()].filter(Boolean).join(': '));
    const options = {
        animation: false,
        parsing: false,
        maintainAspectRatio: false,
        interaction: {mode: 'nearest', intersect: false},
        scales: {x, y},
        plugins: {legend: {display: false}, tooltip: {callbacks: {title: () => '', label: tip}}},
    };
    setTimeout(() => {
        for (const old of Object.values(Chart.instances))
            if (!old.canvas.isConnected)
                old.destroy();
        if (canvas.isConnected)
            new Chart(canvas, {type, data: {datasets}, options, plugins: [linesPlugin(lines)]});
    });
    const caption = [...legendOf(datasets, sharedMarks([x.marks, y.marks])), ...remarks];
    return make('figure', make('div.chart', canvas),
        make('figcaption', caption.map(part => part && make('span', part))));
}

/**
 * Names the curves, and says what their marks mean: once if they are all alike.
 * @param {any[]} datasets
 * @param {Marks} marks of the axes
 */
function legendOf(datasets, marks) {
    const kind = (/** @type {Marks} */ of) => marksText({...of, noisy: false});
    const named = datasets.filter(set => set.label);
    const alike = named.filter(hasMeasuredPoints).every(set => kind(set.marks) === kind(marks));
    const entries = named.map(
        set => [make(`i.swatch.series-${set.swatch % SERIES_COLOURS}`),
            joined(set.label,
                hasMeasuredPoints(set) ? !alike && (kind(set.marks) || 'counted') : 'not measured'),
    ]);
    return [...entries, alike && kind(marks)];
}

/** @typedef {{x: number, y: number, marks: Marks, tip: () => string}} Point */

/**
 * A noisy point is a cross, an emulated curve is dashed, and a point with no value is a gap.
 * @param {string} name
 * @param {Point[]} points
 * @param {number} index
 */
function curveDataset(name, points, index) {
    const data = thinned(points), marks = sharedMarks(points.map(point => point.marks));
    const dot = data.length > MOST_DOTS ? 0 : 2;
    return {
        label: name,
        marks,
        swatch: index,
        data,
        borderColor: seriesColour(index),
        backgroundColor: seriesColour(index),
        borderWidth: 1.75,
        borderDash: marks.emulated ? [6, 4] : [],
        pointStyle: data.map(point => point.marks.noisy ? 'crossRot' : 'circle'),
        pointRadius: data.map(point => point.marks.noisy ? 4.5 : dot),
        pointBorderWidth: 1.25,
        clip: 8,
    };
}

/**
 * Keeps the lowest and the highest of each short stretch, which is all that a screen can show.
 * @param {Point[]} points
 */
function thinned(points) {
    const stretch = Math.floor(points.length / 500);
    if (stretch < 3)
        return points;
    const kept = new Set([0, points.length - 1]);
    for (let first = 0; first < points.length; first += stretch) {
        const heights = points.slice(first, first + stretch).map(point => point.y);
        for (const end of extent(heights.filter(Number.isFinite)))
            kept.add(first + Math.max(heights.indexOf(end), 0));
    }
    return points.filter((_, i) => kept.has(i));
}
