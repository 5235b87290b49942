// Menus that choose what a card draws.

/** @typedef {{label: string, render: () => Child|Child[]}} ViewChoice */

/**
 * Returns a body that shows the first of `choices`, and a menu if there are several.
 * @param {string} label the accessible name of the menu
 * @param {ViewChoice[]} choices
 * @returns {{control: Child, body: HTMLElement}}
 */
function createViewSelector(label, choices) {
    const body = make('div');
    const showChoice = (/** @type {number} */ index) => fill(body, choices[index].render());
    showChoice(0);
    const labels = choices.map(choice => choice.label);
    return {control: choices.length > 1 && menu(label, labels, showChoice), body};
}

/**
 * Returns the first of `choices`, below a menu if there are several.
 * @param {string} label
 * @param {ViewChoice[]} choices
 * @returns {HTMLElement}
 */
function renderChoices(label, choices) {
    const {control, body} = createViewSelector(label, choices);
    return control ? make('div', make('div.controls.choices', control), body) : body;
}

/**
 * Divides `curves` into pages that have a colour for each curve.
 * @template T
 * @param {[string, T][]} curves each with its label
 * @param {(page: [string, T][]) => Child} renderPage
 * @returns {ViewChoice[]}
 */
function getCurvePages(curves, renderPage) {
    return Array.from({length: Math.ceil(curves.length / SERIES_COLOURS)}, (_, index) => {
        const first = index * SERIES_COLOURS, page = curves.slice(first, first + SERIES_COLOURS);
        const range = `curves ${first + 1}–${first + page.length} of ${curves.length}`;
        return {
            label: curves.length > SERIES_COLOURS ? range : 'curves',
            render: () => renderPage(page)
        };
    });
}

/**
 * @template T
 * @param {[string, T][]} curves
 * @param {(page: [string, T][]) => Child} renderPage
 * @returns {HTMLElement}
 */
function renderCurvePages(curves, renderPage) {
    return renderChoices('Curves', getCurvePages(curves, renderPage));
}

/**
 * @param {Point[]} points
 * @returns {Child[]} the caption's remarks on those that are noisy or have no value
 */
function getPointRemarks(points) {
    const missingCount = points.filter(point => Number.isNaN(point.y)).length;
    return [
        points.some(point => point.marks.noisy && !Number.isNaN(point.y)) && '× noisy',
        missingCount > 0 && `- ${counted(missingCount, 'point')} with no value`,
    ];
}
