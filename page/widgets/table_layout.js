// Keeps a table's headings and row names visible at every width. tables.css has the other half.

/**
 * Gives each cell of `row` its column's title, which a narrow window shows beside the value.
 * @param {HTMLElement} row
 * @param {string[]} titles
 * @returns {HTMLElement} `row`
 */
function labelCells(row, titles) {
    for (const [i, cell] of [...row.querySelectorAll('td')].entries())
        if (i > 0 && titles[i] && cell.textContent.trim())
            tag(cell, {'data-label': titles[i]});
    return row;
}

/**
 * A sticky heading follows the nearest scroll container. So `container` scrolls only if its table
 * overflows it, and offsetTableHeadings() then moves the heading instead.
 * @param {HTMLElement} container
 * @returns {HTMLElement} `container`
 */
function observeTableOverflow(container) {
    const content = /** @type {HTMLElement} */ (container.firstElementChild);
    const observer = new ResizeObserver(
        () => container.classList.toggle('fits', content.offsetWidth <= container.clientWidth + 1));
    observer.observe(container);
    observer.observe(content);
    return container;
}

/** Moves the heading of each table that scrolls horizontally to the top of the viewport. */
function offsetTableHeadings() {
    const viewportTop = Math.max(...[...document.querySelectorAll('.top, nav')]
            .map(bar => bar.getBoundingClientRect())
            .filter(bounds => bounds.width > innerWidth / 2)
            .map(bounds => bounds.bottom));
    for (const heading of document.querySelectorAll('thead')) {
        const container = heading.closest('.list > .scroll:not(.fits)');
        if (!container || heading.closest('.detail'))
            continue;
        const {top, height} = container.getBoundingClientRect();
        const offset = Math.min(viewportTop - top - 1, height - 2 * heading.offsetHeight);
        heading.style.setProperty('--offset', `${Math.max(offset, 0)}px`);
    }
}
