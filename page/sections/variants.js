// The builds of --variant, as ratios to the first build with their intervals.

/**
 * @param {Entry} result
 * @returns {boolean}
 */
function isBaselineVariant(result) {
    return result.variant === result.first_variant;
}

/**
 * @param {Entry} result
 * @returns {string}
 */
function getVariantVerdict(result) {
    const {value, uncertainty = 0} = result.ratio ?? {};
    if (isBaselineVariant(result))
        return 'baseline';
    if (!isNumber(value))
        return 'no ratio';
    if (Math.abs(value - 1) <= uncertainty)
        return 'within uncertainty';
    // Under emulation the ratio is of instructions, and says nothing about speed.
    const [higher, lower] =
        result.ratio.event === 'cycles' && !marksOf(result, result.ratio).emulated
        ? ['slower', 'faster']
        : ['higher', 'lower'];
    return value > 1 ? higher : lower;
}

/**
 * @param {Entry} result
 * @returns {Child}
 */
function renderVariantRatio(result) {
    const {ratio} = result, format = (/** @type {number} */ value) => value.toFixed(3);
    return ratio ? showValue(result, ratio, {event: ratio.event, format})
                 : !isBaselineVariant(result) && showValue(result, {reason: result.message});
}

/**
 * @param {Entry} result
 * @returns {string}
 */
function formatRatioInterval(result) {
    const {value, uncertainty = 0, event} = result.ratio ?? {};
    if (!isNumber(value))
        return '';
    const marks = {...marksOf(result, result.ratio, event), noisy: false};
    const limits = [Math.max(value - uncertainty, 0), value + uncertainty];
    return limits.map(limit => marked(limit.toFixed(3), marks)).join(' to ');
}

/**
 * @param {Entry[]} results
 * @returns {Column<Entry>}
 */
function createRatioBarColumn(results) {
    const ratios = results.map(result => result.ratio).filter(ratio => isNumber(ratio?.value));
    const scale = createRatioScale(ratios.map(ratio => ratio.value));
    const renderBar = (/** @type {Entry} */ result) => {
        const {value = 1, uncertainty} = result.ratio ?? {};
        const isConfirmed = Math.abs(value - 1) > (uncertainty ?? 0);
        return renderRatioBar(scale, {value, uncertainty, isConfirmed});
    };
    return column('lower | higher', 'graphic', renderBar, result => result.ratio?.value);
}

/**
 * @param {View} view
 * @returns {Section|null}
 */
function createVariantsSection(view) {
    const results = view.all('result').filter(result => result.variant);
    if (results.length === 0)
        return null;
    const getKey = (/** @type {Entry} */ result) =>
        joined(result.kernel, paramsText(result), view.where(result), companyText(result));
    const groups = [...groupBy(results, getKey).values()];
    const events = new Map(groups.flatMap(group => {
        const event = group.find(result => result.ratio?.event)?.ratio.event ?? 'cycles';
        return group.map(result => [result, event]);
    }));
    const getCount = (/** @type {Entry} */ result) => result.counts?.[events.get(result)] ?? {};
    const renderCount = (/** @type {Entry} */ result) => [showValue(result, getCount(result),
                                                              {event: events.get(result)}),
        make('span.unit', events.get(result))];
    /** @type {(Column<Entry>|false)[]} */
    const columns = [
        column('kernel', 'code', result => showKernel({...result, variant: ''}),
            result => result.kernel),
        column('variant', 'text', result => make('strong', result.variant),
            result => result.variant),
        ...placeColumns(view, (/** @type {Entry} */ result) => result, results),
        column('count', 'number', renderCount, result => getCount(result).value),
        column('ratio', 'number', renderVariantRatio, result => result.ratio?.value),
        column('interval', 'number', formatRatioInterval, result => result.ratio?.uncertainty),
        createRatioBarColumn(results),
        column('verdict', 'text',
            result => getVariantVerdict(result) + (result.ratio?.noisy ? '?' : '')),
    ];
    const text = (/** @type {Entry} */ result) =>
        spaced(identity(view, result), getVariantVerdict(result));
    return {
        title: 'Variants',
        about: 'Each build over the first. The bar starts at a ratio of 1, on a log scale, and ' +
            'the line across its end is the interval.',
        body: [table(groups.flat(), columns, {noun: 'build', text})],
    };
}
