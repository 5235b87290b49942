// What tests/command/page.bats sees of a page, and does to it.

/** @param {string} selector */
function texts(selector) {
    return [...document.querySelectorAll(selector)].map(element => element.textContent);
}

/**
 * The rows that a table has on show, with bars between their cells.
 * @param {string} selector
 */
function rows(selector) {
    const all = [...document.querySelectorAll(`${selector} tbody tr`)];
    return all.map(row => [...row.children].map(cell => cell.textContent.trim()).join('|'))
        .join('\n');
}

/**
 * @param {string} selector
 * @param {string} text that it starts with
 */
function named(selector, text) {
    return [...document.querySelectorAll(selector)].find(one => one.textContent.startsWith(text));
}

/**
 * @param {string} section
 * @param {string} text
 */
function search(section, text) {
    const box = document.querySelector(`${section} input`);
    box.value = text;
    box.dispatchEvent(new Event('input'));
}

/** @param {string} section */
function drawn(section) {
    const {data, scales} = Chart.getChart(document.querySelector(`${section} canvas`));
    const ticks = axis => scales[axis].ticks.map(tick => tick.label).join(' ');
    const curves = data.datasets.map(set => set.data.map(point => point.y).join(' '));
    return `x ${ticks('x')}; y ${ticks('y')}; ${curves.join('; ')}; ${data.datasets[0].pointStyle}`;
}

/** Every piece of text that is painted from now on. */
const painted = [];
const fillText = CanvasRenderingContext2D.prototype.fillText;
CanvasRenderingContext2D.prototype.fillText = function(text, ...rest) {
    painted.push(text);
    fillText.call(this, text, ...rest);
};
