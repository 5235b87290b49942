// Where a kernel's events fell: by call stack, function, source line and instruction.

/** @typedef {Record<string, any>} Spot a place in the code, with its samples */

const PROFILE_LEVELS = ['function', 'line', 'instruction'];

/**
 * @param {string} level
 * @returns {Column<Spot>[]}
 */
function spotColumns(level) {
    if (level === 'function')
        return [column('function', 'code', spot => spot.name)];
    const place = (/** @type {Spot} */ spot) => `${spot.file}`.split('/').pop() + ':';
    if (level === 'line') {
        return [
            column('line', 'code', spot => place(spot) + spot.line,
                spot => place(spot) + `${spot.line}`.padStart(9)),
            column('source', 'code', spot => spot.text),
        ];
    }
    return [
        column('offset', 'number', spot => `0x${spot.offset.toString(16)}`, spot => spot.offset),
        column('instruction', 'code', spot => spot.text),
        column('function', 'code', spot => spot.function),
    ];
}

/**
 * @param {Entry} profile
 * @param {string} level
 */
function spotTable(profile, level) {
    const spots = listed(profile[`${level}s`]), all = Number(profile.samples);
    const marks = marksOf(profile, profile, profile.event);
    const share = (/** @type {number} */ samples) => marked(percentText(samples / all), marks);
    const error = (/** @type {Spot} */ spot) => Math.max(samplingError(spot.samples, all), 0.001);
    const names = spotColumns(level);
    /** @type {(Column<Spot>|false)[]} */
    const columns = [
        column('self', 'meter', spot => meter(spot.samples / all, share(spot.samples)),
            spot => spot.samples),
        column('±', 'number', spot => percentText(error(spot)), error),
        spots.some(spot => spot.total) &&
            column('with callees', 'number', spot => share(spot.total), spot => spot.total),
        ...names,
    ];
    const text = (/** @type {Spot} */ spot) => names.map(name => name.cell(spot)).join(' ');
    return table(spots, columns, {noun: level, size: 15, text});
}

/**
 * @param {View} view
 * @param {Entry} profile
 */
function profileCard(view, profile) {
    const marks = marksOf(profile, profile, profile.event), list = make('div.spots');
    const precise = renderPreciseProfile(profile);
    const levels = PROFILE_LEVELS.filter(level => !precise && profile[`${level}s`]?.length > 0);
    const show = (/** @type {number} */ index) =>
        fill(list, levels[index] && spotTable(profile, levels[index]));
    show(0);
    const period = `one for about every ${profile.period} ${
        profile.unit ?? profile.period_event ?? profile.event}`;
    const about = joined(counted(Number(profile.samples), 'sample'), period, profile.method,
        marksText(marks));
    const broken = profile.broken > 0 &&
        'Shares with callees are lower bounds: in ' +
            `${counted(Number(profile.broken), 'sample')} a caller was not found.`;
    return entryCard(view, profile, make('span.muted', about), precise,
        profile.stacks?.length > 0 && flameGraph(profile.stacks, marks),
        levels.length > 1 && tabs(levels.map(level => `By ${level}`), show), list,
        notes('± is the sampling error, at 95% confidence.', broken, profile.note));
}

/** @param {View} view */
function profilesSection(view) {
    const how = {title: 'Profiles', noun: 'profile', size: 4, kind: 'stack'};
    return cardsSection(view, view.all('profile'), how, profileCard);
}
