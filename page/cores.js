// A heat map of a kernel's time on each pair of cores.

/**
 * In time, since the two cores' cycles may differ in length.
 * @param {Entry} result
 * @returns {Quantity}
 */
function pairTime(result) {
    return result.outputs?.time ?? {reason: result.message};
}

/**
 * @param {View} view
 * @param {Entry[]} results
 */
function heatCard(view, results) {
    const [first] = results;
    return card(fullName(first), joined(view.runs.length > 1 && `run ${first.run.number}`), [],
        renderPairHeatMap(results));
}

/**
 * @param {View} view
 * @returns {Section|null}
 */
function coresSection(view) {
    const pairs = view.all('result').filter(result => result.with?.pair);
    const maps = [...groupBy(pairs, result => `${fullName(result)} run ${result.run.number}`)];
    if (maps.length === 0)
        return null;
    return {
        title: 'Core to core',
        body: [gallery(maps, {noun: 'map', size: 4, text: ([name]) => name, kind: 'stack'},
            ([, results]) => heatCard(view, results))],
    };
}
