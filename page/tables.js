// Tables that sort and search, and whose rows may open.

/**
 * @template T
 * @typedef {object} Column
 * @property {string} title
 * @property {string} kind a class of tables.css: text, number, code, prose or meter
 * @property {(row: T) => Child|Child[]} cell
 * @property {(row: T) => string|number|undefined} key to sort by
 */

/**
 * @template [T=Entry]
 * @param {string} title
 * @param {string} kind
 * @param {Column<T>['cell']} cell
 * @param {Column<T>['key']} [key] if the cell is more than text
 * @returns {Column<T>}
 */
function column(title, kind, cell, key = row => String(cell(row) || '').toLowerCase()) {
    return {title, kind, cell, key};
}

/**
 * The columns for a record's run and core, where those vary.
 * @template T
 * @param {View} view
 * @param {(row: T) => Entry} entryOf
 * @param {T[]} [rows] of which some may be of a group of cores
 * @returns {(Column<T>|false)[]}
 */
function placeColumns(view, entryOf, rows = []) {
    const cpu = (/** @type {T} */ row) => coreLabel(entryOf(row));
    const run = (/** @type {T} */ row) => entryOf(row).run.number;
    return [
        view.runs.length > 1 && column('run', 'number', run, run),
        (view.runs.some(hasCores) || rows.map(entryOf).some(hasCpuGroup)) &&
            column('cpu', 'number', cpu, row => entryOf(row).cpu),
    ];
}

/**
 * Rows with no value come last in either direction.
 * @template T
 * @param {T[]} rows
 * @param {Column<T>} by
 * @param {number} direction 1 or -1
 */
function sortRows(rows, by, direction) {
    const keyed = rows.map(row => ({row, key: by.key(row) ?? ''}));
    const known = keyed.filter(({key}) => key !== '');
    known.sort((a, b) => a.key < b.key ? -direction : a.key > b.key ? direction : 0);
    return known.concat(keyed.filter(({key}) => key === '')).map(({row}) => row);
}

/**
 * Makes a row open and close, by a click anywhere or by the button that its first cell becomes.
 * @param {HTMLElement} line
 * @param {() => Child[]} detail
 */
function makeOpenable(line, detail) {
    const first = line.children[0];
    const opener = tag(make('button.opener', [...first.childNodes]), {'aria-expanded': false});
    first.append(opener);
    line.className = 'opens';
    line.addEventListener('click', event => {
        const selection = getSelection();
        if (event.detail > 0 && !selection?.isCollapsed && selection?.containsNode(line, true))
            return;
        const wasOpen = opener.getAttribute('aria-expanded') === 'true';
        tag(opener, {'aria-expanded': !wasOpen});
        if (wasOpen)
            return line.nextSibling?.remove();
        const cell = tag(make('td', make('div', detail())), {colspan: line.children.length});
        line.after(make('tr.detail', cell));
    });
}

/**
 * A heading sorts upward, then downward, and then gives the first order back.
 * @template T
 * @param {Column<T>} by
 * @param {(sort: (rows: T[]) => T[]) => void} sortBy
 */
function sortingHeading(by, sortBy) {
    const heading = tag(make(`th.${by.kind}`, button('button', by.title, turn)), {scope: 'col'});
    function turn() {
        const was = heading.getAttribute('aria-sort');
        heading.parentElement?.querySelector('[aria-sort]')?.removeAttribute('aria-sort');
        if (was === 'descending')
            return sortBy(rows => rows);
        tag(heading, {'aria-sort': was ? 'descending' : 'ascending'});
        sortBy(rows => sortRows(rows, by, was ? -1 : 1));
    }
    return heading;
}

/**
 * @template T
 * @param {T[]} rows
 * @param {(Column<T>|false)[]} wanted
 * @param {object} how
 * @param {string} how.noun
 * @param {(row: T) => string} how.text to search
 * @param {(row: T) => Child[]} [how.detail] what a row opens to show
 * @param {number} [how.size] of a page
 * @param {Partial<SearchOptions<T>>} [how.search]
 */
function table(rows, wanted, {noun, text, detail, search, size = 25}) {
    const columns = wanted.filter(one => one !== false);
    const body = make('tbody');
    /** @param {T} row */
    function drawRow(row) {
        const line = make('tr', columns.map(({kind, cell}) => make(`td.${kind}`, cell(row))));
        if (detail)
            makeOpenable(line, () => detail(row));
        return labelCells(line, columns.map(({title}) => title));
    }
    const draw = (/** @type {T[]} */ page) => fill(body, page.map(drawRow));
    const {bar, sortBy} = pager(rows, {noun, size, text, draw, ...search});
    const head = make('thead', make('tr', columns.map(by => sortingHeading(by, sortBy))));
    return make('div.list', bar,
        observeTableOverflow(make('div.scroll', make('table', head, body))));
}

/**
 * Numbers between a first column that names them and a last that may explain.
 * @param {string[]} titles
 * @param {(Child|Child[])[][]} rows
 */
function smallTable(titles, rows) {
    const kinds = ['text', ...titles.slice(2).fill('number'), 'prose'];
    const head = make('tr', titles.map((title, i) => make(`th.${kinds[i]}`, title)));
    const body = rows.map(row => make('tr', row.map((cell, i) => make(`td.${kinds[i]}`, cell))));
    body.forEach(line => labelCells(line, titles));
    return make('div.scroll', make('table.small', make('thead', head), make('tbody', body)));
}
