// The head of the page: what was measured on, and how far to believe it.

/** @param {Run} run */
function tally(run) {
    const results = run.entries.filter(entry => entry.status);
    const kinds =
        [...groupBy(results, entry => entry.status)].filter(([status]) => status !== 'ok');
    return [
        results.length > 0 && make('span.badge.plain', counted(results.length, 'result')),
        ...kinds.map(
            ([status, all]) => showStatus(status, `${status}: ${all.length.toLocaleString('en')}`)),
    ];
}

/**
 * What is wrong with a run as a whole.
 * @param {Run} run
 */
function doubts(run) {
    const present = run.entries.filter(entry => entry.status).length;
    return [
        run.machine.emulated && 'EMULATED, so no timing is real.',
        !run.machine.type && 'The record of the machine is missing.',
        !run.end && 'The run has no end: it was cut short, or its file was.',
        run.end && run.end.results > present &&
            `Only ${present} of its ${run.end.results} results are here.`,
        run.unreadable > 0 && `${counted(run.unreadable, 'record')} could not be read.`,
    ].filter(Boolean);
}

/** @param {Run} run */
function runOutline(run) {
    const {cpu, topology, target, version, pmu} = run.machine;
    return [
        spaced(runSubject(run), target && `on ${target}`),
        topology && counted(topology.cores, 'core'),
        cpu?.clock_hz && `${Math.round(cpu.clock_hz / 1e6)} MHz clock`, formatHypervisor(cpu),
        formatOverrides(run.machine.state), pmu && (pmu.absence ? 'no PMU' : `${pmu.kind} PMU`),
        version && `barecount ${version}`
    ].filter(Boolean)
        .join(' · ');
}

function marksKey() {
    const entries = [
        ['span.value', '3.00', 'counted'],
        ['span.value', '~3.00', 'estimated from the clock'],
        ['span.value.emulated', '(3.00)', 'emulated: says nothing about a real CPU'],
        ['span.value.noisy', '3.00?', 'noisy'],
        ['span.value.missing', '-', 'not measured'],
    ];
    return make('p.key',
        entries.map(([kind, sample, meaning]) => make('span', make(kind, sample), meaning)));
}

/** @param {Run} run */
function runHead(run) {
    const outline = run.machine.type === 'comparison'
        ? comparisonOutline(run)
        : [make('p.muted', runOutline(run)), make('p.tally', tally(run))];
    return [...outline, ...doubts(run).map(doubt => make('p.notice', doubt))];
}

/** @param {Run} run */
function runRow(run) {
    return make('div.run', make('span.badge.plain', `run ${run.number}`),
        make('strong', brandOf(run)), runHead(run));
}

/**
 * @param {View} view
 * @returns {Section}
 */
function overview({runs}) {
    const title = runs.length === 1 ? brandOf(runs[0]) : counted(runs.length, 'run');
    const body = runs.length === 1
        ? runHead(runs[0])
        : gallery(runs, {noun: 'run', size: 10, text: runLabel, kind: 'runs'}, runRow);
    return {title, body: [make('header.overview', make('h1', title), body, marksKey())]};
}
