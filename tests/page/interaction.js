// Operates a page's controls and inspects its layout, for tests/command/page_pictures.bats.

/** Selects the option that starts with `prefix` in the menu of `scope` that has one. */
function selectOption(scope, prefix) {
    const option = named(`${scope} option`, prefix);
    option.selected = true;
    option.parentElement.dispatchEvent(new Event('change'));
    return waitForFrame();
}

/** Resolves after pending charts, resize observers and scroll handlers have run. */
async function waitForFrame() {
    await new Promise(resolve => setTimeout(resolve));
    await new Promise(requestAnimationFrame);
    await new Promise(requestAnimationFrame);
}

/** Returns a selector of the first card in `section` that has the heading `title`. */
function selectCard(section, title) {
    const heading =
        [...document.querySelectorAll(`${section} h3`)].find(one => one.textContent === title);
    heading.closest('article').dataset.title = title;
    return `${section} [data-title="${title}"]`;
}

/** Returns the names of the rows that `query` finds in the table of `section`, in order. */
function findRows(section, query) {
    search(section, query);
    return `[${texts(`${section} tbody td:first-child`).join('; ')}]`;
}

/** Returns the points of each dataset in the chart at `index` in `scope`, as x:y. */
function getChartPoints(scope, index = 0) {
    const {data} = Chart.getChart(document.querySelectorAll(`${scope} canvas`)[index]);
    return data.datasets.map(set => `[${set.data.map(({x, y}) => `${x}:${y}`).join(' ')}]`)
        .join('');
}

/** Returns the colour that the heat map of `scope` has in a cell of its `size` by `size` grid. */
function getCellColour(scope, size, row, column) {
    const canvas = document.querySelector(`${scope} canvas`), cellPixels = canvas.width / size;
    // Chromium logs a warning if a canvas is read twice, so this reads a copy.
    const context = new OffscreenCanvas(1, 1).getContext('2d');
    context.drawImage(canvas, -column * cellPixels, -row * cellPixels);
    const {data} = context.getImageData(0, 0, 1, 1);
    return `#${data.slice(0, 3).reduce((rgb, part) => rgb * 256 + part).toString(16)}`;
}

/** Returns the left and right ends of the elements of `selector`, in percent of their parent. */
function getSpans(selector) {
    return [...document.querySelectorAll(selector)].map(({style}) => {
        const left = parseFloat(style.left);
        return `${Math.round(left)}-${Math.round(left + parseFloat(style.width))}`;
    });
}

/** Returns the text of the elements of `selector` that extend beyond their card or table. */
function findClippedText(selector) {
    const isClipped = element => {
        const range = document.createRange();
        range.selectNodeContents(element);
        const {right} = element.closest('.scroll, .card').getBoundingClientRect();
        return range.getBoundingClientRect().right > Math.min(right, innerWidth);
    };
    const elements = [...document.querySelectorAll(selector)];
    return `${elements.length > 0}[${elements.filter(isClipped).map(one => one.textContent)}]`;
}

/** Scrolls to the end of the table of `section`, and returns the visible heading and row name. */
async function getPinnedCells(section) {
    const container = document.querySelector(`${section} .scroll`);
    scrollBy(0, container.getBoundingClientRect().top + 200);
    container.scrollLeft = container.scrollWidth;
    await waitForFrame();
    const getVisibleText = cell => {
        const {left, top} = cell.getBoundingClientRect();
        return cell.contains(document.elementFromPoint(left + 4, top + 4)) && cell.textContent;
    };
    const cells = ['th', 'tbody tr:nth-child(12) td'].map(one => container.querySelector(one));
    return `${container.scrollLeft > 0 ? 'scrolls' : 'fits'}:${cells.map(getVisibleText)}`;
}
