// Horizontal bars and intervals, which are elements and so need no canvas.

/**
 * Returns an element that spans the fractions `start` to `end` of its parent's width.
 * @param {string} selector its tag and classes
 * @param {number} start
 * @param {number} end
 * @returns {HTMLElement}
 */
function renderSpan(selector, start, end) {
    const element = make(selector), [left, right] = extent([clamped(start), clamped(end)]);
    element.style.left = `${100 * left}%`;
    element.style.width = `${100 * (right - left)}%`;
    return element;
}

/**
 * Returns a function that maps a ratio to a fraction of a logarithmic axis. The axis has 1 at its
 * centre, and covers `ratios`.
 * @param {number[]} ratios
 * @returns {(ratio: number) => number}
 */
function createRatioScale(ratios) {
    const logarithms = ratios.filter(ratio => ratio > 0).map(ratio => Math.abs(Math.log(ratio)));
    const limit = 1.1 * Math.max(extent(logarithms)[1], 0.05);
    return ratio => clamped(0.5 + Math.log(Math.max(ratio, 0)) / limit / 2);
}

/**
 * Draws a ratio as a bar from 1, with its interval if it has one.
 * @param {(ratio: number) => number} scale
 * @param {{value: number, uncertainty?: number, isConfirmed: boolean}} ratio
 * @returns {HTMLElement}
 */
function renderRatioBar(scale, {value, uncertainty, isConfirmed}) {
    const direction = !isConfirmed ? 'unconfirmed' : value > 1 ? 'higher' : 'lower';
    const interval = isNumber(uncertainty) &&
        renderSpan('i.interval', scale(value - uncertainty), scale(value + uncertainty));
    const bar = renderSpan(`i.bar.${direction}`, 0.5, scale(value));
    return tag(make('span.ratio-bar', bar, interval), {'aria-hidden': true});
}

/**
 * @typedef {object} Bar
 * @property {Child|Child[]} label
 * @property {number} value NaN if it was not measured
 * @property {Child|Child[]} text the value with its marks
 */

/**
 * Draws labelled bars from zero.
 * @param {Bar[]} bars
 * @param {number} [limit] the value of a full bar; by default, the largest
 * @returns {HTMLElement}
 */
function renderBarList(bars, limit = extent(bars.map(bar => bar.value || 0))[1]) {
    return make('div.bars', bars.flatMap(({label, value, text}) => {
        const track = make('span.track', value > 0 && renderSpan('i.bar', 0, value / limit));
        return [make('span', label), track, make('span.number', text)];
    }));
}
