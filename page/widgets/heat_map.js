// A heat map: a table of numbers if it is small, and otherwise a canvas with a cursor.

/** The number of --heat-N colours in colours.css. */
const HEAT_LEVEL_COUNT = 7;
const MAX_TABLE_COLUMNS = 16;
const MAX_TABLE_ROWS = 32;
const MAX_AXIS_TICKS = 8;
const HEAT_CANVAS_PIXELS = 1200;

/**
 * @typedef {object} HeatCell
 * @property {number} row
 * @property {number} column
 * @property {number} value NaN if it was not measured
 * @property {boolean} isNoisy
 * @property {() => Child} renderValue the value with its marks
 * @property {() => string} getLabel its coordinates
 * @property {string} [message] why it is noisy or has no value
 */

/**
 * @typedef {object} HeatMap
 * @property {string} unit
 * @property {{title: string, labels: string[]}} rows
 * @property {{title: string, labels: string[]}} columns
 * @property {HeatCell[]} cells
 */

/**
 * @typedef {object} HeatScale
 * @property {(cell: HeatCell) => number} getLevel from 0, or NaN for a cell with no value
 * @property {HeatCell[]} limits the cells at its two ends, if any cell has a value
 * @property {boolean} isLogarithmic
 */

/** @typedef {(row: number, column: number) => HeatCell|undefined} HeatCellLookup */

/**
 * Noisy cells do not set the limits if most are clean, so that an outlier cannot flatten the scale.
 * @param {HeatCell[]} cells
 * @returns {HeatScale}
 */
function createHeatScale(cells) {
    const measured =
        cells.filter(cell => !Number.isNaN(cell.value)).sort((a, b) => a.value - b.value);
    const clean = measured.filter(cell => !cell.isNoisy);
    const included = clean.length > measured.length / 2 ? clean : measured;
    const limits = included.length > 0 ? [included[0], included[included.length - 1]] : [];
    const [low, high] = limits.map(cell => cell.value);
    const isLogarithmic = low > 0 && high >= LOGARITHMIC_FROM * low;
    // Values within 25% of each other do not span the whole scale.
    const span = Math.max(high - low, Math.abs(low) / 4) || 1;
    const getFraction = (/** @type {number} */ value) => isLogarithmic
        ? Math.log(Math.max(value / low, 1)) / Math.log(high / low)
        : (value - low) / span;
    const getLevel = (/** @type {HeatCell} */ cell) =>
        Math.round((HEAT_LEVEL_COUNT - 1) * clamped(getFraction(cell.value)));
    return {getLevel, limits, isLogarithmic};
}

/**
 * @param {HeatMap} map
 * @param {HeatCellLookup} getCell
 * @param {HeatScale} scale
 * @returns {HTMLElement}
 */
function renderHeatTable({rows, columns}, getCell, scale) {
    const renderCell = (/** @type {HeatCell|undefined} */ cell) =>
        cell ? make(`td.heat-${scale.getLevel(cell)}`, cell.renderValue()) : make('td');
    const corner = rows.title === columns.title ? rows.title : `${rows.title} \\ ${columns.title}`;
    const head = make('tr', make('th', corner), columns.labels.map(label => make('th', label)));
    const body = rows.labels.map((label, row) => make('tr', make('th', label),
                                     columns.labels.map((_, i) => renderCell(getCell(row, i)))));
    return make('div.scroll', make('table.heat', make('thead', head), make('tbody', body)));
}

/**
 * A noisy cell has a dot, and a cell with no value has a dash.
 * @param {HeatMap} map
 * @param {HeatScale} scale
 * @returns {HTMLCanvasElement}
 */
function paintHeatCanvas({rows, columns, cells}, scale) {
    const canvas = /** @type {HTMLCanvasElement} */ (make('canvas'));
    const size =
        Math.ceil(HEAT_CANVAS_PIXELS / Math.max(rows.labels.length, columns.labels.length));
    canvas.width = size * columns.labels.length;
    canvas.height = size * rows.labels.length;
    const context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext('2d'));
    for (const cell of cells) {
        const level = scale.getLevel(cell), x = cell.column * size, y = cell.row * size;
        context.fillStyle = themed(Number.isNaN(level) ? 'axis' : `heat-${level}`)();
        if (Number.isNaN(level)) {
            context.fillRect(x + 0.25 * size, y + 0.45 * size, 0.5 * size, 0.1 * size);
            continue;
        }
        context.fillRect(x, y, size, size);
        context.fillStyle = level > 3 ? '#fff9' : '#0007';
        if (cell.isNoisy)
            context.fillRect(x + 0.4 * size, y + 0.4 * size, 0.2 * size, 0.2 * size);
    }
    return canvas;
}

/**
 * Returns evenly spaced labels. They are text, so that they do not shrink with the canvas.
 * @param {string} className
 * @param {string[]} labels
 * @returns {HTMLElement}
 */
function renderHeatAxis(className, labels) {
    const stride = 2 ** Math.max(Math.ceil(Math.log2(labels.length / MAX_AXIS_TICKS)), 0);
    const ticks = [...labels.keys()].filter(index => index % stride === 0).map(index => {
        const tick = make('span', labels[index]);
        tick.style.setProperty('--position', `${100 * (index + 0.5) / labels.length}%`);
        return tick;
    });
    const element = make(`div.${className}`, ticks);
    element.style.setProperty('--length', `${extent(ticks.map(t => t.textContent.length))[1]}ch`);
    return element;
}

/**
 * Makes the pointer and the arrow keys move a cursor over `plot`, and returns the text of its cell.
 * @param {HTMLElement} plot
 * @param {HeatMap} map
 * @param {HeatCellLookup} getCell
 * @returns {HTMLElement}
 */
function attachHeatCursor(plot, {rows, columns, unit}, getCell) {
    const readout = make('p.readout', 'Point at a cell, or use the arrow keys, for its value.');
    const cursor = plot.appendChild(make('i'));
    const rowCount = rows.labels.length, columnCount = columns.labels.length;
    let row = 0, column = 0;
    /** @type {(nextRow: number, nextColumn: number) => void} */
    const moveCursor = (nextRow, nextColumn) => {
        row = Math.min(Math.max(Math.floor(nextRow), 0), rowCount - 1);
        column = Math.min(Math.max(Math.floor(nextColumn), 0), columnCount - 1);
        cursor.style.cssText = `display: block; left: ${100 * column / columnCount}%; top: ${
            100 * row / rowCount}%; width: ${100 / columnCount}%; height: ${100 / rowCount}%`;
        const cell = getCell(row, column);
        fill(readout,
            cell ? [`${cell.getLabel()}: `, cell.renderValue(), ` ${joined(unit, cell.message)}`]
                 : 'This cell was not measured.');
    };
    const handlePointer = (/** @type {PointerEvent} */ {clientX, clientY}) => {
        const {left, top, width, height} = plot.getBoundingClientRect();
        moveCursor(rowCount * (clientY - top) / height, columnCount * (clientX - left) / width);
    };
    plot.addEventListener('pointermove', handlePointer);
    plot.addEventListener('pointerdown', handlePointer);
    plot.addEventListener('keydown', event => {
        const getStep = (/** @type {string} */ key) => Number(event.key === `Arrow${key}`);
        if (!event.key.startsWith('Arrow'))
            return;
        moveCursor(row + getStep('Down') - getStep('Up'),
            column + getStep('Right') - getStep('Left'));
        event.preventDefault();
    });
    return tag(readout, {role: 'status'});
}

/**
 * @param {HeatMap} map
 * @param {HeatCellLookup} getCell
 * @param {HeatScale} scale
 * @returns {HTMLElement}
 */
function renderHeatPlot(map, getCell, scale) {
    const {rows, columns, unit} = map, plot = make('div.heat-plot', paintHeatCanvas(map, scale));
    const description = `Heat map of ${unit} by ${rows.title} and ${columns.title}`;
    tag(plot, {tabindex: 0, role: 'img', 'aria-label': description});
    plot.style.aspectRatio =
        String(Math.min(Math.max(columns.labels.length / rows.labels.length, 0.8), 3));
    const grid = make('div.heat-grid', make('span.column-title', columns.title),
        renderHeatAxis('column-ticks', columns.labels), make('span.row-title', rows.title),
        renderHeatAxis('row-ticks', rows.labels), plot);
    return make('div', grid, attachHeatCursor(plot, map, getCell));
}

/**
 * @param {HeatScale} scale
 * @returns {Child}
 */
function renderHeatLegend({limits: [low, high], getLevel}) {
    const levelCount = high ? getLevel(high) + 1 : 0;
    const swatches = Array.from({length: levelCount}, (_, level) => make(`i.heat-${level}`));
    return levelCount > 1 &&
        make('span.ramp', low.renderValue(), make('span', swatches), high.renderValue());
}

/**
 * @param {HeatMap} map
 * @returns {HTMLElement}
 */
function renderHeatMap(map) {
    const {rows, columns, cells} = map, scale = createHeatScale(cells);
    const columnCount = columns.labels.length;
    const index = new Map(cells.map(cell => [cell.row * columnCount + cell.column, cell]));
    /** @type {HeatCellLookup} */
    const getCell = (row, column) => index.get(row * columnCount + column);
    const isTable = columnCount <= MAX_TABLE_COLUMNS && rows.labels.length <= MAX_TABLE_ROWS;
    const noisyCount = cells.filter(cell => cell.isNoisy).length;
    const missingCount = cells.filter(cell => Number.isNaN(cell.value)).length;
    const remarks = [
        spaced(map.unit, scale.isLogarithmic && '(log scale)'),
        !isTable && noisyCount > 0 && `· ${counted(noisyCount, 'noisy cell')}`,
        missingCount > 0 && `- ${counted(missingCount, 'cell')} with no value`,
    ];
    return make('figure', (isTable ? renderHeatTable : renderHeatPlot)(map, getCell, scale),
        make('figcaption', renderHeatLegend(scale),
            remarks.map(remark => remark && make('span', remark))));
}
