// What `compare` found between two runs.

/** @param {Entry} change */
function changeText({percent, verdict, noisy, gate}) {
    const text = isNumber(percent) && (verdict !== 'same' || gate === 'undecided')
        ? `${percent > 0 ? '+' : ''}${percent.toFixed(1)}%`
        : verdict;
    return noisy ? `${text}?` : text;
}

/**
 * Half the wider of the two ranges, as a share of the old value.
 * @param {Entry} change
 */
function changeSpread(change) {
    if (change.unconfirmed || !isNumber(change.percent))
        return undefined;
    if (isNumber(change.percent_uncertainty))
        return change.percent_uncertainty / 100;
    const widest = Math.max(...[change.old, change.new].map(side => side.high - side.low));
    return widest / 2 / Math.abs(change.old.value);
}

/**
 * @param {string} side
 * @returns {Column<Entry>}
 */
function sideColumn(side) {
    /** @param {Entry} change */
    const cell = change => [change[side]?.bound && '≤ ',
        showValue(change, change[side] ?? {},
            {event: change.what, format: getChangeFormat(change)})];
    return column(side, 'number', cell, change => change[side]?.value);
}

/** @param {Entry} change */
function changeName(change) {
    return change.old_kernel ? `${change.old_kernel} → ${fullName(change)}` : fullName(change);
}

/** @param {Entry} change */
function spreadText(change) {
    const share = changeSpread(change);
    return isNumber(share) ? `±${percentText(share)}` : change.unconfirmed && 'unknown';
}

/** @param {Entry} change */
function formatGateReason({percent_low, percent_high, gate_reason}) {
    return isNumber(percent_low) && isNumber(percent_high) && gate_reason
        ? `${percent_low.toFixed(1)}% to ${percent_high.toFixed(1)}%: ${gate_reason}`
        : gate_reason;
}

/** @param {Entry[]} changes */
function changeTable(changes) {
    const gate = (/** @type {Entry} */ change) => change.fails ? 'fails'
        : change.gate === 'undecided'                          ? 'undecided'
                                                               : '';
    /** @type {(Column<Entry>|false)[]} */
    const columns = [
        column('kernel', 'code', changeName),
        changes.some(change => change.place) && column('where', 'text', change => change.place),
        column('what', 'text',
            change => joined(change.what, change.unit !== 'byte' && change.unit)),
        sideColumn('old'),
        sideColumn('new'),
        column('change', 'number', renderChange, change => change.percent),
        createChangeBarColumn(changes),
        column('spread', 'number', spreadText, changeSpread),
        changes.some(gate) &&
            column('gate', 'text',
                one => gate(one) && showStatus(one.fails ? 'error' : 'noisy', gate(one)), gate),
        changes.some(formatGateReason) && column('why', 'prose', formatGateReason),
    ];
    /** @param {Entry} one */
    const text = one =>
        spaced(changeName(one), one.place, one.what, getChangeCategory(one), gate(one));
    const search = {filters: [createCategoryFilter(changes, 'verdict', getChangeCategory)]};
    return table(sortChanges(changes), columns, {noun: 'change', text, search, size: 50});
}

/**
 * @param {View} view
 * @returns {Section|null}
 */
function changesSection(view) {
    const changes = view.all('change');
    const unsure = changes.some(change => change.unconfirmed) &&
        make('p.note',
            'An unknown spread is of a kernel that had under 3 placements, ' +
                'so chance may have made the change.');
    return changes.length > 0 ? {title: 'Changes', body: [changeTable(changes), unsure]}
                              : createEmptyChangesSection(view);
}

/**
 * The head of the page, for a run that is a comparison.
 * @param {Run} run
 */
function comparisonOutline(run) {
    const {machine, end} = run;
    const side = (/** @type {string} */ name) => [name,
        `${machine[name]?.file}, from ${machine[name]?.cpu} on ${machine[name]?.target}`];
    const [status, outcome] = end?.failed ? ['error', 'failed']
        : end?.undecided                  ? ['noisy', 'undecided']
                                          : ['ok', 'passed'];
    const gate =
        isNumber(end?.failed) && showStatus(status, `the gate of ${end.fail_above}% is ${outcome}`);
    return [
        facts([side('old'), side('new')]),
        make('p.tally', renderChangeCounts(run), gate),
        ...renderGateReasons(run),
        ...getComparisonWarnings(run).map(warning => make('p.notice', warning)),
        ...listed(machine.warnings).map(warning => make('p.notice', warning)),
    ];
}
