// The figures that a portrait draws from its curves.

/**
 * @param {Entry} figure
 * @param {number} value
 * @param {Marks} marks
 */
function figureText(figure, value, marks) {
    const {format, unit} = figureStyle(figure, value);
    return spaced(marked(format(value), marks), unit);
}

/**
 * @param {Child} name
 * @param {string} note
 * @param {Child} value
 * @param {Child} unit
 */
function figureLine(name, note, value, unit) {
    return make('div.figure', make('span', name), make('b', value), make('span.muted', unit),
        note && make('small', note));
}

/** @param {Entry} figure */
function claimText(figure) {
    if (!isNumber(figure.claim))
        return '';
    const plain = {estimate: false, emulated: false, noisy: false};
    return `the CPU claims ${figureText({...figure, step: 0}, figure.claim, plain)}`;
}

/** @param {Entry} figure with a value */
function figureRow(figure) {
    const {format, unit, lastDigit} =
        figure.text ? getTextFigureStyle(figure) : figureStyle(figure, Number(figure.value));
    const {confirmed, uncertainty = 0} = figure;
    const check =
        confirmed && `${confirmed.verdict === 'yes' ? '' : 'not '}confirmed by ${confirmed.event}`;
    const within = uncertainty > lastDigit / 2 && `±${format(uncertainty)}`;
    const line = figureLine(renderFigureLink(figure), joined(claimText(figure), check, figure.note),
        showValue(figure, figure, {format}), spaced(within, unit));
    return tag(line, {title: `From ${figure.kernel}`});
}

/**
 * Those with no value share a line for each reason.
 * @param {View} view
 * @param {Entry[]} figures of one group
 */
function groupCard(view, figures) {
    const known = figures.filter(figure => isNumber(figure.value));
    const missing = groupBy(figures.filter(one => !isNumber(one.value)), figure => figure.reason);
    const name = (/** @type {Entry} */ one) =>
        spaced(one.name, claimText(one) && `(${claimText(one)})`);
    const reasons = [...missing].map(([reason, all]) => renderMissingFigures(reason, all, name));
    return card(figures[0].group || 'figures', view.where(figures[0]), [],
        make('div.figures', known.map(figureRow)), reasons);
}

/**
 * @param {View} view
 * @returns {Section|null}
 */
function summarySection(view) {
    const groups = [...groupBy(view.all('figure'), one => `${one.group} ${view.where(one)}`)];
    if (groups.length === 0)
        return null;
    /** @param {[string, Entry[]]} group */
    const text = ([name, figures]) => `${name} ${figures.map(figure => figure.name)}`;
    const how = {noun: 'group', size: 10, text, kind: 'stack'};
    return {title: 'Summary', body: [gallery(groups, how, group => groupCard(view, group[1]))]};
}
