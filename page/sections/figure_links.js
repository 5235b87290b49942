// Links from the summary's figures to the results that they were derived from.

/**
 * Enters `query` in the search box of `section`, if it has one, and resets its filters.
 * @param {Element} section
 * @param {string} query
 */
function searchSection(section, query) {
    const toolbar = section.querySelector(':scope > .list > .toolbar');
    const box = toolbar?.querySelector('input');
    if (!toolbar || !box)
        return;
    for (const filter of toolbar.querySelectorAll('select'))
        filter.selectedIndex = 0;
    box.value = query;
    box.dispatchEvent(new Event('input'));
}

/**
 * Returns the card that has `title`, and searches for it if it is not on the section's current
 * page.
 * @param {Element} section
 * @param {string} title
 * @returns {HTMLElement|null|undefined}
 */
function revealCard(section, title) {
    const findHeading = () => [...section.querySelectorAll('h3')].find(
        heading => heading.textContent === printable(title));
    for (const query of [title, ''])
        if (!findHeading())
            searchSection(section, query);
    return findHeading()?.closest('article');
}

/**
 * Moves the focus to the plot behind `figure`, or else to its kernel's rows in the table of
 * results.
 * @param {Entry} figure
 */
function focusFigureSource({kernel, name}) {
    let target;
    for (const section of document.querySelectorAll(
             '#sweeps, #scaling, #loaded-latency, #cores, #cache'))
        target ??= revealCard(section, section.id === 'cache' ? name : kernel);
    if (!target) {
        target = document.getElementById('results');
        if (!target)
            return;
        searchSection(target, kernel);
    }
    tag(target, {tabindex: -1}).focus({preventScroll: true});
    target.scrollIntoView();
}

/**
 * @param {Entry} figure
 * @param {string} [label]
 * @returns {HTMLElement}
 */
function renderFigureLink(figure, label = figure.name) {
    const link = tag(make('a', label), {href: '#summary', title: `Show ${figure.kernel}`});
    link.addEventListener('click', event => {
        event.preventDefault();
        // This entry makes the browser's Back button return to the figure.
        history.pushState(null, '');
        focusFigureSource(figure);
    });
    return link;
}

/**
 * @param {string} reason
 * @param {Entry[]} figures that have no value for that reason
 * @param {(figure: Entry) => string} getLabel
 * @returns {HTMLElement}
 */
function renderMissingFigures(reason, figures, getLabel) {
    const links = figures.map(figure => renderFigureLink(figure, getLabel(figure)));
    return make('p.note', `- ${reason}: `, links.flatMap((link, i) => [i > 0 && '; ', link]));
}
