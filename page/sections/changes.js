// The order, direction and counts of a comparison's changes, and why its gate did not pass.

const CHANGE_VERDICTS = ['higher', 'lower', 'same', 'lost', 'removed', 'added'];

/**
 * @param {Entry} change
 * @returns {boolean}
 */
function hasDirection(change) {
    return change.verdict === 'higher' || change.verdict === 'lower';
}

/**
 * @param {Entry} change
 * @returns {string} its verdict, unless chance may have made the change
 */
function getChangeCategory(change) {
    return change.unconfirmed && hasDirection(change) ? 'unconfirmed' : change.verdict;
}

/**
 * Returns `changes` with the gate's failures first, then by category, and then largest first.
 * @param {Entry[]} changes
 * @returns {Entry[]}
 */
function sortChanges(changes) {
    /** @type {Record<string, number>} */
    const ranks = {lost: 1, higher: 2, lower: 2, unconfirmed: 3, same: 4};
    const getRank = (/** @type {Entry} */ change) =>
        change.fails ? 0 : ranks[getChangeCategory(change)] ?? 5;
    // A change from zero has no percentage, and is larger than any other.
    const getSize = (/** @type {Entry} */ change) =>
        Math.abs(change.percent ?? (hasDirection(change) ? Number.MAX_VALUE : 0));
    return changes.toSorted((a, b) => getRank(a) - getRank(b) || getSize(b) - getSize(a));
}

/**
 * @param {Entry} change
 * @returns {Child[]}
 */
function renderChange(change) {
    if (!hasDirection(change))
        return [changeText(change)];
    const arrows = change.unconfirmed ? '△▽' : '▲▼', category = getChangeCategory(change);
    const text = `${arrows[change.verdict === 'higher' ? 0 : 1]} ${changeText(change)}`;
    const badge = category === 'unconfirmed' && make('span.badge.off', category);
    return [badge, badge && ' ', make(`span.change.${category}`, text)];
}

/**
 * @param {Entry[]} changes
 * @returns {Column<Entry>|false} false if none has a bar to draw
 */
function createChangeBarColumn(changes) {
    const getRatio = (/** @type {Entry} */ change) => 1 + change.percent / 100;
    const hasBar = (/** @type {Entry} */ change) =>
        hasDirection(change) && isNumber(change.percent);
    const scale = createRatioScale(changes.filter(hasBar).map(getRatio));
    const renderBar = (/** @type {Entry} */ change) => hasBar(change) &&
        renderRatioBar(scale, {value: getRatio(change), isConfirmed: !change.unconfirmed});
    return changes.some(hasBar) &&
        column('size', 'graphic', renderBar,
            change => hasBar(change) ? Math.abs(change.percent) : undefined);
}

/**
 * Returns the formatter of a change's old and new values.
 * @param {Entry} change
 * @returns {(value: number) => string}
 */
function getChangeFormat(change) {
    if (change.unit === 'yes/no')
        return figureStyle(change, 0).format;
    return change.unit === 'byte' ? bytesText : fixedText;
}

/**
 * Returns a badge for each category. The tally counts unconfirmed changes as higher or lower.
 * @param {Run} run a comparison
 * @returns {HTMLElement[]}
 */
function renderChangeCounts({entries, end}) {
    const unconfirmed = entries.filter(change => getChangeCategory(change) === 'unconfirmed');
    /** @type {Record<string, number>} */
    const counts = Object.fromEntries(CHANGE_VERDICTS.map(name => [name, end?.[name] ?? 0]));
    for (const change of unconfirmed)
        counts[change.verdict]--;
    Object.assign(counts,
        {unconfirmed: unconfirmed.length, noisy: end?.noisy, undecided: end?.undecided});
    return Object.entries(counts).filter(([, count]) => count > 0).map(([name,
        count]) => make('span.badge.plain', `${name}: ${count.toLocaleString('en')}`));
}

/**
 * Returns true if a side of a comparison was emulated. Records of 0.2.0 have no `emulated` field.
 * @param {Run} run
 * @param {string} side old or new
 * @returns {boolean}
 */
function isSideEmulated({machine, entries}, side) {
    return Boolean(machine[side]?.emulated) || /^qemu\b/.test(machine[side]?.target) ||
        entries.some(change => change[side]?.source === 'emulated');
}

/**
 * @param {Run} run a comparison
 * @returns {string[]} its warnings about emulated and incomplete runs
 */
function getComparisonWarnings(run) {
    const {machine, end} = run, sides = ['old', 'new'];
    const formatSides = (/** @type {string[]} */ names) => names.length === 2 ? 'both runs'
        : names.length ? `the ${names[0]} run`
                       : 'a run';
    const emulated = sides.filter(side => isSideEmulated(run, side));
    const incomplete = formatSides(sides.filter(side => machine[side]?.incomplete));
    return [
        emulated.length > 0 && `EMULATED in ${formatSides(emulated)}, so no timing there is real.`,
        end?.incomplete &&
            spaced(`Records of ${incomplete} are missing or damaged, as in a truncated file.`,
                end.failed > 0 && 'An incomplete run fails the gate.'),
    ].filter(Boolean);
}

/**
 * @param {Run} run a comparison
 * @returns {HTMLElement[]} a notice for each reason that failed its gate or left it undecided
 */
function renderGateReasons({entries}) {
    const changes = entries.filter(change => change.gate_reason);
    return [...groupBy(changes, change => change.gate_reason)].map(([reason, group]) => {
        const {fails} = group[0], outcome = fails ? 'Failed' : 'Undecided';
        return make(fails ? 'p.notice.bad' : 'p.notice',
            `${outcome} for ${counted(group.length, 'number')}: ${reason}.`);
    });
}

/**
 * Returns the section of comparisons that list no change.
 * @param {View} view
 * @returns {Section|null}
 */
function createEmptyChangesSection(view) {
    const tallies =
        view.runs.flatMap(run => run.machine.type === 'comparison' && run.end ? [run.end] : []);
    if (tallies.length === 0)
        return null;
    const getTotal = (/** @type {string[]} */...names) =>
        tallies.flatMap(end => names.map(name => end[name] ?? 0)).reduce((a, b) => a + b);
    // A gate on builds counts every change, but lists only those that do not pass.
    const headline = getTotal('higher', 'lower', 'lost') > 0
        ? 'No change fails the gate'
        : 'No number changed by more than its spread';
    const unmatchedCount = getTotal('added', 'removed');
    const details = spaced(`${counted(getTotal('same', 'higher', 'lower'), 'number')} compared.`,
        unmatchedCount > 0 && `${counted(unmatchedCount, 'number')} in only one run.`,
        'Give --all to list them.');
    const body = make('article.card', make('p.verdict', headline), make('p.muted', details));
    return {title: 'Changes', body: [body]};
}
