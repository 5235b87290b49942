// Long lists. Each draws one page of its items, so its size hardly affects its speed.

const SEARCH_FROM = 9;

/**
 * A search box, a count and the buttons that turn pages.
 * @template T
 * @param {T[]} items
 * @param {SearchOptions<T> & {size: number, draw: (page: T[]) => void}} how size is of a page
 */
function pager(items, {noun, size, draw, ...search}) {
    let found = items, sorted = items, first = 0;
    let order = (/** @type {T[]} */ list) => list;
    const count = tag(make('span.count'), {role: 'status'});
    const back = button('button', 'Previous', () => turn(first - size));
    const next = button('button', 'Next', () => turn(first + size));

    /** @param {number} to */
    function turn(to) {
        if (to < 0 || (to > 0 && to >= sorted.length))
            return;
        first = to;
        const last = Math.min(first + size, sorted.length);
        const range = sorted.length > size && `${first + 1}–${last} of `;
        fill(count, range, counted(sorted.length, noun), found.length < items.length && ' found');
        // A button that is truly disabled would drop the keyboard's focus.
        tag(back, {'aria-disabled': first === 0}).hidden = sorted.length <= size;
        tag(next, {'aria-disabled': last === sorted.length}).hidden = sorted.length <= size;
        draw(sorted.slice(first, last));
    }

    function update(matches = found, sort = order) {
        found = matches;
        order = sort;
        sorted = order(found);
        turn(0);
    }

    update();
    const bar = items.length >= Math.min(SEARCH_FROM, size + 1) &&
        make('div.toolbar', createSearchControls(items, {noun, ...search}, update), count, back,
            next);
    return {bar, sortBy: (/** @type {typeof order} */ sort) => update(found, sort)};
}

/**
 * @template T
 * @param {T[]} items
 * @param {{noun: string, size: number, text: (item: T) => string, kind?: string}} how
 * @param {(item: T) => HTMLElement} draw
 */
function gallery(items, {kind = 'grid', ...how}, draw) {
    const cards = make(`div.${kind}`);
    const {bar} = pager(items, {...how, draw: page => fill(cards, page.map(draw))});
    return make('div.list', bar, cards);
}

/**
 * A section with a card for each record.
 * @param {View} view
 * @param {Entry[]} entries
 * @param {{title: string, about?: string, noun: string, size: number, kind?: string}} how
 * @param {(view: View, entry: Entry) => HTMLElement} draw
 * @returns {Section|null}
 */
function cardsSection(view, entries, {title, about, ...how}, draw) {
    if (entries.length === 0)
        return null;
    /** @param {Entry} entry */
    const text = entry => spaced(identity(view, entry), entry.verdict, entry.event);
    return {title, about, body: [gallery(entries, {...how, text}, entry => draw(view, entry))]};
}

/**
 * @param {View} view
 * @param {Entry} entry
 * @param {Child|Child[]} controls
 * @param {(Child|Child[])[]} body
 */
function entryCard(view, entry, controls, ...body) {
    return card(fullName(entry), joined(view.where(entry), companyText(entry)), controls, ...body);
}
