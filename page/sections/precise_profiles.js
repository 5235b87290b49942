// The tables of `profile --memory-access` and `profile --branches`.

/** @typedef {{label: string, rows: Spot[], noun: string, columns: Column<Spot>[]}} ProfileTable */

/**
 * @param {Entry} profile
 * @param {string} text
 * @returns {string} `text` with the marks of the profile's samples
 */
function markProfileValue(profile, text) {
    return marked(text, marksOf(profile, profile));
}

/**
 * Returns the columns of a fraction and its sampling error.
 * @param {Entry} profile
 * @param {string} title
 * @param {(row: Spot) => number} getFraction
 * @param {(row: Spot) => number} getSampleCount the independent samples behind the fraction
 * @returns {Column<Spot>[]}
 */
function createFractionColumns(profile, title, getFraction, getSampleCount) {
    const getError = (/** @type {Spot} */ row) =>
        Math.max(samplingError(getFraction(row) * getSampleCount(row), getSampleCount(row)), 0.001);
    const renderMeter = (/** @type {Spot} */ row) =>
        meter(getFraction(row), markProfileValue(profile, percentText(getFraction(row))));
    return [
        column(title, 'meter', renderMeter, getFraction),
        column('±', 'number', row => percentText(getError(row)), getError),
    ];
}

/**
 * @param {Entry} profile
 * @param {ProfileTable[]} tables
 * @param {Column<Spot>[]} valueColumns which follow the first column of each table
 * @returns {Child[]} a tab for each table that has rows
 */
function renderProfileTables(profile, tables, valueColumns) {
    const available = tables.filter(({rows}) => rows.length > 0), body = make('div.spots');
    const showTable = (/** @type {number} */ index) => {
        const {rows, noun, columns: [first, ...others]} = available[index];
        const text = (/** @type {Spot} */ row) =>
            spaced(...[first, ...others].map(({cell}) => make('td', cell(row)).textContent));
        fill(body, table(rows, [first, ...valueColumns, ...others], {noun, size: 15, text}));
    };
    if (available.length === 0)
        return notes(`- No sample fell in ${profile.memory?.range?.name ?? 'the kernel'}.`);
    showTable(0);
    return [available.length > 1 && tabs(available.map(({label}) => label), showTable), body];
}

/**
 * Draws where in a buffer its samples fell, from its start on the left.
 * @param {Spot} buffer
 * @returns {Child}
 */
function renderBufferMap({map, map_step}) {
    const counts = listed(map), maxCount = Math.max(...counts);
    const parts = counts.map((count, i) => {
        const part = make('i');
        part.style.height = count > 0 ? `max(${100 * count / maxCount}%, 1px)` : '0';
        const title = `${counted(count, 'sample')} from offset ${bytesText(i * map_step)}`;
        return tag(part, {title});
    });
    return counts.length > 0 && make('span.buffer-map', parts);
}

/**
 * @param {Entry} profile
 * @returns {ProfileTable[]}
 */
function getMemoryTables(profile) {
    const {memory} = profile;
    /** @type {(title: string) => Column<Spot>} */
    const createNameColumn = title => column(title, 'code', row => row.name);
    /** @type {Column<Spot>} */
    const size =
        column('size', 'number', row => row.size > 0 && bytesText(row.size), row => row.size);
    const formatSources = (/** @type {Spot} */ {sources = {}, samples}) =>
        joined(...Object.entries(sources).map(([name,
            count]) => `${name} ${markProfileValue(profile, percentText(count / samples))}`));
    const formatOffset = (/** @type {Spot} */ {buffer, offset, symbol}) => joined(
        buffer && (isNumber(offset) ? `${buffer}+0x${offset.toString(16)}` : buffer), symbol);
    /** @type {[string, string, Column<Spot>[]][]} */
    const layouts = [
        [
            'buffer', 'buffers',
            [
                createNameColumn('buffer'), size,
                column('by offset', 'graphic', renderBufferMap, () => undefined),
                column('sources', 'prose', formatSources)
            ]
        ],
        ['data source', 'sources', [createNameColumn('data source')]],
        ['symbol', 'symbols', [createNameColumn('symbol'), size]],
        [
            'cache line', 'cache_lines',
            [column('address', 'code', row => row.address), column('in', 'code', formatOffset)]
        ],
        ['line', 'lines', spotColumns('line')],
        ['instruction', 'instructions', spotColumns('instruction')],
    ];
    return layouts.map(([noun, field, columns]) =>
                           ({label: `By ${noun}`, noun, rows: listed(memory[field]), columns}));
}

/**
 * @param {Entry} profile
 * @param {string} title
 * @param {Spot[]} rows
 * @param {(row: Spot) => string} getLabel
 * @returns {Child} bars of each row's share of the samples in `rows`
 */
function renderSampleShares(profile, title, rows, getLabel) {
    const total = rows.reduce((sum, row) => sum + row.samples, 0);
    const bars = rows.map(row => {
        const value = row.samples / total;
        return {label: getLabel(row), value, text: markProfileValue(profile, percentText(value))};
    });
    return total > 0 && make('div', make('h4', title), renderBarList(bars, 1));
}

/**
 * @param {Entry} profile
 * @returns {Child[]}
 */
function renderMemoryProfile(profile) {
    const {memory} = profile, {range} = memory, sampleCount = Number(profile.samples);
    const latency = memory.latency === 'miss' ? 'miss latency' : 'latency';
    const getLatency = (/** @type {Spot} */ row) => row.timed ? row.cycles / row.timed : undefined;
    const getTlbRate = (/** @type {Spot} */ row) => row.tlb_misses / row.samples;
    const renderLatency = (/** @type {Spot} */ row) => showValue(profile,
        {value: getLatency(row), source: profile.source, reason: 'no load was timed'},
        {format: cycles => cycles.toFixed(1)});
    const valueColumns = [
        ...createFractionColumns(profile, 'loads', row => row.samples / sampleCount,
            () => sampleCount),
        column(`mean ${latency}`, 'number', renderLatency, getLatency),
        column('TLB misses', 'number',
            row => markProfileValue(profile, percentText(getTlbRate(row))), getTlbRate),
    ];
    const sources = renderSampleShares(profile, 'Loads by data source', listed(memory.sources),
        row => row.name);
    const latencies = renderSampleShares(profile, `Timed loads by ${latency}`,
        listed(memory.latencies), row => `${row.min}–${row.max} cycles`);
    return [
        range &&
            make('p', `Only the loads in ${range.name}: ${sampleCount} of ${range.loads} sampled.`),
        make('div.grid', sources, latencies),
        ...renderProfileTables(profile, getMemoryTables(profile), valueColumns),
        ...notes(memory.cache_line_count > listed(memory.cache_lines).length &&
            `The table of cache lines has the top ${memory.cache_lines.length} of ${
                counted(memory.cache_line_count, 'cache line')}.`),
    ];
}

/**
 * @param {Spot|undefined} instruction
 * @returns {string}
 */
function formatBranchEnd(instruction) {
    if (!instruction)
        return 'outside the kernel';
    const {file, line, offset} = instruction;
    return spaced(`${instruction.function ?? ''}+0x${offset.toString(16)}`,
        file && `(${file.split('/').pop()}:${line})`);
}

/**
 * The branches of one sample are correlated, so errors come from the number of samples.
 * @param {Entry} profile
 * @returns {Child[]}
 */
function renderBranchProfile(profile) {
    const {taken, mispredicted, lines, edges} = profile.branches;
    const valueColumns = [
        ...createFractionColumns(profile, 'taken', row => row.taken / taken,
            () => Number(profile.samples)),
        ...createFractionColumns(profile, 'mispredicted', row => row.mispredicted / row.taken,
            row => row.samples),
    ];
    /** @type {Column<Spot>[]} */
    const edgeColumns = [
        column('branch', 'code', formatBranchEnd),
        column('instruction', 'code', edge => edge.text),
        column('target', 'code', edge => formatBranchEnd(edge.target)),
    ];
    const tables = [
        {label: 'By line', noun: 'line', rows: listed(lines), columns: spotColumns('line')},
        {label: 'By branch', noun: 'edge', rows: listed(edges), columns: edgeColumns},
    ];
    const rate = markProfileValue(profile, percentText(mispredicted / taken));
    return [
        taken > 0 && make('p.verdict', `${rate} of taken branches were mispredicted`),
        ...renderProfileTables(profile, tables, valueColumns),
    ];
}

/**
 * @param {Entry} profile
 * @returns {Child[]|undefined} undefined unless `profile` is of loads or branches
 */
function renderPreciseProfile(profile) {
    if (profile.memory)
        return renderMemoryProfile(profile);
    return profile.branches && renderBranchProfile(profile);
}
